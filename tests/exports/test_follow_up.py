"""A model with a horizon, sampling weights and a derived input, from the commands to every output."""

import sqlite3
from contextlib import closing

import numpy as np
import openpyxl
import polars as pl
import pytest
from pytest import approx

import oddsmith as om
from oddsmith.exports import render
from tests.exports.specimens import assert_matches_predict
from tests.exports.test_calculator import ENTER
from tests.exports.test_card import pages

TITLE = "Risk of relapse by 5 years"
WORKING = "Work out as weight / metres ^ 2, where metres = height / 100; weight is in kg"


def simulated(rows=400):
    rng = np.random.default_rng(0)
    height, weight = rng.normal(168, 9, rows).round(), rng.normal(75, 13, rows).round()
    bmi = weight / (height / 100) ** 2
    relapse, last_seen = rng.exponential(12 / np.exp(0.15 * (bmi - 26))), rng.uniform(2, 15, rows)
    table = {"height": height, "weight": weight, "bmi": bmi, "stands_for": rng.integers(1, 4, rows)}
    return pl.DataFrame(
        table | {"years": np.minimum(relapse, last_seen), "ending": 1 * (relapse < last_seen)}
    )


@pytest.fixture(scope="module")
def model():
    return om.fit(
        simulated().drop("bmi").with_columns(pl.format("{} kg", "weight").alias("weight")),
        outcome="ending",
        event="1",
        event_name="relapse",
        follow_up="years",
        horizon=5,
        weights="stands_for",
        derive={"metres": "height / 100", "bmi": "weight / metres ^ 2"},
        predictors="bmi",
        model="points",
        compare="none",
        folds=2,
        bootstrap=0,
    ).model


def test_the_calculator_asks_for_the_derived_value(opened, model):
    page, table = opened(model, "calculator"), simulated().head(20)
    assert page.inner_text("h1") == TITLE
    described = page.get_by_label("bmi").get_attribute("aria-describedby").split()
    assert page.inner_text(f"#{described[0]}") == WORKING
    risks = page.evaluate(ENTER, table.select("bmi").to_dicts())
    assert_matches_predict(model, table.drop("bmi"), list(map(float, risks)))


def test_the_card_says_how_to_work_it_out(opened, model):
    page = opened(model, "points")
    assert page.inner_text("h1") == TITLE and WORKING in page.inner_text("tr") and pages(page) == 1


def test_the_query_needs_only_the_derived_column(model):
    query, table = render(model, "sql"), simulated().head(20)
    assert TITLE in query and f"-- The table needs the column bmi. {WORKING}.\n-- There ^ is a power" in query
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE patients (bmi)")
        database.executemany("INSERT INTO patients VALUES (?)", table.select("bmi").rows())
        assert_matches_predict(model, table.drop("bmi"), [row[-1] for row in database.execute(query)])


def test_the_workbook_and_the_printed_list_name_the_horizon(cli, model, tmp_path):
    model.save(tmp_path / "model.json")
    simulated().select("height", "weight", "years", "stands_for").write_csv(tmp_path / "new.csv")
    cli("export", tmp_path, "--to", "xlsx", "--rows", 2, "--out", tmp_path / "book.xlsx")
    book = openpyxl.load_workbook(tmp_path / "book.xlsx")
    assert (book["Patients"]["A1"].value, book["Patients"]["E5"].value) == (TITLE, "bmi")
    assert any(WORKING in text for (text,) in book["About"].values)

    told = cli("predict", tmp_path, tmp_path / "new.csv", "--top", 1, "--out", tmp_path / "list.xlsx").err
    listed = dict(zip(*openpyxl.load_workbook(tmp_path / "list.xlsx").active.values, strict=True))
    assert "relapse by 5 years" in told and "years" not in listed
    assert listed[TITLE] == approx(model.predict(simulated().select("bmi"))["risk"].max())


def test_a_derived_condition_is_read_as_sqlite_writes_it():
    table, condition = simulated().select("weight", "ending"), "weight > 75"
    options = {"event": "1", "model": "logistic", "compare": "none", "folds": 2, "bootstrap": 0}
    model = om.fit(table, "ending", derive={"heavy": condition}, predictors="heavy", **options).model
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE raw (weight)")
        database.executemany("INSERT INTO raw VALUES (?)", table.select("weight").rows())
        database.execute(f"CREATE VIEW patients AS SELECT {condition} AS heavy FROM raw")
        assert_matches_predict(model, table, [row[-1] for row in database.execute(render(model, "sql"))])
