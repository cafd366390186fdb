"""Maximum likelihood by Newton's method (McCullagh and Nelder, section 4.4), with a test for separation."""

from dataclasses import replace

import numpy as np

from oddsmith.numerics.linalg import clearly_independent, independent_columns, invert
from oddsmith.numerics.problem import Point, Problem, Solution
from oddsmith.numerics.separation import is_escape, is_saturated
from oddsmith.numerics.side_by_side import quasi_newton

MOST_STEPS = 100
# A fit that exists has all but converged by now, so only later steps are tested for separation.
PATIENCE = 7
SAMPLE_ROWS = 16_000
# From this many products, a Hessian costs enough more than a gradient to be worth reusing.
COSTLY_HESSIAN = 1 << 23


def hessian_is_costly(problem: Problem) -> bool:
    return problem.design.width > 8 and problem.design.rows * problem.design.width**2 >= COSTLY_HESSIAN


def maximum_likelihood(
    problem: Problem, start: np.ndarray | None = None, *, tolerance: float = 1e-7
) -> Solution:
    """Repeat b += information^-1 gradient, halving a step that lowers the likelihood.

    It has converged when an exact Newton step moves no coefficient by more than `tolerance`; the
    covariance is from the exact information at that step. Columns must not be aliased.
    """
    coefficients = _first_guess(problem, tolerance) if start is None else start
    point = problem.at(coefficients)
    step = coefficients
    for iteration in range(MOST_STEPS):
        try:
            covariance = invert(problem.information(point.design_information))[0]
        except np.linalg.LinAlgError:
            break
        step = covariance @ point.gradient
        length = np.abs(step).max()
        gain = point.gradient @ step / 2
        if length < tolerance or (length < 1e-4 and gain < 1e-22):
            return Solution(
                coefficients + step, point.log_likelihood + gain, True, covariance, point.design_information
            )
        if iteration >= PATIENCE and problem.ridge is None and gain < 1e-7 and is_escape(problem, step):
            return Solution(coefficients, point.log_likelihood, False, np.empty((0, 0)), escape=step)
        if length < 0.3 and hessian_is_costly(problem):
            [closer] = quasi_newton([problem], [coefficients + step], [covariance], tolerance)
            step = step if closer is None else closer - coefficients
        coefficients, point = _line_search(problem, coefficients, point, step)
    if start is not None:
        return maximum_likelihood(problem, tolerance=tolerance)
    escape = step if problem.ridge is None and is_saturated(problem, coefficients) else None
    return Solution(coefficients, point.log_likelihood, False, np.empty((0, 0)), escape=escape)


def _line_search(
    problem: Problem, origin: np.ndarray, here: Point, step: np.ndarray
) -> tuple[np.ndarray, Point]:
    rounding = 1e-11 * (1 + abs(here.log_likelihood))
    for _ in range(40):
        there = problem.at(origin + step)
        if there.log_likelihood >= here.log_likelihood - rounding:
            break
        step = step / 2
    return origin + step, there


def _first_guess(problem: Problem, tolerance: float) -> np.ndarray:
    """For a large table, fit a spread-out sample and let its Hessian steer cheap passes over all rows."""
    count = min(max(SAMPLE_ROWS, 600 * problem.size), problem.design.rows // 6)
    if count < (60 * problem.size if hessian_is_costly(problem) else SAMPLE_ROWS):
        return problem.base_rate()
    sample = problem.take(problem.design.sample(count)[0])
    share = sample.weights.sum() / problem.weights.sum()
    if not share:
        return problem.base_rate()
    # A slight ridge keeps the sample's fit finite where it misses a rare level.
    ridge = 0.1 * sample.weights.mean() + (0.0 if problem.ridge is None else problem.ridge * share)
    rough = maximum_likelihood(replace(sample, ridge=np.ones(problem.size) * ridge), tolerance=0.05)
    if not rough.converged:
        return problem.base_rate()
    [closer] = quasi_newton([problem], [rough.coefficients], [rough.covariance * share], 10 * tolerance)
    return rough.coefficients if closer is None else closer


def identified(problem: Problem) -> np.ndarray:
    """A mask of the parameters that are not aliased with earlier ones, in the rows that have weight."""
    count = 1000 + 10 * problem.design.width
    if problem.design.rows > 8 * count:
        # Columns that are independent in some of the rows are independent in all of them.
        rows, sample = problem.design.sample(count)
        if clearly_independent(problem.project(sample.gram(problem.weights.take(rows)))):
            return np.ones(problem.size, bool)
    return independent_columns(problem.gram())
