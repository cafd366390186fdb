"""Whether risks mean what they say."""

import math
from dataclasses import dataclass

import numpy as np

from oddsmith.metrics.estimate import Z95, Estimate, normal, proportion
from oddsmith.numerics.design import Design
from oddsmith.numerics.inference import chi_square_p
from oddsmith.numerics.link import expit, log_losses
from oddsmith.numerics.newton import maximum_likelihood
from oddsmith.numerics.problem import Problem
from oddsmith.numerics.quantiles import quantiles
from oddsmith.numerics.splines import place_knots, spline_basis

# Log-odds that vary by less than this are one risk for everyone, and have no slope.
FLAT = 1e-7


@dataclass(frozen=True)
class RiskGroup:
    """About a tenth of the patients, of similar risk."""

    predicted: float
    observed: Estimate
    rows: int


@dataclass(frozen=True)
class CalibrationCurve:
    """The observed rate as a spline of the predicted risk, with its band. Empty where risks hardly vary."""

    predicted: list[float]
    observed: list[float]
    low: list[float]
    high: list[float]
    groups: list[RiskGroup]
    histogram: list[int]
    """Rows in each of 50 equal steps of risk from 0 to 1."""
    mean_error: float = math.nan
    """The mean over patients of the gap between the curve and their risk (Austin and Steyerberg 2019)."""
    p90_error: float = math.nan
    p: float = math.nan
    """Of the likelihood-ratio test that the curve is the diagonal."""


def calibration_slope(log_odds: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> Estimate:
    """The slope of the outcome on the log-odds, with a free intercept."""
    if np.ptp(log_odds) < FLAT:
        return Estimate(math.nan)
    problem = Problem.of(Design.with_intercept([log_odds]), y, weights)
    return _last_coefficient(problem, np.array([0.0, 1.0]))


def calibration_intercept(log_odds: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> Estimate:
    """The shift in log-odds that makes the mean risk right, with the slope held at 1."""
    problem = Problem.of(Design(np.ones((1, len(y)))), y, weights, offset=log_odds)
    return _last_coefficient(problem, np.zeros(1))


def _last_coefficient(problem: Problem, start: np.ndarray) -> Estimate:
    # Newton's method squares its error, so the step that passes this test leaves about 1e-8.
    solution = maximum_likelihood(problem, start, tolerance=1e-4)
    if not solution.converged:
        return Estimate(math.nan)
    return normal(solution.coefficients[-1], math.sqrt(solution.covariance[-1, -1]))


def observed_expected(y: np.ndarray, weights: np.ndarray, expected: float) -> Estimate:
    observed = proportion(float(weights @ y), float(weights.sum()))
    if not expected:
        return Estimate(math.nan)
    return Estimate(observed.estimate / expected, observed.low / expected, observed.high / expected)


def calibration_curve(
    log_odds: np.ndarray, y: np.ndarray, weights: np.ndarray, design_effect: float = 1.0
) -> CalibrationCurve:
    risk, order, total = expit(log_odds), np.argsort(log_odds), round(weights.sum())
    ordered, reached = log_odds.take(order), np.cumsum(weights.take(order))

    def ranked(ranks: np.ndarray) -> np.ndarray:
        return ordered.take(np.searchsorted(reached, ranks, side="right"), mode="clip")

    groups = min(10, max(total // 20, 2))
    member = np.searchsorted(ranked(total * np.arange(1, groups) // groups), log_odds, side="right")
    totals = np.array([np.bincount(member, weights * values) for values in (1, risk, y)]).T.tolist()
    points = [RiskGroup(risks / n, proportion(events, n), round(n)) for n, risks, events in totals if n]
    histogram = (
        np.bincount((risk * 50).astype(np.intp).clip(max=49), weights, 50).round().astype(int).tolist()
    )
    knots = place_knots(ordered, weights.take(order), 4 if min(weights @ y, weights @ ~y) >= 100 else 3)
    first, last = ranked(np.array([total // 200, total - 1 - total // 200]))
    grid = np.linspace(first, last, 60)

    def design(x: np.ndarray) -> Design:
        return Design.with_intercept([x, *(spline_basis(x, knots) if len(knots) else [])])

    problem, diagonal = Problem.of(design(log_odds), y, weights), np.eye(max(len(knots), 2))[1]
    solution = maximum_likelihood(problem, diagonal, tolerance=1e-4) if np.ptp(log_odds) >= FLAT else None
    if not solution or not solution.converged:
        return CalibrationCurve([], [], [], [], points, histogram)
    fitted = design(grid).predict(solution.coefficients)
    margin = Z95 * np.sqrt(design(grid).quadratic(solution.covariance * design_effect))
    predicted, observed, low, high = (
        expit(np.array([grid, fitted, fitted - margin, fitted + margin])).round(5).tolist()
    )
    errors = np.abs(expit(problem.log_odds(solution.coefficients)) - risk)
    order, ratio = np.argsort(errors), 2 * (solution.log_likelihood + weights @ log_losses(log_odds, y))
    [p90] = quantiles(errors.take(order), weights.take(order), np.array([0.9]))
    figures = (
        float(weights @ errors / weights.sum()),
        float(p90),
        chi_square_p(ratio / design_effect, len(diagonal)),
    )
    return CalibrationCurve(predicted, observed, low, high, points, histogram, *figures)


def calibration_slopes(
    log_odds: np.ndarray, risk: np.ndarray, y: np.ndarray, weightings: list[np.ndarray | None]
) -> list[float]:
    """The slope alone, under each of several weightings of the rows, for the bootstrap's inner loop.

    Nearly calibrated risks need a bare Newton step or two. Any others go to `calibration_slope`.
    """
    powers = np.empty((3, len(y)))
    powers[0], powers[1] = 1.0, log_odds
    np.square(log_odds, out=powers[2])

    def slope(weights: np.ndarray | None) -> float:
        weighted, line, fitted = powers if weights is None else powers * weights, np.array([0.0, 1.0]), risk
        for _ in range(4):
            gradient = np.dot(weighted[:2], y - fitted)
            a, b, c = np.dot(weighted, fitted * (1 - fitted)).tolist()
            if not a * c - b * b > 1e-6 * a * a:
                break
            step = np.dot([[c, -b], [-b, a]], gradient) / (a * c - b * b)
            line += step
            if (length := np.abs(step).max()) < 5e-4:
                return float(line[1])
            if length > 0.5:
                break
            fitted = expit(np.dot(line, powers[:2]))
        return calibration_slope(log_odds, y, weights).estimate

    return [slope(weights) for weights in weightings]
