"""How much more often a drug and a reaction are reported together than apart."""

import numpy as np
from scipy import special

Z = float(special.ndtri(0.975))


def ratios(reports: np.ndarray, drug: np.ndarray, reaction: np.ndarray, total: int) -> dict[str, np.ndarray]:
    """The measures of each pair, from its `reports` and those with its `drug` and with its `reaction`.

    Where a zero cell would make a ratio infinite or zero, a half is added to all four (Haldane). With no report
    on another drug, or none without the reaction, there is nothing to compare, and the ratios are NaN.
    Chi-square has Yates's correction (Evans 2001). IC has the limits of its gamma posterior (Noren 2013).
    """
    cells = _cells(reports, drug, reaction, total)
    expected = drug.astype(float) * reaction / total
    comparable = np.where((drug < total) & (reaction < total), 1.0, np.nan)
    a, b, c, d = (cells + 0.5 * has_zero_cell(reports, drug, reaction, total)) * comparable
    ror = with_limits("ror", np.log(a * d / (b * c)), np.sqrt(1 / a + 1 / b + 1 / c + 1 / d))
    a, b, c, d = (cells + 0.5 * (cells[2] == 0)) * comparable
    error = np.sqrt(1 / a - 1 / (a + b) + 1 / c - 1 / (c + d))
    prr = with_limits("prr", np.log(a / (a + b) / (c / (c + d))), error)
    variance = expected * (1 - drug / total) * (1 - reaction / total) * comparable
    counts, at = np.unique(reports, return_inverse=True)
    return {
        "expected": expected,
        **ror,
        **prr,
        "chi2": np.maximum(np.abs(reports - expected) - 0.5, 0) ** 2 / variance,
        "ic": np.log2((reports + 0.5) / (expected + 0.5)),
        "ic_low": np.log2(special.gammaincinv(counts + 0.5, 0.025)[at] / (expected + 0.5)),
    }


def has_zero_cell(reports: np.ndarray, drug: np.ndarray, reaction: np.ndarray, total: int) -> np.ndarray:
    return (_cells(reports, drug, reaction, total) == 0).any(axis=0)


def with_limits(name: str, log_ratio: np.ndarray, error: np.ndarray) -> dict[str, np.ndarray]:
    return {name + end: np.exp(log_ratio + z * error) for end, z in (("", 0), ("_low", -Z), ("_high", Z))}


def _cells(reports: np.ndarray, drug: np.ndarray, reaction: np.ndarray, total: int) -> np.ndarray:
    return np.array([reports, drug - reports, reaction - reports, total - drug - reaction + reports], float)
