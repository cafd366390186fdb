"""Rewrite commands.md from the commands' own help: `python docs/reference/write_commands.py`."""

from pathlib import Path

from oddsmith.cli import parser

PAGE = Path(__file__).with_name("commands.md")
INTRODUCTION = """# Commands

Results go to stdout, and progress and notes to stderr. The exit code is 0 on success, and 2 for bad input, with
one message that gives the remedy. Files are written whole or not at all, and never over an input.
In a list such as `--exclude a,b`, a name that holds a comma goes in double quotes.

"""


def text() -> str:
    generated = parser.generate_docs().replace("```console", "```text")
    return INTRODUCTION + generated[generated.index("**Commands**") :].rstrip() + "\n"


if __name__ == "__main__":
    PAGE.write_text(text(), "utf-8")
