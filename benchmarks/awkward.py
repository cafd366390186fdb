"""Default studies of awkward simulated tables. None may take over ten times as long as gusto's."""

import tempfile
from pathlib import Path

import polars as pl

from benchmarks.data import SETS, about, awkward
from benchmarks.timing import Row, oddsmith


def cases():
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
