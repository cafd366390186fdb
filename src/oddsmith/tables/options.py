"""The options that settle how a file is read."""

import codecs
import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from oddsmith.options import Names, Options, split_commas
from oddsmith.tables.cells import plain_number

EVERY_COLUMN = ""
DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "bar": "|", "space": " "}


def _codes_by_column(given: Any) -> Any:
    """Turn "age=999,-99", "not done" (for every column), or a list of these, into column -> codes."""
    if isinstance(given, Mapping):
        return {
            column: codes if isinstance(codes, list | tuple) else [codes] for column, codes in given.items()
        }
    by_column: dict[str, list[str]] = {}
    for entry in given if isinstance(given, list | tuple) else [given]:
        # The last equals sign ends the column's name, unless it is part of a limit such as <=50.
        *columns, codes = re.split(r"(?<![<>=])=", str(entry))
        by_column.setdefault("=".join(columns).strip(), []).extend(split_commas(codes))
    return by_column


Codes = Annotated[dict[str, tuple[str, ...]], BeforeValidator(_codes_by_column)]


def text_and_number(entry: str) -> tuple[str, float]:
    """An entry of `read_as`, such as "trace:0.5"."""
    text, _, number = entry.rpartition(":")
    try:
        if text.strip() and plain_number(text.strip()) is None and math.isfinite(float(number)):
            return text, float(number)
    except ValueError:
        pass
    raise ValueError(f"{entry!r} is not a wording, a colon and a number, such as trace:0.5")


class ReadOptions(Options):
    """Reading the file."""

    sheet: str | None = None
    """The workbook's sheet, or the zip's file, by name or by number from 1."""
    encoding: str | None = None
    """The text encoding, if it is not UTF-8, UTF-16 or Windows-1252."""
    delimiter: str | None = None
    """What separates cells: comma, semicolon, tab, bar, space or any one character."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, where the file leaves it in doubt: point or comma."""
    date_order: Literal["dmy", "mdy"] | None = None
    """Whether 01/02/2024 is day-first (dmy) or month-first (mdy), where the file leaves it in doubt."""
    header_row: int | None = Field(default=None, ge=1)
    """The row that names the columns, counted from 1, where it is not found unaided."""
    hidden_rows: Literal["read", "skip"] | None = None
    """Whether to read or skip the rows that a sheet hides or filters out."""
    na: Codes = Field(default_factory=dict)
    """Values that mean a gap: COLUMN=999,-99, or a bare value for every column. May be repeated."""
    not_na: Codes = Field(default_factory=dict)
    """Values that look like gaps or missing codes but are real: COLUMN=NA, COLUMN=999. May be repeated."""
    read_as: Codes = Field(default_factory=dict)
    """Wordings that stand for numbers: COLUMN=trace:0.5,negative:0. May be repeated."""
    categorical: Names = ()
    """Columns to read as categories, even if they hold numbers."""
    numeric: Names = ()
    """Columns to read as numbers, with every word in them a gap."""

    @field_validator("read_as")
    @classmethod
    def _numbers_given(cls, given: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        for entries in given.values():
            for entry in entries:
                text_and_number(entry)
        return given

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError("it is not a known encoding, such as utf-8, cp1251 or shift_jis") from None

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        mark = given and DELIMITERS.get(given.lower(), given)
        if mark is not None and (len(mark.encode()) != 1 or mark in '"\r\n'):
            raise ValueError("give comma, semicolon, tab, bar, space or one plain character")
        return mark

    @field_validator("decimal", mode="before")
    @classmethod
    def _named_mark(cls, given: Any) -> Any:
        return "point" if given == "." else "comma" if given == "," else given
