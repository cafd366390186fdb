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
    """Where plain logistic regression was not run, the risk model's own odds ratios stand in."""
    if effects.has_associations(results):
        ratios = table(results)
        words = f"{READING} The table is from plain logistic regression; the risk model's own is in the supplement."
    else:
        ratios = effects.odds_ratios(results)
        words = READING if ratios.body else effects.curves_note(results) or effects.NO_PREDICTOR
    remarks = [each for each in effects.remarks(effects.saved_details(results)) if each[1] not in ratios.note]
    return Section.of(
        "ratios", "Odds ratios", Paragraph(words), ratios, Points(remarks), effects.main_curves(results)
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
    counted: dict[str, list[TableOneRow]] = {}
    for each in results.table_one:
        if each.kind == "level":
            counted.setdefault(each.column, []).append(each)
    yes_no = names.yes_no_columns(results)
    body = [
        Group(
            names.label(results, column),
            [
                row
                for each in members
                for row in _rows(results, each, axis, counted.get(column, []), column in yes_no)
            ],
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
    results: FitResults, row: Association, axis: Axis, counted: list[TableOneRow], yes_no: bool
) -> Iterator[Row]:
    """A number with only two values, one step apart, reads as two levels. Table 1 has `counted` them."""

    def counts(events: float | None, rows: float | None) -> str:
        return f"{text.count(events)} / {text.count(rows)}"

    name, among = names.level(row.level, yes_no), counts(row.events, row.rows)
    if row.level is None:
        name = names.step(results, row.column, row.per)
        if len(counted) == 2 and float(str(counted[1].level)) - float(str(counted[0].level)) == row.per:
            first, (name, among) = (
                (names.level(each.level, yes_no), counts(each.event.count, each.overall.count))
                for each in counted
            )
            yield Row([*first, "reference", "reference", ""])
    if _is_reference(row):
        yield Row([name, among, "reference", "reference", ""])
        return
    crude = text.interval(_estimate(row.crude), text.ratio, names.blank(results))
    value = _estimate(row.adjusted)
    yield Row(
        [name, among, crude, text.interval(value, text.ratio), text.p_value(row.adjusted.p)],
        whisker(value, axis),
    )
