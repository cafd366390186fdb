"""Splitting rows for training and testing. A partition labels each row with the fold that tests it."""

import numpy as np

NEVER_TESTED = -1
UNUSED = -2


def stratified_folds(
    y: np.ndarray, folds: int, rng: np.random.Generator, groups: np.ndarray | None = None
) -> np.ndarray:
    """Deal shuffled rows, or whole groups, to the folds, so that each gets its share of events."""
    order = _dealing_order(y, rng, groups)
    labels = np.empty(len(order), np.int16)
    labels[order] = np.arange(len(order)) % folds
    return labels if groups is None else labels.take(groups)


def holdout(
    y: np.ndarray, share: float, rng: np.random.Generator, groups: np.ndarray | None = None
) -> np.ndarray:
    """One fold that holds `share` of the events and of the non-events."""
    order = _dealing_order(y, rng, groups)
    taken = np.diff(np.floor(np.arange(len(order) + 1) * share + 0.5)) > 0
    labels = np.empty(len(order), np.int16)
    labels[order] = np.where(taken, 0, NEVER_TESTED)
    return labels if groups is None else labels.take(groups)


def latest(times: np.ndarray, share: float) -> np.ndarray:
    """One fold of about `share` of the rows, all later than every training row. Undated rows are unused."""
    distinct, counts = np.unique(times[~np.isnan(times)], return_counts=True)
    later = np.cumsum(counts[::-1])[::-1] / counts.sum()
    start = distinct[1 + np.argmin(np.abs(later[1:] - share))]
    return np.where(np.isnan(times), UNUSED, np.where(times >= start, 0, NEVER_TESTED)).astype(np.int16)


def training_weights(labels: np.ndarray, fold: int, groups: np.ndarray | None = None) -> np.ndarray:
    """1 for the rows that train the fold's model. No group is ever on both sides."""
    tested = labels == fold
    if groups is not None:
        tested = np.bincount(groups, tested).take(groups) > 0
    return (~tested & (labels != UNUSED)).astype(float)


def _dealing_order(y: np.ndarray, rng: np.random.Generator, groups: np.ndarray | None) -> np.ndarray:
    if groups is None:
        order = rng.permutation(len(y))
        return order[np.argsort(y.take(order), kind="stable")]
    events, sizes = np.bincount(groups, y), np.bincount(groups)
    return np.lexsort((rng.random(len(sizes)), sizes, events))
