"""Restricted cubic splines, as in Harrell's Regression Modeling Strategies (section 2.4.5)."""

import numpy as np

from oddsmith.numerics.quantiles import quantiles


def spline_basis(x: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """The k - 2 non-linear columns for knots t[1] < ... < t[k], one to a row of the result.

    With c(t) = max(x - t, 0) ** 3, column j is

        (c(t[j]) - c(t[k-1]) * (t[k] - t[j]) / (t[k] - t[k-1]) + c(t[k]) * (t[k-1] - t[j]) / (t[k] - t[k-1]))
        / (t[k] - t[1]) ** 2

    which is straight beyond the outer knots and has the units of x.
    """
    beyond = np.maximum(x - knots[:, None], 0.0)
    cubes = beyond * beyond * beyond
    inner, last_gap = knots[:-2, None], knots[-1] - knots[-2]
    tails = (cubes[-1] * (knots[-2] - inner) - cubes[-2] * (knots[-1] - inner)) / last_gap
    return (cubes[:-2] + tails) / (knots[-1] - knots[0]) ** 2


def place_knots(ordered: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Harrell's default knots for sorted values. Ties may leave fewer; under three, there are none."""
    outer = {3: 0.1, 7: 0.025}.get(count, 0.05)
    shares, rows = np.linspace(outer, 1 - outer, count), weights.sum()
    if 10 < rows < 100:
        shares[0], shares[-1] = 4 / (rows - 1), 1 - 4 / (rows - 1)  # the fifth value from each end
    knots = np.unique(quantiles(ordered, weights, shares))
    return knots if len(knots) >= 3 else np.empty(0)
