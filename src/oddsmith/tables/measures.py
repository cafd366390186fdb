"""A text column that may be a measurement: whether it is one, and its numbers if so."""

import numpy as np
import polars as pl

from oddsmith.tables.cells import NO_RESULT_WORDS
from oddsmith.tables.column import Column, coded
from oddsmith.tables.distinct import Distinct
from oddsmith.tables.names import counted, listed, name_words, names_an_amount, option
from oddsmith.tables.numbers import LIST, doubt_message, read_numbers, unit_key, whole_if_possible

FEW_VALUES = 10
LONGEST_EXACT = 15
"""Whole numbers with more digits are identifiers, and a float would round them into one another."""


def holds_numbers(distinct: Distinct, gaps: np.ndarray) -> bool:
    """A quick look, to spare names and categories the full reading."""
    numeric = distinct.texts.str.contains(r"^\W*\d").to_numpy() & ~gaps
    return bool(numeric.any()) and 10 * int(numeric.sum()) >= int((~gaps).sum())


def unit_in_name(unit: str, name: str) -> bool:
    words = name_words(unit)
    return bool(words) and list(map(unit_key, name_words(name)[-len(words) :])) == list(map(unit_key, words))


class Measures:
    """Sorts a column's distinct texts into numbers, gaps and stray words."""

    def __init__(self, distinct: Distinct, gaps: np.ndarray, column: Column) -> None:
        self.distinct, self.gaps, self.column, self.counts = distinct, gaps, column, distinct.counts
        self.read = read_numbers(distinct.texts, column.marks)
        self.coded = coded(self.read.values, column.info.na) | distinct.among(NO_RESULT_WORDS)
        filled = ~gaps & ~self.coded
        parsed = filled & ~np.isnan(self.read.values)
        self.unit, fits = self._unit(parsed)
        self.numbers = parsed & fits
        self.strays = filled & ~self.numbers

    def _rows(self, chosen: np.ndarray) -> int:
        return int(self.counts[chosen].sum())

    def _unit(self, parsed: np.ndarray) -> tuple[str, np.ndarray]:
        """The column's unit, and which numbers are in it. A lone `154 lb` among bare numbers is a stray."""
        units = self.read.units
        bare = (units == "").to_numpy()
        if not (parsed & ~bare).any():
            return "", bare
        table = pl.DataFrame({"unit": units, "rows": self.counts}).filter(parsed & ~bare)
        unit = table.group_by("unit").sum().sort("rows", "unit")["unit"][-1]
        marked = (units == unit).to_numpy()
        usual = self._rows(parsed & marked) >= self._rows(parsed & bare)
        if unit == "%" and (parsed & bare).any():
            size = np.abs(self.read.values)
            if size[parsed & bare].max() <= 1 < size[parsed & marked].max():  # 0.45 beside 45%
                return (unit, marked) if usual else ("", bare)
        named = unit_in_name(unit, self.column.name) or unit == unit_key(self.column.info.unit or "")
        on_limits = self.read.bounds[parsed & marked].all()  # A laboratory's `<50 copies/mL` beside 1200.
        return (unit, bare | marked) if usual or named or on_limits or unit in "%$€£" else ("", bare)

    def are_numbers(self) -> bool:
        exact = self.numbers & (self.read.bounds == 0) & ~self.read.not_detected
        values = np.unique(self.read.values[exact])
        if not len(values) or (self.column.lossless and self.strays.any()) or self._are_codes():
            return False
        varied = len(values) > FEW_VALUES or (len(values) > 2 and 2 * len(values) > self._rows(exact))
        strays, numbers = self._rows(self.strays), self._rows(self.numbers)
        if not varied:
            return not self._are_grades(values) and (strays <= min(1, numbers - 1) or 20 * strays <= numbers)
        # Cells like `15.6 H` hold a value, often an extreme one. Losing many would bias the model.
        lost = self._rows(self.strays & self.distinct.keys.str.contains(r"\d").to_numpy())
        few_words = self.distinct.keys.filter(self.strays).n_unique() <= 3 and not lost
        if few_words or strays == 1 or (9 * strays <= numbers and lost < max(10, numbers / 50)):
            return True
        if numbers >= strays:
            name = self.column.name
            self.column.tell(
                f"{name!r} holds {counted(numbers, 'number')} and {counted(strays, 'other value')}, such "
                f"as {listed(self.distinct.commonest(self.strays)[:3])}. Correct them, or give "
                f"{option('--numeric', name)} to read them as missing, "
                f"or {option('--categorical', name)}.",
                "stop",
            )
        return False

    def _are_codes(self) -> bool:
        """Digits that name things: `008`, a column that also holds `V57` and `E849`, or lists like `1,2,5`."""
        keys = self.distinct.keys
        if keys.filter(self.numbers).str.contains(rf"^[0-9]{{{LONGEST_EXACT + 1},}}$").any():
            return True
        padded = self.numbers & keys.str.contains(r"^0[0-9]").to_numpy()
        fractions = self.numbers & (self.read.values != np.round(self.read.values))
        if names_an_amount(self.column.name) or 2 * self._rows(fractions) > self._rows(self.numbers):
            padded[:] = False  # An age of 05, or a fixed-width export's 070.3.
        strays = keys.filter(self.strays)
        lettered = strays.str.contains(r"^[a-z]{1,3}-?[0-9][0-9.]*$").sum() >= 3
        lists = strays.str.contains(LIST).sum() >= 2
        if not (lettered or lists or padded.sum() > 1 or 50 * self._rows(padded) >= self._rows(self.numbers)):
            return False
        self.column.tell(
            f"{self.column.name!r} was read as codes, not as amounts, because of its leading zeros, letters "
            f"or lists. {option('--numeric', self.column.name)} overrules this."
        )
        return True

    def _are_grades(self, values: np.ndarray) -> bool:
        """A few values that are not all plain: `5 mg` and `10 mg`; `1`, `2` and `>2`; `2` and `3+`."""
        limits = self.read.values[self.numbers & (self.read.bounds != 0)]
        keys = self.distinct.keys
        graded = self.strays & keys.str.contains(r"[0-9]|^none$").to_numpy() & (self.counts > 1)
        graded |= self.numbers & keys.str.contains(r"[+*]$").to_numpy() & (self.counts > 1)
        return self.unit not in ("", "%") or bool(np.isclose(limits[:, None], values).any() or graded.any())

    def cast(self) -> pl.Series:
        column, name = self.column, self.column.name
        self.gaps |= self.coded
        values = np.where(self.numbers, self.read.values, np.nan)
        if self.read.doubtful:
            column.tell(doubt_message(name, self.read.doubtful), "stop")
        elif self.read.decimal_commas and column.marks.decimal != "comma":
            column.tell(f"{name!r}: commas were read as decimal marks.")
        if self.strays.any():
            column.tell(
                f"{name!r}: {counted(self._rows(self.strays), 'cell')} with no readable number read as "
                f"missing ({listed(self.distinct.commonest(self.strays), 3)}). If the column holds "
                f"categories, give {option('--categorical', name)}.",
                "warning",
            )
        self._tell_limits(values)
        if self.unit:
            column.learn(unit=self._unit_as_written(), percent=self.unit == "%")
        return self.distinct.by_row(whole_if_possible(pl.Series(values, nan_to_null=True)))

    def _unit_as_written(self) -> str:
        text = self.distinct.commonest(self.numbers & (self.read.units == self.unit).to_numpy())[0]
        start = text.lower().rfind(self.unit)
        return text[start : start + len(self.unit)] if start >= 0 else self.unit

    def _tell_limits(self, values: np.ndarray) -> None:
        column = self.column
        below, above = (self.numbers & (self.read.bounds == side) for side in (-1, 1))
        if below.any():
            column.learn(below=float(np.nextafter(values[below].max(), np.inf)))
        if above.any():
            column.learn(above=float(np.nextafter(values[above].min(), -np.inf)))
        for chosen, reading in (
            (below | above, "just past the limit"),
            (self.numbers & self.read.not_detected, "0"),
        ):
            if chosen.any():
                column.tell(
                    f"{column.name!r}: {counted(self._rows(chosen), 'cell')} read as {reading} "
                    f"({listed(self.distinct.commonest(chosen), 3)})."
                )
