"""Cutting an input into the answers that a score card lists."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.polynomial import Polynomial

from oddsmith.exports.formula import as_typed
from oddsmith.exports.wording import plain
from oddsmith.model.inputs import NumericInput
from oddsmith.model.terms import BinsTerm, LinearTerm, SplineTerm

ROUND_STEPS = (1, 2, 3, 4, 5, 10)
MOST_COUNTS = 12
Cut = tuple[float, bool]
"""A number, and whether it belongs to the band that it opens."""


@dataclass(frozen=True)
class Band:
    low: float
    high: float
    with_low: bool
    with_high: bool

    def __str__(self) -> str:
        if self.low == self.high:
            return plain(self.low)
        over, under = "" if self.with_low else ">", "" if self.with_high else "<"
        return f"{over}{plain(self.low)} to {under}{plain(self.high)}"

    def through(self, later: "Band") -> "Band":
        return Band(self.low, later.high, self.with_low, later.with_high)


def whole_range(column: NumericInput) -> Band:
    """The training range, widened to four significant digits as far as is plausible."""
    ends = []
    for end, outward in ((column.low, math.floor), (column.high, math.ceil)):
        short = float(f"{end:.4g}")
        if short != end:
            place = 10.0 ** (math.floor(math.log10(abs(end))) - 3)
            short = float(f"{outward(end / place) * place:.12g}")
        ends.append(short)
    return Band(max(ends[0], column.plausible_low), min(ends[1], column.plausible_high), True, True)


def even_bands(column: NumericInput, most: int, steps: Sequence[int] = ROUND_STEPS) -> list[Band]:
    """At most `most` bands, cut at the multiples of a round number; or each value of a small count."""
    whole = whole_range(column)
    if _is_count(column):
        return [Band(n, n, True, True) for n in range(int(column.low), int(column.high) + 1)]
    if whole.low == whole.high or most == 1:
        return [whole]
    power = 10.0 ** math.floor(math.log10((whole.high - whole.low) / most))
    for step in (size * power for size in steps):
        multiples = range(math.floor(whole.low / step), math.ceil(whole.high / step) + 1)
        cuts = [cut for n in multiples if whole.low < (cut := float(f"{n * step:.12g}")) < whole.high]
        if len(cuts) < most:
            break
    return _between(whole, [(cut, True) for cut in sorted(set(cuts))])


def _is_count(column: NumericInput) -> bool:
    """Whether training seems to have held only a few whole numbers, such as 0 and 1."""
    if any(value % 1 for value in (column.low, column.median, column.high)):
        return False
    if column.high - column.low == 1:
        # Only values at the two ends give this variance.
        return column.sd**2 >= 0.98 * (column.mean - column.low) * (column.high - column.mean)
    return column.high - column.low <= MOST_COUNTS


def curve_bands(column: NumericInput, term: SplineTerm, most: int) -> list[Band]:
    """At most `most` bands, which are narrow where the curve is steep."""
    bands = even_bands(column, 8 * most, (1, 2, 5, 10))
    if _is_count(column):
        return bands
    ends = np.array([extremes(term, band) for band in bands])

    def starts(tolerance: float) -> list[int]:
        found = [0]
        for n in range(1, len(bands)):
            if np.ptp(ends[found[-1] : n + 1]) > tolerance:
                found.append(n)
        return found

    tolerance = np.ptp(ends, axis=1).max()
    while len(found := starts(tolerance)) > most:
        tolerance = 1.05 * tolerance + 1e-9
    return [bands[first].through(bands[after - 1]) for first, after in pairwise([*found, len(bands)])]


def own_bands(column: NumericInput, term: BinsTerm) -> list[tuple[Band, float]]:
    """The term's bins, as far as they lie in the training range, each with its effect."""
    opening = ">" if term.closed == "right" else ">="
    cuts = [(cut, comparison == ">=") for cut, comparison in (as_typed(cut, opening) for cut in term.cuts)]
    whole = whole_range(column)
    passed = [cut for cut in cuts if cut[0] < whole.low or cut == (whole.low, True)]
    inside = [cut for cut in cuts[len(passed) :] if cut[0] < whole.high or cut == (whole.high, True)]
    return list(zip(_between(whole, inside), term.effects[len(passed) :], strict=False))


def extremes(term: LinearTerm | SplineTerm, band: Band) -> tuple[float, float]:
    """The least and most that a term contributes within a band: at an end, or where its curve turns."""
    places = [band.low, band.high]
    if isinstance(term, SplineTerm):
        places += [x for x in _turning_points(term) if band.low < x < band.high]
    effects = term.known(np.array(places))
    return float(effects.min()), float(effects.max())


@lru_cache
def _turning_points(term: SplineTerm) -> list[float]:
    """Every place where the spline may turn. Between two knots it is a cubic, which four points fix."""
    places = list(term.knots)
    for low, high in pairwise(term.knots):
        x = np.linspace(low, high, 4)
        places += Polynomial.fit(x, term.known(x), 3).deriv().roots().real.tolist()
    return places


def _between(whole: Band, cuts: Sequence[Cut]) -> list[Band]:
    edges = [(whole.low, True), *cuts, (whole.high, False)]
    return [Band(low, high, with_low, not opens) for (low, with_low), (high, opens) in pairwise(edges)]
