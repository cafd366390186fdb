"""Scoring new patients: a risk where the model can stand behind one, and flags that say what was odd."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, cast

import numpy as np
import polars as pl

from oddsmith.errors import InputError, suggest
from oddsmith.findings import raise_stops, unsettled
from oddsmith.inputs.codes import is_gap
from oddsmith.inputs.dataset import Dataset, Kind, TypedColumn
from oddsmith.inputs.flags import Flag
from oddsmith.inputs.gather import no_rows
from oddsmith.inputs.hints import Hints, hints_of
from oddsmith.inputs.learn import learn_column
from oddsmith.inputs.numbers import file_marks
from oddsmith.inputs.rules import LevelRule, NumberRule, Parsed, Rule
from oddsmith.model.derivations import Derivation, raw_columns, steps_to
from oddsmith.model.inputs import MOST_HIDDEN, Input
from oddsmith.model.schema import ModelFile
from oddsmith.model.terms import log_odds
from oddsmith.numerics.link import expit
from oddsmith.tables.cells import SPREADSHEET_ERRORS
from oddsmith.tables.distinct import as_text
from oddsmith.tables.formats import open_source
from oddsmith.tables.names import describe_columns, find_column, listed, matching
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.source import Source, cells_of


@dataclass(frozen=True)
class Patients:
    """Rows to score, as their file holds them."""

    cells: pl.DataFrame
    source: Source
    hints: dict[str, Hints]
    """For every column of the file, by the file's name for it."""
    inputs: dict[str, str]
    """The file's name for each column that the model reads."""
    derived: dict[str, pl.Series] = field(default_factory=dict)
    """The inputs that were worked out from other columns."""
    flagged: Sequence["Flagged"] = ()
    """What was amiss in those other columns."""

    def column(self, name: str) -> tuple[pl.Series, Hints]:
        """By the model's name for it."""
        if name in self.derived:
            return self.derived[name], Hints(name)
        return cells_of(self.cells, self.inputs[name]), self.hints[self.inputs[name]]


@dataclass(frozen=True)
class Flagged:
    """The rows that have one thing amiss, with one input or with all together."""

    flag: Flag
    rows: np.ndarray
    column: Input | None = None


@dataclass(frozen=True)
class Scores:
    risk: np.ndarray
    """NaN where no risk is given."""
    log_odds: np.ndarray
    """NaN likewise."""
    flagged: list[Flagged]
    columns: dict[str, np.ndarray]
    """Each input as the terms read it."""


def stream_patients(model: ModelFile, data: Any, options: ReadOptions) -> Iterator[Patients]:
    """The rows of a file or data frame in batches, so that any number can be scored in little memory."""
    return (_with_derived(model, patients) for patients in _batches(model, data, options))


def load_patients(model: ModelFile, data: Any, options: ReadOptions) -> Patients:
    """All the rows at once, read just as `predict` reads them."""
    batches = list(_batches(model, data, options))
    return _with_derived(model, replace(batches[0], cells=pl.concat(batch.cells for batch in batches)))


def open_patients(model: ModelFile, data: Any, options: ReadOptions) -> Source:
    if isinstance(data, Source):
        return data
    return open_source(data, options, _columns_read(model, model.derivations))


def _batches(model: ModelFile, data: Any, options: ReadOptions) -> Iterator[Patients]:
    source = open_patients(model, data, options)
    inputs, hints = _match_inputs(model, source), hints_of(source, options)
    raise_stops(source.name, (note for note in source.notes if note.column in inputs.values()))
    batches = (batch for batch in source.batches() if batch.height)
    if (first := next(batches, None)) is None:
        raise no_rows(source.name)
    marks = file_marks(first, options.decimal, source.delimiter)
    hints = {
        name: replace(own, marks=marks, first_cells=cells_of(first, name)) for name, own in hints.items()
    }
    for batch in chain([first], batches):
        yield Patients(batch, source, hints, inputs)


def _columns_read(model: ModelFile, derivations: Sequence[Derivation]) -> list[str]:
    steps = steps_to((column.name for column in model.inputs), derivations)
    plain = [column.name for column in model.inputs if all(column.name != step.name for step in steps)]
    return list(dict.fromkeys([*plain, *raw_columns(steps)]))


def _match_inputs(model: ModelFile, source: Source) -> dict[str, str]:
    """A derived column is taken from the file only where the file lacks what it is worked out from."""
    replayed = [
        step
        for step in model.derivations
        if not matching(step.name, source.names)
        or all(matching(name, source.names) for name in raw_columns(steps_to([step.name], model.derivations)))
    ]
    names = _columns_read(model, replayed)
    # A header that is exactly one input's name cannot stand in for another's.
    spare = [name for name in source.names if name not in names]
    if absent := [name for name in names if name not in source.names and not matching(name, spare)]:
        hint = suggest(absent[0], spare) if len(absent) == 1 else ""
        remedy = f"{hint} Rename the file's columns to match, or add them with empty cells."
        if len(absent) == len(names) and not hint:
            remedy = describe_columns(source.names)
        raise InputError(f"{source.name} has no column {listed(absent, 12)}, which the model needs.{remedy}")
    inputs = {name: name if name in source.names else find_column(name, spare, source.name) for name in names}
    source.refuse_repeats(list(inputs.values()))
    return inputs


def _with_derived(model: ModelFile, patients: Patients) -> Patients:
    replayed = [step for step in model.derivations if step.name not in patients.inputs]
    if not (steps := steps_to((column.name for column in model.inputs), replayed)):
        return patients
    from oddsmith.inputs.expressions import Expression

    known, columns, flagged = {column.name: column for column in model.raw_inputs}, {}, []
    for name in raw_columns(steps):
        cells, hints = patients.column(name)
        if column := known.get(name):
            parsed, masks = _read(column, patients)
            kind: Kind = "number" if column.kind == "numeric" else "category"
            columns[name] = TypedColumn(replace(hints, name=name), kind, parsed.cells, rule_of(column))
            if all(name != own.name for own in model.inputs):
                flagged += [Flagged(flag, np.flatnonzero(mask), column) for flag, mask in masks.items()]
        else:
            columns[name] = learn_column(cells, replace(hints, name=name, first_cells=None))
    table, derived = Dataset(patients.source.name, columns), {}
    for step in steps:
        derived[step.name] = Expression.parse(step.expression, step.name, step.reads).evaluate(table)
        table = table.with_derived(step.name, derived[step.name])
    return replace(patients, derived=derived, flagged=flagged)


def rule_of(column: Input) -> Rule:
    if column.kind == "categorical":
        return LevelRule(column.levels, column.aliases, column.na, na_ranges=column.na_ranges)
    return NumberRule(
        column.name,
        column.na,
        column.unit,
        column.percent,
        column.low,
        column.high,
        column.median,
        words=column.words,
        na_ranges=column.na_ranges,
    )


def _read(column: Input, patients: Patients) -> tuple[Parsed, dict[Flag, np.ndarray]]:
    """A column's values, and the rows with each fault other than a gap."""
    parsed = rule_of(column).read(*patients.column(column.name))
    if parsed.doubt:
        raise unsettled(patients.source.name, [parsed.doubt])
    masks, cells = dict(parsed.refused), parsed.cells
    if (
        column.kind == "numeric"
        and cells.count()
        and not column.low <= cast(float, cells.min()) <= cast(float, cells.max()) <= column.high
    ):
        values = parsed.array()
        far = (values < column.plausible_low) | (values > column.plausible_high)
        outside = (values < column.low) | (values > column.high)
        masks |= {Flag.OUTSIDE: outside & ~far, Flag.IMPLAUSIBLE: outside & far}
    return parsed, masks


def score(model: ModelFile, patients: Patients, *, extrapolate: bool = False) -> Scores:
    """Give each row a risk, unless it has an unseen level, an unreadable or implausible number, or gaps
    of kinds that training hardly saw which hide over half of the model's log-odds variance.

    With `extrapolate`, an implausible number is flagged but keeps its risk.
    """
    rows, flagged, columns = patients.cells.height, list(patients.flagged), {}
    hidden = np.zeros(rows)
    for column in model.inputs:
        parsed, masks = _read(column, patients)
        columns[column.name] = parsed.array()
        gaps = is_gap(columns[column.name])
        for refused in parsed.refused.values():
            gaps &= ~refused
        if gaps.any():
            masks[Flag.MISSING] = gaps
            hidden += gaps * column.hidden_variance
        flagged += [Flagged(flag, np.flatnonzero(mask), column) for flag, mask in masks.items()]
    flagged.append(Flagged(Flag.TOO_LITTLE_KNOWN, np.flatnonzero(hidden > MOST_HIDDEN)))

    with np.errstate(invalid="ignore", over="ignore"):
        total = log_odds(model.intercept, model.terms, columns, rows)
    for each in flagged:
        if each.flag.refuses and not (extrapolate and each.flag is Flag.IMPLAUSIBLE):
            total[each.rows] = np.nan
    return Scores(expit(total), total, [each for each in flagged if len(each.rows)], columns)


def flag_texts(scores: Scores, patients: Patients) -> pl.Series:
    """For each row, its flags in words; null where there is nothing to say."""
    flags, parts = pl.repeat(None, len(scores.risk), dtype=pl.String, eager=True), []
    for each in scores.flagged:
        column, words = each.column, each.flag.words
        if column:
            seen = f"{column.low:.6g} to {column.high:.6g}" if column.kind == "numeric" else ""
            words = f"{column.name}: {each.flag.text(seen)}"
        texts = pl.repeat(words, len(each.rows), eager=True)
        if column and each.flag in (Flag.UNREADABLE, Flag.UNSEEN_LEVEL):
            cells = patients.column(column.name)[0].gather(each.rows)
            texts += " '" + as_text(cells).str.strip_chars().str.head(60) + "'"
        elif column and each.flag is Flag.MISSING:
            texts += _errors(patients.column(column.name)[0].gather(each.rows))
        parts.append(pl.DataFrame({"row": each.rows, "text": texts}))
    if not parts:
        return flags
    by_row = pl.concat(parts).group_by("row").agg(pl.col("text").str.join("; ")).sort("row")
    return flags.scatter(by_row["row"], by_row["text"])


def _errors(gaps: pl.Series) -> pl.Series:
    """Words for each gap that is a broken formula, since its value may yet be had; for others, nothing."""
    texts = as_text(gaps).str.strip_chars()
    broken = texts.str.to_lowercase().is_in(SPREADSHEET_ERRORS).fill_null(False)
    return (" (the spreadsheet error " + texts + ")").set(~broken, "")
