"""The figures that validation reports. Each is declared once, with its range, direction and definition."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from oddsmith.metrics.calibration import calibration_intercept, calibration_slope, observed_expected
from oddsmith.metrics.classification import Confusion
from oddsmith.metrics.estimate import Estimate, Metrics, mean_and_variance, normal
from oddsmith.numerics.link import expit, log_losses
from oddsmith.numerics.memo import Memo, remembered

SHARE, POSITIVE, ANY = (0.0, 1.0), (0.0, math.inf), (-math.inf, math.inf)


@dataclass(frozen=True, eq=False)
class Predictions(Memo):
    """What a model made of some rows, and what happened to them."""

    log_odds: np.ndarray
    flagged: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    everyone: np.ndarray | None = None
    """The weights before censoring, where there is any. A patient who was lost still had a risk."""

    @property
    def mean_risk(self) -> float:
        return float(np.average(self.risk, weights=self.weights if self.everyone is None else self.everyone))

    @remembered
    def risk(self) -> np.ndarray:
        return expit(self.log_odds)

    @remembered
    def classified(self) -> Metrics:
        return Confusion.count(self.flagged, self.y, self.weights).metrics()

    def centred(self, values: np.ndarray, among: np.ndarray | float = 1.0) -> np.ndarray:
        """Each row's pull on a mean that is taken `among` some of the rows."""
        weights = self.weights * among
        total = weights.sum() or 1.0
        return among * (values - weights @ values / total) / total


Rowwise = Callable[[Predictions], np.ndarray]


@dataclass(frozen=True)
class Metric:
    label: str
    best: Literal["high", "low", "one", "zero", "none"]
    bounds: tuple[float, float]
    meaning: str
    measure: Callable[[Predictions], Estimate] | None = None
    """None for the AUC, which is taken within each fold and not over the pooled rows."""
    influence: Rowwise | None = None
    """Each row's pull on the figure, up to a constant factor."""


def _loss(label: str, bounds: tuple[float, float], meaning: str, losses: Rowwise) -> Metric:
    def measure(p: Predictions) -> Estimate:
        mean, variance = mean_and_variance(losses(p), p.weights)
        return normal(mean, math.sqrt(variance), bounds)

    return Metric(label, "low", bounds, meaning, measure, lambda p: p.centred(losses(p)))


def _share(name: str, label: str, meaning: str, influence: Rowwise) -> dict[str, Metric]:
    best: Literal["none", "high"] = "none" if name == "flag_rate" else "high"
    return {name: Metric(label, best, SHARE, meaning, lambda p: p.classified[name], influence)}


def _on_slope(p: Predictions) -> np.ndarray:
    curvature = p.weights * (p.risk * (1 - p.risk) + 1e-12)
    return (p.y - p.risk) * (p.log_odds - p.log_odds @ curvature / curvature.sum())


METRICS = {
    "auc": Metric(
        "AUC", "high", SHARE, "How often a patient with the event is ranked above one without; 0.5 is chance."
    ),
    "brier": _loss(
        "Brier score", SHARE, "The mean squared gap between risk and outcome.", lambda p: (p.risk - p.y) ** 2
    ),
    "log_loss": _loss(
        "Log loss",
        POSITIVE,
        "Minus the mean log of the chance given to what happened.",
        lambda p: log_losses(p.log_odds, p.y),
    ),
    "calibration_slope": Metric(
        "Calibration slope",
        "one",
        ANY,
        "Under 1, risks are too extreme; over 1, too timid.",
        lambda p: calibration_slope(p.log_odds, p.y, p.weights),
        _on_slope,
    ),
    "calibration_intercept": Metric(
        "Calibration intercept",
        "zero",
        ANY,
        "Over 0, risks are too low on the whole.",
        lambda p: calibration_intercept(p.log_odds, p.y, p.weights),
        lambda p: p.centred(p.y - p.risk),
    ),
    "observed_expected": Metric(
        "Observed / expected",
        "one",
        POSITIVE,
        "Events seen, over the events that the risks add up to.",
        lambda p: observed_expected(p.y, p.weights, p.mean_risk),
        lambda p: p.centred(p.y - p.risk),
    ),
    **_share(
        "accuracy",
        "Accuracy",
        "The share of patients classified rightly.",
        lambda p: p.centred(p.flagged == p.y),
    ),
    **_share(
        "balanced_accuracy",
        "Balanced accuracy",
        "The mean of sensitivity and specificity.",
        lambda p: p.centred(p.flagged, p.y) + p.centred(~p.flagged, ~p.y),
    ),
    **_share(
        "sensitivity",
        "Sensitivity",
        "The share of events that are flagged; also called recall.",
        lambda p: p.centred(p.flagged, p.y),
    ),
    **_share(
        "specificity",
        "Specificity",
        "The share of patients without the event who are not flagged.",
        lambda p: p.centred(~p.flagged, ~p.y),
    ),
    **_share(
        "precision",
        "Precision",
        "The share of flagged patients who have the event.",
        lambda p: p.centred(p.y, p.flagged),
    ),
    **_share(
        "f_score",
        "F-score",
        "The harmonic mean of precision and sensitivity.",
        lambda p: p.centred(p.y & p.flagged, p.y | p.flagged),
    ),
    **_share(
        "flag_rate", "Flag rate", "The share of patients who are flagged.", lambda p: p.centred(p.flagged)
    ),
}
