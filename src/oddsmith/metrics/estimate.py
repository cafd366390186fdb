"""A figure with its 95% interval, and the catalogue of figures that validation reports."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

Z95 = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    """Any of the three is NaN (null in JSON) where it is undefined."""

    estimate: float
    low: float = math.nan
    high: float = math.nan


@dataclass(frozen=True)
class Metric:
    label: str
    best: Literal["high", "low", "one", "zero", "none"]
    meaning: str


Metrics = dict[str, Estimate]
METRICS = {
    "auc": Metric(
        "AUC", "high", "How often a patient with the event is ranked above one without; 0.5 is chance."
    ),
    "brier": Metric("Brier score", "low", "The mean squared gap between risk and outcome."),
    "log_loss": Metric("Log loss", "low", "Minus the mean log of the chance given to what happened."),
    "calibration_slope": Metric(
        "Calibration slope", "one", "Under 1, risks are too extreme; over 1, too timid."
    ),
    "calibration_intercept": Metric(
        "Calibration intercept", "zero", "Over 0, risks are too low on the whole."
    ),
    "observed_expected": Metric(
        "Observed / expected", "one", "Events seen, over the events that the risks add up to."
    ),
    "accuracy": Metric("Accuracy", "high", "The share of patients classified rightly."),
    "balanced_accuracy": Metric("Balanced accuracy", "high", "The mean of sensitivity and specificity."),
    "sensitivity": Metric("Sensitivity", "high", "The share of events that are flagged; also called recall."),
    "specificity": Metric(
        "Specificity", "high", "The share of patients without the event who are not flagged."
    ),
    "precision": Metric("Precision", "high", "The share of flagged patients who have the event."),
    "f_score": Metric("F-score", "high", "The harmonic mean of precision and sensitivity."),
    "flag_rate": Metric("Flag rate", "none", "The share of patients who are flagged."),
}


def normal(estimate: float, se: float, bounds: tuple[float, float] = (-math.inf, math.inf)) -> Estimate:
    low, high = np.clip([estimate - Z95 * se, estimate + Z95 * se], *bounds)
    return Estimate(float(estimate), float(low), float(high))


def mean(values: np.ndarray) -> Estimate:
    """The mean of losses, which cannot be negative."""
    se = values.std(ddof=1) / math.sqrt(len(values)) if len(values) > 1 else math.nan
    return normal(values.mean(), se, (0.0, math.inf))


def proportion(hits: float, total: float) -> Estimate:
    """Wilson's score interval, which stays honest near 0 and 1."""
    if total <= 0:
        return Estimate(math.nan)
    share, pull = min(hits / total, 1.0), Z95**2 / total
    middle = (share + pull / 2) / (1 + pull)
    half = math.sqrt(share * (1 - share) * pull + pull**2 / 4) / (1 + pull)
    return Estimate(share, max(min(middle - half, share), 0.0), min(max(middle + half, share), 1.0))


def two_sided_p(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))
