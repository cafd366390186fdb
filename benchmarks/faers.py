"""Ingest, cohort and signals at FDA's real sizes, on simulated quarters.

Simulating takes some minutes. Set ODDSMITH_BENCHMARK_CACHE to a folder (it needs 3 GB) to do so only once.
"""

import os
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import timing
from benchmarks.timing import Row
from oddsmith import faers
from oddsmith.faers.quarters import between
from oddsmith.faers.simulation.catalogue import CAUSED, CONFOUNDED, terms
from oddsmith.faers.simulation.history import History

REPORTS_IN_2022Q4 = 483_643
REPORTS_TO_2018 = 12_000_000


def cases() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        cache = Path(os.environ.get("ODDSMITH_BENCHMARK_CACHE", scratch))
        zips = quarters(cache / "faers-quarters", "2021Q3..2022Q4", REPORTS_IN_2022Q4)
        (tenth,) = quarters(cache / "faers-quarters-tenth", "2022Q4", REPORTS_IN_2022Q4 // 10)
        yield from one_quarter(zips[-1], scratch)
        yield from ingest_commands(zips, tenth, scratch)
        store, truth = archive(cache / "faers-archive", REPORTS_TO_2018)
        tenth, _ = archive(cache / "faers-archive-tenth", REPORTS_TO_2018 // 10)
        yield from cohorts(store, truth, tenth, scratch)


def quarters(folder, which, reports):
    if not (folder / "true_cohort.csv").exists():
        faers.simulate(folder, which, reports=reports)
    return sorted(folder.glob("*.zip"))


def archive(folder, reports):
    """A store of 2004 to 2018 whose quarters grow as FDA's did, and its true cohort."""
    store, truth = folder / "store", folder / "truth.parquet"
    if not truth.exists():
        published, history = between("2004Q1", "2018Q4"), History(seed=0)
        growth = np.geomspace(66, 450, len(published))
        for quarter, share in zip(published, growth / growth.sum(), strict=True):
            with tempfile.TemporaryDirectory() as unpacked:
                for name, content in history.publish(quarter, round(share * reports)).items():
                    Path(unpacked, Path(name).name).write_bytes(content)
                faers.ingest(unpacked, store)
        history.true_cohort().write_parquet(truth)
    return store, truth


def one_quarter(path, scratch):
    def ingest():
        store = Path(tempfile.mkdtemp(dir=scratch))
        return faers.ingest(path, store)[0].manifest

    ours = timing.call(ingest)
    with zipfile.ZipFile(path) as packed:
        megabytes = sum(entry.file_size for entry in packed.infolist()) / 1e6
    task = f"`faers.ingest`, a simulated quarter of 2022Q4's size ({megabytes:.0f} MB of text)"
    rows = {account.file: account.rows for account in ours.result.files if account.table != "deleted"}
    for engine in ("c", "pyarrow"):
        peer = timing.call(
            lambda engine=engine: with_pandas(path, rows, scratch, engine), repeats=1 if engine == "c" else 3
        )
        assert peer.result == rows
        agreement = f"the same {sum(rows.values()):,} rows in seven tables"
        peers = {f"pandas to Parquet, {engine} parser": peer}
        yield timing.compare(task, ours, peers, agreement=agreement, at_least=2)
    floor = timing.call(lambda: inflate(path))
    met = ours.seconds < 3 * floor.seconds
    yield Row(
        task,
        ours.seconds,
        ours.peak_mb,
        "zipfile, inflating only",
        floor.seconds,
        "",
        "under 3 times its time",
        met,
    )


def with_pandas(path, tables, scratch, engine):
    import pandas as pd

    options = {"quoting": 3, "low_memory": False} if engine == "c" else {}
    rows = {}
    with zipfile.ZipFile(path) as packed:
        for name in tables:
            with packed.open(f"ASCII/{name}") as file:
                frame = pd.read_csv(file, sep="$", dtype=str, engine=engine, quotechar="\x01", **options)
            frame.to_parquet(scratch / "pandas.parquet")
            rows[name] = len(frame)
    return rows


def inflate(path):
    with zipfile.ZipFile(path) as packed:
        for entry in packed.infolist():
            with packed.open(entry) as file:
                while file.read(1 << 20):
                    pass


def ingest_commands(zips, tenth, scratch):
    def ingest(*paths):
        with tempfile.TemporaryDirectory(dir=scratch) as store:
            return timing.oddsmith("faers", "ingest", *paths, "--store", store, "--jobs", len(paths))

    yield timing.growth("`faers ingest`, a quarter ten times as large", ingest(tenth), ingest(zips[-1]))
    yield timing.alone(
        f"`faers ingest`, {len(zips)} quarters of 2022Q4's size at once", ingest(*zips), under_mb=2000
    )


def cohorts(store, truth_file, tenth, scratch):
    opened = faers.Store(store)
    reports, drugs = (
        sum(m.total("rows", t) for m in opened.manifests.values()) / 1e6 for t in ("demo", "drug")
    )
    size = f"{reports:.0f} million simulated reports and {drugs:.0f} million drug rows"
    out = scratch / "cohort.parquet"
    for label, options in [
        ("osteoporosis preset", ["--preset", "osteoporosis"]),
        ("one ingredient", ["--drug", "denosumab", "--by", "ingredient"]),
        ("every case", []),
    ]:
        ours = timing.oddsmith("faers", "cohort", store, *options, "--out", out)
        task = f"`faers cohort`, {label}, from {size}"
        row = timing.alone(task, ours, under_seconds=15, under_mb=4000)
        row.agreement = agreement_with_truth(out, truth_file, everything=not options)
        yield row
    pairs = timing.oddsmith("faers", "signals", store, "--out", scratch / "signals.parquet")
    row = timing.alone(f"`faers signals`, all pairs, from {size}", pairs, under_mb=4000)
    row.target += ", under twice the time of every case"
    row.met &= pairs.seconds < 2 * ours.seconds
    row.agreement = agreement_with_planted(pl.read_parquet(scratch / "signals.parquet"))
    yield row
    small = timing.oddsmith("faers", "cohort", tenth, "--out", out, repeats=2)
    yield timing.growth("`faers cohort`, a store ten times as large", small, ours)


def agreement_with_planted(pairs):
    found = pairs.filter(pl.col("eb05") >= 2)["reaction"]
    assert set(found) == {terms()[CAUSED[1]], terms()[CONFOUNDED[1]]} and len(found) == 2
    return f"of {pairs.height:,} pairs, only the two planted have an EB05 of 2 or more"


def agreement_with_truth(path, truth_file, *, everything):
    cohort, duplicates = pl.read_parquet(path), faers.read_flow(path).steps[-1].removed
    truth = pl.read_parquet(truth_file, columns=cohort.columns)
    if everything:
        assert cohort.equals(truth.join(cohort, on="caseid", how="semi", maintain_order="left"))
        assert truth.height - cohort.height == duplicates
        return f"equals the true cohort of {truth.height:,} cases, less {duplicates} that are alike by chance"
    cohort = cohort.drop("drug", "indication")
    assert cohort.equals(
        truth.select(cohort.columns).filter(pl.col("caseid").is_in(cohort["caseid"].implode()))
    )
    return f"{cohort.height:,} cases, each with its true measurements and outcome"
