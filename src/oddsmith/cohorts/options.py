"""The options that choose the outcome and the predictors, and overrule the guards."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field

from oddsmith.cohorts.answers import Answers
from oddsmith.cohorts.design import DesignOptions
from oddsmith.methods.options import MethodOptions
from oddsmith.options import PAIRS, Names, Options, flag
from oddsmith.tables.names import find_column, matching
from oddsmith.tables.options import ReadOptions

Value = Annotated[
    str, BeforeValidator(lambda given: str(given).lower() if isinstance(given, bool) else str(given))
]
Given = TypeVar("Given", bound=Options)
COLUMN_OPTIONS = (
    "outcome",
    "predictors",
    "exclude",
    "allow",
    "group",
    "sites",
    "time",
    "subgroups",
    "keep",
    "reference",
    "bands",
    "labels",
    "per",
    "follow_up",
    "weights",
    "added",
)


class DataOptions(ReadOptions):
    """Outcome and predictors."""

    outcome: str | None = None
    """The column to predict."""
    event: Value | None = None
    """The outcome value whose risk is modelled. Not needed for 0/1."""
    event_at_least: float | None = Field(default=None, allow_inf_nan=False)
    """For a measured outcome, such as viral load: values from this one up are the event."""
    outcome_as: Answers = Field(default_factory=dict)
    """What a further value of the outcome means: VALUE=event, non-event, unknown or a number. VALUE may be
    (empty) or (others). May be repeated."""
    predictors: Names = ()
    """Use only these columns, even those that look like identifiers or leaks."""
    exclude: Names = ()
    """Leave these columns out."""
    allow: Names = ()
    """Keep these columns among the predictors although they look like identifiers or leaks."""


class GroupingOptions(Options):
    """Patients and subgroups."""

    group: str | None = None
    """A column, such as a patient number, whose rows belong together. Errors become cluster-robust. If unset,
    a column of patients is looked for."""
    subgroups: Names = ()
    """Columns to report performance within, such as sex,site."""


class TableOptions(MethodOptions, DesignOptions, GroupingOptions, DataOptions):
    """Further roles, and names."""

    sites: str | None = None
    """Also leave out each value of this column in turn."""
    time: str | None = None
    """Also train on the earlier rows by this column, and test on the latest 30% (or the --holdout share)."""
    derive: Annotated[dict[str, str], PAIRS] = Field(default_factory=dict)
    """NAME=EXPRESSION: add a column, such as "bmi=weight / height ^ 2". The model replays it. May be repeated."""
    labels: Annotated[dict[str, str], PAIRS] = Field(default_factory=dict)
    """COL=TEXT: a readable name. A unit in closing brackets is kept apart: "cd4=CD4 count (cells/mm3)"."""


def as_named(options: Given, columns: Sequence[str], file: str) -> Given:
    """The options, with each column spelled as the file spells it."""

    def find(given: Any, purpose: str) -> Any:
        if isinstance(given, dict):
            return {find(name, purpose): value for name, value in given.items()}
        if isinstance(given, tuple):
            return tuple(dict.fromkeys(find(name, purpose) for name in given))
        return find_column(given, columns, file, purpose)

    named = {name: find(given, flag(name)) for name, given in options if given and name in COLUMN_OPTIONS}
    # What names no column is an expression.
    if (score := dict(options).get("against")) and matching(score, columns):
        named["against"] = find(score, "--against")
    return options.model_copy(update=named)


class NewPatientOptions(DesignOptions, GroupingOptions, ReadOptions):
    """The outcome."""

    outcome: str | None = None
    """The outcome column, if it has another name than in training."""
    event: Value | None = None
    """The event, if it is spelled otherwise than in training."""
    event_at_least: float | None = Field(None, allow_inf_nan=False)
    """For a measured outcome: values from this one up are the event. If unset, as in training."""
    outcome_as: Answers = Field(default_factory=dict)
    """What a value of the outcome means, besides those settled in training: VALUE=event, non-event, unknown or
    a number. May be repeated."""
    extrapolate: bool = False
    """Also score patients with a number far outside the training range."""
