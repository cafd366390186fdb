"""Turning the outcome column into events and non-events."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from oddsmith.errors import InputError, suggest
from oddsmith.study.guards.spelling import near_duplicates
from oddsmith.tables.cells import NO_RESULT_WORDS, YES_NO, level_key
from oddsmith.tables.column import Column
from oddsmith.tables.distinct import Distinct
from oddsmith.tables.levels import comma_as_point
from oddsmith.tables.names import counted, listed, option, spelled
from oddsmith.tables.source import cells_of
from oddsmith.tables.table import ColumnInfo, Finding, Table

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


def as_outcome(column: Column, event_at_least: float | None) -> None:
    """Have a column read as an outcome should be: as numbers under a cut-off, and otherwise as levels."""
    column.kind = "categorical" if event_at_least is None else "numeric"


def read_outcome(
    table: Table,
    name: str,
    event: str | None = None,
    event_at_least: float | None = None,
    real: tuple[str, ...] = (),
) -> Outcome:
    """Find the events in the column `name`.

    1 is the event by convention, and so are yes and true where they are the minority. Otherwise `event`
    names it, against all other values, or `event_at_least` cuts a measurement. `real` holds the values
    that the user has confirmed as outcomes in their own right, although they look like gaps or slips.
    """
    cells, where = cells_of(table.frame, name), f"The outcome {name!r} in {table.name}"
    if event is not None and event_at_least is not None:
        raise InputError("Give --event or --event-at-least, not both.")
    if cells.null_count() == len(cells):
        wanted = "value" if event_at_least is None else "number; for categories, use --event"
        raise InputError(f"{where} is empty: no row has a {wanted}. Check --outcome.")
    if event_at_least is not None:
        return _from_measurement(cells, name, table.columns[name], event_at_least, where)
    return _from_levels(cells, name, table.columns[name], event, set(map(level_key, real)), where)


def _from_measurement(cells: pl.Series, name: str, info: ColumnInfo, cut: float, where: str) -> Outcome:
    if not cells.dtype.is_numeric():
        raise InputError(f"{where} does not hold numbers, so --event-at-least cannot cut it. Use --event.")
    unsure = [f"<{info.below:.10g}"] if info.below is not None and info.below > cut else []
    unsure += [f">{info.above:.10g}"] if info.above is not None and info.above < cut else []
    if unsure:
        raise InputError(
            f"{where} holds {listed(unsure)}, which could be on either side of {cut:.10g}. Choose another "
            f"--event-at-least, or drop those rows with {option('--na', *unsure, column=name)}."
        )
    values = cells.cast(pl.Float64).to_numpy()
    known = ~np.isnan(values)
    y = values[known] >= cut
    if y.all() or not y.any():
        raise InputError(
            f"{where} runs from {values[known].min():.10g} to {values[known].max():.10g}, so "
            f"{'every' if y.any() else 'no'} patient is at least {cut:.10g}. Choose another --event-at-least."
        )
    return Outcome(name, f"at least {cut:.10g}", f"under {cut:.10g}", known, y)


def _from_levels(
    cells: pl.Series, name: str, info: ColumnInfo, event: str | None, real: set[str], where: str
) -> Outcome:
    distinct = Distinct.of(cells)
    levels = distinct.texts.to_list()
    if not isinstance(cells.dtype, pl.Enum):
        levels = [level_key(level) if cells.dtype.is_numeric() else level for level in levels]
    rows = {level: int(count) for level, count in zip(levels, distinct.counts, strict=True) if count}
    rows = dict(sorted(rows.items(), key=lambda item: (-item[1], item[0])))
    chosen = _conventional(rows, info, where) if event is None else _named(event, rows, info, where)

    unknown = [level for level in rows if level != chosen and level_key(level) in NO_RESULT_WORDS - real]
    others = [level for level in rows if level != chosen and level not in unknown]
    if not others:
        raise _one_value(where, chosen)
    findings = []
    if unknown:
        message = (
            f"{counted(sum(map(rows.__getitem__, unknown)), 'row')} whose outcome is {listed(unknown)} had "
            f"no outcome to learn from. "
            f"{option('--not-na', *unknown, column=name)} counts them as non-events."
        )
        findings.append(Finding("warning", name, message))
    if len(others) > 1:
        _refuse_slips(name, chosen, {level: rows[level] for level in (chosen, *others)}, real, where)
        rest = (
            listed(others, MOST_NAMED) if len(others) <= MOST_NAMED else f"all {len(others):,} other values"
        )
        findings.append(Finding("warning", name, f"The event {chosen!r} was set against {rest}."))
    known = np.array([level not in unknown for level in levels] + [False])[distinct.codes]
    y = np.array([level == chosen for level in levels] + [False])[distinct.codes[known]]
    return Outcome(
        name, chosen, others[0] if len(others) == 1 else f"not {chosen}", known, y, tuple(findings)
    )


def _named(event: str, rows: dict[str, int], info: ColumnInfo, where: str) -> str:
    spellings = {code: level for code, level in info.aliases.items() if level in rows}
    spellings |= {level_key(level): level for level in rows}
    for key in (level_key(event), comma_as_point(event)):
        if key in spellings:
            return spellings[key]
    if len(rows) == 1:
        raise _one_value(where, next(iter(rows)))
    hint = suggest(event, list(rows)[:100]) or " Give one of them as --event."
    raise InputError(f"{where} is never {event!r}. Its values are {listed(rows, MOST_NAMED)}.{hint}")


def _conventional(rows: dict[str, int], info: ColumnInfo, where: str) -> str:
    if len(rows) == 1:
        raise _one_value(where, next(iter(rows)))
    example = spelled("--event", list(rows)[-1])
    if len(rows) > 2:
        measured = len(rows) > MOST_NAMED and any(level[-1].isdigit() for level in list(rows)[:MOST_NAMED])
        raise InputError(
            f"{where} has {len(rows):,} values ({listed(rows)}), and a risk model needs two. "
            + ("If it is a measurement, cut it with --event-at-least; --event" if measured else example)
            + " sets one value against the rest."
        )
    levels = {level_key(level): level for level in rows}
    for yes, no in YES_NO:
        if levels.keys() == {yes, no} and rows[levels[yes]] <= rows[levels[no]]:
            return levels[yes]
    codes = info.aliases | levels
    if {codes.get("0"), codes.get("1")} == set(rows):
        return codes["1"]
    counts = " and ".join(f"{level!r} ({counted(count, 'row')})" for level, count in rows.items())
    raise InputError(f"{where} is {counts}. Say which is the event whose risk you want, as in {example}.")


def _one_value(where: str, value: str) -> InputError:
    return InputError(
        f"{where} has only one value, {value!r}. A model needs patients with the event and without it; if "
        "an empty cell means no event, fill those cells in."
    )


def _refuse_slips(name: str, event: str, rows: dict[str, int], real: set[str], where: str) -> None:
    """A mistyped event would count as a non-event."""
    pairs = near_duplicates(rows).items() if len(rows) <= 100 else ()
    slips = [usual if slip == event else slip for slip, usual in pairs if event in (slip, usual)]
    if slips := [slip for slip in slips if level_key(slip) not in real]:
        raise InputError(
            f"{where} holds {listed(slips)}, which looks like the event {event!r}. Correct the file, or drop "
            f"those rows with {option('--na', *slips, column=name)}, or count them as non-events with "
            f"{option('--not-na', *slips, column=name)}."
        )
