"""The Weibull distribution by maximum likelihood, for times that were all observed (Lawless 2003, section 5.2)."""

import numpy as np
from scipy import optimize


def fit_weibull(times: np.ndarray, counts: np.ndarray) -> tuple[float, float, float]:
    """The shape, the standard error of its logarithm, and the scale, from two or more distinct times."""
    shares, longest = counts / counts.sum(), times.max()
    logs = np.log(times / longest)

    def tilted(shape: float) -> np.ndarray:
        weights = shares * np.exp(shape * logs)
        return weights / weights.sum()

    shape = optimize.brentq(lambda k: 1 / k + (shares - tilted(k)) @ logs, 1e-3, 1e15, maxiter=500)
    spread = tilted(shape) @ (logs - tilted(shape) @ logs) ** 2
    error = (counts.sum() * (1 + shape**2 * spread)) ** -0.5
    return shape, float(error), float(longest * (shares @ np.exp(shape * logs)) ** (1 / shape))
