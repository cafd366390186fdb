"""Random columns for the simulator."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl


@dataclass(frozen=True)
class Draws:
    """Each method draws one column of `rows` values."""

    rng: np.random.Generator
    rows: int

    def chance(self, probability: Any) -> pl.Series:
        return pl.Series(self.rng.random(self.rows) < probability)

    def integers(self, low: int, high: int) -> pl.Series:
        return pl.Series(self.rng.integers(low, high, self.rows))

    def pick(self, values: Sequence[Any], weights: Sequence[float] | None = None) -> pl.Series:
        shares = None if weights is None else np.divide(weights, sum(weights))
        return pl.Series(values).gather(self.rng.choice(len(values), self.rows, p=shares))

    def popular(self, low: int, high: int, head: int = 3) -> pl.Series:
        """Whole numbers in [low, high) with Zipf's long tail. About the first `head` are alike common."""
        ranks = head * ((high - low + head) / head) ** self.rng.random(self.rows) - head
        return pl.Series(np.minimum(low + ranks.astype(np.int64), high - 1))

    def sometimes(self, probability: float, values: pl.Series | pl.Expr) -> pl.Expr:
        return pl.when(self.chance(probability)).then(values)
