"""The table that nearly every paper prints: events, and crude and adjusted odds ratios."""

from collections.abc import Iterator
from itertools import groupby

from oddsmith.metrics.estimate import Estimate
from oddsmith.report import names, text
from oddsmith.report.charts import Axis, ends, whisker
from oddsmith.report.document import Group, Row, Table
from oddsmith.study.results import Association, FitResults, OddsRatio

HEADER = ["", "Adjusted odds ratio (95% CI)", "p", "Crude odds ratio (95% CI)", "Events / patients"]


def _estimate(ratio: OddsRatio) -> Estimate:
    return Estimate(ratio.estimate, ratio.low, ratio.high)


def table(results: FitResults) -> Table:
    axis = Axis.ratio("Adjusted odds ratio", ends(_estimate(row.adjusted) for row in results.associations))
    body = [
        Group(
            names.label(results, column), [row for each in members for row in _rows(results, each, axis)]
        ).compact()
        for column, members in groupby(results.associations, lambda row: row.column)
    ]
    title = "Odds ratios from plain logistic regression"
    return Table(title, HEADER, body, method(results), axis=axis, name="associations")


def method(results: FitResults) -> str:
    details = results.association_method
    return text.sentences(
        "Crude odds ratios take each predictor alone; adjusted ones allow for all the others, with each number "
        "as a straight line.",
        details.estimation
        and f"They were estimated by {details.estimation}, with {details.intervals} intervals.",
        details.imputations
        and f"For these, missing values were imputed {details.imputations} times by chained equations.",
        *details.notes,
    )


def _rows(results: FitResults, row: Association, axis: Axis) -> Iterator[Row]:
    def counts(events: float | None, rows: float | None) -> str:
        return " / ".join(text.DASH if count is None else text.count(count) for count in (events, rows))

    name, among = row.level or names.step(results, row.column, row.per), counts(row.events, row.rows)
    if row.level is None and row.per == 1 and names.is_yes_no(results, row.column):
        no, yes = (
            counts(each.event.count, each.overall.count)
            for each in results.table_one
            if each.column == row.column and each.kind == "level"
        )
        yield Row(["no", "reference", "", "reference", no])
        name, among = "yes", yes
    if row.level is not None and row.level == row.reference:
        yield Row([name, "reference", "", "reference", among])
        return
    adjusted, crude = (text.interval(_estimate(ratio), text.ratio) for ratio in (row.adjusted, row.crude))
    yield Row(
        [name, adjusted, text.p_value(row.adjusted.p), crude, among], whisker(_estimate(row.adjusted), axis)
    )
