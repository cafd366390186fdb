"""What a saved model must know of its inputs, in order to notice a patient unlike those it was trained on."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np

from oddsmith.encoding.columns import Categorical, Numeric, Plain
from oddsmith.encoding.frame import Frame, unbinned
from oddsmith.encoding.levels import FEWEST_GAPS, learn_grouping
from oddsmith.inputs.rules import LevelRule, NumberRule, Rule
from oddsmith.methods.catalogue import METHODS
from oddsmith.methods.training import Fit
from oddsmith.model.inputs import CategoricalInput, Input, NumericInput
from oddsmith.model.terms import Term
from oddsmith.numerics.quantiles import median
from oddsmith.tables.cells import FEWEST_TO_QUOTE, level_key, plain_number

LONGEST_COUNT = 20
"""Whole numbers in a range this short are counts or scores, which are rounded by ones."""


def describe_inputs(
    method: str,
    fit: Fit,
    frame: Frame,
    rules: Mapping[str, Rule | None],
    labels: Mapping[str, str],
    units: Mapping[str, str],
) -> tuple[list[Input], list[float]]:
    """The inputs that the terms use, and each term's mean contribution."""
    total = fit.log_odds(frame)
    total = total - total.mean()
    variance, means, shares = total @ total, [], dict[str, float]()
    for term in fit.terms:
        own = term.contribution(frame.arrays)
        means.append(float(own.mean()))
        own -= means[-1]
        # The first share counts what a term has in common with others; the second, one that others cancel.
        share = max(own @ total, own @ own) / variance if variance > 1e-12 * frame.rows else 0.0
        for name in term.inputs:
            shares[name] = shares.get(name, 0.0) + float(share)
    inputs, terms = [], dict[str, list[Term]]()
    for term in fit.terms:
        for name in term.inputs:
            terms.setdefault(name, []).append(term)
    own_effect = {row.column for row in fit.details.coefficients if row.kind == "gap"}
    for column in map(unbinned, frame.plain):
        if column.name in shares:
            rule = rules[column.name]
            rule = replace(rule, unit=units.get(column.name)) if isinstance(rule, NumberRule) else rule
            hidden = shares[column.name] if len(column.gaps) < FEWEST_GAPS else 0.0
            inputs.append(
                describe_input(
                    column,
                    frame,
                    rule,
                    labels.get(column.name),
                    _gap_rule(method, terms[column.name], column.name in own_effect),
                    hidden,
                )
            )
    return inputs, means


def describe_input(
    column: Plain,
    frame: Frame,
    rule: Rule | None,
    label: str | None = None,
    gap_rule: str = "nothing",
    hidden: float = 0.0,
) -> Input:
    common = {
        "name": column.name,
        "label": label,
        "na": _codes(rule) if rule else (),
        "na_ranges": rule.na_ranges if rule else (),
        "gap_share": len(column.gaps) / frame.rows,
        "gap_rule": gap_rule,
        "hidden_variance": hidden,
    }
    if isinstance(column, Numeric):
        return _number(column, frame, cast(NumberRule, rule), common)
    return _levels(column, frame, cast(LevelRule, rule), common)


def plausible_range(low: float, high: float, *, two_valued: bool) -> tuple[float, float]:
    """Beyond these, a number more likely has another unit or coding than an unusual patient.

    They lie one whole range outside the training range. A measure that was never negative cannot become
    so, and one that kept well clear of zero cannot fall under a third of its least value.
    """
    if two_valued:
        return low, high
    floor = low / 3 if low > high / 20 else 0.0
    return (max(2 * low - high, floor) if low >= 0 else 2 * low - high), 2 * high - low


def _gap_rule(method: str, own: list[Term], has_effect: bool) -> str:
    if any(term.fill for term in own):
        return "regression"
    if not METHODS[method].adjusted:
        return "nothing"
    if has_effect:
        return "own effect"
    return "median" if own[0].kind in ("linear", "spline") else "average"


def _codes(rule: Rule) -> tuple[str, ...]:
    """The missing codes, but for those that a declared range covers."""
    return tuple(
        code
        for code in rule.na
        if (number := plain_number(code)) is None or not any(a <= number <= b for a, b in rule.na_ranges)
    )


def public_range(known: np.ndarray, patients: np.ndarray | None) -> tuple[float, float, float]:
    """The least value, the median and the greatest, as round numbers that give away nobody's value.

    An end moves outward unless it is 0, or is round already and several patients have it.
    """

    def shared(value: float) -> bool:
        held = known == value
        holders = np.count_nonzero(held) if patients is None else len(np.unique(patients[held]))
        return bool(holders >= FEWEST_TO_QUOTE)

    low, middle, high = float(known.min()), median(known), float(known.max())
    whole = bool((known == np.rint(known)).all())
    if ((known == low) | (known == high)).all() and (
        (whole and high - low <= 1) or (shared(low) and shared(high))
    ):
        return low, middle, high  # Two codes, such as 0 and 1.

    def step(size: float) -> float:
        return max(_round_step(size), 1.0) if whole else _round_step(size)

    def outward(end: float, way: int) -> float:
        # An end near zero stays clear of it, so that a skewed measure keeps a floor.
        size = (high - low) / (LONGEST_COUNT if whole and high - low <= LONGEST_COUNT else 10) or abs(
            end
        ) / 10
        unit = step(min(size, abs(end) / 2)) if end else 1.0
        steps = way * end / unit
        on_a_step = _multiple(way * round(steps), unit) == end
        if on_a_step and (not end or shared(end)):
            return end
        moved = _multiple(way * (round(steps) + 1 if on_a_step else math.ceil(steps)), unit)
        return moved if way * moved > way * end else _multiple(way * (math.ceil(steps) + 1), unit)

    if not shared(middle):
        unit = step(min((high - low) / 50, abs(middle) / 10) or 1.0)
        middle = _multiple(round(middle / unit), unit)
    low, high = min(outward(low, -1), low), max(outward(high, 1), high)
    return low, min(max(middle, low), high), high


def _round_step(size: float) -> float:
    """The largest of 1, 2 or 5 times a power of ten that is at most `size`."""
    power = 10.0 ** math.floor(math.log10(max(size, 1e-300)))
    return power * next((digit for digit in (5, 2) if digit * power <= size), 1)


def _multiple(steps: int, unit: float) -> float:
    return float(f"{steps * unit:.15g}") + 0.0


def _number(column: Numeric, frame: Frame, rule: NumberRule, common: dict[str, Any]) -> Input:
    known = np.delete(column.values, column.gaps)
    low, middle, high = public_range(
        known, None if frame.groups is None else np.delete(frame.groups, column.gaps)
    )
    lowest, highest = plausible_range(low, high, two_valued=bool(((known == low) | (known == high)).all()))
    summary = {"mean": known.mean(), "sd": known.std(ddof=1) if len(known) > 1 else 0.0, "median": middle}
    return NumericInput(
        **common,
        **summary,
        unit=rule.unit,
        percent=rule.percent,
        words=dict(rule.words),
        low=low,
        high=high,
        plausible_low=lowest,
        plausible_high=highest,
    )


def _levels(column: Categorical, frame: Frame, rule: LevelRule, common: dict[str, Any]) -> Input:
    counts = column.tally(None)[: len(column.levels)]
    grouping = learn_grouping(column, frame.y, np.ones(frame.rows))
    pooled = dict.fromkeys(column.pooled, column.levels[-1])
    codes = {code: pooled.get(level, level) for code, level in rule.aliases.items()}
    if (by_key := {level_key(level): level for level in column.levels}).keys() == {"false", "true"}:
        # SQLite, among others, has no other way to write a condition's answer.
        codes = {"0": by_key["false"], "1": by_key["true"]} | codes
    return CategoricalInput(
        **common,
        levels=column.levels,
        aliases={code: level for code, level in codes.items() if level in column.levels} | pooled,
        reference=column.levels[int(np.argmax(grouping.group_of[: len(counts)] == grouping.reference))],
        shares=(counts / counts.sum()).tolist(),
    )
