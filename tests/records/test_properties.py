import csv
import datetime as dt
import random

import polars as pl
import pytest

from oddsmith.records import summaries
from oddsmith.records.api import cohort
from oddsmith.records.build import build
from oddsmith.records.options import ExportOptions
from oddsmith.records.recipe import load_recipe
from tests.outside import shared
from tests.records import plain

pytestmark = pytest.mark.filterwarnings("ignore::oddsmith.errors.OddsmithWarning")
SEEDS = range(6)
LATE = "2022-01-01"


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(summaries, "PIECE", 170)


def own(patient, visits):
    return [((v["on"] - patient["start"]).days, v) for v in visits if v["id"] == patient["id"]]


def by_id(table):
    return {row.pop("id"): row for row in table.to_dicts()}


@pytest.mark.parametrize("seed", SEEDS)
def test_every_summary_and_outcome_equals_a_plain_loop(seed):
    patients, visits = plain.generate(seed)
    which, as_of = ("first", "last")[seed % 2], max(v["on"] for v in visits)
    outcome = {"from": "visits", which: "load", "between": plain.WINDOW, "at_least": 1000}
    found, expected = by_id(cohort(plain.tables(patients, visits), plain.recipe(outcome=outcome))), {}
    for patient in patients:
        records = sorted(own(patient, visits), key=lambda pair: pair[0])
        loads = [v["load"] for day, v in records if 61 <= day <= 120 and v["load"] is not None]
        if not loads or (as_of - patient["start"]).days < 120:
            continue
        past = [(day, v) for day, v in records if day <= 60]
        expected[patient["id"]] = plain.summaries(
            [(day, v["weight"], v["adherence"] == "Poor") for day, v in records], 60
        ) | {
            "visits": len(past),
            "adherence": ([None] + [v["adherence"] for _, v in past if v["adherence"]])[-1],
            "waited": 60 - past[0][0] + past[0][0] / 100 if past else None,
            "sex": patient["sex"],
            "outcome": int(loads[0 if which == "first" else -1] >= 1000),
        }
    assert list(found) == list(expected) and len(found) > 20
    for id, row in found.items():
        assert row == pytest.approx(expected[id], abs=1e-10)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("with_patients", [True, False])
def test_no_record_after_the_prediction_changes_a_predictor(seed, with_patients):
    (patients, visits), rng = plain.generate(seed), random.Random(seed)
    known, changed = {patient["id"]: patient for patient in patients}, []
    for v in visits:
        patient = known[v["id"]]
        if (v["on"] - patient["start"]).days <= 60:
            changed.append(v)
        elif rng.random() < 0.6:
            changed.append(plain.visit(rng, patient, rng.choice([61, 62, 200])))
    for patient in patients:
        changed.insert(rng.randrange(len(changed)), plain.visit(rng, patient, 61))
    # This outcome keeps every patient, whatever their later records.
    recipe, found = plain.recipe(outcome={"any": "sex = 'F'", "until": "500"}), []
    if not with_patients:
        recipe |= {"patients": None, "predictors": recipe["predictors"] | {"at_first": {"value": "weight"}}}
    for records in (visits, changed):
        export = plain.tables(patients, records)
        if not with_patients:
            export = export["visits"].join(export["patients"], on="id", maintain_order="left")
        found.append(by_id(cohort(export, recipe, as_of=LATE)))
    assert found[0] == found[1] and len(found[0]) > 40


@pytest.mark.parametrize("seed", SEEDS)
def test_a_patient_who_is_due_has_the_predictors_that_training_gives_them(seed):
    patients, visits = plain.generate(seed)
    trained = build(
        plain.tables(patients, visits), load_recipe(plain.recipe()), ExportOptions.parse({"as_of": LATE})
    )
    today = dt.date(2020, 5, 1) + dt.timedelta(30 * seed)
    export = plain.tables(patients, [v for v in visits if v["on"] <= today])
    due = by_id(build(export, trained.recipe, ExportOptions.parse({"as_of": today}), due=True).table)
    assert list(due) == [
        patient["id"]
        for patient in patients
        if 60 <= (age := (today - patient["start"]).days) < 120
        and not any(61 <= day <= age and v["load"] is not None for day, v in own(patient, visits))
    ]
    later = by_id(trained.table.drop("outcome"))
    assert all(due[id] == later[id] for id in due.keys() & later.keys())
    whole = build(
        plain.tables(patients, visits), trained.recipe, ExportOptions.parse({"as_of": today}), due=True
    )
    assert by_id(whole.table) == due


@pytest.mark.parametrize("dated", [True, False])
def test_real_visits_equal_a_plain_loop(dated):
    path = shared("reference/records/pbcseq.csv")
    outcome = {"from": "pbcseq", "any": "ascites = 1"} if dated else {"any": "status = 2"}
    recipe = {
        "id": "id",
        "predict_after": 380,
        "records": {"pbcseq": "day"},
        "predictors": plain.every_predictor("pbcseq", "platelet", "hepato = 1") | {"age": {"value": "age"}},
        "outcome": outcome | {"until": "futime"},
    }
    patients, expected = {}, {}
    for row in csv.DictReader(path.read_text().splitlines()):
        patients.setdefault(int(row["id"]), []).append(
            {k: float(v) if v and k != "sex" else None for k, v in row.items()}
        )
    for id, rows in patients.items():
        end = rows[0]["futime"]
        days = (
            [r["day"] for r in rows if r["ascites"] == 1 and r["day"] <= end]
            if dated
            else [end] * (rows[0]["status"] == 2)
        )
        if (last := min([*days, end])) > 380:
            expected[id] = plain.summaries([(r["day"], r["platelet"], r["hepato"] == 1) for r in rows], 380)
            expected[id] |= {"age": rows[0]["age"], "outcome": int(bool(days)), "follow_up": last - 380}
    found = by_id(cohort(path, recipe))
    assert list(found) == list(expected) and len(found) > 250
    for id, row in found.items():
        assert row == pytest.approx(expected[id], abs=1e-10)


def test_follow_up_ends_with_the_export():
    day = [dt.date(2020, 1, 1) + dt.timedelta(n) for n in range(400)]
    patients = pl.DataFrame(
        {"id": range(6), "start": day[0], "left": [day[90], day[60], None, day[399], day[80], day[99]]}
    )
    visits = pl.DataFrame(
        {"id": [0, 2, 3, 4, 5], "on": [day[90], day[100], day[9], day[81], day[60]], "tb": [1, 0, 0, 1, 1]}
    )
    recipe = plain.recipe(
        predictors={"visits": {"from": "visits", "count": "*"}},
        outcome={"from": "visits", "any": "tb = 1", "until": "left"},
    )
    found = cohort({"patients": patients, "visits": visits}, recipe).drop("visits")
    assert found.rows() == [(0, 1, 30), (2, 0, 40), (3, 0, 40), (4, 0, 20)]
