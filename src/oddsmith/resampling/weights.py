"""What a row weighs, as against how often it occurs: sampling weights and censoring weights."""

from dataclasses import dataclass

import numpy as np

from oddsmith.numerics.memo import Memo
from oddsmith.resampling.censoring import FollowUp


@dataclass(frozen=True, eq=False)
class Weighting(Memo):
    sampling: np.ndarray | None = None
    follow_up: FollowUp | None = None

    def of(self, counts: np.ndarray) -> np.ndarray:
        """The weights of a resample in which each row occurs so often, learned from those rows alone.

        They add up to the number of rows that have any, so that their scale changes nothing.
        """
        if self.sampling is None and self.follow_up is None:
            return counts
        if (counts == 1).all():
            return self.remember("every row", lambda: self._of(counts))
        return self._of(counts)

    def _of(self, counts: np.ndarray) -> np.ndarray:
        weights = counts if self.sampling is None else counts * self.sampling
        if self.follow_up is not None:
            weights = weights * self.follow_up.weights(weights)
        return weights * (counts @ (weights > 0) / (weights.sum() or 1.0))
