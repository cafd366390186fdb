"""A study from start to end: read, fit, validate, and gather the results."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from oddsmith.cohorts.assemble import load_cohort
from oddsmith.cohorts.cohort import Cohort, strata
from oddsmith.encoding.columns import Categorical
from oddsmith.errors import InputError, OddsmithError
from oddsmith.methods.catalogue import METHODS
from oddsmith.methods.details import Details
from oddsmith.methods.recipe import attempt, fit_recipe, learn_threshold
from oddsmith.methods.saving import describe_inputs
from oddsmith.methods.training import Fit, Training
from oddsmith.metrics.estimate import Metrics
from oddsmith.metrics.pooling import Pooled, pool
from oddsmith.metrics.sample_size import SampleSize, largest_r2, sample_size
from oddsmith.model.derivations import raw_columns, steps_to
from oddsmith.model.schema import ModelFile
from oddsmith.model.threshold import ThresholdRule
from oddsmith.numerics.link import expit, logit
from oddsmith.parallel import Progress, Workers, no_progress
from oddsmith.resampling.folds import training_weights
from oddsmith.study import plan, rivals, verdict
from oddsmith.study.associations import associations
from oddsmith.study.describe import describe
from oddsmith.study.design import describe_design, describe_raw
from oddsmith.study.diagnosis import diagnose
from oddsmith.study.disclosure import Disclosure, pool_small_levels
from oddsmith.study.event_name import event_name
from oddsmith.study.held_out import held_out_rows
from oddsmith.study.odds_ratios import readable_steps, with_odds_ratios
from oddsmith.study.options import StudyOptions
from oddsmith.study.results import FitResults, Run
from oddsmith.threads import parallel_map, using_cores
from oddsmith.validation.assess import Assessor
from oddsmith.validation.bootstrap import bootstrap
from oddsmith.validation.experiment import Experiment, tally_resamples
from oddsmith.validation.folds import HeldOut, hold_out
from oddsmith.validation.results import Resamples, SingleSplit, Stratum

SIMULATED = "This model was fitted to simulated data, and must not guide care."
Repeats = dict[str, list[HeldOut]]


class Fitted(NamedTuple):
    results: FitResults
    model: ModelFile
    held_out: pl.DataFrame | None


def run_study(source: Any, given: StudyOptions, progress: Progress = no_progress) -> Fitted:
    if source is None:
        raise InputError("Give the patient table to fit, or a --study file that names one.")
    workers = Workers(given.jobs, given.scheduler, progress)
    workers.check()
    with using_cores(given.jobs):
        if given.recipe is None:
            if given.as_of is not None:
                raise InputError("--as-of needs --recipe.")
            return _run(load_cohort(source, given), given, workers)
        from oddsmith.study.from_records import training_cohort

        cohort, built = training_cohort(source, given.recipe, given)
        results, model, rows = _run(cohort, given, workers)
        model = model.model_copy(update={"recipe": built.recipe})
        return Fitted(replace(results, timing=built.timing), model, rows)


def _run(cohort: Cohort, given: StudyOptions, workers: Workers) -> Fitted:
    options, notes = plan.resolve(cohort, given)
    frame = cohort.frame.having([pool_small_levels(c, options.hide_counts_under) for c in cohort.frame.plain])
    cohort, saved = replace(cohort, frame=frame, findings=cohort.findings + notes), options.model
    folds, splits = (
        plan.cross_validation(cohort, options.folds, options.repeats, options.seed),
        plan.further_splits(cohort, options),
    )
    subgroups = {
        name: strata(cohort.table, name, "--subgroups", options.bands.get(name, ()))
        for name in options.subgroups
    }

    workers.progress("Fitting", 0, 1)
    experiment = Experiment(frame, options.method_options(), options.seed, folds | splits, cohort.weighting)
    score = rivals.existing_score(cohort, options.against)[0] if options.against else None
    lesser = rivals.without(experiment, options.added) if options.added else None
    training, steps = (
        experiment.training(np.ones(frame.rows), purpose="study"),
        readable_steps(frame, options.per),
    )
    fit = fit_recipe(saved, training)
    log_odds = fit.log_odds(frame)
    model = _saved_model(cohort, options, fit, learn_threshold(fit, training, log_odds))
    details = {saved: fit.details} | _rivals_details(options, training)
    tabulated = not plan.too_few_events(cohort) and (
        cohort.parameters <= plan.WIDE or "logistic" in options.compare
    )
    ratios, ratio_method = associations(training, steps) if tabulated else ([], Details())

    held = hold_out(
        experiment,
        {name: (saved,) if name == plan.SITES else options.compare for name in folds | splits},
        workers,
    )
    for name in folds:
        # The figures that are quoted for the saved threshold are of that threshold.
        held[name][saved] = held[name][saved].at_threshold(model.threshold)
    repeats = {name: [held[partition][name] for partition in folds] for name in options.compare}
    resamples, drawn = _resamples(repeats, {name: held[name] for name in splits}), None
    if options.bootstrap != 0:
        drawn = bootstrap(experiment, saved, options.bootstrap, log_odds, model.threshold, workers)
        resamples.append(drawn.resamples)

    assessor, first = Assessor(frame.y, frame.groups, options.seed, experiment.weighting), repeats[saved][0]
    compared = _compare(assessor, repeats, model, worthwhile=not experiment.small)
    single = {
        name: _single_split(name, cohort, options.time, held[name], assessor)
        for name in splits
        if name != plan.SITES
    }
    sites = (
        assessor.strata(
            held[plan.SITES][saved], options.sites, *strata(cohort.table, options.sites, "--sites")
        )
        if options.sites
        else []
    )
    prevalence = float(np.average(frame.y, weights=training.weights))
    results = FitResults(
        **describe(cohort),
        **compared,
        event_name=model.event_name or "",
        **describe_design(cohort, options, first.log_odds),
        against=rivals.against_in_folds(score, experiment, list(folds), repeats[saved], assessor, workers)
        if score
        else None,
        added=rivals.added_value(options.added, lesser, saved, list(folds), repeats[saved], assessor, workers)
        if lesser
        else None,
        model=saved,
        threshold=model.threshold,
        verdict=verdict.PENDING,
        auc_interval=assessor.auc_method(first),
        subgroups=[
            row for name, column in subgroups.items() for row in assessor.strata(first, name, *column)
        ],
        options=options.model_dump(mode="json", exclude={"jobs", "scheduler", "held_out"})
        | {"bootstrap": drawn.resamples.planned if drawn else 0},
        run=_record(cohort, options, folds),
        details={name: with_odds_ratios(own, steps) for name, own in details.items()},
        optimism=drawn.optimism if drawn else {},
        stability=drawn.stability if drawn else None,
        resamples=resamples,
        holdout=single.get(plan.HOLDOUT),
        temporal=single.get(plan.TEMPORAL),
        sites=sites,
        pooled_sites=_pooled(sites),
        sample_size=_sample_size(
            prevalence, max(cohort.parameters, fit.details.parameters), compared["validation"][saved]
        ),
        diagnosis=diagnose(fit, training, log_odds),
        associations=ratios,
        association_method=replace(ratio_method, coefficients=[]),
    )
    rows = held_out_rows(cohort, repeats[saved]) if options.held_out else None
    return Fitted(*_judged(results, model, Disclosure(options.hide_counts_under)), rows)


def _judged(results: FitResults, model: ModelFile, disclosure: Disclosure) -> tuple[FitResults, ModelFile]:
    """The verdict's reasons against the model travel with it."""
    judge = partial(verdict.of_fit, calibrated=model.calibrated)
    results = verdict.judged(judge, results, disclosure.results(results))
    found = results.verdict
    faults = [reason.text for reason in found.reasons if reason.tone in ("bad", "caution")]
    notes = [found.headline, *faults] if faults else []
    return results, disclosure.model(model).model_copy(update={"notes": (*model.notes, *notes)})


def _pooled(sites: list[Stratum]) -> dict[str, Pooled]:
    scales: dict[str, Any] = {"auc": (logit, expit), "observed_expected": (np.log, np.exp)}
    pooled = {name: pool([site.metrics[name] for site in sites], *scale) for name, scale in scales.items()}
    return {name: found for name, found in pooled.items() if found}


def _record(cohort: Cohort, options: StudyOptions, folds: dict[str, np.ndarray]) -> Run:
    return Run(
        folds=max(int(labels.max()) + 1 for labels in folds.values()),
        repeats=len(folds),
        seed=options.seed,
        threshold_rule=ThresholdRule.parse(options.threshold),
        bands={c.name: c.bins.cuts for c in cohort.frame.plain if isinstance(c, Categorical) and c.bins},
        event_at_least=options.event_at_least,
        group=cohort.group,
        time=options.time,
    )


def _rivals_details(options: StudyOptions, training: Training) -> dict[str, Details]:
    """Of the other models that could have been saved, fitted to all rows."""
    fits = {name: attempt(name, training) for name in options.compare[1:] if METHODS[name].saveable}
    return {
        name: Details(notes=[str(fit)]) if isinstance(fit, OddsmithError) else fit.details
        for name, fit in fits.items()
    }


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
    named = [column.name for column in inputs]
    ends = [name for name in (data.outcome, cohort.horizon and cohort.horizon.follow_up) if name]
    return ModelFile(
        name=options.model,
        outcome=data.outcome,
        event=data.event,
        non_event=data.non_event,
        event_at_least=options.event_at_least,
        outcome_as=cohort.outcome_as,
        horizon=cohort.horizon,
        derivations=tuple(steps_to([*named, *ends], cohort.derivations)),
        raw_inputs=describe_raw(
            cohort.table, raw_columns(steps_to(named, cohort.derivations)), cohort.frame, cohort.units
        ),
        event_name=event_name(cohort, options) or None,
        # To many digits, the event rate is a count.
        threshold=float(f"{threshold:.2g}")
        if options.hide_counts_under and options.threshold == "youden"
        else threshold,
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


def _sample_size(prevalence: float, parameters: int, metrics: Metrics) -> SampleSize:
    """Riley's criteria at the cross-validated R-squared. The weaker the model, the more patients they ask for."""
    most = largest_r2(prevalence)
    r2 = 1 - (1 - most) * math.exp(min(2 * metrics["log_loss"].estimate, 50.0))
    return sample_size(
        parameters=max(parameters, 1),
        prevalence=prevalence,
        r2=float(np.clip(np.nan_to_num(r2), 0.001 * most, 0.9 * most)),
    )
