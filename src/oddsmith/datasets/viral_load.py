"""A simulated cohort with the variables of the viral-load paper's Table 1. The paper's own rows are not public.

The paper prints no counts, so every frequency and effect here is our assumption. Only the size, and an
event rate of about 36%, come from it.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from oddsmith.numerics.link import expit
from oddsmith.resampling.draws import generator

ROWS = 1757
VISITS = np.array(["Active", "Missed Appointment", "Lost to Follow up"])
# From one month's status (row) to the next. Patients are mostly lost early, and the lost rarely return.
EARLY = np.array([[0.84, 0.09, 0.07], [0.20, 0.30, 0.50], [0.0, 0.0, 1.0]])
LATE = np.array([[0.975, 0.023, 0.002], [0.10, 0.88, 0.02], [0.004, 0.006, 0.99]])
ADHERENCE_BY_LAPSES = np.array([[0.78, 0.16, 0.06], [0.45, 0.35, 0.20], [0.20, 0.30, 0.50]])


def viral_load_cohort(rows: int = ROWS, seed: int = 0) -> pl.DataFrame:
    """Simulated patients, whose monthly visits follow one another as a Markov chain."""
    rng = generator(seed, "viral-load cohort")

    def draw(chances: Sequence[float] | np.ndarray) -> np.ndarray:
        return (rng.random((rows, 1)) > np.cumsum(chances, axis=-1)[..., :-1]).sum(axis=1)

    age = np.where(rng.random(rows) < 0.14, rng.integers(0, 20, rows), 20 + rng.gamma(2.0, 8.0, rows)).astype(
        int
    )
    marital = np.where(age < 18, 1, draw([0.55, 0.18, 0.17, 0.10]))
    stage = draw([0.58, 0.24, 0.13, 0.05])
    regimen = draw(np.where(age[:, None] < 10, [0.25, 0.60, 0.15], [0.84, 0.08, 0.08]))
    twice_daily = (regimen > 0) ^ (rng.random(rows) < 0.01)
    disclosed = rng.random(rows) < 0.75
    months = [(rng.random(rows) < np.where(disclosed, 0.14, 0.26)).astype(int)]
    for moves in (EARLY, LATE, LATE, LATE):
        months.append(draw(moves[months[-1]]))
    lapses = (np.array(months) > 0).sum(axis=0)
    adherence = draw(ADHERENCE_BY_LAPSES[np.digitize(lapses, [1, 3])])
    log_odds = (
        -2.2
        + np.array([0.0, 1.1, 2.4])[adherence]
        + np.array([0.0, 0.9, 1.8])[months[-1]]
        + np.array([0.0, 0.1, 0.6, 0.9])[stage]
        + 0.5 * twice_daily
        + 0.5 * ~disclosed
        + 0.3 * (marital == 1)
    )
    return pl.DataFrame(
        {
            "Age": age,
            "Gender": np.array(["F", "M"])[draw([0.6, 0.4])],
            "Marital": np.array(["Married", "Never Married", "Separated", "Widow"])[marital],
            "Stage": np.array(["Stage 1", "Stage 2", "Stage 3", "Stage 4"])[stage],
            "regimen": np.array(["DTG-based", "LPV-based", "NPV-based"])[regimen],
            "freq": np.where(twice_daily, "Twice per day", "Once per day"),
            **{f"month_{number}": VISITS[status] for number, status in enumerate(months, 2)},
            "adherence": np.array(["Good", "Fair", "Poor"])[adherence],
            "Disclosure": np.where(disclosed, "Yes", "No"),
            "VLS": np.where(rng.random(rows) < expit(log_odds), "Non-Suppressed", "Suppressed"),
        }
    )
