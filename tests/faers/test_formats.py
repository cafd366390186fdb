"""Stores and flow files that earlier releases wrote still open."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from oddsmith import faers
from oddsmith.errors import InputError
from oddsmith.faers import flow, store

DATA = Path(__file__).parent / "data"


@pytest.fixture(params=range(1, max(store.FORMAT_VERSION, flow.FORMAT_VERSION) + 1))
def saved(request, tmp_path):
    """A simulated store, its true cohort, and the cohort and flow that the release made of it."""
    shutil.unpack_archive(DATA / f"format-{request.param}.zip", tmp_path)
    return tmp_path


def test_a_store_of_each_format_gives_its_true_cohort(saved):
    assert faers.cohort(saved / "store").table.equals(pl.read_csv(saved / "true_cohort.csv"))


def test_a_flow_of_each_format_is_read(saved):
    read = flow.read_flow(saved / "cohort.csv")
    assert read.simulated
    assert (read.steps[0].remaining, read.steps[-1].remaining) == (
        120,
        pl.read_csv(saved / "cohort.csv").height,
    )


def test_later_formats_are_refused(saved):
    for name in ("store/faers-store.json", "cohort.csv.flow.json"):
        (saved / name).write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match=r"a later release \(format 99\)"):
        faers.cohort(saved / "store")
    with pytest.raises(InputError, match=r"a later release \(format 99\)"):
        flow.read_flow(saved / "cohort.csv")


def test_a_flow_belongs_to_one_cohort_file(saved):
    assert flow.read_flow(saved / "true_cohort.csv") is None
    (saved / "cohort.csv").write_text("caseid,drug,indication,severe\n1,A,B,0\n")
    assert flow.read_flow(saved / "cohort.csv") is None


def test_reading_a_flow_loads_no_heavy_library():
    code = (
        "import sys, oddsmith.faers.flow; print({'polars', 'httpx', 'numpy', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
