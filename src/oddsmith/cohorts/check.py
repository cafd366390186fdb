"""How a table is read and what is wrong with it, without fitting anything."""

from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from oddsmith.cohorts.assemble import examine
from oddsmith.cohorts.follow_up import numbers
from oddsmith.cohorts.guards.tally import Tally
from oddsmith.cohorts.options import TableOptions
from oddsmith.cohorts.pictures import Picture, pictures
from oddsmith.cohorts.review import Review
from oddsmith.cohorts.roles import Excluded, Role
from oddsmith.findings import Finding
from oddsmith.inputs.dataset import Kind, with_unread
from oddsmith.threads import using_cores

MOST_SHOWN = 4


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    role: Role
    kind: Kind
    gaps: int
    values: str
    """A predictor's range or commonest levels. Empty for other columns, which may identify patients."""
    picture: Picture | None = None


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

    def to_json(self) -> str:
        columns = [{"name": c.name, "role": c.role, "kind": c.kind} for c in self.columns]
        return to_json({"columns": columns, "findings": self.findings}, indent=1).decode()


@using_cores()
def check(source: Any, **options: Any) -> Check:
    """Read a table and run every guard, returning what `fit` would raise.

    Parameters
    ----------
    source : path, "-" for standard input, or a polars or pandas DataFrame
    **options
        Those of `fit` that bear on the table. Without `outcome`, leaks and the number of events are not checked.
    """
    found, cohort = examine(source, TableOptions.parse(options))
    table, outcome = found.table, found.outcome
    shown = {
        name: _values(found.tallies[name], table.columns[name].unit)
        for name in found.predictors
        if name in found.tallies
    }
    drawn = pictures(found)
    return Check(
        table.name,
        found.rows_read,
        cohort.data.rows_used if cohort else table.rows,
        outcome.name if outcome else None,
        outcome.event if outcome else None,
        cohort.data.events if cohort else _events(found),
        [
            ColumnSummary(n, found.roles[n], c.kind, c.cells.null_count(), shown.get(n, ""), drawn.get(n))
            for n, c in table.columns.items()
        ],
        found.predictors,
        found.excluded,
        [with_unread(f, table.columns[f.column].unread) if f.column in shown else f for f in found.findings],
    )


def _events(found: Review) -> int | None:
    if found.outcome is None:
        return None
    y, options = found.outcome.y, found.options
    if options.follow_up and options.horizon:
        y = y & (numbers(found.table, options.follow_up, "--follow-up") <= options.horizon)
    return int(y.sum())


def _values(tally: Tally, unit: str | None) -> str:
    if tally.levels is None:
        return f"{tally.values[0]:.6g} to {tally.values[-1]:.6g} {unit or ''}".strip()
    commonest = (-tally.rows).argsort(kind="stable")
    shown = [f"{tally.shown(position)} ({tally.rows[position]:,})" for position in commonest[:MOST_SHOWN]]
    more = len(commonest) - MOST_SHOWN
    return ", ".join(shown) + (f" and {more:,} more" if more > 0 else "")
