"""Whole commands on large simulated tables."""

import tempfile
from pathlib import Path

import polars as pl

from benchmarks.data import simulate
from benchmarks.engine import TARGETS
from benchmarks.timing import alone, growth, oddsmith


def cases():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def saved(**shape):
            frame, y = simulate(**shape, seed=11)
            path = folder / f"{len(y)}.csv"
            pl.from_pandas(frame.assign(y=y)).write_csv(path, float_precision=4)
            return path

        def fit(path):
            return oddsmith("fit", path, "--outcome", "y", "--out", folder / "study")

        files = [saved(rows=rows, **TARGETS[1][1]) for rows in (100_000, 1_000_000)]
        small, large = map(fit, files)
        yield alone(
            "default `fit`, a million rows by 15 mixed columns", large, under_seconds=60, under_mb=2000
        )
        yield growth("default `fit`, 100,000 rows to a million", small, large)
        oddsmith("fit", saved(rows=5000, **TARGETS[1][1]), "--outcome", "y", "--out", folder / "small")
        runs = [oddsmith("validate", folder / "small", path, "--out", folder / "new") for path in files]
        yield growth("`validate`, 100,000 rows to a million", *runs)
        for protocol, more in (("viral-load", ()), ("severity", ("--skip-tuning", "--repeats", 2))):
            command = ("reproduce", protocol, *more, "--out", folder / protocol)
            runs = [oddsmith(*command, "--rows", rows) for rows in (10_000, 100_000)]
            yield growth(f"`{' '.join(map(str, command[:-2]))}`, 10,000 rows to 100,000", *runs)
