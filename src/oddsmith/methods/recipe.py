"""A whole recipe by name: balancing, imputation, the method itself and its threshold."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module

import numpy as np

from oddsmith.encoding.imputation import FEWEST_IMPUTATIONS, impute
from oddsmith.errors import ConvergenceError, InputError, OddsmithError
from oddsmith.methods.gap_filling import with_fills
from oddsmith.methods.logistic import firth, logistic, logistic_side_by_side
from oddsmith.methods.naive_bayes import naive_bayes
from oddsmith.methods.options import COMPARATORS
from oddsmith.methods.penalized import penalized
from oddsmith.methods.recalibration import shifted
from oddsmith.methods.smooth import smooth
from oddsmith.methods.stepwise import stepwise
from oddsmith.methods.training import Fit, Training, has_both_outcomes
from oddsmith.methods.weighted import weighted
from oddsmith.metrics.classification import choose_threshold
from oddsmith.numerics.link import expit, logit
from oddsmith.resampling.draws import balanced_weights

Method = Callable[[Training], Fit]
METHODS: dict[str, Method] = {
    "logistic": logistic,
    "firth": firth,
    "ridge": partial(penalized, lasso=False),
    "lasso": partial(penalized, lasso=True),
    "smooth": smooth,
    "weighted-chi2": partial(weighted, weighting="chi2"),
    "weighted-ig": partial(weighted, weighting="ig"),
    "weighted-kl": partial(weighted, weighting="kl"),
    "stepwise": stepwise,
    "naive-bayes": naive_bayes,
}
SELF_CALIBRATING = ("weighted-chi2", "weighted-ig", "weighted-kl", "naive-bayes")


def fit_recipe(name: str, training: Training, method: Method | None = None) -> Fit:
    """Recipes that are given the same `training` share its balanced sample, imputations and bins."""
    options = training.options
    if not has_both_outcomes(training.frame.y, training.weights):
        raise InputError("The training rows hold only one outcome class.")
    sampled = training.remember(_balance, lambda: _balance(training)) if options.balance else training
    imputing = options.missing == "impute" and name not in COMPARATORS
    try:
        imputed = sampled.remember(_impute, lambda: _impute(sampled)) if imputing else None
        fit = (method or find_method(name))(imputed or sampled)
    except np.linalg.LinAlgError:
        raise ConvergenceError(
            f"The {name} fit failed: its predictors are all but collinear. Leave some out."
        ) from None
    if imputing:
        fit = with_fills(fit, training)
    if sampled.unbalanced is None or name in SELF_CALIBRATING:
        return fit
    if not options.recalibrate:
        return replace(fit, calibrated=False)
    # Sampling on the outcome moves only the intercept, by a known amount (King and Zeng 2001).
    shift = float(logit(sampled.unbalanced @ training.frame.y / sampled.unbalanced.sum()))
    unseen = None if fit.unseen_risks is None else expit(logit(fit.unseen_risks) + shift)
    return replace(shifted(fit, shift), unseen_risks=unseen)


def attempt(name: str, training: Training, method: Method | None = None) -> Fit | OddsmithError:
    """One resample's failure is counted; it does not end the study."""
    try:
        return fit_recipe(name, training, method)
    except OddsmithError as error:
        return error


def attempt_many(name: str, trainings: Iterable[Training]) -> Iterator[tuple[Training, Fit | OddsmithError]]:
    """`attempt` for each of a few resamples of one frame, side by side where they share a design."""
    remaining = iter(trainings)
    for first in remaining:
        options = first.options
        if name != "logistic" or options.interactions or options.balance or options.missing == "impute":
            yield first, attempt(name, first)
            continue
        batch, fits = [first, *remaining], None
        if all(has_both_outcomes(training.frame.y, training.weights) for training in batch):
            # On a failure they go one at a time, to learn which of them it was.
            with suppress(OddsmithError, np.linalg.LinAlgError):
                fits = logistic_side_by_side(batch)
        yield from zip(batch, fits or (attempt(name, training) for training in batch), strict=True)


def learn_threshold(fit: Fit, training: Training, log_odds: np.ndarray) -> float:
    """From training rows alone. `log_odds` are the fit's, for the whole frame."""
    rule = training.options.threshold
    if rule != "youden" and not rule.startswith("recall="):
        return float(rule)
    recall = None if rule == "youden" else float(rule.removeprefix("recall="))
    if fit.unseen_risks is None:
        return choose_threshold(expit(log_odds), training.frame.y, training.weights, recall)
    seen = training.remember(_balance, lambda: _balance(training)) if training.options.balance else training
    return choose_threshold(fit.unseen_risks, training.frame.y, seen.weights, recall)


def find_method(name: str) -> Method:
    if name in METHODS:
        return METHODS[name]
    kind, _, tuned = name.partition("-")
    method = getattr(import_module(f"oddsmith.methods.comparators.{kind}"), kind)
    return partial(method, tuned=bool(tuned)) if kind in ("forest", "svm") else method


def _balance(training: Training) -> Training:
    y, weights = training.frame.y, training.weights
    per_class = max(int(min(weights @ y, weights @ ~y)), 1)
    return replace(
        training, weights=balanced_weights(y, weights, per_class, training.rng("balance")), unbalanced=weights
    )


def _impute(training: Training) -> Training | None:
    count = (
        training.options.imputations
        if training.final
        else min(training.options.imputations, FEWEST_IMPUTATIONS)
    )
    stack = impute(training.frame, training.natural_weights, count, training.rng("imputation"))
    if stack is None:
        return None

    def stacked(weights: np.ndarray) -> np.ndarray:
        return weights.take(stack.origins) * stack.shares

    return replace(
        training,
        frame=stack.frame,
        weights=stacked(training.weights),
        unbalanced=None if training.unbalanced is None else stacked(training.unbalanced),
        imputations=stack.imputations,
        origins=stack.origins,
    )
