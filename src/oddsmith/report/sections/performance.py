"""How well the saved model does on patients it has not seen, and what flagging by it would mean."""

from collections.abc import Mapping, Sequence

from oddsmith.metrics.catalogue import METRICS
from oddsmith.metrics.estimate import Metrics
from oddsmith.report import names, text
from oddsmith.report.document import Paragraph, Row, Section, Table
from oddsmith.report.sections import curves
from oddsmith.study.results import FitResults, ModelResults

IDEALS = {"low": "Lower is better.", "one": "1 is ideal.", "zero": "0 is ideal."}
RISK_METRICS = ("brier", "log_loss", "calibration_slope", "calibration_intercept", "observed_expected")
FLAG_METRICS = (
    "accuracy",
    "balanced_accuracy",
    "sensitivity",
    "specificity",
    "precision",
    "f_score",
    "flag_rate",
)


def scheme(results: FitResults) -> str:
    repeats = results.run.repeats
    times = f", repeated {repeats} times" if repeats > 1 else ""
    return f"{results.run.folds}-fold cross-validation{times}"


def metrics_table(
    title: str, rows: Mapping[str, Metrics], keys: Sequence[str], note: str = "", strong: str = ""
) -> Table:
    """One row for each model or rule, and one column for each of `keys` that any of them has."""
    shown = [key for key in keys if any(key in metrics for metrics in rows.values())]
    body = [
        Row([names.model_label(name), *(text.metric(metrics, key) for key in shown)], strong=name == strong)
        for name, metrics in rows.items()
    ]
    return Table(title, ["Model", *(METRICS[key].label for key in shown)], body if shown else [], note)


def section(results: ModelResults) -> Section:
    metrics = results.validation.get(results.model, {})
    rows = [
        Row([each.label, text.metric(metrics, key), text.sentences(each.meaning, IDEALS.get(each.best))])
        for key, each in METRICS.items()
        if key in metrics
    ]
    if (seen := results.curves.get(results.model)) and seen.calibration.mean_error >= 0:
        errors = (f"{100 * error:.1f}" for error in (seen.calibration.mean_error, seen.calibration.p90_error))
        meaning = (
            "The curve's distance from the diagonal, in points of risk: the mean, and the 90th percentile."
        )
        rows.insert(6, Row(["Calibration error", " and ".join(errors), meaning]))
    source = f"in {scheme(results)}" if isinstance(results, FitResults) else "on the new patients"
    note = f"The AUC's interval is from {results.auc_interval}. Accuracy and the rows below it depend on the threshold."
    header = ["Measure", "Estimate (95% CI)", "What it means"]
    return Section.of(
        "performance",
        "Performance",
        Table(f"Performance {source}", header, rows, note, prose=(0, 2)),
    )


def thresholds(results: ModelResults) -> Section:
    return Section.of(
        "thresholds",
        "Flagging patients",
        Paragraph(
            f"The saved threshold is a risk of {text.risk(results.threshold)}. A lower one catches more "
            "events and flags more patients; the right one depends on what a flag costs and what a miss "
            "costs."
        ),
        _confusion(results),
        _workloads(results),
        curves.decision(results),
        curves.precision_recall(results),
    )


def _confusion(results: ModelResults) -> Table | None:
    if results.model not in results.curves:
        return None
    seen, data = results.curves[results.model].confusion, results.data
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
    note = "Weighted, so these are not counts of rows." if results.weighted else ""
    return Table("Confusion matrix", ["", f"Event: {data.event}", f"No event: {data.non_event}"], rows, note)


def _workloads(results: ModelResults) -> Table | None:
    if results.model not in results.curves:
        return None
    rows = []
    for load in results.curves[results.model].workloads:
        own = load.threshold == results.threshold
        counts = map(text.count, (load.flagged, load.caught, load.missed))
        rows.append(
            Row([text.risk(load.threshold) + (", the saved threshold" if own else ""), *counts], strong=own)
        )
    headings = ["Flag from a risk of", "Flagged", "Events caught", "Events missed"]
    return Table("Of 1,000 patients", headings, rows)
