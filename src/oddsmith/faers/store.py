"""The store: a folder of whole quarters, each a folder of Parquet tables with a manifest.

A quarter is built out of sight and arrives by one rename, so a reader never meets part of one.
"""

import json
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from filelock import FileLock
from pydantic import BaseModel, ValidationError

from oddsmith.errors import InputError, suggest
from oddsmith.faers.layout import SCHEMAS, SET_ASIDE
from oddsmith.files import PathLike, write_files

FORMAT_VERSION = 1
TABLES = {**SCHEMAS, "repaired": SET_ASIDE, "set_aside": SET_ASIDE}

_MARKER = "faers-store.json"
_MANIFEST = "manifest.json"
_WORK = ".work"


class FileAccount(BaseModel, frozen=True):
    """What became of the lines of one file: lines = stored + repaired + set_aside + blank."""

    table: str
    file: str
    lines: int
    """Not counting the header."""
    stored: int
    repaired: int
    set_aside: int
    blank: int
    rows: int
    """The stored lines, plus the one or two records in each repaired line."""
    unknown_columns: tuple[str, ...] = ()


class Manifest(BaseModel, frozen=True):
    """The record of one quarter."""

    quarter: str
    fingerprint: str
    simulated: bool
    files: tuple[FileAccount, ...]
    parts: dict[str, int]
    """The size of each Parquet file, by its path within the quarter."""

    @property
    def has_deletions(self) -> bool:
        return any(account.table == "deleted" for account in self.files)

    def total(self, count: str, table: str | None = None) -> int:
        return sum(getattr(account, count) for account in self.files if table in (None, account.table))


class Store:
    """A store opened for reading. `manifests` has one entry a quarter, oldest first."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        _check_format(self.path)
        self.manifests: dict[str, Manifest] = {}
        for folder in sorted(self.path.glob("quarter=20[0-9][0-9]Q[1-4]")):
            quarter = folder.name.removeprefix("quarter=")
            manifest = read_manifest(self.path, quarter)
            if manifest is None:
                raise InputError(f"{folder} has lost or changed files. Ingest {quarter} again.")
            self.manifests[quarter] = manifest
        if not self.manifests:
            raise InputError(f"The store {path} holds no quarter yet. Run `oddsmith faers ingest` first.")

    def table(self, name: str, quarter: str) -> pl.LazyFrame:
        """One table of one quarter, in the order of FDA's file."""
        folder = _folder(self.path, quarter)
        parts = sorted(folder.joinpath(name).glob("*.parquet"))
        return pl.scan_parquet(parts, schema=TABLES[name], glob=False, hive_partitioning=False)

    def scan(self, name: str) -> pl.LazyFrame:
        """One table across all quarters, with a `quarter` column."""
        if name not in TABLES:
            raise InputError(f"A store has no table {name!r}.{suggest(name, TABLES)}")
        return pl.concat(self.table(name, q).with_columns(quarter=pl.lit(q)) for q in self.manifests)


def create_store(path: Path) -> None:
    """Make an empty store, unless one is there. A folder that holds anything else is left alone."""
    if path.exists() and not path.is_dir():
        raise InputError(f"--store {path} is a file. Give a new or empty folder.")
    visible = [entry.name for entry in path.glob("*") if not entry.name.startswith(".")]
    if visible and not (path / _MARKER).exists():
        raise InputError(
            f"--store {path} holds other files, such as {visible[0]}. Give a new or empty folder."
        )
    (path / _WORK).mkdir(parents=True, exist_ok=True)
    with FileLock(path / _WORK / "store.lock"):
        if not (path / _MARKER).exists():
            write_files({path / _MARKER: json.dumps({"format_version": FORMAT_VERSION}) + "\n"})
    _check_format(path)


def read_manifest(store: Path, quarter: str) -> Manifest | None:
    """The manifest of a quarter, if the quarter is there with all its files."""
    folder = _folder(store, quarter)
    try:
        manifest = Manifest.model_validate_json((folder / _MANIFEST).read_bytes())
        return manifest if manifest.quarter == quarter and manifest.parts == part_sizes(folder) else None
    except (FileNotFoundError, ValidationError):
        return None


def part_sizes(folder: Path) -> dict[str, int]:
    parts = sorted(folder.glob("*/[0-9]*.parquet"))
    return {part.relative_to(folder).as_posix(): part.stat().st_size for part in parts}


@contextmanager
def drafting(store: Path, quarter: str) -> Iterator[Path]:
    """Hold a quarter's lock and yield an empty folder to build it in. The lock dies with its process."""
    work = store / _WORK
    if not work.is_dir():
        raise InputError(f"The store {store} is not visible here. Workers must share the file system.")

    def sweep() -> None:
        for leftover in work.glob(f"{quarter}-*"):
            shutil.rmtree(leftover, ignore_errors=True)

    with FileLock(work / f"{quarter}.lock"):
        sweep()
        draft = work / f"{quarter}-{secrets.token_hex(4)}"
        draft.mkdir()
        try:
            yield draft
        finally:
            sweep()


def publish(store: Path, draft: Path, manifest: Manifest) -> None:
    """Put a finished draft in place. Call it inside `drafting`, which clears away what it replaced."""
    (draft / _MANIFEST).write_bytes(manifest.model_dump_json(indent=2).encode() + b"\n")
    target = _folder(store, manifest.quarter)
    if target.exists():
        target.rename(draft.with_name(f"{draft.name}-replaced"))
    draft.rename(target)


def _folder(store: Path, quarter: str) -> Path:
    return store / f"quarter={quarter}"


def _check_format(store: Path) -> None:
    marker = store / _MARKER
    if not marker.is_file():
        raise InputError(f"{store} is not a FAERS store. Make one with `oddsmith faers ingest`.")
    try:
        version = int(json.loads(marker.read_bytes())["format_version"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{marker} is damaged. Ingest the quarters into a new store.") from None
    if version > FORMAT_VERSION:
        raise InputError(f"The store {store} was written by a later release (format {version}). Upgrade.")
