"""`points`: a few yes/no items with small whole points, which match the risks of `smooth`.

Those risks are far less noisy than the outcomes. Items and points are chosen by least squares on their
log-odds, weighted by p(1 - p), which is the log loss against them to second order. An intercept and one
slope then turn the total into a risk.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from oddsmith.encoding.columns import Bins, Categorical
from oddsmith.methods.details import GAP_LEVEL, Coefficient, Details
from oddsmith.methods.points_items import Items, candidate_items
from oddsmith.methods.recalibration import calibration_line
from oddsmith.methods.smooth import smooth
from oddsmith.methods.training import Fit, Training
from oddsmith.model.terms import BinsTerm, LevelsTerm, Term, scaled
from oddsmith.numerics.link import expit

MOST_POINTS = 5
LEAST_GAIN = 1e-3
"""An item, or larger points, must explain this share of the variance of the log-odds."""


def points(training: Training) -> Fit:
    frame, weights = training.frame, training.weights
    target = smooth(replace(training, purpose="resample")).log_odds(frame)
    risks, rows = expit(target), np.flatnonzero(weights)
    items = candidate_items(frame.plain, weights, risks)
    weights, risks = weights.take(rows), risks.take(rows)
    score = _choose(items, target.take(rows), weights * risks * (1 - risks), training.options.items)

    terms, table, totals = [], [], np.zeros(len(rows), np.intp)
    for at in sorted({items.column[item] for item in score}):
        column, places = items.columns[at], items.places[at]
        earned = sum(
            size * items.says_yes(item, places) for item, size in score.items() if items.column[item] == at
        )
        earned = np.asarray(earned) - np.min(earned)
        own = earned.take(column.slots.take(rows))
        totals += own
        terms.append(_term(column, earned, float(weights @ own / weights.sum())))
        table += _contrasts(column, terms[-1]) if training.final else []

    # Each total is one event and one non-event, weighted by how many of each `smooth` expects there.
    expected = np.concatenate([np.bincount(totals, weights * chance) for chance in (risks, 1 - risks)])
    possible = np.arange(totals.max() + 1.0)
    intercept, slope = calibration_line(
        np.tile(possible, 2), np.repeat([True, False], len(possible)), expected
    )

    details = Details("whole points, matched to the risks of the smooth model")
    details.coefficients = [
        Coefficient("(intercept)", None, "intercept", intercept),
        *(replace(row, estimate=row.estimate * slope) for row in table),
    ]
    details.steps = [
        f"Up to {training.options.items} yes/no items were chosen, by forward selection and swaps, to match "
        "the risks that a smooth logistic model gave the training rows.",
        f"Each got whole points, {MOST_POINTS} at most, and an intercept and one slope turned the total "
        "into a risk.",
    ]
    return Fit(intercept, [scaled(term, slope) for term in terms], details)


def _choose(items: Items, target: np.ndarray, weights: np.ndarray, most: int) -> dict[int, int]:
    """Each chosen item, and its points. They are negative where "yes" lowers the risk."""
    weights = weights / weights.sum()
    target = target - weights @ target
    variance = weights @ target**2
    if variance < 1e-12 or not len(items.start):
        return {}
    shares, matches = items.totals(weights), items.totals(weights * target) / np.sqrt(variance)

    @cache
    def covariances(item: int) -> np.ndarray:
        return items.totals(weights * items.answers(item)) - shares[item] * shares

    def gains(kept: list[int]) -> np.ndarray:
        """The share of the variance that each item would explain beyond those kept."""
        cross = np.array([covariances(item) for item in kept]).reshape(-1, len(shares))
        slopes = np.linalg.solve(cross[:, kept], cross)
        left = shares * (1 - shares) - (slopes * cross).sum(axis=0)
        # Rounded, so that the first of equal items wins whatever the order of the rows.
        return ((matches - matches[kept] @ slopes) ** 2 / np.where(left > 1e-9, left, np.inf)).round(10)

    chosen: list[int] = []
    while len(chosen) < most and (gain := gains(chosen)).max() > LEAST_GAIN:
        chosen.append(int(gain.argmax()))
    settled = 0
    while settled < len(chosen):
        old = chosen.pop(0)
        gain = gains(chosen)
        swap = gain.max() > gain[old] + 1e-9
        chosen.append(int(gain.argmax()) if swap else old)
        settled = 1 if swap else settled + 1
    if not chosen:
        return {}
    sizes = whole_points(np.array([covariances(item)[chosen] for item in chosen]), matches[chosen])
    return {item: size for item, size in zip(chosen, sizes.tolist(), strict=True) if size}


def whole_points(covariance: np.ndarray, matches: np.ndarray) -> np.ndarray:
    """The best rounding of the least-squares coefficients at any scale; of near equals, the smallest."""
    exact = np.linalg.solve(covariance, matches)
    scales = np.arange(1, MOST_POINTS + 2, 0.02) / np.abs(exact).max()
    tried = np.rint(np.outer(scales, exact)).clip(-MOST_POINTS, MOST_POINTS).astype(np.intp)
    explained = (tried @ matches) ** 2 / (tried @ covariance * tried).sum(axis=1)
    return tried[np.argmax(explained >= explained.max() - LEAST_GAIN)]


def _term(column: Categorical, earned: np.ndarray, average: float) -> Term:
    """`earned` holds the points of each level, and then of a gap."""
    effects, missing = earned[:-1], float(earned[-1])
    if not column.bins:
        return LevelsTerm(inputs=(column.name,), effects=effects.tolist(), average=average, missing=missing)
    changes = np.flatnonzero(np.diff(effects))
    return BinsTerm(
        inputs=(column.name,),
        cuts=[column.bins.cuts[at] for at in changes],
        closed=column.bins.closed,
        effects=effects[[0, *changes + 1]].tolist(),
        missing=missing,
    )


def _contrasts(column: Categorical, term: Term) -> list[Coefficient]:
    """The answers that earn points, each against the first that earns none."""
    assert isinstance(term, BinsTerm | LevelsTerm)
    names = Bins(term.cuts, term.closed).labels() if isinstance(term, BinsTerm) else column.levels
    answers = [*zip(names, term.effects, strict=True), (GAP_LEVEL, term.missing)]
    reference = next(name for name, size in answers if not size)
    return [
        Coefficient(column.name, name, "gap" if name == GAP_LEVEL else "level", size, reference=reference)
        for name, size in answers[: None if len(column.gaps) else -1]
        if size
    ]
