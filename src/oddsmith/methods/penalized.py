"""`ridge` and `lasso`, with glmnet's objective: columns standardised, and the log-likelihood per row."""

from collections.abc import Iterator, Sequence

import numpy as np

from oddsmith.encoding.derived import with_interactions
from oddsmith.methods.additive import additive_fit
from oddsmith.methods.coefficients import coefficient_table
from oddsmith.methods.details import Details
from oddsmith.methods.logistic import logistic
from oddsmith.methods.regression import Regression, lay_out
from oddsmith.methods.training import Fit, Training
from oddsmith.methods.tuning import tune_penalty
from oddsmith.numerics.inference import variances
from oddsmith.numerics.penalties import penalised_path

STEPS_A_DECADE = 5


def penalized(training: Training, *, lasso: bool) -> Fit:
    if training.options.penalty == 0:
        return logistic(training)
    frame = with_interactions(training.frame, training.weights, training.options.interactions)
    regression = lay_out(frame, training.weights, training.counts, final=training.final)
    sd = np.sqrt(variances(regression.problem.gram()))
    varying = np.concatenate([[0], np.flatnonzero(sd)])
    regression, sd = regression.keeping(varying), sd[varying]
    l1, l2 = (sd, np.zeros(len(sd))) if lasso else (np.zeros(len(sd)), sd**2)

    def path(rows: Regression, penalties: Sequence[float], tolerance: float) -> Iterator[np.ndarray]:
        weight = rows.problem.weights.sum()
        return penalised_path(
            rows.problem.without_unused_rows(), l1 * weight, l2 * weight, penalties, tolerance
        )

    penalties, tuning = _grid(regression, sd, lasso=lasso), None
    if (chosen := training.options.penalty) is None:
        tuning = tune_penalty(training, regression, penalties, lambda rows: path(rows, penalties, 3e-3))
        chosen = tuning.chosen["penalty"]
    # Only the lasso gains from a run-up: it keeps the active set small.
    *_, coefficients = path(
        regression, [*(p for p in penalties[::STEPS_A_DECADE] if lasso and p > chosen), chosen], 1e-8
    )

    details = Details(
        f"{'lasso' if lasso else 'ridge'}-penalised likelihood (lambda {chosen:.3g})", tuning=tuning
    )
    if training.final:
        how = "chosen by inner cross-validation on log loss" if tuning else f"fixed at {chosen:g}"
        details.parameters, details.steps = len(sd) - 1, [f"The penalty was {how}."]
        details.coefficients = coefficient_table(regression.layout, coefficients)
        if not coefficients[1:].any():
            details.notes.append("The penalty removed every predictor: every patient gets the base rate.")
    return additive_fit(regression, coefficients, details)


def _grid(regression: Regression, sd: np.ndarray, *, lasso: bool) -> list[float]:
    """From the penalty at which the lasso keeps nothing, down to next to none. Ridge starts higher."""
    problem = regression.problem
    pull = problem.at(problem.base_rate(), information=False).gradient[1:] / sd[1:] / problem.weights.sum()
    top = max(float(np.abs(pull).max(initial=0.0)) * (1 + 1e-6), 1e-6) * (1 if lasso else 100)
    decades = (2 if problem.size > problem.weights.sum() else 4) + (0 if lasso else 2)
    return (top * np.logspace(0, -decades, STEPS_A_DECADE * decades + 1)).tolist()
