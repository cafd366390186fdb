"""The demo data and the simulated cohorts."""

from importlib import import_module
from typing import Any

_HOMES = {"clinic_export": "clinic", "severity_cohort": "severity", "viral_load_cohort": "viral_load"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
