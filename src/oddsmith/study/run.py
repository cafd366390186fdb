"""A study from start to end: read, fit, validate, and gather the results."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from oddsmith.cohort.assemble import load_cohort
from oddsmith.cohort.cohort import Cohort, Data, strata
from oddsmith.encoding.columns import Categorical
from oddsmith.errors import InputError, OddsmithError
from oddsmith.methods.catalogue import METHODS, SAVED_MODELS
from oddsmith.methods.details import Details
from oddsmith.methods.recipe import attempt, fit_recipe, learn_threshold
from oddsmith.methods.saving import describe_inputs
from oddsmith.methods.training import Fit, Training
from oddsmith.metrics.estimate import Metrics
from oddsmith.metrics.sample_size import SampleSize, largest_r2, sample_size
from oddsmith.model.schema import ModelFile
from oddsmith.model.threshold import ThresholdRule
from oddsmith.parallel import Progress, Workers, no_progress
from oddsmith.resampling.folds import training_weights
from oddsmith.study import plan, verdict
from oddsmith.study.describe import describe
from oddsmith.study.odds_ratios import readable_steps, with_odds_ratios
from oddsmith.study.options import StudyOptions
from oddsmith.study.results import FitResults, Run
from oddsmith.threads import parallel_map, using_cores
from oddsmith.validation.assess import Assessor
from oddsmith.validation.bootstrap import bootstrap
from oddsmith.validation.experiment import Experiment, tally_resamples
from oddsmith.validation.folds import HeldOut, hold_out
from oddsmith.validation.results import Resamples, SingleSplit

SIMULATED = "This model was fitted to simulated data, and must not guide care."
Repeats = dict[str, list[HeldOut]]


def run_study(
    source: Any, given: StudyOptions, progress: Progress = no_progress
) -> tuple[FitResults, ModelFile]:
    if source is None:
        raise InputError("Give the patient table to fit, or a --study file that names one.")
    workers = Workers(given.jobs, given.scheduler, progress)
    workers.check()
    with using_cores(given.jobs):
        return _run(load_cohort(source, given), given, workers)


def _run(cohort: Cohort, given: StudyOptions, workers: Workers) -> tuple[FitResults, ModelFile]:
    (options, notes), frame = plan.resolve(cohort, given), cohort.frame
    saved, models = options.model, options.compare
    folds, splits = (
        plan.cross_validation(cohort, options.folds, options.repeats, options.seed),
        plan.further_splits(cohort, options),
    )
    subgroups = {
        name: strata(cohort.table, name, "--subgroups", options.bands.get(name, ()))
        for name in options.subgroups
    }

    workers.progress("Fitting", 0, 1)
    model, log_odds, details = _fit_all_rows(cohort, options)
    experiment = Experiment(frame, options.method_options(), options.seed, folds | splits)
    held = hold_out(
        experiment, {name: (saved,) if name == plan.SITES else models for name in folds | splits}, workers
    )
    repeats = {name: [held[partition][name] for partition in folds] for name in models}
    drawn = (
        bootstrap(experiment, saved, options.bootstrap, log_odds, model.threshold, workers)
        if options.bootstrap != 0
        else None
    )
    resamples = [
        *_resamples(repeats, {name: held[name] for name in splits}),
        *([drawn.resamples] if drawn else []),
    ]

    assessor, first = Assessor(frame.y, frame.groups, options.seed, cohort.weights), repeats[saved][0]
    compared = _compare(assessor, repeats, model, worthwhile=not experiment.small)
    needed = _sample_size(cohort.data, details[saved].parameters, compared["validation"][saved])
    reasons = [
        *verdict.against_logistic(saved, compared["differences"]),
        *verdict.performance(
            compared["validation"][saved], calibrated=model.calibrated, remedy=METHODS[saved].remedy
        ),
        verdict.enough_to_fit(cohort.data, needed),
        *verdict.refits(saved, resamples, details[saved].separated),
    ]
    single = {
        name: _single_split(name, cohort, options.time, held[name], assessor)
        for name in splits
        if name != plan.SITES
    }
    sites = options.sites and assessor.strata(
        held[plan.SITES][saved], options.sites, *strata(cohort.table, options.sites, "--sites")
    )
    results = FitResults(
        **describe(replace(cohort, findings=cohort.findings + notes), options.hide_counts_under),
        **compared,
        model=saved,
        threshold=model.threshold,
        verdict=verdict.verdict(reasons, verdict.INTERNAL, cohort.data),
        auc_interval=assessor.auc_method(first),
        subgroups=[
            row for name, column in subgroups.items() for row in assessor.strata(first, name, *column)
        ],
        options=options.model_dump(mode="json", exclude={"jobs", "scheduler"})
        | {"bootstrap": drawn.resamples.planned if drawn else 0},
        run=_record(cohort, options, folds),
        details=details,
        optimism=drawn.optimism if drawn else {},
        stability=drawn.stability if drawn else None,
        resamples=resamples,
        holdout=single.get(plan.HOLDOUT),
        temporal=single.get(plan.TEMPORAL),
        sites=sites or [],
        sample_size=needed,
    )
    return results, model


def _record(cohort: Cohort, options: StudyOptions, folds: dict[str, np.ndarray]) -> Run:
    return Run(
        folds=max(int(labels.max()) + 1 for labels in folds.values()),
        repeats=len(folds),
        seed=options.seed,
        threshold_rule=ThresholdRule.parse(options.threshold),
        bands={c.name: c.bins.cuts for c in cohort.frame.plain if isinstance(c, Categorical) and c.bins},
        event_at_least=options.event_at_least,
        group=options.group,
        time=options.time,
        hide_counts_under=options.hide_counts_under,
    )


def _fit_all_rows(cohort: Cohort, options: StudyOptions) -> tuple[ModelFile, np.ndarray, dict[str, Details]]:
    """The saved model, its log-odds, and the details of every model that could be saved."""
    frame = cohort.frame
    training = Training(frame, np.ones(frame.rows), options.method_options(), (options.seed,))
    fit = fit_recipe(options.model, training)
    log_odds, details = fit.log_odds(frame), {options.model: fit.details}
    model = _saved_model(cohort, options, fit, learn_threshold(fit, training, log_odds))
    for name in options.compare[1:]:
        if name in SAVED_MODELS:
            rival = attempt(name, training)
            details[name] = Details(notes=[str(rival)]) if isinstance(rival, OddsmithError) else rival.details
    steps = readable_steps(frame, options.per)
    return model, log_odds, {name: with_odds_ratios(own, steps) for name, own in details.items()}


def _saved_model(cohort: Cohort, options: StudyOptions, fit: Fit, threshold: float) -> ModelFile:
    data = cohort.data
    inputs, means = describe_inputs(
        options.model,
        fit,
        cohort.frame,
        {name: column.rule for name, column in cohort.table.columns.items()},
        cohort.labels,
        cohort.units,
    )
    return ModelFile(
        name=options.model,
        outcome=data.outcome,
        event=data.event,
        non_event=data.non_event,
        event_at_least=options.event_at_least,
        threshold=threshold,
        threshold_rule=options.threshold,
        calibrated=fit.calibrated,
        rows=data.rows_used,
        events=data.events,
        notes=(SIMULATED, *cohort.caveats) if data.simulated else tuple(cohort.caveats),
        intercept=fit.intercept,
        inputs=tuple(inputs),
        terms=tuple(fit.terms),
        term_means=tuple(means),
    )


def _compare(assessor: Assessor, repeats: Repeats, model: ModelFile, *, worthwhile: bool) -> dict[str, Any]:
    """The parts of the results that set the models side by side."""
    baseline = repeats.get("logistic")

    def assess(name: str) -> dict[str, Any]:
        own = repeats[name]
        return {
            "validation": assessor.metrics(own),
            "curves": assessor.curves(own[0], model.threshold if name == model.name else None),
            "differences": assessor.difference(own, baseline) if baseline and name != "logistic" else None,
            "baselines": assessor.baselines(own[0], baseline[0])
            if baseline and METHODS[name].moves_flags
            else None,
        }

    assessed = dict(zip(repeats, parallel_map(assess, list(repeats), worthwhile=worthwhile), strict=True))
    return {
        part: {name: own[part] for name, own in assessed.items() if own[part] is not None}
        for part in assessed[model.name]
    }


def _resamples(repeats: Repeats, splits: dict[str, dict[str, HeldOut]]) -> list[Resamples]:
    return [
        *(
            tally_resamples(plan.CROSS_VALIDATION, name, (o for held in own for o in held.outcomes))
            for name, own in repeats.items()
        ),
        *(
            tally_resamples(scheme, name, held.outcomes)
            for scheme, own in splits.items()
            for name, held in own.items()
        ),
    ]


def _single_split(
    name: str, cohort: Cohort, time: str | None, held: dict[str, HeldOut], assessor: Assessor
) -> SingleSplit:
    labels, frame = next(iter(held.values())).folds, cohort.frame
    tested = labels == 0
    rows = (
        f"the latest {tested.mean():.0%} of rows by {time}"
        if name == plan.TEMPORAL
        else f"a random {tested.mean():.0%} of rows"
    )
    return SingleSplit(
        f"Tested on {rows}, after training on {'the earlier ones' if name == plan.TEMPORAL else 'the rest'}.",
        int(training_weights(labels, 0, frame.groups).sum()),
        int(tested.sum()),
        int(frame.y[tested].sum()),
        {model: assessor.metrics([own]) for model, own in held.items()},
    )


def _sample_size(data: Data, parameters: int, metrics: Metrics) -> SampleSize:
    """Riley's criteria at the cross-validated R-squared; at their cautious default where that is nil."""
    prevalence = data.events / data.rows_used
    r2 = 1 - (1 - largest_r2(prevalence)) * math.exp(min(2 * metrics["log_loss"].estimate, 50.0))
    usable = 0.01 * largest_r2(prevalence) < r2 < largest_r2(prevalence)
    return sample_size(parameters=max(parameters, 1), prevalence=prevalence, r2=r2 if usable else None)
