import datetime as dt
import json
import tomllib

import numpy as np
import openpyxl
import polars as pl
import pytest

import oddsmith as om
from oddsmith.cli import run
from oddsmith.datasets import clinic_export
from oddsmith.records.api import cohort
from oddsmith.tables.write import write_sheets

pytestmark = pytest.mark.filterwarnings("ignore::oddsmith.errors.OddsmithWarning")
RECIPE = tomllib.loads("""
id = "Clinic No"
patients = "Patients"
start = "ART Start Date"
predict_after = 100
keep = ["Facility"]
records = { Visits = "Visit Date", Results = "Viral Load Date" }
outcome = { from = "Results", first = "Result", between = [150, 270], at_least = 1000 }
[predictors]
sex = { value = "Sex" }
adherence = { from = "Visits", last = "Adherence" }
weight_change = { from = "Visits", change = "Weight" }
""")
QUICK = {"model": "logistic", "compare": "none", "bootstrap": 0, "folds": 3}
THEN, NOW = clinic_export(1500, as_of=dt.date(2023, 12, 31)), clinic_export(1500)


@pytest.fixture(scope="module")
def study():
    return om.fit(THEN, recipe=RECIPE, sites="Facility", **QUICK)


def test_a_fit_is_that_of_the_built_table_and_tells_its_history(study):
    table = cohort(THEN, RECIPE)
    plain = om.fit(table.drop("Clinic No", "Facility"), "outcome", **QUICK)
    assert study.model.terms == plain.model.terms
    first, *steps = study.results.cohort_flow.steps
    assert first.remaining == THEN["Patients"].height == table.height + sum(step.removed for step in steps)
    page = study.html()
    assert "100 days after each patient" in page and "window is still open" in page
    assert study.results.data.simulated and len(study.results.sites) == 4
    assert "SIM/" not in page + study.results.to_json() + study.model.to_json()
    with pytest.raises(om.InputError, match="only carries 'Facility' along"):
        om.fit(THEN, recipe=RECIPE, predictors="facility,sex", **QUICK)


def test_a_study_of_a_folder_repeats_from_its_own_file(study, tmp_path):
    (tmp_path / "export").mkdir()
    for name, table in THEN.items():
        table.write_csv(tmp_path / "export" / f"{name.lower()}.csv")
    om.fit(tmp_path / "export", recipe=RECIPE, as_of="2023-12-31", **QUICK).save(tmp_path / "out")
    again = om.fit(study=tmp_path / "out" / "study.toml")
    assert again.model == om.load_model(tmp_path / "out") and again.model.intercept == study.model.intercept


def test_a_patients_risk_when_due_is_their_risk_in_training(study):
    due = study.predict(THEN, as_of="2023-01-15")
    both = due.join(study.predict(cohort(THEN, RECIPE)), on="Clinic No")
    assert both.height > 50 and both["risk"].equals(both["risk_right"])


def test_the_monthly_list(study, tmp_path, capsys):
    study.save(tmp_path)
    write_sheets(NOW, tmp_path / "now.xlsx")
    command = ["predict", str(tmp_path), str(tmp_path / "now.xlsx"), "--top", "3", "--by", "facility"]
    assert run([*command, "--columns", "Clinic No,Birth Date", "--out", str(tmp_path / "list.xlsx")]) == 0
    book, due = openpyxl.load_workbook(tmp_path / "list.xlsx"), study.predict(NOW)
    assert book.sheetnames == sorted(set(due["Facility"]))
    for sheet in book:
        best = due.filter(Facility=sheet.title).sort(
            "risk", descending=True, nulls_last=True, maintain_order=True
        )
        heading, *rows = sheet.values
        assert heading[:3] == ("Clinic No", "Birth Date", "Risk of Result ≥ 1000 on days 150 to 270")
        assert [row[0] for row in rows[:3]] == best["Clinic No"][:3].to_list()
    write_sheets(
        {"Encounters" if n == "Visits" else n: t.head(9) for n, t in NOW.items()}, tmp_path / "now.xlsx"
    )
    assert run(command) == 2 and "no table 'Visits'" in capsys.readouterr().err
    with pytest.raises(om.InputError, match=r"no column 'Weight'.*Did you mean 'Weight kg'"):
        study.predict(NOW | {"Visits": NOW["Visits"].rename({"Weight": "Weight kg"})})


def test_validation_takes_only_those_who_started_since_training(study):
    results = om.validate(study.model, NOW, every="quarter", hide_counts_under=0).results
    later = set(cohort(NOW, RECIPE)["Clinic No"]) - set(cohort(THEN, RECIPE)["Clinic No"])
    assert results.data.rows_read == len(later) == sum(period.rows for period in results.drift.periods)
    assert results.drift.periods[-1].level == "2025 Q2" and not results.subgroups


def test_drift_reaches_the_verdict_and_the_report():
    rng = np.random.default_rng(1)
    x, day = rng.normal(size=6000), rng.integers(0, 730, 6000)
    seen = pl.Series(day + 19358, dtype=pl.Int32).cast(pl.Date).set(pl.Series(day == 0), None)
    table = pl.DataFrame(
        {"x": x, "seen": seen, "y": rng.logistic(size=6000) < 1.5 * x - 1 + (day - 365) / 500}
    )
    model = om.fit(table[:3000].drop("seen"), "y", **QUICK).model
    tested = om.validate(model, table[3000:], time="Seen", every="month")
    assert tested.results.verdict.tone != "good" and "rose from 2023-01 to 2024-12" in repr(tested)
    assert "Is it still working?" in tested.html() and "drift_auc" in tested.figures()
    hidden = json.loads(om.validate(model, table[3000:], time="seen", hide_counts_under=9).results.to_json())
    assert hidden["drift"]["undated"] is None and all(p["rows"] % 5 == 0 for p in hidden["drift"]["periods"])
    with pytest.raises(om.InputError, match="must hold dates"):
        om.validate(model, table[3000:], time="x")


def test_expressions_may_read_the_patients_own_columns():
    size = THEN["Patients"].height
    more = {"Old score": np.arange(size) % 7, "drawn": 1 + np.arange(size) % 3, "ward": np.arange(size) % 4}
    export = THEN | {"Patients": THEN["Patients"].with_columns(**more)}
    design = {"where": "ward > 0", "derive": {"w": "1 / drawn"}, "weights": "w", "against": '"Old score" + 1'}
    found = om.fit(export, recipe=RECIPE, **design, **QUICK)
    table = cohort(export, RECIPE | {"keep": list(more)})
    plain = om.fit(table, "outcome", predictors=list(RECIPE["predictors"]), **design, **QUICK)
    assert found.model.terms == plain.model.terms
    assert found.results.against.auc_difference == plain.results.against.auc_difference
    tested = om.validate(found.model, export, since="2023-01-01", where="ward > 0", against="Old score")
    assert tested.results.data.rows_filtered and tested.results.against.columns == ("Old score",)


def test_a_column_that_is_only_carried_along_is_no_predictor_under_another_name():
    derive = {"first": "Facility = 'Hillside Hospital'", "again": "not first"}
    assert om.fit(THEN, recipe=RECIPE, derive=derive, **QUICK).results.predictors == [*RECIPE["predictors"]]


def test_an_updated_model_is_not_tested_on_the_patients_that_updated_it(study):
    updated = om.validate(study.model, NOW, update="intercept").updated_model
    with pytest.raises(om.InputError, match="Started before"):
        om.validate(updated, NOW)
