"""What each predictor does: odds ratios, tests of whole predictors, and curves."""

import math
from dataclasses import replace

from oddsmith.methods.catalogue import METHODS
from oddsmith.methods.details import Coefficient, Details, EffectCurve
from oddsmith.report import names, text
from oddsmith.report.charts import GUIDE, RULE, Axis, Chart, Line, band, ends, round_values, uprights, whisker
from oddsmith.report.document import Figure, Group, Paragraph, Points, Row, Section, Table, Tone
from oddsmith.report.sections import associations
from oddsmith.study.results import FitResults

NO_PREDICTOR = "The model uses no predictor: all patients get the same risk."


def saved_details(results: FitResults) -> Details:
    return results.details.get(results.model) or Details()


def section(results: FitResults) -> Section:
    details = saved_details(results)
    ratios = odds_ratios(results)
    introduction = (
        "An odds ratio over 1 means more risk and one under 1 less, between patients who are otherwise "
        "alike. These are associations, not the effects of changing anything."
    )
    if not METHODS[results.model].adjusted:
        introduction = (
            "An odds ratio over 1 means more risk and one under 1 less. Naive Bayes takes each predictor on "
            "its own, so these are not adjusted for one another."
        )
    return Section.of(
        "effects",
        "Predictors",
        Paragraph(introduction if ratios.body or curved(results) else NO_PREDICTOR),
        Points(remarks(details)),
        associations.table(results),
        ratios,
        _curves(results, details),
        _tests(results, details),
    )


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


def terms(results: FitResults) -> list[tuple[str, list[Coefficient]]]:
    """The coefficients that a reader can interpret, under the name of their term.

    A curve's mean nothing one by one. A number that is only ever 0 or 1 reads as two levels.
    """
    curves, values = set(curved(results)), _counted_values(results)
    found: dict[tuple[str, ...], list[Coefficient]] = {}
    for each in saved_details(results).coefficients:
        if each.kind in ("intercept", "curve") or (each.kind == "slope" and each.column in curves):
            continue
        if each.kind == "slope" and each.per == 1 and values.get(each.column) == ["0", "1"]:
            each = replace(each, level="yes", reference="no")
        found.setdefault(_columns(each), []).append(each)
    return [(names.term_label(results, columns), members) for columns, members in found.items()]


def _counted_values(results: FitResults) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for row in results.table_one:
        if row.level is not None:
            values.setdefault(row.column, []).append(row.level)
    return values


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
    details, found = saved_details(results), terms(results)
    axis = Axis.ratio("Odds ratio", ends(each.odds_ratio for _, members in found for each in members))

    def row(each: Coefficient) -> Row:
        return Row(
            [names.contrast(results, each), *ratio_cells(details, each)], whisker(each.odds_ratio, axis)
        )

    body = [Group(name, [row(each) for each in members]).compact() for name, members in found]
    note = text.sentences(
        method_note(details),
        curves_note(results),
        any(each.kind == "quartiles" for each in details.coefficients)
        and "A number's row compares its third quartile with its first; its curve shows the rest.",
        any(each.partner for each in details.coefficients)
        and "A row with × is a ratio of odds ratios. The rows of its two predictors hold where the other "
        "is at its reference level, or at the centre that the equation gives.",
    )
    return Table(
        "The risk model's own effects", ratio_header(details), body, note, axis=axis, name="odds_ratios"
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
        for test in details.tests
    ]
    note = text.sentences(
        "Each row tests all of a predictor's coefficients together, with the other predictors kept.",
        details.after_selection and "The p-values follow a selection on the same rows, so are optimistic.",
        math.isfinite(details.aic)
        and f"The model's deviance is {text.fixed(details.deviance, 1)} and its AIC "
        f"{text.fixed(details.aic, 1)}.",
    )
    return Table("Does each predictor matter?", header[:width], [Row(cells[:width]) for cells in rows], note)


def _curves(results: FitResults, details: Details) -> Figure:
    # A method that gives no intervals gives no bands either.
    shown = [curve if details.intervals else replace(curve, low=[], high=[]) for curve in details.curves]
    charts = [_curve(results, curve) for curve in shown if curve.x and curve.x[0] < curve.x[-1]]
    bands = ", with 95% bands" if details.intervals else ""
    note = f"Odds ratios against the median patient{bands}. Ticks along the foot show where patients lie."
    return Figure("curves", "How risk changes along each number", note, charts)


def _curve(results: FitResults, curve: EffectCurve) -> Chart:
    effect, low, high = (
        [math.exp(min(v, 700)) for v in line] for line in (curve.effect, curve.low, curve.high)
    )
    first, last = curve.x[0], curve.x[-1]
    ticks = [(value, text.measure(value, 6)) for value in round_values(first, last, 5)]
    x = Axis(names.label_with_unit(results, curve.column), first, last, ticks)
    y = Axis.ratio("Odds ratio", [*effect, *low, *high])
    rug = uprights([(at, y.low, y.low * (y.high / y.low) ** 0.04) for at in curve.rug], RULE)
    marks = (band(curve.x, low, high), Line([first, last], [1, 1], GUIDE), Line(curve.x, effect), rug)
    return Chart(x, y, marks, height=0.65)
