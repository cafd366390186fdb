"""Random samples of rows, as weights."""

import zlib

import numpy as np


def generator(*key: int | str) -> np.random.Generator:
    """A stream of random numbers that depends on its key alone, and not on who asks or in what order."""
    numbers = [zlib.crc32(part.encode()) if isinstance(part, str) else part for part in key]
    return np.random.default_rng([*numbers, len(numbers)])


def bootstrap_weights(rows: int, rng: np.random.Generator, groups: np.ndarray | None = None) -> np.ndarray:
    """How often each row is drawn, when rows or whole groups are drawn with replacement."""
    units = rows if groups is None else int(groups.max()) + 1
    counts = np.zeros(units)
    np.add.at(counts, rng.integers(units, size=units), 1.0)
    return counts if groups is None else counts.take(groups)


def balanced_weights(
    y: np.ndarray, weights: np.ndarray, per_class: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw `per_class` events and as many non-events, without replacement. A weight of 3 is three rows."""
    result = np.zeros(len(y))
    for rows in (np.flatnonzero(y & (weights > 0)), np.flatnonzero(~y & (weights > 0))):
        copies = np.ceil(weights[rows]).astype(np.int64)
        drawn = rng.multivariate_hypergeometric(copies, min(per_class, copies.sum()), method="count")
        taken = drawn * (weights[rows] / copies)  # A weight of 1.5 is two rows of 0.75.
        result[rows] = taken * (per_class / taken.sum())
    return result
