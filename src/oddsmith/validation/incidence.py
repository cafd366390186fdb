"""How long patients were followed, and how events mounted up in groups of similar risk."""

import math
from dataclasses import dataclass

import numpy as np

from oddsmith.metrics.estimate import Estimate
from oddsmith.numerics.cox import risk_set_sums
from oddsmith.numerics.quantiles import quantiles
from oddsmith.resampling.censoring import CENSORED, COMPETING, EVENT, FollowUp

POINTS = 60
FEWEST_IN_A_GROUP = 50


@dataclass(frozen=True)
class Incidence:
    """One group's cumulative incidence (Aalen and Johansen), at evenly spaced times from 0 to the horizon."""

    rows: int
    mean_risk: float
    times: list[float]
    incidence: list[float]


@dataclass(frozen=True)
class FollowUpSummary:
    column: str
    horizon: float
    unit: str
    """Of `horizon` and every other time here, such as "years". Empty where it is not known."""
    median: Estimate
    """The length of follow-up by reverse Kaplan-Meier, with its quartiles in place of limits."""
    lost: int
    """Patients censored before the horizon."""
    competing: int
    """Patients who had a competing event by the horizon."""
    observed: float
    expected: float
    dependent: bool
    """The predictors foretold censoring, so its weights came from a Cox model and not from Kaplan-Meier."""
    groups: list[Incidence]
    """By held-out risk, lowest first."""


def cumulative_incidence(
    times: np.ndarray,
    ended: np.ndarray,
    counted: np.ndarray,
    weights: np.ndarray,
    at: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Times, and the share that has had a `counted` ending by each."""
    distinct, steps = np.unique(times, return_inverse=True)
    at_risk = np.maximum(risk_set_sums(steps, weights), 1e-300)
    surviving = np.cumprod(1 - np.bincount(steps, weights * ended) / at_risk)
    shares = np.cumsum(np.append(1.0, surviving[:-1]) * np.bincount(steps, weights * counted) / at_risk)
    return (
        (distinct, shares)
        if at is None
        else (at, np.append(0.0, shares)[np.searchsorted(distinct, at, "right")])
    )


def summarise(
    follow_up: FollowUp, risk: np.ndarray, sampling: np.ndarray, column: str, unit: str, per_unit: float
) -> FollowUpSummary:
    """`per_unit` is how many of the column's units make one `unit`. Rows with no risk are in no group."""
    times, endings, horizon = follow_up.times, follow_up.endings, follow_up.horizon
    when, lost = cumulative_incidence(times, endings == CENSORED, endings == CENSORED, sampling)
    median = np.append(when, math.nan)[np.searchsorted(lost, np.array([0.5, 0.25, 0.75]) - 1e-9)] / per_unit
    scored = np.flatnonzero(~np.isnan(risk))
    scored = scored[np.argsort(risk[scored], kind="stable")]
    count = int(np.clip(len(scored) // FEWEST_IN_A_GROUP, 1, 4))
    edges = quantiles(risk[scored], sampling[scored], np.arange(1, count) / count)
    groups, grid = [], np.linspace(0, horizon, POINTS + 1)
    for rows in np.split(scored, np.searchsorted(risk[scored], edges, "right")):
        if len(rows):
            _, shares = cumulative_incidence(
                times[rows], endings[rows] != CENSORED, endings[rows] == EVENT, sampling[rows], grid
            )
            mean = float(np.average(risk[rows], weights=sampling[rows]))
            groups.append(Incidence(len(rows), mean, (grid / per_unit).tolist(), shares.round(4).tolist()))
    by_horizon = np.where(times <= horizon, endings, CENSORED)
    return FollowUpSummary(
        column,
        horizon / per_unit,
        unit,
        Estimate(*(float(f"{value:.3g}") for value in median)),
        int(follow_up.lost.sum()),
        int((by_horizon == COMPETING).sum()),
        float(np.average(by_horizon == EVENT, weights=sampling * follow_up.weights(sampling))),
        float(np.average(risk[scored], weights=sampling[scored])),
        follow_up.dependence(sampling) is not None,
        groups,
    )
