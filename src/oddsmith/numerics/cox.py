"""Cox's proportional hazards, with Breslow's ties. Time is a row's step, counted from 0."""

import numpy as np

MOST_STEPS = 25
# A trace of ridge keeps a level in which no one fails, or a constant column, from running away.
RIDGE = 0.1


def risk_set_sums(steps: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each step, the sum over the rows that last until it."""
    return np.cumsum(np.bincount(steps, values)[::-1])[::-1]


def cox_fit(
    x: np.ndarray, steps: np.ndarray, failed: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, float]:
    """The coefficients of `x`, which is (columns, rows), and their likelihood-ratio statistic."""
    failures = np.bincount(steps, weights * failed)
    observed = x @ (weights * failed)
    # Only the times of failure count. Rows are put in order of the last one that they lasted until.
    last = (np.cumsum(failures > 0) - 1).take(steps)
    rows = np.flatnonzero((last >= 0) & (weights > 0))
    rows = rows[np.argsort(-last.take(rows))]
    x, weights, failures = x.take(rows, axis=1), weights.take(rows), failures[failures > 0][::-1]
    sizes = np.bincount(last.take(rows))[::-1]
    starts = np.cumsum(sizes) - sizes
    slopes, likelihoods = np.zeros(len(x)), []
    for _ in range(MOST_STEPS):
        relative = weights * np.exp(slopes @ x)
        at_risk = np.add.reduceat(relative, starts).cumsum()
        likelihoods.append(slopes @ observed - failures @ np.log(at_risk))
        expected = relative * np.repeat((failures / at_risk)[::-1].cumsum()[::-1], sizes)
        means = np.add.reduceat(x * relative, starts, axis=1).cumsum(axis=1) / at_risk
        information = (x * expected) @ x.T - (means * failures) @ means.T + RIDGE * np.eye(len(x))
        step = np.linalg.solve(information, observed - x @ expected - RIDGE * slopes)
        slopes += step / max(np.abs(step @ x).max() / 3, 1.0)
        if np.abs(step).max() < 1e-3:
            break
    return slopes, 2 * float(likelihoods[-1] - likelihoods[0])
