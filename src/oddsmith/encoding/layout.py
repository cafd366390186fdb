"""A resample's parameters, and the basis that makes them from the shared design's columns."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from oddsmith.encoding.base import Base, Place, base_of, numeric_columns
from oddsmith.encoding.columns import Categorical, Numeric, Product
from oddsmith.encoding.frame import Frame
from oddsmith.encoding.levels import FEWEST_GAPS, NO_GROUP, Grouping, group_levels, learn_grouping
from oddsmith.numerics.problem import Basis
from oddsmith.numerics.quantiles import median
from oddsmith.threads import parallel_map

WIDEST_DENSE_BASIS = 200
INTERCEPT = -1


class Parameter(NamedTuple):
    term: int
    """The position of its column in the frame, or `INTERCEPT`."""
    kind: Literal["intercept", "slope", "level", "gap", "curve", "interaction"]
    position: int = 0
    """Which group of levels, curve or product it is."""
    one_sided: bool = False
    """Its rows all have the same outcome, so no maximum-likelihood fit exists."""


@dataclass(frozen=True)
class Layout:
    frame: Frame
    base: Base
    parameters: list[Parameter]
    basis: Basis
    groupings: dict[int, Grouping]
    medians: dict[int, float]
    """Of each number that has gaps; and of every number, if the model will meet other tables."""

    def keeping(self, positions: np.ndarray) -> "Layout":
        return replace(
            self, parameters=[self.parameters[at] for at in positions], basis=self.basis[:, positions]
        )

    def terms(self) -> dict[int, np.ndarray]:
        """For each column that still has parameters, their positions."""
        positions: dict[int, list[int]] = {}
        for at, parameter in enumerate(self.parameters[1:], 1):
            positions.setdefault(parameter.term, []).append(at)
        return {term: np.array(own) for term, own in positions.items()}

    def level(self, parameter: Parameter) -> str | None:
        return self.groupings[parameter.term].names[parameter.position] if parameter.kind == "level" else None

    def describe(self, parameter: Parameter) -> str:
        column = self.frame.columns[parameter.term]
        if isinstance(column, Product):
            sides = zip(column.inputs, column.labels[parameter.position], strict=True)
            return " × ".join(name if level is None else f"{name} = {level}" for name, level in sides)
        details = {"level": f" = {self.level(parameter)}", "gap": " (missing)", "curve": " (curve)"}
        return column.name + details.get(parameter.kind, "")


class _Builder:
    def __init__(self) -> None:
        self.parameters = [Parameter(INTERCEPT, "intercept")]
        self.entries: list[tuple[int, int, float]] = [(0, 0, 1.0)]

    def add(self, parameter: Parameter, entries: list[tuple[int, float]]) -> None:
        self.entries += [(row, len(self.parameters), value) for row, value in entries]
        self.parameters.append(parameter)

    def basis(self, width: int) -> Basis:
        rows, columns, values = zip(*self.entries, strict=True)
        if width > WIDEST_DENSE_BASIS:
            from scipy.sparse import csc_array

            return csc_array((values, (rows, columns)), shape=(width, len(self.parameters)))
        basis = np.zeros((width, len(self.parameters)))
        basis[rows, columns] = values
        return basis


def counted_grouping(column: Categorical, y: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> Grouping:
    """Groups that have enough rows by `counts`, with their table by `weights`."""
    grouping = learn_grouping(column, y, counts)
    cells = 2 * (grouping.group_of.take(column.slots) - NO_GROUP) + y
    return replace(grouping, table=np.bincount(cells, weights, 2 + grouping.table.size).reshape(-1, 2)[1:])


def learn_layout(
    frame: Frame, weights: np.ndarray, counts: np.ndarray | None = None, *, every_median: bool = False
) -> Layout:
    """References, pooled levels, fill values and gap indicators, from the rows that have weight.

    Where weights are not frequencies, `counts` decide whether a level or a gap has enough rows.
    """
    base, builder, groupings = base_of(frame), _Builder(), {}
    totals, events = base.design.sum_blocks(
        lambda block: [
            block.totals(np.array([weights[block.rows], weights[block.rows] * frame.y[block.rows]]))
        ]
    )[0]
    numbers = {
        term: column
        for term, column in enumerate(frame.columns)
        if isinstance(column, Numeric) and (every_median or len(column.gaps))
    }
    uneven = weights if numbers and weights.min() < weights.max() else None
    found = parallel_map(
        lambda c: median(c.values, uneven), list(numbers.values()), worthwhile=frame.rows > 100_000
    )
    medians = {term: float(np.nan_to_num(value)) for term, value in zip(numbers, found, strict=True)}
    for term, (column, place) in enumerate(zip(frame.columns, base.places, strict=True)):
        if isinstance(column, Categorical):
            groupings[term] = (
                group_levels(column, totals[place.span], events[place.span])
                if counts is None
                else counted_grouping(column, frame.y, weights, counts)
            )
            _add_levels(builder, term, place, groupings[term])
        elif isinstance(column, Numeric):
            last = place.span.stop - 1
            _add_number(builder, term, column, place, medians.get(term, 0.0))
            if (
                len(column.gaps)
                and (weights if counts is None else counts)[column.gaps].sum() >= FEWEST_GAPS - 1e-9
            ):
                builder.add(Parameter(term, "gap", 0, _one_sided(totals[last], events[last])), [(last, 1.0)])
        else:
            for position in range(len(column.values)):
                builder.add(Parameter(term, "interaction", position), [(place.span.start + position, 1.0)])
    return Layout(frame, base, builder.parameters, builder.basis(base.design.width), groupings, medians)


def _add_levels(builder: _Builder, term: int, place: Place, grouping: Grouping) -> None:
    members: dict[int, list[int]] = {NO_GROUP: []}
    for row, group in enumerate(grouping.group_of.tolist(), place.span.start):
        members.setdefault(group, []).append(row)
    total = grouping.table.sum()
    for group, (name, counts) in enumerate(zip(grouping.names, grouping.table.tolist(), strict=True)):
        if group != grouping.reference:
            # A slot with no effect of its own is each level in its training share: the average.
            entries = [(row, 1.0) for row in members[group]] + [
                (row, sum(counts) / total) for row in members[NO_GROUP]
            ]
            kind: Literal["gap", "level"] = "gap" if name is None else "level"
            builder.add(Parameter(term, kind, group, _one_sided(sum(counts), counts[1])), entries)


def _add_number(builder: _Builder, term: int, column: Numeric, place: Place, fill: float) -> None:
    width, gap_row = max(len(column.knots) - 1, 1), place.span.stop - 1
    has_gaps = place.span.start + width == gap_row
    filled = (
        numeric_columns(column, place, np.array([fill]), np.empty((width, 1)))[:, 0] if has_gaps else None
    )
    for position in range(width):
        entries = [(place.span.start + position, 1.0)] + (
            [] if filled is None else [(gap_row, filled[position])]
        )
        builder.add(Parameter(term, "curve" if position else "slope", position), entries)


def _one_sided(total: float, events: float) -> bool:
    return min(events, total - events) <= 1e-12 * total
