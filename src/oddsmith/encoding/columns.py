"""The kinds of encoded column."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal, Self

import numpy as np

from oddsmith.errors import InputError
from oddsmith.inputs.codes import GAP
from oddsmith.numerics.memo import Memo, remembered


def find_gaps(values: np.ndarray, name: str) -> np.ndarray:
    """The rows that hold NaN. The same pass finds infinity, which is refused."""
    finite = np.isfinite(values)
    rows = np.empty(0, np.intp) if finite.all() else np.flatnonzero(~finite)
    if np.isinf(values.take(rows)).any():
        raise InputError(f"{name!r} holds infinity. Replace it with a number or a gap.")
    return rows


@dataclass(frozen=True, eq=False)
class Numeric(Memo):
    name: str
    values: np.ndarray
    """Float64, with NaN for a gap."""
    knots: np.ndarray = field(default_factory=lambda: np.empty(0))

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def rows(self) -> int:
        return len(self.values)

    @remembered
    def gaps(self) -> np.ndarray:
        return find_gaps(self.values, self.name)

    @remembered
    def ranked(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct values, rising, and each row's place among them; a gap's place is one past the end."""
        distinct, places = np.unique(self.values, return_inverse=True)
        return (distinct[:-1] if len(self.gaps) else distinct), places

    def tally(self, weights: np.ndarray) -> np.ndarray:
        """The weight at each distinct value."""
        distinct, places = self.ranked
        return np.bincount(places, weights, len(distinct))[: len(distinct)]

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values.take(rows))


@dataclass(frozen=True)
class Bins:
    cuts: tuple[float, ...]
    closed: Literal["left", "right"]

    def labels(self) -> tuple[str, ...]:
        digits = next(
            (n for n in range(6, 17) if len({f"{cut:.{n}g}" for cut in self.cuts}) == len(self.cuts)), 17
        )
        edges = [f"{cut:.{digits}g}" for cut in self.cuts]
        if not edges:
            return ("all",)
        if self.closed == "left":
            return (
                f"under {edges[0]}",
                *(f"{a} to under {b}" for a, b in pairwise(edges)),
                f"{edges[-1]} and over",
            )
        return (f"up to {edges[0]}", *(f"over {a} to {b}" for a, b in pairwise(edges)), f"over {edges[-1]}")


@dataclass(frozen=True, eq=False)
class Categorical(Memo):
    name: str
    codes: np.ndarray
    """Positions in `levels`, or `GAP`."""
    levels: tuple[str, ...]
    reference: int | None = None
    """None leaves it to each resample, which takes its most frequent level."""
    pools: bool = False
    """Whether a resample pools the levels that it has few rows of."""
    pooled: tuple[str, ...] = ()
    """Levels that are rare in the whole table. They were merged into the last of `levels`."""
    bins: Bins | None = None
    source: Numeric | None = None
    """The number that the bins cut."""

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def rows(self) -> int:
        return len(self.codes)

    @remembered
    def gaps(self) -> np.ndarray:
        return np.flatnonzero(self.codes == GAP)

    @property
    def size(self) -> int:
        """The levels, and one more slot if there is any gap."""
        return len(self.levels) + bool(len(self.gaps))

    @remembered
    def slots(self) -> np.ndarray:
        """The codes, with a gap as the last slot."""
        if not len(self.gaps):
            return self.codes
        slots = self.codes.astype(np.promote_types(self.codes.dtype, np.min_scalar_type(-self.size)))
        slots[self.gaps] = len(self.levels)
        return slots

    def tally(self, weights: np.ndarray | None) -> np.ndarray:
        return np.bincount(self.slots, weights, self.size)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, codes=self.codes.take(rows), source=self.source and self.source.take(rows))


@dataclass(frozen=True, eq=False)
class Product:
    """The columns of an interaction, as one resample learned them."""

    inputs: tuple[str, str]
    centers: tuple[float | None, float | None]
    """None for a categorical side."""
    sides: tuple[np.ndarray, np.ndarray]
    """For each side, (levels, contrasts): which levels each contrast switches on. A number's is [[1]]."""
    labels: tuple[tuple[str | None, str | None], ...]
    values: np.ndarray
    """(first's contrasts x second's contrasts, rows). A row with a gap holds `means`."""
    means: np.ndarray

    @property
    def name(self) -> str:
        return ":".join(self.inputs)


Plain = Numeric | Categorical
Column = Numeric | Categorical | Product


def is_tick_box(column: Column) -> bool:
    """With one level, a blank is the other answer and no gap to be filled."""
    return isinstance(column, Categorical) and len(column.levels) == 1
