"""The yes/no items that a score may choose from.

Each column's answers are put in order, as slots: a number's bands, or a category's levels. An item is then a
run of slots, with or without the column's gap, so one running sum gives a total for every item at once.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from oddsmith.encoding.columns import Bins, Categorical, Numeric, Plain

SHARES = np.array([0.05, *np.arange(1, 10) / 10, 0.95])
LEEWAY = np.array([0.02, *[0.04] * 9, 0.02])
"""A cut may pass this share of the patients on its way to a round value."""
MOST_LEVELS_TO_GROUP = 12


@dataclass(frozen=True)
class Items:
    columns: list[Categorical]
    """The predictors, with numbers cut into bands."""
    places: list[np.ndarray]
    """For each column, the slot of each level and then of a gap. Slots are numbered across all columns."""
    slots: np.ndarray
    """(columns, training rows)."""
    column: np.ndarray
    """This and the rest have one entry an item."""
    start: np.ndarray
    stop: np.ndarray
    gap: np.ndarray
    """The slot of its column's gap."""
    with_gap: np.ndarray
    """Whether a gap counts as yes."""

    def totals(self, values: np.ndarray) -> np.ndarray:
        """For every item, the sum of `values` over the training rows that say yes."""
        by_slot = np.bincount(self.slots.ravel(), np.tile(values, len(self.slots)), self.places[-1][-1] + 1)
        reached = np.append(0.0, by_slot.cumsum())
        return reached[self.stop] - reached[self.start] + self.with_gap * by_slot[self.gap]

    def says_yes(self, item: int, slots: np.ndarray) -> np.ndarray:
        within = (slots >= self.start[item]) & (slots < self.stop[item])
        return within | (slots == self.gap[item]) if self.with_gap[item] else within

    def answers(self, item: int) -> np.ndarray:
        return self.says_yes(item, self.slots[self.column[item]])


def candidate_items(columns: list[Plain], weights: np.ndarray, risks: np.ndarray) -> Items:
    """At least this value; is this level; is one of these levels. Only rows that have weight count."""
    rows, first = np.flatnonzero(weights), 0
    weights_of_rows, events = weights.take(rows), (weights * risks).take(rows)
    banded = [_banded(column, weights) if isinstance(column, Numeric) else column for column in columns]
    places, slots, items = [], np.empty((len(columns), len(rows)), np.intp), []
    for at, column in enumerate(banded):
        count, own = len(column.levels), column.slots.take(rows)
        seen = np.bincount(own, weights_of_rows, count + 1)
        order = np.arange(count + 1)
        runs = [(start, count) for start in range(1, count)]
        if not column.bins:
            # A level with no training row stands with the average patient.
            rates = np.full(count + 1, events.sum() / seen.sum())
            np.divide(np.bincount(own, events, count + 1), seen, out=rates, where=seen > 0)
            order[:count] = np.argsort(rates[:count], kind="stable")
            singles = [(place, place + 1) for place in range(count)]
            runs = runs + singles[1:-1] if count <= MOST_LEVELS_TO_GROUP else singles
        reached = [0.0, *seen[order].cumsum().tolist()]
        for start, stop in runs:
            # Where training has no gap to learn from, a gap counts as the commoner answer.
            usual = 2 * (reached[stop] - reached[start]) > reached[count]
            for with_gap in (usual, not usual) if seen[count] else (usual,):
                items.append((at, first + start, first + stop, first + count, with_gap))
        places.append(first + np.argsort(order))
        slots[at] = places[-1].take(own)
        first += count + 1
    return Items(banded, places, slots, *np.array(items, np.intp).reshape(-1, 5).T)


def _banded(column: Numeric, weights: np.ndarray) -> Categorical:
    distinct, ranks = column.ranked
    tally = column.tally(weights)
    bins = Bins(round_cuts(distinct[tally > 0], tally[tally > 0]), "left")
    codes = np.append(np.searchsorted(bins.cuts, distinct, side="right"), -1).astype(np.int8).take(ranks)
    return Categorical(column.name, codes, ("",) * (len(bins.cuts) + 1), bins=bins, source=column)


def round_cuts(values: np.ndarray, weights: np.ndarray) -> tuple[float, ...]:
    """The roundest number near each of `SHARES` of these rising values; among few values, between each two."""
    if len(values) <= len(SHARES) + 1:
        lowest = highest = np.arange(1, len(values))
    else:
        # A hair over, so that a share that is reached exactly does not turn on rounding.
        shares = np.array([SHARES - LEEWAY, SHARES + LEEWAY]) + 1e-9
        lowest, highest = np.searchsorted(weights.cumsum(), shares * weights.sum()).clip(1, len(values) - 1)
    return tuple(sorted(set(map(_roundest, values[lowest - 1].tolist(), values[highest].tolist()))))


def _roundest(over: float, most: float) -> float:
    """The number in (over, most] with the fewest digits, where a last digit of 5 counts as half."""
    cuts = (
        round(near * parts, digits) / parts
        for digits in itertools.count(-math.ceil(math.log10(max(-over, most))))
        for parts in (1, 2)
        for near in ((over + most) / 2, most)
    )
    return next(cut for cut in cuts if over < cut <= most) + 0.0
