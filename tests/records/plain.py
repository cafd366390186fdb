"""Generated records, and the recipe's meaning written out as plain loops."""

import datetime as dt
import random
import statistics

import polars as pl

SUMMARIES = ("first", "last", "min", "max", "mean", "count", "change", "days_since")
PREDICT_AFTER, WINDOW = 60, [61, 120]
VISITS = {"id": pl.String, "on": pl.Date, "weight": pl.Float64, "adherence": pl.String, "load": pl.Int64}


def visit(rng, patient, day):
    return {
        "id": patient["id"],
        "on": patient["start"] + dt.timedelta(day),
        "weight": rng.choice([None, round(rng.uniform(40, 90), 1), round(rng.uniform(40, 90), 1)]),
        "adherence": rng.choice([None, "Good", "Fair", "Poor"]),
        "load": rng.choice([None, 40, 999, 1000, 52000]),
    }


def generate(seed, size=60):
    """Unsorted, with gaps, several records on one day, and many on the very edges of each span."""
    rng = random.Random(seed)
    patients = [
        {
            "id": f"p{n}",
            "start": dt.date(2020, 1, 1) + dt.timedelta(rng.randrange(300)),
            "sex": rng.choice("FM"),
        }
        for n in range(size)
    ]
    days = [-20, 0, 10, 29, 30, 31, 59, 60, 61, 90, 120, 121]
    visits = [visit(rng, patient, rng.choice(days)) for patient in patients for _ in range(rng.randrange(14))]
    rng.shuffle(visits)
    return patients, visits


def tables(patients, visits):
    return {"patients": pl.DataFrame(patients), "visits": pl.DataFrame(visits, VISITS)}


def every_predictor(table, column, where):
    ways = {"all": {}, "recent": {"within": 30}, "chosen": {"where": where}}
    return {
        f"{summary}_{way}": {"from": table, summary: column, **more}
        for summary in SUMMARIES
        for way, more in ways.items()
    }


def recipe(**changes):
    predictors = every_predictor("visits", "weight", "adherence = 'poor'") | {
        "visits": {"from": "visits", "count": "*"},
        "adherence": {"from": "visits", "last": "adherence"},
        "waited": {"from": "visits", "first": 'days("on", predicted_on) + days(start, "on") / 100'},
        "sex": {"value": "sex"},
    }
    return {
        "id": "id",
        "patients": "patients",
        "start": "start",
        "predict_after": PREDICT_AFTER,
        "records": {"visits": "on"},
        "predictors": predictors,
        "outcome": {"from": "visits", "first": "load", "between": WINDOW, "at_least": 1000},
    } | changes


def summarise(summary, way, records, today):
    """`records` are one patient's (day, value, chosen), in the file's order."""
    kept = []
    for day, value, chosen in sorted(records, key=lambda record: record[0]):
        if (
            day <= today
            and value is not None
            and {"all": True, "recent": today - day <= 30, "chosen": chosen}[way]
        ):
            kept.append((day, value))
    values = [value for _, value in kept]
    if summary == "count":
        return len(values)
    if not values:
        return None
    return {
        "first": values[0],
        "last": values[-1],
        "min": min(values),
        "max": max(values),
        "mean": statistics.fmean(values),
        "change": values[-1] - values[0],
        "days_since": today - kept[-1][0],
    }[summary]


def summaries(records, today):
    return {
        f"{s}_{way}": summarise(s, way, records, today)
        for s in SUMMARIES
        for way in ("all", "recent", "chosen")
    }
