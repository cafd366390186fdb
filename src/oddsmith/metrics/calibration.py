"""Whether risks mean what they say."""

import math
from dataclasses import dataclass

import numpy as np

from oddsmith.metrics.estimate import Z95, Estimate, normal, proportion
from oddsmith.numerics.design import Design
from oddsmith.numerics.link import expit
from oddsmith.numerics.newton import maximum_likelihood
from oddsmith.numerics.problem import Problem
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


def observed_expected(risk: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> Estimate:
    weights = np.ones(len(y)) if weights is None else weights
    observed, expected = (
        proportion(float(weights @ y), float(weights.sum())),
        float(weights @ risk / weights.sum()),
    )
    if not expected:
        return Estimate(math.nan)
    return Estimate(observed.estimate / expected, observed.low / expected, observed.high / expected)


def calibration_curve(log_odds: np.ndarray, y: np.ndarray) -> CalibrationCurve:
    risk, ordered = expit(log_odds), np.sort(log_odds)
    groups = min(10, max(len(y) // 20, 2))
    member = np.searchsorted(ordered[len(y) * np.arange(1, groups) // groups], log_odds, side="right")
    totals = zip(np.bincount(member), np.bincount(member, risk), np.bincount(member, y), strict=True)
    points = [
        RiskGroup(float(risks / n), proportion(float(events), int(n)), int(n))
        for n, risks, events in totals
        if n
    ]
    histogram = np.bincount((risk * 50).astype(np.intp).clip(max=49), minlength=50).tolist()
    predicted, observed, low, high = (line.round(5).tolist() for line in _smooth(log_odds, ordered, y))
    return CalibrationCurve(predicted, observed, low, high, points, histogram)


def _smooth(log_odds: np.ndarray, ordered: np.ndarray, y: np.ndarray) -> np.ndarray:
    if ordered[-1] - ordered[0] < FLAT:
        return np.empty((4, 0))
    rarer = min(y.sum(), len(y) - y.sum())
    knots = place_knots(ordered, np.ones(len(y)), 4 if rarer >= 100 else 3)

    def design(x: np.ndarray) -> Design:
        return Design.with_intercept([x, *(spline_basis(x, knots) if len(knots) else [])])

    start = np.eye(max(len(knots), 2))[1]
    solution = maximum_likelihood(Problem.of(design(log_odds), y), start, tolerance=1e-4)
    if not solution.converged:
        return np.empty((4, 0))
    grid = np.linspace(ordered[len(y) // 200], ordered[-1 - len(y) // 200], 60)
    fitted = design(grid).predict(solution.coefficients)
    margin = Z95 * np.sqrt(design(grid).quadratic(solution.covariance))
    return expit(np.array([grid, fitted, fitted - margin, fitted + margin]))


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
