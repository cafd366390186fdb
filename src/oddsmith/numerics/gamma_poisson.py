"""DuMouchel's (1999) gamma-Poisson shrinker.

A pair's count n is Poisson with mean `expected` times a ratio, and the ratios of all pairs are a mixture of two
gamma distributions. Only pairs with a report are seen, so each part's likelihood is truncated at zero, as in
openEBGM (Canida and Ihrie 2017).
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from oddsmith.threads import parallel_map

# DuMouchel's own start; a wide part beside a narrow one; and rare strong signals among pairs with none.
_STARTS = [(0.2, 0.1, 2, 4, 1 / 3), (1, 0.3, 3, 3, 0.1), (2, 0.2, 50, 50, 0.01)]
_BOUNDS = [(-12, 12)] * 5
_ROUGH, _FINE = 0.2, 0.02
_BLOCK = 20_000


class Prior(NamedTuple):
    shape1: float
    rate1: float
    shape2: float
    rate2: float
    share: float
    """Of the first part."""


def fit_prior(n: np.ndarray, expected: np.ndarray) -> Prior:
    """The prior of greatest likelihood. Pairs whose n and expected are within 2% are taken at their mean."""
    fine = _squashed(n, np.log(expected), np.ones(len(n)), _FINE)
    rough = _squashed(fine[0], fine[1], fine[2], _ROUGH)
    starts = [np.append(np.log(start[:4]), special.logit(start[4])) for start in _STARTS]
    best = min((_climb(start, rough) for start in starts), key=lambda found: found.fun)
    position = _climb(best.x, fine).x
    return Prior._make([*np.exp(position[:4]).tolist(), float(special.expit(position[4]))])


def _squashed(n: np.ndarray, log_expected: np.ndarray, weights: np.ndarray, width: float) -> list[np.ndarray]:
    """DuMouchel's data squashing: the mean n, mean log expected and weight of each occupied cell of a grid."""
    across, up = (
        (np.log(n) / width).astype(np.int64),
        ((log_expected - log_expected.min()) / width).astype(np.int64),
    )
    cells = across * (up.max() + 1) + up
    totals = np.bincount(cells, weights)
    used = np.flatnonzero(totals)
    return [*(np.bincount(cells, weights * x)[used] / totals[used] for x in (n, log_expected)), totals[used]]


def _climb(start: np.ndarray, cells: list[np.ndarray]) -> optimize.OptimizeResult:
    n, log_expected, weights = cells
    counts, at = np.unique(n, return_inverse=True)
    expected, weights = np.exp(log_expected), weights / weights.sum()

    def part(shape: float, rate: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The truncated log-likelihood, less a constant, and its slopes in log shape and log rate."""
        log_p = -np.log1p(expected / rate)
        seen, q = -np.expm1(shape * log_p), expected / (rate + expected)
        value = _log_choices(counts, shape)[at] + shape * log_p + n * np.log(q) - np.log(seen)
        by_shape = (special.digamma(counts + shape) - special.digamma(shape))[at] + log_p / seen
        return value, shape * by_shape, shape * q / seen - n * (1 - q)

    def loss(position: np.ndarray) -> tuple[float, np.ndarray]:
        (one, *slopes1), (two, *slopes2) = part(*np.exp(position[:2])), part(*np.exp(position[2:4]))
        one, two = one + special.log_expit(position[4]), two + special.log_expit(-position[4])
        both = np.logaddexp(one, two)
        first = weights * np.exp(one - both)
        slopes = [first @ slope for slope in slopes1] + [(weights - first) @ slope for slope in slopes2]
        return -weights @ both, -np.array([*slopes, first.sum() - special.expit(position[4])])

    settings = {"ftol": 1e-14, "gtol": 1e-9, "maxiter": 500, "maxcor": 20}
    return optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=_BOUNDS, options=settings)


def _log_choices(n: np.ndarray, shape: float) -> np.ndarray:
    """The log of the negative binomial coefficient."""
    return -special.betaln(n, shape) - np.log(n)


def shrunk_ratios(n: np.ndarray, expected: np.ndarray, prior: Prior) -> np.ndarray:
    """Three rows: each pair's posterior geometric mean (EBGM), 5th percentile and 95th percentile."""
    blocks = [slice(start, start + _BLOCK) for start in range(0, len(n), _BLOCK)]
    return np.hstack(parallel_map(lambda rows: _posterior(n[rows], expected[rows], prior), blocks))


def _posterior(n: np.ndarray, expected: np.ndarray, prior: Prior) -> np.ndarray:
    shape, rate = np.array([[prior.shape1], [prior.shape2]]), np.array([[prior.rate1], [prior.rate2]])
    shapes, rates = shape + n, rate + expected
    log_gamma = special.gammaln(shapes)
    evidence = log_gamma - special.gammaln(shape) + shape * np.log(rate) - shapes * np.log(rates)
    first = special.expit(special.logit(prior.share) + evidence[0] - evidence[1])
    shares = np.array([first, 1 - first])
    ebgm = np.exp((shares * (special.digamma(shapes) - np.log(rates))).sum(axis=0))
    return np.array([ebgm, *(_quantile(p, shares, shapes, rates, log_gamma) for p in (0.05, 0.95))])


def _quantile(
    p: float, shares: np.ndarray, shapes: np.ndarray, rates: np.ndarray, log_gamma: np.ndarray
) -> np.ndarray:
    """Halley's method on the logarithm, with bisection where it would leave its bracket. Shapes exceed 1."""
    own = np.log(shapes / rates) + 3 * np.log(1 - 1 / (9 * shapes) + special.ndtri(p) / (3 * np.sqrt(shapes)))
    # A mixture's quantile lies between its parts'. Wilson and Hilferty's are off by less than this margin.
    low, high = own.min(axis=0) - 0.5, own.max(axis=0) + 0.5
    found = (shares * own).sum(axis=0)
    left = np.arange(len(found))
    for _ in range(100):
        x, share, shape = found[left], shares[:, left], shapes[:, left]
        scaled = rates[:, left] * np.exp(x)
        excess = (share * special.gammainc(shape, scaled)).sum(axis=0) - p
        densities = share * np.exp(shape * np.log(scaled) - scaled - log_gamma[:, left])
        low[left], high[left] = np.where(excess < 0, x, low[left]), np.where(excess < 0, high[left], x)
        with np.errstate(all="ignore"):
            slope = densities.sum(axis=0)
            bend = excess * (densities * (shape - scaled)).sum(axis=0) / (2 * slope**2)
            moved = x - excess / slope / (1 - np.clip(bend, -0.5, 0.5))
        inside = (moved >= low[left]) & (moved <= high[left])
        found[left] = np.where(inside, moved, (low[left] + high[left]) / 2)
        # The error after a step is about the cube of the error before it.
        left = left[~(inside & (np.abs(excess) < 2e-4) & (np.abs(bend) < 0.01))]
        if not len(left):
            break
    return np.exp(found)
