"""The options of `oddsmith reproduce`."""

from pydantic import Field

from oddsmith.cohorts.options import DataOptions
from oddsmith.study.options import OutputOptions, RunOptions


class ProtocolOptions(RunOptions, OutputOptions, DataOptions):
    """The protocol."""

    skip_tuning: bool = False
    """Severity: leave out the two grid searches, which take most of the time."""
    repeats: int = Field(10, ge=1, le=100)
    """Severity: how many balanced splits to draw."""
    rows: int | None = Field(None, ge=300)
    """The size of the simulated cohort. If unset, the paper's."""
