import json

import numpy as np
import polars as pl
import pytest
from pytest import approx

import oddsmith as om
from oddsmith.datasets.severity import TABLE_5, severity_cohort
from oddsmith.datasets.viral_load import viral_load_cohort
from tests.simulated import patients


def test_the_simulated_severity_cohort_has_the_papers_margins():
    cohort = severity_cohort()
    assert (len(cohort), cohort["severe"].sum()) == (20_576, 11_956)
    for column, table in TABLE_5.items():
        for level, counts in table.items():
            assert (cohort[column] == level).mean() == approx(sum(counts) / 20_576, abs=0.012)


def test_simulated_visits_depend_on_the_month_before():
    lost = viral_load_cohort().select(pl.col("month_5", "month_6") == "Lost to Follow up").to_numpy()
    assert np.corrcoef(lost.T)[0, 1] > 0.9


def test_severity_on_a_simulated_cohort(cli, tmp_path):
    code, out, _ = cli(
        "reproduce", "severity", "--rows", 1200, "--repeats", 2, "--skip-tuning", "--out", tmp_path
    )
    results = json.loads((tmp_path / "results.json").read_text())
    assert code == 0 and results["data"]["simulated"]
    assert "simulated" in out.lower() and "simulated" in (tmp_path / "report.html").read_text().lower()
    assert list(results["short_names"].values()) == ["LR", "LRCS", "LRIG", "LRKL", "DT", "RF", "SVM"]
    assert results["training_per_class"] == round((1200 - results["data"]["events"]) * 7000 / 8620)
    for repeat in zip(*results["weights"].values(), strict=True):
        weights = [weight for weight in repeat if weight is not None]
        assert np.mean(weights) == approx(1)


def test_severity_on_a_users_file_with_both_grid_searches():
    results = om.reproduce("severity", patients(), outcome="y", repeats=1, jobs=1).results
    assert not results.data.simulated
    for name in ("forest-tuned", "svm-tuned"):
        [tuning] = results.tuning[name]
        assert tuning.chosen == tuning.settings[np.argmin(tuning.log_loss)]
        assert results.validation[name]["auc"].estimate > 0.6


def test_viral_load_finds_the_papers_columns_in_a_users_file(tmp_path):
    viral_load_cohort(900).write_csv(tmp_path / "clinic.csv")
    results = om.reproduce("viral-load", tmp_path / "clinic.csv").results
    assert (results.data.event, results.data.simulated) == ("Non-Suppressed", False)
    assert [row.level for row in results.table_one if row.column == "Age"][1] == "10 to under 20"
    assert any(row.dropped for row in results.arms[1].collinearity)
    assert results.arms[0].cross_validation["logistic"] == results.arms[1].cross_validation["logistic"]


def test_a_protocol_names_the_outcome_that_it_lacks():
    with pytest.raises(om.InputError, match="--outcome"):
        om.reproduce("viral-load", patients())
