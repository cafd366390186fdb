"""The default model, on simulated tables whose truth is known."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

import oddsmith as om
from oddsmith.encoding import numbers, smooth_layout
from oddsmith.encoding.columns import Categorical, Numeric
from oddsmith.encoding.frame import Frame
from oddsmith.methods.options import MethodOptions
from oddsmith.methods.recipe import fit_recipe
from oddsmith.methods.training import Training
from oddsmith.numerics.link import expit
from tests.methods.test_properties import risks, train
from tests.outside import shared
from tests.simulated import patients


def fitted(table, **options):
    training = train(table, **options)
    fit = fit_recipe("smooth", training)
    return fit, expit(fit.log_odds(training.frame))


def test_a_skewed_lab_gets_its_true_risks():
    table = pl.read_csv(shared("faults/verdict/heavy.csv"))
    model = om.SmoothLogistic().fit(table.drop("y"), table["y"])
    found = [
        model.predict_proba(table.drop("y").with_columns(viral_load=v))[:, 1].mean() for v in (20, 1e3, 1e5)
    ]
    assert_allclose(found, [0.04, 0.20, 0.65], atol=0.06)


def test_a_u_shape_is_calibrated_at_both_ends():
    table = pl.read_csv(shared("faults/verdict/ushape.csv")).rename({"died": "y"}).sort("sodium")
    fit, risk = fitted(table)
    assert "rises and falls along sodium," in fit.details.notes[0]
    for rows in np.array_split(np.arange(len(table)), 10):
        assert abs((table["y"].to_numpy() - risk)[rows].sum()) < 3 * np.sqrt(risk[rows] @ (1 - risk[rows]))


def test_every_way_of_holding_the_columns_gives_one_model(monkeypatch):
    rng = np.random.default_rng(0)
    flags = np.where(rng.random((45, 900)) < 0.02, np.nan, rng.random((45, 900)) < 0.04)
    table = patients(900, gaps=0.1).with_columns(
        *(pl.Series(f"dx{at}", 3 - 2 * own, nan_to_null=True) for at, own in enumerate(flags[5:])),
        *(pl.Series(f"rx{at}", own, nan_to_null=True).cast(pl.String) for at, own in enumerate(flags[:5])),
        tick=pl.when(pl.Series(rng.random(900) < 0.05)).then(pl.lit("Y")),
        code=pl.Series(rng.integers(60, size=900)).cast(pl.String),
    )

    def answer(**limits):
        for name, value in limits.items():
            monkeypatch.setattr(numbers if hasattr(numbers, name) else smooth_layout, name, value)
        fit, risk = fitted(table, weights=np.arange(900) % 3)
        return [*risk, *(figure for row in fit.details.coefficients[1:] for figure in (row.estimate, row.se))]

    as_usual, all_sparse = answer(), answer(DENSE_DUMMY_CELLS=0, MOST_DUMMY_CELLS=0)
    joint_codes, dense = answer(FEWEST_RARE_FLAGS=99, LONG_CATEGORY=99), answer(DENSE_DUMMY_CELLS=1e9)
    assert_allclose([as_usual, all_sparse, joint_codes], [dense] * 3, atol=1e-8)


def test_the_saved_terms_are_the_fit_and_the_odds_ratios_are_theirs():
    table = patients(1500, gaps=0.1).with_columns(pl.col("dose") ** 3, grade=pl.int_range(1500) % 4)
    model = om.SmoothLogistic().fit(X := table.drop("y"), table["y"])
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(table["y"].mean(), abs=1e-4)
    rows = [row for row in model.details_.coefficients if row.kind in ("quartiles", "level", "slope")]
    assert [row.column for row in rows] == ["age", "dose", "stage", "stage", "smoker", "noise", "grade"]
    for row in rows:
        values = [row.reference or "0", row.level or "1"]
        pair = X[[0, 0]].with_columns(pl.Series(row.column, values).cast(X[row.column].dtype))
        assert np.diff(model.decision_function(pair))[0] == pytest.approx(row.estimate)
    [curve] = [curve for curve in model.details_.curves if curve.column == "dose"]
    along = X[[0] * 61].with_columns(dose=np.array([X["dose"].median(), *curve.x]))
    assert_allclose(
        model.decision_function(along)[1:] - model.decision_function(along)[0], curve.effect, atol=1e-9
    )


@pytest.mark.parametrize("tick", ["Y", 1])
def test_a_column_that_is_ticked_or_blank_is_a_flag(tick):
    table = patients(500)
    fit, risk = fitted(table.with_columns(smoker=pl.when(pl.col("smoker") == "yes").then(pl.lit(tick))))
    expected, expected_risk = fitted(table)
    assert_allclose(risk, expected_risk, atol=1e-9)
    row, other = (
        next(r for r in one.details.coefficients if r.column == "smoker") for one in (fit, expected)
    )
    assert (row.kind, row.reference, row.estimate) == ("gap", str(tick), pytest.approx(-other.estimate))


def test_bands_interactions_and_balance():
    rng = np.random.default_rng(1)
    table = patients(20_000).with_columns(
        y=pl.Series(rng.logistic(size=20_000) - 2)
        + 0.08 * (pl.col("age") - 50) * (pl.col("smoker") == "yes")
        + (pl.col("dose") >= 30)
        > 0
    )
    fit, risk = fitted(table, interactions="age:smoker", bands={"dose": [30]}, balance=True)
    rows = {row.kind if row.partner else row.column: row for row in fit.details.coefficients}
    assert rows["interaction"].estimate == pytest.approx(0.08, abs=0.012)
    assert abs(rows["dose"].estimate) == pytest.approx(1, abs=0.1)
    assert risk.mean() == pytest.approx(table["y"].mean(), abs=0.005)


@pytest.mark.parametrize("rows", [30, 1000])
def test_separation_and_more_columns_than_rows_have_an_answer(rows):
    table = patients(rows).with_columns(y=pl.col("age") > 55, copy=pl.col("age"), same=1.0)
    wide = table.with_columns(pl.DataFrame(np.random.default_rng(0).normal(size=(rows, 60))))
    assert roc_auc_score(table["y"], risks("smooth", {}, wide)) > 0.95
    assert fitted(table)[0].details.aliased == ["same"]


def test_a_lone_strong_predictor_is_not_shrunk_with_the_idle_ones():
    rng = np.random.default_rng(0)
    X = (rng.random((20, 600, 30)) < 0.5).astype(float)
    slopes = [om.SmoothLogistic().fit(x, rng.logistic(size=600) < 2 * x[:, 0] - 1).coef_[0] for x in X]
    assert np.mean(slopes, axis=0)[0] == pytest.approx(2, abs=0.15)
    assert np.std(np.array(slopes)[:, 1:]) < 0.11  # maximum likelihood's is 0.19


@pytest.mark.parametrize("study", ["plain", "grouped", "clinics", "sampled", "imputed"])
def test_intervals_cover_and_are_no_wider_than_they_need_be(study):
    truth = {
        "lab": lambda x: 0.5 * np.log(float(x)),
        "sodium": lambda x: 0.4 * float(x) ** 2,
        "stage": lambda x: 0.5 * int(x),
    }
    errors = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        lab, sodium, stage = np.exp(rng.normal(size=700)), rng.normal(size=700), rng.integers(3, size=700)
        y = rng.logistic(size=700) < 0.5 * np.log(lab) + 0.4 * sodium**2 + 0.5 * stage - 1.5
        rows, groups, weights, counts = np.arange(700), None, np.ones(700), None
        if study == "imputed":
            stage[rng.random(700) < 0.6] = -1
        if study == "grouped":
            rows = groups = rows.repeat(3)
        if study == "clinics":
            rows = rows.repeat(3)
            groups = rows % 8
        if study == "sampled":
            weights, counts = np.where(rng.random(700) < 0.15, 5.0, 0.3), weights
        columns = (
            Numeric("lab", lab),
            Numeric("sodium", sodium),
            Categorical("stage", stage, ("0", "1", "2"), 0),
        )
        frame, options = (
            Frame(tuple(c.take(rows) for c in columns), y[rows], groups),
            MethodOptions(missing="impute", imputations=8),
        )
        fit = fit_recipe("smooth", Training(frame, weights[rows], options, counts=counts))
        errors.append(
            [
                (row.estimate - truth[row.column](row.level) + truth[row.column](row.reference))
                / (row.high - row.estimate)
                for row in fit.details.coefficients[1:]
            ]
        )
    assert (np.abs(errors) < 1).mean() >= 0.92
    assert np.std(errors) > 0.35  # it is 0.51 for exact normal limits


@pytest.mark.parametrize("method", ["smooth", "logistic"])
@pytest.mark.parametrize("column", ["dose", "stage"])
def test_it_is_rows_and_not_sampling_weights_that_earn_a_gap_its_effect(method, column):
    table = patients(300).with_columns(pl.when(pl.int_range(300) >= 12).then(column).alias(column))
    for few, weight, expected in ((0, 0.2, [column]), (6, 5.0, [])):
        weights = np.repeat([0, weight, 1], [few, 12 - few, 288])
        fit = fit_recipe(method, replace(train(table, weights), counts=np.ones(300)))
        assert [row.column for row in fit.details.coefficients if row.kind == "gap"] == expected
