"""Resampling, against plain loops over the same draws and against textbook formulas."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy.stats import norm, t
from sklearn.metrics import brier_score_loss, roc_auc_score

import oddsmith as om
from oddsmith.metrics.sample_size import sample_size
from oddsmith.resampling.draws import generator
from oddsmith.resampling.folds import stratified_folds
from oddsmith.resampling.weights import Weighting
from oddsmith.validation.assess import Assessor, mean_metrics
from oddsmith.validation.folds import HeldOut
from tests.simulated import patients

PLAIN = {"model": "logistic", "compare": "none"}
COLUMNS = ["age", "dose", "noise"]
Z = norm.ppf(0.975)


def matrix(rows):
    return sm.add_constant(rows.select(COLUMNS).to_numpy()), rows["y"].to_numpy()


def slope(log_odds, y):
    return sm.Logit(y, sm.add_constant(log_odds)).fit(disp=0).params[1]


def figures(log_odds, y):
    risk = 1 / (1 + np.exp(-log_odds))
    return np.array([roc_auc_score(y, risk), brier_score_loss(y, risk), slope(log_odds, y)])


def delong_variance(scores, y):
    """From every pair of an event and a non-event."""
    wins = sum(sign * np.heaviside(np.subtract.outer(s[y], s[~y]), 0.5) for sign, s in scores)
    return wins.mean(axis=1).var(ddof=1) / y.sum() + wins.mean(axis=0).var(ddof=1) / (~y).sum()


def held_out(rows=600, folds=3, seed=0):
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(-0.5, 1.3, rows).round(1)
    y = rng.logistic(size=rows) < 0.8 * log_odds
    return HeldOut(log_odds, log_odds > 0, np.arange(rows) % folds), y


@pytest.mark.parametrize("size", [1, 3], ids=["rows", "groups"])
def test_optimism_and_stability_equal_a_plain_loop(size):
    rows = patients(150).select(*COLUMNS, "y").with_columns(patient=pl.int_range(150) // size)
    (x, y), units = matrix(rows), 150 // size
    saved = x @ sm.Logit(y, x).fit(disp=0).params
    gaps, risks = [], []
    for number in range(25):
        drawn = generator(3, "bootstrap", number).integers(units, size=units)
        own = (drawn[:, None] * size + np.arange(size)).ravel()
        log_odds = x @ sm.Logit(y[own], x[own]).fit(disp=0).params
        gaps.append(figures(log_odds[own], y[own]) - figures(log_odds, y))
        risks.append(1 / (1 + np.exp(-log_odds)))
    grouping = {"group": "patient"} if size > 1 else {"exclude": "patient"}
    ours = om.fit(rows, "y", bootstrap=25, seed=3, threshold=0.4, **grouping, **PLAIN).results
    corrected = [ours.optimism[name].corrected for name in ("auc", "brier", "calibration_slope")]
    assert corrected == approx(figures(saved, y) - np.mean(gaps, axis=0), abs=1e-5)

    risk, risks = 1 / (1 + np.exp(-saved)), np.array(risks)
    assert ours.stability.mean_shift == approx(np.abs(risks - risk).mean())
    assert ours.stability.reclassified == approx(((risks >= 0.4) != (risk >= 0.4)).mean())
    lowest, band = np.array_split(np.argsort(risk), 7)[0], ours.stability.spread[0]
    limits = np.quantile(risks[:, lowest], [0.025, 0.975], axis=0).mean(axis=1)
    assert (len(ours.stability.spread), band.risk, band.low, band.high) == approx(
        (7, risk[lowest].mean(), *limits)
    )


def test_the_cross_validated_aucs_error_combines_those_of_the_folds():
    held, y = held_out()
    rival = HeldOut(held.log_odds + np.sin(np.arange(600)), held.flagged, held.folds)
    folds, assessor = [held.folds == fold for fold in range(3)], Assessor(y, None, 0)
    for signed, found in [
        ([(1, held)], assessor.metrics([held])["auc"]),
        ([(1, held), (-1, rival)], assessor.difference([held], [rival])),
    ]:
        mean = np.mean([sum(s * roc_auc_score(y[f], m.log_odds[f]) for s, m in signed) for f in folds])
        se = np.sqrt(sum(delong_variance([(s, m.log_odds[f]) for s, m in signed], y[f]) for f in folds)) / 3
        se *= np.sqrt(1 + 3 / 2) if signed[1:] else 1  # Nadeau and Bengio's factor, for three folds
        assert (found.estimate, found.low, found.high) == approx((mean, mean - Z * se, mean + Z * se))
    assert found.p == approx(2 * norm.sf(mean / se))


def test_with_few_groups_the_auc_is_pooled_and_jackknifed():
    (held, y), groups = held_out(folds=1), np.arange(600) % 10
    auc, whole = Assessor(y, groups, 5).metrics([held])["auc"], roc_auc_score(y, held.log_odds)
    gaps = [roc_auc_score(y[groups != group], held.log_odds[groups != group]) - whole for group in range(10)]
    assert (auc.estimate, auc.high - whole) == approx(
        (whole, t.ppf(0.975, 9) * np.sqrt(0.9 * np.sum(np.square(gaps))))
    )


def test_the_area_under_the_drawn_curve_is_the_auc():
    held, y = held_out()
    held = HeldOut(held.log_odds + 2 * held.folds, held.flagged, held.folds)
    roc, auc = Assessor(y, None, 0).curves(held).roc, Assessor(y, None, 0).metrics([held])["auc"]
    assert np.trapezoid(roc.y, roc.x) == approx(auc.estimate, abs=0.002)
    assert abs(roc_auc_score(y, held.log_odds) - auc.estimate) > 0.02


def test_a_fold_with_under_five_events_is_bootstrapped():
    y = np.arange(40) < 9
    held = HeldOut(np.sin(np.arange(40)), y, np.arange(40) % 2)
    assert Assessor(y, None, 0).auc_method(held) == "a bootstrap of the held-out rows"
    assert (
        Assessor(np.arange(40) < 10, None, 0).auc_method(held) == "DeLong's method, combined over the folds"
    )


def test_pooled_intervals_agree_with_statsmodels():
    held, y = held_out()
    ours, risk = Assessor(y, None, 0).metrics([held]), 1 / (1 + np.exp(-held.log_odds))
    line = sm.Logit(y * 1, sm.add_constant(held.log_odds)).fit(disp=0)
    shift = sm.GLM(y * 1, np.ones(600), sm.families.Binomial(), offset=held.log_odds).fit()
    for name, limits in {
        "brier": sm.stats.DescrStatsW((risk - y) ** 2).zconfint_mean(),
        "calibration_slope": line.conf_int()[1],
        "calibration_intercept": shift.conf_int()[0],
        "observed_expected": np.divide(
            sm.stats.proportion_confint(y.sum(), 600, method="wilson"), risk.mean()
        ),
    }.items():
        assert (ours[name].low, ours[name].high) == approx(limits, abs=1e-4), name


def test_intervals_with_groups_and_weights_match_a_jackknife_of_the_groups():
    held, y = held_out(900, folds=1)
    rows = np.repeat(np.arange(900), 2)
    held, y, groups = HeldOut(held.log_odds[rows], held.flagged[rows], held.folds[rows]), y[rows], rows // 3
    weights = 1.0 + rows % 3
    found = Assessor(y, groups, 0, Weighting(weights)).metrics([held])
    repeated = np.repeat(np.arange(1800), weights.astype(int))
    many = HeldOut(held.log_odds[repeated], held.flagged[repeated], held.folds[repeated])
    assessor = Assessor(y[repeated], None, 0)
    left_out = [assessor.metrics([many.within(groups[repeated] != group)]) for group in range(300)]
    for name, figure in assessor.metrics([many]).items():
        se = np.sqrt(299 * np.var([metrics[name].estimate for metrics in left_out]))
        assert found[name].estimate == approx(figure.estimate), name
        assert found[name].high - found[name].low == approx(2 * Z * se, rel=0.15), name


def test_repeats_are_averaged_over_those_that_have_a_figure():
    held, y = held_out()
    other = held_out(seed=1)[0]
    one, two, none = (
        Assessor(y, None, 0).metrics([h]) for h in (held, other, held.within(np.zeros(600, bool)))
    )
    assert mean_metrics([one, two, none])["brier"].low == approx((one["brier"].low + two["brier"].low) / 2)


def test_the_sample_size_uses_the_cross_validated_cox_snell_r2():
    rows = patients(600).select(*COLUMNS, "y")
    x, y = matrix(rows)
    labels, likelihood = stratified_folds(y == 1, 10, generator(0, "folds", 0)), 0.0
    for fold in range(10):
        fitted = sm.Logit(y[labels != fold], x[labels != fold]).fit(disp=0)
        likelihood += sm.Logit(y[labels == fold], x[labels == fold]).loglike(fitted.params)
    r2 = 1 - np.exp(2 * (sm.Logit(y, x).fit(disp=0).llnull - likelihood) / 600)
    ours = om.fit(rows, "y", bootstrap=0, **PLAIN).results.sample_size
    assert ours.r2 == approx(r2)
    assert ours.rows == sample_size(parameters=3, prevalence=y.mean(), r2=r2).rows
