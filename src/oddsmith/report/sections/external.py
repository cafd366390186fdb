"""What only an external validation has: how its patients differ, and the updated model."""

import math
from itertools import groupby

from oddsmith.report import caps, names, text
from oddsmith.report.charts import BLUE, VERMILION, Axis, box
from oddsmith.report.document import Formula, Group, Paragraph, Row, Section, Table
from oddsmith.report.sections.patients import allowance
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
        results.training_events
        and data.events >= 0
        and not allowance(results)
        and f"The event was seen in {text.percent(data.events / data.rows_used)} of these rows, and in "
        f"{text.percent(results.training_events / results.training_rows)} of the "
        f"{text.count(results.training_rows)} training rows.",
        f"The new patients differ notably in {text.listing(differing, 8)}."
        if differing
        else results.shifts and "No predictor differs notably from training.",
    )


def shifts(results: ExternalResults) -> Section:
    shown = caps.foremost(
        results.shifts, lambda shift: 0 if math.isnan(shift.standardized) else -abs(shift.standardized)
    )
    sizes = [min(max(shift.standardized, -WIDEST_SHIFT), WIDEST_SHIFT) for shift in shown]
    axis = Axis.linear(
        "Standardised difference", [-NOTABLE_SHIFT, NOTABLE_SHIFT, *sizes], steps=4, reference=0.0
    )
    yes_no = names.yes_no_columns(results)

    def row(shift: Shift) -> Row:
        is_mean = shift.kind == "number" and shift.column not in yes_no
        show = text.measure if is_mean else text.percent
        name = {"number": "mean" if is_mean else "yes", "gap": "missing"}.get(shift.kind)
        name = name or names.level(shift.level, shift.column in yes_no)
        if math.isnan(shift.new):
            return Row([name, text.HIDDEN, show(shift.training), text.HIDDEN])
        large = abs(shift.standardized) > NOTABLE_SHIFT
        bar = box(0, axis.clamp(shift.standardized), VERMILION if large else BLUE)
        return Row(
            [name, text.signed(shift.standardized, 2), show(shift.training), show(shift.new)], [bar], large
        )

    body = [
        Group(names.label_with_unit(results, column), [row(shift) for shift in members]).compact()
        for column, members in groupby(shown, lambda shift: shift.column)
    ]
    note = text.sentences(
        f"New minus training, in pooled standard deviations. Those beyond {NOTABLE_SHIFT} either way are in bold.",
        caps.note(len(shown), len(results.shifts), "largest"),
    )
    header = ["", "Difference", "Training", "New"]
    table = Table("New patients against the training ones", header, body, note, axis=axis, name="shifts")
    return Section.of("shifts", "How the patients differ", table)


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
