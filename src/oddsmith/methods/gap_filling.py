"""Stored regressions that fill a gap when scoring, with no outcome and no other patients to hand."""

from dataclasses import replace

import numpy as np

from oddsmith.encoding.columns import is_tick_box
from oddsmith.encoding.frame import unbinned
from oddsmith.inputs.codes import is_gap
from oddsmith.methods.additive import to_terms
from oddsmith.methods.regression import lay_out
from oddsmith.methods.training import Fit, Training
from oddsmith.numerics.inference import variances

# One row's worth of shrinkage, which also settles collinear inputs.
RIDGE = 1.0


def with_fills(fit: Fit, training: Training) -> Fit:
    """Regress each term's contribution on the model's other inputs, over the training rows that have it.

    For a straight line that is regression imputation of the value. For levels, bins and curves it gives
    the expected contribution, where imputing one likeliest value would bias the risk.
    """
    used = {name for term in fit.terms for name in term.inputs}
    frame = training.frame.having(
        [unbinned(column) for column in training.frame.plain if column.name in used]
    )
    regression = lay_out(frame, training.weights, training.counts, final=training.final)
    problem, layout, terms = regression.problem, regression.layout, []
    arrays, whole = layout.frame.arrays, problem.design.gram(problem.weights)
    owners = ["", *(layout.frame.columns[parameter.term].name for parameter in layout.parameters[1:])]
    ridge = RIDGE * variances(problem.project(whole)) + 1e-9
    ticked = {column.name for column in frame.plain if is_tick_box(column)}
    for term in fit.terms:
        gaps = np.flatnonzero(np.any([is_gap(arrays[name]) for name in term.inputs], axis=0))
        if ticked.intersection(term.inputs) or (not len(gaps) and not training.final):
            terms.append(term)
            continue
        gram = problem.project(
            whole - problem.design.take(gaps).gram(problem.weights.take(gaps)) if len(gaps) else whole
        )
        target = term.contribution(arrays) * problem.weights
        target[gaps] = 0.0
        others = np.flatnonzero([not at or owner not in term.inputs for at, owner in enumerate(owners)])
        coefficients = np.zeros(problem.size)
        ridged = gram[np.ix_(others, others)] + np.diag(ridge[others])
        coefficients[others] = np.linalg.solve(
            ridged, (problem.basis.T @ problem.design.totals(target))[others]
        )
        missing, fill = to_terms(layout, coefficients)
        terms.append(term.model_copy(update={"missing": missing, "fill": tuple(fill)}))
    return replace(fit, terms=terms, scorer=None)
