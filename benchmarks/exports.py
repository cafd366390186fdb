"""Writing each export, and scoring patients with the query. No peer makes these from a fitted model."""

import sqlite3
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

import oddsmith as om
from benchmarks.timing import Row, alone, call, oddsmith

PATIENTS = 100_000
SUFFIXES = {"calculator": "html", "xlsx": "xlsx", "sql": "sql"}


def cases() -> Iterator[Row]:
    trial = om.read_table(files("oddsmith.datasets") / "actg175.csv")
    model = om.fit(trial, outcome="progressed", model="smooth", compare="none", bootstrap=0).model
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        model.save(folder / "model.json")
        for to, suffix in SUFFIXES.items():
            timed = oddsmith("export", folder, "--to", to, "--out", folder / f"{to}.{suffix}", repeats=3)
            yield alone(f"`export --to {to}`, {len(model.inputs)} inputs", timed, under_seconds=2)

        patients = trial.sample(PATIENTS, with_replacement=True, seed=0)
        patients.write_parquet(folder / "patients.parquet")
        expected = model.predict(patients)["risk"].to_numpy()
        databases = {"SQLite": _sqlite(patients), "DuckDB": _duckdb(folder / "patients.parquet")}
        for name, database in databases.items():
            model.export("sql", folder / "risk.sql", dialect=name.lower())
            query = f"SELECT risk FROM ({(folder / 'risk.sql').read_text(encoding='utf-8')})"
            timed = call(lambda database=database, query=query: database.execute(query).fetchall())
            difference = np.abs(np.array(timed.result, float).ravel() - expected).max()
            assert difference < 1e-9
            row = alone(f"The exported query in {name}, {PATIENTS:,} patients", timed)
            yield replace(row, agreement=f"risks within {difference:.0e} of `predict`")


def _sqlite(patients: pl.DataFrame) -> sqlite3.Connection:
    database = sqlite3.connect(":memory:")
    names = ", ".join(f'"{name}"' for name in patients.columns)
    database.execute(f"CREATE TABLE patients ({names})")
    database.executemany(f"INSERT INTO patients VALUES ({', '.join('?' * patients.width)})", patients.rows())
    return database


def _duckdb(parquet: Path) -> duckdb.DuckDBPyConnection:
    database = duckdb.connect()
    database.read_parquet(str(parquet)).create("patients")
    return database
