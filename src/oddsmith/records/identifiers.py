"""Matching a patient's identifier across tables, whatever its case, spaces or storage as number or text."""

import numpy as np
import polars as pl

from oddsmith.tables.cells import GAP_WORDS
from oddsmith.tables.distinct import Distinct, Texts, as_text

NOBODY = -1


def id_keys(texts: pl.Series, *, keep_zeros: bool = False) -> pl.Series:
    """Null where there is no identifier. A spreadsheet stores 007 as 7, so those are one."""
    keys = Texts(as_text(texts).fill_null("")).keys
    if keys.str.contains(" ", literal=True).any():
        keys = keys.str.replace_all(" ", "", literal=True)
    if not keep_zeros and keys.str.starts_with("0").any():
        keys = keys.str.replace(r"^0+([0-9]+)$", "$1")
    return keys.set(keys.is_in(list(GAP_WORDS)), None).alias("key")


class Register:
    """The rows of a table of patients, by identifier."""

    def __init__(self, cells: pl.Series) -> None:
        self._keep_zeros = False
        self.keys = cells.alias("key") if cells.dtype.is_integer() else id_keys(cells)
        if self.keys.drop_nulls().n_unique() < self.keys.count():
            # A register that lists both 07 and 7 tells them apart.
            self._keep_zeros, self.keys = True, id_keys(cells, keep_zeros=True)

    def repeated(self) -> pl.Series:
        """A mask of the second and later rows of each patient."""
        if not self._keep_zeros:
            return pl.repeat(False, len(self.keys), eager=True)
        return ~self.keys.is_first_distinct() & self.keys.is_not_null()

    def rows_of(self, cells: pl.Series) -> np.ndarray:
        """The patient's row for each cell, or `NOBODY`."""
        if cells.dtype.is_integer() and not self._keep_zeros:
            return _positions(cells.cast(pl.Int64), self.keys.cast(pl.Int64, strict=False))
        distinct = Distinct(cells)
        rows = _positions(id_keys(distinct.texts, keep_zeros=self._keep_zeros), self.keys.cast(pl.String))
        return np.append(rows, np.int32(NOBODY)).take(distinct.codes)


def one_of_each(cells: pl.Series) -> pl.Series:
    """Each patient's identifier once, as the table first spells it."""
    spellings = cells.unique(maintain_order=True)
    keys = id_keys(spellings)
    return spellings.filter(keys.is_first_distinct() & keys.is_not_null())


def _positions(keys: pl.Series, known: pl.Series) -> np.ndarray:
    rows = pl.LazyFrame({"key": known}).with_columns(row=pl.int_range(pl.len(), dtype=pl.Int32))
    found = pl.LazyFrame({"key": keys}).join(rows, on="key", how="left", maintain_order="left")
    return found.select(pl.col("row").fill_null(NOBODY)).collect().to_series().to_numpy()
