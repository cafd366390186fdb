"""All of a frame's numbers side by side, so that a resample describes thousands of them in a few array operations.

A category of two levels counts as a number that is 0 or 1, and so does a column that is ticked or left blank.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsmith.encoding.columns import Categorical, Numeric, Plain
from oddsmith.encoding.frame import Frame
from oddsmith.encoding.levels import FEWEST_GAPS

# These stand for a column's distribution: 0.5%, 1.5%, and so on to 99.5%.
SHARES = (np.arange(100) + 0.5) / 100
# A flag is rare where all but this share of rows hold one value. Sparse columns pay only if there are many.
RARE_SHARE = 0.08
FEWEST_RARE_FLAGS = 40
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Summary:
    """What the training rows hold of each number."""

    distinct: np.ndarray
    """How many values."""
    gaps: np.ndarray
    """The weight of the rows that lack it."""
    percentiles: np.ndarray
    """(numbers, `SHARES`)."""
    least: np.ndarray
    most: np.ndarray
    fill: np.ndarray
    """What stands in for a gap: the median, or the mean of a category's 0 and 1."""


class Numbers:
    """Each distinct value of each column has a slot, and so has each column's gap, after its values."""

    def __init__(self, frame: Frame) -> None:
        self.columns = [column for column in frame.plain if is_number(column)]
        self.ticked = {at for at, column in enumerate(self.columns) if _is_ticked(column)}
        ranked = [_ranked(column) for column in self.columns]
        self._values = np.concatenate([np.empty(0), *(part for own, _ in ranked for part in (own, [0.0]))])
        sizes = np.array([len(own) + 1 for own, _ in ranked], np.intp)
        self._starts, self._gap_slots = np.cumsum(sizes) - sizes, np.cumsum(sizes) - 1
        self._coded = np.array([isinstance(column, Categorical) for column in self.columns], bool)

        flags = {at: np.bincount(ranked[at][1], minlength=2)[:2] for at in np.flatnonzero(sizes == 3)}
        rare = [at for at, counts in flags.items() if counts.max() >= (1 - RARE_SHARE) * frame.rows]
        self.rare = np.array(rare if len(rare) >= FEWEST_RARE_FLAGS else [], np.intp)
        self.dense = np.delete(np.arange(len(sizes)), self.rare)
        self._places = [ranked[at][1] for at in self.dense]
        self._usual = np.array([self._starts[at] + flags[at].argmax() for at in self.rare], np.intp)
        self.usual = self._values.take(self._usual)
        """The value that each rare flag nearly always has."""
        self.values = np.empty((len(self.dense), frame.rows))
        """(dense numbers, rows), with NaN for a gap."""
        for out, at in zip(self.values, self.dense, strict=True):
            np.append(ranked[at][0], np.nan).take(ranked[at][1], out=out, mode="clip")
        if len(self.rare):
            self._unusual = self._unusual_slots([ranked[at][1] for at in self.rare], frame.rows)

    def _unusual_slots(self, places: list[np.ndarray], rows: int) -> Any:
        """(rows, slots): 1 where a rare flag has its other value, or a gap."""
        from scipy.sparse import csr_array

        starts = self._starts.take(self.rare)
        found = [
            np.flatnonzero(own != usual) for own, usual in zip(places, self._usual - starts, strict=True)
        ]
        slots = np.concatenate(
            [own[at] + start for own, at, start in zip(places, found, starts, strict=True)]
        )
        return csr_array((np.ones(len(slots)), (np.concatenate(found), slots)), (rows, len(self._values)))

    def rare_columns(
        self, rows: np.ndarray, flags: np.ndarray, scales: np.ndarray, fills: np.ndarray, gappy: np.ndarray
    ) -> Any:
        """Sparse columns: each of `flags` less its usual value, over its scale; then the gaps of `gappy`."""
        from scipy.sparse import csr_array

        slots = self._starts.take(flags)[:, None] + np.arange(3)
        values = self._values.take(slots)
        values[:, 2] = fills
        values = (values - self.usual[np.searchsorted(self.rare, flags), None]) / scales[:, None]
        entries = np.append(values, np.ones(len(gappy)))
        columns = np.append(np.arange(len(flags)).repeat(3), len(flags) + np.arange(len(gappy)))
        shape = len(self._values), len(flags) + len(gappy)
        return self._unusual[rows] @ csr_array(
            (entries, (np.append(slots, self._gap_slots[gappy]), columns)), shape
        )

    def summarise(self, weights: np.ndarray) -> Summary:
        tally, total = self._tally(weights), weights.sum()
        gaps = tally.take(self._gap_slots)
        tally[self._gap_slots] = 0.0
        present = np.flatnonzero(tally > _ROUNDING * total / len(weights))
        first, after = np.searchsorted(present, self._starts), np.searchsorted(present, self._gap_slots)
        reached = np.concatenate([[0.0], np.cumsum(tally.take(present))])
        values = np.append(self._values.take(present), 0.0)
        before, known = reached.take(first), reached.take(after) - reached.take(first)
        # A share that ends exactly with a value goes to the next, whatever the rounding. The median has both.
        shares = np.append(SHARES + _ROUNDING, [0.5 - _ROUNDING, 0.5 + _ROUNDING])
        found = values.take(
            np.searchsorted(reached[1:], before[:, None] + known[:, None] * shares), mode="clip"
        )
        fill, coded = found[:, -2:].mean(axis=1), self._coded & (known > 0)
        fill[coded] = tally.take(self._starts[coded] + 1) / known[coded]
        return Summary(after - first, gaps, found[:, :-2], values.take(first), values.take(after - 1), fill)

    def _tally(self, weights: np.ndarray) -> np.ndarray:
        tally = np.zeros(len(self._values))
        if len(self.rare):
            tally += weights @ self._unusual
            tally[self._usual] = weights.sum() - np.add.reduceat(tally, self._starts).take(self.rare)
        ends = zip(self._starts[self.dense].tolist(), (self._gap_slots[self.dense] + 1).tolist(), strict=True)
        for places, (start, stop) in zip(self._places, ends, strict=True):
            tally[start:stop] = np.bincount(places, weights, stop - start)
        return tally


def numbers_of(frame: Frame) -> Numbers:
    return frame.remember(numbers_of, lambda: Numbers(frame))


def is_number(column: Plain) -> bool:
    return isinstance(column, Numeric) or len(column.levels) == 2 or _is_ticked(column)


def _is_ticked(column: Plain) -> bool:
    """It has one value, so that all it tells is whether that is there."""
    return (
        len(column.gaps) >= FEWEST_GAPS
        and len(column.ranked[0] if isinstance(column, Numeric) else column.levels) == 1
    )


def _ranked(column: Plain) -> tuple[np.ndarray, np.ndarray]:
    """Its distinct values, and each row's place among them. A blank beside ticks is 1."""
    distinct, places = column.ranked if isinstance(column, Numeric) else (np.arange(2.0), column.slots)
    return np.arange(2.0) if _is_ticked(column) else distinct, places.astype(np.intp, copy=False)
