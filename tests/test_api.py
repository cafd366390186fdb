import inspect
import json
import pickle
import re
import threading
import zipfile

import pandas as pd
import polars as pl
import pytest

import oddsmith as om
from oddsmith.model.predict_options import PredictOptions
from oddsmith.study.options import ExternalOptions, StudyOptions
from tests.simulated import patients

QUICK = {"compare": "none", "bootstrap": 0}


@pytest.fixture(scope="module")
def study():
    return om.fit(patients().with_columns(name=pl.format("Secret {}", pl.int_range(400))), "y", **QUICK)


@pytest.mark.parametrize(
    ("function", "options"),
    [(om.fit, StudyOptions), (om.validate, ExternalOptions), (om.Model.predict, PredictOptions)],
)
def test_every_option_is_a_named_and_documented_parameter(function, options):
    parameters = inspect.signature(function).parameters
    assert set(options.model_fields) <= set(parameters)
    assert all(f"\n{name}\n    " in function.__doc__ for name in options.model_fields)


def test_a_misspelt_parameter_is_refused(study, tmp_path):
    for call, meant in [
        (lambda: om.fit(patients(), "y", fold=3), "folds"),
        (lambda: om.validate(study.model, patients(), updat="slope"), "update"),
        (lambda: study.predict(patients(), explian=True), "explain"),
        (lambda: study.save(tmp_path, doc=True), "docx"),
    ]:
        with pytest.raises(om.InputError, match=f"Did you mean '{meant}'"):
            call()


def test_estimators_document_their_parameters():
    for estimator in (
        om.LogisticModel,
        om.FirthLogistic,
        om.StepwiseLogistic,
        om.NaiveBayes,
        om.MDLDiscretizer,
    ):
        assert all(re.search(rf"(?m)^ *{name}\n", estimator.__doc__) for name in estimator().get_params())


def test_predict_keeps_a_named_index(study):
    rows = pd.DataFrame(patients(3).to_dict(as_series=False), pd.Index(["a", "b", "c"], name="mrn"))
    assert study.predict(rows)["mrn"].to_list() == ["a", "b", "c"]
    assert study.predict(rows.reset_index(drop=True)).columns[0] == "age"


def test_a_pickled_study_holds_no_patient_rows(study):
    stored = pickle.dumps(study)
    assert b"Secret" not in stored and b"polars" not in stored
    assert pickle.loads(stored).predict(patients(3)).equals(study.predict(patients(3)))


def test_one_job_starts_no_thread(tmp_path, monkeypatch):
    patients(20_000).write_csv(tmp_path / "a.csv")
    monkeypatch.setattr(threading.Thread, "start", lambda self: pytest.fail("A thread was started."))
    om.fit(tmp_path / "a.csv", "y", jobs=1, bootstrap=20)
    om.LogisticModel(n_jobs=1).fit(patients(200_000).drop("y"), patients(200_000)["y"])


def test_the_methods_text_says_what_was_run(monkeypatch):
    monkeypatch.setattr("oddsmith.encoding.imputation.MOST_STACKED_ROWS", 1)
    assert "imputed 5 times" in om.fit(patients(gaps=0.1), "y", missing="impute", **QUICK).html()


def test_findings_are_data_and_reports_hold_no_flags(cli, tmp_path):
    rows = patients(150).with_columns(race=pl.int_range(150) % 4 + 1, twin=pl.col("y"), id=pl.int_range(150))
    rows.write_csv(tmp_path / "a.csv")
    code, out, _ = cli("check", tmp_path / "a.csv", "--outcome", "y", "--json")
    found = json.loads(out)
    assert code == 2 and {"name": "y", "role": "outcome", "kind": "category"} in found["columns"]
    [stop] = [finding for finding in found["findings"] if finding["severity"] == "stop"]
    assert (stop["code"], stop["column"], stop["choices"][0]["options"]) == (
        "leak",
        "twin",
        {"exclude": ["twin"]},
    )

    study = om.fit(
        rows,
        "y",
        compare="weighted-chi2,stepwise,naive-bayes",
        folds=2,
        bootstrap=0,
        **stop["choices"][0]["options"],
    )
    study.save(tmp_path / "out", docx=True)
    assert any(finding.choices for finding in study.results.findings)
    word = zipfile.ZipFile(tmp_path / "out/report.docx").read("word/document.xml").decode()
    assert not re.search(r"--[a-z]", re.sub(r"(?s)<style.*?</style>|<[^>]*>", " ", study.html() + word))
