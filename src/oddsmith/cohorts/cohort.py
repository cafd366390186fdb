"""The rows of a study: read, guarded and encoded once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from oddsmith.cohorts.outcome import Outcome
from oddsmith.cohorts.roles import Excluded
from oddsmith.encoding.choices import with_choices
from oddsmith.encoding.columns import Numeric
from oddsmith.encoding.encode import encode_series
from oddsmith.encoding.frame import Frame
from oddsmith.encoding.levels import patients_by_level
from oddsmith.errors import InputError
from oddsmith.faers.flow import CohortFlow
from oddsmith.findings import Finding, as_flags
from oddsmith.inputs.codes import GAP
from oddsmith.inputs.dataset import Dataset
from oddsmith.model.derivations import Derivation, Horizon
from oddsmith.resampling.weights import Weighting
from oddsmith.tables.cells import FEWEST_TO_QUOTE

MOST_STRATA = 200


@dataclass(frozen=True)
class Data:
    name: str
    rows_read: int
    rows_without_outcome: int
    rows_dropped: int
    """Rows with an outcome that were not used: incomplete ones, or in `validate` those that got no risk."""
    rows_used: int
    events: int
    outcome: str
    event: str
    non_event: str
    groups: int | None = None
    """How many patients, or other groups, the rows belong to."""
    simulated: bool = False
    credit: str | None = None
    rows_filtered: int = 0
    """Rows that did not meet the study's condition."""

    @classmethod
    def of(cls, name: str, outcome: Outcome, frame: Frame, filtered: int) -> "Data":
        read, known = len(outcome.known), len(outcome.y)
        groups = None if frame.groups is None else int(frame.groups.max()) + 1
        counts = read + filtered, read - known, known - frame.rows, frame.rows, int(frame.y.sum())
        return cls(
            name, *counts, outcome.name, outcome.event, outcome.non_event, groups, rows_filtered=filtered
        )


@dataclass(frozen=True)
class Cohort:
    table: Dataset
    """The columns as they were read, for the rows that are used."""
    frame: Frame
    """The predictors, the outcome and the groups."""
    weighting: Weighting
    data: Data
    findings: list[Finding]
    labels: dict[str, str]
    units: dict[str, str]
    caveats: list[str]
    parameters: int = 0
    """The candidates, before any selection and without the intercept."""
    excluded: list[Excluded] = field(default_factory=list)
    flow: CohortFlow | None = None
    group: str | None = None
    """The column whose rows were kept together, named or found. Copied rows are grouped without one."""
    outcome_as: dict[str, str] = field(default_factory=dict)
    """What further values of the outcome meant."""
    horizon: Horizon | None = None
    derivations: tuple[Derivation, ...] = ()

    @property
    def weights(self) -> np.ndarray:
        """What each row stands for. How often it occurs in a resample is another matter."""
        return self.weighting.of(np.ones(self.frame.rows))


def strata(table: Dataset, name: str, flag: str, edges: Sequence[float] = ()) -> tuple[np.ndarray, list[str]]:
    """A column's level codes and levels, with gaps as a last level. Numbers need bands unless they are codes."""
    column = encode_series(table.columns[name].cells, name)
    if edges:
        [column] = with_choices([column], {name: edges}, {})
    if isinstance(column, Numeric):
        codes, levels = column.ranked[1], [f"{value:.15g}" for value in column.ranked[0]]
    else:
        codes, levels = np.where(column.codes == GAP, len(column.levels), column.codes), list(column.levels)
    measured = isinstance(column, Numeric) and flag == "--subgroups" and len(levels) > 20
    if measured or len(levels) > min(MOST_STRATA, max(len(codes) // 5, 2)):
        remedy = (
            f"Cut it with {as_flags({'bands': {name: [10, 20]}})}" if measured else "Choose a coarser column"
        )
        raise InputError(
            f"{name!r} ({flag}) has {len(levels):,} values, too many to report on one by one. {remedy}."
        )
    # A stratum's label and its count of events would tell one patient's outcome.
    rare = np.append(patients_by_level(codes, len(levels)) < FEWEST_TO_QUOTE, True)
    recode = np.where(rare, np.count_nonzero(~rare), np.cumsum(~rare) - 1)
    return recode[codes], [*compress(levels, ~rare), "(missing or rare)" if rare[:-1].any() else "(missing)"]
