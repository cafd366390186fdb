"""Deciding whether a column holds numbers, categories, dates or free text, and casting it."""

import numpy as np
import polars as pl

from oddsmith.tables.cells import NO_RESULT_WORDS, level_key
from oddsmith.tables.column import Column, coded
from oddsmith.tables.dates import look_like_dates, read_dates
from oddsmith.tables.distinct import Distinct
from oddsmith.tables.levels import to_levels, to_text
from oddsmith.tables.limits import MOST_LEVELS
from oddsmith.tables.measures import Measures, holds_numbers
from oddsmith.tables.names import counted, option

LABELLED_SHARE = 0.75


def type_column(cells: pl.Series, column: Column) -> pl.Series:
    """The typed column. What was learned and done is left in `column`."""
    if cells.dtype.is_temporal() and column.kind is None:
        column.learn(dates=True)
        return cells if cells.dtype in (pl.Date, pl.Datetime) else to_text(*_with_gaps(cells, column))
    if cells.dtype.is_numeric():
        cells = _without_codes(cells, column)
        if column.kind != "categorical" and not _mostly_labelled(cells, column):
            column.learn(aliases={})
            return _finite(cells, column)
        return to_levels(*_with_gaps(cells, column), column)
    if cells.dtype == pl.Boolean and column.kind == "numeric":
        return cells.cast(pl.Int64)

    distinct, gaps = _with_gaps(cells, column)
    if column.kind == "categorical" or (column.kind is None and (column.declared or column.info.aliases)):
        typed = to_levels(
            distinct, gaps, column, ordered=column.declared and isinstance(cells.dtype, pl.Enum)
        )
    else:
        typed = _from_text(distinct, gaps, column)
    column.tell_gaps(distinct, gaps)
    return typed


def _with_gaps(cells: pl.Series, column: Column) -> tuple[Distinct, np.ndarray]:
    distinct = Distinct.of(cells)
    return distinct, column.gaps(distinct)


def _from_text(distinct: Distinct, gaps: np.ndarray, column: Column) -> pl.Series:
    if column.kind == "numeric" or holds_numbers(distinct, gaps):
        measures = Measures(distinct, gaps, column)
        if column.kind == "numeric" or measures.are_numbers():
            return _finite(measures.cast(), column)
    if (dates := _as_dates(distinct, gaps, column)) is not None:
        return dates
    values = distinct.keys.filter(~gaps).n_unique()
    if values > MOST_LEVELS or (values > 20 and 2 * values > distinct.counts[~gaps].sum()):
        return to_text(distinct, gaps)
    return to_levels(distinct, gaps, column)


def _as_dates(distinct: Distinct, gaps: np.ndarray, column: Column) -> pl.Series | None:
    if not distinct.keys.str.contains(r"[0-9]{2}").any():
        return None
    dated = look_like_dates(distinct.keys) & ~gaps
    others = int(distinct.counts[~dated & ~gaps & ~distinct.among(NO_RESULT_WORDS)].sum())
    if not dated.any() or (distinct.counts[dated].sum() < 4 * others and dated.sum() < 0.8 * (~gaps).sum()):
        return None
    column.learn(dates=True)
    days = read_dates(distinct.keys, column.date_order)
    if days is None:
        column.tell(
            f"The dates in {column.name!r} could be day-first or month-first, so they were left as text. "
            "To use them, give --date-order dmy or --date-order mdy."
        )
        return to_text(distinct, gaps)
    if unread := int(distinct.counts[days.is_null().to_numpy() & ~gaps].sum()):
        column.tell(
            f"{column.name!r}: {counted(unread, 'cell')} with no valid date read as missing.", "warning"
        )
    return distinct.by_row(days.scatter(np.flatnonzero(gaps), None))


def _without_codes(cells: pl.Series, column: Column) -> pl.Series:
    if cells.dtype == pl.Float32:
        cells = cells.cast(pl.String)  # 70.3 stays 70.3, and does not become 70.30000305.
    if not cells.dtype.is_integer():
        cells = cells.cast(pl.Float64)
        cells = cells.fill_nan(None) if cells.is_nan().any() else cells
    if column.info.na and len(rows := np.flatnonzero(coded(cells.to_numpy(), column.info.na))):
        column.tell(f"{column.name!r}: {counted(len(rows), 'cell')} with a missing code read as missing.")
        return cells.clone().scatter(rows, None)
    return cells


def _mostly_labelled(cells: pl.Series, column: Column) -> bool:
    """Value labels make categories, unless they mark only a few codes, as the ends of a scale."""
    if not column.info.aliases or column.kind == "numeric":
        return False
    codes = cells.drop_nulls().unique()
    labelled = sum(level_key(str(code)) in column.info.aliases for code in codes.head(MOST_LEVELS))
    return labelled >= LABELLED_SHARE * len(codes) > 0


def _finite(numbers: pl.Series, column: Column) -> pl.Series:
    if numbers.dtype.is_float() and len(rows := numbers.is_infinite().arg_true()):
        codes = [str(value) for value in numbers.gather(rows).unique().sort()]
        column.tell(
            f"{column.name!r} is infinite in {counted(len(rows), 'row')}, first in data row {rows[0] + 1:,}. "
            f"Correct it, or read it as missing with {option('--na', *codes, column=column.name)}.",
            "stop",
        )
        return numbers.clone().scatter(rows, None)
    return numbers
