"""How well scores rank patients: the AUC, DeLong's variance, and ROC and precision-recall curves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddsmith.metrics.estimate import mean_and_variance, normal, two_sided_p
from oddsmith.numerics.memo import Memo, remembered

CURVE_POINTS = 200
TRIVIAL_DIFFERENCE = 0.005


@dataclass(frozen=True)
class Curve:
    """Points to join in order, thinned so that they describe a model and not its patients."""

    x: list[float]
    y: list[float]


@dataclass(frozen=True)
class Difference:
    """One model's AUC minus another's, on the same rows."""

    estimate: float
    low: float
    high: float
    p: float
    within_noise: bool
    """Or too small to matter."""


class Ranking(Memo):
    """Scores sorted once, so that any weighting of the rows is judged in linear time."""

    def __init__(self, scores: np.ndarray, y: np.ndarray) -> None:
        self.order = np.argsort(scores)
        self._ordered, self.y = scores.take(self.order), y.take(self.order)

    @remembered
    def _starts(self) -> np.ndarray:
        return np.flatnonzero(np.concatenate([[True], self._ordered[1:] != self._ordered[:-1]]))

    @remembered
    def _events(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each event's place in the order, and where the run of scores that tie with it starts and ends."""
        places = np.flatnonzero(self.y)
        own = self._ordered.take(places)
        return places, np.searchsorted(self._ordered, own), np.searchsorted(self._ordered, own, "right")

    @property
    def scores(self) -> np.ndarray:
        """The distinct scores, lowest first."""
        return self._ordered.take(self._starts)

    def counts(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The events and non-events at each of `scores`."""
        total = weights.take(self.order)
        events = total * self.y
        total -= events
        if len(self._starts) < len(total):
            return np.add.reduceat(events, self._starts), np.add.reduceat(total, self._starts)
        return events, total

    def auc(self, weights: np.ndarray | None = None) -> float:
        """Mann and Whitney's statistic, from the events' midranks."""
        places, first, last = self._events
        if weights is None:
            events, total, ranks = len(places), len(self.y), (first + last).sum() / 2
        else:
            ordered, reached = weights.take(self.order), np.zeros(len(weights) + 1)
            np.cumsum(ordered, out=reached[1:])
            own = ordered.take(places)
            events, total, ranks = (
                own.sum(),
                reached[-1],
                own @ (reached.take(first) + reached.take(last)) / 2,
            )
        pairs = events * (total - events)
        return float((ranks - events**2 / 2) / pairs) if pairs > 1e-9 * total else math.nan

    def placements(self, weights: np.ndarray) -> np.ndarray:
        """For each row, the share of the other class that it is ranked rightly against (DeLong et al. 1988)."""
        events, others = self.counts(weights)
        beaten = (np.cumsum(others) - others / 2) / others.sum()
        beating = 1 - (np.cumsum(events) - events / 2) / events.sum()
        sizes = np.diff(self._starts, append=len(self.y))
        result = np.empty(len(self.y))
        result[self.order] = np.where(self.y, np.repeat(beaten, sizes), np.repeat(beating, sizes))
        return result

    def curves(self, weights: np.ndarray) -> tuple[Curve, Curve]:
        """The ROC curve (1 - specificity, sensitivity) and the precision-recall curve (recall, precision)."""
        events, others = self.counts(weights)
        caught, false_alarms = np.cumsum(events[::-1]), np.cumsum(others[::-1])
        if not caught[-1] or not false_alarms[-1]:
            return Curve([], []), Curve([], [])
        recall, fallout = caught / caught[-1], false_alarms / false_alarms[-1]
        kept = np.unique(np.searchsorted(recall + fallout, np.linspace(0, 2, CURVE_POINTS).clip(1e-15)))
        precision = caught[kept] / (caught[kept] + false_alarms[kept])
        roc = Curve([0.0, *fallout[kept].round(4).tolist()], [0.0, *recall[kept].round(4).tolist()])
        return roc, Curve(roc.y[1:], precision.round(4).tolist())


def mean_roc(rankings: Sequence[Ranking], weights: Sequence[np.ndarray]) -> Curve:
    """The folds' sensitivities averaged at each specificity, so that the area beneath is the mean of their AUCs."""
    grid, lines = np.linspace(0, 1, CURVE_POINTS + 1), []
    for ranking, own in zip(rankings, weights, strict=True):
        events, others = (np.append(0, np.cumsum(counts[::-1])) for counts in ranking.counts(own))
        lines.append(np.interp(grid, others / others[-1], events / events[-1]))
    return Curve([0.0, *grid.round(4).tolist()], [0.0, *np.mean(lines, axis=0).round(4).tolist()])


def delong(placements: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """An AUC and its variance from placements; or a difference of two AUCs from a difference of placements."""
    area, among_events = mean_and_variance(placements, weights * y)
    return area, among_events + mean_and_variance(placements, weights * ~y)[1]


def difference(estimate: float, se: float) -> Difference:
    interval = normal(estimate, se)
    p = 1.0 if abs(estimate) < 1e-12 else two_sided_p(estimate / se) if se else 0.0
    return Difference(
        estimate,
        interval.low,
        interval.high,
        p,
        within_noise=not p < 0.05 or abs(estimate) < TRIVIAL_DIFFERENCE,
    )
