"""What flagging patients by the model would mean for a clinic."""

from oddsmith.report import names, text
from oddsmith.report.document import Paragraph, Row, Section, Table
from oddsmith.report.sections import curves, rivals
from oddsmith.report.sections.performance import FLAG_METRICS, measures
from oddsmith.study.results import ModelResults


def section(results: ModelResults) -> Section:
    metrics = results.validation.get(results.model, {})
    shares = text.listing(
        f"{key} is {text.metric(metrics, key, names.blank(results))}"
        for key in ("sensitivity", "specificity")
    )
    compared = zip(("decision", "decision_added"), rivals.named(results), strict=False)
    figures = [curves.decision(results, *each) for each in compared] or [curves.decision(results, "decision")]
    return Section.of(
        "usefulness",
        "Usefulness",
        Paragraph(
            f"At {_threshold(results)}, a risk of {text.risk(results.threshold)}, {shares}. A lower "
            "threshold catches more events and flags more patients; the right one depends on what a flag "
            "costs and what a miss costs."
        ),
        *figures,
        _workloads(results),
    )


def _threshold(results: ModelResults) -> str:
    """An equation brings no threshold of its own."""
    return "the mean prediction" if names.is_equation(results) else "the saved threshold"


def flagging(results: ModelResults) -> Section:
    return Section.of(
        "flagging",
        "Flagging in detail",
        measures(results, "Flags", FLAG_METRICS, f"At a threshold of {text.risk(results.threshold)}."),
        _confusion(results),
        curves.precision_recall(results),
    )


def _confusion(results: ModelResults) -> Table | None:
    if results.model not in results.curves:
        return None
    seen = results.curves[results.model].confusion
    rows = [
        Row(
            [
                "Flagged",
                f"{text.count(seen.true_positives)} (caught)",
                f"{text.count(seen.false_positives)} (false alarms)",
            ]
        ),
        Row(
            [
                "Not flagged",
                f"{text.count(seen.false_negatives)} (missed)",
                f"{text.count(seen.true_negatives)} (cleared)",
            ]
        ),
    ]
    note = text.sentences(
        f"The event is {names.event(results)}.",
        results.weighted and "Weighted, so these are not counts of rows.",
    )
    return Table("Confusion matrix", ["", "Event", "No event"], rows, note)


def _workloads(results: ModelResults) -> Table | None:
    if results.model not in results.curves:
        return None
    rows = []
    for load in results.curves[results.model].workloads:
        own = load.threshold == results.threshold
        counts = map(text.count, (load.flagged, load.caught, load.missed))
        rows.append(
            Row(
                [text.risk(load.threshold) + (f", {_threshold(results)}" if own else ""), *counts], strong=own
            )
        )
    headings = ["Flag from a risk of", "Flagged", "Events caught", "Events missed"]
    return Table("Of 1,000 patients", headings, rows)
