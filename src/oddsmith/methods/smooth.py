"""`smooth`: a restricted cubic spline for each number, with one tuned penalty that straightens the curves.

A curve's penalty is the variance of what it adds to its best straight line, so the straight lines and
all categorical terms stay unpenalised.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from oddsmith.encoding.base import numeric_columns
from oddsmith.encoding.columns import Numeric
from oddsmith.encoding.derived import with_curves, with_interactions
from oddsmith.errors import ConvergenceError
from oddsmith.methods.additive import additive_fit
from oddsmith.methods.coefficients import coefficient_table, natural_units
from oddsmith.methods.details import Details, EffectCurve
from oddsmith.methods.inference import separating_columns, trusted_covariance
from oddsmith.methods.logistic import conclude
from oddsmith.methods.notes import named, note_aliased
from oddsmith.methods.regression import Estimated, Regression, estimate, set_up
from oddsmith.methods.training import Fit, Training
from oddsmith.methods.tuning import penalty_step, tune_penalty
from oddsmith.metrics.estimate import Z95, two_sided_p
from oddsmith.numerics.inference import variances
from oddsmith.numerics.newton import maximum_likelihood
from oddsmith.numerics.penalties import penalised_path
from oddsmith.numerics.quantiles import quantiles

PENALTIES = np.logspace(1, -4, 11).tolist()
# A normal prior with SD 2.5 on each coefficient (after Gelman et al. 2008), used where one could run away.
WEAK_RIDGE = 1 / 2.5**2


def smooth(training: Training) -> Fit:
    options = training.options
    frame = with_curves(training.frame, training.weights, options.knots)
    regression = set_up(training, with_interactions(frame, training.weights, options.interactions))
    shape = f"Numbers entered as restricted cubic splines with up to {options.knots} knots"
    if options.penalty == 0 or not any(
        parameter.kind == "curve" for parameter in regression.layout.parameters
    ):
        plain = estimate(regression, precise=training.final)
        fit = conclude(training, plain)
        if training.final:
            fit.details.curves = _curves(training, plain, np.eye(regression.problem.size))
            fit.details.steps = [f"{shape}."] if fit.details.curves else []
        return fit

    gram = regression.problem.gram()
    rotation, curved = _separate_curvature(regression, gram / gram[0, 0])
    rotated = replace(
        regression, problem=replace(regression.problem, basis=regression.problem.basis @ rotation)
    )
    # A slope's prior is per standard deviation of the training rows.
    slopes = [parameter.kind in ("slope", "interaction") for parameter in regression.layout.parameters]
    weak = WEAK_RIDGE * np.where(slopes, variances(gram), ~curved)
    weak[0] = 0.0

    def path(rows: Regression) -> Iterator[np.ndarray]:
        problem = replace(rows.problem.without_unused_rows(), ridge=weak)
        return penalised_path(problem, np.zeros(len(curved)), curved * problem.weights.sum(), PENALTIES, 3e-3)

    tuning = tune_penalty(training, rotated, PENALTIES, path) if options.penalty is None else None
    penalty = tuning.chosen["penalty"] if tuning else options.penalty
    straight = rotated.keeping(np.flatnonzero(~curved))
    escape = (
        None
        if straight.one_sided
        else maximum_likelihood(straight.problem.without_unused_rows(), tolerance=1e-3).escape
    )
    separated = straight.one_sided or escape is not None
    ridge = curved * penalty * rotated.problem.weights.sum() + (weak if separated else 0.0)
    solution = maximum_likelihood(replace(rotated.problem.without_unused_rows(), ridge=ridge))
    if not solution.converged:
        raise ConvergenceError("The smooth fit did not converge. Try fewer knots or a larger penalty.")

    details = Details(
        f"penalised likelihood with restricted cubic splines (lambda {penalty:.3g})", tuning=tuning
    )
    if training.final:
        details.steps = [f"{shape}, penalised toward straight lines.", penalty_step(tuning, penalty)]
        _explain(details, training, Estimated(rotated, solution), rotation)
        if separated:
            details.separated = separating_columns(Estimated(straight, solution, escape=escape))
            details.notes.append(
                f"The outcome is separated by {named(details.separated)}, so a weak ridge was added."
            )
    return additive_fit(regression, rotation @ solution.coefficients, details, separated=separated)


def _separate_curvature(regression: Regression, gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """New parameters in which each curve column has variance 1 and is uncorrelated with its straight line."""
    problem, parameters = regression.problem, regression.layout.parameters
    rotation, curved = np.eye(problem.size), np.array([parameter.kind == "curve" for parameter in parameters])
    for positions in regression.layout.terms().values():
        bends = positions[curved[positions]]
        if len(bends):
            own = np.concatenate([[0], positions[~curved[positions]], bends])
            orthonormal = np.linalg.inv(np.linalg.cholesky(gram[np.ix_(own, own)])).T
            rotation[np.ix_(own, bends)] = orthonormal[:, -len(bends) :]
    return rotation, curved


def _explain(details: Details, training: Training, fit: Estimated, rotation: np.ndarray) -> None:
    layout = fit.regression.layout
    units = natural_units(layout) @ rotation
    natural = units @ fit.solution.coefficients
    se = np.sqrt(np.einsum("ij,ij->i", units @ trusted_covariance(training, fit), units))
    figures = {
        "se": se,
        "low": natural - Z95 * se,
        "high": natural + Z95 * se,
        "p": map(two_sided_p, natural / se),
    }
    # Stacked imputations would understate the uncertainty, so they get no intervals.
    if not training.imputations:
        details.intervals = "cluster-robust Wald" if training.frame.groups is not None else "Wald"
    table = coefficient_table(
        layout, rotation @ fit.solution.coefficients, **(figures if details.intervals else {})
    )
    details.coefficients, details.parameters = table, len(table) - 1
    details.curves = _curves(training, fit, rotation)
    note_aliased(details, fit.regression)


def _curves(training: Training, fit: Estimated, rotation: np.ndarray) -> list[EffectCurve]:
    layout, curves = fit.regression.layout, []
    covariance = trusted_covariance(training, fit)
    for term, positions in layout.terms().items():
        column = layout.frame.columns[term]
        if not isinstance(column, Numeric) or not len(column.knots):
            continue
        rug = quantiles(
            column.ranked[0], column.tally(fit.regression.problem.weights), np.linspace(0.01, 0.99, 50)
        )
        x = np.append(np.linspace(rug[0], rug[-1], 60), layout.medians[term])
        values = numeric_columns(
            column, layout.base.places[term], x, np.empty((len(column.knots) - 1, len(x)))
        )
        own = [at for at in positions if layout.parameters[at].kind != "gap"]
        contrasts = (values[:, :-1] - values[:, -1:])[
            [layout.parameters[at].position for at in own]
        ].T @ rotation[own]
        effect = contrasts @ fit.solution.coefficients
        margin = Z95 * np.sqrt(np.einsum("ij,ij->i", contrasts @ covariance, contrasts))
        lines = (x[:-1], effect, effect - margin, effect + margin, rug)
        curves.append(EffectCurve(column.name, *(line.tolist() for line in lines)))
    return curves
