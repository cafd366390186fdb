"""How many cases each step of a cohort removed, in a file that travels beside the cohort."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from oddsmith.errors import InputError
from oddsmith.files import PathLike

FORMAT_VERSION = 1

CAVEATS = (
    "FAERS has no denominator: a risk here is the chance that a reported event is severe, "
    "not the chance that a patient who takes the drug has a severe event.",
    "Duration runs from the start of therapy to the event, so it is known only once the event has happened.",
)


@dataclass(frozen=True)
class FlowStep:
    """One step. Its label says what it removed; the first step's says what was counted."""

    label: str
    removed: int
    remaining: int


@dataclass(frozen=True)
class CohortFlow:
    """The steps from every report to the cohort, and what a reader should know about it."""

    steps: tuple[FlowStep, ...]
    notes: tuple[str, ...] = ()
    simulated: bool = False
    """Whether any quarter came from the generator."""


def is_cohort(column_names: Iterable[str]) -> bool:
    """Whether a table has the columns that every FAERS cohort has."""
    return {"caseid", "drug", "indication", "severe"} <= set(column_names)


def caveats(column_names: Iterable[str], *, has_flow: bool) -> list[str]:
    """What a reader of a model must know, if its table is a FAERS cohort."""
    names = set(column_names)
    if not (has_flow or is_cohort(names) or {"caseid", "indication", "reaction"} <= names):
        return []
    if "severe" not in names and "reaction" in names:
        return [
            "FAERS has no denominator: a risk here is the chance that a report names this reaction and not "
            "only others. It is not the chance that a patient has it, and an odds ratio shows no cause."
        ]
    return list(CAVEATS if "duration_days" in names else CAVEATS[:1])


def flow_path(cohort_path: PathLike) -> Path:
    """Where the flow of a cohort is saved: `cohort.csv.flow.json` for `cohort.csv`."""
    path = Path(cohort_path)
    return path.with_name(f"{path.name}.flow.json")


def flow_json(flow: CohortFlow, cohort_path: PathLike) -> str:
    """The text of a flow file, tied by a checksum to the cohort as it now stands on disk."""
    saved = {"format_version": FORMAT_VERSION, "cohort_sha256": _checksum(cohort_path), **asdict(flow)}
    return json.dumps(saved, indent=2) + "\n"


def read_flow(cohort_path: PathLike) -> CohortFlow | None:
    """The flow saved beside a cohort; None if there is none, or if the cohort has changed since."""
    path = flow_path(cohort_path)
    if not path.is_file():
        return None
    try:
        saved = json.loads(path.read_bytes())
        if saved["format_version"] <= FORMAT_VERSION:
            steps = [
                FlowStep(str(s["label"]), int(s["removed"]), int(s["remaining"])) for s in saved["steps"]
            ]
            flow = CohortFlow(tuple(steps), tuple(map(str, saved["notes"])), bool(saved["simulated"]))
            return flow if saved["cohort_sha256"] == _checksum(cohort_path) else None
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged. Build the cohort again, or delete that file.") from None
    raise InputError(f"{path} was written by a later release (format {saved['format_version']}). Upgrade.")


def _checksum(path: PathLike) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
