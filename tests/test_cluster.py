"""A real Dask scheduler and two worker processes, on loopback."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest
from distributed import Client

import oddsmith as om
from oddsmith.encoding.frame import Frame
from oddsmith.numerics.memo import Memo
from tests.simulated import patients

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"tcp://127.0.0.1:{server.getsockname()[1]}"


@pytest.fixture
def cluster(tmp_path):
    def dask(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
        return subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.DEVNULL)

    address = free_address()
    scheduler = dask("scheduler", "--port", address.rpartition(":")[2])
    workers = [dask("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
    try:
        with Client(address, timeout=90, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
            yield address, workers, client
    finally:
        for process in (*workers, scheduler):
            process.kill()
            process.wait()


def study(**options):
    return om.fit(
        patients(gaps=0.1), "y", compare="stepwise,tree", bootstrap=150, **options
    ).results.to_json()


def test_a_cluster_gives_the_local_numbers_even_when_a_worker_is_killed(cluster, cli, tmp_path, monkeypatch):
    address, workers, client = cluster

    def kill_a_worker(stage, done, total):
        if (stage, done) == ("Bootstrapping", 2):
            workers[0].kill()

    local = study(jobs=1)
    sent = []
    monkeypatch.setattr(Frame, "__getstate__", lambda frame: sent.append(1) or Memo.__getstate__(frame))
    assert study(scheduler=address) == local
    assert 2 <= len(sent) <= 4, (
        "the table goes out for the folds and for the bootstrap, not for each of 35 tasks"
    )
    assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    assert cli("faers", "simulate", "2012Q3..2013Q1", "--out", tmp_path / "zips").code == 0
    for store, where in (("here", ()), ("there", ("--scheduler", address))):
        assert cli("faers", "ingest", tmp_path / "zips", "--store", tmp_path / store, *where).code == 0
    tables = [path.relative_to(tmp_path / "here") for path in Path(tmp_path / "here").rglob("*.parquet")]
    assert len(tables) >= 21
    assert all(
        pl.read_parquet(tmp_path / "here" / t).equals(pl.read_parquet(tmp_path / "there" / t)) for t in tables
    )

    assert study(scheduler=address, progress=kill_a_worker) == local
    assert workers[0].wait(5) != 0

    workers[1].kill()
    while client.nthreads():
        time.sleep(0.05)
    with pytest.raises(om.InputError, match="has no workers"):
        study(scheduler=address)


def test_an_unreachable_scheduler_is_a_clear_error():
    address = free_address()
    with pytest.raises(om.InputError, match=f"No Dask scheduler answers at {address}"):
        study(scheduler=address)
