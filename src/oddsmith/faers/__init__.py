"""From FDA's quarterly adverse-event files to signals, and to one row a case."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oddsmith.faers.cohorts.build import CaseCohort, cohort, drugs
    from oddsmith.faers.disproportionality.find import Signals, signals
    from oddsmith.faers.downloads import download
    from oddsmith.faers.flow import CohortFlow, read_flow
    from oddsmith.faers.ingestion import ingest
    from oddsmith.faers.simulation.archive import simulate
    from oddsmith.faers.store import Store

__all__ = [
    "CaseCohort",
    "CohortFlow",
    "Signals",
    "Store",
    "cohort",
    "download",
    "drugs",
    "ingest",
    "read_flow",
    "signals",
    "simulate",
]

_HOMES = {
    "CaseCohort": "cohorts.build",
    "CohortFlow": "flow",
    "Signals": "disproportionality.find",
    "Store": "store",
    "cohort": "cohorts.build",
    "download": "downloads",
    "drugs": "cohorts.build",
    "ingest": "ingestion",
    "read_flow": "flow",
    "signals": "disproportionality.find",
    "simulate": "simulation.archive",
}


def __getattr__(name: str) -> Any:
    """Import a name on first use, so that reading a flow file does not load polars or httpx."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
