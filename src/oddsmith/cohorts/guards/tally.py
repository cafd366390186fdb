"""The counts that every guard works from: a column's distinct values, with their rows and events."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from oddsmith.inputs.dataset import THREADED_ROWS, TypedColumn
from oddsmith.tables.names import name_words
from oddsmith.threads import parallel_map


@dataclass(frozen=True)
class Tally:
    name: str
    values: np.ndarray
    """The distinct numbers, rising; or the positions in `levels` of the levels that occur."""
    rows: np.ndarray
    events: np.ndarray
    gap_rows: int
    gap_events: int
    levels: list[str] | None = None

    @property
    def filled(self) -> int:
        return int(self.rows.sum())

    @cached_property
    def whole(self) -> bool:
        """Whether the column holds only whole numbers."""
        return self.levels is None and bool((self.values == np.round(self.values)).all())

    @property
    def words(self) -> list[str]:
        return name_words(self.name)

    def quantile(self, share: float) -> int:
        """The position of the value by which this share of the filled rows is reached."""
        return int(np.searchsorted(np.cumsum(self.rows), share * self.filled))

    def shown(self, position: int) -> str:
        value = self.values[position]
        return f"{value:.10g}" if self.levels is None else self.levels[int(value)]


def tallies_of(columns: Sequence[TypedColumn], y: np.ndarray) -> dict[str, Tally]:
    """Of those that hold numbers or levels."""
    counted = parallel_map(
        lambda c: tally_of(c.name, c.cells, y),
        [column for column in columns if column.rule],
        worthwhile=len(y) >= THREADED_ROWS,
    )
    return {tally.name: tally for tally in counted}


def tally_of(name: str, cells: pl.Series, y: np.ndarray) -> Tally:
    levels = cells.dtype.categories.to_list() if isinstance(cells.dtype, pl.Enum) else None
    cells, gap_rows, gap_events = cells.to_physical(), cells.null_count(), 0
    if gap_rows:
        gaps = cells.is_null().to_numpy()
        cells, gap_events, y = cells.drop_nulls(), int(np.count_nonzero(y & gaps)), y[~gaps]
    x = cells.to_numpy()
    if x.dtype.kind != "f" and len(x) and int(x.max()) - (low := int(x.min())) < len(x):
        both = np.bincount((x.astype(np.int64) - low) * 2 + y, minlength=(int(x.max()) - low + 1) * 2)
        rows = both[::2] + both[1::2]
        seen = np.flatnonzero(rows)
        return Tally(name, seen + float(low), rows[seen], both[1::2][seen], gap_rows, gap_events, levels)
    values, rows = np.unique(x, return_counts=True)
    events = np.bincount(np.searchsorted(values, np.sort(x.compress(y))), minlength=len(values))
    return Tally(name, values.astype(float), rows, events, gap_rows, gap_events, levels)


def auc(rows: np.ndarray, events: np.ndarray) -> float:
    """The AUC of ranking groups of patients in the order given."""
    others = (rows - events).astype(float)
    return float(events @ (np.cumsum(others) - others / 2) / (events.sum() * others.sum()))
