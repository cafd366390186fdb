from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn import metrics as sk
from statsmodels.stats.proportion import proportion_confint

from oddsmith.metrics.calibration import calibration_curve, calibration_slope, calibration_slopes
from oddsmith.metrics.catalogue import METRICS, Predictions
from oddsmith.metrics.classification import Confusion, choose_threshold, flag_highest
from oddsmith.metrics.discrimination import Ranking
from oddsmith.metrics.net_benefit import decision_curve, workloads
from oddsmith.metrics.sample_size import r2_from_auc
from oddsmith.numerics.link import expit, logit
from oddsmith.numerics.splines import spline_basis
from tests.reference import table

seeds, digits = st.integers(0, 10_000), st.sampled_from([1, 8])


def scored(seed, digits=8, rows=300):
    rng = np.random.default_rng(seed)
    risk = rng.uniform(0.06, 0.94, rows).round(digits)
    return risk, rng.random(rows) < risk, rng.integers(0, 4, rows).astype(float)


@given(seeds, digits)
def test_auc_with_ties_and_weights(seed, digits):
    risk, y, weights = scored(seed, digits)
    assert Ranking(risk, y).auc(weights) == approx(sk.roc_auc_score(y, risk, sample_weight=weights))


@given(seeds)
def test_classification(seed):
    risk, y, _ = scored(seed)
    flagged = risk > 0.4
    ours = Confusion.count(flagged, y, np.ones(len(y))).metrics()
    for name, score in {
        "accuracy": sk.accuracy_score,
        "balanced_accuracy": sk.balanced_accuracy_score,
        "sensitivity": sk.recall_score,
        "precision": sk.precision_score,
        "f_score": sk.f1_score,
    }.items():
        assert ours[name].low < ours[name].estimate == approx(score(y, flagged))
    wilson = proportion_confint((~flagged & ~y).sum(), (~y).sum(), method="wilson")
    assert (ours["specificity"].low, ours["specificity"].high) == approx(wilson)


def test_precision_is_undefined_when_no_one_is_flagged():
    assert np.isnan(Confusion(0, 0, 3, 5).metrics()["precision"].estimate)


@given(seeds, digits)
def test_thresholds(seed, digits):
    risk, y, weights = scored(seed, digits)
    fallout, recall, _ = sk.roc_curve(y, risk, sample_weight=weights, drop_intermediate=False)

    def reached(**rule):
        metrics = Confusion.count(risk >= choose_threshold(risk, y, weights, **rule), y, weights).metrics()
        return metrics["sensitivity"].estimate, 1 - metrics["specificity"].estimate

    assert np.subtract(*reached()) == approx((recall - fallout).max())
    first = np.argmax(recall >= 0.9 - 1e-12)
    assert reached(recall=0.9) == approx((recall[first], fallout[first]))


def test_rows_that_tie_share_the_last_flags():
    assert flag_highest(np.array([3, 2, 2, 1]), np.ones(4), 2).tolist() == [1, 0.5, 0.5, 0]
    assert flag_highest(np.array([3, 2, 1]), np.array([1.0, 4, 1]), 2).tolist() == [1, 0.25, 0]


def test_net_benefit_agrees_with_dcurves():
    rows, expected = table("actg175"), pl.read_csv(Path(__file__).parents[1] / "reference/net_benefit.csv")
    ours = decision_curve(
        (70 - rows["cd4"].to_numpy() // 10).clip(1) / 100, rows["y"].to_numpy() == 1, np.ones(len(rows))
    )
    assert ours.model == approx(expected["risk"].to_list(), abs=1e-12)
    assert ours.treat_all == approx(expected["all"].to_list(), abs=1e-12)


def test_workloads_are_per_thousand_patients():
    y, flagged_by_folds = np.array([[1, 0, 1, 1], [0, 1, 0, 1]], bool)
    rows = workloads(np.array([0.1, 0.2, 0.2, 0.6]), y, np.ones(4), flagged_by_folds, 0.17)
    found = {row.threshold: (row.flagged, row.caught, row.missed) for row in rows}
    assert (found[0.2], found[0.17]) == ((750, 500, 250), (500, 250, 500))


def test_the_calibration_curve_finds_a_simulated_miscalibration():
    rng = np.random.default_rng(0)
    claimed = rng.normal(-1, 1.2, 100_000)
    curve = calibration_curve(claimed, rng.logistic(size=100_000) < 0.5 * claimed + 0.3, np.ones(100_000))
    odds = np.array(curve.predicted) / (1 - np.array(curve.predicted))
    assert curve.observed == approx(expit(0.5 * np.log(odds) + 0.3), abs=0.015)


@pytest.mark.parametrize("stretch", [0.02, 1, 30])
def test_slopes_under_several_weightings_are_each_ones_own(stretch):
    risk, y, weights = scored(0)
    log_odds = stretch * np.log(risk / (1 - risk))
    expected = [calibration_slope(log_odds, y, w).estimate for w in (weights, None)]
    assert calibration_slopes(log_odds, expit(log_odds), y, [weights, None]) == approx(expected, rel=1e-6)


def test_r2_from_auc_matches_a_simulation_of_its_assumption():
    rng = np.random.default_rng(0)
    y = rng.random(1_000_000) < 0.2
    shift = 2**0.5 * 0.8416212  # the normal quantile of an AUC of 0.8
    risk = expit(np.log(0.25) + shift * (rng.normal(size=len(y)) + shift * y - shift / 2))
    r2 = 1 - np.exp(2 * (sk.log_loss(y, risk) - sk.log_loss(y, np.full(len(y), y.mean()))))
    assert r2_from_auc(0.8, 0.2) == approx(r2, abs=0.002)


def flattened(value):
    if isinstance(value, dict | list | tuple):
        return [
            part
            for item in (value.values() if isinstance(value, dict) else value)
            for part in flattened(item)
        ]
    return flattened(asdict(value)) if hasattr(value, "__dataclass_fields__") else [value]


@given(seeds, digits)
def test_in_every_metric_a_weight_of_three_is_three_rows(seed, digits):
    def everything(risk, y, weights):
        p = Predictions(logit(risk), risk > 0.4, y, weights)
        figures = [metric.measure(p) for metric in METRICS.values() if metric.measure]
        curves = calibration_curve(p.log_odds, y, weights), Ranking(risk, y).curves(weights)
        return flattened(
            [figures, curves, decision_curve(risk, y, weights), workloads(risk, y, weights, p.flagged, 0.4)]
        )

    risk, y, weights = scored(seed, digits)
    rows = np.repeat(np.arange(len(y)), weights.astype(int))
    assert everything(risk, y, weights) == approx(
        everything(risk[rows], y[rows], np.ones(len(rows))), abs=2e-5
    )


def test_roc_and_precision_recall_points_are_scikit_learns():
    risk, y, _ = scored(0, 1)
    roc, precision = Ranking(risk, y).curves(np.ones(len(y)))
    fallout, recall, _ = sk.roc_curve(y, risk, drop_intermediate=False)
    assert (roc.x, roc.y) == (approx(fallout, abs=1e-4), approx(recall, abs=1e-4))
    assert precision.y == approx(sk.precision_recall_curve(y, risk)[0][-2::-1], abs=1e-4)


def test_the_calibration_plots_groups_and_band():
    risk, y, _ = scored(0, rows=150)
    curve, order = calibration_curve(logit(risk), y, np.ones(150)), np.argsort(risk)
    tenths = np.split(order, 150 * np.arange(1, 7) // 7)
    assert [(g.rows, g.predicted, g.observed.estimate) for g in curve.groups] == [
        approx((len(rows), risk[rows].mean(), y[rows].mean())) for rows in tenths
    ]
    assert curve.histogram == np.histogram(risk, 50, (0, 1))[0].tolist()

    knots = np.quantile(logit(risk), [0.1, 0.5, 0.9])

    def natural_spline(x):
        a, b, c = (np.maximum(x - knot, 0) ** 3 for knot in knots)
        return sm.add_constant(
            np.column_stack([x, (a - c) / (knots[2] - knots[0]) - (b - c) / (knots[2] - knots[1])])
        )

    grid = np.linspace(*logit(risk[order[[0, -1]]]), 60)
    band = (
        sm.GLM(y * 1, natural_spline(logit(risk)), sm.families.Binomial())
        .fit()
        .get_prediction(natural_spline(grid))
    )
    assert approx(band.conf_int(), abs=1e-4) == np.array([curve.low, curve.high]).T


def test_balanced_accuracy_has_newcombes_interval():
    ours = Confusion(30, 20, 10, 60).metrics()["balanced_accuracy"]
    # It is half of one, plus half the difference of two independent shares: 30 of 40 and 20 of 80.
    limits = sm.stats.confint_proportions_2indep(30, 40, 20, 80, method="newcomb")
    assert (ours.low, ours.high) == approx([(1 + limit) / 2 for limit in limits])


@pytest.mark.parametrize(
    "name", ["brier", "log_loss", "accuracy", "balanced_accuracy", "specificity", "precision", "f_score"]
)
def test_a_rows_influence_is_the_figures_derivative_by_its_weight(name):
    risk, y, weights = scored(0, rows=40)
    metric, weights = METRICS[name], weights + 1
    figures = [
        metric.measure(Predictions(logit(risk), risk > 0.4, y, weights + step)).estimate
        for step in 1e-5 * np.eye(40)
    ]
    assert np.corrcoef(figures, metric.influence(Predictions(logit(risk), risk > 0.4, y, weights)))[
        0, 1
    ] == approx(1)


def test_with_a_hundred_events_the_calibration_curve_has_four_knots():
    risk, y, _ = scored(0, rows=400)
    knots, grid = (
        np.quantile(logit(risk), [0.05, 0.35, 0.65, 0.95]),
        np.linspace(*np.sort(logit(risk))[[2, -3]], 60),
    )

    def basis(x):
        return sm.add_constant(np.column_stack([x, *spline_basis(x, knots)]))

    expected = sm.Logit(y * 1, basis(logit(risk))).fit(disp=0).predict(basis(grid))
    assert calibration_curve(logit(risk), y, np.ones(400)).observed == approx(expected, abs=1e-4)
