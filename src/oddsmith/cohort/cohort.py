"""The rows of a study: read, guarded and encoded once."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from oddsmith.cohort.outcome import Outcome
from oddsmith.cohort.roles import Excluded
from oddsmith.encoding.choices import with_choices
from oddsmith.encoding.columns import Numeric
from oddsmith.encoding.encode import encode_series
from oddsmith.encoding.frame import Frame
from oddsmith.errors import InputError
from oddsmith.faers.flow import CohortFlow
from oddsmith.findings import Finding, as_flags
from oddsmith.inputs.codes import GAP
from oddsmith.inputs.dataset import Dataset
from oddsmith.tables.names import counted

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
    """How many distinct values --group has."""
    simulated: bool = False
    credit: str | None = None

    @classmethod
    def of(cls, name: str, outcome: Outcome, frame: Frame) -> "Data":
        read, known = len(outcome.known), len(outcome.y)
        groups = None if frame.groups is None else int(frame.groups.max()) + 1
        counts = read, read - known, known - frame.rows, frame.rows, int(frame.y.sum())
        return cls(name, *counts, outcome.name, outcome.event, outcome.non_event, groups)


@dataclass(frozen=True)
class Cohort:
    table: Dataset
    """The columns as they were read, for the rows that are used."""
    frame: Frame
    """The predictors, the outcome and the groups."""
    weights: np.ndarray
    """What each row stands for. How often it occurs in a resample is another matter."""
    data: Data
    findings: list[Finding]
    labels: dict[str, str]
    units: dict[str, str]
    caveats: list[str]
    parameters: int = 0
    """The candidates, before any selection and without the intercept."""
    excluded: list[Excluded] = field(default_factory=list)
    flow: CohortFlow | None = None


def group_numbers(table: Dataset, name: str) -> np.ndarray:
    cells = table.columns[name].cells
    if cells.null_count():
        raise InputError(
            f"{name!r} (--group) is empty in {counted(cells.null_count(), 'row')} of {table.name}, so they cannot "
            "be kept with their group. Fill them in or remove them."
        )
    groups = cells.to_physical().rank("dense").to_numpy().astype(np.intp) - 1
    if not groups.any():
        raise InputError(
            f"{name!r} (--group) has only one value in {table.name}. Name the column of patient numbers."
        )
    return groups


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
    return codes, [*levels, "(missing)"]
