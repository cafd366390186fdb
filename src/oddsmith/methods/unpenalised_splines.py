"""`smooth` with a penalty of 0: restricted cubic splines by maximum likelihood, as in `rms::rcs`."""

import numpy as np

from oddsmith.encoding.base import numeric_columns
from oddsmith.encoding.columns import Numeric
from oddsmith.encoding.derived import with_curves, with_interactions
from oddsmith.methods.details import EffectCurve
from oddsmith.methods.logistic import conclude
from oddsmith.methods.regression import Estimated, estimate, set_up
from oddsmith.methods.sandwich import covariance_and_df
from oddsmith.methods.training import Fit, Training
from oddsmith.metrics.estimate import Z95
from oddsmith.numerics.quantiles import quantiles

KNOTS = 4


def unpenalised_splines(training: Training) -> Fit:
    knots = training.options.knots or KNOTS
    frame = with_curves(training.frame, training.weights, knots)
    frame = with_interactions(frame, training.weights, training.options.interactions)
    estimated = estimate(set_up(training, frame), precise=training.final)
    fit = conclude(training, estimated)
    if training.final:
        fit.details.curves = _curves(training, estimated)
        if fit.details.curves:
            fit.details.steps = [f"Numbers entered as restricted cubic splines with up to {knots} knots."]
    return fit


def _curves(training: Training, fit: Estimated) -> list[EffectCurve]:
    layout, curves = fit.regression.layout, []
    covariance, _ = covariance_and_df(training, fit)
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
        contrasts = (values[:, :-1] - values[:, -1:])[[layout.parameters[at].position for at in own]].T
        effect = contrasts @ fit.solution.coefficients[own]
        margin = Z95 * np.sqrt(np.einsum("ij,ij->i", contrasts @ covariance[np.ix_(own, own)], contrasts))
        lines = (x[:-1], effect, effect - margin, effect + margin, rug)
        curves.append(EffectCurve(column.name, *(line.tolist() for line in lines)))
    return curves
