"""What each predictor does in the saved model: odds ratios, tests of whole predictors, and curves."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from oddsmith.methods.catalogue import METHODS
from oddsmith.methods.details import Coefficient, Details, EffectCurve
from oddsmith.report import caps, names, text
from oddsmith.report.charts import (
    GUIDE,
    RULE,
    Axis,
    Chart,
    Line,
    band,
    ends,
    round_logs,
    round_values,
    uprights,
    whisker,
)
from oddsmith.report.document import Figure, Group, Row, Section, Table, Tone
from oddsmith.study.results import FitResults

NO_PREDICTOR = "The model uses no predictor: all patients get the same risk."
MAIN_CURVES, MOST_CURVES = 6, 24
SKEWED = 0.15
"""A number whose median lies in this first share of its range gets a log scale."""


def saved_details(results: FitResults) -> Details:
    return results.details.get(results.model) or Details()


def has_associations(results: FitResults) -> bool:
    """Whether plain logistic regression gave any odds ratio, and not reference rows alone."""
    return any(row.level is None or row.level != row.reference for row in results.associations)


def section(results: FitResults) -> Section:
    """Whatever of them the main part has no room for."""
    details = saved_details(results)
    return Section.of(
        "effects",
        "The risk model's own effects",
        odds_ratios(results) if has_associations(results) else None,
        _curves(results, MOST_CURVES, "curves") if len(details.curves) > MAIN_CURVES else None,
        _tests(results, details),
    )


def main_curves(results: FitResults) -> Figure:
    """They stand beside the odds ratios, since a straight line can hide a bend."""
    return _curves(results, MAIN_CURVES, "" if len(saved_details(results).curves) > MAIN_CURVES else "curves")


def _flatness(curve: EffectCurve) -> float:
    return min(curve.effect, default=0.0) - max(curve.effect, default=0.0)


def remarks(details: Details) -> list[tuple[Tone, str]]:
    """The method's own notes, which name any separated or aliased column."""
    return [("note", note) for note in details.notes]


def method_note(details: Details) -> str:
    return text.sentences(
        details.estimation and f"Estimated by {details.estimation}.",
        f"Intervals and p-values: {details.intervals}."
        if details.intervals
        else "This method gives no intervals or p-values.",
        details.intervals
        and details.after_selection
        and "They follow a selection on the same rows, so are optimistic.",
    )


def curved(results: FitResults) -> list[str]:
    """The columns that enter as curves."""
    found = saved_details(results).coefficients
    return list(dict.fromkeys(each.column for each in found if each.kind == "curve"))


def contrasts(results: FitResults) -> list[Coefficient]:
    """The coefficients that a reader can interpret, term by term. A curve's mean nothing one by one."""
    curves, yes_no = set(curved(results)), names.yes_no_columns(results)
    found: dict[tuple[str, ...], list[Coefficient]] = {}
    for each in saved_details(results).coefficients:
        if each.kind not in ("intercept", "curve") and not (each.kind == "slope" and each.column in curves):
            found.setdefault(_columns(each), []).append(in_words(each) if each.column in yes_no else each)
    return [each for members in found.values() for each in members]


def in_words(each: Coefficient) -> Coefficient:
    """Of a column that reads as no and yes."""
    if each.kind == "slope" and each.per == 1:
        return replace(each, level="yes", reference="no")
    if each.kind == "level":
        return replace(each, level=names.level(each.level, True), reference=names.level(each.reference, True))
    return each


def term_name(results: FitResults, coefficient: Coefficient) -> str:
    return names.term_label(results, _columns(coefficient))


def prominence(coefficient: Coefficient) -> tuple[float, float]:
    return caps.prominence(coefficient.p, coefficient.odds_ratio.estimate)


def most_prominent(details: Details) -> str:
    return "with the smallest p-values" if details.intervals else "furthest from 1"


def _columns(coefficient: Coefficient) -> tuple[str, ...]:
    return (coefficient.column, coefficient.partner[0]) if coefficient.partner else (coefficient.column,)


def curves_note(results: FitResults, most: int = 12) -> str:
    shown = text.listing((names.label(results, column) for column in curved(results)), most)
    return shown and f"Drawn as curves, which have no single odds ratio: {shown}."


def ratio_header(details: Details) -> list[str]:
    return ["Predictor", "Odds ratio (95% CI)", "p"] if details.intervals else ["Predictor", "Odds ratio"]


def ratio_cells(details: Details, coefficient: Coefficient) -> list[str]:
    ratio = text.interval(coefficient.odds_ratio, text.ratio)
    if coefficient.estimate == 0 and not details.intervals:
        ratio += " (no effect)"
    return [ratio, text.p_value(coefficient.p)] if details.intervals else [ratio]


def odds_ratios(results: FitResults) -> Table:
    details, found = saved_details(results), contrasts(results)
    shown = caps.foremost(found, prominence)
    axis = Axis.ratio("Odds ratio", ends(each.odds_ratio for each in shown))

    def row(each: Coefficient) -> Row:
        return Row(
            [names.contrast(results, each), *ratio_cells(details, each)], whisker(each.odds_ratio, axis)
        )

    terms = groupby(shown, lambda each: term_name(results, each))
    body = [Group(name, [row(each) for each in members]).compact() for name, members in terms]
    note = text.sentences(
        method_note(details),
        not METHODS[results.model].adjusted
        and "It takes each predictor on its own, so these are not adjusted for one another.",
        curves_note(results),
        any(each.kind == "quartiles" for each in details.coefficients)
        and "A number's row compares two of its values, as a rule its rounded quartiles; its curve shows the rest.",
        any(each.partner for each in details.coefficients)
        and "A row with × is a ratio of odds ratios. The rows of its two predictors hold where the other "
        "is at its reference level, or at the centre that the equation gives.",
        caps.note(len(shown), len(found), most_prominent(details)),
    )
    return Table(
        f"Odds ratios in the risk model ({names.model_phrase(results.model)})",
        ratio_header(details),
        body,
        note,
        axis=axis,
        name="odds_ratios",
    )


def _tests(results: FitResults, details: Details) -> Table:
    header = ["Predictor", "df", "Wald χ²", "p", "Likelihood-ratio χ²", "p"]
    width = 6 if any(math.isfinite(test.likelihood_ratio) for test in details.tests) else 4
    rows = [
        [
            names.term_label(results, test.columns),
            str(test.df),
            text.fixed(test.wald),
            text.p_value(test.wald_p),
            text.fixed(test.likelihood_ratio),
            text.p_value(test.likelihood_ratio_p),
        ]
        for test in caps.foremost(details.tests, lambda test: caps.prominence(test.wald_p, 1))
    ]
    note = text.sentences(
        "Each row tests all of a predictor's coefficients together, with the other predictors kept.",
        details.after_selection and "The p-values follow a selection on the same rows, so are optimistic.",
        math.isfinite(details.aic)
        and f"The model's deviance is {text.fixed(details.deviance, 1)} and its AIC "
        f"{text.fixed(details.aic, 1)}.",
        caps.note(len(rows), len(details.tests), "with the smallest p-values"),
    )
    return Table("Does each predictor matter?", header[:width], [Row(cells[:width]) for cells in rows], note)


def _curves(results: FitResults, most: int, name: str) -> Figure:
    """All share one scale of odds ratios, so that a weak effect looks weak."""
    details = saved_details(results)
    curves, intervals = caps.foremost(details.curves, _flatness, most), details.intervals
    # A method that gives no intervals gives no bands either.
    shown = [c if intervals else replace(c, low=[], high=[]) for c in curves if c.x and c.x[0] < c.x[-1]]
    y = Axis.ratio("Odds ratio", [v for c in shown for v in _ratios([*c.effect, *c.low, *c.high])])
    note = text.sentences(
        f"Odds ratios against the median patient{', with 95% bands' if intervals else ''}.",
        "Ticks along the foot show where patients lie.",
        caps.note(len(curves), len(details.curves), "curves that rise or fall most"),
    )
    title = "How risk changes along each number, in the risk model"
    return Figure(
        name, title, note, [_curve(results, curve, y, 0.65 if shown[1:] else 0.3) for curve in shown]
    )


def _ratios(log_odds: Sequence[float]) -> list[float]:
    return [math.exp(min(value, 700)) for value in log_odds]


def _curve(results: FitResults, curve: EffectCurve, y: Axis, height: float) -> Chart:
    x, at, rug = _scale(names.label_with_unit(results, curve.column), curve)
    marks = (
        band(at, _ratios(curve.low), _ratios(curve.high)),
        Line([x.low, x.high], [1, 1], GUIDE),
        Line(at, _ratios(curve.effect)),
        uprights([(value, y.low, y.low * (y.high / y.low) ** 0.04) for value in rug], RULE),
    )
    return Chart(x, y, marks, height)


def _scale(label: str, curve: EffectCurve) -> tuple[Axis, list[float], list[float]]:
    """The axis, and the places on it of the curve's points and of its rug.

    A skewed number is spread out by a logarithm, shifted if it has zeros, and still labelled in its own units.
    """
    first, last = curve.x[0], curve.x[-1]
    if first < 0 or not curve.rug or curve.rug[len(curve.rug) // 2] - first > SKEWED * (last - first):
        ticks = [(value, text.measure(value, 6)) for value in round_values(first, last, 4)]
        return Axis(label, first, last, ticks), curve.x, curve.rug
    shift = 0.0 if first else min(value for value in (*curve.rug, last) if value > 0)

    def place(value: float) -> float:
        return math.log(max(value, first) + shift)

    values = [0.0] * (not first) + round_logs(first or shift, last, 4)
    ticks = [(place(value), text.measure(value, 6)) for value in values]
    axis = Axis(f"{label}, log scale", place(first), place(last), ticks)
    return axis, list(map(place, curve.x)), list(map(place, curve.rug))
