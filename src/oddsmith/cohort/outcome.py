"""Turning the outcome column into events and non-events."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from oddsmith.cohort.guards.spelling import near_duplicates
from oddsmith.errors import InputError, suggest
from oddsmith.findings import Choice, Finding, unsettled
from oddsmith.inputs.dataset import TypedColumn
from oddsmith.inputs.hints import Hints
from oddsmith.inputs.rules import LevelRule, NumberRule
from oddsmith.tables.cells import NO_RESULT_WORDS, YES_NO, comma_as_point, level_key, plain_number
from oddsmith.tables.distinct import Distinct
from oddsmith.tables.names import counted, listed

MOST_NAMED = 10


@dataclass(frozen=True)
class Outcome:
    name: str
    event: str
    non_event: str
    known: np.ndarray
    """Which of the table's rows have an outcome."""
    y: np.ndarray
    """For each of those rows, whether it had the event."""
    findings: tuple[Finding, ...] = ()


class _Unusable(Exception):
    """Its arguments are a code, the rest of a sentence that starts with the outcome's name, and any choices."""


def as_outcome(hints: Hints, event_at_least: float | None) -> Hints:
    """Have a column read as an outcome should be: as numbers under a cut-off, and otherwise as levels."""
    return replace(hints, kind="categorical" if event_at_least is None else "numeric")


def read_outcome(column: TypedColumn, file: str, event: str | None, event_at_least: float | None) -> Outcome:
    """1 is the event by convention, and so are yes and true where they are the minority.

    Otherwise `event` names it, against all other values, or `event_at_least` cuts a measurement.
    """
    if event is not None and event_at_least is not None:
        raise InputError("Give --event or --event-at-least, not both.")
    try:
        if not column.cells.count():
            raise _Unusable(
                "no_outcome", f"is empty: no row has a {'value' if event_at_least is None else 'number'}."
            )
        return (
            _from_levels(column, event)
            if event_at_least is None
            else _from_measurement(column, event_at_least)
        )
    except _Unusable as error:
        code, told, *choices = error.args
        raise unsettled(
            file, [Finding(code, "stop", column.name, f"The outcome {column.name!r} {told}", choices)]
        ) from None


def _from_measurement(column: TypedColumn, cut: float) -> Outcome:
    name, rule = column.name, column.rule
    if not isinstance(rule, NumberRule):
        raise _Unusable(
            "outcome_not_measured", "does not hold numbers, so it has no cut-off. Name the event instead."
        )
    unsure = [f"<{rule.below:.10g}"] if rule.below is not None and rule.below > cut else []
    unsure += [f">{rule.above:.10g}"] if rule.above is not None and rule.above < cut else []
    if unsure:
        told = f"holds {listed(unsure)}, which could be on either side of {cut:.10g}. Choose another cut-off."
        raise _Unusable("outcome_limit", told, Choice("Or drop those rows", {"na": {name: unsure}}))
    values = column.cells.cast(pl.Float64).to_numpy()
    known = ~np.isnan(values)
    y = values[known] >= cut
    if y.all() or not y.any():
        raise _Unusable(
            "one_outcome",
            f"runs from {values[known].min():.10g} to {values[known].max():.10g}, so "
            f"{'every' if y.any() else 'no'} patient is at least {cut:.10g}. Choose another cut-off.",
        )
    return Outcome(name, f"at least {cut:.10g}", f"under {cut:.10g}", known, y)


def _from_levels(column: TypedColumn, event: str | None) -> Outcome:
    name, distinct, real = column.name, Distinct(column.cells), set(map(level_key, column.hints.not_na))
    levels, aliases = (
        distinct.texts.to_list(),
        dict(column.rule.aliases) if isinstance(column.rule, LevelRule) else {},
    )
    rows = {level: int(count) for level, count in zip(levels, distinct.counts, strict=True) if count}
    rows = dict(sorted(rows.items(), key=lambda item: (-item[1], item[0])))
    if len(rows) == 1:
        raise _one_value(next(iter(rows)))
    chosen = _conventional(rows, aliases) if event is None else _named(event, rows, aliases)

    unknown = [level for level in rows if level != chosen and level_key(level) in NO_RESULT_WORDS - real]
    others = [level for level in rows if level != chosen and level not in unknown]
    if not others:
        raise _one_value(chosen)
    findings = []
    if unknown:
        lost = counted(sum(rows[level] for level in unknown), "row")
        message = f"{lost} whose outcome is {listed(unknown)} had no outcome to learn from."
        findings.append(Finding("unknown_outcome", "warning", name, message, [_as_non_events(name, unknown)]))
    if len(others) > 1:
        _refuse_slips(name, chosen, {level: rows[level] for level in (chosen, *others)}, real)
        rest = (
            listed(others, MOST_NAMED) if len(others) <= MOST_NAMED else f"all {len(others):,} other values"
        )
        findings.append(
            Finding("outcome_values", "warning", name, f"The event {chosen!r} was set against {rest}.")
        )
    known = np.array([level not in unknown for level in levels] + [False])[distinct.codes]
    y = np.array([level == chosen for level in levels] + [False])[distinct.codes[known]]
    return Outcome(
        name, chosen, others[0] if len(others) == 1 else f"not {chosen}", known, y, tuple(findings)
    )


def _named(event: str, rows: dict[str, int], aliases: dict[str, str]) -> str:
    spellings = {code: level for code, level in aliases.items() if level in rows}
    spellings |= {level_key(level): level for level in rows}
    for key in (level_key(event), comma_as_point(event)):
        if key in spellings:
            return spellings[key]
    raise _which_event(
        f"is never {event!r}. Its values are {listed(rows, MOST_NAMED)}.{suggest(event, list(rows)[:100])}",
        rows,
    )


def _conventional(rows: dict[str, int], aliases: dict[str, str]) -> str:
    if len(rows) > MOST_NAMED and any(level[-1].isdigit() for level in list(rows)[:MOST_NAMED]):
        told = f"has {len(rows):,} values ({listed(rows)}). If it is a measurement, give a cut-off."
        raise _Unusable(
            "which_event", told, Choice("Such as", {"event_at_least": plain_number(next(iter(rows))) or 1})
        )
    if len(rows) > 2:
        raise _which_event(
            f"has {len(rows):,} values ({listed(rows)}), and a risk model sets one against the rest.", rows
        )
    levels = {level_key(level): level for level in rows}
    for yes, no in YES_NO:
        if levels.keys() == {yes, no} and rows[levels[yes]] <= rows[levels[no]]:
            return levels[yes]
    codes = aliases | levels
    if {codes.get("0"), codes.get("1")} == set(rows):
        return codes["1"]
    counts = " and ".join(f"{level!r} ({counted(count, 'row')})" for level, count in rows.items())
    raise _which_event(f"is {counts}. Say which is the event whose risk you want.", rows)


def _which_event(told: str, rows: dict[str, int]) -> _Unusable:
    rarest_first = list(rows)[:MOST_NAMED][::-1]
    return _Unusable(
        "which_event", told, *(Choice(f"The event is {level!r}", {"event": level}) for level in rarest_first)
    )


def _one_value(value: str) -> _Unusable:
    return _Unusable(
        "one_outcome",
        f"has only one value, {value!r}. A model needs patients with the event and without it; if an empty cell "
        "means no event, fill those cells in.",
    )


def _as_non_events(name: str, values: list[str]) -> Choice:
    return Choice("Count them as non-events", {"not_na": {name: values}})


def _refuse_slips(name: str, event: str, rows: dict[str, int], real: set[str]) -> None:
    """A mistyped event would count as a non-event."""
    pairs = near_duplicates(rows).items() if len(rows) <= 100 else ()
    slips = [usual if slip == event else slip for slip, usual in pairs if event in (slip, usual)]
    if slips := [slip for slip in slips if level_key(slip) not in real]:
        told = f"holds {listed(slips)}, which looks like the event {event!r}. It is best to correct the file."
        raise _Unusable(
            "outcome_values",
            told,
            Choice("Drop those rows", {"na": {name: slips}}),
            _as_non_events(name, slips),
        )
