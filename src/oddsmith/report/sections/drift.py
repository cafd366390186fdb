"""Is it still working? Discrimination and calibration, period by period."""

import math

from oddsmith.metrics.catalogue import METRICS
from oddsmith.report import names, text
from oddsmith.report.charts import GUIDE, THIN, Axis, Chart, Dots, Line, Mark, ends, uprights
from oddsmith.report.document import Figure, Paragraph, Row, Section, Table
from oddsmith.study.over_time import reasons
from oddsmith.study.results import ExternalResults
from oddsmith.validation.drift import FEWEST_EVENTS, Drift

NOTES = {
    "auc": "Each dot has its 95% limits.",
    "observed_expected": "Each dot has its 95% limits. Above 1, more events were seen than the model expected.",
}
MOST_TICKS = 4


def section(results: ExternalResults) -> Section:
    drift = results.drift
    if drift is None:
        return Section.of("drift", "")
    figures = (_figure(results, drift, key) for key in NOTES)
    return Section.of(
        "drift", "Is it still working?", Paragraph(in_words(drift)), *figures, table(results, drift)
    )


def in_words(drift: Drift) -> str:
    return text.sentences(*(reason.text for reason in reasons(drift)))


def table(results: ExternalResults, drift: Drift) -> Table:
    rows = [
        Row(
            [
                each.level,
                text.count(each.rows),
                text.count(each.events),
                *(text.metric(each.metrics, key) for key in NOTES),
            ]
        )
        for each in drift.periods
    ]
    note = text.sentences(
        "A period with very few events has no AUC. Among many periods, one may miss its mark by chance, so "
        "they are judged together.",
        drift.undated and f"Rows with no date are in no period: {text.count(drift.undated)}.",
    )
    header = [text.capital(drift.every), "Patients", "Events", *(METRICS[key].label for key in NOTES)]
    return Table(f"Performance by {drift.every} of {names.label(results, drift.column)}", header, rows, note)


def method(results: ExternalResults) -> str:
    if (drift := results.drift) is None:
        return ""
    return text.sentences(
        f"We measured the AUC and observed / expected in each {drift.every} of {names.label(results, drift.column)}.",
        drift.blocks > 1
        and f"To test for drift we joined neighbouring {drift.every}s into {drift.blocks} blocks, each expecting at "
        f"least {FEWEST_EVENTS} events and as many non-events, and tested both measures for a linear trend and for "
        "heterogeneity (Cochran's Q), with a Bonferroni correction over the four tests.",
    )


def _figure(results: ExternalResults, drift: Drift, key: str) -> Figure | None:
    figures = [each.metrics[key] for each in drift.periods]
    shown = [
        (at, each) for at, each in zip(drift.positions, figures, strict=True) if not math.isnan(each.estimate)
    ]
    if not shown:
        return None
    ticks = [(float(at), each.level) for at, each in zip(drift.positions, drift.periods, strict=True)]
    x = Axis(
        text.capital(drift.every),
        -0.6,
        drift.positions[-1] + 0.6,
        ticks[:: math.ceil(len(ticks) / MOST_TICKS)],
    )
    if key == "auc":
        y = Axis.linear(METRICS[key].label, [0.5, *ends(figures)])
        guide, label = results.validation[results.model][key].estimate, "All periods"
    else:
        y, guide, label = (
            Axis.linear(METRICS[key].label, [0, 1.5, *(min(end, 4) for end in ends(figures))]),
            1.0,
            "Ideal",
        )
    marks: list[Mark] = [
        Line([x.low, x.high], [guide, guide], GUIDE, label),
        uprights([(at, y.clamp(each.low), y.clamp(each.high)) for at, each in shown], THIN),
        Dots([at for at, _ in shown], [y.clamp(each.estimate) for _, each in shown]),
    ]
    title = f"{METRICS[key].label} by {drift.every}"
    return Figure(f"drift_{key}", title, NOTES[key], [Chart(x, y, marks, 0.7)])
