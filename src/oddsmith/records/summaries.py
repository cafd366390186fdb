"""One value a patient from many dated records."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

NUMBERS_ONLY = ("min", "max", "mean", "change")
PIECE = 100_000
"""Rows worked on at once. Asking the system for arrays of millions costs more than filling them."""
_NONE = np.iinfo(np.int64).max


def pieces(rows: int) -> Iterator[slice]:
    return (slice(start, start + PIECE) for start in range(0, rows, PIECE))


@dataclass(frozen=True)
class Records:
    """Some records of one table, in the file's order. Nothing is sorted: each summary is one pass."""

    patients: int
    patient: np.ndarray
    """Each record's patient, as a row of the table of patients."""
    day: np.ndarray

    @cached_property
    def _ranks(self) -> np.ndarray:
        """Whole numbers in the order of the days."""
        return np.unique(self.day, return_inverse=True)[1] if self.day.dtype.kind == "f" else self.day

    def _chosen(self, chosen: np.ndarray | None) -> Iterator[np.ndarray]:
        for piece in pieces(len(self.day)):
            rows = np.arange(len(self.day[piece])) if chosen is None else np.flatnonzero(chosen[piece])
            yield rows + piece.start

    def position(self, which: str, chosen: np.ndarray | None = None) -> pl.Series:
        """Where each patient's "first" or "last" chosen record is; null if they have none."""
        reduce, empty = (np.minimum, _NONE) if which == "first" else (np.maximum, -_NONE)
        best = np.full(self.patients, empty, np.int64)
        for rows in self._chosen(chosen):
            # The day is in the high bits and the position in the low ones, so file order breaks a tie.
            reduce.at(best, self.patient.take(rows), self._ranks.take(rows).astype(np.int64) << 32 | rows)
        return pl.Series(best.astype(np.uint32)).set(pl.Series(best == empty), None)

    def day_of(self, which: str, chosen: np.ndarray | None = None) -> np.ndarray:
        """The day of that record, or NaN."""
        return pl.Series(self.day).gather(self.position(which, chosen)).cast(pl.Float64).to_numpy()

    def summarise(
        self, summary: str, values: pl.Series | None, chosen: np.ndarray | None, today: np.ndarray
    ) -> pl.Series:
        """Gaps among `values` are skipped. `today` is each patient's day, for `days_since`."""
        if values is not None and values.has_nulls():
            present = values.is_not_null().to_numpy()
            chosen = present if chosen is None else chosen & present
        if summary == "days_since":
            return pl.Series(today - self.day_of("last", chosen), nan_to_null=True)
        if summary == "count" or values is None:
            return pl.Series(self._count(chosen))
        if summary in ("first", "last"):
            return values.gather(self.position(summary, chosen))
        numbers = values.to_physical()
        if summary == "change":
            first, last = (
                numbers.gather(self.position(end, chosen)).cast(pl.Float64) for end in ("first", "last")
            )
            return last - first
        reduce, empty = {"min": (np.minimum, np.inf), "max": (np.maximum, -np.inf), "mean": (np.add, 0.0)}[
            summary
        ]
        result = np.full(self.patients, empty)
        for piece, rows in zip(pieces(len(numbers)), self._chosen(chosen), strict=True):
            known = numbers[piece].cast(pl.Float64).to_numpy().take(rows - piece.start)
            reduce.at(result, self.patient.take(rows), known)
        with np.errstate(invalid="ignore"):
            result = (
                result / self._count(chosen)
                if summary == "mean"
                else np.where(result == empty, np.nan, result)
            )
        cells = pl.Series(result, nan_to_null=True)
        return cells.floor().cast(pl.Int32).cast(pl.Date) if values.dtype == pl.Date else cells

    def _count(self, chosen: np.ndarray | None) -> np.ndarray:
        counts = np.zeros(self.patients, np.int64)
        for rows in self._chosen(chosen):
            np.add.at(counts, self.patient.take(rows), 1)
        return counts
