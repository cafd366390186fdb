"""The mean AUC over folds, or a paired difference of two, with an error that suits how the rows were sampled."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddsmith.metrics.discrimination import Ranking, delong
from oddsmith.numerics.memo import Memo, remembered

FEWEST_EVENTS_FOR_DELONG = 5
AUC_DRAWS = 200
FEW_GROUPS = 50


@dataclass(frozen=True, eq=False)
class RankedFold(Memo):
    """Rows of both outcomes, ranked by one model; or by two, of which the second's AUC is subtracted."""

    scores: Sequence[np.ndarray]
    y: np.ndarray
    weights: np.ndarray
    units: np.ndarray
    """The independent unit, a group or the row itself, that each row belongs to."""

    @remembered
    def rankings(self) -> list[Ranking]:
        # Rounding makes ties of scores that differ only by the order of a sum.
        return [Ranking(scores.round(10), self.y) for scores in self.scores]

    def auc(self, counts: np.ndarray | None = None) -> float:
        """With each unit drawn so often."""
        weights = self.weights if counts is None else self.weights * counts.take(self.units)
        first, *others = (ranking.auc(weights) for ranking in self.rankings)
        return first - sum(others)

    def variance(self, *, independent: bool) -> float:
        """DeLong's; or, with groups or weights, the sum over units of their squared influence."""
        first, *others = (ranking.placements(self.weights) for ranking in self.rankings)
        placements = first - sum(others)
        area, variance = delong(placements, self.y, self.weights)
        if independent:
            return variance
        totals = np.where(self.y, self.weights @ self.y, self.weights @ ~self.y)
        pulls = np.bincount(self.units, self.weights * (placements - area) / totals)
        units = int(np.count_nonzero(np.bincount(self.units)))
        return float(pulls @ pulls) * units / max(units - 1, 1)

    @property
    def sparse(self) -> bool:
        y = self.y[self.weights > 0]
        return min(int(y.sum()), int((~y).sum())) < FEWEST_EVENTS_FOR_DELONG


def drawn_error(folds: Sequence[RankedFold], units: int, rng: np.random.Generator) -> float:
    draws = []
    for _ in range(AUC_DRAWS):
        counts = np.bincount(rng.integers(units, size=units), minlength=units)
        if known := [area for fold in folds if not math.isnan(area := fold.auc(counts))]:
            draws.append(sum(known) / len(known))
    return float(np.std(draws, ddof=1)) if len(draws) > 1 else math.nan


def jackknife_error(fold: RankedFold, units: int) -> float:
    gaps = np.array([fold.auc(1 - row) for row in np.eye(units)]) - fold.auc()
    return math.sqrt((units - 1) / units * gaps @ gaps)


def effective_df(groups: np.ndarray) -> float:
    """One less than Kish's number of equal groups that these are worth."""
    sizes = np.bincount(groups)
    return max(float(sizes.sum() ** 2 / (sizes @ sizes)) - 1, 1.0)
