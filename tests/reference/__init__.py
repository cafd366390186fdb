"""Real data sets, with the answers of R and Weka for their complete cases. Versions are in each JSON file."""

import json
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np
import polars as pl

from oddsmith.encoding.encode import encode_series
from oddsmith.encoding.frame import Frame
from oddsmith.methods.options import MethodOptions
from oddsmith.methods.training import Training
from tests.outside import shared

NAMES = sorted(path.stem for path in Path(__file__).parent.glob("*.json"))
UNSEPARATED = [name for name in NAMES if name != "endometrial"]


@cache
def answers(name):
    return json.loads((Path(__file__).parent / f"{name}.json").read_text())


def settled_wald(name, column):
    """R's Wald test, with its statistic from a restarted `glm`; settled_wald.R says why."""
    lines = (Path(__file__).parent / "settled_wald.txt").read_text().splitlines()
    statistic = next(float(line.split()[2]) for line in lines if line.startswith(f"{name} {column} "))
    return answers(name)["wald"][column] | {"chisq": statistic}


def path(name):
    return (
        files("oddsmith.datasets") / "actg175.csv"
        if name == "actg175"
        else shared(f"reference/data/{name}.csv")
    )


@cache
def table(name, complete=True):
    """The predictors, with R's level order, and the outcome as `y`."""
    about = answers(name)
    kinds = {c: pl.Float64 if kind == "numeric" else pl.Enum(kind) for c, kind in about["predictors"].items()}
    rows = pl.read_csv(path(name), infer_schema=False).select(
        *(pl.col(column).cast(kind) for column, kind in kinds.items()),
        y=(pl.col(about["outcome"]) == str(about["positive"])).cast(pl.Int8),
    )
    return rows.drop_nulls() if complete else rows.drop_nulls("y")


def encode(rows):
    return Frame(
        tuple(encode_series(column, column.name, ordered=True) for column in rows.drop("y")),
        rows["y"].to_numpy() == 1,
    )


def training(rows, weights=None, purpose="study", **options):
    """Training on a reference set by name, or on any table with an outcome `y`."""
    frame = encode(table(rows) if isinstance(rows, str) else rows)
    weights = np.ones(frame.rows) if weights is None else np.asarray(weights, float)
    return Training(frame, weights, MethodOptions.parse(options), purpose=purpose)


def by_r_name(coefficients):
    return {"(Intercept)" if c.kind == "intercept" else c.column + (c.level or ""): c for c in coefficients}
