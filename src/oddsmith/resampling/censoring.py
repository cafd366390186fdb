"""Risk by a horizon: weights that let the patients who were followed stand for those who were lost.

A patient with any ending by the horizon, or followed up to it, weighs 1 / G. G is the chance of being still
under follow-up just before then (Robins and Rotnitzky 1992; Scheike, Zhang and Gerds 2008).
"""

from dataclasses import dataclass

import numpy as np

from oddsmith.numerics.cox import cox_fit, risk_set_sums
from oddsmith.numerics.inference import chi_square_p
from oddsmith.numerics.memo import Memo, remembered

CENSORED, EVENT, COMPETING = 0, 1, 2
DEPENDENCE_P = 0.001
SMALLEST_CHANGE = 0.02
"""In the average patient's risk, as a share of the rarer outcome's rate: at most one point of risk."""
FEWEST_CENSORED = 10
"""For each coefficient of a model of censoring."""
FEWEST_FOLLOWED = 10
SMALLEST_CHANCE = 0.02


@dataclass(frozen=True, eq=False)
class FollowUp(Memo):
    times: np.ndarray
    endings: np.ndarray
    horizon: float
    predictors: np.ndarray | None = None
    """(columns, rows), standardised: what censoring may depend on."""

    @remembered
    def lost(self) -> np.ndarray:
        """The rows whose outcome at the horizon is not known."""
        return (self.endings == CENSORED) & (self.times < self.horizon)

    @remembered
    def steps(self) -> np.ndarray:
        """Each row's place in time: even for an ending, and odd for a loss, since that comes after any tied ending."""
        return 2 * np.unique(np.minimum(self.times, self.horizon), return_inverse=True)[1] + self.lost

    def is_reached(self, rows: np.ndarray) -> bool:
        """Whether enough of these rows were followed to the horizon to stand for those that were lost."""
        return (
            not (self.lost & rows).any()
            or int(np.sum(rows & (self.times >= self.horizon))) >= FEWEST_FOLLOWED
        )

    def weights(self, counts: np.ndarray) -> np.ndarray:
        """G is Kaplan and Meier's; or Cox's, where the predictors foretell censoring in these rows."""
        return self._weights(counts, self.dependence(counts))

    def _weights(self, counts: np.ndarray, slopes: np.ndarray | None) -> np.ndarray:
        relative = np.ones(len(counts)) if slopes is None else np.exp(slopes @ self.predictors)
        at_risk = risk_set_sums(self.steps, counts * relative)
        hazard = np.bincount(self.steps, counts * self.lost) / np.maximum(at_risk, 1e-300)
        if slopes is None:
            chance = np.cumprod(1 - hazard).take(self.steps)
        else:
            chance = np.exp(-np.cumsum(hazard).take(self.steps) * relative).clip(SMALLEST_CHANCE)
        return np.divide(1.0, chance, out=np.zeros(len(counts)), where=~self.lost & (chance > 0))

    def dependence(self, counts: np.ndarray) -> np.ndarray | None:
        """Cox's coefficients for being lost, or None unless they are beyond noise and change the risks."""
        if self.predictors is None or np.count_nonzero(counts * self.lost) < FEWEST_CENSORED * len(
            self.predictors
        ):
            return None
        # Unequal weights carry the evidence of fewer rows (Kish), and their scale carries none.
        slopes, statistic = cox_fit(
            self.predictors, self.steps, self.lost, counts * counts.sum() / (counts @ counts)
        )
        if not chi_square_p(statistic, len(slopes)) < DEPENDENCE_P:
            return None
        # Least squares is near enough to say how far the risks would move.
        x, y = (
            np.vstack([np.ones(len(counts)), self.predictors]),
            (self.endings == EVENT) & (self.times <= self.horizon),
        )
        weighted = [x * counts * self._weights(counts, own) for own in (None, slopes)]
        plain, allowing = (np.linalg.lstsq(own @ x.T, own @ y)[0] @ x for own in weighted)
        rate, moved = (np.average(values, weights=counts) for values in (plain, np.abs(allowing - plain)))
        return slopes if moved > SMALLEST_CHANGE * min(rate, 1 - rate) else None
