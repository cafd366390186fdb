"""The step that most methods share: a logistic fit by maximum likelihood, or Firth's where none exists."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from oddsmith.encoding.frame import Frame, Patterns
from oddsmith.encoding.layout import Layout, learn_layout
from oddsmith.errors import ConvergenceError
from oddsmith.methods.training import Training
from oddsmith.metrics.calibration import calibration_intercept
from oddsmith.numerics.firth import firth
from oddsmith.numerics.newton import hessian_is_costly, identified, maximum_likelihood
from oddsmith.numerics.problem import Problem, Solution
from oddsmith.numerics.side_by_side import WarmStart, fit_side_by_side, quasi_newton

SIDE_BY_SIDE = 10
# Firth's likelihood can have two peaks in a small table, where a warm start could then pick between them.
FEWEST_CELLS_TO_WARM_START_FIRTH = 1 << 18


@dataclass(frozen=True)
class Regression:
    """A resample's model over the distinct rows of a frame, with no aliased columns."""

    source: Frame
    row_weights: np.ndarray
    patterns: Patterns
    layout: Layout
    problem: Problem
    aliased: list[str]

    def keeping(self, positions: np.ndarray) -> "Regression":
        return replace(self, layout=self.layout.keeping(positions), problem=self.problem.keeping(positions))

    def weighted(self, weights: np.ndarray) -> "Regression":
        """The same columns over some of the rows."""
        return replace(
            self, row_weights=weights, problem=replace(self.problem, weights=self.patterns.gather(weights))
        )

    def identified(self) -> "Regression":
        return self.without_aliased(identified(self.problem))

    def without_aliased(self, kept: np.ndarray) -> "Regression":
        if kept.all():
            return self
        names = [self.layout.describe(self.layout.parameters[at]) for at in np.flatnonzero(~kept)]
        return replace(self.keeping(np.flatnonzero(kept)), aliased=self.aliased + names)

    def log_odds(self, coefficients: np.ndarray) -> np.ndarray:
        """For every row of the source frame."""
        return self.patterns.scatter(self.problem.log_odds(coefficients))

    @property
    def one_sided(self) -> bool:
        return any(parameter.one_sided for parameter in self.layout.parameters)


def lay_out(
    frame: Frame, weights: np.ndarray, counts: np.ndarray | None = None, *, final: bool
) -> Regression:
    """Every column that the rows call for, aliased or not."""
    patterns = frame.patterns
    gathered = patterns.gather(weights)
    layout = learn_layout(patterns.frame, gathered, patterns.count(counts, weights), every_median=final)
    problem = Problem(layout.base.design, patterns.frame.y, gathered, layout.basis)
    return Regression(frame, weights, patterns, layout, problem, [])


def set_up(training: Training, frame: Frame) -> Regression:
    return lay_out(frame, training.weights, training.counts, final=training.final).identified()


@dataclass(frozen=True)
class Estimated:
    regression: Regression
    solution: Solution
    firth: bool = False
    separated: bool = False
    escape: np.ndarray | None = None

    def as_warm_start(self) -> WarmStart:
        problem, information = self.regression.problem, self.solution.design_information
        assert information is not None
        return WarmStart(problem.basis @ self.solution.coefficients, information, problem.weights.sum())

    def coefficients(self, *, flic: bool) -> np.ndarray:
        """With `flic`, Firth's intercept is refitted so that the mean risk is the event rate (Puhr et al. 2017)."""
        coefficients, problem = self.solution.coefficients.copy(), self.regression.problem
        if self.firth and flic:
            coefficients[0] += calibration_intercept(
                problem.log_odds(coefficients), problem.y, problem.weights
            ).estimate
        return coefficients


def estimate(
    regression: Regression,
    warm_start: WarmStart | None = None,
    *,
    always_firth: bool = False,
    precise: bool = True,
    nested: bool = False,
) -> Estimated:
    """One exact fit, with its covariance. The warm start decides only where the search starts.

    `nested` says that the warm start is a slightly larger model of the same rows, whose Hessian can steer.
    """
    problem = regression.problem.without_unused_rows()
    start = None
    if warm_start is not None:
        with suppress(np.linalg.LinAlgError):
            inverse = warm_start.inverse(problem)
            start = warm_start.start(problem, inverse)
            if nested and hessian_is_costly(problem) and not regression.one_sided:
                [closer] = quasi_newton([problem], [start], [inverse], 1e-7)
                start = start if closer is None else closer
    escape = None
    if not always_firth and not regression.one_sided:
        solution = maximum_likelihood(problem, start)
        if solution.converged:
            return Estimated(regression, solution)
        if (escape := solution.escape) is None:
            raise ConvergenceError(
                "The logistic fit did not converge: some predictors are all but collinear, or hold extreme "
                "values. Check them, or try a ridge model."
            )
    large = problem.design.rows * problem.size >= FEWEST_CELLS_TO_WARM_START_FIRTH
    solution = firth(problem, start if large else None, tolerance=1e-9 if precise or not large else 1e-5)
    return Estimated(regression, solution, True, regression.one_sided or escape is not None, escape)


def estimate_many(regressions: Sequence[Regression], warm_start: WarmStart | None) -> list[Estimated]:
    """Fits that need no covariance, side by side wherever they share the warm start's design and settle quickly."""
    found: dict[int, np.ndarray | None] = {}
    ready = [at for at, regression in enumerate(regressions) if warm_start and not regression.one_sided]
    for first in range(0, len(ready), SIDE_BY_SIDE):
        batch = ready[first : first + SIDE_BY_SIDE]
        assert warm_start is not None
        found.update(
            zip(batch, fit_side_by_side([regressions[at].problem for at in batch], warm_start), strict=True)
        )
    return [
        estimate(regression, warm_start, precise=False)
        if (coefficients := found.get(at)) is None
        else Estimated(regression, Solution(coefficients, np.nan, True, np.empty((0, 0))))
        for at, regression in enumerate(regressions)
    ]


def best_log_likelihoods(regressions: Sequence[Regression], full: Estimated) -> list[float]:
    """The highest log-likelihood of each submodel of `full`; under separation, the bound that it approaches."""
    if full.separated:
        return [maximum_likelihood(regression.problem).log_likelihood for regression in regressions]
    return [
        fit.regression.problem.at(fit.solution.coefficients, information=False).log_likelihood
        for fit in estimate_many(regressions, full.as_warm_start())
    ]


def whole_table_start(training: Training, frame: Frame) -> WarmStart | None:
    """The fit to all rows, as a starting point for the resamples of a frame that they all share.

    Each resample still runs to its own unique optimum, so nothing of the warm start remains in it.
    """
    if training.final or frame is not training.frame or training.imputations:
        return None

    def fit_all_rows() -> WarmStart | None:
        try:
            return estimate(
                lay_out(frame, np.ones(frame.rows), final=False).identified(), precise=False
            ).as_warm_start()
        except ConvergenceError:
            return None

    return frame.remember(whole_table_start, fit_all_rows)
