"""The methods of a manuscript, written from what was really run."""

import math

from oddsmith.methods.catalogue import METHODS
from oddsmith.methods.details import Details
from oddsmith.model.schema import ModelFile
from oddsmith.report import names, text
from oddsmith.report.document import Paragraph, Section
from oddsmith.report.sections import associations, drift, follow_up, rivals
from oddsmith.report.sections.effects import has_associations, saved_details
from oddsmith.report.sections.performance import scheme
from oddsmith.report.sections.robustness import enough_rows
from oddsmith.study.results import ExternalResults, FitResults, ModelResults, Results

MOST_NAMED = 60
MEASURES = (
    "We assessed discrimination by the area under the ROC curve (AUC), calibration by its slope, its "
    "intercept and a smoothed curve, overall accuracy by the Brier score, and clinical value by net benefit."
)


def of_fit(results: FitResults, model: ModelFile | None) -> Section:
    details = saved_details(results)
    paragraphs = (
        results.timing,
        text.sentences(_data(results), _predictors(results), _gaps(results), enough_rows(results)),
        text.sentences(follow_up.method(results), _weights(results)),
        text.sentences(_model(results, details), _inference(results, details), _threshold(results, model)),
        text.sentences(
            has_associations(results)
            and f"We also report odds ratios from plain logistic regression. {associations.method(results)}"
        ),
        text.sentences(_validation(results), _software(results), f"The random seed was {results.run.seed}."),
    )
    return Section.of("methods", "Methods", *map(Paragraph, paragraphs))


def of_validation(results: ExternalResults) -> Section:
    data, update = results.data, results.update
    tested = (
        f"We tested an existing equation for the risk, unchanged: {results.model}."
        if names.is_equation(results)
        else f"We tested a saved model ({names.model_phrase(results.model)}), unchanged. It had been developed "
        f"on {text.count(results.training_rows)} rows with "
        f"{text.counted(results.training_events or math.nan, 'event')}."
    )
    far = [
        names.label(results, f.column)
        for f in results.findings
        if f.code == "extrapolation_kept" and f.column
    ]
    patients = text.sentences(
        tested,
        _data(results),
        data.rows_dropped and f"It gave no risk for {text.counted(data.rows_dropped, 'further row')}.",
        far and f"Rows far outside the training range in {text.listing(far)} were scored by extrapolation.",
    )
    analysis = text.sentences(
        MEASURES,
        _intervals(results),
        rivals.method(results),
        results.shifts and "We compared the new patients with the training ones by standardised differences.",
        _subgroups(results),
        drift.method(results),
        update
        and f"We then refitted the model's intercept{' and slope' if update.kind == 'slope' else ''} to "
        "the new patients.",
        _software(results),
    )
    weighting = text.sentences(follow_up.method(results), _weights(results))
    return Section.of("methods", "Methods", *map(Paragraph, (results.timing, patients, weighting, analysis)))


def _data(results: ModelResults) -> str:
    data = results.data
    derived = "; ".join(f"{name} as {expression}" for name, expression in results.derived.items())
    return text.sentences(
        f"We analysed {text.counted(data.rows_used, 'simulated row' if data.simulated else 'row')} of "
        f"{data.name}, of which {text.so_many(data.events)} had the event ({names.event(results)}).",
        results.where
        and f"Rows were eligible where {results.where}, which left out "
        f"{text.counted(data.rows_filtered, 'row')}.",
        data.rows_without_outcome
        and f"We left out {text.counted(data.rows_without_outcome, 'row')} with no outcome.",
        derived and f"We derived {derived}.",
    )


def _weights(results: ModelResults) -> str:
    if not results.weights:
        return ""
    return (
        f"Every estimate used the sampling weights in {names.label(results, results.weights)}, with "
        "design-based (sandwich) errors. Counts of patients are not weighted."
    )


def _predictors(results: FitResults) -> str:
    labels = [names.label(results, column) for column in results.predictors]
    bands = [
        f"{names.label(results, column)} at {text.listing(text.measure(edge, 6) for edge in edges)}"
        for column, edges in results.run.bands.items()
    ]
    least = results.run.event_at_least
    return text.sentences(
        least is not None and f"The event was a measurement of {text.measure(least, 6)} or more.",
        labels
        and f"The candidate {'predictors were' if len(labels) > 1 else 'predictor was'} "
        f"{text.listing(labels, MOST_NAMED)}.",
        bands and f"We cut these into fixed bands: {'; '.join(bands)}.",
    )


def _gaps(results: FitResults) -> str:
    details, dropped = saved_details(results), results.data.rows_dropped
    if dropped:
        return (
            f"We left out {text.counted(dropped, 'row')} with a missing predictor (a complete-case analysis)."
        )
    if not any(row.kind == "gap" for row in results.table_one):
        return "No predictor had missing values."
    if details.imputations:
        pooled = "Rubin" in (details.intervals or "")
        return (
            f"Missing values were imputed {details.imputations} times by chained equations, and "
            f"{'the estimates were pooled' if pooled else 'the model was fitted to all the sets at once'}. "
            "Imputation was repeated in each resample, without the outcomes of held-out rows."
        )
    if not METHODS[results.model].adjusted:
        return "A missing value contributed nothing to a patient's risk."
    binned = details.cuts and not any(row.kind == "slope" for row in details.coefficients)
    return (
        "No row was dropped for a missing predictor: a missing category was a level of its own, and a "
        f"missing number {'a bin of its own' if binned else 'took the training median and an indicator'}. "
        "A gap seen in under 10 training rows had no effect of its own."
    )


def _model(results: FitResults, details: Details) -> str:
    pairs = [test.columns for test in details.tests if len(test.columns) > 1]
    pairs += [(each.column, each.partner[0]) for each in details.coefficients if each.partner]
    collinear = [names.label(results, each.column) for each in details.collinearity if each.dropped]
    estimation = details.estimation if METHODS[results.model].adjusted else ""
    return text.sentences(
        f"The model was {names.model_phrase(results.model)}{estimation and ', estimated by '}{estimation}.",
        *details.steps,
        collinear and f"The screen dropped {text.listing(collinear)}.",
        details.forced
        and f"We never removed {text.listing(names.label(results, c) for c in details.forced)}.",
        pairs
        and "It included the interaction of "
        f"{text.listing(names.term_label(results, pair) for pair in dict.fromkeys(pairs))}.",
        details.separated and f"The outcome was separated by {text.listing(details.separated)}.",
        details.aliased and f"We dropped {text.listing(details.aliased)} as constant or aliased.",
        details.balanced and "Training rows were balanced by sampling the commoner class.",
        details.recalibrated and "Its scores were then recalibrated to risks.",
        details.recalibrated is False and "Its scores were not recalibrated, and are not risks.",
    )


def _inference(results: FitResults, details: Details) -> str:
    if not details.intervals:
        return ""
    return text.sentences(
        f"Its effects have 95% intervals and p-values ({details.intervals}).",
        details.after_selection and "They take no account of the selection, so are optimistic.",
    )


def _threshold(results: FitResults, model: ModelFile | None) -> str:
    rule = results.run.threshold_rule
    how = {
        "youden": "which maximised Youden's index on the training rows"
        if model and not model.calibrated
        else "the event rate, at which calibrated risks have their best Youden index",
        "recall": f"the highest that caught {text.risk(rule.value or 0)} of the training events",
        "risk": "which we set ourselves",
    }[rule.kind]
    output = "score" if model and not model.calibrated else "risk"
    return f"Patients were flagged from a {output} of {text.risk(results.threshold)}, {how}."


def _validation(results: FitResults) -> str:
    run = results.run
    others = [names.model_phrase(name) for name in results.validation if name != results.model]
    draws = sum(each.planned for each in results.resamples if each.scheme == "bootstrap")
    failed, planned = (
        sum(getattr(each, field) for each in results.resamples) for field in ("failed", "planned")
    )
    return text.sentences(
        f"We validated the model by {'' if results.data.groups else 'stratified '}{scheme(results)}"
        + (
            f", and corrected for optimism with {text.counted(draws, 'bootstrap sample')} (Harrell's method)."
            if results.optimism
            else "."
        ),
        "Every step that learns from data was repeated in each resample.",
        run.group and f"Rows with the same {run.group} stayed together throughout.",
        failed and f"Of {text.count(planned)} refits, {text.count(failed)} failed and are left out.",
        MEASURES,
        _intervals(results),
        rivals.method(results),
        others and f"On the same folds we also validated: {text.listing(others, 16)}.",
        results.differences
        and "AUCs were compared with that of plain logistic regression by paired differences.",
        results.holdout
        and f"We also tested once on {text.counted(results.holdout.test_rows, 'held-out row')}.",
        results.temporal
        and f"We also trained on the earlier rows by {run.time}, and tested on "
        f"{text.counted(results.temporal.test_rows, 'later row')}.",
        results.sites and f"We also left out each value of {results.sites[0].column} in turn.",
        results.pooled_sites
        and "We pooled the sites by random effects (DerSimonian and Laird, with Hartung and Knapp's limits), "
        "with a 95% prediction interval for a new site.",
        _subgroups(results),
    )


def _intervals(results: ModelResults) -> str:
    return f"Intervals are 95%; that of the AUC came from {results.auc_interval}."


def _subgroups(results: ModelResults) -> str:
    columns = dict.fromkeys(names.label(results, stratum.column) for stratum in results.subgroups)
    return f"We report performance within each level of {text.listing(columns)}." if columns else ""


def _software(results: Results) -> str:
    return f"Analyses used oddsmith {results.oddsmith_version}."
