"""Whole commands on large and awkward simulated tables."""

import tempfile
from pathlib import Path

import polars as pl

from benchmarks.data import SETS, about, awkward, simulate
from benchmarks.engine import SHAPES, TARGETS
from benchmarks.timing import Row, alone, growth, oddsmith


def cases():
    yield from awkward_tables()
    yield from large_tables()


def awkward_tables():
    """No default study may take over ten times as long as gusto's."""
    with tempfile.TemporaryDirectory() as folder:
        path, predictors = Path(folder) / "table.csv", ",".join(about("gusto")["predictors"])
        out = ("--out", Path(folder) / "study")
        gusto = oddsmith(
            "fit", SETS / "data" / "gusto.csv", "--outcome", "day30", "--predictors", predictors, *out
        )
        for label, frame, y in awkward():
            pl.from_pandas(frame.assign(y=y)).write_csv(path, float_precision=4)
            ours = oddsmith("fit", path, "--outcome", "y", *out)
            ratio = ours.seconds / gusto.seconds
            task = f"default `fit`, {label}: {ratio:.1f}x the time of gusto"
            yield Row(task, ours.seconds, ours.peak_mb, target="at most 10x", met=ratio <= 10)


def large_tables():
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
        runs = [oddsmith("validate", folder / "study", path, "--out", folder / "new") for path in files]
        yield growth("`validate`, 100,000 rows to a million", *runs)
        for protocol, more in (("viral-load", ()), ("severity", ("--skip-tuning", "--repeats", 2))):
            command = ("reproduce", protocol, *more, "--out", folder / protocol)
            runs = [oddsmith(*command, "--rows", rows) for rows in (10_000, 100_000)]
            yield growth(f"`{' '.join(map(str, command[:-2]))}`, 10,000 rows to 100,000", *runs)
        for label, shape in SHAPES[2:-1]:
            yield alone(f"default `fit`, {label}", fit(saved(**shape, by_outcome=True)))
