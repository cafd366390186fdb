"""The codes that stand for no level."""

import numpy as np

GAP = -1
UNSEEN = -2


def is_gap(values: np.ndarray) -> np.ndarray:
    """For a numeric column, NaN; for level codes, `GAP`."""
    return np.isnan(values) if values.dtype.kind == "f" else values == GAP
