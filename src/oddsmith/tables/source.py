"""A table as its file holds it: named columns in batches of rows, before any cell is interpreted."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from oddsmith.errors import InputError
from oddsmith.findings import Choice, Finding
from oddsmith.tables.calendars import Calendar
from oddsmith.tables.names import find_column
from oddsmith.tables.options import EVERY_COLUMN


@dataclass(frozen=True)
class Declared:
    """What a file says of one of its columns."""

    label: str | None = None
    unit: str | None = None
    value_labels: dict[str, str] = field(default_factory=dict)
    na: tuple[str, ...] = ()
    na_ranges: tuple[tuple[float, float], ...] = ()
    calendar: Calendar | None = None
    """How the file counted the column's dates."""


@dataclass
class Source:
    name: str
    names: list[str]
    batches: Callable[[], Iterator[pl.DataFrame]]
    """Starts a pass over the rows, which yields at least one batch. Text files give String columns."""
    declared: dict[str, Declared] = field(default_factory=dict)
    notes: list[Finding] = field(default_factory=list)
    """Complete once a pass has ended."""
    repeated: dict[str, str] = field(default_factory=dict)
    """The name given to each column whose header repeats an earlier one, and that header."""
    delimiter: str | None = None
    """A comma makes the point the likely decimal mark; typed tables give one for that reason."""
    rows: int = 0
    """How many rows there are, where the file says so before they are read."""
    workbook: bool = False
    expected: dict[str, pl.DataType] = field(default_factory=dict)
    """Columns that a text parser may give as numbers, where that saves time and they all are."""

    def tell(self, code: str, message: str, *choices: Choice, warn: bool = False) -> None:
        finding = Finding(code, "warning" if warn else "note", None, message, choices)
        if finding not in self.notes:
            self.notes.append(finding)

    def find(self, name: str, purpose: str = "") -> str:
        return find_column(name, self.names, self.name, purpose)

    def refuse_repeats(self, used: Sequence[str]) -> None:
        """Stop if a needed header stands over two columns, and nothing says which is meant."""
        for renamed, header in self.repeated.items():
            if header in used and renamed not in used:
                raise InputError(
                    f"{self.name} has more than one column named {header!r}. Rename all but one."
                )

    def codes(self, given: dict[str, tuple[str, ...]], flag: str) -> dict[str, tuple[str, ...]]:
        """The values of an option such as --na that apply to each column."""
        codes = dict.fromkeys(self.names, given.get(EVERY_COLUMN, ()))
        for name, values in given.items():
            if name != EVERY_COLUMN:
                codes[self.find(name, flag)] += values
        return codes


def cells_of(frame: pl.DataFrame, name: str) -> pl.Series:
    """A column under a plain name, because polars takes a name like `*` or `^a.*$` for a pattern."""
    return frame.get_column(name).alias("cell")


def is_text(dtype: pl.DataType) -> bool:
    return dtype == pl.String or isinstance(dtype, pl.Categorical | pl.Enum)


def side_by_side(
    theirs: Mapping[str, pl.Series], ours: Mapping[str, pl.Series], in_file: Iterable[str]
) -> pl.DataFrame:
    """The user's columns and then ours. One of theirs that has a name of ours gets one that the file lacks."""
    renamed, taken = {}, {name.casefold() for name in (*in_file, *ours)}
    for name, column in theirs.items():
        if name.casefold() in ours:
            while name.casefold() in taken:
                name += "_input"
            taken.add(name.casefold())
        renamed[name] = column
    return pl.DataFrame({**renamed, **ours})
