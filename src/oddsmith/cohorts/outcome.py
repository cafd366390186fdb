"""Turning the outcome column into events and non-events."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from oddsmith.cohorts.answers import (
    EMPTY,
    EVENT,
    NON_EVENT,
    OTHERS,
    UNKNOWN,
    Nameable,
    empty_where,
    nameable_among,
    what_values_mean,
)
from oddsmith.cohorts.rare_text import Patients
from oddsmith.errors import InputError, suggest
from oddsmith.findings import Choice, Finding, unsettled
from oddsmith.inputs.dataset import Dataset, TypedColumn
from oddsmith.inputs.hints import Hints
from oddsmith.inputs.read import learn_table
from oddsmith.inputs.rules import LevelRule, NumberRule
from oddsmith.tables.cells import NO_RESULT_WORDS, YES_NO, comma_as_point, level_key, plain_number
from oddsmith.tables.distinct import Distinct, as_text
from oddsmith.tables.names import counted, listed, matching
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.source import Source, cells_of

MOST_NAMED = 10
_OPPOSITES = dict((*YES_NO, ("1", "0")))


@dataclass(frozen=True)
class Definition:
    """What makes a row an event. 1 does by convention, and so do yes and true where they are the minority."""

    name: str
    event: str | None
    at_least: float | None
    answers: Mapping[str, str]
    """What further values mean."""

    def hints(self, hints: Hints) -> Hints:
        """Have the column read as numbers under a cut-off, and otherwise as levels."""
        if self.event is not None and self.at_least is not None:
            raise InputError("Give --event or --event-at-least, not both.")
        if self.at_least is None:
            if any(plain_number(meaning) is not None for meaning in self.answers.values()):
                raise InputError("--outcome-as can give a number only with --event-at-least.")
            return replace(hints, kind="categorical", not_na=(*hints.not_na, *self.answers))
        unknown = [value for value, meaning in self.answers.items() if meaning == UNKNOWN]
        words = {value: self.number(own) for value, own in self.answers.items() if own != UNKNOWN}
        return replace(hints, kind="numeric", na=(*hints.na, *unknown), words={**hints.words, **words})

    def number(self, meaning: str) -> float:
        """A value that lies on the side of the cut-off that is meant; levels count as 0 and 1."""
        cut = 1.0 if self.at_least is None else self.at_least
        sides = {EVENT: cut, NON_EVENT: float(np.nextafter(cut, -np.inf)), UNKNOWN: np.nan}
        return sides[meaning] if meaning in sides else float(meaning)


@dataclass(frozen=True)
class Outcome:
    name: str
    event: str
    non_event: str
    known: np.ndarray
    """Which of the table's rows have an outcome."""
    y: np.ndarray
    """For each of those rows, whether it had the event."""
    nameable: Nameable
    """Whether a value of the outcome may go into a file."""
    findings: tuple[Finding, ...] = ()
    answers: Mapping[str, str] = field(default_factory=dict)
    """What further values meant, for a model to remember."""


@dataclass(frozen=True)
class _Values:
    """Each row's outcome as `Definition.number` gives it, or NaN."""

    numbers: np.ndarray
    event: str
    non_event: str
    answers: Mapping[str, str]
    findings: tuple[Finding, ...] = ()


class _Unusable(Exception):
    """Its arguments are a code, the rest of a sentence that starts with the outcome's name, and any choices."""


def read_outcome(
    source: Source, table: Dataset, wanted: Definition, options: ReadOptions, patients: Patients
) -> Outcome:
    """`table` was read from `source` with the definition's hints. Raises rather than guess at any row."""
    column, cut = table.columns[wanted.name], wanted.at_least
    nameable = nameable_among(
        lambda: Distinct(column.cells if cut is None else _texts(source, wanted.name), patients())
    )
    if column.unread and OTHERS in wanted.answers:
        hints = replace(wanted, answers=dict.fromkeys(column.unread, wanted.answers[OTHERS])).hints(
            column.hints
        )
        column = replace(learn_table(source, {column.name: hints}, options).columns[column.name], unread={})
        given_rows = table.columns[wanted.name].unread
    else:
        given_rows = {}
    try:
        if not column.cells.count() and not column.unread:
            raise _Unusable("no_outcome", f"is empty: no row has a {'value' if cut is None else 'number'}.")
        values = (
            _from_levels(column, table.name, wanted, nameable)
            if cut is None
            else _from_measurement(column, table.name, wanted, cut, given_rows, nameable)
        )
        numbers = _with_empty_cells(values.numbers, source, table, wanted)
        known = ~np.isnan(numbers)
        y = numbers[known] >= wanted.number(EVENT)
        if cut is None and (y.all() or not y.any()):
            raise _one_value(values.event, has_gaps=not known.all() and EMPTY not in wanted.answers)
        if y.all() or not y.any():
            told = f"{'every' if y.any() else 'no'} patient is {values.event}. Choose another cut-off."
            raise _Unusable(
                "one_outcome", f"runs from {np.nanmin(numbers):.10g} to {np.nanmax(numbers):.10g}, so {told}"
            )
    except _Unusable as error:
        code, told, *choices = error.args
        stop = Finding(code, "stop", column.name, f"The outcome {column.name!r} {told}", choices)
        raise unsettled(table.name, [stop]) from None
    answers = {value: own for value, own in {**values.answers, **wanted.answers}.items() if value != OTHERS}
    findings = list(values.findings)
    if answers and answers != {values.non_event: NON_EVENT}:
        meanings = "; ".join(f"{value!r} as {own}" for value, own in list(answers.items())[:MOST_NAMED])
        findings.append(
            Finding("outcome_values", "note", column.name, f"In the outcome, we counted {meanings}.")
        )
    return Outcome(column.name, values.event, values.non_event, known, y, nameable, tuple(findings), answers)


def about_outcome(column: TypedColumn) -> list[Finding]:
    """The reader's findings that still hold once every value has its meaning, and that quote none."""
    return [f for f in column.findings if f.code not in ("unreadable_numbers", "spellings_joined")]


def _texts(source: Source, name: str) -> pl.Series:
    return pl.concat(as_text(cells_of(batch, name)) for batch in source.batches())


def _with_empty_cells(numbers: np.ndarray, source: Source, table: Dataset, wanted: Definition) -> np.ndarray:
    """Fill in the cells that hold nothing at all, where the user said what that means."""
    answers = {key: own for key, own in wanted.answers.items() if key.startswith(EMPTY)}
    if set(answers.values()) <= {UNKNOWN} or not np.isnan(numbers).any():
        return numbers
    texts = _texts(source, wanted.name)
    empty, numbers = texts.str.strip_chars().fill_null("").is_in(["", "NaN"]).to_numpy(), numbers.copy()
    for key in sorted(answers, key=len):
        rows = empty if key == EMPTY else empty & _rows_meant(key, table)
        numbers[rows] = wanted.number(answers[key])
    return numbers


def _rows_meant(key: str, table: Dataset) -> np.ndarray:
    rest = key.removeprefix(EMPTY).strip()
    for at in (at for at, mark in enumerate(rest) if mark == ":"):
        for name in matching(rest[:at], list(table.columns)):
            return Distinct(table.columns[name].cells).rows_with([level_key(rest[at + 1 :])])
    raise InputError(
        f"{table.name} has no column for {key!r} (--outcome-as), which says what an empty outcome means. "
        f"Write it as {empty_where('COLUMN', 'LEVEL')!r}, and keep that column in the file."
    )


def _from_measurement(
    column: TypedColumn,
    file: str,
    wanted: Definition,
    cut: float,
    others: Mapping[str, int],
    nameable: Nameable,
) -> _Values:
    name, rule = column.name, column.rule
    if not isinstance(rule, NumberRule) or not column.cells.count():
        raise _Unusable(
            "outcome_not_measured", "does not hold numbers, so it has no cut-off. Name the event instead."
        )
    if column.unread:
        beside = "which could not be read as a number"
        raise unsettled(
            file, list(what_values_mean(name, column.unread, beside, {}, nameable, measured=True))
        )
    if unsure := rule.limits_across(cut):
        told = f"holds {listed(unsure)}, which could be on either side of {cut:.10g}. Choose another cut-off."
        raise _Unusable("outcome_limit", told, Choice("Or drop those rows", {"na": {name: unsure}}))
    answers = {value: wanted.answers[OTHERS] for value in others if nameable(value)}
    return _Values(
        column.cells.cast(pl.Float64).to_numpy(), f"at least {cut:.10g}", f"under {cut:.10g}", answers
    )


def _from_levels(column: TypedColumn, file: str, wanted: Definition, nameable: Nameable) -> _Values:
    name, distinct = column.name, Distinct(column.cells)
    levels = distinct.texts.to_list()
    aliases = dict(column.rule.aliases) if isinstance(column.rule, LevelRule) else {}
    rows = {level: int(count) for level, count in zip(levels, distinct.counts, strict=True) if count}
    rows = dict(sorted(rows.items(), key=lambda item: (-item[1], item[0])))
    said = dict.fromkeys(map(level_key, column.hints.not_na), NON_EVENT)
    said |= {level_key(aliases.get(level_key(value), value)): own for value, own in wanted.answers.items()}
    meant = {level: said[level_key(level)] for level in rows if level_key(level) in said}
    unknown = [level for level in rows if level not in meant and level_key(level) in NO_RESULT_WORDS]

    if wanted.event is None:
        open_rows = {
            level: n for level, n in rows.items() if level not in unknown and meant.get(level) != UNKNOWN
        }
        chosen = _conventional(open_rows or rows, aliases)
    else:
        chosen = _named(wanted.event, rows, aliases)
    unknown = [level for level in unknown if level != chosen]
    meant |= dict.fromkeys(unknown, UNKNOWN) | {chosen: EVENT}
    meant |= _further(name, file, chosen, rows, meant, wanted.answers.get(OTHERS), nameable)

    findings = []
    if unknown:
        lost = counted(sum(rows[level] for level in unknown), "row")
        message = f"{lost} whose outcome is {listed(unknown)} had no outcome to learn from."
        choice = Choice("Count them as non-events", {"outcome_as": dict.fromkeys(unknown, NON_EVENT)})
        findings.append(Finding("unknown_outcome", "warning", name, message, [choice]))
    further = [level for level in rows if level != chosen and level not in unknown]
    others = [level for level in rows if meant[level] == NON_EVENT]
    return _Values(
        np.array([wanted.number(meant.get(level, UNKNOWN)) for level in levels] + [np.nan])[distinct.codes],
        chosen,
        others[0] if len(others) == 1 else f"not {chosen}",
        {level: meant[level] for level in further if len(further) > 1 and nameable(level)},
        tuple(findings),
    )


def _further(
    name: str,
    file: str,
    event: str,
    rows: dict[str, int],
    meant: dict[str, str],
    others: str | None,
    nameable: Nameable,
) -> dict[str, str]:
    """What the values that are not yet `meant` mean. Only the event's opposite, or a lone rival, is not asked."""
    found = {
        v: NON_EVENT for v in rows if v not in meant and level_key(v) == _OPPOSITES.get(level_key(event))
    }
    left = {value: count for value, count in rows.items() if value not in meant and value not in found}
    lacks_non_event = not found and all(
        own != NON_EVENT or level_key(v) in NO_RESULT_WORDS for v, own in meant.items()
    )
    if lacks_non_event and len(left) == 1:
        return dict.fromkeys(left, NON_EVENT)
    if others or not left:
        return found | dict.fromkeys(left, others or UNKNOWN)
    beside, settled = f"beside the event {event!r}", {}
    if lacks_non_event:
        usual = next((value for value in left if value.strip("-89")), next(iter(left)))
        beside, settled = f"{beside} and the likely non-event {usual!r}", {usual: NON_EVENT}
        del left[usual]
    raise unsettled(file, list(what_values_mean(name, left, beside, settled, nameable)))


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
    if len(rows) == 1:
        return next(iter(rows))
    if len(rows) > MOST_NAMED and any(level[-1].isdigit() for level in list(rows)[:MOST_NAMED]):
        told = f"has {len(rows):,} values ({listed(rows)}). If it is a measurement, give a cut-off."
        numbers = sorted(number for number in map(plain_number, rows) if number is not None) or [1]
        raise _Unusable(
            "which_event", told, Choice("Such as", {"event_at_least": numbers[len(numbers) // 2]})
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
    """A yes comes first, then the rarer of the two main values, and then any others."""
    common = list(rows)[:MOST_NAMED]
    main = [level for level in common if level_key(level) not in NO_RESULT_WORDS][:2]
    yes = [level for level in common if _OPPOSITES.get(level_key(level)) in set(map(level_key, common))]
    levels = dict.fromkeys([*yes, *main[::-1], *common])
    return _Unusable(
        "which_event", told, *(Choice(f"The event is {own!r}", {"event": own}) for own in levels)
    )


def _one_value(value: str, *, has_gaps: bool) -> _Unusable:
    told = f"has only one value, {value!r}. A model needs patients with the event and without it."
    choice = Choice("An empty cell means no event", {"outcome_as": {EMPTY: NON_EVENT}})
    return _Unusable("one_outcome", told, *([choice] if has_gaps else []))
