"""A table encoded once. Every resample is a vector of weights over its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from oddsmith.encoding.columns import Categorical, Column, Numeric, Plain, Product
from oddsmith.inputs.codes import GAP
from oddsmith.numerics.memo import Memo, remembered

FEWEST_ROWS_TO_COLLAPSE = 1000
FEW_VALUES = 12
LARGEST_TALLY = 1 << 20


@dataclass(frozen=True, eq=False)
class Frame(Memo):
    columns: tuple[Column, ...]
    y: np.ndarray
    """True for an event."""
    groups: np.ndarray | None = None
    """For each row, which of the independent groups (numbered from 0) it belongs to."""

    @property
    def rows(self) -> int:
        return len(self.y)

    @property
    def plain(self) -> list[Plain]:
        return [column for column in self.columns if not isinstance(column, Product)]

    @remembered
    def arrays(self) -> dict[str, np.ndarray]:
        """The inputs as a model's terms read them."""
        raw = (unbinned(column) for column in self.plain)
        return {column.name: column.values if isinstance(column, Numeric) else column.codes for column in raw}

    @property
    def patterns(self) -> "Patterns":
        # A frame that remembered itself would outlive its resample, until the collector found the cycle.
        found = self.remember(_find_patterns, lambda: _find_patterns(self))
        return found or Patterns(self, None, np.empty(0, np.intp), 0)

    def having(self, columns: Sequence[Column]) -> "Frame":
        return replace(self, columns=tuple(columns))


def unbinned(column: Plain) -> Plain:
    return column.source or column if isinstance(column, Categorical) else column


@dataclass(frozen=True)
class Patterns:
    """A frame's distinct rows, outcome included; or the frame itself, where too few rows repeat."""

    frame: Frame
    keys: np.ndarray | None
    present: np.ndarray
    """The key of each distinct row."""
    size: int

    def gather(self, weights: np.ndarray) -> np.ndarray:
        """Weights over the original rows, as weights over the distinct ones."""
        return weights if self.keys is None else np.bincount(self.keys, weights, self.size).take(self.present)

    def count(self, counts: np.ndarray | None, weights: np.ndarray) -> np.ndarray | None:
        """The same for counts, of the rows that have weight."""
        return None if counts is None else self.gather(counts * (weights > 0))

    def scatter(self, values: np.ndarray) -> np.ndarray:
        """A value for each distinct row, as one for each original row."""
        if self.keys is None:
            return values
        by_key = np.empty(self.size, values.dtype)
        by_key[self.present] = values
        return by_key.take(self.keys)


def _find_patterns(frame: Frame) -> Patterns | None:
    columns = frame.plain
    if frame.rows < FEWEST_ROWS_TO_COLLAPSE or len(columns) < len(frame.columns):
        return None
    glance = slice(None, None, frame.rows // 500)
    if any(isinstance(c, Numeric) and len(np.unique(c.values[glance])) > FEW_VALUES for c in columns):
        return None
    sizes = [2, *(c.size if isinstance(c, Categorical) else len(c.ranked[0]) + 1 for c in columns)]
    size = prod(sizes)
    if size >= 1 << 62:
        return None
    keys = frame.y.astype(np.min_scalar_type(size) if size < 1 << 32 else np.int64)
    for column, radix in zip(columns, sizes[1:], strict=True):
        keys *= radix
        np.add(
            keys,
            column.slots if isinstance(column, Categorical) else column.ranked[1],
            out=keys,
            casting="unsafe",
        )
    if size <= min(LARGEST_TALLY, 8 * frame.rows):
        keys = keys.astype(np.intp)
        present = distinct = np.flatnonzero(np.bincount(keys))
    else:
        distinct, keys = np.unique(keys, return_inverse=True)
        size, present = len(distinct), np.arange(len(distinct))
    if len(present) > 0.7 * frame.rows:
        return None
    rest, decoded = distinct.astype(np.int64), []
    for column, radix in zip(columns[::-1], sizes[:0:-1], strict=True):
        rest, slots = np.divmod(rest, radix)
        decoded.append(_from_slots(column, slots))
    return Patterns(Frame(tuple(decoded[::-1]), rest.astype(bool)), keys, present, size)


def _from_slots(column: Plain, slots: np.ndarray) -> Plain:
    if isinstance(column, Numeric):
        return replace(column, values=np.append(column.ranked[0], np.nan).take(slots))
    return replace(column, codes=np.where(slots == len(column.levels), GAP, slots), source=None)
