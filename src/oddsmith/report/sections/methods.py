"""The methods of a manuscript, written from what was really run."""

from oddsmith.methods.catalogue import METHODS
from oddsmith.methods.details import Details
from oddsmith.model.schema import ModelFile
from oddsmith.report import names, text
from oddsmith.report.document import Paragraph, Section
from oddsmith.report.sections import associations
from oddsmith.report.sections.effects import saved_details
from oddsmith.report.sections.performance import scheme
from oddsmith.report.sections.robustness import enough_rows
from oddsmith.study.results import ExternalResults, FitResults, ModelResults, Results

MEASURES = (
    "We assessed discrimination by the area under the ROC curve (AUC), calibration by its slope, its "
    "intercept and a smoothed curve, overall accuracy by the Brier score, and clinical value by net benefit."
)


def of_fit(results: FitResults, model: ModelFile | None) -> Section:
    details = saved_details(results)
    paragraphs = (
        text.sentences(_data(results), _predictors(results), _gaps(results), enough_rows(results)),
        text.sentences(_model(results, details), _inference(results, details), _threshold(results, model)),
        text.sentences(
            results.associations
            and f"We also report odds ratios from plain logistic regression. {associations.method(results)}"
        ),
        text.sentences(_validation(results), _software(results), f"The random seed was {results.run.seed}."),
    )
    return Section.of("methods", "Methods", *map(Paragraph, paragraphs))


def of_validation(results: ExternalResults) -> Section:
    data, update = results.data, results.update
    paragraph = text.sentences(
        f"We tested a saved model ({names.model_phrase(results.model)}), unchanged. It had been developed on "
        f"{text.count(results.training_rows)} rows with {text.counted(results.training_events, 'event')}.",
        _data(results),
        data.rows_dropped and f"The model gave no risk for {text.counted(data.rows_dropped, 'further row')}.",
        MEASURES,
        _intervals(results),
        "We compared the new patients with the training ones by standardised differences.",
        _subgroups(results),
        update
        and f"We then refitted the model's intercept{' and slope' if update.kind == 'slope' else ''} to "
        "the new patients.",
        _software(results),
    )
    return Section.of("methods", "Methods", Paragraph(paragraph))


def _data(results: Results) -> str:
    data = results.data
    return text.sentences(
        f"We analysed {text.count(data.rows_used)} {'simulated ' if data.simulated else ''}rows of "
        f"{data.name}, of which {text.count(data.events)} had the event ({names.event(results)}).",
        data.rows_without_outcome
        and f"We left out {text.counted(data.rows_without_outcome, 'row')} with no outcome.",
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
        f"{text.listing(labels, len(labels))}.",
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
        f"Odds ratios are given with 95% intervals and p-values ({details.intervals}).",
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
        others and f"On the same folds we also validated: {text.listing(others, 16)}.",
        results.differences
        and "AUCs were compared with that of plain logistic regression by paired differences.",
        results.holdout and f"We also tested once on {text.count(results.holdout.test_rows)} held-out rows.",
        results.temporal
        and f"We also trained on the earlier rows by {run.time}, and tested on the latest "
        f"{text.count(results.temporal.test_rows)}.",
        results.sites and f"We also left out each value of {results.sites[0].column} in turn.",
        _subgroups(results),
    )


def _intervals(results: ModelResults) -> str:
    return f"Intervals are 95%; that of the AUC came from {results.auc_interval}."


def _subgroups(results: ModelResults) -> str:
    columns = dict.fromkeys(names.label(results, stratum.column) for stratum in results.subgroups)
    return f"We report performance within each level of {text.listing(columns)}." if columns else ""


def _software(results: Results) -> str:
    return f"Analyses used oddsmith {results.oddsmith_version}."
