"""From an outcome and a time to the outcome by a horizon, and what each row then weighs."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from oddsmith.cohorts.answers import EMPTY, NON_EVENT, OTHERS, UNKNOWN, what_values_mean
from oddsmith.cohorts.design import DesignOptions
from oddsmith.cohorts.guards.spelling import near_duplicates
from oddsmith.cohorts.outcome import Definition, Outcome
from oddsmith.encoding.columns import Numeric, Plain
from oddsmith.errors import InputError, suggest
from oddsmith.findings import Choice, Finding, unsettled
from oddsmith.inputs.codes import GAP
from oddsmith.inputs.dataset import Dataset, TypedColumn
from oddsmith.inputs.rules import LevelRule
from oddsmith.model.derivations import Derivation, Horizon
from oddsmith.resampling.censoring import (
    CENSORED,
    COMPETING,
    EVENT,
    FEWEST_CENSORED,
    FEWEST_FOLLOWED,
    FollowUp,
)
from oddsmith.resampling.weights import Weighting
from oddsmith.tables.cells import level_key
from oddsmith.tables.distinct import Distinct
from oddsmith.tables.names import counted, listed

DAYS_IN = {"hours": 1 / 24, "days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
SMALLEST_SHARE_FOLLOWED = 0.1
"""Of the patients who could have reached the horizon. Below it, each who did stands for over ten."""


def with_censoring(wanted: Definition, design: DesignOptions) -> Definition:
    """Once there are times, no other value of the outcome needs explaining."""
    if not design.follow_up:
        if design.horizon or design.competing:
            raise InputError("--horizon and --competing need --follow-up, the column of follow-up times.")
        return wanted
    others = {OTHERS: NON_EVENT} if wanted.at_least is None else {}
    return replace(wanted, answers={**others, EMPTY: NON_EVENT, **wanted.answers})


def followed(outcome: Outcome, table: Dataset, design: DesignOptions, wanted: Definition) -> Outcome:
    """Whether each patient ever had the event. One with a time and no outcome was censored, and is kept."""
    if not design.follow_up:
        return outcome
    column, events = table.columns[outcome.name], np.zeros(table.rows, bool)
    events[outcome.known] = outcome.y
    times = numbers(table, design.follow_up, "--follow-up")
    if (times < 0).any():
        raise InputError(
            f"{design.follow_up!r} (--follow-up) is negative in {counted(int((times < 0).sum()), 'row')} of "
            f"{table.name}. Correct them, or declare a missing code with --na."
        )
    for value in design.competing:
        if not _rows_with(column, [value]).any():
            levels = Distinct(column.cells).texts.head(100).to_list()
            raise InputError(
                f"The outcome {column.name!r} is never {value!r} (--competing). "
                f"Its values are {listed(levels, 10)}.{suggest(value, levels)}"
            )
    if ((competing := _rows_with(column, design.competing)) & events).any():
        raise InputError(f"--competing names the event itself in {column.name!r}. Name another value.")
    known = ~np.isnan(times) & (competing | ~_said_unknown(column, outcome, wanted))
    censored = known & ~events & ~competing
    distinct, findings = Distinct(column.cells.filter(censored)), []
    values = distinct.texts.filter(distinct.counts > 0).to_list() if column.kind == "category" else []
    _ask_about_misspelt_events(column, outcome.event, values, table.name)
    if len(values) > 1:
        named = list(filter(outcome.nameable, values))[:6]
        more = [counted(len(values) - len(named), "other value")] * (len(named) < len(values))
        shown = listed([*map(repr, named), *more], 7, quoted=False)
        message = f"In the outcome, {shown} all count as censored: they could still have the event."
        choices = [Choice(f"{value!r} rules the event out", {"competing": [value]}) for value in named]
        findings.append(Finding("censored_values", "warning", column.name, message, choices))
    if blank := int((censored & column.cells.is_null().to_numpy()).sum()):
        message = f"{counted(blank, 'row')} with a follow-up time and no outcome counted as censored."
        findings.append(Finding("blank_censored", "note", column.name, message))
    if timeless := int(np.isnan(times).sum()):
        message = f"{counted(timeless, 'row')} had no follow-up time, and so no outcome."
        findings.append(Finding("no_follow_up", "warning", design.follow_up, message))
    if not events[known].any() or not (known & ~events).any():
        raise InputError(
            f"{design.follow_up!r} (--follow-up) needs a time both for patients with the event and for those "
            "without it: the time of their last contact."
        )
    non_event = outcome.non_event if len(values) == 1 and not design.competing else f"not {outcome.event}"
    return replace(
        outcome,
        non_event=non_event,
        known=known,
        y=events[known],
        findings=tuple(findings),
        answers={value: own for value, own in outcome.answers.items() if own != NON_EVENT},
    )


def _said_unknown(column: TypedColumn, outcome: Outcome, wanted: Definition) -> np.ndarray:
    """The rows that the user asked to leave out. Any other row with no outcome was censored."""
    keys = [value for value, meaning in wanted.answers.items() if meaning == UNKNOWN]
    # Among numbers, the reader has made a gap of each wording that means unknown.
    gaps = any(key.startswith(EMPTY) or wanted.at_least is not None for key in keys)
    asked = np.where(column.cells.is_null().to_numpy(), gaps, OTHERS in keys)
    return _rows_with(column, keys) | (asked & ~outcome.known)


def _ask_about_misspelt_events(column: TypedColumn, event: str, censored: Sequence[str], file: str) -> None:
    if not censored:
        return
    distinct, settled = Distinct(column.cells), set(map(level_key, column.hints.not_na))
    rows = distinct.rows_by_text(distinct.counts > 0)
    slips = {
        slip: rows[slip]
        for slip, usual in near_duplicates(rows).items()
        if usual == event and slip in censored and level_key(slip) not in settled
    }
    if slips:
        # A misspelling of the event says nothing of a patient, however rare it is.
        stops = what_values_mean(column.name, slips, f"which looks like {event!r}", {}, lambda _: True)
        raise unsettled(file, list(stops))


def weigh(
    table: Dataset, outcome: str, events: np.ndarray, predictors: Sequence[Plain], design: DesignOptions
) -> tuple[np.ndarray, Weighting]:
    """The outcome to model, which is false for a patient who was lost, and the rows' weights."""
    sampling = _sampling(table, design.weights) if design.weights else None
    if not design.follow_up:
        return events, Weighting(sampling)
    competing = _rows_with(table.columns[outcome], design.competing)
    times = numbers(table, design.follow_up, "--follow-up")
    endings = np.where(events, EVENT, np.where(competing, COMPETING, CENSORED))
    follow_up = FollowUp(times, endings, design.horizon or np.inf)
    y = events & (times <= follow_up.horizon)
    _ask_for_a_horizon(follow_up, y, table, design.follow_up)
    follow_up = replace(follow_up, predictors=_standardised(predictors, int(follow_up.lost.sum())))
    return y, Weighting(sampling, follow_up)


def numbers(table: Dataset, name: str, flag: str) -> np.ndarray:
    column = table.columns[name]
    if column.kind == "date":
        raise InputError(
            f"{name!r} ({flag}) holds dates. Work out a length of time, as in --derive 'days=days(start, end)'."
        )
    if column.kind != "number" or column.unread:
        stray = f" It holds {listed(column.unread, 3)}." if column.unread else ""
        raise InputError(f"{name!r} ({flag}) must hold only numbers.{stray}")
    return column.cells.cast(pl.Float64).to_numpy()


def horizon_of(
    table: Dataset, outcome: str, design: DesignOptions, derivations: Sequence[Derivation]
) -> Horizon | None:
    if not design.follow_up or not design.horizon:
        return None
    unit = time_unit(table.columns[design.follow_up], derivations)
    competing = tuple(_level(table.columns[outcome], value) for value in design.competing)
    return Horizon(follow_up=design.follow_up, time=design.horizon, unit=unit, competing=competing)


def remembered_horizon(horizon: Horizon, column: TypedColumn, given: float | None) -> float:
    """A model's horizon, in the unit of a new file's column."""
    unit = time_unit(column, ())
    if not (unit and horizon.unit):
        return given or horizon.time
    time = horizon.time if unit == horizon.unit else horizon.time * DAYS_IN[horizon.unit] / DAYS_IN[unit]
    if given and abs(given / time - 1) > 0.01:
        raise InputError(
            f"The model gives the risk by {horizon_phrase(horizon)}, so it cannot be tested by {given:g} {unit}."
        )
    return given or float(f"{time:.10g}")


def time_unit(column: TypedColumn, derivations: Sequence[Derivation]) -> str | None:
    """From its cells, from its name, or from the function that made it."""
    expression = next((step.expression for step in derivations if step.name == column.name), "")
    for text in (
        column.unit or "",
        column.label or "",
        column.name,
        *re.findall(r"^(\w+)\([^()]*\)$", expression),
    ):
        words = {word.lower().removesuffix("s") + "s" for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", text)}
        if len(units := words & set(DAYS_IN)) == 1:
            return units.pop()
    return None


def plain_time(horizon: Horizon) -> tuple[str, float]:
    """The unit in which a horizon is a round number, and how many of the column's units make one."""
    if horizon.unit is None:
        return "", 1.0
    years = horizon.time * DAYS_IN[horizon.unit] / DAYS_IN["years"]
    if round(years) and abs(years / round(years) - 1) < 0.001:
        return "years", horizon.time / round(years)
    return horizon.unit, 1.0


def horizon_phrase(horizon: Horizon) -> str:
    """
    >>> horizon_phrase(Horizon(follow_up="days", time=1826.25, unit="days"))
    '5 years'
    """
    unit, per_unit = plain_time(horizon)
    time = f"{horizon.time / per_unit:.10g}"
    return (
        f"{time} {unit.removesuffix('s') if time == '1' else unit}" if unit else f"{horizon.follow_up} {time}"
    )


def _level(column: TypedColumn, value: str) -> str:
    """The label, where the user gave its code."""
    return column.rule.aliases.get(level_key(value), value) if isinstance(column.rule, LevelRule) else value


def _rows_with(column: TypedColumn, values: Sequence[str]) -> np.ndarray:
    if not values:
        return np.zeros(len(column.cells), bool)
    return Distinct(column.cells).rows_with([level_key(_level(column, value)) for value in values])


def _sampling(table: Dataset, name: str) -> np.ndarray:
    weights = numbers(table, name, "--weights")
    if unusable := int((~(weights > 0)).sum()):
        raise InputError(
            f"{name!r} (--weights) is empty, zero or negative in {counted(unusable, 'row')} of {table.name}. "
            "Every row needs a weight above 0; leave the others out with --where."
        )
    return weights / weights.mean()


def _ask_for_a_horizon(follow_up: FollowUp, y: np.ndarray, table: Dataset, name: str) -> None:
    times, ones = follow_up.times, np.ones(len(y))
    reached = int((times >= follow_up.horizon).sum())
    if np.isinf(follow_up.horizon):
        told = "By what time is the risk wanted?"
    elif not y.any():
        told = (
            f"No patient had the event by {follow_up.horizon:.10g}. Is the horizon in the unit of {name!r}?"
        )
    elif follow_up.lost.any() and (
        reached < FEWEST_FOLLOWED or follow_up.weights(ones).max() > 1 / SMALLEST_SHARE_FOLLOWED
    ):
        told = (
            f"Only {counted(reached, 'patient')} stayed in follow-up until {follow_up.horizon:.10g}: too few to stand "
            "for those who were lost. Can the risk be for an earlier time?"
        )
    else:
        return
    unended = times[follow_up.endings == CENSORED]
    offers = np.quantile(unended if len(unended) else times, [0.5, 0.25])
    rounded = dict.fromkeys(float(f"{0.95 * time:.2g}") for time in offers if time > 0)
    choices = [Choice(f"By {time:g}", {"horizon": time}) for time in rounded]
    message = f"{name!r} runs to {times.max():.3g}. {told}" if np.isinf(follow_up.horizon) else told
    raise unsettled(table.name, [Finding("horizon", "stop", name, message, choices)])


def _standardised(columns: Sequence[Plain], lost: int) -> np.ndarray | None:
    """What censoring may depend on; None where too few were lost to tell."""
    rows: list[np.ndarray] = []
    for column in columns:
        if isinstance(column, Numeric):
            gaps = np.isnan(column.values)
            rows += (
                [np.where(gaps, 0.0, column.values - np.nanmean(column.values)), gaps]
                if not gaps.all()
                else []
            )
        else:
            rows += [column.codes == code for code in (GAP, *range(1, len(column.levels)))]
        if FEWEST_CENSORED * (len(rows) - len(columns)) > lost:
            return None
    varied = np.array([row for row in rows if row.min() != row.max()], float)
    if not len(varied):
        return None
    return (varied - varied.mean(axis=1, keepdims=True)) / varied.std(axis=1, keepdims=True)
