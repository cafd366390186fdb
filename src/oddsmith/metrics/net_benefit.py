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


def decision_curve(
    risk: np.ndarray, y: np.ndarray, thresholds: np.ndarray = DECISION_THRESHOLDS
) -> DecisionCurve:
    caught, false_alarms = _flagged_shares(risk, y, thresholds)
    harm, rate = thresholds / (1 - thresholds), y.mean()
    return DecisionCurve(
        thresholds.tolist(), (caught - false_alarms * harm).tolist(), (rate - (1 - rate) * harm).tolist()
    )


def workloads(
    risk: np.ndarray, y: np.ndarray, flagged: np.ndarray, own_threshold: float | None
) -> list[Workload]:
    """Round thresholds that flag some patients but not all, and the model's own.

    That one was learned from all rows, so it is judged by `flagged`: what each row's own fold chose.
    """
    shares = zip(CLINIC_THRESHOLDS.tolist(), *_flagged_shares(risk, y, CLINIC_THRESHOLDS), strict=True)
    rows = {threshold: (hit, alarm) for threshold, hit, alarm in shares if 0.005 <= hit + alarm <= 0.995}
    if own_threshold is not None:
        rows[own_threshold] = (flagged & y).mean(), (flagged & ~y).mean()
    return [
        Workload(threshold, float(1000 * (hit + alarm)), float(1000 * hit), float(1000 * (y.mean() - hit)))
        for threshold, (hit, alarm) in sorted(rows.items())
    ]


def _flagged_shares(risk: np.ndarray, y: np.ndarray, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    events, others = (len(part) - np.searchsorted(np.sort(part), thresholds) for part in (risk[y], risk[~y]))
    return events / len(y), others / len(y)
