"""Scoring new patients: a risk where the model can stand behind one, and flags that say what was odd."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from oddsmith.errors import InputError, suggest
from oddsmith.findings import raise_stops, unsettled
from oddsmith.inputs.codes import is_gap
from oddsmith.inputs.dataset import Dataset
from oddsmith.inputs.flags import Flag
from oddsmith.inputs.gather import no_rows
from oddsmith.inputs.hints import Hints, hints_of
from oddsmith.inputs.numbers import file_marks
from oddsmith.inputs.read import learn_table
from oddsmith.inputs.rules import LevelRule, NumberRule, Rule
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
    """The file's name for each of the model's inputs."""

    def learn(self, hints: dict[str, Hints], options: ReadOptions) -> Dataset:
        """Columns that the model does not read, such as the outcome, typed as `fit` would type them."""
        held = replace(self.source, batches=lambda: iter([self.cells]))
        table = learn_table(
            held, {name: replace(own, first_cells=None) for name, own in hints.items()}, options
        )
        raise_stops(table.name, table.findings)
        return table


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
    source = open_source(data, options, [column.name for column in model.inputs])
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


def load_patients(model: ModelFile, data: Any, options: ReadOptions) -> Patients:
    """All the rows at once, read just as `predict` reads them."""
    batches = list(stream_patients(model, data, options))
    return replace(batches[0], cells=pl.concat(batch.cells for batch in batches))


def _match_inputs(model: ModelFile, source: Source) -> dict[str, str]:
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


def score(model: ModelFile, patients: Patients, *, extrapolate: bool = False) -> Scores:
    """Give each row a risk, unless it has an unseen level, an unreadable or implausible number, or gaps
    of kinds that training hardly saw which hide over half of the model's log-odds variance.

    With `extrapolate`, an implausible number is flagged but keeps its risk.
    """
    rows, flagged, columns = patients.cells.height, [], {}
    hidden = np.zeros(rows)
    for column in model.inputs:
        name = patients.inputs[column.name]
        parsed = rule_of(column).read(cells_of(patients.cells, name), patients.hints[name])
        if parsed.doubt:
            raise unsettled(patients.source.name, [parsed.doubt])
        values = columns[column.name] = parsed.array()
        masks, gaps = dict(parsed.refused), is_gap(values)
        for refused in masks.values():
            gaps &= ~refused
        if column.kind == "numeric" and (outside := (values < column.low) | (values > column.high)).any():
            far = (values < column.plausible_low) | (values > column.plausible_high)
            masks |= {Flag.OUTSIDE: outside & ~far, Flag.IMPLAUSIBLE: outside & far}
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
            cells = cells_of(patients.cells, patients.inputs[column.name]).gather(each.rows)
            texts += " '" + as_text(cells).str.strip_chars().str.head(60) + "'"
        elif column and each.flag is Flag.MISSING:
            texts += _errors(cells_of(patients.cells, patients.inputs[column.name]).gather(each.rows))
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
