"""Risk by a horizon, beside Cox's model in R. `python -m benchmarks.follow_up` rewrites the table of AUCs."""

import json
import os
import tempfile
import warnings
from pathlib import Path

import polars as pl

import oddsmith as om
from benchmarks.data import agree
from benchmarks.pages import markdown_table, replace_section
from benchmarks.timing import SHARED, Timed, call, command, compare

DATA = SHARED / "reference" / "follow-up"
BREAST = {
    "outcome": "relapsed",
    "follow_up": "days",
    "horizon": 1826.25,
    "predictors": ["age", "meno", "size", "grade", "nodes", "pgr", "er", "hormon"],
}
MGUS = {
    "outcome": "ending",
    "event": "progressed",
    "competing": ["died"],
    "follow_up": "months",
    "horizon": 120.5,
    "predictors": ["age", "sex", "hgb", "mspike"],
}
PRELUDE = """
suppressMessages({{library(survival); library(prodlim); library(riskRegression)}})
read <- function(path) {{
  d <- read.csv(path, stringsAsFactors = TRUE)
  d$time <- d${follow_up}
  d$status <- if (is.factor(d${outcome})) match(d${outcome}, c("alive", "progressed", "died")) - 1 else d${outcome}
  d
}}
cox <- function(d) if (max(d$status) > 1) CSC(Hist(time, status) ~ {terms}, d) else
  coxph(Surv(time, status) ~ {terms}, d, x = TRUE)
judge <- function(fit, d, ...)
  Score(list(fit), Hist(time, status) ~ 1, d, times = {horizon}, cause = 1, null.model = FALSE, ...)
"""


def _in_r(study, code):
    script = PRELUDE.format(**study, terms=" + ".join(study["predictors"])) + code
    return json.loads(command(os.environ.get("RSCRIPT", "Rscript"), "-e", script).result.splitlines()[-1])


def cases():
    path = DATA / "rotterdam.csv"
    code = f"""d <- read("{path}"); fit <- coxph(Surv(time, status) ~ {" + ".join(BREAST["predictors"])}, d, x = TRUE)
    seconds <- Inf; set.seed(1)
    for (i in 1:3)
      seconds <- min(seconds, system.time(s <- judge(fit, d, split.method = "cv10", progress.bar = NULL))[3])
    cat("\\n[", seconds, ",", s$AUC$score$AUC, "]")"""
    seconds, auc = _in_r(BREAST, code)
    table = pl.read_csv(path)  # R's time leaves out reading too.
    ours = call(lambda: om.fit(table, **BREAST, model="logistic", compare="none", bootstrap=0), repeats=7)
    agreement = agree(
        "AUC, of another model,", ours.result.results.validation["logistic"]["auc"].estimate, auc, 0.02
    )
    peers = {"R riskRegression::Score, Cox": Timed(seconds, 0)}
    yield compare("Five-year risk in ten folds, Rotterdam", ours, peers, agreement=agreement, at_least=5)


def _in_folds(name, study):
    """Cox's model is fitted to our folds, and R scores both."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "held.csv"
        om.fit(DATA / name, **study, compare="none", bootstrap=0, held_out=path)
        code = f"""d <- read("{path}")
        aucs <- sapply(1:10, function(k) {{ test <- d[d$fold == k, ]
          theirs <- predictRisk(cox(d[d$fold != k, ]), test, times = {study["horizon"]}, cause = 1)
          c(judge(test$risk, test)$AUC$score$AUC, judge(theirs, test)$AUC$score$AUC) }})
        cat("\\n[", paste(rowMeans(aucs), collapse = ","), "]")"""
        return _in_r(study, code)


def _elsewhere():
    table = pl.read_csv(DATA / "gbsg.csv")
    risk = om.fit(DATA / "rotterdam.csv", **BREAST, compare="none", bootstrap=0).predict(
        table, extrapolate=True
    )["risk"]
    with tempfile.TemporaryDirectory() as folder:
        table.with_columns(risk).write_csv(Path(folder) / "scored.csv")
        code = f"""d <- read("{folder}/scored.csv")
        theirs <- predictRisk(cox(read("{DATA / "rotterdam.csv"}")), d, times = {BREAST["horizon"]})
        cat("\\n[", judge(d$risk, d)$AUC$score$AUC, ",", judge(theirs, d)$AUC$score$AUC, "]")"""
        return _in_r(BREAST, code)


def main():
    warnings.simplefilter("ignore")
    aucs = {
        "Rotterdam, 5 years, ten folds": _in_folds("rotterdam.csv", BREAST),
        "GBSG, 5 years, ten folds": _in_folds("gbsg.csv", BREAST),
        "MGUS, 10 years, ten folds": _in_folds("mgus.csv", MGUS),
        "Fitted to Rotterdam, tested on GBSG": _elsewhere(),
    }
    rows = [[name, *(f"{auc:.3f}" for auc in own)] for name, own in aucs.items()]
    replace_section("evidence.md", "cox", markdown_table(["Cohort", "smooth", "Cox"], rows))


if __name__ == "__main__":
    main()
