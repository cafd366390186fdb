"""The objective: a weighted logistic log-likelihood and its derivatives.

The model's columns are `design @ basis`. Resamples and submodels of one table differ only in their
weights and their basis, so they share one design. With s = +1 for an event and -1 otherwise,

    log-likelihood = -sum w log(1 + exp(-s eta)) - sum ridge b^2 / 2,    eta = X T b + offset.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oddsmith.numerics.design import Block, Design
from oddsmith.numerics.link import logit

Basis = Any
"""(design columns, parameters): a NumPy array, or a SciPy sparse array where the design is wide."""

LARGEST_EXPONENT = 300.0


@dataclass(frozen=True)
class Point:
    log_likelihood: float
    gradient: np.ndarray
    design_information: np.ndarray | None
    """X' W X over the design's own columns, if it was asked for."""


@dataclass(frozen=True)
class Problem:
    design: Design
    y: np.ndarray
    weights: np.ndarray
    basis: Basis
    offset: np.ndarray | None = None
    ridge: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        design: Design,
        y: np.ndarray,
        weights: np.ndarray | None = None,
        *,
        offset: np.ndarray | None = None,
    ) -> "Problem":
        """A problem with one parameter for each column of the design."""
        return cls(design, y, np.ones(len(y)) if weights is None else weights, np.eye(design.width), offset)

    @property
    def size(self) -> int:
        return self.basis.shape[1]

    def take(self, rows: np.ndarray) -> "Problem":
        offset = None if self.offset is None else self.offset.take(rows)
        return Problem(
            self.design.take(rows), self.y.take(rows), self.weights.take(rows), self.basis, offset, self.ridge
        )

    def without_unused_rows(self) -> "Problem":
        used = np.flatnonzero(self.weights)
        return self.take(used) if len(used) < 0.8 * len(self.y) else self

    def keeping(self, parameters: np.ndarray) -> "Problem":
        ridge = None if self.ridge is None else self.ridge[parameters]
        return replace(self, basis=self.basis[:, parameters], ridge=ridge)

    def base_rate(self) -> np.ndarray:
        """The coefficients of the model with an intercept alone."""
        coefficients = np.zeros(self.size)
        coefficients[0] = logit(self.weights @ self.y / self.weights.sum())
        return coefficients

    def log_odds(self, coefficients: np.ndarray) -> np.ndarray:
        result = self.design.predict(self.basis @ coefficients)
        return result if self.offset is None else result + self.offset

    def project(self, matrix: np.ndarray) -> np.ndarray:
        """T' A T: a symmetric matrix over the design's columns, as one over the parameters."""
        return self.basis.T @ (self.basis.T @ matrix).T

    def gram(self) -> np.ndarray:
        """The weighted sums of products of the parameters' columns."""
        return self.project(self.design.gram(self.weights))

    def information(self, design_information: np.ndarray | None) -> np.ndarray:
        assert design_information is not None
        matrix = self.project(design_information)
        return matrix if self.ridge is None else matrix + np.diag(self.ridge)

    def at(self, coefficients: np.ndarray, *, information: bool = True) -> Point:
        on_design = self.basis @ coefficients

        def derivatives(block: Block) -> list[Any]:
            weights, against = self.weights[block.rows], 1.0 - 2.0 * self.y[block.rows]
            odds = block.predict(on_design)
            if self.offset is not None:
                odds += self.offset[block.rows]
            # The odds against what happened: small residuals stay exact, as finding separation needs.
            odds *= against
            np.exp(np.minimum(odds, LARGEST_EXPONENT, out=odds), out=odds)
            total = odds + 1.0
            odds /= total
            odds *= weights
            parts = [weights @ np.log(total), block.totals(odds * against)]
            return [*parts, block.gram(odds / total)] if information else parts

        loss, slope, *rest = self.design.sum_blocks(derivatives)
        gradient = -(self.basis.T @ slope)
        if self.ridge is not None:
            loss, gradient = loss + self.ridge @ coefficients**2 / 2, gradient - self.ridge * coefficients
        return Point(-float(loss), gradient, rest[0] if information else None)


@dataclass(frozen=True)
class Solution:
    coefficients: np.ndarray
    log_likelihood: float
    """Without Firth's penalty. Where the outcome is separated, the bound that the likelihood approaches."""
    converged: bool
    covariance: np.ndarray
    """The inverse information. It is empty after a side-by-side fit, which never computes it."""
    design_information: np.ndarray | None = None
    escape: np.ndarray | None = None
    """Where the outcome is separated, a direction in which the likelihood rises for ever."""
