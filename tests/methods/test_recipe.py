"""What surrounds a method: inner folds, balancing and pooling over imputations."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import stats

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
    stacked = recipe._impute(training(patients(300, gaps=0.3), missing="impute", imputations=3))
    assert len(stacked.inner_folds) == 5
    for train, test in stacked.inner_folds:
        assert not set(stacked.origins[train > 0]) & set(stacked.origins[test > 0])


def test_balancing_is_undone_in_the_risks():
    given = training(counted(a=(9000, 1000), b=(7000, 3000)), balance=True)
    risks = expit(fit_recipe("logistic", given).log_odds(given.frame))
    assert (risks[0], risks[-1]) == approx((0.1, 0.3), abs=0.01)


def test_pooling_follows_rubins_rules():
    given = training(patients(200, gaps=0.4).select("age", "dose", "y"), missing="impute", imputations=8)
    stacked = recipe._impute(given)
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
