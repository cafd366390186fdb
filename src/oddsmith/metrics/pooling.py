"""Pooling one figure over sites, with the range to expect at a new one (Higgins, Thompson and Spiegelhalter 2009)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from oddsmith.metrics.estimate import Z95, Estimate, critical_value


@dataclass(frozen=True)
class Pooled:
    sites: int
    mean: Estimate
    new_site: Estimate
    """The mean again, with the limits of a 95% prediction interval."""


def pool(
    figures: Sequence[Estimate],
    scale: Callable[[np.ndarray], np.ndarray],
    back: Callable[[np.ndarray], np.ndarray],
) -> Pooled | None:
    """DerSimonian and Laird's random effects on `scale`, with Hartung and Knapp's error. It needs three sites."""
    with np.errstate(divide="ignore", invalid="ignore"):
        rows = scale(np.array([(f.estimate, f.low, f.high) for f in figures]).reshape(-1, 3))
    rows = rows[np.isfinite(rows).all(axis=1) & (rows[:, 2] > rows[:, 1])]
    if (count := len(rows)) < 3:
        return None
    values, precision = rows[:, 0], (2 * Z95 / (rows[:, 2] - rows[:, 1])) ** 2
    excess = precision @ (values - np.average(values, weights=precision)) ** 2 - (count - 1)
    between = max(excess / (precision.sum() - precision @ precision / precision.sum()), 0.0)
    weights = 1 / (1 / precision + between)
    mean = np.average(values, weights=weights)
    variance = max(weights @ (values - mean) ** 2 / (count - 1), 1.0) / weights.sum()
    margins = (
        critical_value(count - 1) * math.sqrt(variance),
        critical_value(count - 2) * math.sqrt(variance + between),
    )
    return Pooled(
        count, *(Estimate(*back(mean + np.array([0, -margin, margin])).tolist()) for margin in margins)
    )
