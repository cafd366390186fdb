"""Data and programs that the tests need but the repository does not hold."""

import os
import shutil
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("ODDSMITH_SHARED", Path(__file__).resolve().parents[2] / "shared"))


def unavailable(reason):
    """Skip the test, saying why. CI must skip nothing, so there it fails."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def shared(relative):
    path = SHARED / relative
    if not path.exists():
        unavailable(f"needs {relative} from the folder of reference data (see ODDSMITH_SHARED in the docs)")
    return path


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    if found is None:
        unavailable(f"needs the program {names[0]} on PATH")
    return found
