"""Separation: the likelihood has no maximum when some direction fits every row at least as well.

Albert and Anderson (1984). Newton's steps turn into such a direction, so they serve as the proof and
no linear program is needed.
"""

import numpy as np

from oddsmith.numerics.design import Design
from oddsmith.numerics.problem import Problem


def is_escape(problem: Problem, direction: np.ndarray) -> bool:
    """Whether the direction moves some rows towards their own outcome and, but for rounding, none away."""
    design = problem.design
    on_design = problem.basis @ np.where(np.abs(direction) > 1e-7 * np.abs(direction).max(), direction, 0.0)
    margins = _margins(problem, design.predict(on_design))
    if not (margins.max() > 0.1 and margins.min() > -1e-6 * margins.max()):
        return False
    # Rounding is judged row by row: beside one wild value, every other row's move looks like none.
    sizes = Design(np.abs(design.dense), design.joints).predict(np.abs(on_design))
    return bool((margins >= -1e-6 * sizes[problem.weights > 0]).all())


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
