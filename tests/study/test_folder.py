"""Nothing stale, and nothing left behind."""

import os
import signal
import subprocess
import sys
import threading
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

import oddsmith as om
from tests.outside import unavailable
from tests.simulated import patients

QUICK = {"model": "logistic", "compare": "none", "bootstrap": 0, "folds": 2}
FILES = {"report.html", "results.json", "model.json", "study.toml"}


def names(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_a_refit_removes_our_old_files_and_no_others(tmp_path):
    study = om.fit(patients().select("age", "y"), "y", **QUICK)
    study.save(tmp_path, docx=True, figures="svg")
    for own in ("notes.txt", "figures/mine.svg"):
        (tmp_path / own).write_text("mine")
    study.save(tmp_path)
    assert names(tmp_path) == FILES | {"notes.txt", "figures/mine.svg"}
    with pytest.raises(om.InputError, match="holds a fitted study"):
        om.validate(study.model, patients(seed=1)).save(tmp_path)


def test_two_runs_into_one_folder_do_not_mix(tmp_path, monkeypatch):
    studies, replace = [om.fit(patients(rows), "y", **QUICK) for rows in (300, 400)], Path.replace
    order = []

    def slowly(self, target):
        order.append(threading.get_ident())
        time.sleep(0.05)
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", slowly)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda study: study.save(tmp_path), studies))
    assert len(set(order[:4])) == len(set(order[4:])) == 1 and names(tmp_path) == FILES


def test_the_study_file_names_its_data_by_a_relative_path(tmp_path):
    (tmp_path / "a").mkdir()
    patients().write_csv(tmp_path / "a/clinic.csv")
    om.fit(tmp_path / "a/clinic.csv", "y", **QUICK).save(tmp_path / "a/out")
    file = (tmp_path / "a").rename(tmp_path / "b") / "out/study.toml"
    assert tomllib.loads(file.read_text())["data"] == "../clinic.csv"
    assert om.fit(study=file).results.data.rows_used == 400
    file.write_text(file.read_text().replace(f'oddsmith_version = "{om.__version__}"', ""))
    with pytest.warns(om.OddsmithWarning, match="from oddsmith 0.1.0. Since then Youden"):
        om.fit(study=file)


def test_a_full_disk_is_a_clear_error_and_leaves_nothing(tmp_path):
    resource = pytest.importorskip("resource")
    patients().write_csv(tmp_path / "a.csv")
    done = subprocess.run(
        [
            sys.executable,
            "-B",
            "-m",
            "oddsmith",
            "fit",
            "a.csv",
            "--outcome",
            "y",
            "--bootstrap",
            "0",
            "--out",
            "out",
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    assert (done.returncode, names(tmp_path)) == (2, {"a.csv"}) and "Traceback" not in done.stderr


@pytest.mark.parametrize("ending", ["SIGTERM", "SIGKILL"])
def test_workers_end_with_their_parent(tmp_path, ending):
    if not Path("/proc/self/task").exists():
        unavailable("needs Linux, to list a process's children")
    patients().write_csv(tmp_path / "a.csv")
    arguments = ["fit", "a.csv", "--outcome", "y", "--bootstrap", "100000", "--jobs", "2", "--out", "out"]
    run = subprocess.Popen(
        [sys.executable, "-m", "oddsmith", *arguments], cwd=tmp_path, stderr=subprocess.DEVNULL
    )

    def workers():
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (folder / "cwd").resolve() == tmp_path and b"Loky" in (folder / "cmdline").read_bytes():
                    found.append(folder)
        return found

    def wait_until(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.1)

    try:
        wait_until(lambda: len(workers()) == 2)
        os.kill(run.pid, getattr(signal, ending))
        assert run.wait(60) == (130 if ending == "SIGTERM" else -9)
        wait_until(lambda: not workers())
    finally:
        run.kill()
    assert names(tmp_path) == {"a.csv"}
