"""Tests, robust errors, pooling and variance inflation."""

from collections.abc import Sequence

import numpy as np

from oddsmith.numerics.linalg import invert

DOMINANT_CLUSTER = 0.25
"""A share of all the information."""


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


def t_limits(
    estimates: np.ndarray, se: np.ndarray, df: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The lower and upper 95% limits, and the two-sided p-values."""
    from scipy.special import stdtr, stdtrit

    margin = stdtrit(df, 0.975) * se
    return estimates - margin, estimates + margin, 2 * stdtr(df, -np.abs(estimates) / se.clip(1e-300))


def cluster_robust(
    covariance: np.ndarray, score_products: np.ndarray, clusters: int, rows: float
) -> np.ndarray:
    """The sandwich, with the small-sample factor of Stata and statsmodels.

    `score_products` is the sum over clusters of the outer product of each cluster's total score.
    """
    factor = clusters / max(clusters - 1, 1) * (rows - 1) / max(rows - len(covariance), 1)
    return factor * covariance @ score_products @ covariance


def bias_reduced(
    information: np.ndarray, scores: np.ndarray, contrasts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Bell and McCaffrey's (2002) sandwich, CR2, and Satterthwaite's degrees of freedom for each contrast.

    `information` is (clusters, parameters, parameters) and `scores` (clusters, parameters). Where one cluster
    dominates, its luck hides in the estimates, so the sandwich is the jackknife's, CR3 (Hansen 2025).
    """
    root = np.linalg.cholesky(invert(information.sum(axis=0))[0])
    leverages = root.T @ information @ root
    values, vectors = np.linalg.eigh(leverages)
    # What one cluster alone determines leaves no residual to scale up.
    power = -1.0 if values.mean(axis=1).max() > DOMINANT_CLUSTER else -0.5
    scales = np.where(values < 1 - 1e-8, np.maximum(1 - values, 1e-8) ** power, 0.0)
    adjust = (vectors * scales[:, None]) @ vectors.transpose(0, 2, 1)
    adjusted = np.einsum("gij,gj->gi", adjust, scores @ root) @ root.T
    pulls = adjust @ (contrasts @ root).T
    shared = (leverages @ pulls).transpose(2, 0, 1)
    own, overlap = np.einsum("gic,cgi->cg", pulls, shared), np.square(shared).sum(axis=2)
    across = np.square(shared.transpose(0, 2, 1) @ shared).sum(axis=(1, 2))
    squares = across - np.square(overlap).sum(axis=1) + np.square(own - overlap).sum(axis=1)
    return adjusted.T @ adjusted, np.maximum(
        (own - overlap).sum(axis=1) ** 2 / np.maximum(squares, 1e-300), 1.0
    )


def hotelling_p(statistic: float, tested: int, df: float) -> float:
    """For a Wald statistic whose covariance has only `df` degrees of freedom."""
    from scipy.special import fdtrc

    left = df - tested + 1
    return float(fdtrc(tested, left, statistic * left / (df * tested))) if left > 0 else np.nan


def rubin(estimates: np.ndarray, within: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rubin's total covariance, and its part between imputations. `estimates` has one row for each."""
    between = (1 + 1 / len(estimates)) * np.atleast_2d(np.cov(estimates, rowvar=False))
    return within + between, between


def barnard_rubin_df(missing_share: np.ndarray, imputations: int, complete_df: np.ndarray) -> np.ndarray:
    """Degrees of freedom of a pooled estimate, from the share of its variance that lies between imputations."""
    complete_df = np.maximum(complete_df, 1.0)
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
