import os
from collections import namedtuple

import pytest
from hypothesis import HealthCheck, settings

from oddsmith.cli import run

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
