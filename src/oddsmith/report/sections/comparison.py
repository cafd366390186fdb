"""The models side by side, on the same folds."""

import math
from collections.abc import Iterator

from oddsmith.metrics.estimate import Estimate
from oddsmith.report import names, text
from oddsmith.report.charts import Axis, Pen, ends, whisker
from oddsmith.report.document import Paragraph, Row, Section, Table
from oddsmith.report.sections import curves
from oddsmith.report.sections.performance import FLAG_METRICS, RISK_METRICS, metrics_table, scheme
from oddsmith.study.results import FitResults


def section(results: FitResults) -> Section:
    if len(results.validation) < 2:
        return Section.of("comparison", "Other models", *_baselines(results))
    models, saved = results.validation, results.model
    return Section.of(
        "comparison",
        "Other models",
        Paragraph(text.sentences(f"All models saw the same folds of {scheme(results)}.", in_words(results))),
        ranking(results),
        curves.overlaid_roc(results),
        curves.overlaid_calibration(results),
        metrics_table("How good each model's risks are", models, RISK_METRICS, "With 95% intervals.", saved),
        metrics_table(
            "How well each model flags",
            models,
            FLAG_METRICS,
            "Each at its own threshold.",
            saved,
            names.blank(results),
        ),
        *_baselines(results),
    )


def reading(results: FitResults, name: str) -> str:
    """How a model's AUC stands to plain logistic regression's."""
    difference = results.differences.get(name)
    if difference is None or math.isnan(difference.estimate):
        return ""
    return "within noise" if difference.within_noise else "better" if difference.estimate > 0 else "worse"


def in_words(results: FitResults) -> str:
    leads = {
        "better": "Ranking patients better than plain logistic regression",
        "worse": "Ranking patients worse than plain logistic regression",
        "within noise": "Within noise of plain logistic regression, so not shown to be better or worse",
    }
    found = {key: [name for name in results.differences if reading(results, name) == key] for key in leads}
    return text.sentences(
        *(
            f"{leads[key]}: {text.listing(map(names.model_phrase, found[key]), 16)}."
            for key in leads
            if found[key]
        )
    )


def ranking(results: FitResults) -> Table:
    aucs = {name: metrics.get("auc", Estimate(math.nan)) for name, metrics in results.validation.items()}
    axis = Axis.linear("AUC", ends(aucs.values()), steps=3)
    width = 4 if results.differences else 2
    rows = []
    for position, (name, auc) in enumerate(aucs.items()):
        saved = name == results.model
        cells = [
            names.model_label(name) + (" (saved)" if saved else ""),
            text.interval(auc, text.fine),
            text.interval(results.differences.get(name), text.signed),
            reading(results, name),
        ]
        rows.append(Row(cells[:width], whisker(auc, axis, Pen.series(position).colour), saved))
    header = ["Model", "AUC (95% CI)", "Minus logistic (95% CI)", "Reading"]
    note = text.sentences(
        f"Intervals: {results.auc_interval}.",
        results.differences and "Differences are paired, on the same patients.",
    )
    title = "How well each model ranks patients"
    return Table(title, header[:width], rows, note, prose=(0, 3), axis=axis, name="comparison")


def _baselines(results: FitResults) -> Iterator[Table]:
    for name, baseline in results.baselines.items():
        rows = {
            name: results.validation.get(name, {}),
            "Logistic regression, flagging as many": baseline.logistic_at_same_flag_rate,
            "Flagging everyone": baseline.flag_everyone,
        }
        note = (
            "Weighting moves the point at which patients are flagged. It gains something only if it "
            "beats both rows below it."
        )
        yield metrics_table(f"{names.model_label(name)} against two plain rules", rows, FLAG_METRICS, note)
