"""Reading a new patient's cells as the model's inputs. The model, not the file's look, decides each type."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from oddsmith.encoding.codes import GAP, UNSEEN
from oddsmith.errors import InputError
from oddsmith.model.schema import CategoricalInput, NumericInput
from oddsmith.tables.cells import GAP_WORDS, NO_RESULT_WORDS, level_key
from oddsmith.tables.column import Column, coded
from oddsmith.tables.distinct import Distinct, as_enum, as_text
from oddsmith.tables.levels import comma_as_point, plain_number
from oddsmith.tables.measures import unit_in_name
from oddsmith.tables.numbers import doubt_message, read_numbers, unit_key


@dataclass
class Reading:
    values: np.ndarray
    """As the terms read them: numbers with NaN for a gap, or positions among the levels."""
    unreadable: np.ndarray = field(default_factory=lambda: np.empty(0, np.intp))
    """The rows that hold an unseen level, or something that is not a number."""
    fractions: bool = False
    """The numbers are all fractions, where training had percentages."""


def read_levels(cells: pl.Series, wanted: CategoricalInput, column: Column) -> Reading:
    plain = cells.dtype == pl.String and not column.info.aliases and not column.info.na
    if plain and (exact := as_enum(cells, pl.Enum(wanted.levels))) is not None:
        return Reading(exact.to_physical().cast(pl.Int32).fill_null(GAP).to_numpy())
    distinct = Distinct.of(cells)
    known = {level_key(alias): wanted.levels.index(level) for alias, level in wanted.aliases.items()}
    known |= {level_key(level): position for position, level in enumerate(wanted.levels)}
    gaps = GAP_WORDS - known.keys() - set(map(level_key, column.not_na))
    known |= dict.fromkeys(gaps | set(map(level_key, wanted.na + column.info.na)), GAP)
    by_value = _by_value(wanted)

    def position(key: str) -> int:
        if key in column.info.aliases and key not in column.info.na:
            # This file's label says what its code means; the code may have meant another level in training.
            label = level_key(column.info.aliases[key])
            return known.get(label, known[key] if key in wanted.levels else UNSEEN)
        if key not in known and column.marks.decimal != "point":
            key = comma_as_point(key)
        return known[key] if key in known else by_value.get(plain_number(key), UNSEEN)

    values = np.array([*map(position, distinct.keys), GAP], np.int32)[distinct.codes]
    return Reading(values, np.flatnonzero(values == UNSEEN))


def _by_value(wanted: CategoricalInput) -> dict[float | None, int]:
    """Where every level is a different number, `2.50` is `2.5`, and a spreadsheet's 8 is `08`."""
    numbers = {plain_number(level): position for position, level in enumerate(wanted.levels)}
    return {} if None in numbers or len(numbers) < len(wanted.levels) else numbers


def read_amounts(cells: pl.Series, wanted: NumericInput, column: Column, *, workbook: bool) -> Reading:
    if cells.dtype == pl.Boolean or (cells.dtype.is_numeric() and cells.dtype != pl.Float32):
        reading = Reading(cells.cast(pl.Float64).to_numpy())
    else:
        reading = _from_text(as_text(cells), wanted, column)
    if codes := wanted.na + column.info.na:
        reading.values = np.where(coded(reading.values, codes), np.nan, reading.values)
    if wanted.percent and _are_fractions(reading.values, cells, wanted):
        if workbook:  # A cell that shows 45% holds 0.45.
            reading.values = np.round(reading.values * 100, 12)
        else:
            reading.fractions = True
    return reading


def _from_text(cells: pl.Series, wanted: NumericInput, column: Column) -> Reading:
    for part in (cells.head(20), cells):  # Whole numbers are parsed in half the time.
        if (whole := part.cast(pl.Int32, strict=False)).null_count() > part.null_count():
            break
    else:
        return Reading(whole.cast(pl.Float64).to_numpy())
    plain = cells.cast(pl.Float64, strict=False)
    in_doubt = column.marks.decimal != "point" and bool(cells.str.contains("[.,]").any())
    if not in_doubt and plain.null_count() == cells.null_count():
        return Reading(plain.to_numpy())
    values = plain.to_numpy(writable=True)
    odd = cells.is_not_null() if in_doubt else plain.is_null() & cells.is_not_null()
    distinct, rows = Distinct.of(cells.filter(odd)), np.flatnonzero(odd.to_numpy())
    numbers = read_numbers(distinct.texts, column.marks)
    if numbers.doubtful:
        raise InputError(doubt_message(column.name, numbers.doubtful))

    units = {
        "",
        unit_key(wanted.unit or ""),
        *(unit for unit in numbers.units.unique() if unit_in_name(unit, wanted.name)),
    }
    read = np.where(numbers.units.is_in(list(units | {"%"})).to_numpy(), numbers.values, np.nan)
    if not wanted.percent and max(wanted.high, -wanted.low) <= 2:  # Training held 45% as 0.45.
        read = np.where((numbers.units == "%").to_numpy(), read / 100, read)
    if (wanted.low, wanted.high) == (0, 1):
        read[distinct.among(["true"])], read[distinct.among(["false"])] = 1, 0
    gaps = distinct.among(GAP_WORDS | NO_RESULT_WORDS | set(map(level_key, wanted.na + column.info.na)))
    read[gaps] = np.nan
    values[rows] = read[distinct.codes]
    return Reading(values, rows[(np.isnan(read) & ~gaps)[distinct.codes]])


def _are_fractions(values: np.ndarray, cells: pl.Series, wanted: NumericInput) -> bool:
    largest = float(np.nanmax(np.abs(values), initial=0))
    small = 0 < largest <= max(1, wanted.high / 50) < wanted.median
    return small and not as_text(cells).str.contains("%", literal=True).any()
