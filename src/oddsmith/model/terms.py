"""The kinds of additive log-odds term, and what each contributes for a row.

A term reads columns as arrays: float64 with NaN for a gap where the input is numeric, and integer
positions in the input's `levels` (or `GAP`, or `UNSEEN`) where it is categorical.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from oddsmith.inputs.codes import UNSEEN, is_gap
from oddsmith.numerics.splines import spline_basis

Columns = Mapping[str, np.ndarray]
CACHED_ROWS = 4096


class Record(BaseModel):
    """Plain, finite, immutable data."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def added(default: Any = None) -> Any:
    """A field newer than the format. It is written only where used, and an older release then refuses the file."""
    return Field(default, exclude_if=lambda value: value == default)


class _Term(Record):
    inputs: tuple[str, ...]
    missing: float = 0.0
    """The contribution where an input is a gap."""
    fill: tuple["FillTerm", ...] = ()
    """A stored regression on other inputs, added to `missing` where an input is a gap."""

    def known(self, *values: np.ndarray) -> np.ndarray:
        """The contribution of rows with no gap, as a new array; other rows may hold anything."""
        raise NotImplementedError

    def contribution(self, columns: Columns) -> np.ndarray:
        values = [columns[name] for name in self.inputs]
        result = self.known(*values)
        gaps = np.flatnonzero(
            is_gap(values[0]) if len(values) == 1 else is_gap(values[0]) | is_gap(values[1])
        )
        if gaps.size:
            others = {name: columns[name][gaps] for term in self.fill for name in term.inputs}
            result[gaps] = self.missing + sum(term.contribution(others) for term in self.fill)
        return result


class NumberTerm(_Term):
    """Its x is the number, held within `clip` and then taken as ln(number + `log_shift`), where those are set."""

    inputs: tuple[str]
    center: float
    slope: float
    clip: tuple[float, float] | None = added()
    log_shift: float | None = added()

    @model_validator(mode="after")
    def _check_scale(self) -> Self:
        if self.clip and self.clip[0] > self.clip[1]:
            raise ValueError("the limits of a number must rise")
        if self.log_shift is not None and not (self.clip and self.clip[0] + self.log_shift > 0):
            raise ValueError("a logarithm needs limits that keep its argument positive")
        return self

    def tamed(self, numbers: np.ndarray) -> np.ndarray:
        x = numbers if self.clip is None else numbers.clip(*self.clip)
        return x if self.log_shift is None else np.log(x + self.log_shift)


class LinearTerm(NumberTerm):
    """`slope * (x - center)`."""

    kind: Literal["linear"] = "linear"

    def known(self, *values: np.ndarray) -> np.ndarray:
        return (self.tamed(values[0]) - self.center) * self.slope


class LevelsTerm(_Term):
    """One effect for each of the input's levels, in the input's order."""

    kind: Literal["levels"] = "levels"
    inputs: tuple[str]
    effects: tuple[float, ...]
    average: float
    """The training mean of the effects: what an unseen level contributes where every row needs a risk."""

    def known(self, *values: np.ndarray) -> np.ndarray:
        return np.array([*self.effects, self.average, self.missing]).take(values[0])


class BinsTerm(_Term):
    """One effect for each interval between `cuts`: (a, b] if `closed` is "right", [a, b) if "left"."""

    kind: Literal["bins"] = "bins"
    inputs: tuple[str]
    cuts: tuple[float, ...]
    closed: Literal["left", "right"]
    effects: tuple[float, ...]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.effects) != len(self.cuts) + 1 or not _rising(self.cuts):
            raise ValueError("bins need rising cuts and one more effect than cuts")
        return self

    def known(self, *values: np.ndarray) -> np.ndarray:
        return np.array(self.effects).take(np.digitize(values[0], self.cuts, right=self.closed == "right"))


class SplineTerm(NumberTerm):
    """A restricted cubic spline: `slope * (x - center)` plus `curvature` times `spline_basis(x, knots)`."""

    kind: Literal["spline"] = "spline"
    knots: tuple[float, ...]
    curvature: tuple[float, ...]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.curvature or len(self.knots) != len(self.curvature) + 2 or not _rising(self.knots):
            raise ValueError("a spline needs three or more rising knots, and two fewer curvatures")
        return self

    def known(self, *values: np.ndarray) -> np.ndarray:
        x, curvature, knots = self.tamed(values[0]), np.array(self.curvature), np.array(self.knots)
        result = (x - self.center) * self.slope
        for first in range(0, len(x), CACHED_ROWS):
            result[first : first + CACHED_ROWS] += curvature @ spline_basis(
                x[first : first + CACHED_ROWS], knots
            )
        return result

    def cube_weights(self) -> list[float]:
        """The curvature, multiplied out into one weight of max(x - knot, 0) ** 3 for each knot."""
        *inner, before_last, last = self.knots
        own = [curvature / (last - inner[0]) ** 2 for curvature in self.curvature]
        pairs = list(zip(own, inner, strict=True))
        return [
            *own,
            -sum(weight * (last - knot) for weight, knot in pairs) / (last - before_last),
            sum(weight * (before_last - knot) for weight, knot in pairs) / (last - before_last),
        ]


class InteractionTerm(_Term):
    """`effects[i][j]`, times `x - center` for each numeric input.

    A categorical input has no center, and its level picks `i` (first input) or `j` (second).
    A numeric input's index is always 0.
    """

    kind: Literal["interaction"] = "interaction"
    inputs: tuple[str, str]
    centers: tuple[float | None, float | None]
    effects: tuple[tuple[float, ...], ...]

    def known(self, *values: np.ndarray) -> np.ndarray:
        sides = list(zip(values, self.centers, strict=True))
        cell = tuple(
            side.clip(0) if center is None else np.zeros(len(side), np.intp) for side, center in sides
        )
        result = np.array(self.effects)[cell]
        for side, center in sides:
            if center is not None:
                result *= side - center
        for side, center in sides:
            if center is None:
                result[side == UNSEEN] = self.missing
        return result


FillTerm = Annotated[LinearTerm | LevelsTerm, Field(discriminator="kind")]
Term = Annotated[
    LinearTerm | LevelsTerm | BinsTerm | SplineTerm | InteractionTerm, Field(discriminator="kind")
]


def log_odds(intercept: float, terms: Sequence[Term], columns: Columns, rows: int) -> np.ndarray:
    """The one scorer: an intercept plus every term's contribution."""
    total = np.full(rows, intercept)
    for term in terms:
        total += term.contribution(columns)
    return total


def scaled(term: Term, factor: float) -> Term:
    """The term with its contribution multiplied by `factor`."""

    def times(value: Any) -> Any:
        return tuple(map(times, value)) if isinstance(value, tuple) else value * factor

    names = ("missing", "slope", "effects", "average", "curvature")
    changes = {name: times(getattr(term, name)) for name in names if hasattr(term, name)}
    return term.model_copy(update={**changes, "fill": tuple(scaled(part, factor) for part in term.fill)})


def _rising(values: Sequence[float]) -> bool:
    return all(low < high for low, high in pairwise(values))
