"""The options of `predict`."""

from typing import Self

from pydantic import Field, model_validator

from oddsmith.options import Names
from oddsmith.records.options import ExportOptions


class PredictOptions(ExportOptions):
    """What to list."""

    explain: bool = False
    """Add each patient's three largest contributions to the log-odds, against the average patient."""
    top: int | None = Field(default=None, ge=1)
    """List only this many patients, highest risk first, and then every row that could not be scored."""
    by: str | None = None
    """With --top, list that many within each value of this column, such as a facility. In .xlsx, each gets a sheet."""
    columns: Names = ()
    """Of the patients' own columns, give only these, such as a name and a phone number."""
    extrapolate: bool = False
    """Give a risk even where a number is far outside the training range. Such rows stay flagged."""

    @model_validator(mode="after")
    def _by_needs_top(self) -> Self:
        if self.by is not None and self.top is None:
            raise ValueError("--by needs --top, to say how many patients to list in each group.")
        return self
