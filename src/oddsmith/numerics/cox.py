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
    times, observed = np.flatnonzero(failures), x @ (weights * failed)
    slopes, likelihoods = np.zeros(len(x)), []
    for _ in range(MOST_STEPS):
        relative = weights * np.exp(slopes @ x)
        at_risk = risk_set_sums(steps, relative)[times]
        likelihoods.append(slopes @ observed - failures[times] @ np.log(at_risk))
        hazard = np.zeros(len(failures))
        hazard[times] = failures[times] / at_risk
        expected = relative * np.cumsum(hazard).take(steps)
        means = np.array([risk_set_sums(steps, relative * column)[times] for column in x]) / at_risk
        information = (x * expected) @ x.T - (means * failures[times]) @ means.T + RIDGE * np.eye(len(x))
        step = np.linalg.solve(information, observed - x @ expected - RIDGE * slopes)
        slopes += step / max(np.abs(step @ x).max() / 3, 1.0)
        if np.abs(step).max() < 1e-3:
            break
    return slopes, 2 * float(likelihoods[-1] - likelihoods[0])
