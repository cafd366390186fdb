"""The severity paper's experiments: ten balanced splits, four logistic models and five comparators."""

import math
import time
from dataclasses import dataclass

import numpy as np

from oddsmith.cohorts.cohort import Cohort
from oddsmith.datasets.severity import TABLE_5
from oddsmith.errors import InputError, OddsmithError
from oddsmith.methods.details import Details
from oddsmith.methods.options import MethodOptions
from oddsmith.methods.recipe import attempt
from oddsmith.methods.training import Training
from oddsmith.methods.weighted import attributes, move, moved
from oddsmith.metrics.catalogue import METRICS
from oddsmith.metrics.estimate import Estimate, Metrics
from oddsmith.parallel import Workers
from oddsmith.resampling.draws import balanced_weights, generator
from oddsmith.study.describe import describe
from oddsmith.study.protocols.options import ProtocolOptions
from oddsmith.study.protocols.r_habits import AS_PUBLISHED, alphabetical_references
from oddsmith.study.protocols.results import Claim, PublishedCount, Repeats, RuleExample, SeverityResults
from oddsmith.threads import using_cores
from oddsmith.validation.assess import Assessor, mean_metrics
from oddsmith.validation.experiment import Experiment, tally_resamples
from oddsmith.validation.folds import HeldOut, score_rows

PAPER = "Predicting the Severity of Adverse Events on Osteoporosis Drugs Using Attribute Weighted Logistic Regression"
SHORT_NAMES = {
    "logistic": "LR",
    "weighted-chi2": "LRCS",
    "weighted-ig": "LRIG",
    "weighted-kl": "LRKL",
    "tree": "DT",
    "forest": "RF",
    "forest-tuned": "TRF",
    "svm": "SVM",
    "svm-tuned": "TSVM",
}
LOGISTIC_MODELS = tuple(SHORT_NAMES)[:4]
LRCS = "weighted-chi2"
TRAINING_SHARE = 7000 / 8620
FEWEST_OF_A_CLASS = 30
SAME_FLAG_RATE, EVERYONE = "LR flagging as many as LRCS", "Flag everyone"

TABLE_3 = [(-0.751, 1.84, -1.36), (-0.751, 0.86, -0.901), (0.262, 1.84, 0.871), (0.262, 0.86, 0.412)]
TABLE_6 = {
    "indication": [0.19, 0.14, 0.15, 0.16, 0.18, 0.17, 0.17, 0.18, 0.17, 0.18],
    "sex": [0.07, 0.06, 0.07, 0.09, 0.09, 0.08, 0.05, 0.08, 0.07, 0.07],
    "drug": [2.07, 2.06, 2.02, 2.08, 2.08, 1.98, 2.07, 1.92, 1.98, 2.07],
    "frequency": [1.87, 1.83, 1.78, 1.84, 1.89, 1.82, 1.82, 1.71, 1.84, 1.81],
    "age": [0.75, 0.78, 0.87, 0.72, 0.68, 0.78, 0.72, 0.87, 0.87, 0.76],
    "duration_days": [1.05, 1.13, 1.11, 1.11, 1.08, 1.17, 1.17, 1.24, 1.07, 1.11],
}
CLAIMED_METRICS = ("accuracy", "precision", "sensitivity", "f_score")
CLAIMS = {
    "logistic": ("about 10% higher", "slightly lower", "about 20% higher", "about 10% higher"),
    "weighted-ig": ("equal",) * 4,
    "weighted-kl": ("higher", "lower", "higher", "higher"),
    **dict.fromkeys(
        tuple(SHORT_NAMES)[4:], ("8-15% higher", "about 3% lower", "20-30% higher", "8-15% higher")
    ),
}
PUBLISHED_TUNING = {
    "forest-tuned": "1,000 trees and 2 features a split, in about 30 minutes",
    "svm-tuned": "cost 0.5 and gamma 0.5, in about 1.5 days",
}


@dataclass(frozen=True)
class _Run:
    held: HeldOut
    details: Details
    seconds: float
    separated: bool


@dataclass(frozen=True)
class _Repeat:
    repeat: int
    per_class: int
    models: tuple[str, ...]
    as_published: bool = True


Runs = dict[str, list[_Run | OddsmithError]]


def run_severity(cohort: Cohort, options: ProtocolOptions, workers: Workers) -> SeverityResults:
    frame, data = cohort.frame, cohort.data
    smaller = min(data.events, data.rows_used - data.events)
    if smaller < FEWEST_OF_A_CLASS:
        raise InputError(
            f"{data.name} has only {smaller} rows of the rarer outcome; this protocol needs {FEWEST_OF_A_CLASS}."
        )
    per_class = round(TRAINING_SHARE * smaller)
    models = [name for name in SHORT_NAMES if not (options.skip_tuning and name.endswith("-tuned"))]
    sets = [(name,) for name in reversed(models[4:])] + [LOGISTIC_MODELS]
    tasks = [_Repeat(repeat, per_class, names) for names in sets for repeat in range(options.repeats)]
    tasks += [_Repeat(repeat, per_class, LOGISTIC_MODELS, False) for repeat in range(options.repeats)]
    published: Runs = {name: [] for name in models}
    defaults: Runs = {name: [] for name in LOGISTIC_MODELS}
    experiment = Experiment(frame, MethodOptions(), options.seed)
    for task, runs in zip(
        tasks, workers.map(_run, experiment, tasks, stage="Repeating", small_arrays=True), strict=True
    ):
        for name, run in zip(task.models, runs, strict=True):
            (published if task.as_published else defaults)[name].append(run)

    assessor = Assessor(frame.y, None, options.seed)
    metrics, default_metrics = _metrics(published, assessor), _metrics(defaults, assessor)
    pairs = zip(published[LRCS], published["logistic"], strict=True)
    floors = [
        assessor.baselines(a.held, b.held) for a, b in pairs if isinstance(a, _Run) and isinstance(b, _Run)
    ]
    baselines = {
        SAME_FLAG_RATE: [f.logistic_at_same_flag_rate for f in floors],
        EVERYONE: [f.flag_everyone for f in floors],
    }
    validation = {name: mean_metrics(repeats) for name, repeats in metrics.items()}
    done = {name: [run for run in runs if isinstance(run, _Run)] for name, runs in published.items()}
    if not floors:
        raise next(
            run for name in (LRCS, "logistic") for run in published[name] if isinstance(run, OddsmithError)
        )
    weights = [{row.column: row.weight for row in run.details.weights} for run in done[LRCS]]
    return SeverityResults(
        **describe(cohort),
        validation=validation,
        paper=PAPER,
        protocol=_protocol(options, per_class, frame.rows),
        conclusions=_conclusions(validation, baselines, mean_metrics(default_metrics[LRCS])),
        resamples=[
            tally_resamples(
                "balanced splits", name, (r.separated if isinstance(r, _Run) else r for r in runs)
            )
            for name, runs in published.items()
        ],
        short_names={name: SHORT_NAMES[name] for name in models},
        training_per_class=per_class,
        published_counts=[
            PublishedCount(c, level, *n) for c, table in TABLE_5.items() for level, n in table.items()
        ],
        rule_examples=[
            RuleExample(b, w, given, float(moved(np.array(b), move(w)))) for b, w, given in TABLE_3
        ],
        weights={c.name: [repeat.get(c.name, math.nan) for repeat in weights] for c in frame.columns},
        published_weights=TABLE_6,
        as_published=_by_metric(metrics),
        baselines=_by_metric(baselines),
        with_defaults=_by_metric(default_metrics),
        claims=[
            Claim(rival, metric, said, validation[LRCS][metric].estimate - validation[rival][metric].estimate)
            for rival in CLAIMS
            if rival in validation
            for metric, said in zip(CLAIMED_METRICS, CLAIMS[rival], strict=True)
        ],
        seconds={name: [run.seconds for run in runs] for name, runs in done.items()},
        tuning={
            name: [r.details.tuning for r in done[name] if r.details.tuning]
            for name in PUBLISHED_TUNING
            if name in done
        },
        published_tuning=PUBLISHED_TUNING,
    )


def _run(experiment: Experiment, task: _Repeat) -> list[_Run | OddsmithError]:
    frame, seed = experiment.frame, (experiment.seed, "severity", task.repeat)
    weights = balanced_weights(frame.y, np.ones(frame.rows), task.per_class, generator(*seed))
    tested, options, results = np.flatnonzero(weights == 0), experiment.options, list[_Run | OddsmithError]()
    with using_cores(1):
        if task.as_published:
            frame = alphabetical_references(attributes(Training(frame, weights, options))[1])
            options = MethodOptions.parse(AS_PUBLISHED)
        for name in task.models:
            # Each model gets a frame of its own, so that none is timed on work that another has done.
            start, training = (
                time.perf_counter(),
                Training(frame.having(frame.plain), weights, options, seed, "estimator"),
            )
            fit = attempt(name, training)
            if isinstance(fit, OddsmithError):
                results.append(fit)
                continue
            scored, held = score_rows(fit, training, tested), HeldOut.empty(np.zeros(frame.rows, np.int16))
            held.log_odds[tested], held.flagged[tested] = scored.log_odds, scored.flagged
            seconds = (
                time.perf_counter() - start - (fit.details.tuning.seconds if fit.details.tuning else 0.0)
            )
            results.append(_Run(held, fit.details, seconds, scored.separated))
    return results


def _metrics(runs: Runs, assessor: Assessor) -> dict[str, list[Metrics]]:
    unknown = dict.fromkeys(METRICS, Estimate(math.nan))
    return {
        name: [assessor.metrics([r.held]) if isinstance(r, _Run) else unknown for r in own]
        for name, own in runs.items()
    }


def _by_metric(models: dict[str, list[Metrics]]) -> dict[str, Repeats]:
    return {
        name: {key: [m[key].estimate for m in repeats] for key in repeats[0]}
        for name, repeats in models.items()
    }


def _protocol(options: ProtocolOptions, per_class: int, rows: int) -> list[str]:
    return [
        f"Each of {options.repeats} repeats trained on {per_class:,} events and {per_class:,} non-events, drawn at "
        f"random, and tested on the other {rows - 2 * per_class:,} rows.",
        "Numbers were cut into MDL bins on the training rows, and left out where no cut was found.",
        "As in R, each attribute's reference was its first level in the alphabet, and the cut-off was 0.5.",
        "The weighted models followed the paper's rule to the letter, with no recalibration.",
        "The grid searches were skipped."
        if options.skip_tuning
        else "Both grid searches saw training rows only.",
        "Times cover training and scoring, with the inner folds that calibrate a comparator, but not tuning.",
    ]


def _conclusions(
    validation: dict[str, Metrics], baselines: dict[str, list[Metrics]], default: Metrics
) -> list[str]:
    ours, plain = (
        {key: figure.estimate for key, figure in validation[name].items()} for name in (LRCS, "logistic")
    )
    matched, everyone = (
        mean_metrics(baselines[name])["accuracy"].estimate for name in (SAME_FLAG_RATE, EVERYONE)
    )
    gain = ours["accuracy"] - max(matched, everyone, 1 - everyone)
    return [
        f"Against plain logistic regression, the chi-square weights took accuracy from {plain['accuracy']:.3f} to "
        f"{ours['accuracy']:.3f} and recall from {plain['sensitivity']:.3f} to {ours['sensitivity']:.3f}, while "
        f"flagging {ours['flag_rate']:.0%} of cases in place of {plain['flag_rate']:.0%}.",
        f"Plain logistic regression flagging as many cases has an accuracy of {matched:.3f}, flagging everyone "
        f"{everyone:.3f}, and flagging no one {1 - everyone:.3f}. "
        + ("The weights beat all three." if gain > 0.005 else "The weights do not clearly beat all three."),
        f"The AUC, which no cut-off affects, is {ours['auc']:.3f} with the weights and {plain['auc']:.3f} without.",
        f"With oddsmith's defaults (commonest reference level, recalibration, Youden's threshold) the weighted "
        f"model has an accuracy of {default['accuracy'].estimate:.3f} and an AUC of {default['auc'].estimate:.3f}.",
    ]
