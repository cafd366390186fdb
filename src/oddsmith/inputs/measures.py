"""A text column that may be a measurement: whether it is one, and its rule if so."""

from dataclasses import replace

import numpy as np
import polars as pl

from oddsmith.findings import Choice, Finding
from oddsmith.inputs.dataset import TypedColumn
from oddsmith.inputs.hints import Hints
from oddsmith.inputs.numbers import LIST, Numbers, coded, unit_in_name, unit_key
from oddsmith.inputs.rules import NumberRule
from oddsmith.numerics.quantiles import median
from oddsmith.tables.cells import FEWEST_TO_QUOTE, NO_RESULT_WORDS, NOT_DETECTED_WORDS, level_key
from oddsmith.tables.distinct import Texts, whole_if_possible
from oddsmith.tables.names import counted, listed, names_an_amount

FEW_VALUES = 10
FEW_STRAYS = 10
LONGEST_EXACT = 15
"""Whole numbers with more digits are identifiers, and a float would round them into one another."""


def holds_numbers(distinct: Texts, gaps: np.ndarray) -> bool:
    """A quick look, to spare names and categories the full reading."""
    numeric = distinct.texts.str.contains(r"^\W*\d").to_numpy() & ~gaps
    return bool(numeric.any()) and 10 * int(numeric.sum()) >= int((~gaps).sum())


class Measures:
    """Sorts a column's distinct texts into numbers, gaps and stray words."""

    def __init__(self, distinct: Texts, gaps: np.ndarray, hints: Hints) -> None:
        self.distinct, self.hints, self.counts = distinct, hints, distinct.counts
        self.read = Numbers(distinct.texts, hints.marks)
        self.words = {level_key(text): number for text, number in hints.words.items()}
        self.read.settle(distinct, self.words)
        self.decimal = self.read.decimal() if self.read.either.any() else "point"
        self.values = self.read.values(self.decimal)
        self.coded = coded(self.values, hints.na) | distinct.among(NO_RESULT_WORDS - self.words.keys())
        filled = ~gaps & ~self.coded
        parsed = filled & ~np.isnan(self.values)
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
            size = np.abs(self.values)
            if size[parsed & bare].max() <= 1 < size[parsed & marked].max():  # 0.45 beside 45%
                return (unit, marked) if usual else ("", bare)
        named = unit_in_name(unit, self.hints.name) or unit == unit_key(self.hints.declared.unit or "")
        on_limits = self.read.bounds[parsed & marked].all()  # A laboratory's `<50 copies/mL` beside 1200.
        return (unit, bare | marked) if usual or named or on_limits or unit in "%$€£" else ("", bare)

    def are_numbers(self) -> tuple[bool, list[Finding]]:
        name, exact = self.hints.name, self.numbers & (self.read.bounds == 0) & ~self.read.not_detected
        values, as_numbers = np.unique(self.values[exact & np.isfinite(self.values)]), {"numeric": [name]}
        if not len(values) or (self.hints.lossless and self.strays.any()) or self._are_long_ids():
            return False, []
        if self._are_codes():
            message = (
                f"{name!r} was read as codes, not as amounts, because of its leading zeros, letters or lists."
            )
            return False, [
                Finding("read_as_codes", "note", name, message, [Choice("Read it as numbers", as_numbers)])
            ]
        varied = len(values) > FEW_VALUES or (len(values) > 2 and 2 * len(values) > self._rows(exact))
        strays, numbers = self._rows(self.strays), self._rows(self.numbers)
        if not varied:
            return not self._are_grades(values) and (
                strays <= min(1, numbers - 1) or 20 * strays <= numbers
            ), []
        if strays > numbers and (numbers < FEW_STRAYS or 20 * numbers < strays):
            return False, []  # It is the numbers that are strays.
        # Cells like `15.6 H` hold a value, often an extreme one, and a word that is this common may stand
        # for one. Losing many of either would bias the model.
        many, marked = max(FEW_STRAYS, numbers / 50), self.distinct.keys.str.contains(r"\d").to_numpy()
        lost, words = self._rows(self.strays & marked), self.distinct.rows_by_text(self.strays & ~marked)
        common = [word for word, rows in words.items() if rows >= many]
        few_words = len(words) <= 3 and not lost
        if not common and (few_words or strays == 1 or (9 * strays <= numbers and lost < many)):
            return True, []
        if numbers < strays and not few_words and 10 * sum(words[word] for word in common[:3]) < 9 * strays:
            return False, []
        return False, [self._mixed_values(common[:10], numbers, strays)]

    def _mixed_values(self, common: list[str], numbers: int, strays: int) -> Finding:
        name = self.hints.name
        message = (
            f"{name!r} holds {counted(numbers, 'number')} and {counted(strays, 'other value')}, such "
            f"as {listed(self.distinct.commonest(self.strays)[:3])}. Say what they mean, or correct them."
        )
        as_numbers = {"numeric": [name]}
        choices = [Choice("Read them as missing", as_numbers | ({"na": {name: common}} if common else {}))]
        if common:
            as_zero = {"read_as": {name: [f"{common[0]}:0"]}}
            choices.append(Choice(f"{common[0]!r} stands for a number, such as 0", as_numbers | as_zero))
        # Read as missing, several words that make up most of a column could no longer be told apart.
        place = 0 if len(common) > 1 and strays > numbers else len(choices)
        choices.insert(place, Choice("Read it as categories", {"categorical": [name]}))
        return Finding("mixed_values", "stop", name, message, choices)

    def _are_long_ids(self) -> bool:
        return self.distinct.keys.filter(self.numbers).str.contains(rf"^[0-9]{{{LONGEST_EXACT + 1},}}$").any()

    def _are_codes(self) -> bool:
        """Digits that name things: `008`, a column that also holds `V57` and `E849`, or lists like `1,2,5`."""
        keys = self.distinct.keys
        padded = self.numbers & keys.str.contains(r"^0[0-9]").to_numpy()
        fractions = self.numbers & (self.values != np.round(self.values))
        if names_an_amount(self.hints.name) or 2 * self._rows(fractions) > self._rows(self.numbers):
            padded[:] = False  # An age of 05, or a fixed-width export's 070.3.
        strays = keys.filter(self.strays)
        lettered = strays.str.contains(r"^[a-z]{1,3}-?[0-9][0-9.]*$").sum() >= 3
        lists = strays.str.contains(LIST).sum() >= 2
        return lettered or lists or padded.sum() > 1 or 50 * self._rows(padded) >= self._rows(self.numbers)

    def _are_grades(self, values: np.ndarray) -> bool:
        """A few values that are not all plain: `5 mg` and `10 mg`; `1`, `2` and `>2`; `2` and `3+`."""
        limits = self.values[self.numbers & (self.read.bounds != 0)]
        keys = self.distinct.keys
        graded = self.strays & keys.str.contains(r"[0-9]|^none$").to_numpy() & (self.counts > 1)
        graded |= self.numbers & keys.str.contains(r"[+*]$").to_numpy() & (self.counts > 1)
        return self.unit not in ("", "%") or bool(np.isclose(limits[:, None], values).any() or graded.any())

    def typed(self) -> TypedColumn:
        """Learn the rule from the cells that fit, and read every text by it."""
        name, bounds, findings = self.hints.name, self.read.bounds, []
        finite = self.numbers & np.isfinite(self.values)
        known, rows = self.values[finite].clip(-1e300, 1e300), self.counts[finite]
        below, above = (self.values[self.numbers & (bounds == side)] for side in (-1, 1))
        rule = NumberRule(
            name,
            self.hints.na,
            self._unit_as_written() if self.unit else self.hints.declared.unit,
            self.unit == "%",
            known.min(initial=np.inf),
            known.max(initial=-np.inf),
            median(known, rows),
            float(np.nextafter(below.max(), np.inf)) if len(below) else None,
            float(np.nextafter(above.min(), -np.inf)) if len(above) else None,
            self.words,
            self.hints.declared.na_ranges,
        )
        parsed = rule.read_texts(self.distinct, self.read, self.hints)
        if parsed.doubt:
            findings.append(parsed.doubt)
        elif (self.read.only_comma.any() or self.decimal == "comma") and self.hints.marks.decimal != "comma":
            findings.append(
                Finding("decimal_commas", "note", name, f"{name!r}: commas were read as decimal marks.")
            )
        unread = {}
        if (lost := np.logical_or.reduce(list(parsed.refused.values())) & (self.counts > 0)).any():
            unread = self.distinct.rows_by_text(lost)
            # They are not quoted, since a remark typed among numbers may be about one patient.
            message = (
                f"{name!r}: {counted(self._rows(lost), 'cell')} with no readable number read as missing."
            )
            choice = Choice("If it holds categories", {"categorical": [name]})
            findings.append(Finding("unreadable_numbers", "warning", name, message, [choice]))
        for chosen, reading in (
            (bounds != 0, "read as just past the limit"),
            (self.read.not_detected, "read as 0"),
        ):
            if (self.numbers & chosen).any():
                findings.append(
                    Finding("limits", "note", name, self._read_as(self.numbers & chosen, reading))
                )
        cells = whole_if_possible(parsed.cells)
        return TypedColumn(self.hints, "number", cells, self._to_keep(rule), findings, unread)

    def _to_keep(self, rule: NumberRule) -> NumberRule:
        """With the usual wordings of limits, for exports that can only look them up; and with no rare text."""
        own = self.distinct
        worded = (
            self.numbers
            & (self.read.not_detected | (self.read.bounds != 0))
            & (own.holders() >= FEWEST_TO_QUOTE)
        )
        worded &= own.keys.str.contains(r"^[<≤]?=? ?\p{L}").to_numpy() & ~own.among(NOT_DETECTED_WORDS)
        words = dict(sorted(zip(own.keys.filter(worded), self.values[worded].tolist(), strict=True)))
        if len(self.unit) > 1 and not unit_in_name(self.unit, rule.name):
            marked = self.numbers & (self.read.units == self.unit).to_numpy()
            if (own.holders(marked.astype(np.intp))[marked] < FEWEST_TO_QUOTE).all():
                rule = replace(rule, unit=self.hints.declared.unit)
        return replace(rule, words=words | self.words)

    def _read_as(self, chosen: np.ndarray, reading: str) -> str:
        shown = listed(self.distinct.quotable(chosen), 3)
        return (
            f"{self.hints.name!r}: {counted(self._rows(chosen), 'cell')} {reading}{shown and f' ({shown})'}."
        )

    def _unit_as_written(self) -> str:
        text = self.distinct.commonest(self.numbers & (self.read.units == self.unit).to_numpy())[0]
        start = text.lower().rfind(self.unit)
        return text[start : start + len(self.unit)] if start >= 0 else self.unit
