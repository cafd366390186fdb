"""Cross-validation and the bootstrap, against R and against plain loops."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from pytest import approx
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score

import oddsmith as om
from oddsmith import parallel
from oddsmith.errors import ConvergenceError
from oddsmith.methods.logistic import logistic
from oddsmith.resampling.draws import generator
from oddsmith.resampling.folds import stratified_folds
from oddsmith.validation import experiment
from tests.reference import UNSEPARATED, answers, table
from tests.simulated import noise, patients

FAST = {"compare": "none", "bootstrap": 0}
QUICK = {"model": "logistic", **FAST}


def numbers(rows=600):
    return patients(rows).select("age", "dose", "noise", "y")


def held_out(rows, tested, trained=None):
    x, y = sm.add_constant(rows.select("age", "dose", "noise").to_numpy()), rows["y"].to_numpy()
    trained = ~tested if trained is None else trained
    return y[tested], sm.Logit(y[trained], x[trained]).fit(disp=0).predict(x[tested])


@pytest.mark.parametrize("name", UNSEPARATED)
def test_apparent_figures_agree_with_rms(name):
    rows, r = table(name), answers(name)["validate"]
    optimism = om.fit(
        rows, "y", model="logistic", predictors=rows.columns[:-1], compare="none", folds=2, bootstrap=2
    ).results.optimism
    assert optimism["auc"].apparent == approx(answers(name)["roc"]["auc"], abs=1e-6)
    assert optimism["brier"].apparent == approx(r["B"]["apparent"], abs=1e-6)
    assert optimism["calibration_slope"].apparent == approx(1)


def test_cross_validation_equals_a_plain_loop():
    rows = numbers()
    labels = stratified_folds(rows["y"].to_numpy() == 1, 10, generator(7, "folds", 0))
    folds = [held_out(rows, labels == fold) for fold in range(10)]
    y, risk = map(np.concatenate, zip(*folds, strict=True))
    ours = om.fit(rows, "y", seed=7, threshold=0.3, **QUICK).results.validation["logistic"]
    assert ours["auc"].estimate == approx(np.mean([roc_auc_score(*fold) for fold in folds]))
    assert ours["brier"].estimate == approx(brier_score_loss(y, risk))
    assert ours["log_loss"].estimate == approx(log_loss(y, risk))
    assert ours["sensitivity"].estimate == approx((risk[y == 1] >= 0.3).mean())
    assert all(figure.low < figure.estimate < figure.high for figure in ours.values())


def test_a_base_rate_model_scores_one_half():
    rows = patients().select("noise", "y")
    assert (
        om.fit(rows, "y", model="naive-bayes", **FAST).results.validation["naive-bayes"]["auc"].estimate
        == 0.5
    )


@pytest.mark.parametrize("backend", ["threads", "processes"])
def test_the_same_seed_gives_the_same_numbers_for_any_jobs(backend, monkeypatch):
    def run(**options):
        return om.fit(patients(gaps=0.1), "y", bootstrap=30, **options).results.to_json()

    monkeypatch.setattr(parallel, "SECONDS_WORTH_PROCESSES", -1)
    monkeypatch.setattr(experiment, "FEWEST_ROWS_FOR_THREADS", 0 if backend == "threads" else 1000)
    assert run(jobs=1) == run(jobs=2) != run(jobs=1, seed=1)


def test_failed_resamples_are_counted_and_shown(monkeypatch):
    def fails_in_two_folds(training, always_firth):
        if training.seed[1:] in [("cross-validation 0", 3), ("cross-validation 0", 4)]:
            raise ConvergenceError(f"No luck in {training.seed[2]}.")
        return logistic(training, always_firth=always_firth)

    monkeypatch.setattr("oddsmith.methods.logistic.logistic", fails_in_two_folds)
    study = om.fit(numbers(), "y", model="firth", jobs=1, **FAST)
    assert [(run.planned, run.failed, run.reason) for run in study.results.resamples] == [
        (10, 2, "No luck in 3.")
    ]
    assert "2 of 10 refits failed" in study.html()


def test_sites_are_left_out_one_at_a_time():
    rows = numbers().with_columns(site=pl.Series(["a", "b", "c"] * 200))
    results = om.fit(rows, "y", sites="site", **QUICK).results
    assert "site" not in results.predictors
    expected = {site: roc_auc_score(*held_out(rows, rows["site"].to_numpy() == site)) for site in "abc"}
    assert {site.level: site.metrics["auc"].estimate for site in results.sites} == approx(expected)


def test_time_trains_on_earlier_rows():
    day = np.random.default_rng(0).permutation(600)
    rows = numbers().with_columns(seen=pl.Series(np.datetime64("2020-01-01") + day).cast(pl.String))
    split = om.fit(rows, "y", time="seen", **QUICK).results.temporal
    assert (split.training_rows, split.test_rows) == (420, 180)
    assert split.validation["logistic"]["brier"].estimate == approx(
        brier_score_loss(*held_out(rows, day >= 420))
    )


def test_holdout_repeats_and_subgroups():
    results = om.fit(patients(600), "y", holdout=0.3, repeats=3, subgroups="smoker", **QUICK).results
    assert (results.holdout.training_rows, results.holdout.test_rows) == (420, 180)
    assert results.resamples[0].planned == 30
    brier = sum(row.rows * row.metrics["brier"].estimate for row in results.subgroups) / 600
    assert brier == approx(
        om.fit(patients(600), "y", **QUICK).results.validation["logistic"]["brier"].estimate
    )


def test_cluster_robust_errors_agree_with_statsmodels():
    rows = numbers(900).with_columns(patient=pl.Series(np.arange(900) // 3))
    x, groups = sm.add_constant(rows.select("age", "dose", "noise").to_numpy()), rows["patient"].to_numpy()
    expected = sm.Logit(rows["y"].to_numpy(), x).fit(disp=0, cov_type="cluster", cov_kwds={"groups": groups})
    details = om.fit(rows, "y", group="patient", **QUICK).results.details["logistic"]
    assert [row.se for row in details.coefficients] == approx(expected.bse, rel=1e-6)
    assert details.intervals == "cluster-robust Wald"


def test_a_patients_copies_neither_flatter_a_model_nor_narrow_its_intervals():
    once = numbers(300).with_row_index("patient")
    single, copied = (
        om.fit(
            rows, "y", group="patient", model="logistic", compare="forest", folds=2, bootstrap=0
        ).results.validation
        for rows in (once, pl.concat([once] * 4))
    )
    assert copied["forest"]["auc"].estimate < 0.75
    for name in ("auc", "brier", "calibration_slope"):
        widths = [found["logistic"][name].high - found["logistic"][name].low for found in (single, copied)]
        assert widths[1] == approx(widths[0], rel=0.2)


def test_stability_counts_selections():
    stability = om.fit(
        patients(900), "y", model="stepwise", stop="p", compare="none", bootstrap=40
    ).results.stability
    assert stability.selected["age"] == 1 and stability.selected["noise"] < 0.5
    assert len(stability.spread) == 20
    assert all(band.low < band.risk < band.high for band in stability.spread)


def test_a_weighted_model_is_never_saved_without_plain_logistic_beside_it():
    results = om.fit(table("glow500"), "y", model="weighted-chi2", **FAST).results
    floor, own = results.baselines["weighted-chi2"], results.validation["weighted-chi2"]
    assert "worse than plain logistic" in results.verdict.reasons[0].text
    assert floor.logistic_at_same_flag_rate["flag_rate"].estimate == approx(own["flag_rate"].estimate)
    assert floor.flag_everyone["accuracy"].estimate == 125 / 500


def test_draws_stop_when_the_optimism_is_known_well_enough():
    small, large = (
        om.fit(numbers(rows), "y", model="logistic", compare="none").results for rows in (300, 40_000)
    )
    assert small.stability.draws == small.options["bootstrap"] == 200
    # The AUC's standard error, 0.0028 here, is about that of a draw's optimism: (0.0028 / 0.0005) ** 2 = 31.
    assert 20 <= large.stability.draws <= 60


def test_plain_logistic_is_not_run_where_it_would_mean_nothing():
    rows = noise(60, 40, 0)
    results = om.fit(rows, "y", bootstrap=0).results
    assert list(results.validation) == ["smooth"] and "no_baseline" in [f.code for f in results.findings]
    with pytest.raises(om.InputError, match=r"(?s)would mean nothing.*--model smooth.*--model lasso"):
        om.fit(rows, "y", model="logistic")
