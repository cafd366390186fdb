"""Version 1 files with the fields that 0.2.0 added. The fixtures are invented, and never rewritten."""

import json
import tomllib
from math import log
from pathlib import Path

import polars as pl
import pytest
from pytest import approx

import oddsmith as om
from oddsmith.numerics.link import logit

HERE = Path(__file__).parent


def curve(load):
    """Harrell's restricted cubic spline on the knots 3, 6 and 9."""
    x = log(load + 10)
    cubes = max(x - 3, 0) ** 3 - 2 * max(x - 6, 0) ** 3 + max(x - 9, 0) ** 3
    return 0.1 * (x - 4) + 0.2 * cubes / (9 - 3) ** 2


# Each row's cells, and then its log-odds less the intercept; None where it gets no risk.
SCORED = {
    "smooth": (
        ("age", "load"),
        [
            ("20", "0", 0.02 * (25 - 50) + curve(0)),
            ("60", "990", 0.02 * (60 - 50) + curve(990)),
            ("85", "900000", 0.02 * (80 - 50) + curve(50000)),
            ("50", None, 0.3),
        ],
    ),
    "points": (
        ("age", "sex"),
        [("49.9", "female", 0), ("50", "male", 0.4 + 0.8), ("70", None, 1.2), (None, "female", 0.4)],
    ),
    "horizon": (("age",), [("75", 0.02 * 25)]),
    "derived": (
        ("height", "weight"),
        [
            ("200", "120", 0.1 * (30 - 25)),
            ("150", "45", 0.1 * (20 - 25)),
            ("170", "999", None),
            ("70", "13", None),
        ],
    ),
    "codes": (
        ("crp", "stage"),
        [
            ("trace", "2", 0.02 * (0.5 - 5) + 0.6),
            ("-9", "99", 0.25 + 0.1),
            ("-1", "97", 0.25 + 0.1),
            ("5", "96", None),
        ],
    ),
}


def opened(kind):
    return om.load_model(HERE / f"model-1-{kind}.json")


@pytest.mark.parametrize("kind", [*SCORED, "recipe"])
def test_a_model_opens_whole(kind):
    assert json.loads(opened(kind).to_json()) == json.loads((HERE / f"model-1-{kind}.json").read_text())


@pytest.mark.parametrize("kind", SCORED)
def test_a_model_scores_as_it_did(kind):
    names, rows = SCORED[kind]
    table = pl.DataFrame([row[:-1] for row in rows], dict.fromkeys(names, pl.String), orient="row")
    risks = opened(kind).predict(table)["risk"]
    assert [risk and logit(risk) + 1 for risk in risks] == approx([row[-1] for row in rows], abs=1e-12)


def test_a_derived_value_may_be_given_itself():
    assert logit(opened("derived").predict(pl.DataFrame({"bmi": [30]}))["risk"][0]) == approx(-1 + 0.5)


def test_a_stored_recipe_builds_the_same_inputs():
    patients = pl.DataFrame({"id": ["a", "b"], "started": ["2024-01-01"] * 2, "age": [60, 40]})
    visits = [
        ("a", "2024-01-05", "70", "Poor"),  # over 90 days before the prediction
        ("a", "2024-02-01", "66", "Poor"),
        ("a", "2024-03-01", "63", "Good"),
        ("a", "2024-04-01", "999", "Good"),
        ("a", "2024-04-20", "50", "Poor"),  # after it
        ("b", "2024-02-01", None, "Good"),
    ]
    visits = pl.DataFrame(visits, ["id", "date", "weight", "adherence"], orient="row")
    export = {"Patients": patients, "Visits": visits.with_columns(load=pl.lit(None, pl.String))}
    risks = opened("recipe").predict(export, as_of="2024-05-01")["risk"].to_numpy()
    assert logit(risks) == approx([-1 + 0.2 - 0.1 * (63 - 66) + 0.5 * 2, -1 - 0.2 + 0.15])


def test_a_study_repeats_with_every_option():
    """Nobody is censored by the horizon, so each risk is the weighted share of adults who relapsed by then."""
    stored = tomllib.loads((HERE / "study-1-follow-up.toml").read_text())
    study = om.fit(study=HERE / "study-1-follow-up.toml")
    risks = study.model.predict(pl.DataFrame({"height": [160, 160], "weight": [64, 100]}))["risk"]
    assert risks.to_list() == approx([20 / (20 + 25 + 15 + 10), 45 / (45 + 20 + 10)])
    assert study.model.outcome_phrase() == "relapse by 5 years"
    ours = study.results.options
    assert stored.keys() - ours.keys() == {"format_version", "oddsmith_version", "data", "data_sha256"}
    assert all(stored[name] == value for name, value in ours.items() if name in stored)
