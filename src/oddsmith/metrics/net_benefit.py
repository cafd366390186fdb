"""What acting on a model is worth to a clinic: decision curves (Vickers and Elkin 2006) and workloads."""

from dataclasses import dataclass

import numpy as np

DECISION_THRESHOLDS = np.arange(1, 100) / 100
CLINIC_THRESHOLDS = np.array([0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9])


@dataclass(frozen=True)
class DecisionCurve:
    """Net benefit at each threshold. That of treating no one is 0."""

    thresholds: list[float]
    model: list[float]
    treat_all: list[float]


@dataclass(frozen=True)
class Workload:
    """Of 1,000 patients: how many a threshold flags, and how many events it catches and misses."""

    threshold: float
    flagged: float
    caught: float
    missed: float


def decision_curve(risk: np.ndarray, y: np.ndarray, weights: np.ndarray) -> DecisionCurve:
    caught, false_alarms = _flagged_shares(risk, y, weights, DECISION_THRESHOLDS)
    harm, rate = DECISION_THRESHOLDS / (1 - DECISION_THRESHOLDS), weights @ y / weights.sum()
    return DecisionCurve(
        DECISION_THRESHOLDS.tolist(),
        (caught - false_alarms * harm).tolist(),
        (rate - (1 - rate) * harm).tolist(),
    )


def workloads(
    risk: np.ndarray, y: np.ndarray, weights: np.ndarray, flagged: np.ndarray, own_threshold: float | None
) -> list[Workload]:
    """Round thresholds that flag some patients but not all, and the model's own.

    `flagged` says which rows that one flags.
    """
    shares = zip(
        CLINIC_THRESHOLDS.tolist(), *_flagged_shares(risk, y, weights, CLINIC_THRESHOLDS), strict=True
    )
    rows = {threshold: (hit, alarm) for threshold, hit, alarm in shares if 0.005 <= hit + alarm <= 0.995}
    rate, hit, alarm = np.array([y, flagged & y, flagged & ~y]) @ weights / weights.sum()
    if own_threshold is not None:
        rows[own_threshold] = hit, alarm
    return [
        Workload(threshold, float(1000 * (hit + alarm)), float(1000 * hit), float(1000 * (rate - hit)))
        for threshold, (hit, alarm) in sorted(rows.items())
    ]


def _flagged_shares(
    risk: np.ndarray, y: np.ndarray, weights: np.ndarray, thresholds: np.ndarray
) -> np.ndarray:
    """The events, and the non-events, that each threshold flags, as shares of everyone."""
    reached = np.searchsorted(thresholds, risk, side="right")
    table = np.bincount(2 * reached + ~y, weights, 2 * len(thresholds) + 2).reshape(-1, 2)
    return np.cumsum(table[:0:-1], axis=0)[::-1].T / weights.sum()
