"""A column as its distinct texts, so that each is interpreted once however many rows hold it."""

from collections.abc import Collection
from functools import cached_property, reduce
from operator import or_

import numpy as np
import polars as pl

from oddsmith.tables.cells import FEWEST_TO_QUOTE, level_key, unescaped

NAMESPACE = "oddsmith"
FEW_LEVELS = 6
# So few are quicker in Python than the calls to polars would be.
FEW_TEXTS = 50


def fresh_categorical() -> pl.Categorical:
    """A Categorical whose codes count up from 0, because no other column shares them."""
    return pl.Categorical(pl.Categories.random(NAMESPACE))


class Texts:
    """Distinct texts, and how many rows hold each."""

    def __init__(self, texts: pl.Series, counts: np.ndarray | None = None) -> None:
        self.texts = texts
        if counts is not None:
            self.counts = counts

    @cached_property
    def counts(self) -> np.ndarray:
        return np.ones(len(self.texts), np.int64)

    @cached_property
    def keys(self) -> pl.Series:
        """`level_key` of each text. Of many, only those with something to tidy go through Python."""
        if len(self.texts) <= FEW_TEXTS:
            return pl.Series([level_key(unescaped(text)) for text in self.texts.to_list()], dtype=pl.String)
        keys = self.texts.str.to_lowercase()
        untidy = self.texts.str.contains(r"[^ -~]|^[ '=]| $|  |\.0+$").arg_true()
        if len(untidy):
            keys = keys.scatter(untidy, [level_key(unescaped(text)) for text in self.texts.gather(untidy)])
        return keys

    def among(self, keys: Collection[str]) -> np.ndarray:
        if len(self.texts) <= FEW_TEXTS:
            return np.array([key in keys for key in self.keys.to_list()], bool)
        return self.keys.is_in(pl.Series(list(keys), dtype=pl.String).implode()).to_numpy(writable=True)

    def holders(self, groups: np.ndarray | None = None) -> np.ndarray:
        """For each text, how many patients have it, or any text of its group. Here each row is a patient."""
        return self.counts if groups is None else np.bincount(groups, self.counts)[groups]

    @cached_property
    def spellings(self) -> np.ndarray:
        """Groups the texts that share a key."""
        return self.keys.rank("dense").to_numpy().astype(np.intp) - 1

    def commonest(self, chosen: np.ndarray) -> list[str]:
        """The chosen texts, most frequent first."""
        table = pl.DataFrame({"text": self.texts, "count": self.counts}).filter(chosen & (self.counts > 0))
        return table.sort("count", "text", descending=[True, False])["text"].to_list()

    def quotable(self, chosen: np.ndarray) -> list[str]:
        """`commonest`, without the texts that are rare enough to single out a patient."""
        return self.commonest(chosen & (self.holders() >= FEWEST_TO_QUOTE))

    def rows_by_text(self, chosen: np.ndarray) -> dict[str, int]:
        """The rows of each chosen key, under its commonest spelling, most frequent first."""
        table = pl.DataFrame({"key": self.keys, "text": self.texts.str.strip_chars(), "rows": self.counts})
        table = table.filter(chosen & (self.counts > 0)).sort("rows", "text", descending=[True, False])
        table = table.group_by("key").agg(pl.first("text"), pl.sum("rows"))
        return dict(table.sort("rows", "text", descending=[True, False]).select("text", "rows").iter_rows())


class Distinct(Texts):
    def __init__(self, cells: pl.Series, patients: np.ndarray | None = None) -> None:
        """`patients` numbers each row's patient, where some have several rows."""
        if isinstance(cells.dtype, pl.Enum):
            texts = cells.dtype.categories
        else:
            dtype = cells.dtype
            if not isinstance(dtype, pl.Categorical) or dtype.categories.namespace() != NAMESPACE:
                dtype = fresh_categorical()
                cells = as_text(cells).cast(dtype)
            texts = dtype.categories.to_series()
        super().__init__(texts.head(texts.count()).alias("cell"))
        self.cells, self._patients = cells, patients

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

    def holders(self, groups: np.ndarray | None = None) -> np.ndarray:
        size = len(self.texts)
        if self._patients is None or not size:
            return super().holders(groups)
        groups, filled = np.arange(size) if groups is None else groups, self.codes < size
        width = int(groups.max()) + 1
        pairs = np.unique(self._patients[filled] * width + groups[self.codes[filled]])
        return np.bincount(pairs % width, minlength=width)[groups]

    def rows_with(self, keys: Collection[str]) -> np.ndarray:
        return np.append(self.among(keys), False)[self.codes]

    def by_row(self, values: pl.Series) -> pl.Series:
        """One value for each text, laid out by row."""
        if values.dtype == self.cells.dtype and values.to_list() == self.texts.to_list():
            return self.cells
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


def whole_if_possible(numbers: pl.Series) -> pl.Series:
    """Floats as integers, if all are whole and none is too large to be exact."""
    whole = ((numbers == numbers.floor()) & (numbers.abs() < 2**53)).all()
    return numbers.cast(pl.Int64) if whole else numbers
