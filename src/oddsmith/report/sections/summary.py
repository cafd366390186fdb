"""The top of a report: the verdict, four figures and a few plain sentences."""

import math

from oddsmith.metrics.estimate import Estimate, Metrics
from oddsmith.report import names, text
from oddsmith.report.document import KeyFigures, Paragraph, Points, Section, Tile
from oddsmith.report.sections import patients
from oddsmith.study.results import ExternalResults, FitResults, ModelResults, Results

TILES = {
    "auc": "Ranking (AUC)",
    "calibration_slope": "Calibration slope",
    "sensitivity": "Events caught",
    "precision": "Flags that are right",
}


def section(results: ModelResults) -> Section:
    verdict, metrics = results.verdict, results.validation.get(results.model, {})
    return Section.of(
        "summary",
        "Summary",
        Points([(reason.tone, reason.text) for reason in verdict.reasons], verdict.headline, verdict.tone),
        caveats(results),
        KeyFigures([_tile(metrics, key, names.blank(results)) for key in TILES]),
        Paragraph(in_plain_words(results)),
    )


def caveats(results: Results) -> Points:
    """In an external validation they are the model's own notes, and any figure in them is from training."""
    headline = names.FROM_TRAINING if isinstance(results, ExternalResults) else "Limits of these data"
    return Points([("caution", caveat) for caveat in results.caveats], headline)


def _tile(metrics: Metrics, key: str, blank: str) -> Tile:
    value, show = metrics.get(key, Estimate(math.nan)), text.metric_format(key)
    if math.isnan(value.estimate):
        return Tile(TILES[key], blank, "")
    between = text.limits(value, show)
    return Tile(TILES[key], show(value.estimate), f"95% CI {between}" if between else "no interval")


def in_plain_words(results: ModelResults) -> str:
    metrics = results.validation.get(results.model, {})
    auc = metrics.get("auc", Estimate(math.nan)).estimate
    seen = results.curves.get(results.model)
    own = (
        next((load for load in seen.workloads if load.threshold == results.threshold), None) if seen else None
    )
    return text.sentences(
        _events(results),
        not names.is_equation(results)
        and "The figures above come from patients whom the model had not seen"
        + (", by cross-validation." if isinstance(results, FitResults) else "."),
        math.isfinite(auc)
        and "Given one patient with the event and one without, it gives the first the higher risk "
        f"{text.percent(auc, 0)} of the time; a coin would manage 50%.",
        f"It flags a patient whose risk is {text.risk(results.threshold)} or more.",
        own
        and own.flagged + own.caught + own.missed >= 0
        and f"Of 1,000 patients, that threshold flags about {text.count(own.flagged)}, catches "
        f"{text.count(own.caught)} events and misses {text.count(own.missed)}.",
    )


def _events(results: ModelResults) -> str:
    data, rate, allowance = results.data, patients.event_rate(results), patients.allowance(results)
    share = text.percent(rate) if rate >= 0 else ""
    return text.sentences(
        f"Of {text.counted(data.rows_used, 'row' if data.groups else 'patient')}, {text.so_many(data.events)}"
        f"{f' ({share})' if share and not allowance else ''} had the event, {names.event(results)}.",
        share and allowance and f"Allowing for {allowance}, the risk was {share}.",
    )
