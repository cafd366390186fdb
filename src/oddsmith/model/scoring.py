"""Scoring new patients: a risk where the model can stand behind one, and flags that say what was odd."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from oddsmith.encoding.codes import is_gap
from oddsmith.errors import InputError, suggest
from oddsmith.model.schema import MOST_HIDDEN, Input, Model, NumericInput
from oddsmith.model.scoring_inputs import Reading, read_amounts, read_levels
from oddsmith.model.terms import log_odds
from oddsmith.numerics.link import expit
from oddsmith.tables.column import Column
from oddsmith.tables.distinct import as_text
from oddsmith.tables.formats import open_source
from oddsmith.tables.gather import no_rows
from oddsmith.tables.names import describe_columns, find_column, listed, matching
from oddsmith.tables.numbers import file_marks
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.read import describe, raise_stops, type_table
from oddsmith.tables.source import Source, cells_of
from oddsmith.tables.table import Table

TOO_LITTLE_KNOWN = "too much is missing to give a risk"


@dataclass(frozen=True)
class Patients:
    """Rows to score, as their file holds them."""

    cells: pl.DataFrame
    source: Source
    columns: dict[str, Column]
    """Every column of the file, by the file's name for it."""
    inputs: dict[str, str]
    """The file's name for each of the model's inputs."""
    options: ReadOptions

    def table(self, names: Sequence[str]) -> Table:
        """Some columns, such as the outcome or subgroups, typed as `fit` would type them."""
        held = replace(self.source, batches=lambda: iter([self.cells]))
        columns = {name: replace(self.columns[name], findings=[]) for name in map(self.source.find, names)}
        table = type_table(held, columns, self.options)
        raise_stops(table.name, table.notes)
        return table


@dataclass(frozen=True)
class Scores:
    risk: np.ndarray
    """NaN where no risk is given."""
    log_odds: np.ndarray
    """NaN likewise."""
    flags: pl.Series
    """Text, and null for a row with nothing to say."""
    columns: dict[str, np.ndarray]
    """Each input as the terms read it."""


def stream_patients(model: Model, data: Any, options: ReadOptions) -> Iterator[Patients]:
    """The rows of a file or data frame in batches, so that any number can be scored in little memory."""
    source = open_source(data, options, [column.name for column in model.inputs])
    inputs, columns = _match_inputs(model, source), describe(source, options)
    started = False
    for batch in source.batches():
        if not batch.height:
            continue
        if not started:
            started, marks = True, file_marks(batch, options.decimal, source.delimiter)
            for column in columns.values():
                column.marks = marks
        yield Patients(batch, source, columns, inputs, options)
    if not started:
        raise no_rows(source.name)


def load_patients(model: Model, data: Any, options: ReadOptions) -> Patients:
    """All the rows at once, read just as `predict` reads them."""
    batches = list(stream_patients(model, data, options))
    return replace(batches[0], cells=pl.concat(batch.cells for batch in batches))


def _match_inputs(model: Model, source: Source) -> dict[str, str]:
    names = [column.name for column in model.inputs]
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


def score(model: Model, patients: Patients) -> Scores:
    """Give each row a risk, unless it has an unseen level, an unreadable or implausible number, or gaps
    of kinds that training hardly saw which hide over half of the model's log-odds variance."""
    rows = patients.cells.height
    flags, columns = _Flags(rows), {}
    hidden = np.zeros(rows)
    for wanted in model.inputs:
        column = patients.columns[patients.inputs[wanted.name]]
        cells = cells_of(patients.cells, column.name)
        if wanted.kind == "numeric":
            reading = read_amounts(cells, wanted, column, workbook=patients.source.workbook)
            _flag_range(flags, wanted, reading)
        else:
            reading = read_levels(cells, wanted, column)
        _flag_unreadable(flags, wanted, reading, cells)
        gaps = is_gap(reading.values)
        gaps[reading.unreadable] = False
        if len(missing := np.flatnonzero(gaps)):
            flags.add(missing, f"{wanted.name}: missing")
            hidden[missing] += wanted.hidden_variance
        columns[wanted.name] = reading.values
    flags.add(np.flatnonzero(hidden > MOST_HIDDEN), TOO_LITTLE_KNOWN, refuse=True)

    with np.errstate(invalid="ignore", over="ignore"):
        total = log_odds(model.intercept, model.terms, columns, rows)
    total[flags.refused] = np.nan
    return Scores(expit(total), total, flags.joined(), columns)


class _Flags:
    def __init__(self, rows: int) -> None:
        self.refused = np.zeros(rows, bool)
        self._parts: list[pl.DataFrame] = []

    def add(self, rows: np.ndarray, text: str | pl.Series, *, refuse: bool = False) -> None:
        if len(rows):
            self.refused[rows] |= refuse
            texts = pl.repeat(text, len(rows), eager=True) if isinstance(text, str) else text
            self._parts.append(pl.DataFrame({"row": rows, "text": texts}))

    def joined(self) -> pl.Series:
        flags = pl.repeat(None, len(self.refused), dtype=pl.String, eager=True)
        if not self._parts:
            return flags.alias("flags")
        by_row = pl.concat(self._parts).group_by("row").agg(pl.col("text").str.join("; ")).sort("row")
        return flags.scatter(by_row["row"], by_row["text"]).alias("flags")


def _flag_unreadable(flags: _Flags, wanted: Input, reading: Reading, cells: pl.Series) -> None:
    if len(rows := reading.unreadable):
        problem = "unreadable number" if wanted.kind == "numeric" else "unseen level"
        texts = as_text(cells.gather(rows)).str.strip_chars().str.head(60)
        flags.add(rows, f"{wanted.name}: {problem} '" + texts + "'", refuse=True)


def _flag_range(flags: _Flags, wanted: NumericInput, reading: Reading) -> None:
    values = reading.values
    if reading.fractions:
        text = f"{wanted.name}: looks like a fraction, but the model expects a percentage"
        flags.add(np.flatnonzero(~np.isnan(values)), text, refuse=True)
        return
    outside = np.flatnonzero((values < wanted.low) | (values > wanted.high))
    far = (values[outside] < wanted.plausible_low) | (values[outside] > wanted.plausible_high)
    span = f"the training range ({wanted.low:.6g} to {wanted.high:.6g})"
    flags.add(outside[~far], f"{wanted.name}: outside {span}")
    flags.add(outside[far], f"{wanted.name}: far outside {span}, so check its unit", refuse=True)
