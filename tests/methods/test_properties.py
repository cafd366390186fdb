"""What must not change a risk, and what must not reach a model."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from oddsmith.encoding.encode import encode_series
from oddsmith.encoding.frame import Frame
from oddsmith.methods.catalogue import METHODS
from oddsmith.methods.options import MethodOptions
from oddsmith.methods.recipe import fit_recipe, learn_threshold
from oddsmith.methods.training import Training
from oddsmith.model.terms import log_odds
from oddsmith.numerics.link import expit
from tests.simulated import patients

UNTUNED = [
    ("logistic", {}),
    ("logistic", {"interactions": "age:stage,stage:smoker"}),
    ("firth", {}),
    ("ridge", {"penalty": 0.02}),
    ("lasso", {"penalty": 0.02}),
    ("smooth", {}),
    ("smooth", {"penalty": 0.02}),
    ("weighted-chi2", {}),
    ("weighted-kl", {"continuous": "standardized"}),
    ("stepwise", {"stop": "aic"}),
    ("stepwise", {"stop": "p", "unit": "column"}),
    ("naive-bayes", {}),
]
each_method = pytest.mark.parametrize(("method", "options"), UNTUNED)
few = settings(max_examples=8)
seeds, gaps = st.integers(0, 10_000), st.sampled_from([0.0, 0.02, 0.2])


def train(table, weights=None, purpose="estimator", **options):
    frame = Frame(tuple(encode_series(c, c.name) for c in table.drop("y")), table["y"].to_numpy() == 1)
    weights = np.ones(frame.rows) if weights is None else weights.astype(float)
    return Training(frame, weights, MethodOptions.parse(options), purpose=purpose)


def risks(method, options, table, weights=None):
    training = train(table, weights, **options)
    return expit(fit_recipe(method, training).log_odds(training.frame))


@each_method
@few
@given(seed=seeds, gaps=gaps)
def test_integer_weights_equal_repeated_rows(method, options, seed, gaps):
    table, weights = patients(250, seed, gaps), np.random.default_rng(seed).integers(0, 4, 250)
    rows = np.repeat(np.arange(250), weights)
    assert_allclose(
        risks(method, options, table, weights)[rows], risks(method, options, table[rows]), atol=1e-7
    )


@each_method
@few
@given(seed=seeds, gaps=gaps)
def test_row_order_column_order_and_level_names_change_no_risk(method, options, seed, gaps):
    table, rng = patients(250, seed, gaps), np.random.default_rng(seed)
    rows, names = (
        rng.permutation(250),
        dict(zip(["early", "middle", "late"], rng.permutation(list("xyz")), strict=True)),
    )
    changed = (
        table[rows]
        .select(rng.permutation(table.columns).tolist())
        .with_columns(pl.col("stage").replace(names))
    )
    assert_allclose(risks(method, options, changed), risks(method, options, table)[rows], atol=1e-7)


@each_method
@few
@given(seed=seeds, gaps=gaps)
def test_rescaling_a_column_changes_no_risk(method, options, seed, gaps):
    table = patients(250, seed, gaps)
    changed = table.with_columns(pl.col("age") * 1e7 + 1e9, pl.col("dose") * 1e-9)
    assert_allclose(risks(method, options, changed), risks(method, options, table), atol=1e-7)


@each_method
@few
@given(seed=seeds, gaps=gaps)
def test_the_saved_terms_give_the_risks_that_were_validated(method, options, seed, gaps):
    training = train(patients(250, seed, gaps), np.arange(250) % 3, "resample", **options)
    fit, frame = fit_recipe(method, training), training.frame
    assert_allclose(log_odds(fit.intercept, fit.terms, frame.arrays, 250), fit.log_odds(frame), atol=1e-9)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        *((name, {}) for name in METHODS if name != "forest-tuned"),
        *((name, {"missing": "impute"}) for name in ("logistic", "stepwise", "smooth", "naive-bayes")),
        ("logistic", {"balance": True, "interactions": "age:dose"}),
        ("weighted-ig", {"balance": True}),
    ],
)
def test_nothing_of_the_held_out_rows_reaches_the_model(method, options):
    """Their outcomes are flipped and most of their values are wild, yet a few left alone keep their risks."""
    table, row = patients(400, 3, 0.15), pl.int_range(pl.len())
    wild = row >= 330
    changed = table.with_columns(
        y=pl.when(row >= 300).then(1 - pl.col("y")).otherwise("y"),
        age=pl.when(wild).then(pl.col("age") * 3).otherwise("age"),
        dose=pl.when(wild).then(500.0).otherwise("dose"),
        stage=pl.when(wild).then(pl.lit("late")).otherwise("stage"),
    )
    found = []
    for rows in (table, changed):
        training = train(rows, np.arange(400) < 300, "resample", **options)
        fit = fit_recipe(method, training)
        scores = fit.log_odds(training.frame)
        found.append([*expit(scores[:330]), learn_threshold(fit, training, scores)])
    assert_allclose(*found, atol=1e-6)


@pytest.mark.parametrize("method", ["logistic", "smooth"])
def test_held_out_rows_do_not_scale_the_fallback_for_separation(method):
    table = patients(400).with_columns(y=(pl.col("age") > 55).cast(int))
    changed = table.with_columns(age=pl.col("age") * np.where(np.arange(400) < 300, 1, 50))
    found = [risks(method, {}, rows, np.arange(400) < 300)[:300] for rows in (table, changed)]
    assert_allclose(*found, atol=1e-6)
