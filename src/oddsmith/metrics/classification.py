"""Flagging patients at a threshold: choosing it, and counting what it catches."""

import math
from dataclasses import dataclass

import numpy as np

from oddsmith.metrics.discrimination import Ranking
from oddsmith.metrics.estimate import Estimate, Metrics, proportion


@dataclass(frozen=True)
class Confusion:
    true_positives: float
    false_positives: float
    false_negatives: float
    true_negatives: float

    @classmethod
    def count(cls, flagged: np.ndarray, y: np.ndarray, weights: np.ndarray) -> "Confusion":
        """`flagged` may hold fractions, for rows that share a tied score at the threshold."""
        events = weights * y
        caught, alarms = float(events @ flagged), float((weights - events) @ flagged)
        return cls(caught, alarms, float(events.sum()) - caught, float(weights.sum() - events.sum()) - alarms)

    def metrics(self) -> Metrics:
        tp, fp, fn, tn = self.true_positives, self.false_positives, self.false_negatives, self.true_negatives
        sensitivity, specificity = proportion(tp, tp + fn), proportion(tn, tn + fp)
        # The F-score rises with the Jaccard index, which is a plain proportion.
        jaccard = proportion(tp, tp + fp + fn)
        return {
            "accuracy": proportion(tp + tn, tp + fp + fn + tn),
            "balanced_accuracy": _midway(sensitivity, specificity),
            "sensitivity": sensitivity,
            "specificity": specificity,
            "precision": proportion(tp, tp + fp),
            "f_score": Estimate(*(2 * j / (1 + j) for j in (jaccard.estimate, jaccard.low, jaccard.high))),
            "flag_rate": proportion(tp + fp, tp + fp + fn + tn),
        }


def _midway(a: Estimate, b: Estimate) -> Estimate:
    """The mean of two independent proportions, with Newcombe's square-and-add interval."""
    middle = (a.estimate + b.estimate) / 2
    below = math.hypot(a.estimate - a.low, b.estimate - b.low) / 2
    above = math.hypot(a.high - a.estimate, b.high - b.estimate) / 2
    return Estimate(middle, middle - below, middle + above)


def choose_threshold(
    risk: np.ndarray, y: np.ndarray, weights: np.ndarray, recall: float | None = None
) -> float:
    """The threshold with the best Youden index, or the highest one that reaches `recall`.

    It lies midway between two risks, so that rounding cannot move a training row across it.
    """
    rows = np.flatnonzero(weights)
    ranking = Ranking(risk.take(rows).round(12), y.take(rows))
    events, others = ranking.counts(weights.take(rows))
    missed, cleared = (np.cumsum(events) - events) / events.sum(), (np.cumsum(others) - others) / others.sum()
    if recall is None:
        lowest_flagged = int(np.argmax((cleared - missed).round(12)))
    else:
        lowest_flagged = int(np.searchsorted(missed, 1 - recall + 1e-12, side="right")) - 1
    scores = ranking.scores
    return float((scores[lowest_flagged - 1] if lowest_flagged else 0.0) + scores[lowest_flagged]) / 2


def flag_highest(scores: np.ndarray, weights: np.ndarray, wanted: float) -> np.ndarray:
    """Flag rows that weigh `wanted` in all, by score; those that tie for the last places share them."""
    order = np.argsort(-scores)
    last = scores[order.take(np.searchsorted(np.cumsum(weights[order]), wanted), mode="clip")]
    above, tied = scores > last, scores == last
    return above + tied * ((wanted - weights @ above) / (weights @ tied or 1.0))
