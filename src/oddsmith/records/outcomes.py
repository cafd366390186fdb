"""Each patient's outcome, and whether it is known yet."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from oddsmith.errors import InputError, suggest
from oddsmith.findings import Choice, Finding
from oddsmith.inputs.numbers import Marks, Numbers
from oddsmith.inputs.rules import LevelRule, NumberRule
from oddsmith.records.linking import days_of
from oddsmith.records.recipe import FOLLOW_UP, OUTCOME, OutcomeRule
from oddsmith.records.scope import Scope
from oddsmith.records.timeline import Timeline
from oddsmith.tables.cells import NO_RESULT_WORDS, level_key
from oddsmith.tables.distinct import Distinct
from oddsmith.tables.names import counted, listed, matching

MOST_UNREADABLE = 0.05
NO_RESULT = "No result in the window"


@dataclass(frozen=True)
class Outcomes:
    columns: dict[str, np.ndarray]
    unusable: dict[str, np.ndarray]
    """Why a patient cannot be learned from, with a mask for each reason."""
    not_due: dict[str, np.ndarray]
    """Why a patient needs no prediction, likewise."""
    doubts: list[Finding]
    """What would make the outcomes wrong. Scoring does not depend on them."""


def outcomes_of(timeline: Timeline, now: np.ndarray, horizon: float | None) -> Outcomes:
    """`now` is each patient's present day, which settles who is due."""
    rule = timeline.linked.recipe.outcome
    return (
        _in_window(timeline, rule, *rule.between, now)
        if rule.between
        else _until(timeline, rule, now, horizon)
    )


def _in_window(timeline: Timeline, rule: OutcomeRule, opens: int, closes: int, now: np.ndarray) -> Outcomes:
    linked, end = timeline.linked, timeline.start + closes
    table = linked.recipe.dated(rule.table) or ""
    records, scope = timeline.of_records(linked.dated[table], timeline.start + opens, end)
    expression = linked.expressions[table, rule.text]
    values = scope.values(expression)
    if rule.at_least is not None:
        events, doubts = _at_least(values, rule, scope, expression.columns)
    else:
        events, doubts = _is_event(values, rule, scope, expression.columns)
    chosen = scope.where(linked.expressions[table, rule.where]) if rule.where else None
    found = records.summarise(rule.summary, events, chosen, end)
    known = found.is_not_null().to_numpy()
    # Until the window closes, a later record may yet be the last.
    settled = known if rule.first is not None else np.zeros_like(known)
    return Outcomes(
        {OUTCOME: found.fill_null(False).cast(pl.Int64).to_numpy()},
        {"The outcome's window is still open": end > timeline.as_of, NO_RESULT: ~known},
        {"The outcome's window has closed": end <= now, "The outcome is already known": settled},
        doubts,
    )


def _at_least(
    values: pl.Series, rule: OutcomeRule, scope: Scope, names: tuple[str, ...]
) -> tuple[pl.Series, list[Finding]]:
    if values.count() and not values.dtype.is_numeric():
        raise InputError(
            f"The outcome {rule.text!r} does not hold numbers, so it has no `at_least`. Name its `event` instead, "
            "or read it as numbers with --numeric."
        )
    doubts = [doubt for name in names for doubt in _unsure_numbers(scope, name, rule)]
    return values.cast(pl.String if not values.count() else values.dtype).cast(
        pl.Float64
    ) >= rule.at_least, doubts


def _unsure_numbers(scope: Scope, name: str, rule: OutcomeRule) -> Iterator[Finding]:
    column, cut = scope.column(name, OUTCOME), rule.at_least or 0
    if not isinstance(column.rule, NumberRule):
        return
    name, unsure = column.name, column.rule.limits_across(cut)
    if unsure and level_key(rule.text) == level_key(name):
        message = f"{name!r} holds {listed(unsure)}, which could be on either side of {cut:.10g}."
        yield Finding(
            "outcome_limit", "stop", name, message, [Choice("Drop those results", {"na": {name: unsure}})]
        )


def _is_event(
    values: pl.Series, rule: OutcomeRule, scope: Scope, names: tuple[str, ...]
) -> tuple[pl.Series, list[Finding]]:
    event, distinct = level_key(rule.event or ""), Distinct(values)
    if len(names) == 1 and isinstance(own := scope.column(names[0], OUTCOME).rule, LevelRule):
        event = level_key({level_key(alias): level for alias, level in own.aliases.items()}.get(event, event))
    keys, doubts = distinct.keys, []
    if event not in keys:
        levels = distinct.texts.head(100).to_list()
        message = (
            f"The outcome {rule.text!r} is never {rule.event!r} in the window. Its values are "
            f"{listed(levels, 10) or 'all missing'}.{suggest(event, levels)} Correct the recipe's `event`."
        )
        doubts.append(Finding("which_event", "stop", None, message))
    return distinct.by_row((keys == event).set(keys.is_in(NO_RESULT_WORDS - {event}), None)), doubts


def _until(timeline: Timeline, rule: OutcomeRule, now: np.ndarray, horizon: float | None) -> Outcomes:
    linked, patients, doubts = timeline.linked, timeline.of_patients(), []
    table, today = linked.recipe.dated(rule.table), timeline.predicted_on
    until, condition = _end_of_follow_up(timeline, rule, patients), linked.expressions[table, rule.text]
    open_ended = np.isnan(until)
    if table:
        records, scope = timeline.of_records(linked.dated[table], None, np.where(open_ended, np.inf, until))
        met = scope.where(condition)
        happened = records.day_of("first", met)
        ever = ~np.isnan(happened)
        unchanging = met.sum() > 2 * ever.sum() and np.array_equal(met, ever[records.patient])
        if unchanging and 2 * (happened <= today).sum() > ever.sum():
            message = (
                f"{rule.text!r} holds in all of a patient's records or in none, so it does not say when the event "
                "happened. If it happened at `until`, leave `from` out of [outcome]."
            )
            doubts.append(Finding("undated_outcome", "stop", None, message))
        undated = np.zeros_like(open_ended)
    else:
        met = patients.where(condition)
        happened, undated = np.where(met, until, np.nan), met & open_ended
    # Nothing can be seen after the export ends. A patient's own row may be later than any record, though.
    last = timeline.as_of
    if not table and not timeline.stated:
        last = max(last, np.max(happened, initial=-np.inf, where=~np.isnan(happened)))
    end = np.minimum(np.where(open_ended, last if np.isfinite(last) else now, until), last)
    event = happened <= end
    if rows := int((open_ended & ~undated & ~np.isnan(today)).sum()):
        message = f"{counted(rows, 'patient')} with no value of {rule.until!r} counted as still in follow-up."
        linked.findings.append(Finding("open_follow_up", "note", None, message))
    closed = (until < now) | (today + (np.inf if horizon is None else horizon) <= now)
    return Outcomes(
        {OUTCOME: event.astype(np.int64), FOLLOW_UP: np.where(event, happened, end) - today},
        {
            "Had the event on an unknown day": undated,
            "Had the event by the day of prediction": event & (happened <= today),
            "Not followed past the day of prediction": ~(end > today),
        },
        {"Already had the event": event | undated, "Follow-up has ended": closed},
        doubts,
    )


def _end_of_follow_up(timeline: Timeline, rule: OutcomeRule, patients: Scope) -> np.ndarray:
    """Beside dates, a number is days from the start."""
    cells = patients.values(timeline.linked.expressions[None, rule.until or ""])
    if not cells.count():
        return np.full(len(cells), np.nan)
    days, possible = days_of(cells, f"{rule.until!r} (until)", future=True)
    if cells.dtype == pl.Date and not timeline.calendar:
        raise InputError(f"{rule.until!r} (until) holds dates, but the records are timed in days. Give days.")
    return np.where(
        possible, days + (timeline.start if timeline.calendar and cells.dtype != pl.Date else 0), np.nan
    )


def unreadable_results(timeline: Timeline) -> Iterator[Finding]:
    """A laboratory words its low results, so losing many worded ones would leave mostly events."""
    linked, rule = timeline.linked, timeline.linked.recipe.outcome
    if not (table := linked.recipe.dated(rule.table)):
        return
    columns = linked.dated[table].table.columns
    for spelled in linked.expressions[table, rule.text].columns:
        for name in matching(spelled, list(columns)):
            unread = columns[name].unread
            if (lost := sum(unread.values())) > MOST_UNREADABLE * (lost + columns[name].cells.count()):
                words = list(unread)[:10]
                message = (
                    f"The outcome {name!r} has {counted(lost, 'result')} with no readable number ({listed(words)}). "
                    "Leaving out results that have a meaning would bias every risk."
                )
                choices = (
                    Choice(f"{words[0]!r} means none was found", {"read_as": {name: [f"{words[0]}:0"]}}),
                    Choice("They mean no result", {"na": {name: words}}),
                )
                yield Finding("unreadable_outcome", "stop", name, message, choices)


def results_left_blank(timeline: Timeline) -> Iterator[Finding]:
    """A laboratory may leave the count empty, and write "not detected" in the next column."""
    linked, rule = timeline.linked, timeline.linked.recipe.outcome
    table = linked.recipe.dated(rule.table)
    if not table or rule.at_least is None or rule.where:
        return
    columns = linked.dated[table].table.columns
    for name in matching(rule.text, list(columns)):
        blank = columns[name].cells.is_null()
        if blank.sum() <= MOST_UNREADABLE * len(blank):
            continue
        for other, cells in linked.unused_columns(table).items():
            if cells.dtype.is_numeric() or cells.dtype.is_temporal():
                continue
            texts = Distinct(cells.filter(blank))
            low = Numbers(texts.texts, Marks())
            if 2 * texts.counts[none := low.not_detected | (low.bounds < 0)].sum() > blank.sum():
                words = ", ".join(f"'{word}'" for word in texts.commonest(none)[:5])
                message = (
                    f"{name!r} is empty where {other!r} says that little or nothing was found, so those patients "
                    "would be left out and every risk would be too high. Take the outcome from a column that has "
                    f"every result, or write: {rule.summary} = "
                    f'"""case when "{other}" in ({words}) then 0 else "{name}" end"""'
                )
                yield Finding("blank_outcome", "stop", name, message)
                return
