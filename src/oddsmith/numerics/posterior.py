"""The normal approximation to a ridge fit's posterior, in the form that the design's shape makes cheapest.

Its covariance is the inverse of X' W X + diag(ridge). The first column is the intercept's, whose ridge is 0.
"""

from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np

from oddsmith.numerics.linalg import inverse_root
from oddsmith.numerics.mixed_design import Gram, MixedDesign


class Posterior(Protocol):
    freedom: np.ndarray
    """The effective degrees of freedom of each column."""

    def times(self, vectors: np.ndarray) -> np.ndarray:
        """The covariance times one vector, or times each row of a matrix."""


def posteriors(design: MixedDesign) -> Callable[[np.ndarray], Callable[[np.ndarray], Posterior]]:
    """A function of the rows' working weights, giving a function of the ridge."""
    if design.rows >= design.width - design.exclusive:
        return lambda weights: partial(_ByColumns, design.gram(weights))
    columns = design.columns()
    return lambda weights: partial(_ByRows, columns * np.sqrt(weights))


class _ByColumns:
    """The diagonal block is eliminated first, so that only its Schur complement is factored."""

    def __init__(self, gram: Gram, ridge: np.ndarray) -> None:
        matrix, cut = gram.general.copy(), len(gram.general)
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
        self.freedom = 1 - ridge * variances

    def times(self, vectors: np.ndarray) -> np.ndarray:
        if not len(self._diagonal):
            return vectors @ self._root.T @ self._root
        general, last = np.split(vectors, [len(self._root)], axis=-1)
        solved = (general - last @ self._across) @ self._root.T @ self._root
        return np.concatenate([solved, last / self._diagonal - solved @ self._across.T], axis=-1)


class _ByRows:
    """With fewer rows than columns, Woodbury's identity leaves a matrix of rows by rows to invert."""

    def __init__(self, columns: np.ndarray, ridge: np.ndarray) -> None:
        self._spread = np.append(0.0, ridge[1:] ** -0.5)
        scaled = columns * self._spread[:, None]
        root = inverse_root(scaled.T @ scaled + np.eye(columns.shape[1]))
        whitened, level = scaled @ root.T, root @ columns[0]
        self._intercept_sd = 1 / np.sqrt(level @ level)
        level *= self._intercept_sd
        self._along = whitened @ level
        self._beside = whitened - np.outer(self._along, level)
        self.freedom = np.einsum("ij,ij->i", self._beside, self._beside)
        self.freedom[0] = 1.0

    def times(self, vectors: np.ndarray) -> np.ndarray:
        scaled = vectors * self._spread
        intercept = vectors[..., 0] * self._intercept_sd - scaled @ self._along
        result = scaled - scaled @ self._beside @ self._beside.T
        result -= np.multiply.outer(vectors[..., 0] * self._intercept_sd, self._along)
        result *= self._spread
        result[..., 0] = intercept * self._intercept_sd
        return result
