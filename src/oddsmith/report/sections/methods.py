"""The methods of a manuscript, written from what was really run."""

from oddsmith.methods.details import Details
from oddsmith.model.schema import Model
from oddsmith.report import names, text
from oddsmith.report.document import Paragraph, Section
from oddsmith.report.sections.effects import saved_details
from oddsmith.report.sections.performance import scheme
from oddsmith.report.sections.robustness import enough_rows
from oddsmith.study.results import ExternalResults, FitResults, ModelResults, Results

WEIGHT_SCORES = {
    "weighted-chi2": "chi-square statistic",
    "weighted-ig": "information gain",
    "weighted-kl": "Kullback-Leibler measure",
}
MEASURES = (
    "We assessed discrimination by the area under the ROC curve (AUC), calibration by its slope, its "
    "intercept and a smoothed curve, overall accuracy by the Brier score, and clinical value by net benefit."
)


def of_fit(results: FitResults, model: Model | None) -> Section:
    details = saved_details(results)
    paragraphs = (
        text.sentences(_data(results), _predictors(results), _gaps(results), enough_rows(results)),
        text.sentences(_model(results, details), _inference(results, details), _threshold(results, model)),
        text.sentences(
            _validation(results), _software(results), f"The random seed was {results.options['seed']}."
        ),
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
        f"{data.name}, of which {text.count(data.events)} had the event ({names.event(data)}).",
        data.rows_without_outcome
        and f"We left out {text.counted(data.rows_without_outcome, 'row')} with no outcome.",
    )


def _predictors(results: FitResults) -> str:
    options = results.options
    labels = [names.label(results, column) for column in results.predictors]
    bands = [
        f"{names.label(results, column)} at {text.listing(text.measure(edge, 6) for edge in edges)}"
        for column, edges in options.get("bands", {}).items()
    ]
    least = options.get("event_at_least")
    return text.sentences(
        least is not None and f"The event was a measurement of {text.measure(least, 6)} or more.",
        labels
        and f"The candidate {'predictors were' if len(labels) > 1 else 'predictor was'} "
        f"{text.listing(labels, len(labels))}.",
        bands and f"We cut these into fixed bands: {'; '.join(bands)}.",
    )


def _gaps(results: FitResults) -> str:
    options, dropped = results.options, results.data.rows_dropped
    if dropped:
        return (
            f"We left out {text.counted(dropped, 'row')} with a missing predictor (a complete-case analysis)."
        )
    if not any(row.kind == "gap" for row in results.table_one):
        return "No predictor had missing values."
    if options["missing"] == "impute":
        pooled = "Rubin" in (saved_details(results).intervals or "")
        return (
            f"Missing values were imputed {options['imputations']} times by chained equations, and "
            f"{'the estimates were pooled' if pooled else 'the model was fitted to all the sets at once'}. "
            "Imputation was repeated in each resample, without the outcomes of held-out rows."
        )
    if results.model == "naive-bayes":
        return "A missing value contributed nothing to a patient's risk."
    binned = bool(saved_details(results).cuts) and options["continuous"] == "bins"
    return (
        "No row was dropped for a missing predictor: a missing category was a level of its own, and a "
        f"missing number {'a bin of its own' if binned else 'took the training median and an indicator'}. "
        "A gap seen in under 10 training rows had no effect of its own."
    )


def _model(results: FitResults, details: Details) -> str:
    options, name = results.options, results.model
    pairs = [test.columns for test in details.tests if len(test.columns) > 1]
    pairs += [(each.column, each.partner[0]) for each in details.coefficients if each.partner]
    rescaled = name in WEIGHT_SCORES or name == "naive-bayes" or options["balance"]
    return text.sentences(
        f"The model was {names.model_phrase(name)}"
        + (f", estimated by {details.estimation}." if details.estimation and name != "naive-bayes" else "."),
        _recipe(results, details),
        pairs
        and "It included the interaction of "
        f"{text.listing(names.term_label(results, pair) for pair in dict.fromkeys(pairs))}.",
        details.separated and f"The outcome was separated by {text.listing(details.separated)}.",
        details.aliased and f"We dropped {text.listing(details.aliased)} as constant or aliased.",
        options["balance"] and "Training rows were balanced by sampling the commoner class.",
        rescaled
        and (
            "Its scores were then recalibrated to risks."
            if options["recalibrate"]
            else "Its scores were not recalibrated, and are not risks."
        ),
    )


def _recipe(results: FitResults, details: Details) -> str:
    options, name = results.options, results.model
    bins = "Numbers were cut into bins by Fayyad and Irani's minimum description length rule."
    if name in WEIGHT_SCORES:
        return text.sentences(
            details.cuts and bins,
            options["continuous"] == "standardized"
            and "They entered the model as z-scores; their bins served the weights alone.",
            f"Each attribute was weighted by its {WEIGHT_SCORES[name]} against the outcome, and each of its "
            "coefficients was moved away from zero by the absolute logarithm of that weight.",
        )
    if name == "naive-bayes":
        return text.sentences(
            details.cuts and bins, f"Likelihoods had Laplace smoothing of {options['laplace']:g}."
        )
    if name == "stepwise":
        return _elimination(results, details)
    if name == "smooth":
        shape = (
            f"Numbers entered as restricted cubic splines with up to {options['knots']} knots, "
            "penalised toward straight lines."
        )
        return text.sentences(shape, _penalty(results, details))
    return _penalty(results, details) if name in ("ridge", "lasso") else ""


def _penalty(results: FitResults, details: Details) -> str:
    if results.options["penalty"] is not None:
        return f"The penalty was fixed at {results.options['penalty']:g}."
    if details.tuning is None:
        return ""
    return "The penalty was chosen by inner cross-validation on log loss."


def _elimination(results: FitResults, details: Details) -> str:
    options = results.options
    unit = "single dummy columns" if options["unit"] == "column" else "whole predictors"
    by_p = f"while the largest p-value passed {options['alpha']:g}"
    rule = {
        "aic": "while that lowered the AIC",
        "p": by_p,
        "balanced_accuracy": f"{by_p}, and took the smallest model on that path whose balanced accuracy "
        f"in inner cross-validation was within {options['tolerance']:g} of the full model's",
    }[options["stop"]]
    dropped = [names.label(results, each.column) for each in details.collinearity if each.dropped]
    limit = float(options["max_vif"])
    return text.sentences(
        limit < float("inf")
        and f"Screening for variance inflation factors over {limit:g} dropped "
        f"{text.listing(dropped) or 'no predictor'}.",
        f"We removed {unit} backward {rule}.",
        options["keep"]
        and f"We never removed {text.listing(names.label(results, column) for column in options['keep'])}.",
    )


def _inference(results: FitResults, details: Details) -> str:
    if not details.intervals:
        return ""
    return text.sentences(
        f"Odds ratios are given with 95% intervals and p-values ({details.intervals}).",
        details.after_selection and "They take no account of the selection, so are optimistic.",
    )


def _threshold(results: FitResults, model: Model | None) -> str:
    rule = results.options["threshold"]
    if rule == "youden":
        how = "which maximised Youden's index on the training rows"
    elif rule.startswith("recall="):
        how = (
            f"the highest that caught {text.risk(float(rule.removeprefix('recall=')))} of the training events"
        )
    else:
        how = "which we set ourselves"
    output = "score" if model and not model.calibrated else "risk"
    return f"Patients were flagged from a {output} of {text.risk(results.threshold)}, {how}."


def _validation(results: FitResults) -> str:
    options = results.options
    others = [names.model_phrase(name) for name in results.validation if name != results.model]
    draws = (
        sum(each.planned for each in results.resamples if each.scheme == "bootstrap") or options["bootstrap"]
    )
    failed, planned = (
        sum(getattr(each, field) for each in results.resamples) for field in ("failed", "planned")
    )
    return text.sentences(
        f"We validated the model by {'' if options['group'] else 'stratified '}{scheme(results)}"
        + (
            f", and corrected for optimism with {text.counted(draws, 'bootstrap sample')} (Harrell's method)."
            if results.optimism
            else "."
        ),
        "Every step that learns from data was repeated in each resample.",
        options["group"] and f"Rows with the same {options['group']} stayed together throughout.",
        failed and f"Of {text.count(planned)} refits, {text.count(failed)} failed and are left out.",
        MEASURES,
        _intervals(results),
        others and f"On the same folds we also validated: {text.listing(others, 16)}.",
        results.differences
        and "AUCs were compared with that of plain logistic regression by paired differences.",
        results.holdout and f"We also tested once on {text.count(results.holdout.test_rows)} held-out rows.",
        results.temporal
        and f"We also trained on the earlier rows by {options['time']}, and tested on the latest "
        f"{text.count(results.temporal.test_rows)}.",
        results.sites and f"We also left out each value of {options['sites']} in turn.",
        _subgroups(results),
    )


def _intervals(results: ModelResults) -> str:
    return f"Intervals are 95%; that of the AUC came from {results.auc_interval}."


def _subgroups(results: ModelResults) -> str:
    columns = dict.fromkeys(names.label(results, stratum.column) for stratum in results.subgroups)
    return f"We report performance within each level of {text.listing(columns)}." if columns else ""


def _software(results: Results) -> str:
    return f"Analyses used oddsmith {results.oddsmith_version}."
