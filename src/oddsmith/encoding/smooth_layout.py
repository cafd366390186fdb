"""The smooth model's columns for one resample, each held in the form that is cheapest for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from oddsmith.encoding.base import DENSE_DUMMY_CELLS
from oddsmith.encoding.columns import Categorical, Product
from oddsmith.encoding.frame import Frame
from oddsmith.encoding.layout import counted_grouping
from oddsmith.encoding.levels import FEWEST_GAPS, NO_GROUP, Grouping, learn_grouping
from oddsmith.encoding.numbers import Numbers, Summary, is_number, numbers_of
from oddsmith.encoding.shapes import Shapes, lines, tame
from oddsmith.numerics.design import Design, merge_codes
from oddsmith.numerics.mixed_design import MixedDesign

MOST_VALUES_OF_A_LINE = 5
# Curves are left out where their columns would outnumber both this and the rarer outcome.
CURVE_COLUMNS = 200
LONG_CATEGORY = 40
# Joint codes are tabulated in pairs, and sparse products are slow, so dense dummies then serve while memory allows.
MOST_JOINED = 100
MOST_DUMMY_CELLS = 1 << 24
BLOCK_CELLS = 1 << 14


class Kind(IntEnum):
    """The terms of a kind are shrunk alike."""

    INTERCEPT = 0
    LINE = 1
    CURVE = 2
    CATEGORY = 3
    GAP = 4
    INTERACTION = 5


@dataclass(frozen=True)
class NumberSet:
    members: np.ndarray
    """Positions in `Numbers.columns`."""
    shapes: Shapes
    span: slice
    """Each member's columns in turn."""


@dataclass(frozen=True)
class Category:
    column: Categorical
    grouping: Grouping
    span: slice
    """A column for each group; and one more for any training gaps too few to keep an effect."""


@dataclass(frozen=True)
class Interaction:
    column: Product
    scale: float
    span: slice


class SmoothLayout:
    """Learned from the rows that have weight, which alone are in `design`."""

    def __init__(
        self,
        frame: Frame,
        weights: np.ndarray,
        counts: np.ndarray | None,
        products: Sequence[Product],
        knots: int,
    ) -> None:
        self.rows = np.flatnonzero(weights)
        self.numbers: Numbers = numbers_of(frame)
        self.summary: Summary = self.numbers.summarise(weights)
        self.sets: list[NumberSet] = []
        self.gaps: dict[int, int] = {}
        """For each number whose gap has an effect, the column of its indicator."""
        self.categories: list[Category] = []
        self.interactions: list[Interaction] = []
        self._outcomes = frame.y, weights
        gaps = (self.summary if counts is None else self.numbers.summarise(counts)).gaps
        self._own_gap = (gaps >= FEWEST_GAPS - 1e-9) & (self.summary.distinct > 0)
        self._kinds, self._sizes, self._width = [Kind.INTERCEPT], [1], 1

        events = weights @ frame.y
        gappy = self._add_dense_numbers(knots, min(events, weights.sum() - events))
        for product in products:
            if scale := float(np.sqrt(np.square(product.values).sum(axis=0) @ weights / weights.sum())):
                span = self._add([Kind.INTERACTION], [len(product.values)])
                self.interactions.append(Interaction(product, scale, span))
        dense, joint, sparse = self._sort_categories(frame, weights, counts)
        dense_codes = [self._add_category(*one) for one in dense]
        design = Design(self._dense_columns(gappy, dense_codes))
        if joint:
            codes, sizes = zip(*(self._add_category(*one) for one in joint), strict=True)
            design = Design(design.dense, merge_codes(codes, sizes, design.width))
        self.design = self._with_sparse(design, sparse)
        self.kinds = np.array(self._kinds)
        """By term. A number's line is one term, and its curve another."""
        self.terms = np.arange(len(self.kinds)).repeat(self._sizes)
        """By column."""

    def reference(self, member: int) -> int:
        """Which of its two levels a category among the numbers compares the other with."""
        column, share = self.numbers.columns[member], self.summary.fill[member]
        assert isinstance(column, Categorical)
        if column.reference is None and share == 0.5:
            return learn_grouping(column, *self._outcomes).reference
        return int(share > 0.5) if column.reference is None else column.reference

    def _add(self, kinds: list[Kind], sizes: list[int], times: int = 1) -> slice:
        """Add terms of so many columns each, and give the span of those columns."""
        self._kinds += kinds * times
        self._sizes += sizes * times
        start, self._width = self._width, self._width + sum(sizes) * times
        return slice(start, self._width)

    def _add_set(self, members: np.ndarray, shapes: Shapes) -> None:
        terms = ([Kind.LINE, Kind.CURVE], [1, shapes.width - 1]) if shapes.width > 1 else ([Kind.LINE], [1])
        self.sets.append(NumberSet(members, shapes, self._add(*terms, len(members))))

    def _add_lines(self, members: np.ndarray, center: np.ndarray) -> None:
        found = self.summary
        ranges = found.most[members] - found.least[members]
        self._add_set(members, lines(ranges, found.fill[members], center))

    def _add_gaps(self, members: np.ndarray) -> np.ndarray:
        gappy = members[self._own_gap[members]]
        span = self._add([Kind.GAP], [1], len(gappy))
        self.gaps.update(zip(gappy.tolist(), range(span.start, span.stop), strict=True))
        return gappy

    def _add_dense_numbers(self, knots: int, rarer_outcome: float) -> np.ndarray:
        found, dense = self.summary, self.numbers.dense
        many = (found.distinct > MOST_VALUES_OF_A_LINE) & (found.percentiles[:, 0] < found.percentiles[:, -1])
        tamed, few = dense[many[dense]], dense[~many[dense] & (found.distinct[dense] > 1)]
        if len(tamed):
            bends = len(tamed) * (knots - 2) <= max(CURVE_COLUMNS, rarer_outcome)
            self._add_set(tamed, tame(found.percentiles[tamed], found.fill[tamed], knots if bends else 0))
        if len(few):
            self._add_lines(few, found.fill[few])
        return self._add_gaps(dense)

    def _sort_categories(
        self, frame: Frame, weights: np.ndarray, counts: np.ndarray | None
    ) -> list[list[tuple[Categorical, Grouping]]]:
        """Those to hold as dense columns, as joint codes, and as sparse columns with the longest last."""
        found = [
            (
                c,
                learn_grouping(c, frame.y, weights)
                if counts is None
                else counted_grouping(c, frame.y, weights, counts),
            )
            for c in frame.plain
            if isinstance(c, Categorical) and not is_number(c)
        ]
        found = sorted((one for one in found if len(one[1].names) > 1), key=lambda one: len(one[1].names))
        short = [one for one in found if len(one[1].names) < LONG_CATEGORY]
        long = found[len(short) :]
        cells = len(self.rows) * sum(len(grouping.names) for _, grouping in short)
        any_sparse = bool(long or len(self.numbers.rare))
        if cells <= (MOST_DUMMY_CELLS if any_sparse or len(short) > MOST_JOINED else DENSE_DUMMY_CELLS):
            return [short, [], long]
        return [[], [], found] if any_sparse else [[], short, []]

    def _add_category(self, column: Categorical, grouping: Grouping) -> tuple[np.ndarray, int]:
        """Each training row's column among the category's own, and how many those are."""
        size = len(grouping.names)
        codes = np.where(grouping.group_of == NO_GROUP, size, grouping.group_of).take(
            column.slots.take(self.rows)
        )
        size = max(size, int(codes.max()) + 1)
        self.categories.append(Category(column, grouping, self._add([Kind.CATEGORY], [size])))
        return codes, size

    def _dense_columns(self, gappy: np.ndarray, codes: list[tuple[np.ndarray, int]]) -> np.ndarray:
        numbers, rows = self.numbers, self.rows
        dense = np.empty((self._width, len(rows)))
        dense[0] = 1.0
        for own in self.sets:
            out = dense[own.span].reshape(len(own.members), own.shapes.width, len(rows))
            members, length = (
                np.searchsorted(numbers.dense, own.members),
                max(BLOCK_CELLS // len(own.members), 256),
            )
            for first in range(0, len(rows), length):
                block = slice(first, first + length)
                values = numbers.values.take(rows[block] + members[:, None] * numbers.values.shape[1])
                own.shapes.columns(values, out[:, :, block])
        for member, at in zip(gappy.tolist(), np.searchsorted(numbers.dense, gappy), strict=True):
            dense[self.gaps[member]] = np.isnan(numbers.values[at].take(rows))
        for interaction in self.interactions:
            dense[interaction.span] = interaction.column.values.take(rows, axis=1) / interaction.scale
        for category, (own_codes, size) in zip(self.categories, codes, strict=True):
            dense[category.span] = np.arange(size)[:, None] == own_codes
        return dense

    def _with_sparse(self, design: Design, categories: list[tuple[Categorical, Grouping]]) -> MixedDesign:
        numbers, parts, size = self.numbers, list[Any](), 0
        varying = self.summary.distinct[numbers.rare] > 1
        if not varying.any() and not categories:
            return MixedDesign(design)
        from scipy.sparse import csr_array, hstack

        if varying.any():
            flags = numbers.rare[varying]
            self._add_lines(flags, numbers.usual[varying])
            shapes, gappy = self.sets[-1].shapes, self._add_gaps(numbers.rare)
            parts.append(
                numbers.rare_columns(self.rows, flags, 1 / shapes.mixing[:, 0, 1], shapes.fill, gappy)
            )
        for one in categories:
            codes, size = self._add_category(*one)
            parts.append(
                csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)), (len(codes), size))
            )
        return MixedDesign(design, hstack(parts, format="csr"), size)
