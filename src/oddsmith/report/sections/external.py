"""What only an external validation has: how its patients differ, and the updated model."""

from itertools import groupby

from oddsmith.report import names, text
from oddsmith.report.charts import BLUE, VERMILION, Axis, box
from oddsmith.report.document import Formula, Group, Paragraph, Row, Section, Table
from oddsmith.report.sections.patients import MASKED
from oddsmith.study.results import ExternalResults, Shift, Update

NOTABLE_SHIFT = 0.2
WIDEST_SHIFT = 2.0


def unscored(results: ExternalResults) -> Table:
    rows = [Row([text.capital(reason), text.count(count)]) for reason, count in results.unscored.items()]
    return Table("Rows that got no risk", ["Why", "Rows"], rows, "These rows are in none of the figures.")


def notable(results: ExternalResults) -> list[str]:
    """The predictors that differ from training by enough to look at, the largest difference first."""
    large = [shift for shift in results.shifts if abs(shift.standardized) > NOTABLE_SHIFT]
    large.sort(key=lambda shift: -abs(shift.standardized))
    return list(dict.fromkeys(names.label(results, shift.column) for shift in large))


def in_words(results: ExternalResults) -> str:
    data, differing = results.data, notable(results)
    return text.sentences(
        results.training_rows
        and f"The event rate is {text.percent(data.events / data.rows_used)} here, and was "
        f"{text.percent(results.training_events / results.training_rows)} in the "
        f"{text.count(results.training_rows)} training rows.",
        f"The new patients differ notably in {text.listing(differing, 8)}."
        if differing
        else results.shifts and "No predictor differs notably from training.",
    )


def shifts(results: ExternalResults) -> Section:
    sizes = [min(max(shift.standardized, -WIDEST_SHIFT), WIDEST_SHIFT) for shift in results.shifts]
    axis = Axis.linear(
        "Standardised difference", [-NOTABLE_SHIFT, NOTABLE_SHIFT, *sizes], steps=4, reference=0.0
    )

    masked = {(each.column, each.level) for each in results.table_one if each.overall.count is None}

    def row(shift: Shift) -> Row:
        show = text.measure if shift.kind == "number" else text.percent
        name = {"number": "mean", "gap": "missing"}.get(shift.kind) or str(shift.level)
        if shift.kind != "number" and (shift.column, shift.level) in masked:
            return Row([name, MASKED, show(shift.training), MASKED])
        large = abs(shift.standardized) > NOTABLE_SHIFT
        bar = box(0, axis.clamp(shift.standardized), VERMILION if large else BLUE)
        return Row(
            [name, text.signed(shift.standardized, 2), show(shift.training), show(shift.new)], [bar], large
        )

    body = [
        Group(names.label_with_unit(results, column), [row(shift) for shift in members]).compact()
        for column, members in groupby(results.shifts, lambda shift: shift.column)
    ]
    note = (
        f"New minus training, in pooled standard deviations. Those beyond {NOTABLE_SHIFT} either way are "
        "in bold."
    )
    header = ["", "Difference", "Training", "New"]
    table = Table("New patients against the training ones", header, body, note, axis=axis, name="shifts")
    return Section.of("shifts", "How the patients differ", Paragraph(in_words(results)), table)


def formula(update: Update) -> str:
    return f"new log-odds = {update.intercept:z.4g} + {update.slope:z.4g} × old log-odds"


def updating(results: ExternalResults) -> Section:
    update = results.update
    if update is None:
        return Section.of("update", "")
    refitted = "intercept and slope were" if update.kind == "slope" else "intercept was"
    return Section.of(
        "update",
        "The updated model",
        Paragraph(f"The model's {refitted} refitted to these patients:"),
        Formula([formula(update)]),
        Paragraph(
            f"Its threshold is now {text.risk(update.threshold)}. Every figure in this report is of the "
            "model as it was before. The updated one has seen these patients, so testing it needs others."
        ),
    )
