"""A column as its distinct texts, so that each is interpreted once however many rows hold it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from oddsmith.tables.cells import level_key


def fresh_categorical() -> pl.Categorical:
    """A Categorical whose codes count up from 0, because no other column shares them."""
    return pl.Categorical(pl.Categories.random("oddsmith"))


@dataclass
class Distinct:
    texts: pl.Series
    codes: np.ndarray
    """Each row's position in `texts`; for a null, one past the end."""

    @classmethod
    def of(cls, cells: pl.Series) -> "Distinct":
        if isinstance(cells.dtype, pl.Enum):
            texts = cells.dtype.categories
        else:
            if (
                not isinstance(cells.dtype, pl.Categorical)
                or cells.dtype.categories.namespace() != "oddsmith"
            ):
                cells = as_text(cells).cast(fresh_categorical())
            texts = cells.dtype.categories.to_series()  # type: ignore[attr-defined]
            texts = texts.head(len(texts) - texts.null_count())
        codes = cells.to_physical()
        if codes.has_nulls():
            codes = codes.cast(pl.UInt32).fill_null(len(texts))
        return cls(texts.alias("cell"), codes.to_numpy())

    @cached_property
    def counts(self) -> np.ndarray:
        tally = pl.Series("code", self.codes).value_counts()
        counts = np.zeros(len(self.texts) + 1, np.int64)
        counts[tally["code"].to_numpy()] = tally["count"].to_numpy()
        return counts[:-1]

    @cached_property
    def keys(self) -> pl.Series:
        """`level_key` of each text. Only those with something to tidy go through Python."""
        keys = self.texts.str.to_lowercase()
        untidy = self.texts.str.contains(r"[^ -~]|^[ ']| $|  |\.0+$").arg_true()
        if len(untidy):
            keys = keys.scatter(untidy, [level_key(unescaped(text)) for text in self.texts.gather(untidy)])
        return keys

    def among(self, keys: Iterable[str]) -> np.ndarray:
        return self.keys.is_in(pl.Series(list(keys), dtype=pl.String).implode()).to_numpy(writable=True)

    def commonest(self, chosen: np.ndarray) -> list[str]:
        """The chosen texts, most frequent first."""
        table = pl.DataFrame({"text": self.texts, "count": self.counts}).filter(chosen & (self.counts > 0))
        return table.sort("count", "text", descending=[True, False])["text"].to_list()

    def spread(self, values: pl.Series) -> pl.Series:
        """One value for each text, laid out by row."""
        return values.clone().extend_constant(None, 1).rechunk().gather(self.codes)


def as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series(
            cells.name, [None if cell is None else str(cell) for cell in cells.to_list()], pl.String
        )
    return cells.cast(pl.String)


def unescaped(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running a cell as a formula."""
    return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text
