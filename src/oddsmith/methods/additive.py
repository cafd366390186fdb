"""From coefficients over a layout to the terms of a saved model."""

import numpy as np

from oddsmith.encoding.base import Place
from oddsmith.encoding.columns import Categorical, Numeric, Product
from oddsmith.encoding.layout import Layout
from oddsmith.encoding.levels import NO_GROUP, Grouping
from oddsmith.methods.details import Details
from oddsmith.methods.regression import Regression
from oddsmith.methods.training import Fit
from oddsmith.model.terms import BinsTerm, InteractionTerm, LevelsTerm, LinearTerm, SplineTerm, Term


def additive_fit(
    regression: Regression, coefficients: np.ndarray, details: Details, *, separated: bool = False
) -> Fit:
    intercept, terms = to_terms(regression.layout, coefficients)
    return Fit(
        intercept, terms, details, separated=separated, scorer=lambda: regression.log_odds(coefficients)
    )


def to_terms(layout: Layout, coefficients: np.ndarray) -> tuple[float, list[Term]]:
    """A column whose coefficients are all zero gets no term, and so is no input of the model."""
    on_design = layout.basis @ coefficients
    intercept, terms = float(on_design[0]), []
    for at, (column, place) in enumerate(zip(layout.frame.columns, layout.base.places, strict=True)):
        own = on_design[place.span]
        if not own.any():
            continue
        if isinstance(column, Numeric):
            shift, term = _number_term(column, place, own, layout.medians.get(at, place.center))
            intercept += shift
        elif isinstance(column, Categorical):
            term = levels_term(column, own, average_effect(layout.groupings[at], own))
        else:
            term = interaction_term(column, own / place.scale)
        terms.append(term)
    return intercept, terms


def levels_term(column: Categorical, by_slot: np.ndarray, average: float) -> Term:
    effects = by_slot[: len(column.levels)].tolist()
    missing = float(by_slot[-1]) if len(by_slot) > len(column.levels) else average
    if column.bins:
        cuts, closed = column.bins.cuts, column.bins.closed
        return BinsTerm(inputs=(column.name,), cuts=cuts, closed=closed, effects=effects, missing=missing)
    return LevelsTerm(inputs=(column.name,), effects=effects, average=average, missing=missing)


def average_effect(grouping: Grouping, by_slot: np.ndarray) -> float:
    grouped = grouping.group_of != NO_GROUP
    by_group = np.empty(len(grouping.names))
    by_group[grouping.group_of[grouped]] = by_slot[grouped]
    return float(by_group @ grouping.table.sum(axis=1) / grouping.table.sum())


def _number_term(column: Numeric, place: Place, own: np.ndarray, median: float) -> tuple[float, Term]:
    """The term, centred on the median, and what that moves into the intercept."""
    slope, inputs = float(own[0] / place.scale), (column.name,)
    shift = slope * (median - place.center)
    missing = float(own[-1]) - shift if len(column.gaps) else 0.0
    curvature = own[1 : max(len(column.knots) - 1, 1)] / place.scale
    if not curvature.any():
        return shift, LinearTerm(inputs=inputs, center=median, slope=slope, missing=missing)
    knots = column.knots.tolist()
    term = SplineTerm(inputs=inputs, center=median, slope=slope, knots=knots, curvature=curvature.tolist())
    missing = missing if len(column.gaps) else float(term.known(np.array([median]))[0])
    return shift, term.model_copy(update={"missing": missing})


def interaction_term(column: Product, own: np.ndarray) -> Term:
    first, second = column.sides
    effects = first @ own.reshape(first.shape[1], second.shape[1]) @ second.T
    missing = float(own @ column.means)
    return InteractionTerm(
        inputs=column.inputs, centers=column.centers, effects=effects.tolist(), missing=missing
    )
