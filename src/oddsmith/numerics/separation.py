"""Separation: the likelihood has no maximum when some direction fits every row at least as well.

Albert and Anderson (1984). Newton's steps turn into such a direction, so they serve as the proof and
no linear program is needed.
"""

import numpy as np

from oddsmith.numerics.problem import Problem


def is_escape(problem: Problem, direction: np.ndarray) -> bool:
    """Whether the direction moves some rows towards their own outcome and, but for rounding, none away."""
    margins = _margins(problem, problem.design.predict(problem.basis @ direction))
    return bool(margins.max() > 0.1 and margins.min() > -1e-7 * margins.max())


def is_saturated(problem: Problem, coefficients: np.ndarray) -> bool:
    """Whether a fit broke down because some risks had run to 0 or 1."""
    return bool(_margins(problem, problem.log_odds(coefficients)).max() > 20)


def splits_outcome(values: np.ndarray, y: np.ndarray) -> bool:
    """Whether some cut puts all events on one side and all non-events on the other, ties aside."""
    events, others = values[y], values[~y]
    if not events.size or not others.size or values.min() == values.max():
        return False
    return bool(events.min() >= others.max() or events.max() <= others.min())


def _margins(problem: Problem, log_odds: np.ndarray) -> np.ndarray:
    return np.where(problem.y, log_odds, -log_odds)[problem.weights > 0]
