"""How strongly an attribute goes with the outcome. A table is (levels, 2) counts, with no empty level."""

import numpy as np


def chi_square(table: np.ndarray) -> float:
    """Pearson's statistic, with no continuity correction."""
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return float(
        np.divide((table - expected) ** 2, expected, out=np.zeros(table.shape), where=expected > 0).sum()
    )


def information_gain(table: np.ndarray) -> float:
    """H(outcome) - H(outcome given attribute), in bits."""
    return max(_entropy(table.sum(axis=0)) + _entropy(table.sum(axis=1)) - _entropy(table.ravel()), 0.0)


def kl_weight(table: np.ndarray) -> float:
    """Lee, Gutierrez and Dou's (2011) mean Kullback-Leibler divergence over split information: the gain ratio."""
    split = _entropy(table.sum(axis=1))
    return information_gain(table) / split if split else 0.0


def _entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log2(shares)).sum())
