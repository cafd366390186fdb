"""Reading, checking and scoring. The patients are the demo trial's, drawn again with replacement."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import oddsmith as om
from benchmarks.data import agree, simulate
from benchmarks.timing import Row, Timed, alone, call, command, compare, growth, oddsmith
from oddsmith.datasets import demo
from oddsmith.tables.write import write_table

OUTCOME = "progressed"
REWRITES = {
    "polars, read and write": "pl.read_csv(sys.argv[1]).write_csv(sys.argv[2])",
    "polars, scan and sink": "pl.scan_csv(sys.argv[1]).sink_csv(sys.argv[2])",
}


def cases() -> Iterator[Row]:
    model = om.fit(demo.PATH, OUTCOME, model="logistic", compare="none", bootstrap=0).model
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        model.save(folder / "model.json")
        for part in (reading, scoring_in_python, scoring_files, checking):
            yield from part(folder)


def patients(rows):
    return pl.read_csv(demo.PATH).sample(rows, with_replacement=True, seed=0)


def saved(folder, rows):
    path = folder / f"{rows}.csv"
    if not path.exists():
        patients(rows).write_csv(path)
    return path


def same_cells(ours, theirs):
    assert ours.cast(dict(theirs.schema)).equals(theirs)
    return "every cell equal"


def reading(folder):
    measurements, _ = simulate(1_400_000, numeric=15, levels=(3, 8, 40))
    pl.from_pandas(measurements.round(3)).write_csv(folder / "measurements.csv")
    for kind, path in (
        ("mixed", saved(folder, 3_800_000)),
        ("simulated decimal", folder / "measurements.csv"),
    ):
        ours, peer = (call(partial(read, path), repeats=7) for read in (om.read_table, pl.read_csv))
        task = f"`read_table`, a {path.stat().st_size / 1e6:.0f} MB CSV of {kind} columns"
        agreement = same_cells(ours.result, peer.result)
        yield compare(task, ours, {"bare `polars.read_csv`": peer}, agreement=agreement, at_least=0.5)
        path.unlink()

    book = folder / "patients.xlsx"
    write_table(patients(50_000), book)
    ours = call(lambda: om.read_table(book))
    peers = {
        f"pandas, {engine}": call(lambda engine=engine: pd.read_excel(book, engine=engine), repeats=repeats)
        for engine, repeats in (("calamine", 3), ("openpyxl", 1))
    }
    agreement = same_cells(ours.result, pl.from_pandas(peers["pandas, calamine"].result))
    yield compare("`read_table`, an xlsx of 50,000 rows", ours, peers, agreement=agreement)


def scoring_in_python(folder):
    model, trial = om.load_model(folder), pd.read_csv(demo.PATH).dropna(subset=OUTCOME)
    names = [column.name for column in model.inputs]
    words = [column.name for column in model.inputs if column.kind == "categorical"]
    pipeline = make_pipeline(
        make_column_transformer((OneHotEncoder(drop="first"), words), remainder="passthrough"),
        LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10),
    ).fit(trial[names], trial[OUTCOME])
    for rows, repeats in ((1, 30), (1_000_000, 3)):
        new = trial[names].sample(rows, replace=True, random_state=0)
        ours = call(lambda new=new: model.predict(new), repeats=repeats)
        peer = call(lambda new=new: pipeline.predict_proba(new)[:, 1], repeats=repeats)
        agreement = agree("risks", ours.result["risk"], peer.result, 1e-6)
        task = f"`Model.predict`, a pandas frame of {rows:,} row{'s' * (rows > 1)}"
        yield compare(task, ours, {"scikit-learn pipeline": peer}, agreement=agreement)


def scoring_files(folder):
    one = oddsmith("predict", folder, saved(folder, 1), repeats=7)
    yield alone("`predict`, one patient", one, under_seconds=0.7)

    out, copy = folder / "scored.csv", folder / "copy.csv"
    small, large = (
        writing(out, "-m", "oddsmith", "predict", folder, saved(folder, rows), "--out", out)
        for rows in (10**6, 10**7)
    )
    peers = {
        name: writing(copy, "-c", f"import sys, polars as pl; {code}", saved(folder, 10**7), copy)
        for name, code in REWRITES.items()
    }
    expected = om.load_model(folder).predict(patients(10**7))["risk"]
    risks = pl.read_csv(out, columns=["risk"])["risk"]
    assert risks.equals(expected)
    task = "`predict`, 10,000,000 rows, CSV to CSV"
    for name, peer in peers.items():
        yield compare(task, large, {name: peer}, agreement="risks equal `Model.predict`'s", at_least=0.5)
    yield alone(f"{task}: memory", large, under_mb=1000)
    yield growth("`predict`, 1 to 10 million rows", small, large)
    out.unlink(), copy.unlink()


def writing(out, *arguments):
    """The best of three runs of Python, each writing a new file: replacing an old one would time the disk."""
    runs = []
    for _ in range(3):
        out.unlink(missing_ok=True)
        runs.append(command(sys.executable, *arguments))
    return Timed(min(run.seconds for run in runs), max(run.peak_mb for run in runs))


def checking(folder):
    small, large = (oddsmith("check", saved(folder, rows), "--outcome", OUTCOME) for rows in (10**6, 10**7))
    yield alone("`check`, 1,000,000 rows", small)
    yield growth("`check`, 1 to 10 million rows", small, large)
    for rows, numeric, levels in ((1_000_000, 8, (2, 2, 3, 4, 6, 12, 40)), (2_000, 200, (2, 4) * 50)):
        frame, y = simulate(rows, numeric, levels, gaps=0.05)
        frame = frame.assign(y=y)
        timed = call(lambda frame=frame: om.check(frame, outcome="y"))
        yield alone(f"Every guard, {rows:,} simulated rows by {numeric + len(levels)} columns", timed)
