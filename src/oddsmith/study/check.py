"""How a table is read and what is wrong with it, without fitting anything."""

from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from oddsmith.study.data_options import DataOptions
from oddsmith.study.guards.tally import Tally
from oddsmith.study.review import Excluded, Review
from oddsmith.tables.source import cells_of
from oddsmith.tables.table import Finding

MOST_SHOWN = 4


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    kind: Literal["number", "category", "date", "text"]
    gaps: int
    values: str
    """A predictor's range or commonest levels. Empty for other columns, which may identify patients."""


@dataclass(frozen=True)
class Check:
    file: str
    rows_read: int
    rows_used: int
    outcome: str | None
    event: str | None
    events: int | None
    columns: list[ColumnSummary]
    predictors: list[str]
    excluded: list[Excluded]
    findings: list[Finding]

    @property
    def stops(self) -> list[Finding]:
        """The findings on which `fit` would stop."""
        return [finding for finding in self.findings if finding.severity == "stop"]


def check(source: Any, **options: Any) -> Check:
    """Read a table and run every guard, returning what `fit` would raise.

    Parameters
    ----------
    source : path, "-" for standard input, or a polars or pandas DataFrame
    **options
        Those of `DataOptions`. Without `outcome`, leaks and the number of events are not checked.
    """
    review = Review(source, DataOptions.parse(options))
    outcome = review.outcome
    return Check(
        review.table.name,
        review.rows_read,
        review.table.frame.height,
        outcome.name if outcome else None,
        outcome.event if outcome else None,
        int(outcome.y.sum()) if outcome else None,
        [_summary(name, review) for name in review.table.columns],
        review.predictors,
        review.excluded,
        review.findings,
    )


def _summary(name: str, review: Review) -> ColumnSummary:
    cells, info = cells_of(review.table.frame, name), review.table.columns[name]
    if info.dates or cells.dtype == pl.String:
        return ColumnSummary(name, "date" if info.dates else "text", cells.null_count(), "")
    values = _values(review.tallies[name], info.unit) if name in review.predictors else ""
    return ColumnSummary(
        name, "number" if cells.dtype.is_numeric() else "category", cells.null_count(), values
    )


def _values(tally: Tally, unit: str | None) -> str:
    if tally.levels is None:
        return f"{tally.values[0]:.6g} to {tally.values[-1]:.6g} {unit or ''}".strip()
    commonest = (-tally.rows).argsort(kind="stable")
    shown = [f"{tally.shown(position)} ({tally.rows[position]:,})" for position in commonest[:MOST_SHOWN]]
    more = len(commonest) - MOST_SHOWN
    return ", ".join(shown) + (f" and {more:,} more" if more > 0 else "")
