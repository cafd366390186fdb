"""One fit of the default model beside other additive models, on one core, without the first fold of each cohort.

R is given factors, so text is made categorical before any clock starts.
"""

from itertools import islice

import numpy as np
import polars as pl
from interpret.glassbox import ExplainableBoostingClassifier
from sklearn.metrics import roc_auc_score

import oddsmith as om
from benchmarks.data import agree, cohorts, in_r
from benchmarks.timing import Timed, call, compare

# EBM takes minutes over all of them.
COHORTS_FOR_EBM = 4
BAM = "bam(smooth, binomial, train, discrete = TRUE, select = TRUE, drop.unused.levels = FALSE)"
BAM_SETUP = """
    term <- function(v) if (is.factor(d[[v]]) && nlevels(d[[v]]) > 2) sprintf("s(%s, bs = 're')", v) else
        if (length(unique(train[[v]])) > 9) sprintf("s(%s, bs = 'cr', k = 6)", v) else v
    train <- d[d$fold > 0, ]; smooth <- reformulate(sapply(setdiff(names(d), c("y", "fold")), term), "y")
"""


def cases():
    ours = [_fitted(om.SmoothLogistic(n_jobs=1), *cohort, repeats=3) for _, *cohort in cohorts()]
    yield _row(ours, "R mgcv::bam", [_bam(*cohort) for _, *cohort in cohorts()], 10)
    boosted = [
        _fitted(ExplainableBoostingClassifier(n_jobs=1), table, y, folds, 1, pl.DataFrame.to_pandas)
        for _, table, y, folds in islice(cohorts(), COHORTS_FOR_EBM)
    ]
    yield _row(ours[:COHORTS_FOR_EBM], "Explainable Boosting Machine", boosted, 500)


def _row(ours, name, theirs, target):
    task = f"`SmoothLogistic`, mean of {len(ours)} real cohorts"
    ours, theirs = (
        Timed(np.mean([one.seconds for one in runs]), 0.0, np.mean([one.result for one in runs]))
        for runs in (ours, theirs)
    )
    agreement = agree("mean held-out AUCs", ours.result, theirs.result, 0.03)
    return compare(task, ours, {name: theirs}, agreement=agreement, at_least=target)


def _fitted(model, table, y, folds, repeats, prepare=lambda table: table):
    table = table.cast({pl.String: pl.Categorical})
    train, test = table.filter(folds > 0), folds == 0
    train, table = prepare(train), prepare(table)
    timed = call(lambda: model.fit(train, y[~test]), repeats=repeats)
    return Timed(timed.seconds, 0.0, roc_auc_score(y[test], model.predict_proba(table)[test, 1]))


def _filled(table):
    """mgcv drops a row with a gap, so a gap becomes a level, or the median."""
    text, numbers = pl.col(pl.String), pl.exclude(pl.String)
    frame = table.with_columns(text.fill_null("missing"), numbers.fill_null(numbers.median())).to_pandas()
    return frame.astype(dict.fromkeys(table.select(text).columns, "category"))


def _bam(table, y, folds):
    frame = _filled(table).assign(fold=folds)
    timed = in_r(
        frame, y, "mgcv", BAM, "as.vector(predict(fit, d[d$fold == 0, ]))", repeats=3, setup=BAM_SETUP
    )
    return Timed(timed.seconds, 0.0, roc_auc_score(y[folds == 0], timed.result))
