"""A simulated export of an HIV clinic's records system. Every frequency and effect in it is invented."""

import datetime as dt

import numpy as np
import polars as pl

from oddsmith.numerics.link import expit
from oddsmith.records.linking import EPOCH, SIMULATED
from oddsmith.resampling.draws import generator

FIRST_DAY, LAST_DAY = dt.date(2021, 1, 1), dt.date(2025, 12, 31)
FACILITIES = {
    "Hillside Hospital": 0.4,
    "Lakeview HC III": 0.25,
    "Market HC III": 0.2,
    "Riverbank HC III": 0.15,
}
MOST_VISITS = 9


def clinic_export(patients: int = 4000, seed: int = 0, as_of: dt.date = LAST_DAY) -> dict[str, pl.DataFrame]:
    """The sheets Patients, Visits and Results as they stood on one day, so that two days give one clinic twice.

    A hidden difficulty with treatment drives adherence, lateness, weight and the viral load alike.
    """
    rng, n = generator(seed, "clinic export"), patients
    first, last, today = ((day - EPOCH).days for day in (FIRST_DAY, LAST_DAY, as_of))
    start, site = np.sort(rng.integers(first, last + 1, n)), rng.choice(4, n, p=list(FACILITIES.values()))
    age = np.where(rng.random(n) < 0.14, rng.uniform(10, 20, n), 20 + rng.gamma(2.0, 8.0, n))
    male, stage = rng.random(n) < 0.38, rng.choice([1, 2, 3, 4], n, p=[0.58, 0.24, 0.13, 0.05])
    cd4 = np.where(rng.random(n) < 0.25, np.nan, np.round(rng.lognormal(6.1 - 0.25 * stage, 0.5)))
    regimen = rng.choice(["TDF-3TC-DTG", "TDF-3TC-EFV", "ABC-3TC-DTG"], n, p=[0.78, 0.13, 0.09])
    difficulty = rng.normal(0.6 * (age < 25) + 0.25 * male - 0.25)
    ids = np.array([f"SIM/{number:04d}" for number in range(1, n + 1)])

    shape, hard, visit = (n, MOST_VISITS), difficulty[:, None], np.arange(MOST_VISITS)
    supply = np.broadcast_to(np.where(visit < 6, 30, 90), shape)
    late = np.where(
        rng.random(shape) < expit(hard - 1.4), rng.geometric(1 / 16, shape), rng.integers(-2, 1, shape)
    )
    day = start[:, None] + np.cumsum(supply + late, axis=1) - (supply + late)
    came = np.cumsum((visit > 0) & (rng.random(shape) < expit(0.7 * hard - 4)), axis=1) == 0
    adherence = np.array(["Good", "Fair", "Poor"])[
        np.digitize(1.3 * hard + rng.logistic(size=shape), [1.5, 2.8])
    ]
    weight = (rng.normal(59 + 4 * male - 1.5 * stage, 7) * np.minimum(age / 19, 1))[:, None]
    weight = weight + np.minimum(visit, 6) * (0.3 - 0.25 * hard) + rng.normal(0, 0.7, shape)
    seen = came & (day <= today)
    who = np.nonzero(seen)[0]
    visits = {
        "Clinic No": ids[who],
        "Visit Date": _dates(day[seen]),
        "Weight": weight[seen].round(1),
        "WHO Stage": stage[who],
        "Adherence": pl.Series(adherence[seen]).set(pl.Series(np.nonzero(seen)[1] == 0), None),
        "Return Date": _dates((day + supply)[seen]),
    }

    tested = start + rng.integers(160, 250, n)
    failing = rng.random(n) < expit(
        -1.8 + 1.5 * difficulty + 0.3 * (stage - 1) + 0.7 * (regimen == "TDF-3TC-EFV")
    )
    copies = np.where(failing, 10 ** rng.uniform(3, 5.7, n), 10 ** rng.uniform(0, 2.99, n)).astype(int)
    result = np.where(copies < 10, "Not detected", np.where(copies < 50, "<50", copies.astype(str)))
    done = came[:, 5] & (rng.random(n) < 0.95) & (tested <= today)
    results = {"Clinic No": ids[done], "Viral Load Date": _dates(tested[done]), "Result": result[done]}

    lost = ~came[:, -1] & (np.where(came, day + supply, 0).max(axis=1) + 28 < today)
    register = {
        "Clinic No": ids,
        "Facility": np.array(list(FACILITIES))[site],
        "Sex": np.where(male, "M", "F"),
        "Birth Date": _dates(start - (365.25 * age).astype(int)),
        "ART Start Date": _dates(start),
        "Baseline CD4": pl.Series(cd4, nan_to_null=True).cast(pl.Int64),
        "Baseline Regimen": regimen,
        "Status": np.where(lost, "Lost", "Active"),
        SIMULATED: np.full(n, "yes"),
    }
    return {
        "Patients": pl.DataFrame(register).filter(start <= today),
        "Visits": pl.DataFrame(visits),
        "Results": pl.DataFrame(results),
    }


def _dates(days: np.ndarray) -> pl.Series:
    return pl.Series(days, dtype=pl.Int32).cast(pl.Date)
