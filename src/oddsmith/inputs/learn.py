"""Deciding whether a column holds numbers, categories, dates or free text, and learning its rule."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from oddsmith.findings import Choice, Finding
from oddsmith.inputs.dataset import Kind, TypedColumn
from oddsmith.inputs.dates import lack_years, look_like_dates, read_dates
from oddsmith.inputs.hints import Hints
from oddsmith.inputs.levels import learn_levels
from oddsmith.inputs.measures import Measures, holds_numbers
from oddsmith.inputs.rules import NumberRule
from oddsmith.tables.calendars import SECONDS_IN, is_duration, seconds
from oddsmith.tables.cells import NO_RESULT_WORDS, SPREADSHEET_ERRORS, level_key
from oddsmith.tables.distinct import Distinct, Texts
from oddsmith.tables.limits import MOST_LEVELS
from oddsmith.tables.names import counted, listed

LABELLED_SHARE = 0.75


def learn_column(cells: pl.Series, hints: Hints, patients: np.ndarray | None = None) -> TypedColumn:
    name, findings = hints.name, list[Finding]()
    unit = hints.declared.unit
    if is_duration(cells.dtype):
        unit = "days" if (seconds(cells).abs() > 3 * SECONDS_IN["days"]).any() else "hours"
    elif cells.dtype.is_temporal() and hints.kind is None:
        return TypedColumn(hints, "date", cells)
    countable = cells.dtype == pl.Boolean or hints.declared.calendar
    if cells.dtype.is_numeric() or is_duration(cells.dtype) or (countable and hints.kind == "numeric"):
        rule, filled = NumberRule(name, hints.na, unit, na_ranges=hints.declared.na_ranges), cells.count()
        cells = rule.read(cells, hints).cells
        if hints.na and (lost := filled - cells.count()):
            message = f"{name!r}: {counted(lost, 'cell')} with a missing code read as missing."
            findings.append(Finding("gaps", "note", name, message))
        if hints.kind != "categorical" and not _mostly_labelled(cells, hints):
            return _finite(TypedColumn(hints, "number", cells, rule, findings))
    distinct = Distinct(cells, patients)
    typed = learn_texts(distinct, hints, ordered=hints.has_levels and isinstance(cells.dtype, pl.Enum))
    return _finite(replace(typed, cells=distinct.by_row(typed.cells), findings=[*findings, *typed.findings]))


def learn_texts(texts: Texts, hints: Hints, *, ordered: bool = False) -> TypedColumn:
    """The column, with one cell for each of its distinct texts."""
    gaps, findings = hints.gaps(texts), list[Finding]()
    told = hints.kind == "categorical" or (
        hints.kind is None and (hints.has_levels or hints.declared.value_labels)
    )
    if not told and (hints.kind == "numeric" or hints.words or holds_numbers(texts, gaps)):
        measures = Measures(texts, gaps, hints)
        are_numbers, findings = (True, []) if hints.kind == "numeric" else measures.are_numbers()
        if are_numbers:
            typed = measures.typed()
            return replace(
                typed, findings=[*typed.findings, *_gap_notes(texts, gaps | measures.coded, hints.name)]
            )
    if not told and _are_dates(texts, gaps):
        typed = _dates(texts, gaps, hints)
    elif not told and _hardly_repeat(texts, gaps):
        typed = _text(texts, gaps, hints, "text")
    else:
        rule, notes = learn_levels(texts, gaps, hints, ordered=ordered)
        findings += notes
        typed = (
            TypedColumn(hints, "category", rule.named(rule.positions(texts.keys, hints)), rule)
            if rule
            else _text(texts, gaps, hints, "text")
        )
    return replace(typed, findings=[*findings, *typed.findings, *_gap_notes(texts, gaps, hints.name)])


def _hardly_repeat(texts: Texts, gaps: np.ndarray) -> bool:
    values = texts.keys.filter(~gaps).n_unique()
    return values > MOST_LEVELS or (values > 20 and 2 * values > texts.counts[~gaps].sum())


def _text(texts: Texts, gaps: np.ndarray, hints: Hints, kind: Kind) -> TypedColumn:
    return TypedColumn(hints, kind, texts.texts.str.strip_chars().scatter(np.flatnonzero(gaps), None))


def _are_dates(texts: Texts, gaps: np.ndarray) -> bool:
    if not texts.keys.str.contains(r"[0-9]{2}").any():
        return False
    dated = look_like_dates(texts.keys) & ~gaps
    others = int(texts.counts[~dated & ~gaps & ~texts.among(NO_RESULT_WORDS)].sum())
    return bool(
        dated.any() and (texts.counts[dated].sum() >= 4 * others or dated.sum() >= 0.8 * (~gaps).sum())
    )


def _dates(texts: Texts, gaps: np.ndarray, hints: Hints) -> TypedColumn:
    if lack_years(texts.keys):
        return _text(texts, gaps, hints, "date")
    name, days, findings = hints.name, read_dates(texts.keys, hints.date_order), []
    if days is None:
        message = f"The dates in {name!r} could be day-first or month-first, so they were left as text."
        choices = Choice("Day first", {"date_order": "dmy"}), Choice("Month first", {"date_order": "mdy"})
        return replace(
            _text(texts, gaps, hints, "date"),
            findings=[Finding("date_order", "note", name, message, choices)],
        )
    if unread := int(texts.counts[days.is_null().to_numpy() & ~gaps].sum()):
        message = f"{name!r}: {counted(unread, 'cell')} with no valid date read as missing."
        findings.append(Finding("unreadable_dates", "warning", name, message))
    return TypedColumn(hints, "date", days.scatter(np.flatnonzero(gaps), None), None, findings)


def _gap_notes(texts: Texts, gaps: np.ndarray, name: str) -> Iterator[Finding]:
    written = gaps & ~texts.among([""])
    errors = written & texts.among(SPREADSHEET_ERRORS)
    for chosen, noun in ((errors, "spreadsheet error"), (written & ~errors, "cell")):
        if chosen.any() and (cells := int(texts.counts[chosen].sum())):
            shown = listed(dict.fromkeys(text.strip() for text in texts.commonest(chosen)))
            message = f"{name!r}: {counted(cells, noun)} read as missing ({shown})."
            yield (
                Finding("error_cells", "warning", name, message)
                if chosen is errors
                else Finding("gaps", "note", name, message)
            )


def _mostly_labelled(cells: pl.Series, hints: Hints) -> bool:
    """Value labels make categories, unless they mark only a few codes, as the ends of a scale."""
    if not (labels := hints.declared.value_labels) or hints.kind == "numeric":
        return False
    codes = cells.drop_nulls().unique()
    return (
        sum(level_key(str(code)) in labels for code in codes.head(MOST_LEVELS))
        >= LABELLED_SHARE * len(codes)
        > 0
    )


def _finite(column: TypedColumn) -> TypedColumn:
    name, numbers = column.name, column.cells
    if not numbers.dtype.is_float() or not len(rows := numbers.is_infinite().arg_true()):
        return column
    message = f"{name!r} is infinite in {counted(len(rows), 'row')}, first in data row {rows[0] + 1:,}."
    choice = Choice(
        "Read it as missing", {"na": {name: list(map(str, numbers.gather(rows).unique().sort()))}}
    )
    stop = Finding("infinite", "stop", name, message, [choice])
    return replace(column, cells=numbers.clone().scatter(rows, None), findings=[*column.findings, stop])
