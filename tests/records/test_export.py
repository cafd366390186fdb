"""Exports as clinics really save them, and recipes as people really mistype them."""

import datetime as dt
import re
import tomllib
import zipfile

import polars as pl
import pytest
import tomli_w

from oddsmith.cli import run
from oddsmith.errors import InputError
from oddsmith.records.build import build
from oddsmith.records.options import ExportOptions
from oddsmith.records.recipe import load_recipe
from oddsmith.tables.write import write_sheets
from tests.outside import shared
from tests.records import plain

PATIENTS, VISITS = plain.tables(*plain.generate(0, 150)).values()


def built(export=None, due=False, recipe=None, patients=PATIENTS, visits=VISITS, **options):
    export = {"patients": patients, "visits": visits} if export is None else export
    return build(export, recipe or load_recipe(plain.recipe()), ExportOptions.parse(options), due=due)


def changed(**changes):
    return load_recipe(plain.recipe(**changes))


def told(result):
    return " ".join(finding.message for finding in result.findings)


CLEAN = built().table


def test_a_workbook_a_folder_and_a_zip_give_one_table(tmp_path):
    write_sheets(
        {"Notes": pl.DataFrame({"a": ["b"]}), "Patients ": PATIENTS, "VISITS": VISITS}, tmp_path / "a.xlsx"
    )
    folder = tmp_path / "export"
    folder.mkdir()
    PATIENTS.write_parquet(folder / "Patients.parquet")
    VISITS.write_csv(folder / "Visits.csv", separator=";", decimal_comma=True, date_format="%d/%m/%Y")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for file in folder.iterdir():
            archive.write(file, f"export/{file.name}")
    for export in (tmp_path / "a.xlsx", folder, tmp_path / "a.zip"):
        assert built(export).table.rows() == CLEAN.rows()


@pytest.mark.parametrize(
    ("listed", "recorded"),
    [
        (pl.col("id"), " " + pl.col("id").str.replace("p", "P\u00a0")),
        (pl.col("id").str.slice(1).str.zfill(5), pl.col("id").str.slice(1).cast(pl.Int64)),
        (pl.col("id").str.slice(1).cast(pl.Int64), pl.col("id").str.slice(1).cast(pl.Float64)),
        (pl.col("id").str.slice(1).cast(pl.Int32), pl.col("id").str.slice(1) + ".0"),
        (pl.col("id").str.replace("p", "1."), pl.col("id").str.replace("p", "1.").cast(pl.Categorical)),
    ],
)
def test_identifiers_match_however_they_are_written(listed, recorded):
    found = built(patients=PATIENTS.with_columns(id=listed), visits=VISITS.with_columns(id=recorded))
    assert found.table.drop("id").rows() == CLEAN.drop("id").rows()


def test_unusable_records_are_counted_and_a_mistyped_year_closes_no_window():
    odd = [
        ("p1", "31/02/2020"),
        ("p1", None),
        ("p1", "1899-12-30"),
        ("p1", "2090-01-01"),
        ("p1", "2024-05-05"),
    ]
    odd += [(None, "2020-05-05"), ("x9", "2020-05-05"), ("n/a", "2020-05-05")]
    visits = pl.concat(
        [VISITS.cast({"on": pl.String}), pl.DataFrame(odd, ["id", "on"], orient="row")], how="diagonal"
    )
    found = built(visits=visits)
    assert found.table.rows() == CLEAN.rows() and found.as_of == VISITS["on"].max()
    assert "3 with no known patient, 2 with no readable date and 2 with an impossible date" in told(found)
    assert "1 more record" in told(found)


def test_a_date_long_after_the_last_record_is_told():
    assert "look absent" in told(built(as_of="2021-06-01")) and "look absent" not in told(
        built(as_of="2021-01-01")
    )


def test_the_flow_accounts_for_every_patient():
    more = pl.DataFrame(
        {"id": [None, "a", "b"], "start": [dt.date(2020, 1, 1), None, dt.date(2023, 1, 1)], "sex": "F"}
    )
    found = built(patients=pl.concat([PATIENTS, more]), recipe=changed(where="sex = 'f' and visits >= 0"))
    gone = {why: count for why, count, _ in found.steps}
    assert (
        gone["No identifier"]
        == gone["No possible start date"]
        == gone["The day of prediction has not come"]
        == 1
    )
    assert sum(gone.values()) == 153 - found.table.height
    assert found.table["id"].to_list() == CLEAN.filter(sex="F")["id"].to_list()


def test_kept_columns_stay_as_written(tmp_path):
    PATIENTS.with_columns(phone=pl.lit("+256700"), ward=pl.lit("007")).write_csv(tmp_path / "patients.csv")
    VISITS.write_csv(tmp_path / "visits.csv")
    assert built(tmp_path, recipe=changed(keep=["Phone", "ward"])).table.row(0)[1:3] == ("+256700", "007")


def test_a_later_export_is_read_as_training_was():
    coded = VISITS.with_columns(pl.col("weight").fill_null(999))
    trained = built(visits=coded, na="weight=999").recipe
    now = {"due": True, "as_of": "2020-07-01"}
    assert built(visits=coded, recipe=trained, **now).table.rows() == built(**now).table.rows()


def test_an_outcome_may_be_a_level():
    outcome = {"from": "visits", "first": "grade", "between": plain.WINDOW, "event": "HIGH"}
    grade = pl.when(pl.col("load") >= 1000).then(pl.lit("high")).when(pl.col("load") > 0).then(pl.lit("low"))
    visits = VISITS.with_columns(grade=grade.otherwise(pl.lit("Pending")))
    assert built(visits=visits, recipe=changed(outcome=outcome)).table.rows() == CLEAN.rows()
    with pytest.raises(InputError, match="Did you mean 'high'"):
        built(visits=visits, recipe=changed(outcome=outcome | {"event": "hihg"}))


LOW = pl.col("load") == 40


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"patients": pl.concat([PATIENTS, PATIENTS[3].with_columns(id=pl.lit("P3"))])}, "more than once"),
        ({"visits": VISITS.with_columns(id="HC-" + pl.col("id"))}, "look like 'HC-p"),
        ({"visits": VISITS.with_columns(on=pl.lit("01/02/2020"))}, "day-first or month-first"),
        ({"visits": VISITS.with_columns(on=pl.lit("soon"))}, "neither dates nor numbers"),
        ({"visits": VISITS.with_columns(on=43900)}, "Format them as dates"),
        ({"visits": VISITS.rename({"adherence": "adherance"})}, "Did you mean 'adherance'"),
        ({"visits": VISITS.with_columns(load=pl.when(LOW).then(pl.lit("fine")).otherwise("load"))}, "'fine'"),
        (
            {"visits": VISITS.with_columns(load=pl.when(LOW).then(pl.lit("<2000")).otherwise("load"))},
            "either side",
        ),
        (
            {
                "visits": VISITS.with_columns(
                    load=pl.when(~LOW).then("load"),
                    note=pl.when(LOW | pl.col("load").is_null()).then(pl.lit("TND")),
                )
            },
            "is empty where 'note' says",
        ),
        ({"as_of": "2019-01-01"}, "has not come"),
    ],
)
def test_what_would_give_a_wrong_table_is_a_question(tables, words):
    with pytest.raises(InputError, match=words):
        built(**tables)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"predict_after": 61}, "must begin after predict_after"),
        ({"predict_afte": 6}, "Did you mean 'predict_after'"),
        ({"predictors": {"a": {"from": "visit", "last": "weight"}}}, "Did you mean 'visits'"),
        ({"predictors": {"a": {"from": "visits", "latest": "weight"}}}, "Did you mean 'last'"),
        ({"predictors": {"a": {"from": "visits", "mean": "adherence"}}}, "is text"),
        ({"predictors": {"a": {"from": "visits", "min": "weight", "max": "weight"}}}, "just one of"),
        ({"predictors": {"a": "sex"}}, "write it like"),
        ({"predictors": {"a": {"value": "weight"}}}, "no column 'weight'"),
        ({"predictors": {"outcome": {"value": "sex"}}}, "rename"),
        ({"start": None, "predictors": {"a": {"value": "sex"}}}, "needs `start`"),
        ({"outcome": {}}, "no outcome yet"),
        ({"outcome": {"from": "visits", "any": "sex = 'F'", "until": "400"}}, "does not say when"),
    ],
)
def test_a_faulty_recipe_is_explained(changes, words):
    with pytest.raises(InputError, match=words):
        built(recipe=changed(**changes))


def test_a_misspelt_level_is_told():
    recipe = changed(predictors={"a": {"from": "visits", "count": "adherence = 'por'"}})
    assert "Did you mean 'Poor'" in told(built(recipe=recipe))


def test_a_draft_runs_once_its_outcome_is_filled_in(tmp_path, capsys):
    export, recipe = str(shared("reference/records/clinic.xlsx")), tmp_path / "recipe.toml"
    assert run(["cohort", export, "--draft", str(recipe)]) == 0
    head, outcome = recipe.read_text().split("# [outcome]")
    guess = tomllib.loads(head)
    assert (guess["id"], guess["patients"], guess["start"]) == ("Clinic No", "Patients", "ARTStartDate")
    assert guess["records"] == {"Visits": "Visit Date", "Results": "Viral Load Date"}
    assert "status" not in guess["predictors"]
    recipe.write_text(head + "[outcome]" + re.sub(r"(?m)^# ", "", outcome))
    assert run(["cohort", export, "--recipe", str(recipe), "--out", str(tmp_path / "a.parquet")]) == 0
    assert 0.1 < pl.read_parquet(tmp_path / "a.parquet")["outcome"].mean() < 0.3
    assert run(["cohort", export, "--draft", str(recipe)]) == 2 and "already there" in capsys.readouterr().err


def test_the_table_is_never_written_over_one_of_the_export(tmp_path, capsys):
    PATIENTS.write_csv(tmp_path / "patients.csv")
    VISITS.write_csv(tmp_path / "visits.csv")
    (tmp_path / "r.toml").write_text(tomli_w.dumps(plain.recipe()))
    command = ["cohort", str(tmp_path), "--recipe", str(tmp_path / "r.toml"), "--out"]
    assert run([*command, str(tmp_path / "visits.csv")]) == 2 and "overwrite" in capsys.readouterr().err
    assert run([*command, str(tmp_path / "cohort.csv")]) == run([*command, str(tmp_path / "cohort.csv")]) == 0
