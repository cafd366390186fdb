"""The options that choose the outcome and the predictors, and overrule the guards."""

from typing import Any

from pydantic import Field, field_validator

from oddsmith.options import Names
from oddsmith.tables.options import ReadOptions


class DataOptions(ReadOptions):
    """Outcome and predictors."""

    outcome: str | None = None
    """The column to predict."""
    event: str | None = None
    """The outcome value whose risk is modelled; every other value is a non-event. Not needed for 0/1."""
    event_at_least: float | None = Field(default=None, allow_inf_nan=False)
    """For a measured outcome, such as viral load: values from this one up are the event."""
    predictors: Names = ()
    """Use only these columns, even those that look like identifiers or leaks."""
    exclude: Names = ()
    """Leave these columns out."""
    allow: Names = ()
    """Keep these columns among the predictors although they look like identifiers or leaks."""

    @field_validator("event", mode="before")
    @classmethod
    def _spelled_out(cls, given: Any) -> Any:
        if given is None:
            return None
        return str(given).lower() if isinstance(given, bool) else str(given)
