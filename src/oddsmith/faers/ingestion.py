"""Turning FDA's zips, or their unpacked folders, into a store."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

import polars as pl

from oddsmith.errors import InputError
from oddsmith.faers import store as stores
from oddsmith.faers.layout import SET_ASIDE
from oddsmith.faers.lines import TableReader
from oddsmith.faers.quarters import FIRST_WITH_DELETIONS, as_ranges
from oddsmith.faers.sources import QuarterSource, find_sources
from oddsmith.faers.store import FileAccount, Manifest
from oddsmith.files import PathLike
from oddsmith.options import core_limit
from oddsmith.parallel import Progress, Workers, no_progress
from oddsmith.threads import parallel_map


@dataclass(frozen=True)
class Ingested:
    """One quarter of an ingest."""

    status: Literal["added", "replaced", "unchanged"]
    manifest: Manifest


def ingest(
    paths: PathLike | Iterable[PathLike],
    store: PathLike,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> list[Ingested]:
    """Add quarters to a store, creating it if need be.

    Parameters
    ----------
    paths
        Zips, unpacked quarters, or folders that hold either at any depth.
    store
        The store's folder. A quarter that is already there is rewritten only if its files differ.
    jobs, scheduler
        How many quarters to read at once, or the address of a Dask scheduler whose workers see these paths.

    Raises
    ------
    InputError
        Naming each file that was refused, once all the sound quarters are stored.
    """
    jobs = core_limit(jobs)
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not given:
        raise InputError("There is nothing to ingest. Give FDA's zips, or folders that hold them.")
    sources, refused = find_sources(Path(path).absolute() for path in given)
    done = []
    if sources:
        target, workers = Path(store).absolute(), Workers(jobs, scheduler, progress)
        workers.check()
        stores.create_store(target)
        results = list(workers.map(_try_quarter, target, sources, stage="Ingesting"))
        done = [result for result in results if isinstance(result, Ingested)]
        refused += [result for result in results if isinstance(result, str)]
    if refused:
        kept = [f"The store has the rest: {as_ranges(q.manifest.quarter for q in done)}."] if done else []
        raise InputError("\n".join(refused + kept))
    return done


def ingest_notes(quarters: Iterable[Ingested]) -> Iterator[str]:
    """What a user should know about quarters that were stored."""
    for manifest in (quarter.manifest for quarter in quarters):
        if manifest.quarter >= FIRST_WITH_DELETIONS and not manifest.has_deletions:
            yield f"{manifest.quarter} came without its list of deleted cases (FDA's Deleted folder)."
        for account in manifest.files:
            if account.set_aside:
                yield (
                    f"{account.file}: {account.set_aside:,} of {account.lines:,} lines are malformed. "
                    f"They are kept, with their line numbers, in quarter={manifest.quarter}/set_aside."
                )
            if account.unknown_columns:
                yield f"{account.file}: unknown columns, not stored: {', '.join(account.unknown_columns)}."


def _try_quarter(store: Path, source: QuarterSource) -> Ingested | str:
    """Store one quarter, or say why not. Safe to run twice, or in two processes at once."""
    try:
        return _store_quarter(store, source)
    except InputError as error:
        return str(error)


def _store_quarter(store: Path, source: QuarterSource) -> Ingested:
    with stores.drafting(store, source.quarter) as draft:
        fingerprint = source.fingerprint()
        present = stores.read_manifest(store, source.quarter)
        if present and present.fingerprint == fingerprint:
            return Ingested("unchanged", present)
        if present and source.simulated and not present.simulated:
            raise InputError(
                f"{source.origin} is simulated, and would replace FDA's {source.quarter}. "
                "Use another --store."
            )
        manifest = Manifest(
            quarter=source.quarter,
            fingerprint=fingerprint,
            simulated=source.simulated,
            files=_write_tables(source, draft),
            parts=stores.part_sizes(draft),
        )
        stores.publish(store, draft, manifest)
    return Ingested("replaced" if present else "added", manifest)


def _write_tables(source: QuarterSource, draft: Path) -> tuple[FileAccount, ...]:
    readers = [TableReader(member) for member in source.members]
    by_table: dict[str, list[TableReader]] = {table: [] for table in stores.TABLES}
    for reader in readers:
        by_table[reader.member.table].append(reader)
    for table in by_table:
        (draft / table).mkdir()

    largest_first = sorted(by_table, key=lambda table: -sum(r.member.size for r in by_table[table]))
    written = parallel_map(lambda table: _write_table(by_table[table], draft / table), largest_first)
    accounts = [account for own in written for account in own]
    for table in ("repaired", "set_aside"):
        lines = [(r.member.name, *entry) for r in readers for entry in sorted(getattr(r, table))]
        _write_part(pl.DataFrame(lines, SET_ASIDE, orient="row"), draft / table, 0)
    for table, schema in stores.TABLES.items():
        # Every table of every quarter has a file, so that a query over all quarters always finds one.
        if not any((draft / table).iterdir()):
            _write_part(schema.to_frame(), draft / table, 0)
    return tuple(sorted(accounts, key=lambda account: (account.table, account.file)))


def _write_table(readers: list[TableReader], folder: Path) -> list[FileAccount]:
    accounts, numbers = [], count()
    for reader in readers:
        rows = 0
        for frame in reader.frames():
            _write_part(frame, folder, next(numbers))
            rows += frame.height
        account = FileAccount(
            table=reader.member.table,
            file=reader.member.name,
            lines=reader.lines,
            stored=reader.stored,
            repaired=len(reader.repaired),
            set_aside=len(reader.set_aside),
            blank=reader.blank,
            rows=rows,
            unknown_columns=tuple(reader.header.unknown),
        )
        accounts.append(account)
    return accounts


def _write_part(frame: pl.DataFrame, folder: Path, number: int) -> None:
    frame.write_parquet(
        folder / f"{number:04}.parquet", compression="zstd", compression_level=1, statistics=False
    )
