"""One value a patient from many dated records."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

NUMBERS_ONLY = ("min", "max", "mean", "change")
_NONE = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Records:
    """Some records of one table, in the file's order. Nothing is sorted: each summary is one pass."""

    patients: int
    patient: np.ndarray
    """Each record's patient, as a row of the table of patients."""
    day: np.ndarray

    @cached_property
    def _order(self) -> np.ndarray:
        """A number that rises with the day and then with the position, and gives the position as a remainder."""
        if self.day.dtype.kind == "f":
            days = np.unique(self.day, return_inverse=True)[1]
        else:
            days = self.day.astype(np.int64) - self.day.min(initial=0)
        return days * len(days) + np.arange(len(days))

    def position(self, which: str, chosen: np.ndarray | None = None) -> pl.Series:
        """Where each patient's "first" or "last" chosen record is; null if they have none."""
        reduce, empty = (np.minimum, _NONE) if which == "first" else (np.maximum, -1)
        best = np.full(self.patients, empty, np.int64)
        reduce.at(best, self.patient, self._order if chosen is None else np.where(chosen, self._order, empty))
        return pl.Series(best % max(len(self.day), 1)).set(pl.Series(best == empty), None)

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
            return pl.Series(np.bincount(self.patient, chosen, self.patients).astype(np.int64))
        if summary in ("first", "last"):
            return values.gather(self.position(summary, chosen))
        dates, numbers = values.dtype == pl.Date, values.to_physical().cast(pl.Float64)
        if summary == "change":
            return numbers.gather(self.position("last", chosen)) - numbers.gather(
                self.position("first", chosen)
            )
        patient, known = self.patient, numbers.to_numpy()
        if chosen is not None:
            patient, known = patient[chosen], known[chosen]
        counts = np.bincount(patient, minlength=self.patients)
        if summary == "mean":
            result = np.bincount(patient, known, self.patients) / np.maximum(counts, 1)
        else:
            result = np.full(self.patients, np.inf if summary == "min" else -np.inf)
            (np.minimum if summary == "min" else np.maximum).at(result, patient, known)
        cells = pl.Series(np.where(counts > 0, result, np.nan), nan_to_null=True)
        return cells.floor().cast(pl.Int32).cast(pl.Date) if dates else cells
