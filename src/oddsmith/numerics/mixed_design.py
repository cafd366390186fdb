"""A design with sparse columns beside it, for rare flags and long categories."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.numerics.design import Design


@dataclass(frozen=True)
class Gram:
    """X' W X, cut where the diagonal block starts."""

    general: np.ndarray
    across: np.ndarray
    """(diagonal columns, general columns)."""
    diagonal: np.ndarray


@dataclass(frozen=True)
class MixedDesign:
    design: Design
    """It has no joint codes where there are sparse columns."""
    sparse: Any = None
    """A SciPy array of (rows, further columns), in compressed rows."""
    exclusive: int = 0
    """No row has two of this many last columns, so their block of the Gram matrix is diagonal."""

    @property
    def rows(self) -> int:
        return self.design.rows

    @property
    def width(self) -> int:
        return self.design.width + (0 if self.sparse is None else self.sparse.shape[1])

    @cached_property
    def _transposed(self) -> Any:
        return self.sparse.T.tocsr()

    @cached_property
    def _dense_by_row(self) -> np.ndarray:
        return self.design.dense.T.copy()

    def predict(self, coefficients: np.ndarray) -> np.ndarray:
        """X b, for one set of coefficients or for each row of a matrix of them."""
        result = self.design.predict(coefficients[..., : self.design.width])
        if self.sparse is not None:
            result += (self.sparse @ coefficients[..., self.design.width :].T).T
        return result

    def totals(self, values: np.ndarray) -> np.ndarray:
        """X' v."""
        result = self.design.totals(values)
        return result if self.sparse is None else np.concatenate([result, self._transposed @ values])

    def gram(self, weights: np.ndarray) -> Gram:
        own = self.design.gram(weights)
        if self.sparse is None:
            return Gram(own, own[:0], np.empty(0))
        weighted = self._transposed.copy()
        weighted.data *= weights.take(weighted.indices)
        dense, cut = len(own), self.width - self.exclusive
        among, result = weighted @ self.sparse, np.empty((self.width, cut))
        result[:dense, :dense], result[dense:, :dense] = own, weighted @ self._dense_by_row
        result[:dense, dense:] = result[dense:cut, :dense].T
        result[dense:, dense:] = (among[:, : cut - dense] if self.exclusive else among).toarray()
        return Gram(result[:cut], result[cut:], among.diagonal()[cut - dense :])

    def columns(self) -> np.ndarray:
        """The whole matrix, as (columns, rows)."""
        own = self.design.predict(np.eye(self.design.width)) if self.design.joints else self.design.dense
        return own if self.sparse is None else np.vstack([own, self._transposed.toarray()])

    def summed(self, values: np.ndarray, rows: np.ndarray, groups: np.ndarray) -> "MixedDesign":
        """One row for each group: the sum of its `rows`, each times its value. No group may be empty."""
        from scipy.sparse import csr_array

        adding = csr_array((values, (groups, rows)), shape=(int(groups.max()) + 1, self.rows))
        parts = [adding @ column for column in self.design.dense]
        for joint in self.design.joints:
            by_code = csr_array((values, (groups, joint.codes.take(rows))), (adding.shape[0], joint.size))
            parts.extend((by_code.toarray() if joint.indicators is None else by_code @ joint.indicators).T)
        return MixedDesign(Design(np.array(parts)), None if self.sparse is None else adding @ self.sparse)
