"""Opening a path, standard input or data frame as a `Source`. A file's first bytes say what it is."""

import gzip
import io
import os
import shutil
import sys
import tempfile
import weakref
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, cast

from oddsmith.errors import InputError, suggest
from oddsmith.findings import unsettled
from oddsmith.tables.damage import decoding, unpacking
from oddsmith.tables.frames import open_frame, open_parquet
from oddsmith.tables.limits import LONGEST_LINE, check_unpacked
from oddsmith.tables.names import pick_part, which_part
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.source import Source
from oddsmith.tables.text import open_text
from oddsmith.tables.workbook_survey import survey

CHUNK_BYTES = 8_000_000
SPOOL_BYTES = 64_000_000
Opener = Callable[[], BinaryIO]

_SIGNATURES = {
    b"\x1f\x8b": "gzip",
    b"PK\x03\x04": "zip",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"PAR1\x15": "parquet",
    b"$FL2": "sav",
    b"$FL3": "sav",
    b"<stata_dta>": "dta",
    b"HEADER RECORD*******LIB": "xport",
    bytes(12) + b"\xc2\xea\x81\x60": "sas7bdat",
}
_UNSIGNED = {".dta": "dta", ".por": "por", ".parquet": "parquet"}


def open_source(data: Any, options: ReadOptions, wanted: Sequence[str] = ()) -> Source:
    """`wanted` names columns that the table must have, which helps to choose among a workbook's sheets."""
    if not isinstance(data, str | os.PathLike):
        return open_frame(data)
    path = Path(data).expanduser() if str(data).startswith("~/") else Path(data)
    name = "standard input" if data == "-" else path.name
    if data == "-":
        file = _spooled(name, sys.stdin.buffer)
    elif path.is_fifo():
        with path.open("rb") as pipe:
            file = _spooled(name, pipe)
    else:
        _refuse_absent(path)
        file = _File(name, lambda: path.open("rb"), path.stat().st_size, path)
    with decoding(name):
        source = file.open(options, wanted)
    batches = source.batches

    def guarded() -> Iterator[Any]:
        with decoding(name):
            yield from batches()

    source.batches = guarded
    return source


def sheet_names(path: Path) -> list[str]:
    """A workbook's visible sheets, or a zip's files. Any other file has none."""
    _refuse_absent(path)
    with path.open("rb") as file, unpacking(path.name):
        kind = _SIGNATURES.get(file.read(4))
        if kind == "zip":
            archive = zipfile.ZipFile(file)
            if (members := _members(archive)) is not None:
                return members
            survey(path.name, archive)
        elif kind != "workbook":
            return []
        from oddsmith.tables.workbook import visible_sheets

        file.seek(0)
        return visible_sheets(path.name, file)


def _members(archive: zipfile.ZipFile) -> list[str] | None:
    """None if the zip is a workbook."""
    names = archive.namelist()
    if "[Content_Types].xml" in names or "content.xml" in names:
        return None
    return [name for name in names if not name.endswith("/") and not name.startswith(("__MACOSX", "."))]


def _refuse_absent(path: Path) -> None:
    if not path.exists():
        beside = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
        raise InputError(
            f"There is no file {path}.{suggest(path.name, beside) or ' Check its name and folder.'}"
        )
    if not path.is_file():
        raise InputError(f"{path} is a folder or a device. Give the table's file, or - for standard input.")


def _spooled(name: str, pipe: BinaryIO) -> "_File":
    """A pipe can be read only once, so keep it: in memory, or if it is long in a private temporary folder."""
    content = pipe.read(SPOOL_BYTES)
    if len(content) < SPOOL_BYTES:
        return _File(name, lambda: io.BytesIO(content), len(content))
    folder = tempfile.mkdtemp()
    path = Path(folder, "input")
    file = _File(name, lambda: path.open("rb"), 0, path)
    weakref.finalize(file.opener, shutil.rmtree, folder, ignore_errors=True)
    with path.open("wb") as copy:
        copy.write(content)
        shutil.copyfileobj(pipe, copy)
        file.size = copy.tell()
    return file


class _File:
    def __init__(self, name: str, opener: Opener, size: int, path: Path | None = None) -> None:
        self.name, self.opener, self.size, self.path = name, opener, size, path
        self.packed, self.suffix = False, Path(name).suffix

    def open(self, options: ReadOptions, wanted: Sequence[str]) -> Source:
        with unpacking(self.name), self.opener() as file:
            start = file.read(32)
        kind = next((kind for mark, kind in _SIGNATURES.items() if start.startswith(mark)), None)
        kind = kind or _UNSIGNED.get(self.suffix.lower())
        if kind is None:
            return open_text(self.name, self._chunks, options)
        if self.packed:
            if kind == "gzip":
                raise InputError(f"{self.name} is packed twice. Unpack it first.")
            content = b"".join(self._chunks())
            self.opener = lambda: io.BytesIO(content)
        if kind == "gzip":
            return self._unpacked(self._gunzip, Path(self.name).stem).open(options, wanted)
        with self.opener() as file:
            if kind == "parquet":
                return open_parquet(
                    self.name,
                    self.path.absolute() if self.path and self.name == self.path.name else file.read(),
                )
            if kind in ("zip", "workbook"):
                return self._open_office(file, kind, options, wanted)
            from oddsmith.tables.labelled import open_labelled

            return open_labelled(self.name, file, kind, options, self.path)

    def _open_office(self, file: BinaryIO, kind: str, options: ReadOptions, wanted: Sequence[str]) -> Source:
        found = None
        if kind == "zip":
            with unpacking(self.name):
                archive = zipfile.ZipFile(file)
            if (members := _members(archive)) is not None:
                member = (
                    pick_part(options.sheet, members, self.name) if options.sheet else self._only(members)
                )
                inner = self._unpacked(lambda: self._unzip(member), member)
                return inner.open(options.model_copy(update={"sheet": None}), wanted)
            with unpacking(self.name):
                found = survey(self.name, archive)
            file.seek(0)
        from oddsmith.tables.workbook import open_workbook

        return open_workbook(self.name, file, options, wanted, found)

    def _only(self, members: list[str]) -> str:
        if self.packed or not members:
            raise InputError(f"{self.name} is packed twice, or holds no file. Unpack it first.")
        if len(members) > 1:
            raise unsettled(self.name, [which_part("It holds", members)])
        return members[0]

    def _unpacked(self, opener: Opener, inner_name: str) -> "_File":
        inner = _File(self.name, opener, self.size)
        inner.packed, inner.suffix = True, Path(inner_name).suffix
        return inner

    def _gunzip(self) -> BinaryIO:
        return cast(BinaryIO, gzip.open(self.path or self.opener()))

    def _unzip(self, member: str) -> BinaryIO:
        with zipfile.ZipFile(self.path or self.opener()) as archive:
            return cast(BinaryIO, archive.open(member))

    def _chunks(self) -> Iterator[bytes]:
        total = 0
        with unpacking(self.name), self.opener() as file:
            while chunk := self._lines(file):
                total += len(chunk)
                if self.packed:
                    check_unpacked(self.name, total, self.size)
                yield chunk

    def _lines(self, file: BinaryIO) -> bytes:
        if self.packed:
            return file.read(CHUNK_BYTES) + file.readline(LONGEST_LINE)
        # Finding the end of the line first saves copying the whole chunk to add it.
        start = file.tell()
        file.seek(start + CHUNK_BYTES)
        size = CHUNK_BYTES + len(file.readline(LONGEST_LINE))
        file.seek(start)
        return file.read(size)
