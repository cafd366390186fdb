"""The normal approximation to a ridge fit's posterior, in the form that the design's shape makes cheapest.

Its covariance is the inverse of X' W X + diag(1 / prior variance). Each column has a kind, and each kind one
prior variance. The first column is the intercept's: it is alone in kind 0, and has no prior.
"""

from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np

from oddsmith.numerics.linalg import inverse_root, invert
from oddsmith.numerics.mixed_design import Gram, MixedDesign


class Posterior(Protocol):
    freedom: np.ndarray
    """The effective degrees of freedom of each kind."""

    def times(self, vectors: np.ndarray) -> np.ndarray:
        """The covariance times one vector, or times each row of a matrix."""


def posteriors(
    design: MixedDesign, kinds: np.ndarray
) -> Callable[[np.ndarray], Callable[[np.ndarray], Posterior]]:
    """A function of the rows' working weights, giving a function of each kind's prior precision."""
    if design.rows >= design.width - design.exclusive:
        return lambda weights: partial(_ByColumns, design.gram(weights), kinds)
    columns = design.columns()
    kernels = {int(kind): (own := columns[kinds == kind]).T @ own for kind in np.unique(kinds[1:])}
    return lambda weights: partial(_ByRows, columns, kernels, np.sqrt(weights), kinds)


class _ByColumns:
    """The diagonal block is eliminated first, so that only its Schur complement is factored."""

    def __init__(self, gram: Gram, kinds: np.ndarray, precisions: np.ndarray) -> None:
        ridge, cut = precisions.take(kinds), len(gram.general)
        matrix = gram.general.copy()
        matrix.flat[:: cut + 1] += ridge[:cut]
        self._diagonal = gram.diagonal + ridge[cut:]
        self._across = gram.across / self._diagonal[:, None]
        if len(gram.diagonal):
            matrix -= gram.across.T @ self._across
        self._root = inverse_root(matrix)
        variances = np.einsum("ij,ij->j", self._root, self._root)
        if len(gram.diagonal):
            carried = np.square(self._across @ self._root.T).sum(axis=1)
            variances = np.concatenate([variances, 1 / self._diagonal + carried])
        self.freedom = np.bincount(kinds, 1 - ridge * variances, len(precisions))

    def times(self, vectors: np.ndarray) -> np.ndarray:
        if not len(self._diagonal):
            return vectors @ self._root.T @ self._root
        general, last = np.split(vectors, [len(self._root)], axis=-1)
        solved = (general - last @ self._across) @ self._root.T @ self._root
        return np.concatenate([solved, last / self._diagonal - solved @ self._across.T], axis=-1)


class _ByRows:
    """With fewer rows than columns, Woodbury's identity leaves a matrix of rows by rows to invert."""

    def __init__(
        self,
        columns: np.ndarray,
        kernels: dict[int, np.ndarray],
        roots: np.ndarray,
        kinds: np.ndarray,
        precisions: np.ndarray,
    ) -> None:
        self._columns, self._roots = columns, roots
        self._prior = np.append(0.0, 1 / precisions.take(kinds[1:]))
        outer = np.outer(roots, roots)
        parts = {kind: kernel * outer / precisions[kind] for kind, kernel in kernels.items()}
        self._inverse = invert(sum(parts.values(), np.eye(len(roots))))[0]
        self._level = self._inverse @ roots
        beside_intercept = self._inverse - np.outer(self._level, self._level) / (self._level @ roots)
        self.freedom = np.eye(len(precisions))[0]
        for kind, part in parts.items():
            self.freedom[kind] = np.vdot(beside_intercept, part)

    def times(self, vectors: np.ndarray) -> np.ndarray:
        by_row = ((vectors * self._prior) @ self._columns * self._roots) @ self._inverse
        intercept = (vectors[..., 0] - by_row @ self._roots) / (self._level @ self._roots)
        by_row += np.multiply.outer(intercept, self._level)
        result = (vectors - (by_row * self._roots) @ self._columns.T) * self._prior
        result[..., 0] = intercept
        return result
