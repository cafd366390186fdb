"""Knowing rows of totals by their arithmetic, whatever their labels say and in whatever language."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np
import polars as pl

FEWEST_ROWS = 10
LARGEST_FIRST_GROUP = 5000
MOST_GROUPS = 1000


class Figures:
    """The kept rows of a table. A column is read as numbers only once it is asked for."""

    def __init__(self, cells: pl.DataFrame, keep: np.ndarray) -> None:
        self._cells, self._keep = cells, keep
        self._numbers = cache(lambda at: _numbers(cells.to_series(at)))

    def summarised_by(self, row: Sequence[str], height: int, *, under_another: bool) -> bool:
        """Whether each figure is the sum, count or mean of its column's first rows, as no patient's could be.

        Under another such row, a median, deviation or extreme will do as well.
        """
        keep, telling = self._keep[:height], under_another
        if keep.sum() < FEWEST_ROWS or not any(row):
            return False
        for at, cell in enumerate(row):
            if not cell:
                continue
            values, text = self._numbers(at)[:height][keep], cell.rstrip("% ").replace(",", ".")
            values = values[np.isfinite(values)]
            filled = self._cells.to_series(at).alias("cell")[:height].is_not_null().to_numpy()[keep].sum()
            if not _is_one_of(text, cell.endswith("%"), _figures(values, int(filled), more=under_another)):
                return False
            if np.count_nonzero(values) > 2:
                # Past every patient's value by more than their numbering would go, or between whole numbers.
                telling |= float(text) > values.max() + 1 or (float(text) % 1 != 0 and not (values % 1).any())
        return telling


def _figures(values: np.ndarray, filled: int, *, more: bool) -> list[float]:
    if len(values) < 2:
        return [filled]
    with np.errstate(all="ignore"):
        figures = [filled, values.sum(), values.mean()]
        return figures + (
            [np.median(values), values.std(ddof=1), values.std(), values.min(), values.max()] * more
        )


def _is_one_of(text: str, percent: bool, figures: Sequence[float]) -> bool:
    """To as many decimals as the text has. A whole number is not taken for a rounded one."""
    decimals = text.partition(".")[2]
    if not re.fullmatch(r"-?[0-9]*\.?[0-9]+", text):
        return False
    value, slack = float(text), 0.51 * 10.0 ** -len(decimals) if decimals or percent else 0
    scales = (1, 100) if percent else (1,)
    return any(
        math.isclose(value, f * scale, rel_tol=1e-6, abs_tol=slack) for f in figures for scale in scales
    )


def _numbers(cells: pl.Series) -> np.ndarray:
    """NaN where there is none."""
    if cells.dtype.is_temporal():
        return np.full(len(cells), np.nan)
    numbers = cells.alias("cell").cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count() and numbers.count():
        numbers = cells.alias("cell").str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return numbers.to_numpy()


def subtotal_rows(cells: pl.DataFrame) -> list[int]:
    """Rows that each hold the sum of those since the last, from the top of a column to its foot.

    One column might do so by chance, so the rows must also have empty cells, or do so in two columns.
    """
    if cells.height < FEWEST_ROWS or cells.width < 2:
        return []
    begun = [column for column in cells if _sums(_numbers(column.alias("cell")[:LARGEST_FIRST_GROUP]), 1)]
    for rows, columns in Counter(_chain(_numbers(column)) for column in begun).most_common():
        if rows and (columns > 1 or all(None in cells.row(row) for row in rows)):
            return list(rows)
    return []


def _chain(values: np.ndarray) -> tuple[int, ...]:
    """The subtotals of a column, if they go on to its foot."""
    rows = _sums(values, MOST_GROUPS)
    if len(rows) < 2 or rows[-1] + 1 < max(4 * len(rows), len(values) - FEWEST_ROWS):
        return ()
    return tuple(rows) if np.count_nonzero(np.nan_to_num(values[rows[-1] + 1 :])) <= 1 else ()


def _sums(numbers: np.ndarray, most: int) -> list[int]:
    values = np.where(np.abs(numbers) < 1e100, numbers, 0.0)
    reached = np.cumsum(values)
    # If a row is a subtotal, this is what the column had reached where its group began.
    before, rows, start = reached - 2 * values, list[int](), 0
    while len(rows) < most:
        base = reached[start - 1] if start else 0.0
        ends = np.flatnonzero(np.abs(before[start:] - base) < 1e-7 * np.abs(values[start:])) + start
        # Two patients with one value look like a group of one and its subtotal, so a sum of several comes first.
        several = (end for end in ends[:100] if np.count_nonzero(values[start:end]) > 1)
        if (end := next(several, ends[0] if rows and len(ends) else None)) is None:
            break
        rows.append(int(end))
        start = rows[-1] + 1
    return rows
