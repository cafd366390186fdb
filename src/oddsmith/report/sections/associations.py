"""The table that nearly every paper prints: events, and crude and adjusted odds ratios."""

import math
from collections.abc import Iterator
from itertools import groupby

from oddsmith.methods.details import Coefficient
from oddsmith.metrics.estimate import Estimate
from oddsmith.report import caps, names, text
from oddsmith.report.charts import Axis, ends, whisker
from oddsmith.report.document import Group, Paragraph, Points, Row, Section, Table
from oddsmith.report.sections import effects, patients
from oddsmith.study.results import Association, FitResults, OddsRatio, TableOneRow

HEADER = ["", "Events / patients", "Crude odds ratio (95% CI)", "Adjusted odds ratio (95% CI)", "p"]
READING = (
    "An odds ratio over 1 means more risk, and one under 1 less. These are associations, not the effects of "
    "changing anything."
)


def section(results: FitResults) -> Section:
    details = effects.saved_details(results)
    # A straight line can hide a bend, which matters most where the model leans most.
    strongest = [curve for curve in details.curves if curve.column in results.diagnosis.strongest]
    title = "The risk model's strongest curves"
    curves = effects.curves_figure(results, strongest, "", title, "One odds ratio cannot show a bend.")
    if results.associations:
        apart = (
            "The table is from plain logistic regression; the risk model's own effects are in the supplement."
        )
        return Section.of("ratios", "Odds ratios", Paragraph(f"{READING} {apart}"), table(results), curves)
    own = effects.odds_ratios(results)
    words = READING if own.body else effects.curves_note(results) or effects.NO_PREDICTOR
    return Section.of(
        "ratios", "Odds ratios", Paragraph(words), Points(effects.remarks(details)), own, curves
    )


def _estimate(ratio: OddsRatio) -> Estimate:
    return Estimate(ratio.estimate, ratio.low, ratio.high)


def _is_reference(row: Association) -> bool:
    return row.level is not None and row.level == row.reference


def adjusted(results: FitResults) -> list[Coefficient]:
    """The adjusted odds ratios alone, as a model's own would be given."""
    yes_no, found = names.yes_no_columns(results), []
    for row in results.associations:
        if not _is_reference(row):
            each = Coefficient(
                row.column,
                row.level,
                "slope" if row.level is None else "level",
                math.nan,
                p=row.adjusted.p,
                reference=row.reference,
                per=row.per,
                odds_ratio=_estimate(row.adjusted),
            )
            found.append(effects.in_words(each) if row.column in yes_no else each)
    return found


def table(results: FitResults) -> Table:
    ratios = [row for row in results.associations if not _is_reference(row)]
    kept = caps.foremost(ratios, lambda row: caps.prominence(row.adjusted.p, row.adjusted.estimate))
    levels, columns = {(row.column, row.level) for row in kept}, {row.column for row in kept}
    shown = [
        row
        for row in results.associations
        if (row.column, row.level) in levels or (_is_reference(row) and row.column in columns)
    ]
    axis = Axis.ratio("Adjusted odds ratio", ends(_estimate(row.adjusted) for row in shown))
    yes_no: dict[str, dict[str | None, TableOneRow]] = {
        column: {} for column in names.yes_no_columns(results)
    }
    for each in results.table_one:
        if each.column in yes_no:
            yes_no[each.column][each.level] = each
    body = [
        Group(
            names.label(results, column),
            [row for each in members for row in _rows(results, each, axis, yes_no.get(column, {}))],
        ).compact()
        for column, members in groupby(shown, lambda row: row.column)
    ]
    allowance = patients.allowance(results)
    note = text.sentences(
        method(results),
        allowance and f"The odds ratios allow for {allowance}; the counts do not.",
        caps.note(len(kept), len(ratios), "with the smallest p-values"),
    )
    title = "Odds ratios from plain logistic regression"
    return Table(title, HEADER, body, note, axis=axis, name="associations", pictured=3)


def method(results: FitResults) -> str:
    details = results.association_method
    return text.sentences(
        "Crude odds ratios take each predictor alone; adjusted ones allow for all the others, with each number "
        "as a straight line.",
        details.estimation and f"They were estimated by {details.estimation}.",
        details.intervals and f"Intervals and p-values: {details.intervals}.",
        details.imputations
        and f"For these, missing values were imputed {details.imputations} times by chained equations.",
        *details.notes,
    )


def _rows(
    results: FitResults, row: Association, axis: Axis, yes_no: dict[str | None, TableOneRow]
) -> Iterator[Row]:
    """`yes_no` has the column's rows of Table 1, if it is only ever 0 or 1."""

    def counts(events: float | None, rows: float | None) -> str:
        return f"{text.count(events)} / {text.count(rows)}"

    among = counts(row.events, row.rows)
    name = (
        names.step(results, row.column, row.per)
        if row.level is None
        else names.level(row.level, bool(yes_no))
    )
    if row.level is None and row.per == 1 and yes_no:
        no, among = (counts(yes_no[value].event.count, yes_no[value].overall.count) for value in "01")
        yield Row(["no", no, "reference", "reference", ""])
        name = "yes"
    if _is_reference(row):
        yield Row([name, among, "reference", "reference", ""])
        return
    crude = text.interval(_estimate(row.crude), text.ratio, names.blank(results))
    value = _estimate(row.adjusted)
    yield Row(
        [name, among, crude, text.interval(value, text.ratio), text.p_value(row.adjusted.p)],
        whisker(value, axis),
    )
