"""Collecting a source's batches into whole columns, with text shrunk to numbers or codes as it comes."""

from dataclasses import replace

import polars as pl

from oddsmith.errors import InputError
from oddsmith.inputs.hints import Hints
from oddsmith.inputs.levels import natural_order
from oddsmith.inputs.measures import LONGEST_EXACT
from oddsmith.inputs.numbers import file_marks
from oddsmith.tables.distinct import as_enum, fresh_categorical
from oddsmith.tables.limits import check_cells
from oddsmith.tables.source import Source, cells_of, is_text

MOST_ENUM_LEVELS = 200


def no_rows(file: str) -> InputError:
    return InputError(f"{file} is empty: it has column names but no rows. Check that the export finished.")


def gather(source: Source, columns: dict[str, Hints], decimal: str | None) -> list[tuple[pl.Series, Hints]]:
    """The cells of `columns`, and their hints with what the first rows show."""
    piles: dict[str, _Pile] = {}
    rows = 0
    for batch in (batch for batch in source.batches() if batch.height):
        rows += batch.height
        check_cells(source.name, max(rows, source.rows) * len(columns))
        if not piles:
            marks = file_marks(batch, decimal, source.delimiter)
            for name, column in columns.items():
                dtype = batch.get_column(name).dtype
                piles[name] = _Pile(
                    replace(column, marks=marks, has_levels=is_text(dtype) and dtype != pl.String)
                )
        first = rows == batch.height
        for name, pile in piles.items():
            pile.add(cells_of(batch, name))
        if first:
            source.expected = {name: pile.dtype for name, pile in piles.items() if pile.dtype.is_numeric()}
    source.expected = {}
    if not rows:
        raise no_rows(source.name)

    # A column that began as plain numbers and then held something else is read again, as text.
    if again := {name: _Pile(pile.hints, numbers=False) for name, pile in piles.items() if pile.spoiled}:
        for batch in source.batches():
            for name, pile in again.items():
                pile.add(cells_of(batch, name))
    # Codes are small and are passed over several times, which is quicker in one piece.
    return [
        (pl.concat(pile.pieces, rechunk=is_text(pile.dtype)), pile.hints) for pile in (piles | again).values()
    ]


class _Pile:
    """The pieces of one column, all in the narrowest type that holds them without loss."""

    def __init__(self, column: Hints, *, numbers: bool = True) -> None:
        self.hints = column
        self.pieces: list[pl.Series] = []
        self.dtype: pl.DataType = pl.Null()
        self.spoiled = False
        self._number_types: list[pl.DataType] = []
        if numbers and column.kind != "categorical" and not column.declared.value_labels:
            # 1.234 is a plain number only where the point is known to be the decimal mark.
            self._number_types = (
                [pl.Int64(), pl.Float64()] if column.marks.decimal == "point" else [pl.Int64()]
            )

    def add(self, cells: pl.Series) -> None:
        if self.spoiled:
            return
        if cells.dtype == pl.String:
            numbers = self._as_numbers(cells)
            if numbers is None and self.pieces and self.dtype.is_numeric():
                self.spoiled, self.pieces = True, []
                return
            cells = self._as_codes(cells) if numbers is None else numbers
        if self.dtype == pl.Float64:
            cells = cells.cast(pl.Float64)
        elif (dtype := cells.dtype) != self.dtype:
            self.dtype, self.pieces = dtype, [piece.cast(dtype) for piece in self.pieces]
        self.pieces.append(cells)

    def _as_numbers(self, cells: pl.Series) -> pl.Series | None:
        """None if a cell is not a plain number, or is a code like `007`."""
        while self._number_types:
            dtype = self._number_types[0]
            if _cast(cells.head(20), dtype) is not None and (numbers := _cast(cells, dtype)) is not None:
                padded = ((cells >= "00") & (cells < "0:")).any()
                if not padded and not (numbers >= 10**LONGEST_EXACT).any():
                    return numbers
            self._number_types.pop(0)
        return None

    def _as_codes(self, cells: pl.Series) -> pl.Series:
        """An Enum while the first batch's few texts are all there are, and otherwise a Categorical."""
        if self.pieces:
            dtype = self.dtype
        elif cells.head(5 * MOST_ENUM_LEVELS).n_unique() <= MOST_ENUM_LEVELS >= len(texts := cells.unique()):
            dtype = pl.Enum(sorted(texts.drop_nulls(), key=natural_order))
        else:
            dtype = fresh_categorical()
        if not isinstance(dtype, pl.Enum):
            return cells.cast(dtype)
        codes = as_enum(cells, dtype)
        return cells.cast(fresh_categorical()) if codes is None else codes


def _cast(cells: pl.Series, dtype: pl.DataType) -> pl.Series | None:
    cast = cells.cast(dtype, strict=False)
    return cast if cast.null_count() == cells.null_count() else None
