"""The Rotterdam tutorial, run as written. Its data is not ours to ship, so the manual's own test cannot."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import docx

from oddsmith.cli import run
from tests.outside import program, shared

PAGE = (Path(__file__).parents[2] / "docs" / "tutorials" / "rotterdam.md").read_text("utf-8")


def test_two_commands_write_the_study_that_the_tutorial_describes(tmp_path, monkeypatch):
    for name in ("rotterdam.csv", "gbsg.csv"):
        shutil.copy(shared(f"reference/follow-up/{name}"), tmp_path)
    monkeypatch.chdir(tmp_path)
    steps = re.findall(r"(?s)```text\n(.*?)```(.*?)\n## ", PAGE)
    assert len(steps) == 2
    for command, prose in steps:
        arguments = shlex.split(command.replace("\\\n", ""))[1:]
        assert run(arguments) == 0
        file = docx.Document(f"{arguments[-1]}/report.docx")
        written = " ".join(node.text or "" for node in file.element.iter("{*}t"))
        written = " ".join(written.split())
        quoted = re.findall(r'[`"]([^`"]+)[`"]', prose[prose.index("| Look at") :])
        assert len(quoted) > 3 and [each for each in quoted if each not in written] == []

    file = docx.Document("developed/report.docx")
    start = next(each for each in file.paragraphs if each.text == "Supplement")._p
    for element in [start, *start.itersiblings()][:-1]:  # The last one holds the page's size.
        element.getparent().remove(element)
    file.save("main.docx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = [program("soffice"), profile, "--headless", "--convert-to", "pdf", "main.docx"]
    subprocess.run(convert, check=True, capture_output=True)
    assert 4 <= len(re.findall(rb"/Type\s*/Page\b", Path("main.pdf").read_bytes())) <= 8
