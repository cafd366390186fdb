"""Finding the tables of each quarter in zips and folders, and streaming their bytes.

A member's name only says which table it is. Nothing is unpacked, so no name ever becomes a path.
"""

import hashlib
import re
import struct
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from isal import igzip_lib, isal_zlib

from oddsmith.errors import InputError
from oddsmith.faers.layout import NEEDED
from oddsmith.faers.quarters import FIRST_WITH_DELETIONS

MAX_QUARTER_BYTES = 2_000_000_000
"""The largest real quarters hold under 0.5 GB of text."""

BLOCK_BYTES = 12 << 20
SIMULATED = "simulated"
"""The generator leaves a file named like a table of this name in each quarter."""

_TABLE = re.compile(rf"(demo|drug|indi|ther|outc|reac|rpsr|{SIMULATED})(\d\d)q([1-4]).*\.txt", re.ASCII)
_DELETED = re.compile(r"(?:adr|delete)?(\d\d)q([1-4])(deletedcases)?.*\.txt", re.ASCII)
_USE_ASCII = "which oddsmith does not read. Use FDA's quarterly ASCII files: `oddsmith faers download`."
_OTHER_KINDS = {
    (".json", ".json.gz", ".ndjson", ".jsonl"): f"JSON, such as openFDA's, {_USE_ASCII}",
    (".xml", ".sgm", ".sgml"): f"XML, {_USE_ASCII}",
    (".csv", ".xlsx"): "a table, not a quarter. An export of FDA's dashboard needs no store: "
    "give it to `oddsmith faers cohort` or `oddsmith faers signals`.",
}
_UNPACKING_ERRORS: Any = (igzip_lib.IsalError, struct.error, zipfile.BadZipFile)
_LOCAL_HEADER = struct.Struct("<4s22xHH")


@dataclass(frozen=True)
class Member:
    """One table file: a member of the zip at `path`, or the file at `path` itself."""

    table: str
    quarter: str
    name: str
    size: int
    path: Path
    entry: zipfile.ZipInfo | None = None

    def __str__(self) -> str:
        return f"{self.name} in {self.path}" if self.entry else str(self.path)

    def blocks(self) -> Iterator[bytes]:
        """The bytes, a bounded block at a time. A zip member is checked against its size and CRC."""
        with self.path.open("rb") as file:
            if self.entry is None:
                yield from iter(lambda: file.read(BLOCK_BYTES), b"")
                return
            size, checksum = 0, 0
            try:
                for block in _inflate(file, self.entry):
                    size, checksum = size + len(block), isal_zlib.crc32(block, checksum)
                    if size > self.size:
                        raise _damaged(self.path, f"{self.name} expands past its stated size")
                    yield block
            except _UNPACKING_ERRORS:
                raise _damaged(self.path, f"{self.name} cannot be unpacked") from None
            if (size, checksum) != (self.size, self.entry.CRC):
                raise _damaged(self.path, f"{self.name} fails its checksum")

    def checksum(self) -> int:
        if self.entry:
            return self.entry.CRC
        checksum = 0
        for block in self.blocks():
            checksum = isal_zlib.crc32(block, checksum)
        return checksum


@dataclass(frozen=True)
class QuarterSource:
    """The files of one quarter, and the zip or folder in which they were found."""

    quarter: str
    origin: Path
    members: tuple[Member, ...]
    simulated: bool

    def fingerprint(self) -> str:
        """The same for a zip as for its unpacked folder, and different once any table changes."""
        tables = sorted((member.table, member.size, member.checksum()) for member in self.members)
        return hashlib.sha256(repr((tables, self.simulated)).encode()).hexdigest()


def find_sources(paths: Iterable[Path]) -> tuple[list[QuarterSource], list[str]]:
    """The quarters in these zips and folders, one source each, and why any other was refused."""
    found: dict[str, list[QuarterSource]] = defaultdict(list)
    refused = []
    for origin, files in _origins(paths):
        try:
            for source in read_zip(origin) if files is None else _assemble(origin, files):
                found[source.quarter].append(source)
        except InputError as error:
            refused.append(str(error))
    sources = []
    for quarter, copies in sorted(found.items()):
        if len(copies) > 1 and len({copy.fingerprint() for copy in copies}) > 1:
            places = " and ".join(str(copy.origin) for copy in copies)
            refused.append(f"{places} hold different files for {quarter}. Give only one of them.")
        else:
            sources.append(copies[0])
    return sources, refused


def read_zip(path: Path) -> list[QuarterSource]:
    """The quarters in a zip, judged from its directory alone."""
    try:
        with zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        with path.open("rb") as file:
            is_json = file.read(64).lstrip().startswith((b"{", b"["))
        refuse_other_kinds(path, [".json" if is_json else path.name])
        raise _damaged(path, "it is cut short, or is not a zip") from None
    members = []
    for entry in entries:
        name = re.split(r"[/\\]", entry.filename)[-1]
        if kind := _identify(name):
            if entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError(f"{path} is encrypted or packed unlike FDA's zips. Ingest it unpacked.")
            members.append(Member(*kind, name, entry.file_size, path, entry))
    if not members:
        refuse_other_kinds(path, [entry.filename for entry in entries])
    _refuse_oversize(path, sum(entry.file_size for entry in entries))
    return _assemble(path, members)


def refuse_other_kinds(path: Path, names: list[str]) -> None:
    """Stop if a file, or what it holds, is FAERS in a form that is not read."""
    for endings, kind in _OTHER_KINDS.items():
        if any(name.lower().endswith(endings) for name in names):
            raise InputError(f"{path} holds {kind}")


def _origins(paths: Iterable[Path]) -> Iterator[tuple[Path, list[Member] | None]]:
    """Each zip, and each set of loose files of one quarter with the folder that holds them."""
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. Give FDA's zips, or folders that hold them.")
        if not path.is_dir():
            if _identify(path.name):
                raise InputError(f"{path} is one table of a quarter. Give the folder that holds it.")
            yield path, None
            continue
        files = sorted(file for file in path.rglob("*") if file.is_file() and not file.name.startswith("."))
        zips = [file for file in files if file.suffix.lower() == ".zip"]
        loose = defaultdict(list)
        for file in files:
            if kind := _identify(file.name):
                loose[kind[1]].append(Member(*kind, file.name, file.stat().st_size, file))
        yield from ((file, None) for file in zips)
        yield from ((path, members) for members in loose.values())
        if not zips and not loose:
            refuse_other_kinds(path, [file.name for file in files])
            yield path, []


def _identify(name: str) -> tuple[str, str] | None:
    """The table and quarter that a file name stands for."""
    name = name.lower()
    if table := _TABLE.fullmatch(name):
        return table[1], f"20{table[2]}Q{table[3]}"
    if "delete" in name and (deleted := _DELETED.fullmatch(name)):
        return "deleted", f"20{deleted[1]}Q{deleted[2]}"
    return ("deleted", FIRST_WITH_DELETIONS) if name == "alldeletedcases.txt" else None


def _assemble(origin: Path, members: list[Member]) -> list[QuarterSource]:
    if not members:
        raise InputError(f"{origin} holds no FAERS table such as DEMO18Q4.txt. Use FDA's ASCII files.")
    sources = []
    for quarter in sorted({member.quarter for member in members}):
        own = sorted((m for m in members if m.quarter == quarter), key=lambda member: member.name.lower())
        tables = [member.table for member in own]
        if lacking := [table.upper() for table in NEEDED if table not in tables]:
            raise InputError(f"{origin} has no {', '.join(lacking)} for {quarter}. Give the whole quarter.")
        if twice := [m for m in own if m.table != "deleted" and tables.count(m.table) > 1]:
            raise InputError(f"{twice[0]} and {twice[1]} are the same table. Keep only one of them.")
        _refuse_oversize(origin, sum(member.size for member in own))
        data = tuple(member for member in own if member.table != SIMULATED)
        sources.append(QuarterSource(quarter, origin, data, SIMULATED in tables))
    return sources


def _refuse_oversize(origin: Path, size: int) -> None:
    if size > MAX_QUARTER_BYTES:
        raise InputError(
            f"{origin} expands to {size / 1e9:.1f} GB, past the limit of {MAX_QUARTER_BYTES / 1e9:g} GB. "
            "No real quarter is near that size; check where the file came from."
        )


def _inflate(file: BinaryIO, entry: zipfile.ZipInfo) -> Iterator[bytes]:
    """Unpack a member with ISA-L, which is much faster than the zlib that `zipfile` is tied to."""
    file.seek(max(entry.header_offset, 0))
    signature, name_bytes, extra_bytes = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
    if signature != b"PK\x03\x04":
        raise zipfile.BadZipFile
    file.seek(name_bytes + extra_bytes, 1)
    inflater, left = igzip_lib.IgzipDecompressor(), entry.compress_size
    while packed := file.read(min(left, BLOCK_BYTES)):
        left -= len(packed)
        if entry.compress_type == zipfile.ZIP_STORED:
            yield packed
            continue
        while not inflater.eof and (packed or not inflater.needs_input):
            yield inflater.decompress(packed, BLOCK_BYTES)
            packed = b""


def _damaged(path: Path, reason: str) -> InputError:
    return InputError(f"{path} is damaged: {reason}. Download it again.")
