"""Simulated tables of many shapes, the real reference sets, and R as a peer."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.timing import SHARED, Timed

SETS = SHARED / "reference"


def simulate(rows, numeric=0, levels=(), *, rate=0.3, gaps=0.0, text=False, by_outcome=False, seed=1):
    """A pandas frame with so many numbers, and a categorical column for each entry of `levels`; and y."""
    rng = np.random.default_rng(seed)
    columns, log_odds, scale = {}, np.zeros(rows), 1.2 / np.sqrt(numeric + len(levels))
    shared = rng.normal(size=rows)
    for at in range(numeric):
        z = 0.9 * rng.normal(size=rows) + 0.4 * shared
        columns[f"x{at}"] = (np.exp(z / 2) if at % 3 == 2 else z) * 10 ** (at % 3) + 5 * at
        log_odds += rng.normal() * scale * z
    for at, count in enumerate(levels):
        codes = rng.choice(count, rows, p=rng.dirichlet(np.full(count, 6.0)))
        columns[f"c{at}"] = pd.Categorical.from_codes(codes, [f"level {code:03}" for code in range(count)])
        log_odds += rng.normal(size=count)[codes] * scale
    latent = log_odds + rng.logistic(size=rows)
    y, frame = (latent > np.quantile(latent, 1 - rate)).astype(int), pd.DataFrame(columns)
    if gaps:
        frame = frame.mask(rng.random(frame.shape) < gaps)
    if text:
        frame = frame.astype({f"c{at}": "str" for at in range(len(levels))})
    order = np.argsort(y, kind="stable") if by_outcome else np.arange(rows)
    return frame.iloc[order].reset_index(drop=True), y[order]


def awkward():
    """Simulated tables of ordinary kinds that are hard on a dense solver, by name: each a frame and y."""
    rng = np.random.default_rng(3)

    def outcome(log_odds):
        return (rng.logistic(size=len(log_odds)) < log_odds - 1).astype(int)

    flags = (rng.random((5000, 800)) < rng.uniform(0.002, 0.03, 800)).astype(int)
    effects = rng.normal(size=800) * (rng.random(800) < 0.2)
    yield "5,000 rows by 800 rare flags", pd.DataFrame(flags).add_prefix("dx"), outcome(flags @ effects)
    genes = rng.normal(size=(100, 2000)) + rng.normal(size=(100, 1)) * (np.arange(2000) >= 1900)
    yield (
        "100 rows by 2,000 genes",
        pd.DataFrame(genes).add_prefix("gene"),
        outcome(2 * genes[:, -50:].mean(1)),
    )
    yield "100,000 rows with a 3,000-level code", *simulate(100_000, 6, (3000, 3, 2), text=True)
    yield (
        "100,000 rows with 15% gaps in every column",
        *simulate(100_000, 8, (2, 3, 4, 5, 6, 8, 12), gaps=0.15),
    )
    frame, y = simulate(200_000, 8, (2, 3, 4, 5, 6, 8, 12), text=True)
    frame.loc[np.flatnonzero(y == 0)[:300], "c3"] = "never ill"
    yield "200,000 rows with a separating level", frame, y


def about(name):
    return json.loads((SETS / "datasets.json").read_text())[name]


def reference(name, *, complete=True):
    """The complete cases of a reference set, or all rows that have an outcome, with R's level order."""
    described = about(name)
    table = pd.read_csv(SETS / "data" / f"{name}.csv", keep_default_na=False, na_values=[""])
    table = table[[*described["predictors"], described["outcome"]]]
    table = table.dropna(subset=None if complete else described["outcome"]).reset_index(drop=True)
    kinds = {
        c: float if kind == "numeric" else pd.CategoricalDtype(kind)
        for c, kind in described["predictors"].items()
    }
    return table[list(kinds)].astype(kinds), (table[described["outcome"]] == described["positive"]).to_numpy(
        int
    )


def cohorts():
    """The fifteen real cohorts: each one's name, predictors, outcome and fixed folds."""
    for name in json.loads((SETS / "cohorts" / "cohorts.json").read_text()):
        table = pl.read_csv(SETS / "cohorts" / f"{name}.csv", infer_schema_length=None)
        yield name, table.drop("event", "fold"), table["event"].to_numpy(), table["fold"].to_numpy()


def dummies(frame):
    return pd.get_dummies(frame, drop_first=True, dtype=float).to_numpy(float)


def in_r(frame, y, package, timed, answer, *, repeats=1, setup=""):
    """Time the R expression `timed` alone, on a data frame `d` with outcome `y`. `answer` reads its value, `fit`."""
    factors = {
        name: list(column.cat.categories) for name, column in frame.items() if column.dtype == "category"
    }
    with tempfile.TemporaryDirectory() as folder:
        frame.assign(y=y).to_csv(Path(folder) / "d.csv", index=False)
        (Path(folder) / "levels.json").write_text(json.dumps(factors))
        script = f"""
            suppressMessages(library({package})); set.seed(1)
            d <- read.csv("d.csv", na.strings = ""); levels <- jsonlite::fromJSON("levels.json", simplifyMatrix = FALSE)
            for (name in names(levels)) d[[name]] <- factor(d[[name]], levels[[name]])
            f <- reformulate(setdiff(names(d), "y"), "y"); X <- model.matrix(f, d)[, -1]
            {setup}
            seconds <- Inf
            for (i in 1:{repeats}) seconds <- min(seconds, system.time(fit <- {timed})[["elapsed"]])
            jsonlite::write_json(list(seconds = seconds, answer = I({answer})), "out.json", digits = NA)
        """
        (Path(folder) / "peer.R").write_text(script)
        subprocess.run(
            [os.environ.get("RSCRIPT", "Rscript"), "peer.R"], cwd=folder, check=True, capture_output=True
        )
        out = json.loads((Path(folder) / "out.json").read_text())
    return Timed(out["seconds"][0], 0.0, out["answer"])


def agree(what, ours, theirs, tolerance):
    """Stop the benchmark unless the answers agree; otherwise say how closely."""
    gap = float(np.abs(np.asarray(ours, float) - np.asarray(theirs, float)).max())
    if not gap <= tolerance:
        raise AssertionError(f"{what} differ by {gap:.2g}, over {tolerance:g}")
    return f"{what} differ by {gap:.1g}" if gap else f"{what} equal"
