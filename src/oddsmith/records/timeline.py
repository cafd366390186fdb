"""Each patient's start, the day of their prediction, and the day on which the export ends."""

import datetime as dt
from dataclasses import dataclass

import numpy as np
import polars as pl

from oddsmith.errors import InputError
from oddsmith.findings import Finding
from oddsmith.records.identifiers import NOBODY
from oddsmith.records.linking import EPOCH, Dated, Linked, days_of
from oddsmith.records.recipe import PREDICTED_ON
from oddsmith.records.scope import Layer, Scope, worked_out
from oddsmith.records.summaries import Records
from oddsmith.tables.names import counted

STALE, LONGEST_SILENCE, MOST_STRAYS = 14, 90, 0.005


@dataclass(frozen=True)
class Timeline:
    """Days are floats, with NaN for a patient who has no start."""

    linked: Linked
    calendar: bool
    start: np.ndarray
    predicted_on: np.ndarray
    as_of: float
    """Infinite where times are not dates, since each patient then has a clock of their own."""
    stated: bool
    """The user gave `as_of`."""

    @classmethod
    def of(cls, linked: Linked, as_of: dt.date | int | None) -> "Timeline":
        recipe, patients = linked.recipe, linked.patients
        start, calendar = np.zeros(len(linked.ids)), False
        if recipe.start is not None:
            scope = Scope(patients.name, len(start), [(patients.columns, None)], linked.findings)
            cells = scope.values(linked.expressions[None, recipe.start])
            days, possible = days_of(cells, f"{recipe.start!r} in {patients.name}")
            start, calendar = np.where(possible, days, np.nan), cells.dtype == pl.Date
        for name, dated in linked.dated.items():
            if dated.calendar != calendar:
                held = f"{recipe.records[name]!r} in {dated.table.name} holds"
                raise InputError(
                    f"{held} dates, so the recipe needs `start`: the column with the date of each patient's start."
                    if dated.calendar
                    else f"{held} numbers, but `start` is a date. Format them as dates, or if they are days from "
                    "the start, leave `start` out."
                )
        if as_of is not None:
            last = day_number(as_of, calendar, "--as-of")
            latest = max(
                dated.day.max(initial=0, where=dated.patient != NOBODY) for dated in linked.dated.values()
            )
            if calendar and last > latest + STALE:
                message = (
                    f"The latest record is of {as_date(latest)}, well before {as_of}. If the export is that old, "
                    "patients who have come since then look absent."
                )
                linked.findings.append(Finding("stale_export", "warning", None, message))
        else:
            last = _latest_day(linked) if calendar else np.inf
        return cls(linked, calendar, start, start + recipe.predict_after, last, as_of is not None)

    def cells(self, days: np.ndarray) -> pl.Series:
        cells = pl.Series(days, nan_to_null=True)
        return cells.cast(pl.Int32).cast(pl.Date) if self.calendar else cells

    def of_patients(self, *more: Layer) -> Scope:
        table = self.linked.patients
        return Scope(table.name, len(self.start), [*self._layers(None), *more], self.linked.findings)

    def of_records(self, dated: Dated, first: np.ndarray | None, last: np.ndarray) -> tuple[Records, Scope]:
        """The records of a span of days. Their scope holds no others, so no expression can see past it."""
        rows, records = dated.between(first, np.minimum(last, self.as_of))
        layers = [(dated.table.columns, rows), *self._layers(pl.Series(records.patient.view(np.uint32)))]
        return records, Scope(dated.table.name, len(records.day), layers, self.linked.findings)

    def last_seen(self) -> np.ndarray:
        """The day of each patient's latest record."""
        every = np.full(len(self.start), np.inf)
        return np.fmax.reduce([d.between(None, every)[1].day_of("last") for d in self.linked.dated.values()])

    def _layers(self, rows: pl.Series | None) -> list[Layer]:
        moment = {PREDICTED_ON: worked_out(PREDICTED_ON, self.cells(self.predicted_on))}
        return [(self.linked.patients.columns, rows), (moment, rows)]


def as_date(day: float) -> dt.date:
    return EPOCH + dt.timedelta(days=int(day))


def day_number(given: dt.date | int, calendar: bool, flag: str) -> float:
    if isinstance(given, dt.date) != calendar:
        wanted = "a date, such as 2025-12-31" if calendar else "a number, since these times are not dates"
        raise InputError(f"{flag} must be {wanted}.")
    return (given - EPOCH).days if isinstance(given, dt.date) else given


def _latest_day(linked: Linked) -> float:
    """One mistyped year must not close every window, so a few records long after the rest do not count."""
    used = [pl.Series(d.day).filter(pl.Series(d.patient != NOBODY)) for d in linked.dated.values()]
    if not len(days := pl.concat(used)):
        raise InputError(
            "No record has both a patient and a possible date. Check the columns under [records]."
        )
    # Strays are few, so only the latest records need sorting.
    floor = days.gather_every(len(days) // 10_000 + 1).quantile(0.95, "lower")
    busy, counts = np.unique(days.filter(days >= int(floor or 0)).to_numpy(), return_counts=True)
    later = counts.sum() - np.cumsum(counts)
    breaks = np.flatnonzero((np.diff(busy) > LONGEST_SILENCE) & (later[:-1] <= MOST_STRAYS * len(days)))
    last = float(busy[breaks[0] if len(breaks) else -1])
    if len(breaks):
        message = (
            f"The export was taken to end on {as_date(last)}. After over {LONGEST_SILENCE} days with no record it "
            f"has {counted(int(later[breaks[0]]), 'more record')}, which may have mistyped dates and went unused."
        )
        linked.findings.append(Finding("late_records", "warning", None, message))
    return last
