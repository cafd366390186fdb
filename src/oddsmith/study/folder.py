"""A study's folder holds the files of one run, and of no other."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from oddsmith.errors import InputError
from oddsmith.files import check_outputs, locked, write_files

OUR_FILES = ("report.html", "results.json", "model.json", "study.toml", "report.docx")
STAMP = "oddsmith"
"""In each figure's metadata, which tells ours from the user's own."""


def check_folder(folder: Path, names: Collection[str], inputs: Collection[object]) -> None:
    if "study.toml" not in names and (folder / "study.toml").exists():
        raise InputError(
            f"{folder} holds a fitted study, whose report this would replace. Choose another --out."
        )
    check_outputs([folder / name for name in names], inputs)


def write_folder(folder: Path, contents: Mapping[str, str | bytes], inputs: Collection[Path]) -> list[Path]:
    """Write every file or none, and then remove those of an earlier run that were not rewritten."""
    check_folder(folder, contents, inputs)
    files = {folder / name: content for name, content in contents.items()}
    with locked(folder):
        stale = [path for path in _earlier_files(folder) if path not in files]
        write_files(files)
        for path in stale:
            if not any(source.exists() and path.samefile(source) for source in inputs):
                path.unlink()
        with suppress(OSError):
            (folder / "figures").rmdir()
    return list(files)


def _earlier_files(folder: Path) -> list[Path]:
    results = folder / "results.json"
    if not results.is_file() or b'"oddsmith_version"' not in results.read_bytes()[:200]:
        return []
    figures = (path for path in folder.glob("figures/*") if path.suffix in (".svg", ".pdf", ".png"))
    named = (folder / name for name in OUR_FILES)
    return [path for path in named if path.is_file()] + [
        path for path in figures if STAMP.encode() in path.read_bytes()
    ]
