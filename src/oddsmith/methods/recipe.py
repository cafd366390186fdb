"""A whole recipe by name: balancing, imputation, the method itself and its threshold."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from oddsmith.encoding.derived import interacting_pairs
from oddsmith.encoding.imputation import FEWEST_IMPUTATIONS, impute
from oddsmith.errors import ConvergenceError, InputError, OddsmithError
from oddsmith.methods.catalogue import METHODS
from oddsmith.methods.gap_filling import with_fills
from oddsmith.methods.logistic import logistic_side_by_side
from oddsmith.methods.recalibration import shifted
from oddsmith.methods.training import Fit, Training, has_both_outcomes
from oddsmith.metrics.classification import choose_threshold
from oddsmith.model.threshold import ThresholdRule
from oddsmith.numerics.link import expit, logit
from oddsmith.resampling.draws import balanced_weights

Fitting = Callable[[Training], Fit]


def fit_recipe(name: str, training: Training, method: Fitting | None = None) -> Fit:
    """Recipes that are given the same `training` share its balanced sample, imputations and bins."""
    options = training.options
    if not has_both_outcomes(training.frame.y, training.weights):
        raise InputError("The training rows hold only one outcome class.")
    record = METHODS[name]
    sampled = training.remember(_balance, lambda: _balance(training)) if options.balance else training
    imputing = options.missing == "impute" and record.saveable
    try:
        stacked = sampled.remember(imputed, lambda: imputed(sampled)) if imputing else None
        fit = replace((method or record.fit)(stacked or sampled), frame=training.frame)
    except np.linalg.LinAlgError:
        raise ConvergenceError(
            f"The {name} fit failed: its predictors are all but collinear. Leave some out."
        ) from None
    fit.details.imputations, fit.details.balanced = (
        len(stacked.imputations) if stacked else 0,
        options.balance,
    )
    if imputing and not record.own_gap_rule:
        fit = with_fills(fit, training)
    if sampled.unbalanced is None or record.self_calibrating:
        return fit
    fit.details.recalibrated = options.recalibrate
    if not options.recalibrate:
        return replace(fit, calibrated=False)
    # Sampling on the outcome moves only the intercept, by a known amount (King and Zeng 2001).
    shift = float(logit(sampled.unbalanced @ training.frame.y / sampled.unbalanced.sum()))
    unseen = None if fit.unseen_risks is None else expit(logit(fit.unseen_risks) + shift)
    return replace(shifted(fit, shift), unseen_risks=unseen)


def attempt(name: str, training: Training, method: Fitting | None = None) -> Fit | OddsmithError:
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
                fits = [replace(fit, frame=first.frame) for fit in logistic_side_by_side(batch)]
        yield from zip(batch, fits or (attempt(name, training) for training in batch), strict=True)


def learn_threshold(fit: Fit, training: Training, log_odds: np.ndarray) -> float:
    """From training rows alone. `log_odds` are the fit's, for the whole frame."""
    rule = ThresholdRule.parse(training.options.threshold)
    if rule.kind == "risk" and rule.value:
        return rule.value
    if rule.kind == "youden" and fit.calibrated:
        # Where risks are calibrated, Youden's index peaks at the event rate. A search would only add noise.
        return float(np.average(training.frame.y, weights=training.weights))
    if fit.unseen_risks is None:
        return choose_threshold(expit(log_odds), training.frame.y, training.weights, rule.value)
    seen = training.remember(_balance, lambda: _balance(training)) if training.options.balance else training
    return choose_threshold(fit.unseen_risks, training.frame.y, seen.weights, rule.value)


def _balance(training: Training) -> Training:
    y, weights = training.frame.y, training.weights
    per_class = max(int(min(weights @ y, weights @ ~y)), 1)
    return replace(
        training, weights=balanced_weights(y, weights, per_class, training.rng("balance")), unbalanced=weights
    )


def imputed(training: Training) -> Training | None:
    count = (
        training.options.imputations
        if training.final
        else min(training.options.imputations, FEWEST_IMPUTATIONS)
    )
    pairs = interacting_pairs(training.frame, training.options.interactions)
    stack = impute(training.frame, training.natural_weights, count, training.rng("imputation"), pairs)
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
        counts=None if training.counts is None else stacked(training.counts),
    )
