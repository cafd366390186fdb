"""Between log-odds and risks. NumPy's vectorised `exp` makes these faster than SciPy's, and quicker to import."""

import numpy as np

# Keeps the log-odds of a risk of exactly 0 or 1, which a tree can give, finite.
SMALLEST_RISK = 1e-15


def expit(log_odds: np.ndarray | float) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1.0 / (1.0 + np.exp(np.negative(log_odds)))


def logit(risk: np.ndarray | float) -> np.ndarray:
    bounded = np.clip(risk, SMALLEST_RISK, 1 - SMALLEST_RISK)
    return np.log(bounded / (1 - bounded))


def log_losses(log_odds: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Minus the log of the chance given to what happened, without overflow."""
    x = np.where(y, -log_odds, log_odds)
    return np.maximum(x, 0.0) + np.log1p(np.exp(-np.abs(x)))
