"""A table after reading: typed columns, what is known about each, and a log of what was done."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Finding:
    """Something that was done to the data, or is wrong with it. The message stands on its own."""

    severity: Literal["note", "warning", "stop"]
    column: str | None
    message: str


@dataclass(frozen=True)
class ColumnInfo:
    label: str | None = None
    unit: str | None = None
    ordered: bool = False
    """The order of the levels was declared, by a categorical dtype or by value labels."""
    aliases: dict[str, str] = field(default_factory=dict)
    """The codes behind value labels, and the level that each means."""
    na: tuple[str, ...] = ()
    """Codes, such as 999, that were read as gaps."""
    percent: bool = False
    """The numbers were written with a percent sign; `45%` is 45."""
    below: float | None = None
    """The largest limit of cells like `<50`."""
    above: float | None = None
    """The smallest limit of cells like `>1000`."""
    dates: bool = False
    """The column holds dates. It is a String if they could be day-first or month-first."""


@dataclass(frozen=True)
class Table:
    frame: "pl.DataFrame"
    """Each column is numeric (null for a gap, never NaN), an Enum of levels, a date or time, or, for
    free text and identifiers, a String."""
    columns: dict[str, ColumnInfo]
    name: str
    """The file's name without its folders, for messages."""
    notes: tuple[Finding, ...] = ()
