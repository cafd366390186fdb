"""A design matrix that is never built: a dense block, plus level codes that stand for dummy columns.

Its columns are the dense ones, then one indicator for every level of every categorical column.
Categorical columns are merged into joint codes of a few hundred values, so that a product with the matrix
is one `take`, or one sum over runs, for each joint code.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from math import prod
from typing import Any

import numpy as np

from oddsmith.numerics.linalg import row_products
from oddsmith.numerics.memo import Memo, remembered
from oddsmith.threads import parallel_map

JOINT_VALUES = 256
BLOCK_CELLS = 1 << 19
STRIPES = 8
THREADED_CELLS = 1 << 20


@dataclass(frozen=True)
class JointCode(Memo):
    codes: np.ndarray
    """In the smallest unsigned type, which sorts in linear time."""
    size: int
    columns: slice
    indicators: np.ndarray | None
    """(size, columns): which columns each code switches on. None where code and column are one."""

    def to_codes(self, by_column: np.ndarray) -> np.ndarray:
        return by_column if self.indicators is None else by_column @ self.indicators.T

    def to_columns(self, by_code: np.ndarray) -> np.ndarray:
        return by_code if self.indicators is None else by_code @ self.indicators

    def totals(self, values: np.ndarray) -> np.ndarray:
        return self.to_columns(self.code_totals(values))

    def code_totals(self, values: np.ndarray) -> np.ndarray:
        """For each row of `values`, its sum within each code. `bincount` is slower, and holds the GIL."""
        order, starts, present = self._runs
        result, offsets = np.zeros((len(values), self.size)), np.arange(len(values))[:, None] * len(order)
        if len(order):
            sums = np.add.reduceat(
                values.take(order, axis=1, mode="wrap").ravel(), (offsets + starts).ravel()
            )
            result[:, present] = sums.reshape(len(values), -1)
        return result

    @remembered
    def _runs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows sorted by code, where each code's run starts, and the codes that occur."""
        order = np.argsort(self.codes, kind="stable")
        edges = np.append(
            np.searchsorted(self.codes, np.arange(self.size, dtype=self.codes.dtype), sorter=order),
            len(order),
        )
        present = np.flatnonzero(np.diff(edges))
        return order, edges[present], present

    @remembered
    def index(self) -> np.ndarray:
        """The codes as `take` needs them."""
        return self.codes.astype(np.intp)


def _neighbours(sizes: Sequence[int], most: int) -> list[list[int]]:
    runs: list[list[int]] = []
    for position, size in enumerate(sizes):
        if not runs or size * prod(sizes[member] for member in runs[-1]) > most:
            runs.append([])
        runs[-1].append(position)
    return runs


def merge_codes(codes: Sequence[np.ndarray], sizes: Sequence[int], first_column: int) -> list[JointCode]:
    """Merge neighbouring categorical columns, whose codes run from 0 to size - 1."""
    runs, fewer = (_neighbours(sizes, most) for most in (JOINT_VALUES, 4 * JOINT_VALUES))
    # Each pair of joint codes is cross-tabulated, so larger ones pay only in a long table, and if few.
    if len(fewer) < min(len(runs), 3) and prod(sizes) <= len(codes[0]) // 8:
        runs = fewer
    joints = []
    for run in runs:
        shape = [sizes[member] for member in run]
        joint, indicators = codes[run[0]].astype(np.min_scalar_type(prod(shape))), None
        for member in run[1:]:
            joint *= sizes[member]
            joint += codes[member].astype(joint.dtype)
        if len(run) > 1:
            levels = np.unravel_index(np.arange(prod(shape)), shape)
            indicators = np.hstack([np.eye(size)[level] for size, level in zip(shape, levels, strict=True)])
        columns = slice(first_column, first_column + sum(shape))
        joints.append(JointCode(joint, prod(shape), columns, indicators))
        first_column = columns.stop
    return joints


@dataclass(frozen=True)
class Block:
    """A run of rows that fits in cache. Vectors over rows, and sets of coefficients, are rows of arrays."""

    rows: slice
    dense: np.ndarray
    joints: Sequence[JointCode]
    width: int

    def predict(self, coefficients: np.ndarray) -> np.ndarray:
        result = coefficients[..., : len(self.dense)] @ self.dense
        for joint in self.joints:
            result += joint.to_codes(coefficients[..., joint.columns]).take(joint.index, axis=-1, mode="wrap")
        return result

    def totals(self, values: np.ndarray) -> np.ndarray:
        rows = values.reshape(-1, values.shape[-1])
        result = row_products(rows, self.dense)
        if self.joints:
            result = np.hstack([result, *(joint.totals(rows) for joint in self.joints)])
        return result.reshape(*values.shape[:-1], self.width)

    def gram(self, weights: np.ndarray) -> np.ndarray:
        if not self.joints:
            scaled = self.dense * np.sqrt(weights)
            return row_products(scaled, scaled)
        result, dense = np.empty((self.width, self.width)), slice(len(self.dense))
        result[dense] = self.totals(self.dense * weights)
        result[:, dense] = result[dense].T
        for joint in self.joints:
            [own] = joint.code_totals(weights[None])
            by_code = np.diag(own) if joint.indicators is None else joint.indicators.T * own
            result[joint.columns, joint.columns] = joint.to_columns(by_code)
        for a, b in combinations(self.joints, 2):
            table = np.bincount(a.index * b.size + b.index, weights, a.size * b.size).reshape(a.size, b.size)
            result[b.columns, a.columns] = a.to_columns(b.to_columns(table).T)
            result[a.columns, b.columns] = result[b.columns, a.columns].T
        return result

    def quadratic(self, matrix: np.ndarray) -> np.ndarray:
        dense = slice(len(self.dense))
        beside_dense = np.hstack([matrix[dense, dense], 2 * matrix[dense, dense.stop :]])
        result = np.einsum("ij,ij->j", self.predict(beside_dense), self.dense)
        for joint in self.joints:
            own = joint.to_codes(matrix[joint.columns, joint.columns])
            diagonal = own.diagonal() if joint.indicators is None else (own.T * joint.indicators).sum(axis=1)
            result += diagonal.take(joint.index)
        for a, b in combinations(self.joints, 2):
            table = b.to_codes(a.to_codes(2 * matrix[b.columns, a.columns]).T)
            result += table.take(a.index * b.size + b.index)
        return result


class Design:
    """`dense` is (columns, rows). By convention its first column is the intercept's."""

    def __init__(self, dense: np.ndarray, joints: Sequence[JointCode] = ()) -> None:
        self.dense, self.joints = dense, joints
        self.rows = dense.shape[1]
        self.width = joints[-1].columns.stop if joints else len(dense)
        self._samples: dict[int, tuple[np.ndarray, Design]] = {}

    @classmethod
    def with_intercept(cls, columns: Sequence[np.ndarray]) -> "Design":
        dense = np.empty((len(columns) + 1, len(columns[0])))
        dense[0], dense[1:] = 1.0, columns
        return cls(dense)

    @cached_property
    def blocks(self) -> list[Block]:
        # Long enough that the tables made for each block cost little beside its rows.
        tables = max([len(self.dense), *(joint.size for joint in self.joints)]) ** 2
        longest = max(
            min(BLOCK_CELLS // len(self.dense), 1 << 15), min(tables // 2, 1 << 13), self.width**2 // 8
        )
        count = -(-self.rows // longest) or 1
        spans = [slice(self.rows * part // count, self.rows * (part + 1) // count) for part in range(count)]
        return [
            Block(
                rows, self.dense[:, rows], [replace(j, codes=j.codes[rows]) for j in self.joints], self.width
            )
            for rows in spans
        ]

    def sum_blocks(self, function: Callable[[Block], Sequence[Any]]) -> list[Any]:
        """Add up, part by part, what `function` returns for each block."""

        def stripe(blocks: list[Block]) -> list[Any]:
            total = list(function(blocks[0]))
            for block in blocks[1:]:
                total = [so_far + part for so_far, part in zip(total, function(block), strict=True)]
            return total

        if len(self.blocks) == 1 or self.rows * self.width < THREADED_CELLS // 4:
            return stripe(self.blocks)
        stripes = [self.blocks[start::STRIPES] for start in range(min(STRIPES, len(self.blocks)))]
        totals = parallel_map(stripe, stripes, worthwhile=self.rows * (self.width + 4) >= THREADED_CELLS)
        return [sum(parts[1:], parts[0]) for parts in zip(*totals, strict=True)]

    def predict(self, coefficients: np.ndarray) -> np.ndarray:
        """X b, for one set of coefficients or for each row of a matrix of them."""
        return self._by_row(lambda block: block.predict(coefficients))

    def totals(self, values: np.ndarray) -> np.ndarray:
        """X' v, for one vector over the rows or for each row of a matrix of them."""
        return self.sum_blocks(lambda block: [block.totals(values[..., block.rows])])[0]

    def gram(self, weights: np.ndarray) -> np.ndarray:
        """X' diag(weights) X."""
        return self.sum_blocks(lambda block: [block.gram(weights[block.rows])])[0]

    def quadratic(self, matrix: np.ndarray) -> np.ndarray:
        """x' A x for each row x, with A symmetric."""
        return self._by_row(lambda block: block.quadratic(matrix))

    def group_totals(self, values: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """X' v within each group, as (groups, columns). Groups are numbered from 0 with none empty."""
        count = int(groups.max()) + 1
        parts = [np.array([np.bincount(groups, column * values) for column in self.dense]).T]
        for joint in self.joints:
            by_code = np.bincount(groups * joint.size + joint.codes, values, count * joint.size)
            parts.append(joint.to_columns(by_code.reshape(count, joint.size)))
        return np.hstack(parts)

    def take(self, rows: np.ndarray) -> "Design":
        return Design(
            self.dense.take(rows, axis=1), [replace(j, codes=j.codes.take(rows)) for j in self.joints]
        )

    def sample(self, count: int) -> tuple[np.ndarray, "Design"]:
        """Rows from all through the table, which may be sorted, at no regular stride; and their design."""
        if count not in self._samples:
            places = np.arange(count) + np.random.default_rng(0).random(count)
            rows = (places * (self.rows / count)).astype(np.intp)
            self._samples[count] = rows, self.take(rows)
        return self._samples[count]

    def _by_row(self, function: Callable[[Block], np.ndarray]) -> np.ndarray:
        parts = parallel_map(function, self.blocks, worthwhile=self.rows * self.width >= THREADED_CELLS)
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)
