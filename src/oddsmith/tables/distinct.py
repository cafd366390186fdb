"""A column as its distinct texts, so that each is interpreted once however many rows hold it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_

import numpy as np
import polars as pl

from oddsmith.tables.cells import level_key, unescaped

NAMESPACE = "oddsmith"
FEW_LEVELS = 6


def fresh_categorical() -> pl.Categorical:
    """A Categorical whose codes count up from 0, because no other column shares them."""
    return pl.Categorical(pl.Categories.random(NAMESPACE))


@dataclass
class Distinct:
    texts: pl.Series
    cells: pl.Series
    """The column, as an Enum or Categorical of `texts`."""

    @classmethod
    def of(cls, cells: pl.Series) -> "Distinct":
        dtype = cells.dtype
        if isinstance(dtype, pl.Enum):
            return cls(dtype.categories.alias("cell"), cells)
        if not isinstance(dtype, pl.Categorical) or dtype.categories.namespace() != NAMESPACE:
            dtype = fresh_categorical()
            cells = as_text(cells).cast(dtype)
        texts = dtype.categories.to_series().alias("cell")
        return cls(texts.head(texts.count()), cells)

    @cached_property
    def codes(self) -> np.ndarray:
        """Each row's position in `texts`; for a null, one past the end."""
        codes = self.cells.to_physical()
        return (codes.cast(pl.UInt32).fill_null(len(self.texts)) if codes.has_nulls() else codes).to_numpy()

    @cached_property
    def counts(self) -> np.ndarray:
        if len(self.texts) <= FEW_LEVELS:
            codes = self.cells.to_physical()
            return np.array([(codes == code).sum() for code in range(len(self.texts))], np.int64)
        return np.bincount(self.codes, minlength=len(self.texts) + 1)[:-1]

    @cached_property
    def keys(self) -> pl.Series:
        """`level_key` of each text. Only those with something to tidy go through Python."""
        keys = self.texts.str.to_lowercase()
        untidy = self.texts.str.contains(r"[^ -~]|^[ '=]| $|  |\.0+$").arg_true()
        if len(untidy):
            keys = keys.scatter(untidy, [level_key(unescaped(text)) for text in self.texts.gather(untidy)])
        return keys

    def among(self, keys: Iterable[str]) -> np.ndarray:
        return self.keys.is_in(pl.Series(list(keys), dtype=pl.String).implode()).to_numpy(writable=True)

    def commonest(self, chosen: np.ndarray) -> list[str]:
        """The chosen texts, most frequent first."""
        table = pl.DataFrame({"text": self.texts, "count": self.counts}).filter(chosen & (self.counts > 0))
        return table.sort("count", "text", descending=[True, False])["text"].to_list()

    def by_row(self, values: pl.Series) -> pl.Series:
        """One value for each text, laid out by row."""
        return values.gather(self.cells.to_physical())


def as_enum(cells: pl.Series, dtype: pl.Enum) -> pl.Series | None:
    """Text as an Enum; None unless every cell is exactly one of its levels."""
    levels = dtype.categories
    if not 1 < len(levels) <= FEW_LEVELS or len(cells) < 10_000:
        cast = cells.cast(dtype, strict=False)
        return cast if cast.null_count() == cells.null_count() else None
    # A few comparisons take less time than hashing each cell.
    masks = [cells == level for level in levels]
    if sum(mask.sum() for mask in masks) < cells.count():
        return None
    # Each bit of the code is the union of some masks, and a gap stays null throughout.
    codes = reduce(or_, masks[1::2]).cast(pl.UInt8)
    for bit in (2, 4):
        if chosen := [mask for code, mask in enumerate(masks) if code & bit]:
            codes += reduce(or_, chosen).cast(pl.UInt8) * bit
    return levels.cast(dtype).alias("cell").gather(codes)


def as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series(
            cells.name, [None if cell is None else str(cell) for cell in cells.to_list()], pl.String
        )
    return cells.cast(pl.String)
