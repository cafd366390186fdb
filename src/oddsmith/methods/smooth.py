"""`smooth`: a line and a curve for each tamed number and an effect for each level, shrunk as the evidence directs."""

from collections.abc import Iterator

import numpy as np

from oddsmith.encoding.columns import Categorical, Plain, Product
from oddsmith.encoding.derived import with_interactions
from oddsmith.encoding.levels import NO_GROUP
from oddsmith.encoding.smooth_layout import Category, Kind, NumberSet, SmoothLayout
from oddsmith.methods.additive import average_effect, interaction_term, levels_term
from oddsmith.methods.details import Details
from oddsmith.methods.smooth_effects import describe
from oddsmith.methods.training import Fit, Training
from oddsmith.methods.unpenalised_splines import unpenalised_splines
from oddsmith.model.terms import LinearTerm, SplineTerm, Term
from oddsmith.numerics.evidence import evidence_fit

KNOTS = 6
# Before the data speak, the variance in log-odds that all the terms of each `Kind` are thought to add.
GUESSES = np.array([1.0, 1.0, 0.1, 1.0, 0.3, 0.1])
Part = tuple[float, Term]
"""A term, and what it moves into the intercept."""


def smooth(training: Training) -> Fit:
    options = training.options
    if options.penalty == 0:
        return unpenalised_splines(training)
    whole = with_interactions(training.frame, training.weights, options.interactions)
    products = [column for column in whole.columns if isinstance(column, Product)]
    patterns = whole.patterns
    frame, weights = training.frame if products else patterns.frame, patterns.gather(training.weights)
    layout = SmoothLayout(
        frame, weights, patterns.count(training.counts, training.weights), products, options.knots or KNOTS
    )
    fit = evidence_fit(
        layout.design,
        frame.y.take(layout.rows),
        weights.take(layout.rows),
        layout.terms,
        layout.kinds,
        np.full(len(Kind), 1 / (options.penalty * weights.sum()))
        if options.penalty
        else GUESSES / np.bincount(layout.kinds, minlength=len(Kind)).clip(1),
        learn=options.penalty is None,
        exact_covariance=training.final,
    )
    parts = list(_parts(layout, fit.coefficients))
    intercept = float(fit.coefficients[0]) + sum(shift for shift, _ in parts)
    order = {column.inputs: at for at, column in enumerate(whole.columns)}
    terms = sorted((term for _, term in parts), key=lambda term: order[term.inputs])
    details = describe(training, patterns, layout, fit, intercept) if training.final else Details()
    return Fit(intercept, terms, details)


def _parts(layout: SmoothLayout, coefficients: np.ndarray) -> Iterator[Part]:
    for own in layout.sets:
        yield from _number_parts(layout, own, coefficients)
    entered = {member for own in layout.sets for member in own.members.tolist()}
    for member in layout.gaps.keys() - entered:
        yield 0.0, _gap_term(layout.numbers.columns[member], float(coefficients[layout.gaps[member]]))
    for category in layout.categories:
        yield _category_part(category, coefficients[category.span])
    for one in layout.interactions:
        yield 0.0, interaction_term(one.column, coefficients[one.span] / one.scale)


def _gap_term(column: Plain, effect: float) -> Term:
    """For a column of one value, of which only its absence can matter."""
    if isinstance(column, Categorical):
        return levels_term(column, np.append(np.zeros(len(column.levels)), effect), 0.0)
    return LinearTerm(inputs=column.inputs, center=0.0, slope=0.0, missing=effect)


def _number_parts(layout: SmoothLayout, own: NumberSet, coefficients: np.ndarray) -> Iterator[Part]:
    shapes, by_number = own.shapes, coefficients[own.span].reshape(len(own.members), 1, -1)
    weights = (by_number @ shapes.mixing)[:, 0]
    at_gaps = (by_number @ shapes.columns(shapes.fill[:, None]))[:, 0, 0] - weights[:, 0]
    curvatures = (
        weights[:, 2:-2] * (shapes.knots[:, -1:] - shapes.knots[:, :1]) ** 2
        if shapes.width > 1
        else shapes.knots
    )
    limits = [None] * len(shapes) if shapes.limits is None else shapes.limits.tolist()
    shifts = np.full(len(shapes), np.nan) if shapes.shifts is None else shapes.shifts
    figures = (own.members, weights[:, :2], shapes.center, at_gaps, shapes.knots, curvatures, shifts)
    for clip, member, (level, slope), center, missing, knots, curvature, shift in zip(
        limits, *(figure.tolist() for figure in figures), strict=True
    ):
        column, average = layout.numbers.columns[member], missing
        if member in layout.numbers.ticked:
            yield level - slope * center, _gap_term(column, slope)
            continue
        if member in layout.gaps:
            missing += float(coefficients[layout.gaps[member]])
        if isinstance(column, Categorical):
            reference = layout.reference(member)
            moved = slope * (reference - center)
            effects = np.array([-slope * reference, slope * (1 - reference), missing - moved])
            yield level + moved, levels_term(column, effects, average - moved)
            continue
        line = {"inputs": column.inputs, "center": center, "slope": slope, "missing": missing, "clip": clip}
        line["log_shift"] = None if shift != shift else shift
        yield level, SplineTerm(**line, knots=knots, curvature=curvature) if knots else LinearTerm(**line)


def _category_part(category: Category, by_group: np.ndarray) -> Part:
    grouping = category.grouping
    reference = float(by_group[grouping.reference])
    by_slot = by_group.take(grouping.group_of) - reference
    average = by_slot[grouping.group_of == NO_GROUP] = average_effect(grouping, by_slot)
    return reference, levels_term(category.column, by_slot, average)
