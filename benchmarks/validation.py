"""Validation, mostly on GUSTO-I: 40,830 rows and 21 predictors."""

import json
import tempfile
from pathlib import Path

import joblib
import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import oddsmith as om
from benchmarks.data import SETS, about, agree, dummies, in_r, reference, simulate
from benchmarks.timing import call, compare, oddsmith
from oddsmith.encoding.encode import encode_series
from oddsmith.encoding.frame import Frame
from oddsmith.methods.options import MethodOptions
from oddsmith.methods.recipe import fit_recipe
from oddsmith.methods.training import Training
from oddsmith.parallel import Workers
from oddsmith.resampling.draws import bootstrap_weights, generator
from oddsmith.threads import using_cores
from oddsmith.validation.bootstrap import bootstrap
from oddsmith.validation.experiment import Experiment

DRAWS = 200


def cases():
    frame, y = reference("gusto")
    table, matrix = pl.from_pandas(frame), dummies(frame)
    ours = call(lambda: _bootstrap(table, y, jobs=2))
    peer = call(
        lambda: joblib.Parallel(2)(joblib.delayed(_one_draw)(matrix, y, n) for n in range(DRAWS)), repeats=2
    )
    optimism = ours.result.apparent - ours.result.corrected
    agreement = agree("AUC optimism on the same draws", optimism, np.mean(peer.result), 1e-6)
    yield compare(
        "200 bootstraps, gusto", ours, {"scikit-learn, two jobs": peer}, agreement=agreement, at_least=8
    )

    rms = in_r(
        frame,
        y,
        "rms",
        f"validate(lrm(f, d, x = TRUE, y = TRUE), B = {DRAWS})",
        'fit["Dxy", "index.corrected"]',
    )
    path, predictors = SETS / "data" / "gusto.csv", list(about("gusto")["predictors"])

    def beside_rms(task, timed, corrected, target):
        agreement = agree("corrected AUC, on other draws,", corrected, rms.result[0] / 2 + 0.5, 0.015)
        return compare(task, timed, {"R rms::validate alone": rms}, agreement=agreement, at_least=target)

    with tempfile.TemporaryDirectory() as out:
        command = ("fit", path, "--outcome", "day30", "--predictors", ",".join(predictors), "--out", out)
        for task, more, target in (
            ("`fit --model logistic`", ("--model", "logistic"), 15),
            ("default `fit`", (), 8),
        ):
            timed = oddsmith(*command, *more, repeats=3)
            corrected = json.loads((Path(out) / "results.json").read_text())["optimism"]["auc"]["corrected"]
            yield beside_rms(f"{task}, gusto, the whole command", timed, corrected, target)
    timed = call(lambda: om.fit(path, "day30", predictors=predictors))
    yield beside_rms("default `om.fit`, gusto", timed, timed.result.results.optimism["auc"].corrected, 8)

    yield _two_cores("1,000 bootstraps of gusto", table, y, 1000)
    frame, y = simulate(500_000, numeric=12, levels=(2, 3, 5), seed=5)
    yield _two_cores("200 bootstraps of 500,000 simulated rows", pl.from_pandas(frame), y, DRAWS)
    with tempfile.TemporaryDirectory() as out:
        trial = ("fit", SETS / "data" / "actg175.csv", "--outcome", "progressed", "--out", out)
        one, two = (oddsmith(*trial, "--bootstrap", 2000, "--jobs", jobs) for jobs in (1, 2))
    assert one.result == two.result
    task = "`fit --bootstrap 2000`, actg175, on two cores"
    yield compare(task, two, {"one core": one}, agreement="the same summary", at_least=1.7)


def _two_cores(task, table, y, draws):
    one, two = (call(lambda jobs=jobs: _bootstrap(table, y, jobs, draws)) for jobs in (1, 2))
    agreement = agree("corrected AUC", one.result.corrected, two.result.corrected, 0)
    return compare(f"{task}, on two cores", two, {"one core": one}, agreement=agreement, at_least=1.7)


def _bootstrap(table, y, jobs, draws=DRAWS):
    """From a data frame: encode, fit, and refit in each draw."""
    frame = Frame(tuple(encode_series(column, column.name) for column in table), y == 1)
    with using_cores(jobs):
        fit = fit_recipe("logistic", Training(frame, np.ones(len(y)), MethodOptions(), purpose="estimator"))
        found = bootstrap(
            Experiment(frame, MethodOptions(), 0), "logistic", draws, fit.log_odds(frame), 0.5, Workers(jobs)
        )
    return found.optimism["auc"]


def _one_draw(matrix, y, number):
    rows = np.repeat(
        np.arange(len(y)), bootstrap_weights(len(y), generator(0, "bootstrap", number)).astype(int)
    )
    scores = (
        LogisticRegression(C=np.inf, solver="newton-cholesky")
        .fit(matrix[rows], y[rows])
        .decision_function(matrix)
    )
    return roc_auc_score(y[rows], scores[rows]) - roc_auc_score(y, scores)
