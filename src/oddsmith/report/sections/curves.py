"""The charts of held-out risks: ROC, calibration, precision-recall and decision curves."""

import math
from collections.abc import Mapping

from oddsmith.metrics.calibration import CalibrationCurve
from oddsmith.metrics.discrimination import Curve
from oddsmith.metrics.estimate import Metrics
from oddsmith.report import names, text
from oddsmith.report.charts import (
    GREY,
    GUIDE,
    INK,
    VERMILION,
    Area,
    Axis,
    Chart,
    Dots,
    Line,
    Mark,
    Pen,
    band,
    uprights,
)
from oddsmith.report.document import Figure
from oddsmith.report.sections.patients import event_rate
from oddsmith.study.results import ModelResults, Rival

IDEAL = Line([0, 1], [0, 1], GUIDE, "Ideal")
HISTOGRAM_HEIGHT = 0.1


def roc_chart(curves: Mapping[str, Curve], metrics: Mapping[str, Metrics], *extra: Mark) -> Chart | None:
    lines = []
    for position, (name, curve) in enumerate(curves.items()):
        auc = metrics.get(name, {}).get("auc")
        label = names.model_label(name) + (f", AUC {text.fine(auc.estimate)}" if auc else "")
        if curve.x:
            lines.append(Line(curve.x, curve.y, Pen.series(position), label))
    if not lines:
        return None
    x, y = Axis.share("False alarms (1 - specificity)"), Axis.share("Events caught (sensitivity)")
    return Chart(x, y, [*lines, Line([0, 1], [0, 1], GUIDE, "Chance"), *extra])


def roc(results: ModelResults) -> Figure | None:
    seen, metrics = results.curves.get(results.model), results.validation.get(results.model, {})
    if seen is None:
        return None
    point = []
    if all(key in metrics and metrics[key].estimate >= 0 for key in ("sensitivity", "specificity")):
        x, y = 1 - metrics["specificity"].estimate, metrics["sensitivity"].estimate
        point = [Dots([x], [y], VERMILION, "diamond", "At the threshold")]
    name = names.own_model(results)
    chart = roc_chart({name: seen.roc}, {name: metrics}, *point)
    note = text.sentences(
        "The nearer the top left corner, the better the model ranks patients.", names.coarse(results)
    )
    return Figure("roc", "ROC curve", note, [chart]) if chart else None


def overlaid_roc(results: ModelResults) -> Figure | None:
    chart = roc_chart({name: seen.roc for name, seen in results.curves.items()}, results.validation)
    return Figure("roc_comparison", "ROC curves of all models", "", [chart]) if chart else None


def _risk_axes(curves: list[CalibrationCurve]) -> tuple[Axis, Axis]:
    """Both axes run to the same round risk, so that the ideal is the diagonal."""
    values = [value for curve in curves for value in (*curve.predicted, *curve.observed)]
    values += [
        value for c in curves for group in c.groups for value in (group.predicted, group.observed.high)
    ]
    return Axis.share("Predicted risk", values, 7), Axis.share("Observed rate", values, 7)


def calibration(results: ModelResults) -> Figure | None:
    seen = results.curves.get(results.model)
    if seen is None or not (seen.calibration.groups or seen.calibration.predicted):
        return None
    curve, groups = seen.calibration, seen.calibration.groups
    x, y = _risk_axes([curve])
    marks: list[Mark] = [_histogram(curve.histogram, HISTOGRAM_HEIGHT * y.high), IDEAL]
    if curve.predicted:
        marks.append(band(curve.predicted, curve.low, curve.high))
        marks.append(Line(curve.predicted, curve.observed, label="Smoothed, with 95% band"))
    marks.append(uprights([(g.predicted, g.observed.low, g.observed.high) for g in groups], Pen(INK, 1.0)))
    observed = [group.observed.estimate for group in groups]
    marks.append(Dots([group.predicted for group in groups], observed, INK, label="Groups of similar risk"))
    note = "On the diagonal, risks mean what they say. The grey bars show where patients' risks lie."
    return Figure("calibration", "Calibration", note, [Chart(x, y, marks)])


def _histogram(counts: list[int], height: float) -> Area:
    scale = height / max([*counts, 1])
    x = [edge / len(counts) for i in range(len(counts)) for edge in (i, i + 1)]
    return Area([0, *x, 1], [0, *(n * scale for n in counts for _ in range(2)), 0], GREY, 0.35)


def overlaid_calibration(results: ModelResults) -> Figure | None:
    curves = {name: seen.calibration for name, seen in results.curves.items()}
    lines = [
        Line(curve.predicted, curve.observed, Pen.series(position), names.model_label(name))
        for position, (name, curve) in enumerate(curves.items())
        if curve.predicted
    ]
    if not lines:
        return None
    chart = Chart(*_risk_axes(list(curves.values())), [*lines, IDEAL])
    return Figure("calibration_comparison", "Calibration of all models", "Each line is smoothed.", [chart])


def precision_recall(results: ModelResults) -> Figure | None:
    seen, rate = results.curves.get(results.model), event_rate(results)
    if seen is None or not seen.precision_recall.x:
        return None
    marks = [
        Line(seen.precision_recall.x, seen.precision_recall.y, label=names.own_model(results)),
        Line([0, 1], [rate, rate], GUIDE, "Flagging at random"),
    ]
    chart = Chart(Axis.share("Events caught (recall)"), Axis.share("Flags that are right (precision)"), marks)
    note = "What catching more events costs in false flags."
    return Figure("precision_recall", "Precision and recall", note, [chart])


def decision(results: ModelResults, name: str, against: tuple[str, Rival] | None = None) -> Figure | None:
    """With a rival, both lines are of the rows that the two share."""
    seen = results.curves.get(results.model)
    curve = against[1].own_decision if against else seen.decision if seen else None
    if curve is None or not curve.thresholds:
        return None
    lines = [Line(curve.thresholds, curve.model, label=names.own_model(results))]
    if against:
        other, rival = against
        label = other if rival is results.against else text.capital(other)
        lines.append(Line(rival.decision.thresholds, rival.decision.model, Pen.series(2), label))
    lines.append(Line(curve.thresholds, curve.treat_all, Pen.series(1), "Treat all"))
    points = [
        point for line in lines for point in zip(line.x, line.y, strict=True) if math.isfinite(point[1])
    ]
    best = max([1e-3, *(benefit for _, benefit in points)])
    useful = [at for at, benefit in points if benefit > best / 100]
    x = Axis.share("Threshold risk", [min(1.15 * max([*useful, results.threshold, 0.04]), 1.0)], 10)
    y = Axis.linear("Net benefit", [0, best])
    marks = [*lines, Line([0, 1], [0, 0], Pen(INK, 1.2), "Treat none")]
    note = text.sentences(
        "The model helps at the thresholds where its line is above all the others.", names.coarse(results)
    )
    chart = Chart(x, Axis(y.label, -0.15 * y.high, y.high, y.ticks), marks, 0.36)
    return Figure(name, "Decision curve" + (f", against {against[0]}" if against else ""), note, [chart])
