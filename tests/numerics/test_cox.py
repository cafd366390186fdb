import numpy as np
from pytest import approx

from oddsmith.numerics.cox import cox_fit


def test_weighted_cox_with_ties_agrees_with_r():
    """`survival::coxph`, with `ridge(theta = 0.1, scale = FALSE)` and Breslow's ties."""
    i = np.arange(300)
    steps = (i * 37 % 23 + np.round(3 * np.sin(i)) + 3).astype(int)
    slopes, statistic = cox_fit(np.array([np.sin(i), i % 3 == 0]), steps, i % 4 != 1, 1.0 + i % 2)
    assert [*slopes, statistic] == approx([-0.48948352, 0.00569388, 31.4428047], abs=1e-6)
