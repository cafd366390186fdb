"""`oddsmith faers`: from FDA's quarterly files to signals and cohorts."""

import math
import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter, validators

from oddsmith import faers
from oddsmith.cli.console import progress_bar
from oddsmith.cli.flags import with_flags
from oddsmith.errors import InputError
from oddsmith.faers.cohorts.options import CohortOptions
from oddsmith.faers.disproportionality.options import SignalOptions
from oddsmith.faers.flow import flow_path
from oddsmith.faers.quarters import FDA_URL, FIRST_WITH_DELETIONS, ONE_OF_EACH_ERA, parse_quarters

command = App(
    name="faers", help="Download FDA's adverse-event files, find signals in them and build cohorts."
)


@command.command(sort_key=0)
def download(
    quarters: str,
    /,
    *,
    out: Path,
    base_url: str = FDA_URL,
    deletions: bool | None = None,
    timeout: float = 30,
    retries: int = 4,
) -> None:
    """Fetch FDA's quarterly zips. Run it again to resume.

    Parameters
    ----------
    quarters
        Such as 2018Q4, 2004Q1..2018Q4, or several of these with commas.
    out
        The folder for the zips.
    base_url
        Where the zips are, if not at FDA.
    deletions
        Whether to add 2019Q1, which has the first list of deleted cases, to a range that ends earlier.
    timeout
        Seconds of silence after which a transfer is given up and resumed.
    retries
        How often to try again without getting any further into a file.
    """
    wanted = parse_quarters(quarters)
    if wanted[-1] < FIRST_WITH_DELETIONS and (_offer_deletions() if deletions is None else deletions):
        wanted.append(FIRST_WITH_DELETIONS)
    with progress_bar() as progress:
        zips = faers.download(
            wanted, out, base_url=base_url, timeout=timeout, retries=retries, progress=progress
        )
    _print_table(["quarter", "status", "file"], [(one.quarter, one.status, one.path) for one in zips])


def _offer_deletions() -> bool:
    why = f"FDA's lists of deleted cases start with {FIRST_WITH_DELETIONS}, and cover earlier years too."
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        _note([f"{why} Add --deletions to fetch that quarter as well."])
        return False
    print(f"{why} Fetch that quarter as well? [Y/n] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().lower().lstrip(" ").startswith(("y", "\n"))


@command.command(sort_key=1)
def ingest(*paths: Path, store: Path, jobs: int | None = None, scheduler: str | None = None) -> None:
    """Add zips or unpacked folders to a Parquet store.

    Parameters
    ----------
    paths
        Zips, unpacked quarters, or folders that hold either.
    store
        The store's folder, which is created if need be.
    jobs
        How many quarters to read at once. [default: one a core]
    scheduler
        The address of a Dask scheduler whose workers share this file system.
    """
    from oddsmith.faers.ingestion import ingest_notes

    with progress_bar() as progress:
        quarters = faers.ingest(paths, store, jobs=jobs, scheduler=scheduler, progress=progress)
    counts = ["lines", "stored", "repaired", "set_aside", "blank"]
    _print_table(
        ["quarter", "status", "reports", *(count.replace("_", " ") for count in counts)],
        [
            (q.manifest.quarter, q.status, q.manifest.total("rows", "demo"), *map(q.manifest.total, counts))
            for q in quarters
        ],
    )
    _note(ingest_notes(quarters))


@command.command(sort_key=2)
@with_flags(CohortOptions)
def cohort(source: Path, /, *, out: Path, **given: Any) -> None:
    """Write one row a case, and beside it how many cases each step removed.

    Parameters
    ----------
    source
        A store, or an export of FDA's public dashboard.
    out
        The file to write, ending in .csv, .parquet or .xlsx.
    """
    from oddsmith.faers.cohorts.build import check_output

    check_output(out, (source,))
    with progress_bar() as progress:
        built = faers.cohort(source, progress=progress, **given)
    built.save(out)
    _print_table(["step", "removed", "left"], [(s.label, s.removed, s.remaining) for s in built.flow.steps])
    outcome = built.compact[:, -1]
    having = "severe" if outcome.name == "severe" else "with the reaction"
    print(f"\n{len(outcome):,} cases, {outcome.sum():,} {having}.")
    print(f"Wrote {out} and {flow_path(out)}.")
    _note(
        [
            *built.flow.notes,
            f"Next: oddsmith fit {shlex.quote(str(out))} --outcome {outcome.name} --out model",
        ]
    )


@command.command(sort_key=2)
@with_flags(SignalOptions)
def signals(
    source: Path, /, *, out: Path, report: Path | None = None, docx: bool = False, **given: Any
) -> None:
    """Find the reactions that each drug is reported with more often than other drugs.

    Parameters
    ----------
    source
        A store, an export of FDA's public dashboard, or with --columns any table of reports.
    out
        The file to write, ending in .csv, .parquet or .xlsx.
    report
        A folder for report.html.
    docx
        Also write report.docx there.
    """
    from oddsmith.faers.cohorts.build import check_output
    from oddsmith.faers.disproportionality.find import CAVEAT
    from oddsmith.files import check_outputs
    from oddsmith.report import text
    from oddsmith.report.signals import report_files, write_report

    if docx and not report:
        raise InputError("--docx needs --report, the folder to write it in.")
    check_output(out, (source,))
    check_outputs([out, *(report_files(report, docx=docx) if report else [])], [source])
    with progress_bar() as progress:
        found = faers.signals(source, progress=progress, **given)
    found.save(out)
    written = [out, *(write_report(found, report, docx=docx) if report else [])]
    _print_table(["step", "removed", "left"], [(s.label, s.removed, s.remaining) for s in found.flow.steps])
    print(f"\n{found.table.height:,} pairs. The strongest, by eb05:\n")
    shown = [
        "drug",
        "reaction",
        "reports",
        "ror",
        *(["adjusted_ror"] if found.adjusted_for else []),
        "ebgm",
        "eb05",
    ]
    rows = found.table.head(10).select(shown).rows()
    _print_table(
        shown,
        [(*map(text.plain, row[:2]), row[2], *(text.ratio(x or math.nan) for x in row[3:])) for row in rows],
    )
    print(f"\nWrote {text.listing(map(str, written))}.")
    _note([*map(text.plain, found.flow.notes), CAVEAT])


@command.command(sort_key=3)
def drugs(
    source: Path,
    pattern: str = "",
    /,
    *,
    drug_map: Path | None = None,
    limit: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 50,
) -> None:
    """List suspect drugs with their numbers of cases.

    Parameters
    ----------
    source
        A store, or an export of FDA's public dashboard.
    pattern
        Plain text to look for anywhere in a name or ingredient.
    drug_map
        A table with the columns name and ingredient, which overrides FDA's ingredients.
    limit
        How many names to list; 0 lists all.
    """
    found = faers.drugs(source, pattern, drug_map=drug_map)
    shown = found.head(limit or found.height)
    _print_table(
        ["cases", "name", "ingredient"], shown.select("cases", "name", "ingredient").fill_null("-").rows()
    )
    if shown.height < found.height:
        _note([f"{found.height - shown.height:,} rarer names are not shown. --limit 0 lists all."])


@command.command(sort_key=4)
def simulate(quarters: str = ONE_OF_EACH_ERA, /, *, out: Path, reports: int = 5000, seed: int = 0) -> None:
    """Write simulated quarters in FDA's layouts, and the cohort that they should give.

    Parameters
    ----------
    quarters
        Such as 2018Q4, 2004Q1..2018Q4, or several of these with commas.
    out
        The folder for the zips and true_cohort.csv.
    reports
        Reports in each quarter.
    seed
        The same seed gives the same files.
    """
    with progress_bar() as progress:
        simulation = faers.simulate(out, quarters, reports=reports, seed=seed, progress=progress)
    print(*simulation.zips, sep="\n")
    _note([f"Simulated {simulation.truth.height:,} cases. No report in these files is real."])


def _print_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print aligned columns, never wrapped or cut, with counts to the right."""
    cells = [headings, *([f"{c:,}" if isinstance(c, int) else str(c) for c in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligners = [str.rjust if isinstance(cell, int) else str.ljust for cell in rows[0]]
    for line in cells:
        print("  ".join(pad(cell, n) for pad, cell, n in zip(aligners, line, widths, strict=True)).rstrip())


def _note(lines: Iterable[str]) -> None:
    sys.stdout.flush()
    for line in lines:
        print(line, file=sys.stderr)
