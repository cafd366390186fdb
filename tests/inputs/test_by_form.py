"""Cells that are understood by their form. The files in `data` are invented."""

import datetime as dt
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

import oddsmith as om
from oddsmith.errors import InputError
from oddsmith.exports import render
from oddsmith.exports.spellings import spellings
from oddsmith.findings import Unsettled
from oddsmith.inputs.dates import read_dates
from oddsmith.inputs.read import load_table
from oddsmith.tables.options import ReadOptions
from tests.simulated import patients

DATA = Path(__file__).parent / "data"
MANY = list(range(100, 130))
QUICK = {"model": "logistic", "compare": "none", "bootstrap": 0, "folds": 2}


@pytest.mark.parametrize(
    ("wording", "value"),
    [
        *[(text, 0) for text in ("< LDL copies/ml", "BEYOND DETECTABLE LIMIT", "< Titer min", "<LLOQ")],
        *[(text, 0) for text in ("Below detection level", "Indetectable", "No detectado", "Não detectado")],
        *[(text, 0) for text in ("HIV-1 RNA not detected", "< kiwango cha chini", "LDL copies/mL")],
        *[(text, 20) for text in ("Less than 20 copies/ml", "menos de 20", "chini ya 20", "< LOD (20)")],
        ("more than 1,000", 1000),
    ],
)
def test_a_limit_in_words(column, wording, value):
    read = column([*MANY, *[wording] * 60])[0][-1]
    assert read == approx(value) and (read < 100) == (value < 100) and (not value or read != value)


def test_a_wording_that_gives_no_number_is_handed_on_unread(read):
    unknown = [
        "> Titer max",
        "Beyond upper detection limit",
        "Indeterminate",
        "under review",
        "<ULN",
        "Detected",
    ]
    cells = [*MANY, *unknown, "detected ", "Detected", "not done", "NA"]
    table = read("x\n" + "\n".join(map(str, cells)), numeric="x")
    assert table.columns["x"].unread == dict.fromkeys(unknown, 1) | {"Detected": 3}
    assert table.frame["x"].count() == len(MANY)


@pytest.mark.parametrize("name", ["Result", "Matokeo"])
def test_suppressed_patients_keep_their_outcome(name):
    results = (
        ["< LDL copies/ml"] * 64 + [str(50 + 9 * n) for n in range(22)] + [str(2000 + n) for n in range(14)]
    )
    table = patients(400).select("age", pl.Series(name, results * 4))
    model = om.fit(table, name, event_at_least=1000, **QUICK).model
    assert (model.rows, model.events) == (400, 56)


def test_a_common_word_among_numbers_is_asked_about_and_the_answer_is_replayed():
    table = patients(400).select("y", dose=pl.col("dose").cast(pl.String))
    table = table.with_columns(
        table["dose"].scatter(np.arange(0, 400, 10), "Hakuna").scatter([1, 2, 3], "less than 20")
    )
    with pytest.raises(Unsettled) as stop:
        om.fit(table, "y", **QUICK)
    missing, number, _ = (choice.options for choice in stop.value.findings[0].choices)
    new = pl.DataFrame({"dose": ["HAKUNA", "0", None]})
    risks = om.fit(table, "y", **QUICK, **missing).predict(new)["risk"]
    assert risks[0] == risks[2] is not None
    model = om.fit(table, "y", **QUICK, **number).model
    risks = model.predict(new)["risk"]
    assert risks[0] == risks[1] is not None
    cells = ["hakuna", "Less than 20", "30"]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE patients AS SELECT column1 AS dose FROM (VALUES (?), (?), (?))", cells)
        found = database.execute(
            f"SELECT risk FROM ({render(model, 'sql', dialect='sqlite').rstrip().rstrip(';')})"
        )
        assert [risk for (risk,) in found] == approx(
            model.predict(pl.DataFrame({"dose": cells}))["risk"].to_list()
        )


def test_read_as_needs_a_wording_and_a_number(column):
    assert column([*MANY, "<=LD", "-"], read_as="x=<=LD:1.5,-:0")[0][-2:] == [1.5, 0]
    for entry in ("x=trace", "x=trace:nan", "x=9:0"):
        with pytest.raises(InputError, match="a wording, a colon and a number"):
            column(MANY, read_as=entry)


@pytest.mark.parametrize(
    "words", [{}, {"yes": "ndiyo", "no": "hapana", "Negative": "Hasi", "Positive": "Chanya"}]
)
def test_words_with_a_few_numbers_are_not_a_measurement(read, words):
    def translated(name):
        return pl.read_csv(DATA / name, infer_schema=False).select(pl.all().replace(words)).write_csv()

    assert read(translated("yesno_strays.csv")).frame["hypertension"].null_count() == 0
    with pytest.raises(Unsettled) as stop:
        read(translated("posneg_counts.csv"))
    assert stop.value.findings[0].choices[0].options == {"categorical": ["culture"]}


@pytest.mark.parametrize(
    ("form", "parts"),
    [
        ("{}ft {}in", 12),
        ("{}' {}''", 12),
        ("{} años {} meses", 12),
        ("{}h {}min", 60),
        ("3{}+{}", 7),
        ("{}:0{}:00", 60),
    ],
)
def test_a_number_in_two_units(column, form, parts):
    pairs = [(a, b) for a in (4, 5, 6) for b in range(7)]
    tens = 30 * form.startswith("3")
    assert column([form.format(*pair) for pair in pairs])[0] == approx(
        [tens + a + b / parts for a, b in pairs]
    )


@pytest.mark.parametrize("cells", [["1:16", "1:32", "1:8", "1:128"] * 5, ["3+4", "4+3", "3+3"] * 5])
def test_titres_and_gleason_scores_stay_levels(column, cells):
    assert column(cells)[0] == cells


def test_durations_as_python_writes_them(column):
    lengths = [dt.timedelta(hours=5.5 * n) for n in range(-2, 12)]
    assert column(lengths)[0] == [5.5 * n for n in range(-2, 12)]


def test_a_duration_is_scored_in_the_unit_of_training():
    table = patients(300).select("y", stay=pl.duration(days=pl.col("age").cast(pl.Int64)))
    model = om.fit(table, "y", **QUICK).model
    as_duration = model.predict(pl.DataFrame({"stay": [dt.timedelta(hours=1200)]}))["risk"][0]
    assert as_duration == model.predict(pl.DataFrame({"stay": ["50 days"]}))["risk"][0] is not None


def test_two_digit_years_are_not_far_in_the_future():
    def years(*texts):
        return read_dates(pl.Series(texts), None, dt.date(2027, 1, 4)).dt.year().to_list()

    assert years("25/03/55", "14/07/61", "30/01/72", "13/01/28", "13/01/05") == [1955, 1961, 1972, 1928, 2005]
    assert years("25/03/26", "14/07/27", "25/03/2055") == [2026, 2027, 2055]  # Next appointments.


@pytest.mark.parametrize(
    "cell",
    [
        "19-Apr",
        "2019-Apr",
        "abr-19",
        "Aprili 2019",
        "04/2019",
        "2019m4",
        "2019Q2",
        "2019-W14",
        "1 de abril de 2019",
        "1 avr. 19",
    ],
)
def test_months_in_other_forms_and_languages(column, cell):
    assert column([cell] * 3)[0] == [dt.date(2019, 4, 1)] * 3


def test_a_month_is_no_predictor_and_a_day_without_a_year_is_not_a_month(column):
    assert [c.name for c in om.fit(DATA / "month.csv", "died", **QUICK).model.inputs] == ["age"]
    assert column(["5-Jan", "19-Jan"])[0] == ["5-Jan", "19-Jan"]


def test_codes_that_look_like_huge_numbers_raise_no_warning():
    with np.errstate(all="raise", under="ignore"):
        table = load_table(DATA / "hex_ids.csv", ReadOptions(categorical=("case_id",)))
        assert om.check(DATA / "hex_ids.csv").rows_read == table.rows == 9


def test_a_stop_or_full_width_letters_make_no_new_level():
    table = patients(300).select("y", sex=pl.Series(["male", "female"] * 148 + ["male."] * 3 + ["ＭＡＬＥ"]))
    model = om.fit(table, "y", **QUICK).model
    sex = model.input("sex")
    assert (sex.levels, sex.aliases) == (("female", "male"), {"male.": "male"})
    risks = model.predict(pl.DataFrame({"sex": ["male", "Male.", "ｍａｌｅ", "male,"]}))["risk"]
    assert risks.n_unique() == 1 and risks.null_count() == 0
    assert spellings(sex)["female."] == spellings(sex)["female"]


@pytest.mark.parametrize("stray", ["<50", "NA"])
def test_one_stray_leaves_an_estimator_one_slope(stray):
    table = patients(400)
    cells = [stray, *table["dose"][1:]]
    for X in (pd.DataFrame({"dose": cells}), np.array(cells, object)[:, None]):
        assert len(om.LogisticModel().fit(X, table["y"]).details_.coefficients) <= 2


def test_a_broken_formula_is_named_when_scored():
    study = om.fit(DATA / "error_cells.xlsx", "y", **QUICK, predictors=["age", "x"])
    assert (
        "age: missing (the spreadsheet error #REF!)" in study.predict(DATA / "error_cells.xlsx")["flags"][1]
    )
