import json
import subprocess
import sys

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import oddsmith as om
from oddsmith.datasets import demo
from oddsmith.methods.catalogue import SAVED_MODELS
from oddsmith.methods.options import MethodOptions
from tests.simulated import patients

QUICK = ("--compare", "none", "--bootstrap", "0")
FILES = ["model.json", "report.html", "results.json", "study.toml"]


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    patients(gaps=0.1).write_csv("clinic.csv")
    return tmp_path / "clinic.csv"


def contents(folder):
    return {path.name: path.read_bytes() for path in sorted(folder.iterdir())}


def test_demo_writes_the_documented_results_without_scikit_learn(tmp_path):
    script = "import sys; from oddsmith.cli import run; run(['demo']); assert 'sklearn' not in sys.modules"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert "disease progression" in done.stdout
    assert list(contents(tmp_path / "oddsmith-demo")) == FILES
    results = json.loads((tmp_path / "oddsmith-demo/results.json").read_text())
    trial = pl.read_csv(demo.PATH)["progressed"]
    counts = {"rows_read": 2139, "rows_used": trial.count(), "events": (trial == "yes").sum(), "event": "yes"}
    assert counts.items() <= results["data"].items()
    assert list(results["validation"]) == ["smooth", "logistic", "weighted-chi2", "stepwise", "naive-bayes"]
    names = (
        "auc brier log_loss calibration_slope calibration_intercept accuracy balanced_accuracy sensitivity"
    )
    for metrics in results["validation"].values():
        for name in [*names.split(), "specificity", "precision", "f_score"]:
            assert metrics[name]["low"] < metrics[name]["estimate"] < metrics[name]["high"]
    assert set(results["optimism"]) == {"auc", "brier", "calibration_slope"}


@pytest.mark.parametrize(
    "options",
    [
        "--bootstrap 10 --seed 4 --reference stage=late --per age=5 --labels age=Age --threshold recall=0.9",
        "--model stepwise --max-vif inf --stop aic --keep noise --unit column --bands age=40,60 --bootstrap 0",
        "--model weighted-kl --no-recalibrate --balance --continuous standardized --bootstrap 0 --compare none",
        "--model smooth --missing impute --imputations 5 --interactions age:smoker --bootstrap 2 --folds 2",
    ],
)
def test_a_study_file_repeats_the_study(cli, data, options):
    assert cli("fit", data, "--outcome", "y", "--out", "first", *options.split()).code == 0
    assert cli("fit", "--study", "first/study.toml", "--out", "again").code == 0
    assert contents(data.with_name("first")) == contents(data.with_name("again"))


def test_every_method_option_is_a_flag(cli):
    shown = "".join(cli("fit", "--help").out.split())
    assert all("--" + name.replace("_", "-") in shown for name in MethodOptions.model_fields)


@pytest.mark.parametrize("model", SAVED_MODELS)
@settings(max_examples=3)
@given(seed=st.integers(0, 10_000), missing=st.sampled_from(["indicator", "impute", "complete-case"]))
def test_save_then_load_changes_no_risk(model, seed, missing, tmp_path_factory):
    rows, path = patients(300, seed, 0.1), tmp_path_factory.mktemp("saved") / "model.json"
    study = om.fit(
        rows, "y", model=model, missing=missing, imputations=3, compare="none", bootstrap=0, folds=2
    )
    study.model.save(path)
    assert om.load_model(path).predict(rows).equals(study.predict(rows))


def test_csv_parquet_and_frames_give_the_estimators_risks(data):
    import pandas as pd

    rows = patients(gaps=0.1)
    rows.write_parquet("clinic.parquet")
    expected = om.SmoothLogistic().fit(rows.drop("y"), rows["y"]).predict_proba(rows.drop("y"))[:, 1]
    for source in (data, "clinic.parquet", rows, pd.read_csv(data)):
        assert om.fit(source, "y", compare="none", bootstrap=0).predict(source)["risk"].to_numpy() == approx(
            expected
        )


def test_complete_case_drops_and_counts():
    rows = patients(gaps=0.1)
    found = om.fit(rows, "y", missing="complete-case", compare="none", bootstrap=0).results.data
    assert (found.rows_used, found.rows_dropped) == (len(rows.drop_nulls()), 400 - len(rows.drop_nulls()))


@pytest.mark.parametrize(
    ("change", "arguments", "expected"),
    [
        (None, "nowhere.csv --outcome y", ["nowhere.csv"]),
        (None, "clinic.csv --outcome smokr", ["'smokr'", "Did you mean 'smoker'"]),
        (None, "clinic.csv", ["--outcome"]),
        (None, "clinic.csv --outcome stage", ["'stage'", "--event"]),
        (None, "clinic.csv --outcome y --model forest", ["--compare forest"]),
        (None, "clinic.csv --outcome y --model laso", ["Did you mean 'lasso'"]),
        (None, "clinic.csv --outcome y --reference stage=lat", ["Did you mean 'late'"]),
        (None, "clinic.csv --outcome y --threshold 20", ["--threshold", "0.2"]),
        (None, "clinic.csv --outcome y --bands age=50,40", ["--bands", "must rise"]),
        (None, "clinic.csv --outcome y --interactions age:sexx", ["--interactions", "age:sexx"]),
        (None, "clinic.csv --outcome y --time stage", ["'stage'", "dates"]),
        (None, "clinic.csv --outcome y --group dose", ["'dose'", "empty"]),
        (None, "clinic.csv --outcome y --subgroups age", ["--bands"]),
        (None, "--study clinic.csv", ["not a valid study file"]),
        (lambda t: t.clear(), "clinic.csv --outcome y", ["clinic.csv", "no rows"]),
        (lambda t: t.filter(y=1), "clinic.csv --outcome y", ["'y'", "one value"]),
        (
            lambda t: t.filter(pl.col("y").cum_sum() * pl.col("y") <= 6),
            "clinic.csv --outcome y",
            ["--folds 6"],
        ),
        (
            lambda t: t.with_columns(pl.col("age") / pl.col("y")),
            "clinic.csv --outcome y",
            ["'age'", "infini"],
        ),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(cli, data, change, arguments, expected):
    if change:
        change(patients()).write_csv(data)
    code, out, err = cli("fit", *arguments.split(), "--out", "out")
    assert (code, out, err.count("Error:")) == (2, "", 1)
    assert all(part in err for part in expected), err
    assert not data.with_name("out").exists()


@pytest.mark.parametrize("where", ["oddsmith.study.run.hold_out", "oddsmith.report.html.render"])
def test_an_interrupted_run_leaves_earlier_output_whole(cli, data, monkeypatch, where):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    cli("fit", data, "--outcome", "y", "--out", "out", *QUICK)
    before = contents(data.with_name("out"))
    monkeypatch.setattr(where, interrupt)
    assert cli("fit", data, "--outcome", "y", "--out", "out", "--exclude", "age", *QUICK).code == 130
    assert contents(data.with_name("out")) == before


def test_no_command_overwrites_its_input(cli, data):
    cli("fit", data, "--outcome", "y", "--out", "out", *QUICK)
    before = contents(data.with_name("out"))
    for arguments in (
        "fit --study out/study.toml --out out",
        "predict out/model.json clinic.csv --out clinic.csv",
        "predict out clinic.csv --out out/model.json",
        "export out/model.json --to sql --out out/model.json",
        "validate out/model.json clinic.csv --update slope --out out",
    ):
        assert cli(*arguments.split()).code == 2, arguments
    assert contents(data.with_name("out")) == before
    assert pl.read_csv(data).equals(patients(gaps=0.1))


def test_sample_size(cli):
    code, out, _ = cli("sample-size", "--parameters", 9, "--prevalence", 0.3122, "--r2", 0.1619)
    assert code == 0 and "454" in out
