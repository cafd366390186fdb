"""What a file and the user say of a column, before any of its cells is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import polars as pl

from oddsmith.errors import InputError
from oddsmith.inputs.numbers import Marks
from oddsmith.tables.cells import GAP_WORDS, level_key
from oddsmith.tables.distinct import Texts
from oddsmith.tables.options import ReadOptions, text_and_number
from oddsmith.tables.source import Declared, Source


@dataclass(frozen=True)
class Hints:
    name: str
    declared: Declared = field(default_factory=Declared)
    na: tuple[str, ...] = ()
    not_na: tuple[str, ...] = ()
    kind: Literal["categorical", "numeric"] | None = None
    """Set where the user, and not the cells, decides."""
    date_order: str | None = None
    workbook: bool = False
    marks: Marks = field(default_factory=Marks)
    has_levels: bool = False
    """The column came with a categorical dtype."""
    lossless: bool = False
    """The column names patients or sites, so a word among its numbers is a name too, and not a gap."""
    first_cells: pl.Series | None = None
    """Of a file that is scored in batches. They settle, once, how it writes the column's numbers."""
    words: Mapping[str, float] = field(default_factory=dict)
    """Wordings that the user said stand for numbers."""

    def gaps(self, texts: Texts) -> np.ndarray:
        """Which texts mean a gap. `-` is a result beside `+`, and so is a declared level `NA` or `-`."""
        real = set(map(level_key, self.not_na))
        if self.has_levels:
            real |= {"na", "-"}
        if texts.among(["+", "++", "+++", "1+", "2+", "3+"]).any():
            real.add("-")
        real |= set(map(level_key, self.words))
        return texts.among((GAP_WORDS - real) | set(map(level_key, self.na)))


def hints_of(source: Source, options: ReadOptions) -> dict[str, Hints]:
    na, not_na = source.codes(options.na, "--na"), source.codes(options.not_na, "--not-na")
    categorical = {source.find(name, "--categorical") for name in options.categorical}
    numeric = {source.find(name, "--numeric") for name in options.numeric}
    if both := categorical & numeric:
        raise InputError(f"{min(both)!r} cannot be read both as numbers and as --categorical.")
    hints, read_as = {}, source.codes(options.read_as, "--read-as")
    for name in source.names:
        declared = source.declared.get(name, Declared())
        codes = tuple(code for code in dict.fromkeys(declared.na + na[name]) if code not in not_na[name])
        if not_na[name]:  # The user knows better than the file, and the codes that it holds are in `na`.
            declared = replace(declared, na_ranges=())
        words = dict(map(text_and_number, read_as[name]))
        kind: Literal["categorical", "numeric"] | None = (
            "categorical" if name in categorical else "numeric" if name in numeric else None
        )
        hints[name] = Hints(
            name, declared, codes, not_na[name], kind, options.date_order, source.workbook, words=words
        )
    return hints
