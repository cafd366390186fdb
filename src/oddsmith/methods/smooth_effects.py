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
from oddsmith.methods.smooth_errors import Errors
from oddsmith.methods.training import Training
from oddsmith.numerics.evidence import RidgeFit
from oddsmith.numerics.inference import t_limits

CURVE_POINTS = 60
CONTRAST_CELLS = 1 << 22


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
    errors = Errors(training, patterns, layout, fit)

    def measure(contrasts: _Contrasts) -> tuple[np.ndarray, ...]:
        """Each one's estimate, standard error, limits and p-value."""
        count, parts = len(contrasts.values), []
        length = max(CONTRAST_CELLS // len(layout.terms), 1)
        for first in range(0, count, length):
            part = slice(first, first + length)
            whole = np.zeros((min(length, count - first), len(layout.terms)))
            np.put_along_axis(whole, contrasts.positions[part], contrasts.values[part], axis=1)
            parts.append(errors.of(whole))
        estimates = (contrasts.values * fit.coefficients.take(contrasts.positions)).sum(axis=1)
        se = np.concatenate(parts)
        return estimates, se, *t_limits(estimates, se, errors.df)

    table = [
        Coefficient(column, level, kind, *figures, *against)  # type: ignore[arg-type]
        for names, contrasts in _odds_ratios(layout)
        for (column, level, kind, *against), figures in zip(
            names, np.array(measure(contrasts)).T.tolist(), strict=True
        )
    ]
    order = {column.name: at for at, column in enumerate(training.frame.columns)}
    table.sort(key=lambda row: len(order) if row.partner else order[row.column])
    penalty = training.options.penalty
    how = f" (lambda {penalty:.3g})" if penalty else ", with penalties chosen by the evidence"
    bending = fit.posterior.freedom @ (layout.kinds.take(layout.terms) == Kind.CURVE)
    details = Details(
        f"penalised likelihood{how}",
        _steps(layout, fit, learned=penalty is None),
        intervals=errors.method,
        coefficients=[Coefficient("(intercept)", None, "intercept", intercept), *table],
        parameters=len(table) + round(bending),
        curves=[
            curve for own in layout.sets if own.shapes.width > 1 for curve in _curves(layout, own, measure)
        ],
    )
    turning = [
        c.column for c in details.curves if min(c.low[0], c.low[-1]) > 0 or max(c.high[0], c.high[-1]) < 0
    ]
    if turning:
        details.notes.append(
            f"Risk both rises and falls along {named(turning)}, which one odds ratio hides. See the curves."
        )
    used = {row.column for row in table}
    if constant := [name for name in order if name not in used]:
        details.aliased = constant
        details.notes.append(f"Dropped as constant: {named(constant)}.")
    return details


def _odds_ratios(layout: SmoothLayout) -> Iterator[_Rows]:
    columns, fill = layout.numbers.columns, layout.summary.fill
    for own in layout.sets:
        ends = np.tile([0.0, 1.0], (len(own.members), 1))
        if own.shapes.limits is not None:
            ends = _quartiles(layout.summary.percentiles[own.members])
        names: list = []
        for at, member in enumerate(own.members.tolist()):
            column = columns[member]
            if member in layout.numbers.ticked:
                value = column.levels[0] if isinstance(column, Categorical) else f"{column.ranked[0][0]:g}"
                names.append((column.name, GAP_LEVEL, "gap", value, None))
            elif isinstance(column, Categorical):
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
    return _readable(ends)


def _readable(values: np.ndarray) -> np.ndarray:
    """Each number's rising values, rounded so that they are not one patient's own."""
    spread = values[:, -1:] - values[:, :1]
    return rounded(values, np.where(values > 0, np.minimum(values, spread), spread) / 10)


def _curves(
    layout: SmoothLayout, own: NumberSet, measure: Callable[[_Contrasts], Sequence[np.ndarray]]
) -> Iterator[EffectCurve]:
    shapes = own.shapes
    assert shapes.limits is not None
    low, high = shapes.limits[:, :1], shapes.limits[:, 1:]
    rugs = _readable(layout.summary.percentiles[own.members].clip(low, high)).clip(low, high)
    # Half of the points follow the patients, so that a skewed number's curve is true where most of them lie.
    even = low + (high - low) * np.linspace(0, 1, CURVE_POINTS // 2)
    x = np.sort(np.hstack([even, rugs[:, np.linspace(2, 97, CURVE_POINTS // 2).astype(int)]]))
    values = shapes.columns(np.hstack([x, shapes.fill[:, None]]))
    values = (values[:, :, :-1] - values[:, :, -1:]).transpose(0, 2, 1).reshape(-1, shapes.width)
    contrasts = _Contrasts(_positions(own).repeat(CURVE_POINTS, axis=0), values)
    effect, _, lower, upper, _ = (figure.reshape(x.shape) for figure in measure(contrasts))
    lines = (x, effect, lower, upper, rugs[:, 1:-1:2])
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
