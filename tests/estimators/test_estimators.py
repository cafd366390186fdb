import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import oddsmith as om
from tests.simulated import noise, patients

ESTIMATORS = [
    om.LogisticModel(),
    om.FirthLogistic(),
    om.PenalizedLogistic(),
    om.PenalizedLogistic(kind="lasso"),
    om.SmoothLogistic(),
    om.AttributeWeightedLogistic(),
    om.StepwiseLogistic(),
    om.NaiveBayes(),
    om.MDLDiscretizer(),
]


def frame(*arguments, **options):
    table = pd.DataFrame(patients(*arguments, **options).to_dict(as_series=False))
    return table.drop(columns="y"), table["y"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_scikit_learns_checks(estimator):
    check_estimator(estimator)


def test_pipeline_and_grid_search_on_text_and_gaps():
    X, y = frame(600, gaps=0.1)
    grid = {"attributeweightedlogistic__weighting": ["chi2", "kl"]}
    search = GridSearchCV(make_pipeline(om.AttributeWeightedLogistic()), grid, scoring="roc_auc", cv=3).fit(
        X, y
    )
    assert search.best_score_ > 0.6
    binned = make_pipeline(om.MDLDiscretizer().set_output(transform="pandas"), om.LogisticModel())
    with pytest.warns(om.OddsmithWarning, match="noise"):
        assert binned.fit(X, y).score(X, y) > 0.6


def test_every_kind_of_frame_gives_the_same_risks():
    X, y = frame(gaps=0.1)
    expected = om.LogisticModel().fit(X, y).predict_proba(X)
    for other in (
        patients(gaps=0.1).drop("y"),
        X.convert_dtypes(),
        X.astype({"stage": "category"}),
        X.to_numpy(),
    ):
        assert om.LogisticModel().fit(other, y).predict_proba(other) == approx(expected)
    model = pickle.loads(pickle.dumps(om.LogisticModel().fit(X, y)))
    assert model.predict_proba(X[X.columns[::-1]]) == approx(expected)


def test_sample_weights_are_frequencies_in_standard_errors_too():
    X, y = frame()
    X, weights = X[["age", "dose"]], np.arange(400) % 4
    expected = sm.GLM(y, sm.add_constant(X), sm.families.Binomial(), freq_weights=weights).fit(tol=1e-12)
    summary = om.LogisticModel().fit(X, y, sample_weight=weights).summary()
    assert summary["estimate"].to_list() == approx(expected.params.tolist())
    assert summary["se"].to_list() == approx(expected.bse.tolist())


def test_interactions_agree_with_statsmodels():
    X, y = frame(900)
    expected = smf.logit("y ~ age * stage + stage * smoker + age * dose + noise", X.assign(y=y)).fit(disp=0)
    model = om.LogisticModel(interactions=[("age", "stage"), "stage:smoker", "age:dose"]).fit(X, y)
    assert model.predict_proba(X)[:, 1] == approx(expected.predict())


def test_a_missing_number_gets_the_median_and_an_indicator():
    X, y = frame(gaps=0.2)
    by_hand = X[["dose"]].fillna(X.dose.median()).assign(gap=X.dose.isna() * 1.0)
    expected = sm.Logit(y, sm.add_constant(by_hand)).fit(disp=0)
    assert om.LogisticModel().fit(X[["dose"]], y).coef_[0] == approx(expected.params[1:].tolist())


def test_an_unseen_level_and_a_rare_gap_contribute_the_training_average():
    X, y = frame()
    model = om.LogisticModel().fit(X[["stage"]], y)
    new = pd.DataFrame({"stage": ["unheard of", None]})
    assert model.decision_function(new) == approx(model.decision_function(X[["stage"]]).mean())


def test_aliased_columns_are_named_and_dropped():
    X, y = frame()
    with pytest.warns(
        om.OddsmithWarning, match="aliased with earlier columns: total. 'total' follows from 'age' and 'dose'"
    ):
        model = om.LogisticModel().fit(X.assign(total=X.age + 2 * X.dose), y)
    assert model.coef_ == approx(om.LogisticModel().fit(X, y).coef_)


def test_a_column_that_only_some_imputations_identify_is_dropped():
    X, y = frame(60)
    copy = (X.smoker == "yes") * 1.0
    X = X[["smoker"]].assign(copy=copy.mask(X.index == 0), other=X.noise)
    X.loc[1, "smoker"] = None
    X.loc[1, "copy"] = None
    with pytest.warns(om.OddsmithWarning, match="aliased with earlier columns: copy"):
        model = om.LogisticModel(missing="impute").fit(X, y)
    assert model.summary()["column"].to_list() == ["(intercept)", "smoker", "other"]


def test_separation_by_two_columns_together_names_both():
    X, _ = frame()
    with pytest.warns(om.OddsmithWarning, match="separated by age and dose, so"):
        assert np.isfinite(om.LogisticModel().fit(X, X.age + X.dose > 80).coef_).all()


def test_complete_separation_of_many_rows():
    x = np.random.default_rng(0).normal(size=(60_000, 2))
    with pytest.warns(om.OddsmithWarning, match="separated by x0 and x1"):
        assert om.LogisticModel().fit(x, x.sum(axis=1) > 0).score(x, x.sum(axis=1) > 0) > 0.9999


@pytest.mark.parametrize("wild", [1e4, 1e7, 1e10])
def test_one_wild_value_on_the_side_of_its_outcome_acts_as_no_row(wild):
    X, y = frame()
    without = om.LogisticModel().fit(X[1:], y[1:])
    X.loc[0, "dose"] = wild * (1 if y[0] else -1)
    model = om.LogisticModel().fit(X, y)
    assert model.coef_ == approx(without.coef_, rel=1e-5)
    assert not model.details_.separated


@pytest.mark.parametrize("kind", ["ridge", "lasso"])
def test_penalties_work_with_more_columns_than_rows(kind):
    table = noise(1100, 150, 0)
    X, y = table.drop("y"), (table["x1"] + table["x2"] > 0).to_numpy()
    model = om.PenalizedLogistic(kind=kind).fit(X[:100], y[:100])
    assert model.score(X[100:], y[100:]) > (0.9 if kind == "lasso" else 0.6)


@pytest.mark.parametrize("seed", range(5))
def test_a_copy_in_other_units_changes_no_lasso_risk(seed):
    X, y = frame(1200, seed)
    X["age"] = X.age * 1e9 + 1e12
    with_copy, lasso = X.assign(copy=X.age * 3), om.PenalizedLogistic(kind="lasso", penalty=0.003)
    assert lasso.fit(with_copy, y).predict_proba(with_copy) == approx(
        lasso.fit(X, y).predict_proba(X), abs=1e-6
    )


def test_smooth_follows_a_u_shape():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (20_000, 1))
    model = om.SmoothLogistic().fit(x, rng.logistic(size=20_000) < x[:, 0] ** 2 - 2)
    assert model.decision_function([[-1.5], [0], [1.5]]) == approx([0.25, -2, 0.25], abs=0.2)


def test_infinity_is_refused_by_name():
    X, y = frame()
    with pytest.raises(om.InputError, match="'age' holds infinity"):
        om.LogisticModel().fit(X.assign(age=np.where(y, np.inf, 1)), y)
