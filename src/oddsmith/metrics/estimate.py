"""A figure with its 95% interval."""

import math
from dataclasses import dataclass

import numpy as np

Z95 = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    """Any of the three is NaN (null in JSON) where it is undefined."""

    estimate: float
    low: float = math.nan
    high: float = math.nan


Metrics = dict[str, Estimate]


def critical_value(df: float) -> float:
    if math.isinf(df):
        return Z95
    from scipy.special import stdtrit

    return float(stdtrit(df, 0.975))


def normal(estimate: float, se: float, bounds: tuple[float, float] = (-math.inf, math.inf)) -> Estimate:
    low, high = np.clip([estimate - Z95 * se, estimate + Z95 * se], *bounds)
    return Estimate(float(estimate), float(low), float(high))


def stretched(figure: Estimate, stretch: float, bounds: tuple[float, float]) -> Estimate:
    """With each limit so many times as far from the estimate."""
    limits = figure.estimate + stretch * (np.array([figure.low, figure.high]) - figure.estimate)
    return Estimate(figure.estimate, *np.clip(limits, *bounds).tolist())


def mean_and_variance(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """A mean, and the square of its standard error."""
    total = float(weights.sum())
    mean = float(weights @ values) / total
    return mean, float(weights @ np.square(values - mean)) / total / (total - 1) if total > 1 else math.nan


def proportion(hits: float, total: float) -> Estimate:
    """Wilson's score interval, which stays honest near 0 and 1."""
    if not total > 0 or math.isnan(hits):
        return Estimate(math.nan)
    share, pull = min(hits / total, 1.0), Z95**2 / total
    middle = (share + pull / 2) / (1 + pull)
    half = math.sqrt(share * (1 - share) * pull + pull**2 / 4) / (1 + pull)
    return Estimate(share, max(min(middle - half, share), 0.0), min(max(middle + half, share), 1.0))


def two_sided_p(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))
