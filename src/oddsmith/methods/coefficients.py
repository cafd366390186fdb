"""Coefficients in the data's own units, as R would name them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from oddsmith.encoding.columns import Product
from oddsmith.encoding.layout import Layout, Parameter
from oddsmith.methods.details import GAP_LEVEL, Coefficient


def natural_units(layout: Layout) -> np.ndarray:
    """The matrix that turns the solver's coefficients into slopes per unit and an intercept at zero."""
    matrix = np.eye(len(layout.parameters))
    for at, parameter in enumerate(layout.parameters):
        if parameter.kind in ("slope", "curve", "interaction"):
            place = layout.base.places[parameter.term]
            matrix[at, at] = 1 / place.scale
            matrix[0, at] = -place.center / place.scale if parameter.kind == "slope" else 0.0
    return matrix


def coefficient_table(
    layout: Layout, coefficients: np.ndarray, **figures: Iterable[float]
) -> list[Coefficient]:
    """`figures` are further columns of the table (se, low, high, p), already in natural units."""
    columns: dict[str, Any] = {"estimate": natural_units(layout) @ coefficients, **figures}
    return [
        replace(_name(layout, parameter), **dict(zip(columns, map(float, values), strict=True)))  # type: ignore[arg-type]
        for parameter, *values in zip(layout.parameters, *columns.values(), strict=True)
    ]


def rescaled_table(table: list[Coefficient], intercept: float, slope: float) -> list[Coefficient]:
    """The table of a model whose log-odds became `intercept + slope *` the old ones.

    Intervals stand only where the slope is 1, and never for the intercept.
    """
    unknown = dict.fromkeys(("se", "low", "high", "p"), np.nan)
    return [
        row
        if slope == 1 and row.kind != "intercept"
        else replace(row, estimate=slope * row.estimate + intercept * (row.kind == "intercept"), **unknown)  # type: ignore[arg-type]
        for row in table
    ]


def _name(layout: Layout, parameter: Parameter) -> Coefficient:
    if parameter.kind == "intercept":
        return Coefficient("(intercept)", None, "intercept", np.nan)
    column = layout.frame.columns[parameter.term]
    if isinstance(column, Product):
        first, second = column.labels[parameter.position]
        return Coefficient(column.inputs[0], first, "interaction", np.nan, partner=(column.inputs[1], second))
    level, reference = layout.level(parameter), None
    if grouping := layout.groupings.get(parameter.term):
        reference = grouping.names[grouping.reference] or GAP_LEVEL
    if parameter.kind == "gap":
        level, reference = GAP_LEVEL, reference or f"the median, {layout.medians[parameter.term]:.4g}"
    if parameter.kind == "curve":
        level = f"curve {parameter.position}"
    return Coefficient(column.name, level, parameter.kind, np.nan, reference=reference)
