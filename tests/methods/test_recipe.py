"""What surrounds a method: inner folds, balancing and pooling over imputations."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import stats

import oddsmith as om
from oddsmith.methods import recipe
from oddsmith.methods.recipe import fit_recipe
from oddsmith.numerics.link import expit
from tests.reference import encode, training
from tests.simulated import counted, patients


def test_inner_folds_keep_a_group_on_one_side():
    given, groups = training(patients(300)), np.arange(300) // 5
    folds = replace(given, frame=replace(given.frame, groups=groups)).inner_folds
    assert len(folds) == 5
    assert all(not set(groups[train > 0]) & set(groups[test > 0]) for train, test in folds)


def test_inner_folds_keep_a_rows_imputed_copies_on_one_side():
    stacked = recipe.imputed(training(patients(300, gaps=0.3), missing="impute", imputations=3))
    assert len(stacked.inner_folds) == 5
    for train, test in stacked.inner_folds:
        assert not set(stacked.origins[train > 0]) & set(stacked.origins[test > 0])


def test_balancing_is_undone_in_the_risks():
    given = training(counted(a=(9000, 1000), b=(7000, 3000)), balance=True)
    risks = expit(fit_recipe("logistic", given).log_odds(given.frame))
    assert (risks[0], risks[-1]) == approx((0.1, 0.3), abs=0.01)


def test_pooling_follows_rubins_rules():
    given = training(patients(200, gaps=0.4).select("age", "dose", "y"), missing="impute", imputations=8)
    stacked = recipe.imputed(given)
    x = sm.add_constant(np.column_stack([column.values for column in stacked.frame.columns]))
    fits = [sm.Logit(stacked.frame.y[rows] * 1, x[rows]).fit(disp=0) for rows in stacked.imputations]
    estimates = np.array([fit.params for fit in fits])
    between = (1 + 1 / 8) * estimates.var(axis=0, ddof=1)
    total = np.mean([fit.bse**2 for fit in fits], axis=0) + between
    share = between / total
    df = 1 / (share**2 / 7 + 1 / (198 / 200 * 197 * (1 - share)))
    mean, se = estimates.mean(axis=0), np.sqrt(total)

    details = fit_recipe("logistic", given).details
    assert details.imputations == 8 and share[2] > 0.1
    for name, expected in {
        "estimate": mean,
        "se": se,
        "low": mean - stats.t.ppf(0.975, df) * se,
        "high": mean + stats.t.ppf(0.975, df) * se,
        "p": 2 * stats.t.sf(np.abs(mean / se), df),
    }.items():
        assert [getattr(row, name) for row in details.coefficients] == approx(expected, rel=1e-5), name


def test_a_fit_scores_the_frame_that_it_is_given():
    rows, others = (patients(200, seed).select("age", "dose", "y") for seed in (0, 1))
    x, new = (sm.add_constant(table.drop("y").to_numpy()) for table in (rows, others))
    expected = new @ sm.Logit(rows["y"].to_numpy(), x).fit(disp=0).params
    assert fit_recipe("logistic", training(rows)).log_odds(encode(others)) == approx(expected)
    with pytest.raises(ValueError, match="no terms"):
        fit_recipe("tree", training(rows)).log_odds(encode(others))


def test_separation_is_blamed_on_the_level_or_number_that_does_it():
    for rows, blamed in [
        (counted(a=(40, 0), b=(10, 9), c=(8, 11)), ["x = a"]),
        (patients(80).select("noise", "age", y=pl.col("age") > 50), ["age"]),
    ]:
        assert fit_recipe("logistic", training(rows)).details.separated == blamed
    both = patients(80).select("age", twice=pl.col("age") ** 2, y=pl.col("age") > 50)
    assert fit_recipe("logistic", training(both)).details.separated == ["age", "twice"]


def test_a_very_large_firth_fit_has_wald_intervals(monkeypatch):
    given = training(patients(100).select("age", "y"))
    for work, intervals in ((800, "profile likelihood"), (799, "Wald")):
        monkeypatch.setattr("oddsmith.methods.inference.MOST_PROFILE_WORK", work)
        assert fit_recipe("firth", given).details.intervals == intervals


def test_robust_errors_summed_in_parts_agree_with_statsmodels(monkeypatch):
    monkeypatch.setattr("oddsmith.methods.sandwich.SCORE_CELLS", 4)
    rows, groups = patients(300).select("age", "dose", "y"), np.arange(300) % 150
    given, x = training(rows), sm.add_constant(rows.drop("y").to_numpy())
    expected = sm.Logit(rows["y"].to_numpy(), x).fit(disp=0, cov_type="cluster", cov_kwds={"groups": groups})
    fit = fit_recipe("logistic", replace(given, frame=replace(given.frame, groups=groups)))
    assert [row.se for row in fit.details.coefficients] == approx(expected.bse, rel=1e-6)


def test_an_interactions_coefficients_agree_with_statsmodels():
    rows = patients(600).select("age", "stage", "y")
    age, stage = rows["age"].to_numpy(), [(rows["stage"] == level).to_numpy() for level in ("late", "middle")]
    x = np.column_stack([np.ones(600), age, *stage, *((age - np.median(age)) * level for level in stage)])
    fit = fit_recipe("logistic", training(rows, interactions="age:stage"))
    assert [row.estimate for row in fit.details.coefficients] == approx(
        sm.Logit(rows["y"].to_numpy(), x).fit(disp=0).params
    )


@pytest.mark.parametrize("tick", ["x", 1])
def test_a_blank_tick_box_is_not_filled_in(tick):
    table = pl.DataFrame(
        {"box": [tick] * 100 + [None] * 200, "y": [1] * 50 + [0] * 50 + [1] * 40 + [0] * 160}
    )
    options = {"model": "logistic", "missing": "impute", "compare": "none", "folds": 2, "bootstrap": 0}
    study = om.fit(table, outcome="y", **options)
    assert study.model.predict(table[[0, -1]])["risk"].to_list() == approx([50 / 100, 40 / 200])
