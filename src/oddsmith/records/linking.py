"""Reading the tables that a recipe names, and tying each dated record to its patient."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from oddsmith.errors import InputError
from oddsmith.findings import Finding, raise_stops, unsettled
from oddsmith.inputs.dataset import Dataset, TypedColumn
from oddsmith.inputs.expressions import Expression
from oddsmith.options import flag
from oddsmith.records.export import BY_COLUMN, Export
from oddsmith.records.identifiers import NOBODY, Register, one_of_each
from oddsmith.records.recipe import EVERY_RECORD, PREDICTED_ON, Reading, Recipe, TrainedRecipe
from oddsmith.records.scope import home
from oddsmith.records.summaries import Records, pieces
from oddsmith.tables.names import counted, find_column, listed, matching
from oddsmith.tables.options import EVERY_COLUMN

EPOCH = dt.date(1970, 1, 1)
EARLIEST = dt.date(1901, 1, 1)
"""Spreadsheets and databases write a missing date as a day of 1899 or 1900."""
FEWEST_MATCHED, MOST_LOST_UNWARNED = 0.25, 0.02
SIMULATED = "Simulated by oddsmith"
"""The column that marks the example's patients."""


@dataclass(frozen=True)
class Dated:
    """A table of records. Those with no patient or no usable day belong to `NOBODY`."""

    table: Dataset
    patient: np.ndarray
    day: np.ndarray
    calendar: bool
    """Its days are dates, counted from `EPOCH`."""

    def between(self, first: np.ndarray | None, last: np.ndarray) -> tuple[pl.Series, Records]:
        """A mask of the rows from one day of each patient's to another, both included; and those records."""
        mask = pl.Series(within(self.patient, self.day, first, last))
        patient, day = (pl.Series(values).filter(mask).to_numpy() for values in (self.patient, self.day))
        return mask, Records(len(last), patient, day)


def within(
    patient: np.ndarray, day: np.ndarray, first: np.ndarray | None, last: np.ndarray | None
) -> np.ndarray:
    """Which records lie from their patient's `first` day to their `last`. None of `NOBODY` does."""
    chosen = np.ones(len(day), bool)
    for compare, limits in ((np.greater_equal, first), (np.less_equal, last)):
        if limits is not None:
            limits = np.append(limits, np.nan)
            for piece in pieces(len(day)):
                chosen[piece] &= compare(day[piece], limits.take(patient[piece]))
    return chosen


class Linked:
    """The patients and their records, with only the columns that the recipe reads."""

    def __init__(self, export: Export, recipe: Recipe, keep: Sequence[str]) -> None:
        self.recipe, self.findings = recipe, list[Finding]()
        self.readings: dict[str, dict[str, Reading]] = {}
        self._export = export
        self._sources = {name: export.open(name, alone=len(recipe.tables) == 1) for name in recipe.tables}
        self._needed: dict[str, dict[str, None]] = {name: {} for name in recipe.tables}
        self.expressions: dict[tuple[str | None, str], Expression] = {}
        self._plan()
        known = [*recipe.predictors, *(name for source in self._sources.values() for name in source.names)]
        for option in BY_COLUMN:
            for name in getattr(export.options, option):
                if name != EVERY_COLUMN and not matching(name, known):
                    find_column(name, known, export.name, flag(option))
        source = self._sources[recipe.patients_table]
        self.simulated = SIMULATED in source.names
        kept = {name: source.find(name, "to be carried along") for name in keep}
        table, ids, plain = self._read(recipe.patients_table, list(kept.values()))
        self.dated: dict[str, Dated] = {}
        self.ids = ids if recipe.patients else one_of_each(ids)
        if not len(self.ids):
            raise InputError(f"{recipe.id!r} is empty in {table.name}, so it names no patient.")
        self.register = Register(self.ids)
        if recipe.patients:
            self._refuse_repeats(table.name)
        for name in recipe.records:
            own, cells = (table, ids) if name == recipe.patients_table else self._read(name)[:2]
            self.dated[name] = self._link(name, own, cells)
        self.first_day = None
        if not recipe.patients:
            rows, records = self.dated[recipe.patients_table].between(None, np.full(len(self.ids), np.inf))
            first, self.first_day = rows.arg_true().gather(records.position("first")), records.day_of("first")
            columns = {name: replace(c, cells=c.cells.gather(first)) for name, c in table.columns.items()}
            table, plain = replace(table, columns=columns), {n: c.gather(first) for n, c in plain.items()}
        self.patients = table
        self.kept = {name: plain[own] for name, own in kept.items()}

    def _plan(self) -> None:
        """Parse every expression and find its columns before any row is read."""
        recipe, known = self.recipe, [PREDICTED_ON]
        for name, column in recipe.records.items():
            self._needed[name][self._sources[name].find(column, "its dates, under [records]")] = None
        self._parse(None, recipe.start, "start", [])
        for name, predictor in recipe.predictors.items():
            table = recipe.dated(predictor.table)
            for text in (predictor.text, predictor.where):
                self._parse(table, text, f"the predictor {name}", [PREDICTED_ON] if table else known)
            known.append(name)
        self._parse(None, recipe.where, "where", known)
        rule = recipe.outcome
        for text in (rule.text, rule.where):
            self._parse(recipe.dated(rule.table), text, "the outcome", [PREDICTED_ON])
        self._parse(None, rule.until, "until", [PREDICTED_ON])

    def _parse(self, table: str | None, text: str | None, purpose: str, worked_out: Sequence[str]) -> None:
        if text is None or (table and text == EVERY_RECORD):
            return
        tables = [*([table] if table else []), self.recipe.patients_table]
        layers = [*(self._sources[name].names for name in tables), list(worked_out)]
        expression = Expression.parse(text, purpose, [name for layer in layers for name in layer])
        self.expressions.setdefault((table, text), expression)
        for name in expression.columns:
            at, own = home(name, layers, self._sources[tables[0]].name, f"in {purpose}")
            if at < len(tables):
                self._needed[tables[at]][own] = None

    def _read(self, name: str, kept: Sequence[str] = ()) -> tuple[Dataset, pl.Series, dict[str, pl.Series]]:
        recipe, source = self.recipe, self._sources[name]
        before = recipe.readings.get(name, {}) if isinstance(recipe, TrainedRecipe) else {}
        id = source.find(recipe.id, "the recipe's id")
        hints, rule = self._export.hints(source, before), recipe.outcome
        if rule.at_least is not None and name == recipe.dated(rule.table):
            hints |= {own: replace(hints[own], kind="numeric") for own in matching(rule.text, source.names)}
        table, plain = self._export.read(source, hints, self._needed[name], id, kept)
        # A day that could be in either of two months cannot be left as text here.
        findings = [replace(f, severity="stop") if f.code == "date_order" else f for f in table.findings]
        raise_stops(table.name, findings)
        self.findings += [
            replace(f, column=None, choices=(), message=f"{name}: {f.message}") for f in findings
        ]
        self.readings[name] = {own: _reading(column) for own, column in table.columns.items()}
        return table, plain[id], plain

    def unused_columns(self, name: str) -> dict[str, pl.Series]:
        """The cells of a table's other columns, as they stand."""
        source = self._sources[name]
        id = source.find(self.recipe.id)
        others = [
            own for own in source.names if own not in (id, *self._needed[name], *source.repeated.values())
        ]
        cells = self._export.read(source, self._export.hints(source, {}), [], id, others)[1] if others else {}
        return {own: cells[own] for own in others}

    def _refuse_repeats(self, file: str) -> None:
        if len(twice := self.ids.filter(self.register.repeated()).unique(maintain_order=True)):
            message = (
                f"It lists {counted(len(twice), 'patient')} more than once ({listed(twice)}), so their records "
                "could belong to either row. Keep one row for each, or give different people different identifiers."
            )
            raise unsettled(file, [Finding("repeated_patients", "stop", self.recipe.id, message)])

    def _link(self, name: str, table: Dataset, ids: pl.Series) -> Dated:
        column = table.columns[self._sources[name].find(self.recipe.records[name])]
        day, possible = days_of(column.cells, f"{column.name!r} in {table.name}")
        patient = self.register.rows_of(ids)
        known, dated = patient != NOBODY, column.cells.is_not_null().to_numpy()
        matched = np.count_nonzero(known) / len(known)
        if matched < FEWEST_MATCHED and len(np.unique(patient[known])) < FEWEST_MATCHED * len(self.ids):
            message = (
                f"Only {known.sum():,} of its {counted(len(known), 'record')} belong to a patient in "
                f"{self.recipe.patients_table!r}. Its identifiers look like {listed(ids.filter(~known).head(2))}, and "
                f"the patients' like {listed(self.ids.head(2))}. Write them in the same way in both tables."
            )
            raise unsettled(table.name, [Finding("unmatched_records", "stop", self.recipe.id, message)])
        lost = {
            "with no known patient": ~known,
            "with no readable date": known & ~dated,
            "with an impossible date": known & dated & ~possible,
        }
        self.findings += _lost_records(
            name, {why: int(np.count_nonzero(mask)) for why, mask in lost.items()}, len(day)
        )
        patient = patient if possible.all() else np.where(possible, patient, NOBODY)
        return Dated(table, patient, day, not column.cells.dtype.is_numeric())


def days_of(cells: pl.Series, what: str, *, future: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Dates as days from `EPOCH`, or numbers as they are; and which of them are there and could be true."""
    if cells.dtype in (pl.Date, pl.Datetime):
        dates = cells.dt.date()
        # Tomorrow has already come in some time zones.
        latest = dt.date.max if future else dt.date.today() + dt.timedelta(days=1)
        possible = dates.is_between(EARLIEST, latest).fill_null(False)
        return dates.to_physical().fill_null(0).to_numpy(), possible.to_numpy()
    if not cells.dtype.is_numeric() or not cells.count():
        raise InputError(f"{what} holds neither dates nor numbers of days. Write its dates like 2025-12-31.")
    possible = (cells.abs() < 1_000_000).fill_null(False)
    if not possible.any():
        raise InputError(f"{what} holds numbers too large to be days. Write its dates like 2025-12-31.")
    return cells.set(~possible, 0).to_numpy(), possible.to_numpy()


def _reading(column: TypedColumn) -> Reading:
    hints, filled = column.hints, column.cells.count() > 0
    return Reading.model_validate(
        {
            "kind": {"number": "numeric", "category": "categorical"}.get(column.kind) if filled else None,
            "na": hints.na,
            "not_na": hints.not_na,
            "words": hints.words,
        }
    )


def _lost_records(table: str, counts: dict[str, int], rows: int) -> Iterator[Finding]:
    if lost := sum(counts.values()):
        reasons = listed((f"{count:,} {why}" for why, count in counts.items() if count), quoted=False)
        message = f"{table}: {lost:,} of {counted(rows, 'record')} could not be used: {reasons}."
        yield Finding(
            "unused_records", "warning" if lost > MOST_LOST_UNWARNED * rows else "note", None, message
        )
