"""The two papers' own figures, and what their methods do at the edges."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import oddsmith as om
from oddsmith.datasets.severity import TABLE_5
from oddsmith.methods.catalogue import METHODS
from oddsmith.methods.comparators import boosting
from oddsmith.methods.weighted import SCORES, attribute_weights, move, moved
from tests.simulated import counted, noise, patients


def fitted(estimator, table):
    model = estimator.fit(table.drop("y"), table["y"])
    return model, model.predict_proba(table.drop("y"))[:, 1], " ".join(model.details_.notes)


def crossed(*tables):
    """Columns that are independent given the outcome, each with the proportions of one table."""
    parts = [table.rename({"x": f"x{at}"}) for at, table in enumerate(tables)]
    return pl.concat(parts, how="align_inner")


@pytest.mark.parametrize(
    ("coefficient", "weight", "published"),
    [(-0.751, 1.84, -1.36), (-0.751, 0.86, -0.901), (0.262, 1.84, 0.871), (0.262, 0.86, 0.412)],
)
def test_table_3(coefficient, weight, published):
    assert moved(np.array(coefficient), move(weight)) == approx(published, abs=1e-3)


def test_weights_from_the_counts_of_table_5():
    tables = [
        np.array(list(TABLE_5[name].values()), float) for name in ("indication", "sex", "drug", "frequency")
    ]
    scores = {name: np.array([score(table) for table in tables]) for name, score in SCORES.items()}
    assert scores["chi2"] == approx([82.351, 37.255, 920.964, 818.263], abs=5e-4)
    assert scores["ig"] == approx([0.002840, 0.001326, 0.032287, 0.028626], abs=5e-7)
    assert attribute_weights(scores["chi2"]) == approx([0.1772, 0.0802, 1.9818, 1.7608], abs=5e-5)
    assert attribute_weights(scores["ig"]) == approx([0.1745, 0.0815, 1.9845, 1.7595], abs=5e-5)
    assert attribute_weights(scores["kl"]) == approx([0.8635, 0.2596, 1.3210, 1.5560], abs=5e-5)


def test_the_rule_moves_each_coefficient_by_its_log_weight_and_leaves_the_intercept():
    table = patients(900).select("stage", "smoker", "y")
    plain = fitted(om.LogisticModel(), table)[0]
    model = fitted(om.AttributeWeightedLogistic(recalibrate=False), table)[0]
    moves = np.abs(np.log([model.weights_[name] for name in plain.summary()["column"][1:]]))
    assert model.coef_ == approx(plain.coef_ + np.sign(plain.coef_) * moves)
    assert model.intercept_ == approx(plain.intercept_)
    assert model.summary()["se"].is_null().all()


def test_a_standardized_number_moves_per_standard_deviation():
    table = patients(900).select("age", "smoker", "y")
    plain, sd = fitted(om.LogisticModel(), table)[0], table["age"].std()
    model = fitted(om.AttributeWeightedLogistic(continuous="standardized", recalibrate=False), table)[0]
    assert (model.coef_[0, 0] - plain.coef_[0, 0]) * sd == approx(abs(np.log(model.weights_["age"])))


@pytest.mark.parametrize("estimator", [om.AttributeWeightedLogistic(balance=True), om.NaiveBayes()])
def test_recalibrated_risks_average_to_the_event_rate(estimator):
    table = patients(900)
    assert fitted(estimator, table)[1].mean() == approx(table["y"].mean(), abs=1e-6)


@pytest.mark.parametrize("estimator", [om.AttributeWeightedLogistic(), om.NaiveBayes()])
def test_no_cut_found_leaves_the_base_rate(estimator):
    table = patients().select("noise", "y")
    _, risks, notes = fitted(estimator, table)
    assert risks == approx(table["y"].mean())
    assert "no cut in noise" in notes and "base rate" in notes


def test_one_attribute():
    _, risks, notes = fitted(om.AttributeWeightedLogistic(recalibrate=False), counted(a=(30, 10), b=(10, 40)))
    assert np.unique(risks) == approx([0.25, 0.8])
    assert "one attribute" in notes


def test_every_weight_equal():
    table = crossed(*[counted(a=(6, 2), b=(3, 7))] * 2)
    model, risks, notes = fitted(om.AttributeWeightedLogistic(recalibrate=False), table)
    assert model.weights_ == approx({"x0": 1, "x1": 1})
    assert risks == approx(fitted(om.LogisticModel(), table)[1])
    assert "same weight" in notes


def test_a_weight_of_zero():
    table = crossed(counted(a=(6, 2), b=(3, 7)), counted(c=(4, 4), d=(5, 5)))
    model, _, notes = fitted(om.AttributeWeightedLogistic(recalibrate=False), table)
    assert model.weights_ == approx({"x0": 2, "x1": 0})
    assert model.coef_[0, 1] == approx(0, abs=1e-8)
    assert "weight of zero, and so no move: x1" in notes


@pytest.mark.parametrize("stop", ["balanced_accuracy", "p", "aic"])
def test_every_term_eliminated(stop):
    table = crossed(*[counted(c=(4, 4), d=(5, 5))] * 2)
    model, risks, notes = fitted(om.StepwiseLogistic(stop=stop), table)
    assert (model.selected_, risks) == ([], approx(0.5))
    assert "Every term was eliminated" in notes


def test_kept_terms_stay_and_collinear_ones_go():
    table = patients(900).with_columns(twin=pl.col("age") + pl.int_range(pl.len()) % 2)
    model = fitted(om.StepwiseLogistic(keep=["noise", "age"], stop="p"), table)[0]
    assert model.selected_ == ["age", "dose", "stage", "smoker", "noise"]
    assert [row.column for row in model.details_.collinearity if row.dropped] == ["twin"]


def test_elimination_by_column_removes_single_dummies():
    model = fitted(om.StepwiseLogistic(unit="column", stop="p"), counted(a=(90, 30), b=(60, 20), c=(20, 60)))[
        0
    ]
    assert model.summary()["level"].to_list() == [None, "c"]


def test_separation_partway_along_the_path():
    table = patients()
    first_non_event = table["y"].arg_min()
    table = table.with_columns(
        rare=pl.when(pl.int_range(pl.len()) == first_non_event).then(pl.lit("b")).otherwise(pl.lit("a"))
    )
    model, risks, notes = fitted(om.StepwiseLogistic(stop="p"), table)
    assert "rare" not in model.selected_
    assert risks == approx(fitted(om.LogisticModel(), table.select(*model.selected_, "y"))[1], abs=1e-7)
    assert "separated in larger models" in notes


def test_a_level_seen_in_one_fold_only():
    stage = pl.when(pl.int_range(pl.len()) == 0).then(pl.lit("unique")).otherwise("stage")
    results = om.fit(patients().with_columns(stage=stage), "y", compare="papers", bootstrap=20).results
    assert [run.failed for run in results.resamples] == [0] * 6
    assert all(metrics["auc"].estimate > 0.6 for metrics in results.validation.values())


def test_a_band_includes_its_lower_edge():
    table = counted(**{"9": (30, 10), "10": (20, 20), "19": (20, 20), "20": (10, 30)}).cast(pl.Int64)
    model = fitted(om.LogisticModel(bands={"x": [10, 20]}), table)[0]
    assert model.predict_proba(pl.DataFrame({"x": [9.99, 10, 19.99, 20]}))[:, 1] == approx(
        [0.25, 0.5, 0.5, 0.75]
    )


@pytest.mark.parametrize("method", [name for name in METHODS if name != "forest-tuned"])
def test_pure_noise_is_not_learned(method, monkeypatch):
    """The tuned forest is too slow for here; benchmarks/accuracy.py runs every method in ten folds."""
    monkeypatch.setattr(boosting, "BOOSTING_ROUNDS", boosting.BOOSTING_ROUNDS[:4])
    studies = [om.fit(noise(400, 30, seed), "y", compare=method, folds=2, bootstrap=0) for seed in range(4)]
    assert np.mean([study.results.validation[method]["auc"].estimate for study in studies]) < 0.54


def test_a_number_with_two_values_stays_in_the_weighted_model():
    rows = patients().select("age", "y", flag=(pl.col("noise") > 0).cast(int))
    assert set(om.AttributeWeightedLogistic().fit(rows.drop("y"), rows["y"]).weights_) == {"age", "flag"}


def test_a_screened_predictor_returns_if_the_full_model_needs_it():
    rng = np.random.default_rng(0)
    before = rng.normal(size=2000)
    X = pl.DataFrame({"before": before, "after": before + 0.1 * (change := rng.normal(size=2000))})
    y = rng.logistic(size=2000) < 2 * change
    assert om.StepwiseLogistic().fit(X, y).selected_ == ["before", "after"]
    assert len(om.StepwiseLogistic(stop="p").fit(X, y).selected_) < 2
