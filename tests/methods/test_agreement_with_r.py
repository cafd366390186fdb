import numpy as np
import pytest
from pytest import approx

from oddsmith.methods.recipe import fit_recipe
from oddsmith.metrics.calibration import calibration_intercept, calibration_slope
from oddsmith.metrics.discrimination import Ranking, delong, difference
from oddsmith.metrics.sample_size import sample_size
from oddsmith.numerics.link import expit
from oddsmith.validation.assess import Assessor
from oddsmith.validation.folds import HeldOut
from tests.reference import NAMES, UNSEPARATED, answers, by_r_name, settled_wald, table, training


def auc(log_odds, y):
    return Assessor(y, None, 0).metrics([HeldOut(log_odds, log_odds > 0, np.zeros(len(y), int))])["auc"]


def close(expected, tolerance):
    return approx(expected, rel=tolerance, abs=tolerance)


def fitted(method, rows, weights=None, **options):
    given = training(rows, weights, **options)
    fit = fit_recipe(method, given)
    return fit, fit.log_odds(given.frame)


@pytest.mark.parametrize("name", UNSEPARATED)
def test_glm_and_its_tests(name):
    fit, log_odds = fitted("logistic", name)
    r, ours = answers(name), by_r_name(fit.details.coefficients)
    assert list(ours) == list(r["glm"]["coefficients"])
    for column, row in r["glm"]["coefficients"].items():
        assert {key: getattr(ours[column], key) for key in row} == close(row, 1e-6)
    assert (fit.details.deviance, fit.details.aic) == approx(
        (r["glm"]["deviance"], r["glm"]["aic"]), abs=1e-6
    )
    assert expit(log_odds[:20]) == close(r["glm"]["fitted_first_20"], 1e-6)
    assert [test.columns[0] for test in fit.details.tests] == list(r["wald"])
    for test in fit.details.tests:
        [column] = test.columns
        assert {"df": test.df, "chisq": test.wald, "p": test.wald_p} == close(
            settled_wald(name, column), 1e-6
        )
        ratio = {"df": test.df, "chisq": test.likelihood_ratio, "p": test.likelihood_ratio_p}
        assert ratio == close(r["drop1"][column], 1e-6)
    area = auc(log_odds, table(name)["y"].to_numpy() == 1)
    assert {"low": area.low, "auc": area.estimate, "high": area.high} == close(r["roc"], 1e-6)


@pytest.mark.parametrize("name", UNSEPARATED)
def test_holdout_and_delong(name):
    rows, r = table(name), answers(name)["holdout"]
    test = np.isin(np.arange(1, len(rows) + 1) % 10, [0, 3, 7])
    y = rows["y"].to_numpy()[test] == 1
    ours = fitted("logistic", rows, ~test, purpose="resample")[1][test]
    rival = fitted("logistic", rows.select(*rows.columns[:2], "y"), ~test, purpose="resample")[1][test]
    area = auc(ours, y)
    assert {"low": area.low, "auc": area.estimate, "high": area.high} == close(r["roc"], 1e-6)
    assert np.mean((expit(ours) - y) ** 2) == close(r["brier"], 1e-6)
    assert calibration_slope(ours, y).estimate == close(r["calibration_slope"], 1e-6)
    assert calibration_intercept(ours, y).estimate == close(r["calibration_intercept"], 1e-6)
    ones = np.ones(len(y))
    gap, variance = delong(Ranking(ours, y).placements(ones) - Ranking(rival, y).placements(ones), y, ones)
    assert difference(gap, variance**0.5).p == approx(r["delong_p_against_first_two_predictors"], rel=1e-6)


@pytest.mark.parametrize("name", NAMES)
def test_firth(name, monkeypatch):
    r = answers(name)["firth"]
    profiled = r["interval"] == "profile"
    if not profiled:
        monkeypatch.setattr("oddsmith.methods.inference.MOST_PROFILE_WORK", 0)
    fit, log_odds = fitted("firth", name, flic=False, purpose="estimator")
    ours = by_r_name(fit.details.coefficients)
    assert fit.details.intervals == ("profile likelihood" if profiled else "Wald")
    assert expit(log_odds[:20]) == close(r["fitted_first_20"], 1e-5)
    for column, row in r["coefficients"].items():
        c = ours[column]
        assert c.estimate == close(row["estimate"], 1e-5)
        assert (c.low, c.high) == close((row["low"], row["high"]), 1e-4)
        assert not profiled or c.p == close(row["p"], 1e-4)


def test_separation_falls_back_to_firths_slopes_and_keeps_the_event_rate():
    fit, log_odds = fitted("logistic", "endometrial")
    assert fit.details.separated == ["NV"]
    assert "separated by NV" in fit.details.notes[0]
    assert expit(log_odds).mean() == approx(30 / 79, abs=1e-8)
    for c in fit.details.coefficients[1:]:
        row = answers("endometrial")["firth"]["coefficients"][c.column]
        assert c.estimate == close(row["estimate"], 1e-5)
        assert (c.low, c.high, c.p) == close((row["low"], row["high"], row["p"]), 1e-4)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("method", ["ridge", "lasso"])
def test_glmnet(name, method):
    fit, _ = fitted(method, name, penalty=0.01)
    ours = {column: c.estimate for column, c in by_r_name(fit.details.coefficients).items()}
    assert ours == close(answers(name)["glmnet"][method]["coefficients"], 1e-5)


@pytest.mark.parametrize("name", UNSEPARATED)
def test_restricted_cubic_splines(name):
    fit, log_odds = fitted("smooth", name, penalty=0, purpose="estimator")
    r = answers(name)["rcs"]
    knots = {term.inputs[0]: term.knots for term in fit.terms if term.kind == "spline"}
    assert knots == {column: close(values, 1e-6) for column, values in r["knots"].items()}
    assert expit(log_odds[:20]) == close(r["fitted_first_20"], 1e-6)


@pytest.mark.parametrize("name", NAMES)
def test_mdl_and_association(name):
    r, given = answers(name), training(name)
    assert given.cuts == {column: close(cuts, 1e-9) for column, cuts in r["mdl"].items()}
    # R's scores leave out every number with no cut, where we keep those of two values.
    kept = [c for c, cuts in r["mdl"].items() if not cuts and len(set(given.frame.arrays[c])) == 2]
    for method, key in (("chi2", "chisq"), ("ig", "information_gain"), ("kl", "gain_ratio")):
        scores = {row.column: row.score for row in fit_recipe(f"weighted-{method}", given).details.weights}
        assert all(scores.pop(column) > 0 for column in kept)
        assert scores == close({column: row[key] for column, row in r["association"].items()}, 1e-8)


@pytest.mark.parametrize("name", NAMES)
def test_naive_bayes(name):
    _, log_odds = fitted("naive-bayes", name, recalibrate=False)
    assert expit(log_odds[:20]) == close(answers(name)["naive_bayes"]["fitted_first_20"], 1e-8)


@pytest.mark.parametrize("name", NAMES)
def test_gvif_and_step_aic(name):
    fit, _ = fitted("stepwise", name, stop="aic", max_vif="inf", purpose="estimator")
    r = answers(name)
    assert [term.inputs[0] for term in fit.terms] == r["step_aic"]["kept"]
    assert fit.details.path[-1].aic == close(r["step_aic"]["aic"], 1e-6)
    gvifs = {row.column: row.vif ** r["wald"][row.column]["df"] for row in fit.details.collinearity}
    assert gvifs == close(r["gvif"], 1e-6)


@pytest.mark.parametrize("name", [name for name in NAMES if "pmsampsize" in answers(name)])
def test_pmsampsize(name):
    r = answers(name)["pmsampsize"]
    ours = sample_size(parameters=r["parameters"], prevalence=r["prevalence"], r2=r["cox_snell_r2"])
    assert [ours.for_shrinkage, ours.for_optimism, ours.for_event_rate] == r["criteria"]
    assert ours.rows == r["sample_size"]


def test_mice():
    fit, _ = fitted("logistic", table("pima", complete=False), missing="impute")
    ours = by_r_name(fit.details.coefficients)
    assert fit.details.intervals == "Wald, pooled by Rubin's rules"
    for column, row in answers("pima")["mice"].items():
        assert (ours[column].estimate, ours[column].se) == approx(
            (row["estimate"], row["se"]), abs=row["se"] / 4
        )
