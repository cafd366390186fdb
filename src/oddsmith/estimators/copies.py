"""Keeping a patient's copies together, where a caller has repeated rows instead of weighting them."""

from collections.abc import Sequence

import numpy as np

from oddsmith.encoding.frame import Frame


def merge_copies(frame: Frame, weights: np.ndarray) -> tuple[Frame, np.ndarray]:
    """Where some number all but identifies a row, identical rows are copies, and become one weighted row.

    Inner folds then cannot split them, and do not depend on the order of the rows.
    """
    used = np.flatnonzero(weights)
    arrays = [values.take(used) for values in frame.arrays.values()]
    _, first, copy_of = np.unique(
        _hashes([*arrays, frame.y.take(used)]), return_index=True, return_inverse=True
    )
    numbers = (values.take(first) for values in arrays if values.dtype.kind == "f")
    if not any(len(np.unique(values)) > 0.9 * len(first) for values in numbers):
        return frame, weights
    rows = used.take(first)
    merged = Frame(tuple(column.take(rows) for column in frame.plain), frame.y.take(rows))
    return merged, np.bincount(copy_of, weights.take(used))


def _hashes(arrays: Sequence[np.ndarray]) -> np.ndarray:
    hashes = np.zeros(len(arrays[0]), np.uint64)
    for values in arrays:
        hashes ^= np.nan_to_num(values.astype(float), nan=np.inf).view(np.uint64)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes
