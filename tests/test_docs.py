"""The manual's commands are run, page by page, as a reader would run them."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from oddsmith.cli import run
from oddsmith.datasets import demo
from tests.outside import program

DOCS = Path(__file__).parents[1] / "docs"
BLOCK = re.compile(r"^```(bash|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = {
    str(page.relative_to(DOCS)): BLOCK.findall(page.read_text("utf-8")) for page in sorted(DOCS.rglob("*.md"))
}


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    folder = tmp_path_factory.mktemp("start")
    shutil.copy(demo.PATH, folder)
    assert run(["demo", "--out", str(folder / "out")]) == 0
    return folder


@pytest.mark.parametrize("page", [page for page, blocks in PAGES.items() if blocks])
def test_a_pages_commands_run(page, start, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(start, tmp_path / "reader"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for language, code in PAGES[page]:
        if language == "python":
            exec(code, names)
        else:
            done = subprocess.run([program("bash"), "-e", "-c", code], capture_output=True, text=True)
            assert done.returncode == 0, code + done.stderr


def test_the_command_reference_is_current():
    writer = runpy.run_path(str(DOCS / "reference" / "write_commands.py"))
    assert writer["PAGE"].read_text("utf-8") == writer["text"](), "Run docs/reference/write_commands.py."
