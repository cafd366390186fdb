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
# The information is computed again once some row's log-odds have moved this far, and its inverse also once some
# prior variance has changed by this factor.
STALE = 0.6
DRIFT = 1.4
# The first few steps update the prior several times, which is quicker but can swing. The last leave it alone, so
# that what remains is a concave problem, which must converge.
HASTY_STEPS, HASTY_UPDATES = 4, 3
LEARNING_STEPS, MOST_STEPS = 60, 500


@dataclass(frozen=True)
class RidgeFit:
    coefficients: np.ndarray
    ridge: np.ndarray
    """One over each coefficient's prior variance; 0 for the intercept."""
    posterior: Posterior
    residuals: np.ndarray
    """Each row's outcome minus its risk."""
    terms: np.ndarray
    kinds: np.ndarray
    learned: bool

    def prior_doubt(self, solved: np.ndarray) -> np.ndarray:
        """The variance that contrasts gain because the prior was learned. `solved` is them times the covariance.

        The logarithm of a variance that rests on d degrees of freedom has a variance of about 2 / d.
        """
        if not self.learned:
            return np.zeros(len(solved))
        starts = np.flatnonzero(np.diff(self.terms, prepend=-1))
        edf = np.bincount(self.terms, self.posterior.freedom)
        by_term = np.add.reduceat(solved * (self.ridge * self.coefficients), starts, axis=1)
        members = np.eye(self.kinds.max() + 1)[self.kinds]
        return by_term**2 @ (2 / (edf + LIKENESS)) + (by_term @ members) ** 2 @ (2 / (edf @ members + HINT))


class _Prior:
    def __init__(self, terms: np.ndarray, kinds: np.ndarray, guesses: np.ndarray) -> None:
        self._terms, self._kinds, self._guesses = terms, kinds, guesses
        self._multiples = np.ones(len(kinds))
        self.variances = guesses.take(kinds).take(terms)

    @property
    def ridge(self) -> np.ndarray:
        ridge = 1 / self.variances
        ridge[0] = 0.0
        return ridge

    def update(self, coefficients: np.ndarray, freedom: np.ndarray, factored: np.ndarray, times: int) -> None:
        """`freedom` is that under the variances `factored`.

        Under others, each column is taken to answer to its own prior as if the rest stood still.
        """
        kinds, count, pull = self._kinds, len(self._guesses), None
        for _ in range(times):
            growth = 1 / (freedom + (1 - freedom) * factored / self.variances)
            pull = coefficients / growth if pull is None else pull
            squares = np.bincount(self._terms, np.square(pull * growth))
            edf = np.bincount(self._terms, freedom * growth)
            total = np.bincount(kinds, squares / self._multiples, count) + HINT * self._guesses
            by_term = (total / (np.bincount(kinds, edf, count) + HINT)).take(kinds)
            self._multiples = (squares / by_term + LIKENESS) / (edf + LIKENESS)
            self.variances = (by_term * self._multiples).take(self._terms)


def evidence_fit(
    design: MixedDesign,
    y: np.ndarray,
    weights: np.ndarray,
    terms: np.ndarray,
    kinds: np.ndarray,
    guesses: np.ndarray,
    *,
    learn: bool = True,
    tolerance: float = 3e-3,
    exact_covariance: bool = False,
) -> RidgeFit:
    """`terms` is by column, `kinds` by term, and `guesses` by kind. Without `learn`, the guesses are kept.

    The first column is the intercept's, alone in its term and its kind.
    It has converged when a step moves the log-odds by under `tolerance`, as a root mean square, and no row's by
    20 times that. Every row must have weight.
    """
    against, total, posterior_for = 1.0 - 2.0 * y, weights.sum(), posteriors(design)
    prior, coefficients = _Prior(terms, kinds, guesses), np.zeros(design.width)
    coefficients[0] = logit(weights @ y / total)
    log_odds = np.full(design.rows, coefficients[0])
    loss, missed = _loss(log_odds, against, weights)
    moved, factored = np.inf, prior.variances
    for taken in range(MOST_STEPS):
        weighted, ridge, drift = weights * missed, prior.ridge, prior.variances[1:] / factored[1:]
        if moved > STALE or ((drift > DRIFT) | (drift < 1 / DRIFT)).any():
            if moved > STALE:
                posterior_at, moved = posterior_for(weighted * (1 - missed)), 0.0
            posterior, factored = posterior_at(ridge), prior.variances
        gradient = -design.totals(weighted * against) - ridge * coefficients
        step = posterior.times(gradient)
        change, before = design.predict(step), (loss + ridge @ coefficients**2 / 2) * (1 + 1e-11)
        settled = weights @ np.square(change) < tolerance**2 * total and np.abs(change).max() < 20 * tolerance
        for _ in range(40):
            loss, missed = _loss(log_odds + change, against, weights)
            if loss + ridge @ (coefficients + step) ** 2 / 2 <= before - gradient @ step / 5:
                break
            step, change = step / 2, change / 2
        coefficients, log_odds, moved = coefficients + step, log_odds + change, moved + np.abs(change).max()
        if settled:
            if exact_covariance:
                posterior = posterior_for(weights * missed * (1 - missed))(ridge)
            return RidgeFit(coefficients, ridge, posterior, -against * missed, terms, kinds, learn)
        if learn and taken < LEARNING_STEPS:
            prior.update(
                coefficients, posterior.freedom, factored, HASTY_UPDATES if taken < HASTY_STEPS else 1
            )
    raise ConvergenceError("The smooth fit did not converge. Try a ridge model.")


def _loss(log_odds: np.ndarray, against: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """Minus the log-likelihood, and the chance that each row gave to what did not happen."""
    exponents = log_odds * against
    odds = np.minimum(exponents, LARGEST_EXPONENT)
    exponents -= odds
    total = np.exp(odds, out=odds) + 1.0
    odds /= total
    return float(weights @ np.log(total, out=total) + weights @ exponents), odds
