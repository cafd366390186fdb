"""Errors that allow for groups of rows, and for weights that are not frequencies."""

import numpy as np

from oddsmith.methods.regression import Estimated
from oddsmith.methods.training import Training
from oddsmith.numerics.inference import bias_reduced, cluster_robust
from oddsmith.numerics.link import expit

SCORE_CELLS = 1 << 22
# With so many groups of like size, and few parameters for them, the usual sandwich needs no correction.
MANY_GROUPS = 100
# The correction decomposes one matrix for each group. This is about a second.
MOST_CORRECTION_WORK = 3e8


def is_robust(training: Training) -> bool:
    return training.frame.groups is not None or training.counts is not None


def errors_named(training: Training, method: str) -> str:
    if training.frame.groups is not None:
        return f"cluster-robust {method}"
    return method if training.counts is None else f"design-based {method}"


def covariance_and_df(
    training: Training, fit: Estimated, contrasts: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The inverse information, or the sandwich around it; and the degrees of freedom of each contrast.

    Without contrasts, as for a selection that is repeated in every resample, the sandwich is not corrected.
    """
    model_based, size = fit.solution.covariance, 0 if contrasts is None else len(contrasts)
    if not is_robust(training):
        return model_based, np.full(size, np.inf)
    regression, groups = fit.regression, training.frame.groups
    problem, weights = regression.problem, regression.row_weights
    pattern = regression.patterns.scatter(np.arange(problem.design.rows))
    risk = expit(regression.log_odds(fit.solution.coefficients))
    residuals, rows = weights * (regression.source.y - risk), np.flatnonzero(weights)
    if groups is None:
        # As in R's survey package. A row that was drawn twice is two rows.
        counts = (
            np.ones(len(rows)) if training.counts is None or training.imputations else training.counts[rows]
        )
        squares = np.bincount(pattern[rows], residuals[rows] ** 2 / counts, problem.design.rows)
        products = problem.project(problem.design.gram(squares)) * counts.sum() / (counts.sum() - 1)
        return _floored(model_based @ products @ model_based, fit), np.full(
            size, max(counts.sum() - problem.size, 1.0)
        )

    rows = rows[np.argsort(groups.take(rows), kind="stable")]
    starts = np.flatnonzero(np.diff(groups.take(rows), prepend=-1))
    count, edges = len(starts), np.append(starts, len(rows))

    def scores(first: int, last: int) -> np.ndarray:
        own = rows[edges[first] : edges[min(last, count)]]
        members = np.unique(groups.take(own), return_inverse=True)[1]
        return (
            problem.design.take(pattern.take(own)).group_totals(residuals.take(own), members) @ problem.basis
        )

    if contrasts is not None and _needs_correction(fit, np.diff(edges)):
        curvature = weights * risk * (1 - risk)
        parts = [
            problem.project(problem.design.take(pattern[own]).gram(curvature[own]))
            for own in np.split(rows, starts[1:])
        ]
        covariance, df = bias_reduced(np.array(parts), scores(0, count), contrasts)
        return _floored(covariance, fit), df
    step = max(SCORE_CELLS // problem.design.width, 1)
    products = sum(part.T @ part for part in (scores(first, first + step) for first in range(0, count, step)))
    covariance = cluster_robust(model_based, np.asarray(products), count, weights.sum())
    return _floored(covariance, fit), np.full(size, max(count - 1.0, 1.0))


def _needs_correction(fit: Estimated, sizes: np.ndarray) -> bool:
    """Whether the groups are few or uneven, or some level rests on few of them."""
    layout, parameters = fit.regression.layout, fit.regression.problem.size
    if (
        fit.regression.problem.ridge is not None
        or len(sizes) * max(parameters, 25) ** 3 > MOST_CORRECTION_WORK
    ):
        return False
    rarest = min(
        (grouping.table.sum(axis=1).min() for grouping in layout.groupings.values()), default=sizes.sum()
    )
    equal_groups = sizes.sum() ** 2 / (sizes @ sizes)
    return bool(equal_groups < max(MANY_GROUPS, 20 * parameters) or rarest / sizes.sum() * equal_groups < 30)


def _floored(covariance: np.ndarray, fit: Estimated) -> np.ndarray:
    """Rows that all have one outcome leave no residual, so the sandwich would be all but sure of their effect."""
    if not fit.firth:
        return covariance
    # In every direction, take the larger of the two variances.
    root = np.linalg.cholesky(fit.solution.covariance)
    ratios, directions = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, covariance).T))
    return (root @ directions * np.maximum(ratios, max(np.median(ratios), 1.0))) @ (root @ directions).T
