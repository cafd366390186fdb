"""A folder of simulated zips, with the cohort that they should give."""

import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from oddsmith.errors import InputError
from oddsmith.faers.cohorts.options import COLUMNS
from oddsmith.faers.quarters import ONE_OF_EACH_ERA, parse_quarters
from oddsmith.faers.simulation.history import History
from oddsmith.files import PathLike, replacing
from oddsmith.parallel import Progress, no_progress

MOST_REPORTS = 2_000_000
TRUE_COHORT = "true_cohort.csv"


@dataclass(frozen=True)
class Simulation:
    zips: tuple[Path, ...]
    truth: pl.DataFrame
    """What `cohort` should give with no filter: every column, and each case's `ingredient` and `quarter`."""


def simulate(
    out: PathLike,
    quarters: str | Iterable[str] = ONE_OF_EACH_ERA,
    *,
    reports: int = 5000,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Simulation:
    """Write a zip of `reports` simulated reports for each quarter, and `true_cohort.csv`.

    The same quarters, size and seed give the same files. Their names differ from FDA's, so that they can
    neither replace a real zip nor be taken for one.
    """
    wanted, folder = parse_quarters(quarters), Path(out)
    if not 1 <= reports <= MOST_REPORTS:
        raise InputError(f"--reports cannot be {reports}. Give a number from 1 to {MOST_REPORTS:,}.")
    if seed < 0:
        raise InputError(f"--seed cannot be {seed}. Give 0 or more.")
    zips = tuple(folder / f"simulated_ascii_{quarter.lower()}.zip" for quarter in wanted)
    if others := sorted(set(folder.glob("*_ascii_*.zip")) - set(zips)):
        raise InputError(
            f"{folder} holds {others[0].name}, which is no part of this simulation. Choose another --out."
        )
    history = History(seed)
    for done, (quarter, path) in enumerate(zip(wanted, zips, strict=True)):
        progress("Simulating", done, len(wanted))
        write_zip(path, history.publish(quarter, reports))
    truth = history.true_cohort()
    with replacing(folder / TRUE_COHORT) as scratch:
        truth.select(*COLUMNS, "severe").write_csv(scratch)
    return Simulation(zips, truth)


def write_zip(path: Path, files: Mapping[str, bytes]) -> None:
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in files.items():
            # A bare ZipInfo has a fixed date, which keeps the bytes the same from run to run.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
