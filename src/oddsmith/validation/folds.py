"""Refitting whole recipes without each fold, and scoring the fold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from oddsmith.errors import OddsmithError
from oddsmith.methods.catalogue import METHODS
from oddsmith.methods.recipe import attempt, learn_threshold
from oddsmith.methods.training import Fit, Training
from oddsmith.numerics.link import expit
from oddsmith.parallel import Workers
from oddsmith.resampling.folds import training_weights
from oddsmith.threads import using_cores
from oddsmith.validation.experiment import Experiment


@dataclass(frozen=True)
class HeldOut:
    """For each row, what a model that never saw it made of it."""

    log_odds: np.ndarray
    """NaN for a row that was not tested, or whose refit failed."""
    flagged: np.ndarray
    folds: np.ndarray
    outcomes: list[bool | OddsmithError] = field(default_factory=list)

    @classmethod
    def empty(cls, folds: np.ndarray) -> "HeldOut":
        return cls(np.full(len(folds), np.nan), np.zeros(len(folds), bool), folds)

    def at_threshold(self, threshold: float) -> "HeldOut":
        return replace(self, flagged=expit(self.log_odds) >= threshold)

    def within(self, rows: np.ndarray) -> "HeldOut":
        return HeldOut(np.where(rows, self.log_odds, np.nan), self.flagged, self.folds)


@dataclass(frozen=True)
class Scored:
    log_odds: np.ndarray
    flagged: np.ndarray
    separated: bool


@dataclass(frozen=True)
class _Task:
    partition: str
    fold: int
    models: tuple[str, ...]


Fitter = Callable[[str, Training, np.ndarray], Fit | OddsmithError]
"""Given a model's name, its training and the test rows, which only a protocol that peeks on purpose may use."""


def whole_recipe(name: str, training: Training, tested: np.ndarray) -> Fit | OddsmithError:
    return attempt(name, training)


def hold_out(
    experiment: Experiment,
    models: Mapping[str, Sequence[str]],
    workers: Workers,
    fitter: Fitter = whole_recipe,
) -> dict[str, dict[str, HeldOut]]:
    """By partition and then by model. `models` says which to run in each partition; all see the same folds."""
    tasks = []
    for partition, names in models.items():
        # The quick models share a task, and so their bins and imputations. Each slow one has its own.
        quick = tuple(name for name in names if METHODS[name].saveable)
        sets = [(name,) for name in names if name not in quick] + ([quick] if quick else [])
        labels = experiment.partitions[partition]
        for name in names:
            _ = METHODS[name].fit  # or the first task's import would pass for long work
        folds = np.flatnonzero(np.bincount(labels[labels >= 0]))
        tasks += [_Task(partition, int(fold), names) for names in sets for fold in folds]
    held = {
        partition: {n: HeldOut.empty(experiment.partitions[partition]) for n in names}
        for partition, names in models.items()
    }
    runs = workers.map(
        _run, (experiment, fitter), tasks, stage="Cross-validating", small_arrays=experiment.small
    )
    for task, results in zip(tasks, runs, strict=True):
        tested = np.flatnonzero(experiment.partitions[task.partition] == task.fold)
        for name, result in zip(task.models, results, strict=True):
            own = held[task.partition][name]
            own.outcomes.append(result if isinstance(result, OddsmithError) else result.separated)
            if isinstance(result, Scored):
                own.log_odds[tested], own.flagged[tested] = result.log_odds, result.flagged
    return held


def score_rows(fit: Fit, training: Training, rows: np.ndarray) -> Scored:
    log_odds = fit.log_odds(training.frame)
    own = log_odds.take(rows)
    return Scored(own, expit(own) >= learn_threshold(fit, training, log_odds), bool(fit.separated))


def _run(shared: tuple[Experiment, Fitter], task: _Task) -> list[Scored | OddsmithError]:
    experiment, fitter = shared
    labels = experiment.partitions[task.partition]
    weights, tested = (
        training_weights(labels, task.fold, experiment.frame.groups),
        np.flatnonzero(labels == task.fold),
    )
    with using_cores(1):
        training = experiment.training(weights, task.partition, task.fold)
        fits = (fitter(name, training, tested) for name in task.models)
        return [fit if isinstance(fit, OddsmithError) else score_rows(fit, training, tested) for fit in fits]
