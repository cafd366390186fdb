"""The rules that read a column. Training and scoring both go through `read`, and no cell's value depends on
another row: only on the rule, and on how its file writes numbers and codes."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from oddsmith.findings import Finding
from oddsmith.inputs.codes import GAP, UNSEEN
from oddsmith.inputs.flags import Flag, fraction_limit
from oddsmith.inputs.hints import Hints
from oddsmith.inputs.numbers import Numbers, coded, doubtful_mark, unit_in_name, unit_key
from oddsmith.tables.calendars import SECONDS_IN, is_duration, seconds
from oddsmith.tables.cells import (
    GAP_WORDS,
    NO_RESULT_WORDS,
    comma_as_point,
    level_key,
    loose_key,
    plain_number,
)
from oddsmith.tables.distinct import Distinct, Texts, as_enum, as_text


@dataclass(frozen=True)
class Parsed:
    cells: pl.Series
    """Numbers, or an Enum of levels. A gap is null, and so is a cell that is refused."""
    refused: dict[Flag, np.ndarray] = field(default_factory=dict)
    """A mask of the cells for each reason."""
    doubt: Finding | None = None

    def array(self) -> np.ndarray:
        """As a model's terms read them: numbers with NaN, or positions among the levels."""
        if self.cells.dtype.is_numeric():
            # With gaps, small integers would come out as 32-bit floats.
            return (
                (self.cells.cast(pl.Float64) if self.cells.has_nulls() else self.cells)
                .to_numpy()
                .astype(float, copy=False)
            )
        places = self.cells.to_physical()
        codes = (places.cast(pl.Int32).fill_null(GAP) if places.has_nulls() else places).to_numpy()
        codes = codes.astype(np.int32, copy=False)
        return np.where(self.refused[Flag.UNSEEN_LEVEL], UNSEEN, codes) if self.refused else codes


@dataclass(frozen=True)
class LevelRule:
    levels: tuple[str, ...]
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Other spellings, and the level that each means."""
    na: tuple[str, ...] = ()
    ordered: bool = False
    """The order of the levels was declared, by a categorical dtype or by value labels."""
    na_ranges: tuple[tuple[float, float], ...] = ()

    def read(self, cells: pl.Series, hints: Hints) -> Parsed:
        dtype = pl.Enum(self.levels)
        plain = cells.dtype == pl.String and not hints.declared.value_labels and not hints.na
        if plain and (exact := as_enum(cells, dtype)) is not None:
            return Parsed(exact)
        distinct = Distinct(cells)
        positions = self.positions(distinct.keys, hints)
        unseen = np.append(positions == UNSEEN, False)
        refused = {Flag.UNSEEN_LEVEL: unseen[distinct.codes]} if unseen.any() else {}
        return Parsed(distinct.by_row(self.named(positions)), refused)

    def positions(self, keys: Iterable[str], hints: Hints) -> np.ndarray:
        """For each `level_key`, its level's position, `GAP` or `UNSEEN`."""
        places, labels = {level: at for at, level in enumerate(self.levels)}, hints.declared.value_labels
        known = {level_key(alias): places[level] for alias, level in self.aliases.items()}
        known |= {level_key(level): at for level, at in places.items()}
        gaps = GAP_WORDS - known.keys() - set(map(level_key, hints.not_na))
        known |= dict.fromkeys(gaps | set(map(level_key, self.na + hints.na)), GAP)
        # Where every level is a different number, `2.50` is `2.5`, and a spreadsheet's 8 is `08`.
        numbers = {plain_number(level): at for level, at in places.items()}
        by_value = {} if None in numbers or len(numbers) < len(places) else numbers

        loosely = {loose_key(key): at for key, at in known.items() if at != GAP}

        def position(key: str) -> int:
            code = plain_number(key) if self.na_ranges and key not in labels else None
            if code is not None and any(low <= code <= high for low, high in self.na_ranges):
                return GAP
            if key in labels and key not in hints.na:
                # This file's label says what its code means; the code may have meant another level in training.
                return known.get(level_key(labels[key]), known[key] if key in places else UNSEEN)
            if key not in known and hints.marks.decimal != "point":
                key = comma_as_point(key)
            if key in known:
                return known[key]
            return by_value.get(plain_number(key), loosely.get(loose_key(key), UNSEEN))

        return np.array([position(key) for key in keys], np.min_scalar_type(-len(places) - 3))

    def named(self, positions: np.ndarray) -> pl.Series:
        return pl.Series(
            [self.levels[at] if at >= 0 else None for at in positions.tolist()], dtype=pl.Enum(self.levels)
        )


@dataclass(frozen=True)
class NumberRule:
    name: str
    na: tuple[str, ...] = ()
    unit: str | None = None
    percent: bool = False
    """The numbers were written with a percent sign; `45%` is 45."""
    low: float = math.nan
    high: float = math.nan
    median: float = math.nan
    below: float | None = None
    """The largest limit of cells like `<50`."""
    above: float | None = None
    """The smallest limit of cells like `>1000`."""
    words: Mapping[str, float] = field(default_factory=dict)
    """The number that each wording stands for, by its `level_key`."""
    na_ranges: tuple[tuple[float, float], ...] = ()

    def limits_across(self, cut: float) -> list[str]:
        """The limits, such as `<1000`, whose cells could be on either side of a cut-off."""
        below = [f"<{self.below:.10g}"] if self.below is not None and self.below > cut else []
        return below + ([f">{self.above:.10g}"] if self.above is not None and self.above < cut else [])

    def read(self, cells: pl.Series, hints: Hints) -> Parsed:
        if is_duration(cells.dtype):
            # SPSS and SAS count in seconds, so that is what a model with no unit was trained on.
            cells = seconds(cells) / SECONDS_IN.get(unit_key(self.unit or "seconds"), math.nan)
        elif hints.declared.calendar and cells.dtype.is_temporal():
            cells = hints.declared.calendar.counts(cells)
        numbers, odd = _plain_numbers(cells, hints)
        parsed = self._screened(numbers, True, hints)
        if odd is None:
            return parsed
        distinct, rows = Distinct(cells.filter(odd)), np.flatnonzero(odd.to_numpy())
        own = self.read_texts(distinct, Numbers(distinct.texts, hints.marks), hints)
        refused = {flag: parsed.refused.get(flag, np.zeros(len(cells), bool)) for flag in own.refused}
        for flag, mask in own.refused.items():
            refused[flag][rows] = mask[distinct.codes]
        return Parsed(parsed.cells.scatter(rows, distinct.by_row(own.cells)), refused, own.doubt)

    def read_texts(self, texts: Texts, numbers: Numbers, hints: Hints) -> Parsed:
        decimal, doubt = None, None
        numbers.settle(texts, {**self.words, **{level_key(text): n for text, n in hints.words.items()}})
        if numbers.either.any():
            first = hints.first_cells
            decimal = (numbers if first is None else Numbers(Distinct(first).texts, hints.marks)).decimal()
            doubt = (
                None if decimal else doubtful_mark(hints.name, str(texts.texts.filter(numbers.either).min()))
            )
        units = {
            "",
            unit_key(self.unit or ""),
            *(u for u in numbers.units.unique() if unit_in_name(u, self.name)),
        }
        values, signed = numbers.values(decimal), (numbers.units == "%").to_numpy()
        if not self.percent:  # Where training held 45% as 0.45, so must we.
            values[signed] /= (
                math.nan if math.isnan(self.high) else 100 if max(self.high, -self.low) <= 2 else 1
            )
        values[~numbers.units.is_in([*units, "%"]).to_numpy()] = np.nan
        if (self.low, self.high) == (0, 1):
            values[texts.among(["true"])], values[texts.among(["false"])] = 1, 0
        gaps = texts.among(GAP_WORDS | NO_RESULT_WORDS) & np.isnan(values)
        gaps |= texts.among(set(map(level_key, self.na + hints.na)))
        parsed = self._screened(pl.Series(np.where(gaps, np.nan, values), nan_to_null=True), ~signed, hints)
        return Parsed(parsed.cells, parsed.refused | {Flag.UNREADABLE: np.isnan(values) & ~gaps}, doubt)

    def _screened(self, numbers: pl.Series, bare: np.ndarray | bool, hints: Hints) -> Parsed:
        """Without missing codes, and without fractions among percentages."""
        codes, limit = self.na + hints.na, fraction_limit(self.percent, self.high, self.median)
        if (codes or self.na_ranges) and len(
            rows := np.flatnonzero(coded(numbers.to_numpy(), codes, self.na_ranges))
        ):
            numbers = numbers.clone().scatter(rows, None)
        if not limit:
            return Parsed(numbers)
        values = numbers.cast(pl.Float64).to_numpy()
        if hints.workbook and (first := hints.first_cells) is not None:
            # A sheet's column that shows 45% holds 0.45 throughout.
            held = replace(self, percent=False, high=100).read(first, replace(hints, workbook=False)).cells
            if (held.abs() <= limit).all() and not as_text(first).str.contains("%").any():
                return Parsed(pl.Series(np.round(values * 100, 12), nan_to_null=True))
        small = bare & (values != 0) & (np.abs(values) <= limit)
        return Parsed(pl.Series(np.where(small, np.nan, values), nan_to_null=True), {Flag.FRACTION: small})


def _plain_numbers(cells: pl.Series, hints: Hints) -> tuple[pl.Series, pl.Series | None]:
    """The cells that polars can read as they stand, and a mask of any others."""
    if cells.dtype.is_integer() or cells.dtype == pl.Boolean:
        return (cells.cast(pl.Int64) if cells.dtype == pl.Boolean else cells), None
    odd = None
    if not cells.dtype.is_numeric():
        cells = as_text(cells)
        for part in (cells.head(20), cells):  # Whole numbers are parsed in half the time.
            if (whole := part.cast(pl.Int32, strict=False)).null_count() > part.null_count():
                break
        else:
            return whole, None
        if hints.marks.decimal != "point" and cells.str.contains("[.,]").any():
            return cells.clear(len(cells)).cast(pl.Float64), cells.is_not_null()
    # Through text, a 32-bit 70.3 stays 70.3 and does not become 70.30000305.
    numbers = cells.cast(pl.String) if cells.dtype == pl.Float32 else cells
    numbers = numbers if numbers.dtype == pl.Float64 else numbers.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count():
        odd = numbers.is_null() & cells.is_not_null()
    return (numbers.fill_nan(None) if math.isnan(numbers.sum()) else numbers), odd


Rule = NumberRule | LevelRule
