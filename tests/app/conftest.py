import os
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tests.exports.conftest import browser  # noqa: F401


@dataclass
class App:
    process: subprocess.Popen
    address: str
    folder: Path
    temporary: Path

    @property
    def origin(self):
        return self.address.partition("/?")[0]


@contextmanager
def running(home, *arguments, **environment):
    """The real command, with a temporary folder of its own."""
    folder, temporary = home / "studies", home / "temporary"
    temporary.mkdir(exist_ok=True)
    command = [sys.executable, "-m", "oddsmith", "app", "--folder", folder, *(arguments or ["--no-browser"])]
    environment = os.environ | {"TMPDIR": str(temporary)} | environment
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield App(process, process.stdout.readline().strip(), folder, temporary)
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def start():
    return running


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with running(tmp_path_factory.mktemp("app")) as started:
        yield started


@pytest.fixture
def page(browser, app):  # noqa: F811
    """At the first page. It may ask for nothing from elsewhere, and report no error."""
    unwanted = []
    with browser.new_context() as context:
        context.set_default_timeout(120_000)
        context.on(
            "request", lambda request: request.url.startswith(app.origin) or unwanted.append(request.url)
        )
        context.on("weberror", lambda error: unwanted.append(error.error))
        context.on("console", lambda message: unwanted.append(message.text))
        page = context.new_page()
        page.goto(app.address)
        yield page
    assert not unwanted


@pytest.fixture(scope="session")
def clinic(tmp_path_factory):
    """Write a simulated clinic's table, in which an age of 999 is a gap."""

    def write(name="clinic.csv", seed=0, **more):
        random, rows = np.random.default_rng(seed), 500
        age, sex = random.integers(18, 80, rows), random.choice(["F", "M"], rows)
        died = random.random(rows) < 1 / (1 + np.exp(3.5 - 0.05 * age - 0.7 * (sex == "M")))
        columns = {
            "Patient ID": [f"KLA-{seed}{row:04}" for row in range(rows)],
            "age": np.where(np.arange(rows) < 20, 999, age),
            "sex": sex,
            "weight": random.normal(62, 9, rows).round(1),
            "site": random.choice(["North", "South"], rows),
            "status": np.where(died, "died", "alive"),
        }
        path = tmp_path_factory.mktemp("clinic") / name
        pl.DataFrame(columns | more).write_csv(path)
        return path

    return write


@pytest.fixture
def repeat(cli, tmp_path, monkeypatch):
    """Run the command that a page shows in a fresh folder, with these files or folders in it."""

    def call(page, *files):
        for path in files:
            copy = shutil.copytree if path.is_dir() else shutil.copy
            (tmp_path / path.name).exists() or copy(path, tmp_path / path.name)
        monkeypatch.chdir(tmp_path)
        program, *arguments = shlex.split(page.inner_text("#command"))
        done = cli(*arguments)
        assert (program, done.code) == ("oddsmith", 0), done.err
        return tmp_path / arguments[-1]

    return call
