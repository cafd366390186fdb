"""Matching a patient's identifier across tables, whatever its case, spaces or storage as number or text."""

import numpy as np
import polars as pl

from oddsmith.records.summaries import pieces
from oddsmith.tables.cells import GAP_WORDS
from oddsmith.tables.distinct import Texts, as_text
from oddsmith.threads import parallel_map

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
        self._cells, self.keys = cells, id_keys(cells)
        # A register that lists both 07 and 7 tells them apart.
        self._keep_zeros = self.keys.drop_nulls().n_unique() < self.keys.count()
        if self._keep_zeros:
            self.keys = id_keys(cells, keep_zeros=True)

    def repeated(self) -> pl.Series:
        """A mask of the second and later rows of each patient."""
        if not self._keep_zeros:
            return pl.repeat(False, len(self.keys), eager=True)
        return ~self.keys.is_first_distinct() & self.keys.is_not_null()

    def rows_of(self, cells: pl.Series) -> np.ndarray:
        """The patient's row for each cell, or `NOBODY`."""
        rows = self._spelled_alike(cells)
        if len(rest := np.flatnonzero(rows == NOBODY)):
            others = as_text(cells.gather(rest)).fill_null("")
            spellings = others.unique()
            keys = id_keys(spellings, keep_zeros=self._keep_zeros).to_frame()
            found = keys.join(
                self.keys.to_frame().with_row_index(), on="key", how="left", maintain_order="left"
            )
            rows[rest] = others.replace_strict(spellings, found["index"].cast(pl.Int32).fill_null(NOBODY))
        return rows

    def _spelled_alike(self, cells: pl.Series) -> np.ndarray:
        """Most of the cells that are written just as the register has them, in a quarter of a join's time.

        Each patient has a slot, chosen by a 64-bit hash. One whose slot another took is left to the join.
        """
        own = self._cells if cells.dtype == self._cells.dtype else as_text(self._cells)
        hashes, named = own.hash().to_numpy(), self.keys.is_not_null().arg_true().to_numpy()
        mask = 2 ** (len(own).bit_length() + 3) - 1
        slots = np.full(mask + 1, NOBODY, np.int32)
        slots[hashes[named] & mask] = named

        def look_up(place: slice) -> np.ndarray:
            piece = cells[place]
            wanted = (piece if piece.dtype == own.dtype else as_text(piece)).hash().to_numpy()
            rows = slots.take(wanted.view(np.int64) & mask)
            rows[hashes.take(rows) != wanted] = NOBODY
            return rows

        return np.concatenate(parallel_map(look_up, pieces(len(cells))))


def one_of_each(cells: pl.Series) -> pl.Series:
    """Each patient's identifier once, as the table first spells it."""
    spellings = cells.unique(maintain_order=True)
    keys = id_keys(spellings)
    return spellings.filter(keys.is_first_distinct() & keys.is_not_null())
