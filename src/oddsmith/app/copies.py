"""Copies of patient files. They live in a private temporary folder, for as long as the app runs."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from werkzeug.datastructures import FileStorage

from oddsmith.errors import InputError

MOST_UPLOADED = 1_000_000_000
PREFIX, IN_USE = "oddsmith-app-", "copies.lock"


@dataclass(frozen=True)
class Upload:
    path: Path
    """A file, or a folder of several."""
    shown: str
    """What a command calls it: a browser tells a file's name, but not its folder."""


@contextmanager
def private_folder() -> Iterator[Path]:
    """Apart from the studies, which people share and back up. Those of apps that were killed are deleted first."""
    for lock in Path(tempfile.gettempdir()).glob(f"{PREFIX}*/{IN_USE}"):
        with suppress(OSError):  # Its app is running, or is another user's.
            with FileLock(lock, blocking=False):
                pass
            shutil.rmtree(lock.parent)
    with tempfile.TemporaryDirectory(prefix=PREFIX, ignore_cleanup_errors=True) as folder:
        with FileLock(Path(folder, IN_USE)):
            yield Path(folder)
        Path(folder, IN_USE).touch()  # So that whatever cannot be deleted now is found next time.


def new_folder(copies: Path) -> Path:
    return Path(tempfile.mkdtemp(dir=copies))


def receive(files: Sequence[FileStorage], copies: Path) -> Upload:
    """Keep one file under its own name, which reports quote; or several, as the tables of an export."""
    named = {file_name(file.filename): file for file in files if file.filename}
    if not named:
        raise InputError("Choose a file first.")
    if len(named) < len(files):
        raise InputError("Two of those files have the same name. Rename one.")
    folder = new_folder(copies) / "export"
    folder.mkdir()
    for name, file in named.items():
        file.save(folder / name)
    path = folder if len(named) > 1 else folder / next(iter(named))
    return Upload(path, path.name)


def file_name(text: str) -> str:
    """A name that leads nowhere else, on any system, and keeps its own script.

    >>> file_name("../a:b.csv"), file_name("Пациенты 2024.xlsx"), file_name("nul.csv"), file_name("..")
    ('a_b.csv', 'Пациенты 2024.xlsx', '_nul.csv', '_')
    """
    name = re.sub(r'[<>:"|?*\x00-\x1f]', "_", re.split(r"[/\\]", text)[-1]).strip(". ")
    return f"_{name}" if re.fullmatch(r"(?i)|(con|prn|aux|nul|com\d|lpt\d)(\..*)?", name) else name
