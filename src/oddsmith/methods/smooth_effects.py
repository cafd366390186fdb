"""What a smooth fit found: odds ratios and curves, with intervals from the posterior covariance."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from oddsmith.encoding.columns import Categorical
from oddsmith.encoding.frame import Patterns
from oddsmith.encoding.shapes import rounded
from oddsmith.encoding.smooth_layout import Kind, NumberSet, SmoothLayout
from oddsmith.methods.details import GAP_LEVEL, Coefficient, Details, EffectCurve
from oddsmith.methods.notes import named
from oddsmith.methods.training import Training
from oddsmith.metrics.estimate import Z95, two_sided_p
from oddsmith.numerics.evidence import RidgeFit

CURVE_POINTS = 60
CONTRAST_CELLS = 1 << 22
Variances = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class _Contrasts:
    """Row i is the sum of `values[i]` times the coefficients at `positions[i]`."""

    positions: np.ndarray
    values: np.ndarray


_Rows = tuple[list[tuple[str, str | None, str, str | None, tuple[str, str | None] | None]], _Contrasts]
"""For each contrast: its column, level, kind, reference and partner."""


def describe(
    training: Training, patterns: Patterns, layout: SmoothLayout, fit: RidgeFit, intercept: float
) -> Details:
    variances, method, depth = _uncertainty(training, patterns, layout, fit)

    def measure(contrasts: _Contrasts) -> tuple[np.ndarray, np.ndarray]:
        count, errors = len(contrasts.values), []
        length = max(CONTRAST_CELLS // max(len(layout.terms), depth), 1)
        for first in range(0, count, length):
            part = slice(first, first + length)
            whole = np.zeros((min(length, count - first), len(layout.terms)))
            np.put_along_axis(whole, contrasts.positions[part], contrasts.values[part], axis=1)
            errors.append(np.sqrt(np.maximum(variances(whole), 0.0)))
        estimates = (contrasts.values * fit.coefficients.take(contrasts.positions)).sum(axis=1)
        return estimates, np.concatenate([np.empty(0), *errors])

    table = []
    for names, contrasts in _odds_ratios(layout):
        figures = (figure.tolist() for figure in measure(contrasts))
        for (column, level, kind, *against), value, se in zip(names, *figures, strict=True):
            limits = value - Z95 * se, value + Z95 * se, two_sided_p(value / se) if se else 1.0
            table.append(Coefficient(column, level, kind, value, se, *limits, *against))  # type: ignore[arg-type]
    order = {column.name: at for at, column in enumerate(training.frame.columns)}
    table.sort(key=lambda row: len(order) if row.partner else order[row.column])
    penalty = training.options.penalty
    details = Details(
        "penalised likelihood"
        + (f" (lambda {penalty:.3g})" if penalty else ", with penalties chosen by the evidence"),
        _steps(layout, fit, learned=penalty is None),
        intervals=method,
        coefficients=[Coefficient("(intercept)", None, "intercept", intercept), *table],
        parameters=len(table)
        + round(fit.posterior.freedom @ (layout.kinds.take(layout.terms) == Kind.CURVE)),
        curves=[
            curve for own in layout.sets if own.shapes.width > 1 for curve in _curves(layout, own, measure)
        ],
    )
    used = {row.column for row in table}
    if constant := [name for name in order if name not in used]:
        details.aliased = constant
        details.notes.append(f"Dropped as constant: {named(constant)}.")
    return details


def _uncertainty(
    training: Training, patterns: Patterns, layout: SmoothLayout, fit: RidgeFit
) -> tuple[Variances, str, int]:
    """The variance of each row of contrasts, the method's name, and how many rows of scores it works through.

    With groups, the information in the middle of the sandwich gives way to the groups' scores, and the prior stays.
    With imputations, Rubin's rules add the variance of one Newton step from this fit towards each completed set.
    """
    method, design, groups = "the posterior covariance", layout.design, training.frame.groups
    scores = between = None
    if groups is not None or training.imputations:
        places = np.zeros(patterns.frame.rows, np.intp)
        places[layout.rows] = np.arange(design.rows)
        places = patterns.scatter(places)
        residuals = training.weights * fit.residuals.take(places)
    if groups is not None:
        rows = np.flatnonzero(training.weights)
        members = np.unique(groups.take(rows), return_inverse=True)[1]
        scores, method = (
            design.summed(residuals.take(rows), places.take(rows), members),
            f"{method}, cluster-robust",
        )
    if count := len(training.imputations):
        # The copies of a row share its weight, and the rows that every set has add the same to each.
        between = np.array(
            [
                design.totals(np.bincount(places[own], residuals[own] * count, design.rows))
                for own in training.imputations
            ]
        )
        between = (between - between.mean(axis=0)) * np.sqrt((1 + 1 / count) / (count - 1))
        method += ", pooled by Rubin's rules"

    def variances(contrasts: np.ndarray) -> np.ndarray:
        solved = fit.posterior.times(contrasts)
        if scores is None:
            result = np.einsum("ij,ij->i", solved, contrasts)
        else:
            result = np.square(scores.predict(solved)).sum(axis=1) * scores.rows / max(scores.rows - 1, 1)
            result += np.square(solved) @ fit.ridge
        return result if between is None else result + np.square(solved @ between.T).sum(axis=1)

    return variances, method, 0 if scores is None else scores.rows


def _odds_ratios(layout: SmoothLayout) -> Iterator[_Rows]:
    columns, fill = layout.numbers.columns, layout.summary.fill
    for own in layout.sets:
        ends = np.tile([0.0, 1.0], (len(own.members), 1))
        if own.shapes.limits is not None:
            ends = _quartiles(layout.summary.percentiles[own.members])
        names: list = []
        for at, member in enumerate(own.members.tolist()):
            column = columns[member]
            if isinstance(column, Categorical):
                first = layout.reference(member)
                ends[at] = first, 1 - first
                names.append((column.name, column.levels[1 - first], "level", column.levels[first], None))
            elif own.shapes.limits is None:
                names.append((column.name, None, "slope", None, None))
            else:
                names.append((column.name, f"{ends[at, 1]:.12g}", "quartiles", f"{ends[at, 0]:.12g}", None))
        values = own.shapes.columns(ends)
        yield names, _Contrasts(_positions(own), values[:, :, 1] - values[:, :, 0])
    if layout.gaps:
        names = [
            (
                columns[at].name,
                GAP_LEVEL,
                "gap",
                "the average" if isinstance(columns[at], Categorical) else f"the median, {fill[at]:.4g}",
                None,
            )
            for at in layout.gaps
        ]
        yield names, _Contrasts(np.array([*layout.gaps.values()])[:, None], np.ones((len(names), 1)))
    names, pairs = [], []
    for category in layout.categories:
        grouping, start = category.grouping, category.span.start
        reference = grouping.names[grouping.reference] or GAP_LEVEL
        for group, name in enumerate(grouping.names):
            if group != grouping.reference:
                names.append(
                    (category.column.name, name or GAP_LEVEL, "level" if name else "gap", reference, None)
                )
                pairs.append((start + group, start + grouping.reference))
    if pairs:
        yield names, _Contrasts(np.array(pairs), np.tile([1.0, -1.0], (len(pairs), 1)))
    for one in layout.interactions:
        a, b = one.column.inputs
        names = [(a, first, "interaction", None, (b, second)) for first, second in one.column.labels]
        positions = np.arange(one.span.start, one.span.stop)[:, None]
        yield names, _Contrasts(positions, np.full(positions.shape, 1 / one.scale))


def _positions(own: NumberSet) -> np.ndarray:
    return np.arange(own.span.start, own.span.stop).reshape(len(own.members), -1)


def _quartiles(percentiles: np.ndarray) -> np.ndarray:
    """The first and third, rounded. Where they are equal, the 5th and 95th percentiles, or else the outermost."""
    ends = percentiles[:, [0, -1]]
    for outer in (5, 25):
        closer = percentiles[:, [outer, -1 - outer]]
        ends = np.where(closer[:, :1] < closer[:, 1:], closer, ends)
    spread = np.diff(ends)
    return rounded(ends, np.where(ends > 0, np.minimum(ends, spread), spread) / 10)


def _curves(
    layout: SmoothLayout, own: NumberSet, measure: Callable[[_Contrasts], Sequence[np.ndarray]]
) -> Iterator[EffectCurve]:
    shapes = own.shapes
    assert shapes.limits is not None
    low, high = shapes.limits[:, :1], shapes.limits[:, 1:]
    rugs = layout.summary.percentiles[own.members].clip(low, high)
    # Half of the points follow the patients, so that a skewed number's curve is true where most of them lie.
    even = low + (high - low) * np.linspace(0, 1, CURVE_POINTS // 2)
    x = np.sort(np.hstack([even, rugs[:, np.linspace(2, 97, CURVE_POINTS // 2).astype(int)]]))
    values = shapes.columns(np.hstack([x, shapes.fill[:, None]]))
    values = (values[:, :, :-1] - values[:, :, -1:]).transpose(0, 2, 1).reshape(-1, shapes.width)
    contrasts = _Contrasts(_positions(own).repeat(CURVE_POINTS, axis=0), values)
    effect, se = (figure.reshape(x.shape) for figure in measure(contrasts))
    lines = (x, effect, effect - Z95 * se, effect + Z95 * se, rugs[:, 1:-1:2])
    for member, *own_lines in zip(own.members, *(line.tolist() for line in lines), strict=True):
        yield EffectCurve(layout.numbers.columns[member].name, *own_lines)


def _steps(layout: SmoothLayout, fit: RidgeFit, *, learned: bool) -> list[str]:
    steps = []
    for own in layout.sets:
        if own.shapes.shifts is None:
            continue
        steps.append("Numbers with over five values were held within their 0.5% and 99.5% quantiles.")
        if logged := [layout.numbers.columns[at].name for at in own.members[~np.isnan(own.shapes.shifts)]]:
            steps.append(f"For skew, a logarithm was taken of {named(logged)}.")
        steps.append(
            f"Each entered as a line and a natural cubic spline with {own.shapes.knots.shape[1]} knots, "
            "penalised for roughness."
            if own.shapes.width > 1
            else "Each entered as a line, there being too few events for so many curves."
        )
    how = (
        "whose variance was chosen by approximate marginal likelihood, pooled within each kind of term"
        if learned
        else "whose variance was fixed"
    )
    freedom = fit.posterior.freedom[1:].sum()
    return [
        *steps,
        f"Every coefficient but the intercept had a normal prior, {how}. "
        f"That left {freedom:.1f} effective degrees of freedom.",
    ]
