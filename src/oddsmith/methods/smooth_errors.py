"""The standard errors of a smooth fit's contrasts."""

import numpy as np

from oddsmith.encoding.frame import Patterns
from oddsmith.encoding.smooth_layout import SmoothLayout
from oddsmith.methods.sandwich import errors_named, is_robust
from oddsmith.methods.training import Training
from oddsmith.numerics.evidence import RidgeFit
from oddsmith.numerics.posterior import posteriors

MOST_GROUPS_TO_JACKKNIFE = 50


class Errors:
    """From the posterior covariance, widened for the uncertainty of the prior variances (Kass and Steffey 1989).

    With groups or sampling weights, the scores' products take the place of the information, and the prior stays.
    With imputations, Rubin's rules add the variance of one Newton step from this fit towards each completed set.
    """

    def __init__(self, training: Training, patterns: Patterns, layout: SmoothLayout, fit: RidgeFit) -> None:
        self._layout, self._fit, design = layout, fit, layout.design
        self.df, self.method = np.inf, f"from the {errors_named(training, 'posterior covariance')}"
        self._robust = is_robust(training)
        self._products: np.ndarray | None = None
        self._moves = np.empty((0, design.width))
        """Changes in the coefficients, whose squares add to the variance."""
        if not self._robust and not training.imputations:
            return
        places = np.zeros(patterns.frame.rows, np.intp)
        places[layout.rows] = np.arange(design.rows)
        places = patterns.scatter(places)
        if self._robust:
            self._add_units(training, places)
        if count := len(training.imputations):
            # The copies of a row share its weight, and the rows that every set has add the same to each.
            residuals = count * training.weights * fit.residuals.take(places)
            scores = np.array(
                [
                    design.totals(np.bincount(places[own], residuals[own], design.rows))
                    for own in training.imputations
                ]
            )
            between = fit.posterior.times(scores - scores.mean(axis=0)) * np.sqrt(
                (1 + 1 / count) / (count - 1)
            )
            self._moves, self.method = np.vstack([self._moves, between]), f"{self.method}, with Rubin's rules"

    def _add_units(self, training: Training, places: np.ndarray) -> None:
        """The independent units are the groups, or else the rows."""
        design, fit, rows = self._layout.design, self._fit, np.flatnonzero(training.weights)
        places, weights = places.take(rows), training.weights.take(rows)
        units = training.origins if training.frame.groups is None else training.frame.groups
        residuals = weights * fit.residuals.take(places)
        if units is None and training.counts is not None:
            residuals /= np.sqrt(training.counts.take(rows))  # a row that was drawn twice is two rows
        members = np.unique(rows if units is None else units.take(rows), return_inverse=True)[1]
        count = int(members.max()) + 1
        self.df = max(count - 1, 1)
        scores = design.summed(residuals * np.sqrt(count / self.df), places, members)
        if 1 < count <= MOST_GROUPS_TO_JACKKNIFE:
            # The fit leans towards each of a few groups, so their residuals are too small. Leave out each in turn.
            missed, posterior_for = np.abs(fit.residuals), posteriors(design)
            others = (np.bincount(places, weights * (members != one), design.rows) for one in range(count))
            without = (posterior_for(own * missed * (1 - missed))(fit.ridge) for own in others)
            steps = [
                posterior.times(score) for posterior, score in zip(without, scores.columns().T, strict=True)
            ]
            self._moves = np.array(steps) * self.df / count
        elif count < design.width:
            self._moves = fit.posterior.times(scores.columns().T)
        else:
            self._products = scores.gram(np.ones(count)).general

    def of(self, contrasts: np.ndarray) -> np.ndarray:
        """One for each row."""
        fit, solved = self._fit, self._fit.posterior.times(contrasts)
        if not self._robust:
            variances = np.einsum("ij,ij->i", solved, contrasts)
        else:
            variances = np.square(solved) @ fit.ridge
            if self._products is not None:
                variances += np.einsum("ij,ij->i", solved @ self._products, solved)
        variances += np.square(contrasts @ self._moves.T).sum(axis=1) + fit.prior_doubt(solved)
        return np.sqrt(np.maximum(variances, 0.0))
