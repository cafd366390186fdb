"""Fetching quarterly zips from FDA or a mirror, over connections that stall and break."""

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

import httpx
from filelock import FileLock

from oddsmith.errors import InputError
from oddsmith.faers.quarters import FDA_URL, as_ranges, is_legacy, last_day, parse_quarters
from oddsmith.faers.sources import read_zip
from oddsmith.files import PathLike
from oddsmith.parallel import Progress, no_progress

MAX_ZIP_BYTES = 500_000_000
"""The largest real zip has 77 MB."""

FIRST_PAUSE_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 30.0
MAX_ATTEMPTS = 200
FAILURES_IN_A_ROW = 2
"""After this many quarters fail in a row, the server is taken to be down."""


@dataclass(frozen=True)
class Downloaded:
    """One quarter of a download."""

    quarter: str
    path: Path
    status: Literal["downloaded", "already complete"]


class _TransferError(Exception):
    """One attempt failed. The message says how."""


def download(
    quarters: str | Iterable[str],
    out: PathLike,
    *,
    base_url: str = FDA_URL,
    timeout: float = 30,
    retries: int = 4,
    progress: Progress = no_progress,
) -> list[Downloaded]:
    """Fetch each quarter's zip into a folder, resuming what is partial and skipping what is complete.

    Parameters
    ----------
    quarters
        Such as "2004Q1..2018Q4,2019Q1".
    timeout
        Seconds of silence after which a transfer is given up and resumed.
    retries
        How often to try again without getting any further into a file.

    Raises
    ------
    InputError
        Naming each quarter that could not be had. The others are kept.
    """
    wanted = parse_quarters(quarters)
    _check_request(wanted, base_url, timeout, retries)
    folder = Path(out)
    if folder.is_file():
        raise InputError(f"--out {out} is a file. Give a folder for the zips.")
    folder.mkdir(parents=True, exist_ok=True)
    # FDA's transfers are reported to stall when the client offers gzip.
    headers = {"Accept-Encoding": "identity", "User-Agent": "oddsmith"}
    done, problems, in_a_row = [], [], 0
    with httpx.Client(headers=headers, timeout=timeout, follow_redirects=True) as client:
        fetcher = _Fetcher(client, base_url.rstrip("/"), folder, retries, progress)
        for position, quarter in enumerate(wanted, 1):
            try:
                done.append(fetcher.obtain(quarter, f"{quarter} ({position} of {len(wanted)})"))
                in_a_row = 0
            except _TransferError as error:
                problems.append(f"Could not download {quarter}: {error}.")
                in_a_row += 1
            if in_a_row == FAILURES_IN_A_ROW and wanted[position:]:
                problems.append(f"Not tried: {as_ranges(wanted[position:])}.")
                break
    if problems:
        advice = f"{len(done)} of {len(wanted)} quarters are in {folder}. Run the command again to resume."
        raise InputError("\n".join([*problems, advice]))
    return done


def zip_names(quarter: str) -> tuple[str, str]:
    """FDA's name for a quarter's zip, in both of the spellings that it uses."""
    prefix = "aers" if is_legacy(quarter) else "faers"
    return f"{prefix}_ascii_{quarter.lower()}.zip", f"{prefix}_ascii_{quarter}.zip"


def _check_request(quarters: list[str], base_url: str, timeout: float, retries: int) -> None:
    if unfinished := [quarter for quarter in quarters if last_day(quarter) >= date.today()]:
        raise InputError(f"FDA cannot have published {as_ranges(unfinished)} yet. End the range earlier.")
    try:
        address = httpx.URL(base_url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise InputError(f"--base-url cannot be {base_url!r}. Give an address such as {FDA_URL}.")
    if not 0 < timeout <= 3600:
        raise InputError(f"--timeout cannot be {timeout:g}. Give a number of seconds up to 3600.")
    if retries < 0:
        raise InputError(f"--retries cannot be {retries}. Give 0 or more.")


@dataclass(frozen=True)
class _Fetcher:
    client: httpx.Client
    base_url: str
    folder: Path
    retries: int
    progress: Progress

    def obtain(self, quarter: str, stage: str) -> Downloaded:
        paths = [self.folder / name for name in zip_names(quarter)]
        self.progress(stage, 0, 1)
        with FileLock(self.folder / ".download.lock"):
            present = [path for path in paths if path.exists()]
            for path in present:
                if _is_sound(path, quarter):
                    return Downloaded(quarter, path, "already complete")
            partial, target = paths[0].with_suffix(".zip.part"), (present or paths)[0]
            self._fetch(quarter, partial, stage)
            partial.replace(target)
        return Downloaded(quarter, target, "downloaded")

    def _fetch(self, quarter: str, partial: Path, stage: str) -> None:
        """Leave a sound zip at `partial`. Only attempts that get no further than before use up a retry."""
        furthest, failures = _size(partial), 0
        for attempt in range(1, MAX_ATTEMPTS + 1):
            try:
                self._transfer(quarter, partial, stage)
                if _is_sound(partial, quarter):
                    return
                partial.unlink(missing_ok=True)
                raise _TransferError(f"what the server sent is not a sound zip of {quarter}")
            except _TransferError as error:
                failures = 0 if _size(partial) > furthest else failures + 1
                furthest = max(furthest, _size(partial))
                if failures > self.retries or attempt == MAX_ATTEMPTS:
                    raise _TransferError(f"{error} (attempts: {attempt})") from None
            if failures:
                time.sleep(min(FIRST_PAUSE_SECONDS * 2 ** (failures - 1), LONGEST_PAUSE_SECONDS))

    def _transfer(self, quarter: str, partial: Path, stage: str) -> None:
        have = _size(partial)
        headers = {"Range": f"bytes={have}-"} if have else {}
        try:
            for name in zip_names(quarter):
                with self.client.stream("GET", f"{self.base_url}/{name}", headers=headers) as response:
                    if have and response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
                        return  # Nothing lies beyond what we have; the check of the zip decides.
                    if response.is_success:
                        self._save(response, partial, stage)
                        return
        except httpx.TimeoutException:
            raise _TransferError(f"the server was silent for {self.client.timeout.read:g} s") from None
        except httpx.HTTPError as error:
            raise _TransferError(f"the connection failed: {str(error).rstrip('.')}") from None
        hint = ", as FDA's does for a quarter that is not out yet" if response.status_code == 500 else ""
        raise _TransferError(f"the server answered HTTP {response.status_code} for {name}{hint}")

    def _save(self, response: httpx.Response, partial: Path, stage: str) -> None:
        resumed = re.match(r"bytes (\d+)-", response.headers.get("Content-Range", ""))
        start = int(resumed[1]) if resumed and response.status_code == httpx.codes.PARTIAL_CONTENT else 0
        if start > _size(partial):
            partial.unlink(missing_ok=True)
            raise _TransferError("the server resumed at the wrong place")
        length = response.headers.get("Content-Length", "")
        total = start + int(length) if length.isdecimal() else 0
        size = start
        with partial.open("ab") as file:
            file.truncate(start)
            for chunk in response.iter_raw():
                size += file.write(chunk)
                if max(size, total) > MAX_ZIP_BYTES:
                    file.truncate(0)
                    raise _TransferError(f"the file is larger than the limit of {MAX_ZIP_BYTES / 1e6:g} MB")
                self.progress(stage, size, total or size + 1)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _is_sound(path: Path, quarter: str) -> bool:
    """Whether a file is a zip of this quarter in which every table passes its checksum."""
    try:
        sources = read_zip(path)
        for member in (member for source in sources for member in source.members):
            for _ in member.blocks():
                pass
    except InputError:
        return False
    return [source.quarter for source in sources] == [quarter]
