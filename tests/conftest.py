import os
from collections import namedtuple

import pytest
from hypothesis import HealthCheck, settings

from oddsmith.cli import run
from oddsmith.inputs.read import load_table
from oddsmith.tables.options import ReadOptions

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

Outcome = namedtuple("Outcome", "code out err")


@pytest.fixture
def cli(capfd):
    """Run a command in this process: `cli("fit", path, ...)` gives its exit code, stdout and stderr."""

    def call(*arguments):
        capfd.readouterr()
        code = run([os.fspath(a) if isinstance(a, os.PathLike) else str(a) for a in arguments])
        return Outcome(code, *capfd.readouterr())

    return call


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a file, and read it."""

    def call(content, name="clinic.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_table(tmp_path / name, ReadOptions.parse(options))

    return call


@pytest.fixture
def column(read):
    """Read cells as the column `x` of a file, and give its values and the notes on it."""

    def call(cells, delimiter=",", name="x", **options):
        rows = [f'{number}{delimiter}"{cell}"' for number, cell in enumerate(cells)]
        table = read("\n".join([f"row{delimiter}{name}", *rows]), **options)
        return table.frame[name].to_list(), " ".join(note.with_flags() for note in table.findings)

    return call
