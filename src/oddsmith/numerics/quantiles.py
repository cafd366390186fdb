"""Quantiles under frequency weights: a weight of 3 is three rows."""

import numpy as np

SAMPLE_ROWS = 8192


def quantiles(ordered: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """R's default (type 7) quantiles of values that are already sorted."""
    reached = np.cumsum(weights)
    if (weights != np.rint(weights)).any():
        # Fractions of rows have no order statistics; fall back to the weighted distribution function.
        return ordered[
            np.searchsorted(reached, np.maximum(shares, 1e-12) * reached[-1]).clip(max=len(ordered) - 1)
        ]
    place = shares * (reached[-1] - 1)
    below, above = (
        ordered[np.searchsorted(reached, rank, side="right")] for rank in (np.floor(place), np.ceil(place))
    )
    return below + (above - below) * (place - np.floor(place))


def median(values: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The median of the values that are not NaN, or NaN if there is none with weight.

    A sample brackets the middle of a long column, so that only the values in the bracket are sorted.
    """
    brackets = [(-np.inf, np.inf)]
    if len(values) > 4 * SAMPLE_ROWS:
        sample = np.sort(values[:: len(values) // SAMPLE_ROWS])
        known = np.searchsorted(sample, np.inf)
        brackets.insert(0, (sample[int(0.48 * known)], sample[int(0.52 * known)]))
    for low, high in brackets:
        under, over = values < low, values > high
        inside = np.flatnonzero((values >= low) & ~over)
        if weights is None:
            before, after, middle = (
                np.count_nonzero(under),
                np.count_nonzero(over),
                np.sort(values.take(inside)),
            )
            reached = np.arange(1.0, len(inside) + 1)
        else:
            inside = inside[np.argsort(values.take(inside))]
            before, after, middle = weights @ under, weights @ over, values.take(inside)
            reached = np.cumsum(weights.take(inside))
        half = (after + (reached[-1] if len(inside) else 0.0) - before) / 2
        if len(inside) and 0 < half < reached[-1]:
            first, last = np.searchsorted(reached, [half * (1 - 1e-12), half * (1 + 1e-12)]).clip(
                max=len(inside) - 1
            )
            return float(middle[first] + middle[last]) / 2
    return np.nan
