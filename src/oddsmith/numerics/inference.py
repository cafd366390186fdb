"""Tests, robust errors, pooling and variance inflation."""

from collections.abc import Sequence

import numpy as np

from oddsmith.numerics.linalg import invert


def chi_square_p(statistic: float, df: int) -> float:
    from scipy.special import chdtrc

    return float(chdtrc(df, max(statistic, 0.0)))


def _wald_chi_square(coefficients: np.ndarray, covariance: np.ndarray, tested: np.ndarray) -> float:
    """NaN where the covariance is singular, as a robust one is with fewer clusters than tested parameters."""
    try:
        return float(
            coefficients[tested] @ invert(covariance[np.ix_(tested, tested)])[0] @ coefficients[tested]
        )
    except np.linalg.LinAlgError:
        return np.nan


def wald_tests(
    coefficients: np.ndarray, covariance: np.ndarray, sets: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The statistic and p-value of each set of positions."""
    from scipy.special import chdtrc

    alone = coefficients**2 / covariance.diagonal()
    statistics = [
        alone[one[0]] if len(one) == 1 else _wald_chi_square(coefficients, covariance, one) for one in sets
    ]
    return np.array(statistics), chdtrc([len(one) for one in sets], statistics)


def cluster_robust(
    covariance: np.ndarray, score_products: np.ndarray, clusters: int, rows: float
) -> np.ndarray:
    """The sandwich, with the small-sample factor of Stata and statsmodels.

    `score_products` is the sum over clusters of the outer product of each cluster's total score.
    """
    factor = clusters / max(clusters - 1, 1) * (rows - 1) / max(rows - len(covariance), 1)
    return factor * covariance @ score_products @ covariance


def rubin(estimates: np.ndarray, within: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rubin's total covariance, and its part between imputations. `estimates` has one row for each."""
    between = (1 + 1 / len(estimates)) * np.atleast_2d(np.cov(estimates, rowvar=False))
    return within + between, between


def barnard_rubin_df(missing_share: np.ndarray, imputations: int, complete_df: float) -> np.ndarray:
    """Degrees of freedom of a pooled estimate, from the share of its variance that lies between imputations."""
    complete_df = max(complete_df, 1.0)
    observed = (complete_df + 1) / (complete_df + 3) * complete_df * (1 - missing_share)
    return 1 / (missing_share**2 / (imputations - 1) + 1 / observed)


def centred(gram: np.ndarray) -> np.ndarray:
    """The covariance of the other columns, from a Gram matrix whose first column is the intercept's."""
    means = gram[0, 1:] / gram[0, 0]
    return gram[1:, 1:] / gram[0, 0] - np.outer(means, means)


def variances(gram: np.ndarray) -> np.ndarray:
    """Each column's variance, from such a Gram matrix. One that is constant but for rounding has 0."""
    squares = gram.diagonal() / gram[0, 0]
    variance = squares - (gram[0] / gram[0, 0]) ** 2
    return np.where(variance > 1e-10 * squares, variance, 0.0)


def generalised_vifs(covariance: np.ndarray, terms: Sequence[np.ndarray]) -> np.ndarray:
    """Fox and Monette's (1992) GVIF of each term, given as its positions in the columns' covariance."""
    precision = invert(covariance)[0]
    blocks = [np.ix_(term, term) for term in terms]
    logs = [
        np.linalg.slogdet(covariance[block])[1] + np.linalg.slogdet(precision[block])[1] for block in blocks
    ]
    return np.exp(np.minimum(logs, 700.0))
