import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from pytest import approx

import oddsmith as om
from tests.simulated import patients


@pytest.mark.parametrize("model", ["smooth", "naive-bayes"])
def test_odds_ratios_are_plain_logistics_whichever_model_is_saved(model):
    rows = patients(600).select("age", "stage", "y")
    results = om.fit(rows, "y", model=model, compare="none", bootstrap=0, per={"age": 5}).results
    age, early, late, middle = results.associations
    x = (
        rows.select(pl.col("age") / 5, late=pl.col("stage") == "late", middle=pl.col("stage") == "middle")
        .cast(float)
        .to_numpy()
    )

    def expected(columns):
        fit = sm.Logit(rows["y"].to_numpy(), sm.add_constant(x[:, columns])).fit(disp=0)
        return np.column_stack([np.exp(fit.params), np.exp(fit.conf_int()), fit.pvalues])[1:]

    assert np.array([list(vars(row.adjusted).values()) for row in (age, late, middle)]) == approx(
        expected([0, 1, 2]), rel=1e-5
    )
    assert np.array([list(vars(row.crude).values()) for row in (age, late, middle)]) == approx(
        np.vstack([expected([0]), expected([1, 2])]), rel=1e-5
    )
    own = rows.filter(stage="early")
    assert (early.reference, early.rows, early.events, early.crude.estimate) == (
        "early",
        len(own),
        own["y"].sum(),
        1,
    )


def test_a_box_that_is_ticked_or_blank_has_its_odds_ratio():
    table = pl.DataFrame({"box": ["x"] * 100 + [None] * 200, "y": [1] * 50 + [0] * 50 + [1] * 40 + [0] * 160})
    study = om.fit(table, "y", model="logistic", missing="impute", compare="none", bootstrap=0)
    assert [(row.level, row.adjusted.estimate) for row in study.results.associations] == [
        ("(blank)", 1),
        ("x", approx(4)),
    ]


def test_odds_ratios_name_their_true_reference_where_weights_make_another_level_commonest():
    cells = {"a": (20, 80, 1), "b": (30, 30, 5), "c": (30, 10, 1)}
    rows = [(x, y, w) for x, (ones, zeros, w) in cells.items() for y in [1] * ones + [0] * zeros]
    table = pl.DataFrame(rows, ["x", "y", "w"], orient="row")
    study = om.fit(table, outcome="y", weights="w", model="logistic", folds=2, bootstrap=0)
    odds = {x: ones / zeros for x, (ones, zeros, _) in cells.items()}
    for row in study.results.associations:
        expected = odds[row.level] / odds[row.reference]
        assert (row.crude.estimate, row.adjusted.estimate) == approx((expected, expected))
