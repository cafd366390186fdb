"""Whether a model's discrimination or calibration changes over time by more than chance would have it.

Neighbouring periods are joined until each block expects `FEWEST_EVENTS` events and as many non-events. Each
measure is then tested for a steady trend, and for any differences between the blocks. The four tests share the
5% chance of a false alarm.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from scipy.special import chdtrc

from oddsmith.methods.recalibration import calibration_line
from oddsmith.metrics.discrimination import Ranking
from oddsmith.metrics.estimate import two_sided_p
from oddsmith.numerics.link import expit
from oddsmith.resampling.weights import Weighting
from oddsmith.validation.results import Stratum

Every = Literal["month", "quarter", "year"]
MONTHS = {"month": 1, "quarter": 3, "year": 12}
FEWEST_EVENTS, TESTS, FALSE_ALARMS = 10, 4, 0.05


@dataclass(frozen=True)
class Change:
    """How one measure moved over time."""

    p: float
    """The smaller of its two tests' p-values, times the number of tests."""
    beyond_noise: bool
    direction: Literal["rose", "fell", "varied"]


@dataclass(frozen=True)
class Drift:
    column: str
    every: Every
    periods: list[Stratum]
    positions: list[int]
    """How many periods each lies after the first."""
    undated: int
    """Rows that are in no period."""
    blocks: int
    """How many blocks the periods were joined into. Under two, nothing is tested."""
    auc: Change | None
    observed_expected: Change | None

    @property
    def beyond_noise(self) -> bool:
        return any(change and change.beyond_noise for change in (self.auc, self.observed_expected))


def periods_of(dates: pl.Series, every: Every) -> tuple[np.ndarray, list[str], list[int]]:
    """Each row's place among the periods that have rows, or -1; their names; and their `positions`."""
    months = (dates.dt.year().cast(pl.Int64) * 12 + dates.dt.month() - 1).fill_null(-1).to_numpy()
    numbers = months // MONTHS[every]
    used = np.unique(numbers[months >= 0])
    names = []
    for year, month in (divmod(number * MONTHS[every], 12) for number in used.tolist()):
        names.append(
            {"month": f"{year}-{month + 1:02}", "quarter": f"{year} Q{month // 3 + 1}"}.get(every, str(year))
        )
    return np.where(months >= 0, np.searchsorted(used, numbers), -1), names, (used - used[:1]).tolist()


def changes(
    log_odds: np.ndarray, y: np.ndarray, groups: np.ndarray | None, period: np.ndarray, weighting: Weighting
) -> tuple[int, Change | None, Change | None]:
    """The number of blocks, and the changes in the AUC and in observed / expected.

    `period` rises with time, and is -1 for a row with no date.
    """
    dated = period >= 0
    weights = weighting.of(dated.astype(float))
    if not 0 < weights @ y < weights.sum():
        return 0, None, None
    block = np.where(dated, _blocks(period.clip(0), _recalibrated(log_odds, y, weights), weights > 0), -1)
    # The latest patients have been followed least, so each block has censoring weights of its own.
    weights = np.zeros(len(y))
    for rows in (block == number for number in range(block.max() + 1)):
        if not weighting.follow_up or weighting.follow_up.is_reached(rows):
            weights += weighting.of(rows.astype(float))
    kept, block = np.unique(block[used := weights > 0], return_inverse=True)
    if (count := len(kept)) < 2:
        return count, None, None
    log_odds, y, period, weights = log_odds[used], y[used], period[used], weights[used]
    groups, risk = None if groups is None else groups[used], _recalibrated(log_odds, y, weights)
    when = np.bincount(block, period) / np.bincount(block)
    plain = groups is None and not np.ptp(weights)
    units = np.arange(len(y)) if groups is None else np.unique(groups * count + block, return_inverse=True)[1]

    def inflation(influence: np.ndarray, expected: float) -> float:
        """How much weights, and rows that belong together, add to a variance."""
        return (
            1.0 if plain or not expected else float(np.square(np.bincount(units, influence)).sum() / expected)
        )

    information, residual = np.bincount(block, weights * risk * (1 - risk)), weights * (y - risk)
    variance = inflation(residual, information.sum()) / information
    calibration = _change(np.bincount(block, residual) / information, variance, when)

    # Each block's variance comes from all the rows: its own would be smallest just where its AUC is highest.
    placements, variance, influence = (
        Ranking(log_odds, y).placements(weights),
        np.zeros(count),
        np.zeros(len(y)),
    )
    expected = 0.0
    for side in (y, ~y):
        own = weights * side
        apart = placements - own @ placements / own.sum()
        spread = own @ np.square(apart) / own.sum()
        with np.errstate(divide="ignore", invalid="ignore"):
            variance += spread / np.bincount(block, own)
        influence += own * apart / own.sum()
        expected += spread / own.sum()
    areas = [
        Ranking(log_odds[rows], y[rows]).auc(weights[rows]) for rows in (block == b for b in range(count))
    ]
    return count, _change(np.array(areas), variance * inflation(influence, expected), when), calibration


def _recalibrated(log_odds: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A fault that is the same throughout is not drift, even where the mix of patients changes."""
    intercept, slope = calibration_line(log_odds, y, weights)
    return expit(intercept + slope * log_odds)


def _blocks(period: np.ndarray, risk: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Joined by what is expected, since joining by what was seen would hide a period with no events."""
    numbers, number, held = [], 0, np.zeros(2)
    for expected in np.column_stack([np.bincount(period, chance * counted) for chance in (risk, 1 - risk)]):
        numbers.append(number)
        held += expected
        if held.min() >= FEWEST_EVENTS:
            number, held = number + 1, np.zeros(2)
    return np.minimum(numbers, max(number - 1, 0))[period]


def _change(estimates: np.ndarray, variances: np.ndarray, when: np.ndarray) -> Change | None:
    """Cochran's Q, and the slope of a weighted line through the blocks."""
    known = np.isfinite(estimates) & np.isfinite(variances) & (variances > 0)
    if known.sum() < 2:
        return None
    precision, estimates, when = 1 / variances[known], estimates[known], when[known]
    estimates, when = (values - np.average(values, weights=precision) for values in (estimates, when))
    z = float(precision @ (when * estimates)) / math.sqrt(precision @ np.square(when))
    trend, spread = two_sided_p(z), float(chdtrc(len(when) - 1, precision @ np.square(estimates)))
    p = min(TESTS * min(trend, spread), 1.0)
    return Change(
        p, p < FALSE_ALARMS, "varied" if TESTS * trend >= FALSE_ALARMS else "rose" if z > 0 else "fell"
    )
