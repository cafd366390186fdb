"""Firth's (1993) fit and its profile-likelihood inference (Heinze and Schemper 2002).

It maximises log-likelihood + log det(information) / 2, whose gradient is X'(w (y - p) + h (1/2 - p))
with h the leverages. The maximum is finite even where the outcome is separated.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from oddsmith.errors import ConvergenceError
from oddsmith.numerics.linalg import invert
from oddsmith.numerics.link import expit
from oddsmith.numerics.problem import Problem, Solution
from oddsmith.numerics.side_by_side import Secant, quasi_newton

MOST_STEPS = 300
LONGEST_STEP = 5.0
# From this many parameters, the leverages cost as much as dozens of plain passes over the rows.
COSTLY_LEVERAGES = 150
CHI_SQUARE_95 = 3.841458820694124


@dataclass(frozen=True)
class _Point:
    problem: Problem
    coefficients: np.ndarray
    log_likelihood: float
    penalised: float
    gradient: np.ndarray
    row_curvature: np.ndarray
    leverage: np.ndarray

    def refined(self, step: np.ndarray, inverse: np.ndarray) -> np.ndarray:
        """The step to the peak with the leverages held as they are: a plain fit to slightly padded rows."""
        weights = self.problem.weights + self.leverage
        y = (self.problem.weights * self.problem.y + self.leverage / 2) / np.maximum(weights, 1e-300)
        padded = replace(self.problem, weights=weights, y=y)
        [peak] = quasi_newton([padded], [self.coefficients + step], [inverse], np.abs(step).max() / 100)
        return step if peak is None else peak - self.coefficients

    def design_curvature(self) -> np.ndarray:
        """The information once each row has gained its leverage in weight: nearly the true Hessian."""
        return self.problem.design.gram(self.row_curvature)

    def covariance(self) -> np.ndarray:
        return invert(self.problem.project(self.design_curvature()))[0]


def _evaluate(problem: Problem, coefficients: np.ndarray) -> _Point | None:
    """None where risks are so extreme that the information is singular."""
    design, weights = problem.design, problem.weights
    sign = 2.0 * problem.y - 1.0
    missed = expit(-sign * problem.log_odds(coefficients))
    variance = missed * (1 - missed)
    try:
        inverse, log_determinant = invert(problem.project(design.gram(weights * variance)))
    except np.linalg.LinAlgError:
        return None
    leverage = weights * variance * design.quadratic(problem.basis @ (problem.basis @ inverse).T)
    gradient = problem.basis.T @ design.totals(sign * (weights * missed + leverage * (missed - 0.5)))
    log_likelihood = float(weights @ np.log(np.maximum(1 - missed, 1e-300)))
    penalised = log_likelihood + log_determinant / 2
    return _Point(
        problem, coefficients, log_likelihood, penalised, gradient, (weights + leverage) * variance, leverage
    )


def _holding(covariance: np.ndarray, fixed: np.ndarray | None) -> np.ndarray:
    """The inverse Hessian of the moves that leave `fixed @ coefficients` as it is."""
    if fixed is None:
        return covariance
    along = covariance @ fixed.T
    return covariance - along @ np.linalg.solve(fixed @ along, along.T)


def _ascend(point: _Point | None, tolerance: float, fixed: np.ndarray | None = None) -> _Point:
    """Fresh curvature while steps are long, then secant corrections to the last one."""
    length = math.inf
    for iteration in range(MOST_STEPS):
        if point is None:
            break
        if length > 0.3 or iteration % 20 == 0:
            secant = Secant(_holding(point.covariance(), fixed))
        step = secant.step(point.gradient)
        length, gain = np.abs(step).max(), point.gradient @ step
        # The gain is the step's squared length in standard errors.
        if length < tolerance or gain < 1e-18:
            return point
        # Complete separation of many rows puts the peak far out, so the limit grows with the coefficients.
        step *= min(1.0, max(LONGEST_STEP, np.abs(point.coefficients).max()) / length)
        if length > 0.3 and point.problem.size >= COSTLY_LEVERAGES and fixed is None:
            step = point.refined(step, secant.inverse)
        floor = point.penalised - 1e-11 * abs(point.penalised) - 1e-6  # a log-determinant rounds coarsely
        while (
            there := _evaluate(point.problem, point.coefficients + step)
        ) is None or there.penalised < floor:
            step /= 2
        secant.learn(step, point.gradient - there.gradient)
        point = there
    raise ConvergenceError("Firth's fit did not converge. Merge rare levels, or try a ridge model.")


def firth(problem: Problem, start: np.ndarray | None = None, *, tolerance: float = 1e-9) -> Solution:
    """Columns must not be aliased. The covariance is that of R's logistf."""
    first = None if start is None else _evaluate(problem, start)
    top = _ascend(first or _evaluate(problem, problem.base_rate()), tolerance)
    curvature = top.design_curvature()
    return Solution(
        top.coefficients, top.log_likelihood, True, invert(problem.project(curvature))[0], curvature
    )


class Profile:
    """Tests and limits from the penalised likelihood, maximised over all that is not held fixed."""

    def __init__(self, problem: Problem, solution: Solution) -> None:
        top = _evaluate(problem, solution.coefficients)
        assert top is not None
        self._problem, self._top, self._covariance = problem, top, solution.covariance

    def chi_square(self, contrasts: np.ndarray) -> float:
        """The penalised likelihood ratio for `contrasts @ coefficients == 0`."""
        along = self._covariance @ contrasts.T
        move = -along @ np.linalg.solve(contrasts @ along, contrasts @ self._top.coefficients)
        start = _evaluate(self._problem, self._top.coefficients + move)
        if (
            start is None
            or start.penalised < self._top.penalised - move @ np.linalg.solve(self._covariance, move) - 2
        ):
            # The quadratic picture has failed this far out; the origin always meets the constraint.
            start = _evaluate(self._problem, np.zeros(self._problem.size))
        return max(2 * (self._top.penalised - _ascend(start, 1e-5, contrasts).penalised), 0.0)

    def limit(self, contrast: np.ndarray, side: int) -> float:
        """The lower (`side` -1) or upper (+1) 95% limit of `contrast @ coefficients`.

        Each step both re-maximises the other coefficients and moves to where the profile should cross
        the cut-off, in the manner of Venzon and Moolgavkar (1988).
        """
        target, fixed = self._top.penalised - CHI_SQUARE_95 / 2, contrast[None]
        along = self._covariance @ contrast
        se = math.sqrt(contrast @ along)
        origin, step = self._top.coefficients, along * (side * math.sqrt(CHI_SQUARE_95) / se)
        outward = math.inf
        for _ in range(MOST_STEPS):
            while (point := _evaluate(self._problem, origin + step)) is None:
                step = step / 2
            if abs(outward) > 0.1 * se:
                covariance = point.covariance()
            inner = _holding(covariance, fixed) @ point.gradient
            if point.gradient @ inner > 0.2:
                point = _ascend(point, 1e-2, fixed)
                covariance = point.covariance()
                inner = _holding(covariance, fixed) @ point.gradient
            along = covariance @ contrast
            along /= contrast @ along
            excess, fall = (
                point.penalised + point.gradient @ inner / 2 - target,
                -side * (along @ point.gradient),
            )
            reached = side * (contrast @ (point.coefficients - self._top.coefficients))
            outward = min(max(excess / fall, -reached / 2), reached) if fall > 0 else reached
            origin, step = point.coefficients, inner + along * (side * outward)
            if abs(outward) < 1e-3 * se and point.gradient @ inner < 1e-5:
                return float(contrast @ (origin + step))
        return math.nan
