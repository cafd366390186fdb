"""Ridge and lasso paths by proximal Newton steps (Lee, Sun and Saunders 2014), each warm from the last.

At strength k the objective is log-likelihood - k sum(lasso |b|) - k sum(ridge b^2) / 2.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from oddsmith.errors import ConvergenceError
from oddsmith.numerics.problem import Problem

MOST_STEPS = 200


def penalised_path(
    problem: Problem, lasso: np.ndarray, ridge: np.ndarray, strengths: Iterable[float], tolerance: float
) -> Iterator[np.ndarray]:
    """Yield the coefficients at each strength. A Hessian is reused for as long as steps shrink fast."""
    coefficients = problem.base_rate()
    point = problem.at(coefficients)
    information = problem.information(point.design_information)
    for strength in strengths:
        l1, l2, last = strength * lasso, strength * ridge, np.inf

        def cost(b: np.ndarray, l1: np.ndarray = l1, l2: np.ndarray = l2) -> float:
            return l1 @ np.abs(b) + l2 @ b**2 / 2

        for _ in range(MOST_STEPS):
            pull = point.gradient + information @ coefficients
            step = _minimise_quadratic(information, l2, pull, l1, coefficients) - coefficients
            length = np.abs(step).max()
            # Along aliased columns rounding keeps the step long, though it changes no risk.
            if length < tolerance or step @ information @ step + l2 @ step**2 < tolerance**2 / 100:
                break
            refresh, last = length > 0.25 * last or length > 0.5, length
            floor = point.log_likelihood - cost(coefficients) - 1e-11 * (1 + abs(point.log_likelihood))
            while True:
                point = problem.at(coefficients + step, information=refresh)
                if point.log_likelihood - cost(coefficients + step) >= floor:
                    break
                step, refresh = step / 2, True
            coefficients = coefficients + step
            if refresh:
                information, last = problem.information(point.design_information), np.inf
        else:
            raise ConvergenceError("The penalised fit did not converge. Try a larger penalty.")
        yield coefficients + step


def _minimise_quadratic(
    information: np.ndarray, l2: np.ndarray, pull: np.ndarray, l1: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """Minimise b'(information + diag(l2))b / 2 - pull b + l1 |b| exactly, by an active set.

    Solve on the active coefficients with their signs fixed; stop short where one would cross zero, and
    drop it; once none does, admit those at zero whose gradient passes their penalty.
    """
    # The trace of ridge, pulling towards the start, settles aliased columns and moves no fixed point.
    damping = 1e-10 * information.diagonal() + 1e-30
    matrix, pull = information + np.diag(l2 + damping), pull + damping * start
    free = l1 == 0
    if free.all():
        return np.linalg.solve(matrix, pull)
    coefficients, signs = start.copy(), np.sign(start)
    for _ in range(50 + 10 * len(start)):
        active = np.flatnonzero(free | (signs != 0))
        goal = np.zeros(len(start))
        goal[active] = np.linalg.solve(matrix[np.ix_(active, active)], (pull - l1 * signs)[active])
        crossing = np.flatnonzero(~free & (goal * signs < 0))
        if crossing.size:
            shares = coefficients[crossing] / (coefficients[crossing] - goal[crossing])
            coefficients += shares.min() * (goal - coefficients)
            stopped = crossing[shares <= shares.min()]
            coefficients[stopped] = signs[stopped] = 0.0
            continue
        coefficients = goal
        gradient = pull - matrix @ coefficients
        entering = ~free & (signs == 0) & (np.abs(gradient) > l1 * (1 + 1e-9))
        if not entering.any():
            break
        signs[entering] = np.sign(gradient[entering])
    return coefficients
