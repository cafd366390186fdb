import json

import numpy as np
import polars as pl
import pytest
from pytest import approx

import oddsmith as om
from tests.reference import answers, table
from tests.simulated import patients


@pytest.fixture(scope="module")
def model():
    return om.fit(patients(1500, gaps=0.1), "y", model="logistic", compare="none", bootstrap=0).model


def sicker():
    rows = patients(2000, 1, 0.1)
    return rows.filter((pl.col("y") == 1) | (pl.int_range(pl.len()) % 3 == 0))


def test_the_command_agrees_with_r_on_held_out_rows(cli, tmp_path):
    rows, r = table("actg175"), answers("actg175")["holdout"]
    tested = np.isin(np.arange(1, len(rows) + 1) % 10, [0, 3, 7])
    om.fit(rows.filter(~tested), "y", model="logistic", compare="none", bootstrap=0).save(tmp_path / "fit")
    rows.filter(tested).write_csv(tmp_path / "new.csv")
    assert (
        cli("validate", tmp_path / "fit/model.json", tmp_path / "new.csv", "--out", tmp_path / "out").code
        == 0
    )
    ours = json.loads((tmp_path / "out/results.json").read_text())["validation"]["logistic"]
    assert list(ours["auc"].values()) == approx([r["roc"][key] for key in ("auc", "low", "high")], abs=1e-6)
    for name in ("brier", "calibration_slope", "calibration_intercept"):
        assert ours[name]["estimate"] == approx(r[name], abs=1e-6)


@pytest.mark.parametrize("kind", ["intercept", "slope"])
def test_an_update_recalibrates_and_flags_the_same_patients(model, kind, tmp_path):
    rows, study = sicker(), om.validate(model, sicker(), update=kind)
    assert study.results.verdict.tone == "bad"
    study.save(tmp_path)
    updated = om.load_model(tmp_path)
    after = om.validate(updated, rows).results.validation["logistic"]
    assert after["observed_expected"].estimate == approx(1, abs=1e-6)
    assert (after["calibration_slope"].estimate == approx(1, abs=1e-6)) == (kind == "slope")
    assert updated.predict(rows)["predicted"].equals(model.predict(rows)["predicted"])


def test_shifts_and_unscored_rows_are_reported(model):
    row = pl.int_range(pl.len())
    rows = patients(500, 2).with_columns(
        pl.col("age") + 6, stage=pl.when(row < 40).then(pl.lit("x")).otherwise("stage")
    )
    results = om.validate(model, rows, subgroups="smoker").results
    assert results.unscored == {"stage: unseen level": 40}
    assert sum(group.rows for group in results.subgroups) == results.data.rows_used == 460
    [age] = [shift for shift in results.shifts if shift.column == "age"]
    assert age.new == approx(rows["age"][40:].mean())
    assert age.standardized == approx(6 / 12, abs=0.15)
