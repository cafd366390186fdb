"""A table after reading: typed columns, the rule that read each, and what was found on the way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import polars as pl

from oddsmith.findings import Finding
from oddsmith.inputs.hints import Hints
from oddsmith.inputs.rules import LevelRule, NumberRule, Rule
from oddsmith.tables.distinct import Distinct
from oddsmith.tables.names import listed

Kind = Literal["number", "category", "date", "text"]
THREADED_ROWS = 15_000
"""In a shorter table, handing columns to threads costs more than it saves."""


@dataclass(frozen=True)
class TypedColumn:
    hints: Hints
    kind: Kind
    cells: pl.Series
    """Numbers (null for a gap, never NaN), an Enum, dates, or a String: of text, or of dates in doubt."""
    rule: Rule | None = None
    """Dates and text have none, since no model reads them."""
    findings: Sequence[Finding] = ()
    unread: Mapping[str, int] = field(default_factory=dict)
    """Among numbers, each text that is neither a number nor a known gap, and its rows, commonest first.

    It may name a patient, so it is for the terminal and not for a file.
    """

    @property
    def name(self) -> str:
        return self.hints.name

    @property
    def label(self) -> str | None:
        return self.hints.declared.label

    @property
    def unit(self) -> str | None:
        return self.rule.unit if isinstance(self.rule, NumberRule) else self.hints.declared.unit

    @property
    def ordered(self) -> bool:
        return isinstance(self.rule, LevelRule) and self.rule.ordered

    @property
    def in_doubt(self) -> bool:
        return any(finding.severity == "stop" for finding in self.findings)

    def filter(self, rows: pl.Series) -> "TypedColumn":
        """Levels that only the other rows had are forgotten."""
        cells, rule = self.cells.filter(rows), self.rule
        if isinstance(rule, LevelRule) and cells.drop_nulls().n_unique() < len(rule.levels):
            distinct = Distinct(cells)
            used = dict.fromkeys(distinct.texts.filter(distinct.counts > 0))
            rule = replace(
                rule, levels=tuple(used), aliases={a: to for a, to in rule.aliases.items() if to in used}
            )
            cells = distinct.by_row(distinct.texts.cast(pl.Enum(rule.levels), strict=False))
        return replace(self, cells=cells, rule=rule)


def with_unread(finding: Finding, unread: Mapping[str, int] | None) -> Finding:
    """For a screen, where the cells that could not be read may be quoted."""
    if finding.code != "unreadable_numbers" or not unread:
        return finding
    return replace(finding, message=f"{finding.message.removesuffix('.')} ({listed(unread, 3)}).")


@dataclass(frozen=True)
class Dataset:
    name: str
    """The file's name without its folders, for messages."""
    columns: dict[str, TypedColumn]
    notes: Sequence[Finding] = ()
    """On the file as a whole."""

    @property
    def rows(self) -> int:
        return len(next(iter(self.columns.values())).cells)

    @property
    def frame(self) -> pl.DataFrame:
        return pl.DataFrame({name: column.cells for name, column in self.columns.items()})

    @property
    def findings(self) -> list[Finding]:
        return [*self.notes, *(finding for column in self.columns.values() for finding in column.findings)]

    def filter(self, rows: np.ndarray) -> "Dataset":
        if rows.all():
            return self
        mask = pl.Series(rows)
        return replace(self, columns={name: column.filter(mask) for name, column in self.columns.items()})

    def having(self, *columns: TypedColumn) -> "Dataset":
        return replace(self, columns=self.columns | {column.name: column for column in columns})

    def with_derived(self, name: str, cells: pl.Series) -> "Dataset":
        """For later expressions to read just as it was worked out, so that a condition stays one."""
        return self.having(TypedColumn(Hints(name), "number" if cells.dtype.is_numeric() else "text", cells))
