"""How well the saved model does on patients it has not seen."""

from collections.abc import Mapping, Sequence

from oddsmith.metrics.catalogue import METRICS
from oddsmith.metrics.estimate import Metrics
from oddsmith.report import names, text
from oddsmith.report.document import Row, Section, Table
from oddsmith.report.sections import curves, follow_up, patients, rivals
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
    title: str,
    rows: Mapping[str, Metrics],
    keys: Sequence[str],
    note: str = "",
    strong: str = "",
    blank: str = text.DASH,
) -> Table:
    """One row for each model or rule, and one column for each of `keys` that any of them has."""
    shown = [key for key in keys if any(key in metrics for metrics in rows.values())]
    body = [
        Row(
            [names.model_label(name), *(text.metric(metrics, key, blank) for key in shown)],
            strong=name == strong,
        )
        for name, metrics in rows.items()
    ]
    return Table(title, ["Model", *(METRICS[key].label for key in shown)], body if shown else [], note)


def measures(results: ModelResults, title: str, keys: Sequence[str], note: str, *more: Row) -> Table:
    metrics = results.validation.get(results.model, {})
    rows = [
        Row(
            [
                METRICS[key].label,
                text.metric(metrics, key, names.blank(results) if key in FLAG_METRICS else text.DASH),
                text.sentences(METRICS[key].meaning, IDEALS.get(METRICS[key].best)),
            ]
        )
        for key in keys
        if key in metrics
    ]
    source = f"in {scheme(results)}" if isinstance(results, FitResults) else "on the new patients"
    allowance = patients.allowance(results)
    note = text.sentences(note, allowance and f"All allow for {allowance}.")
    header = ["Measure", "Estimate (95% CI)", "What it means"]
    return Table(f"{title} {source}", header, [*rows, *more], note, prose=(0, 2))


def section(results: ModelResults) -> Section:
    errors = []
    if (seen := results.curves.get(results.model)) and seen.calibration.mean_error >= 0:
        mean, high = (
            f"{100 * error:.1f}" for error in (seen.calibration.mean_error, seen.calibration.p90_error)
        )
        meaning = f"The curve's mean distance from the diagonal. Its 90th percentile is {high}."
        errors.append(Row(["Calibration error", f"{mean} points", meaning]))
    note = f"The AUC's interval is from {results.auc_interval}."
    return Section.of(
        "performance",
        "Performance and calibration",
        measures(results, "Performance", ("auc", *RISK_METRICS), note, *errors),
        curves.roc(results),
        curves.calibration(results),
        *follow_up.blocks(results),
        *(rivals.table(results, *each) for each in rivals.named(results)),
    )
