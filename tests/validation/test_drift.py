import datetime as dt

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from oddsmith.resampling.censoring import CENSORED, EVENT, FollowUp
from oddsmith.resampling.weights import Weighting
from oddsmith.validation.drift import changes, periods_of


def alarms(
    runs,
    *,
    rows=1500,
    periods=12,
    base=-1.5,
    truth=lambda x, t: x,
    mix=0.0,
    copies=1,
    weighted=False,
    censored=False,
):
    """The share of simulated clinics in which each of the AUC, observed / expected, and either, is said to drift."""
    rng, found = np.random.default_rng(rows + periods), []
    for _ in range(runs):
        period = rng.integers(0, periods, rows)
        time = period / (periods - 1)
        score = rng.normal(base + mix * time, 1.0)
        y = rng.random(rows) < expit(truth(score, time))
        each = np.repeat(np.arange(rows), copies)
        weighting = Weighting(rng.choice([1.0, 4.0], rows)) if weighted else Weighting()
        if censored:  # Over a horizon of 1; the latest patients have been followed for a third of it.
            event = np.where(y, rng.random(rows), np.inf)
            lost = np.minimum(rng.exponential(3, rows), 0.3 + 4 * (1 - time) + 0.3 * rng.random(rows))
            y = event <= lost
            weighting = Weighting(None, FollowUp(np.minimum(event, lost), np.where(y, EVENT, CENSORED), 1.0))
        _, *both = changes(score[each], y[each], each if copies > 1 else None, period[each], weighting)
        found.append([bool(change and change.beyond_noise) for change in both])
    return (*np.mean(found, axis=0), np.any(found, axis=1).mean())


@pytest.mark.parametrize(
    "clinic",
    [
        {},
        {"rows": 600, "periods": 36},
        {"rows": 3000, "base": -4.0},
        {"truth": lambda x, t: 0.6 * x - 1, "mix": 1.0},
        {"rows": 800, "copies": 3},
        {"weighted": True},
        {"censored": True},
    ],
    ids=[
        "quarters",
        "small months",
        "rare event",
        "steady fault, changing mix",
        "repeated patients",
        "weights",
        "censoring",
    ],
)
def test_a_steady_model_rarely_raises_an_alarm(clinic):
    # 5%, and 2.5 standard errors of a share of 300.
    assert alarms(300, **clinic)[2] <= 0.082


def test_real_drift_is_found_and_put_down_to_the_right_measure():
    auc, ratio, _ = alarms(60, truth=lambda x, t: x + 1.2 * t)
    assert ratio > 0.9 and auc < 0.15
    auc, _, _ = alarms(60, truth=lambda x, t: -1.5 + (x + 1.5) * (1.4 - 1.3 * t))
    assert auc > 0.9
    assert alarms(60, periods=6, truth=lambda x, t: x + 1.2 * (t == 0.4))[1] > 0.9


def test_the_direction_is_told_and_one_block_is_not_tested():
    rng = np.random.default_rng(0)
    period, score = rng.integers(-1, 8, 4000), rng.normal(-1, 1, 4000)
    y = rng.random(4000) < expit(score - 0.2 * period)
    assert changes(score, y, None, period, Weighting())[2].direction == "fell"
    assert changes(score[:50], y[:50], None, period[:50], Weighting()) == (1, None, None)


def test_periods():
    dates = pl.Series([dt.date(2025, 7, 1), None, dt.date(2024, 12, 31), dt.date(2025, 1, 1)])
    codes, names, positions = periods_of(dates, "quarter")
    assert (codes.tolist(), names, positions) == ([2, -1, 0, 1], ["2024 Q4", "2025 Q1", "2025 Q3"], [0, 1, 3])
    assert periods_of(dates, "month")[1] == ["2024-12", "2025-01", "2025-07"]
    assert periods_of(dates, "year")[1] == ["2024", "2025"]
