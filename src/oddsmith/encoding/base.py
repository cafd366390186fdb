"""The one design that all resamples of a frame share.

It has a column for everything a resample might use: each number, each gap indicator, every level.
Numbers are centred and scaled for the solver's sake alone; a resample's basis undoes that.
"""

from dataclasses import dataclass

import numpy as np

from oddsmith.encoding.columns import Categorical, Column, Numeric, Product
from oddsmith.encoding.frame import Frame
from oddsmith.errors import InputError
from oddsmith.numerics.design import Design, merge_codes
from oddsmith.numerics.splines import spline_basis
from oddsmith.threads import parallel_map

# Dummy columns this few are cheaper as part of the dense matrix product than as codes.
DENSE_DUMMY_CELLS = 1 << 21
DENSE_LEVELS = 12
MOST_COLUMNS = 6000


@dataclass(frozen=True)
class Place:
    """Where a column lies in the design. A number is there as (x - center) / scale, and as 0 at a gap."""

    span: slice
    center: float = 0.0
    scale: float = 1.0


@dataclass(frozen=True)
class Base:
    design: Design
    places: list[Place]


def base_of(frame: Frame) -> Base:
    return frame.remember(base_of, lambda: _build(frame))


def numeric_columns(column: Numeric, place: Place, values: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Fill `out` with the straight column and then any curved ones."""
    np.subtract(values, place.center, out=out[0])
    out[0] *= 1 / place.scale
    if len(column.knots):
        out[1:] = spline_basis(values, column.knots) / place.scale
    return out


def _width(column: Column) -> int:
    if isinstance(column, Numeric):
        return max(len(column.knots) - 1, 1) + bool(len(column.gaps))
    return column.size if isinstance(column, Categorical) else len(column.values)


def _build(frame: Frame) -> Base:
    widths = parallel_map(_width, frame.columns, worthwhile=frame.rows > 100_000)
    if sum(widths) > MOST_COLUMNS:
        widest = frame.columns[int(np.argmax(widths))]
        raise InputError(
            f"The model would need {sum(widths):,} parameters; the limit is {MOST_COLUMNS:,}. "
            f"{widest.name!r} alone needs {max(widths):,}. Leave out some predictors, or merge their levels."
        )
    categorical = {at: column for at, column in enumerate(frame.columns) if isinstance(column, Categorical)}
    small = [at for at in categorical if widths[at] <= DENSE_LEVELS]
    if frame.rows * sum(widths[at] for at in small) > DENSE_DUMMY_CELLS:
        small = []
    coded = sorted(set(categorical) - set(small), key=lambda at: (widths[at], at))
    dense_ones = [at for at in range(len(widths)) if at not in coded]

    spans, end = {}, 1
    for at in dense_ones + coded:
        spans[at], end = slice(end, end + widths[at]), end + widths[at]
    dense = np.empty((1 + sum(widths[at] for at in dense_ones), frame.rows))
    dense[0] = 1.0
    filled = parallel_map(
        lambda at: _fill(frame.columns[at], spans[at], dense), dense_ones, worthwhile=frame.rows > 100_000
    )
    places = dict(zip(dense_ones, filled, strict=True))
    joints = merge_codes([categorical[at].slots for at in coded], [widths[at] for at in coded], len(dense))
    return Base(Design(dense, joints), [places.get(at) or Place(spans[at]) for at in range(len(widths))])


def _fill(column: Column, span: slice, dense: np.ndarray) -> Place:
    out = dense[span]
    if isinstance(column, Categorical):
        out[:] = np.arange(column.size)[:, None] == column.slots
        return Place(span)
    if isinstance(column, Product):
        scale = float(np.sqrt(np.mean(column.values**2))) if column.values.any() else 1.0
        out[:] = column.values / scale
        return Place(span, scale=scale)
    place = Place(span, *_center_and_scale(column.values))
    gaps = column.gaps
    numeric_columns(column, place, column.values, out[:-1] if len(gaps) else out)
    if len(gaps):
        out[:, gaps] = out[-1] = 0.0
        out[-1, gaps] = 1.0
    return place


def _center_and_scale(values: np.ndarray) -> tuple[float, float]:
    for sample in (values[:: len(values) // 2000 or 1], values):
        known = sample[~np.isnan(sample)]
        center = float(np.partition(known, len(known) // 2)[len(known) // 2]) if len(known) else 0.0
        distance = np.abs(known - center)
        if distance.any():
            return center, float(distance.max() * np.sqrt(np.mean((distance / distance.max()) ** 2)))
    return center, 1.0
