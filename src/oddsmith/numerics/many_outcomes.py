"""Logistic regressions of many outcomes on one exposure and the same categories, all at once.

Cases that agree in exposure and in every category are one pattern, so a fit costs the same for any number of
cases. Each Newton step for all outcomes is two sparse products and a stack of small solves.
"""

import numpy as np
from scipy import sparse

from oddsmith.numerics.link import expit, logit
from oddsmith.threads import parallel_map

MOST_STEPS = 200
# Curvature changes at most e-fold for each unit of log-odds, so a step within 1.79 must raise the likelihood.
LONGEST_STEP = 1.75
_BLOCK = 100


def exposure_effects(
    levels: np.ndarray, exposed: np.ndarray, cases: np.ndarray, events: np.ndarray
) -> np.ndarray:
    """Two rows: each outcome's log odds ratio for exposure, and its standard error. NaN where none exists.

    `levels` is (patterns, categories) codes, `exposed` and `cases` are by pattern, and `events` is (patterns,
    outcomes).
    """
    columns = [np.equal.outer(codes, np.unique(codes)) for codes in levels.T]
    dense = np.column_stack([np.ones(len(cases)), *columns, exposed]).astype(float)
    design = sparse.csr_array(dense)
    products = sparse.vstack([design.T.multiply(column) for column in dense.T], "csr")
    blocks = [events[:, start : start + _BLOCK] for start in range(0, events.shape[1], _BLOCK)]
    return np.hstack(parallel_map(lambda block: _fit(design, products, cases, block), blocks))


def _fit(
    design: sparse.csr_array, products: sparse.csr_array, cases: np.ndarray, events: np.ndarray
) -> np.ndarray:
    width, diagonal = design.shape[1], np.arange(design.shape[1])
    # A level in which no case has the outcome, or every case, has an infinite effect and says nothing of others.
    by_level = design.T @ events
    used = design @ ((by_level == 0) | (by_level == (design.T @ cases)[:, None])) == 0
    trials, events = cases[:, None] * used, events * used.astype(float)
    rates = logit((design.T @ events + 0.5) / (design.T @ trials + 1))
    coefficients = np.vstack([rates[:1], rates[1:] - rates[0]])
    found, left = np.full((2, events.shape[1]), np.nan), np.arange(events.shape[1])
    for _ in range(MOST_STEPS):
        risks = expit(design @ coefficients)
        fitted = trials * risks
        gradient = (design.T @ (events - fitted)).T
        information = (products @ (fitted * (1 - risks))).T.reshape(-1, width, width)
        # No level is a reference. This trace of damping settles the free directions, and moves no optimum.
        information[:, diagonal, diagonal] = information[:, diagonal, diagonal] * (1 + 1e-11) + 1e-11
        sides = np.stack([gradient, np.broadcast_to(diagonal == width - 1, gradient.shape)], axis=2)
        solved = np.linalg.solve(information, sides)
        step, variance = solved[:, :, 0].T, solved[:, -1, 1]
        longest = np.abs((design @ step) * (trials > 0)).max(axis=0)
        coefficients = coefficients + step * LONGEST_STEP / np.maximum(longest, LONGEST_STEP)
        done = (step * gradient.T).sum(axis=0) < 1e-12
        # Under separation, or if the categories give the exposure away, only the damping bounds the variance.
        exists = done & (variance < 1e4) & (variance * information[:, -1, -1] < 1e8)
        found[:, left[exists]] = coefficients[-1, exists], np.sqrt(variance[exists])
        if done.all():
            break
        left, coefficients, trials, events = (
            left[~done],
            coefficients[:, ~done],
            trials[:, ~done],
            events[:, ~done],
        )
    return found
