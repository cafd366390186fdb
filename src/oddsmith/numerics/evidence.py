"""A ridge fit whose prior variances are chosen by the evidence, with no inner folds.

Columns make terms, and terms are of a few kinds. A coefficient b has a normal prior, whose variance is its kind's
variance times its term's multiple. Each Newton step on b is followed by MacKay's (1992) update of both, which
Wood and Fasiolo (2017) know as Fellner-Schall. With edf for effective degrees of freedom,

    variance = (sum of b^2 / multiple + HINT * guess) / (edf + HINT)    over the kind,
    multiple = (sum of b^2 / variance + LIKENESS) / (edf + LIKENESS)    over the term.

The guess counts as `HINT` coefficients, so that no variance reaches zero. A multiple stays near 1 unless its term is
clearly unlike the others, so one strong predictor is not shrunk as hard as many idle ones beside it.
"""

from dataclasses import dataclass

import numpy as np

from oddsmith.errors import ConvergenceError
from oddsmith.numerics.link import logit
from oddsmith.numerics.mixed_design import MixedDesign
from oddsmith.numerics.posterior import Posterior, posteriors
from oddsmith.numerics.problem import LARGEST_EXPONENT

HINT = 1.0
LIKENESS = 4.0
MOST_STEPS = 200
# The information is computed again once some row's log-odds have moved this far.
STALE = 0.25


@dataclass(frozen=True)
class RidgeFit:
    coefficients: np.ndarray
    ridge: np.ndarray
    """One over each coefficient's prior variance; 0 for the intercept."""
    posterior: Posterior
    residuals: np.ndarray
    """Each row's outcome minus its risk."""


def evidence_fit(
    design: MixedDesign,
    y: np.ndarray,
    weights: np.ndarray,
    terms: np.ndarray,
    kinds: np.ndarray,
    guesses: np.ndarray,
    *,
    learn: bool = True,
    tolerance: float = 2e-3,
    exact_covariance: bool = False,
) -> RidgeFit:
    """`terms` is by column, `kinds` by term, and `guesses` by kind. Without `learn`, the guesses are kept.

    The first column is the intercept's, alone in its term and its kind.
    It has converged when a step moves no row's log-odds by `tolerance`. Every row must have weight.
    """
    against, posterior_for = 1.0 - 2.0 * y, posteriors(design)
    variances, multiples, coefficients = guesses, np.ones(len(kinds)), np.zeros(design.width)
    coefficients[0] = logit(weights @ y / weights.sum())
    log_odds = np.full(design.rows, coefficients[0])
    loss, missed = _loss(log_odds, against, weights)
    moved = np.inf
    for _ in range(MOST_STEPS):
        weighted = weights * missed
        if moved > STALE:
            posterior_at, moved = posterior_for(weighted * (1 - missed)), 0.0
        ridge = (1 / (variances.take(kinds) * multiples)).take(terms)
        ridge[0] = 0.0
        posterior = posterior_at(ridge)
        step = posterior.times(-design.totals(weighted * against) - ridge * coefficients)
        change, before = design.predict(step), (loss + ridge @ coefficients**2 / 2) * (1 + 1e-11)
        length = np.abs(change).max()
        for _ in range(40):
            loss, missed = _loss(log_odds + change, against, weights)
            if loss + ridge @ (coefficients + step) ** 2 / 2 <= before:
                break
            step, change = step / 2, change / 2
        coefficients, log_odds, moved = coefficients + step, log_odds + change, moved + length
        if length < tolerance:
            if exact_covariance:
                posterior = posterior_for(weights * missed * (1 - missed))(ridge)
            return RidgeFit(coefficients, ridge, posterior, -against * missed)
        if learn:
            squares, freedom = np.bincount(terms, coefficients**2), np.bincount(terms, posterior.freedom)
            variances = (np.bincount(kinds, squares / multiples, len(guesses)) + HINT * guesses) / (
                np.bincount(kinds, freedom, len(guesses)) + HINT
            )
            multiples = (squares / variances.take(kinds) + LIKENESS) / (freedom + LIKENESS)
    raise ConvergenceError("The smooth fit did not converge. Try a ridge model.")


def _loss(log_odds: np.ndarray, against: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """Minus the log-likelihood, and the chance that each row gave to what did not happen."""
    odds = log_odds * against
    np.exp(np.minimum(odds, LARGEST_EXPONENT, out=odds), out=odds)
    total = odds + 1.0
    odds /= total
    return float(weights @ np.log(total, out=total)), odds
