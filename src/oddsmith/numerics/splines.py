"""Restricted cubic splines, as in Harrell's Regression Modeling Strategies (section 2.4.5)."""

import numpy as np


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
