"""Products and inverses that let other threads run, and finding the columns that stop an inverse."""

import numpy as np

# A column is aliased when the earlier ones leave less than this share of its sum of squares.
ALIASED = 1e-10
PANEL = 48
SMALL_RESULT = 500


def row_products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`a @ b.T` for matrices with a few long rows.

    NumPy holds the GIL through a product whose result is small, so this takes it in pieces, stacked.
    """
    pieces = SMALL_RESULT // (len(a) * len(b) or 1) + 1
    length = a.shape[1] // pieces
    if pieces == 1 or length < 64 or a.shape[1] < 4096:
        return a @ b.T
    end = pieces * length
    left, right = (matrix[:, :end].reshape(len(matrix), pieces, length) for matrix in (a, b))
    return (left.transpose(1, 0, 2) @ right.transpose(1, 2, 0)).sum(axis=0) + a[:, end:] @ b[:, end:].T


def invert(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """The inverse and log-determinant of a positive definite matrix. Any other raises `LinAlgError`."""
    lower = np.linalg.cholesky(matrix)
    return _lower_gram(_invert_lower(lower)), 2 * float(np.log(lower.diagonal()).sum())


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    """R such that `R.T @ R` is the inverse of a positive definite matrix."""
    return _invert_lower(np.linalg.cholesky(matrix))


def _invert_lower(lower: np.ndarray) -> np.ndarray:
    # By halves, as matrix products: NumPy has no triangular inverse, and SciPy's holds the GIL.
    if len(lower) <= PANEL:
        return np.linalg.inv(lower)
    cut = len(lower) // 2
    result = np.zeros_like(lower)
    result[:cut, :cut] = _invert_lower(lower[:cut, :cut])
    result[cut:, cut:] = _invert_lower(lower[cut:, cut:])
    result[cut:, :cut] = -result[cut:, cut:] @ (lower[cut:, :cut] @ result[:cut, :cut])
    return result


def _lower_gram(lower: np.ndarray) -> np.ndarray:
    """`lower.T @ lower`, skipping the block of zeros."""
    if len(lower) <= 4 * PANEL:
        return lower.T @ lower
    cut, result = len(lower) // 2, np.empty_like(lower)
    corner, last = lower[cut:, :cut], lower[cut:, cut:]
    result[:cut, :cut] = _lower_gram(lower[:cut, :cut]) + corner.T @ corner
    result[cut:, cut:], result[cut:, :cut] = _lower_gram(last), last.T @ corner
    result[:cut, cut:] = result[cut:, :cut].T
    return result


def clearly_independent(gram: np.ndarray) -> bool:
    try:
        pivots = np.linalg.cholesky(gram).diagonal()
    except np.linalg.LinAlgError:
        return False
    return bool((pivots**2 > 1e-6 * gram.diagonal()).all())


def independent_columns(gram: np.ndarray) -> np.ndarray:
    """A mask of the columns that the earlier ones do not span: Cholesky, skipping each empty pivot."""
    kept = np.ones(len(gram), bool)
    if clearly_independent(gram):
        return kept
    lower = np.zeros_like(gram)
    for start in range(0, len(gram), PANEL):
        stop = min(start + PANEL, len(gram))
        panel = gram[start:, start:stop] - lower[start:, :start] @ lower[start:stop, :start].T
        for column in range(start, stop):
            left = (
                panel[column - start :, column - start]
                - lower[column:, start:column] @ lower[column, start:column]
            )
            kept[column] = left[0] > ALIASED * gram[column, column] > 0
            if kept[column]:
                lower[column:, column] = left / np.sqrt(left[0])
    return kept
