"""Which report speaks for each case: FDA's rules for versions, across both eras, and its deletions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.errors import InputError
from oddsmith.faers.cohorts.spellings import date_number, read_each
from oddsmith.faers.quarters import FIRST_WITH_DELETIONS, as_ranges, between, is_legacy
from oddsmith.faers.store import Store
from oddsmith.threads import parallel_stream

Counts = dict[str, int]
"""How many were left after each step, by the step's label."""

_ROWS = 2**32
"""More than any store has, so that a rank can end in a position and never tie."""


def current_reports(store: Store, quarters: Sequence[str]) -> tuple[dict[str, NDArray], Counts]:
    """For each quarter of the store, which rows of DEMO are the newest version of a wanted case.

    A case is wanted if it is not deleted and any version of it came out in `quarters` (all, if empty).
    """
    if quarters and not set(quarters) & set(store.manifests):
        raise InputError(
            f"--quarters {as_ranges(quarters)} matches nothing: the store has {as_ranges(store.manifests)}."
        )
    sizes = {quarter: manifest.total("rows", "demo") for quarter, manifest in store.manifests.items()}
    ranked = {**_rank_legacy(store), **_rank_versions(store)}
    reports = {quarter: rows.drop_nulls("caseid") for quarter, rows in ranked.items()}
    unnumbered = sum(rows["caseid"].null_count() for rows in ranked.values())
    counts = {
        "Reports in the store": sum(sizes.values()),
        "Reports with no case number": sum(sizes.values()) - unnumbered,
    }

    def keep(label: str, kept: Mapping[str, NDArray]) -> None:
        reports.update({quarter: reports[quarter].filter(rows) for quarter, rows in kept.items()})
        counts[label] = sum(rows.height for rows in reports.values())

    def listed_in(cases: Iterable[pl.Series]) -> dict[str, NDArray]:
        known = _sorted(cases)
        return {quarter: _among(known, rows["caseid"].to_numpy()) for quarter, rows in reports.items()}

    wanted = [rows["caseid"] for quarter, rows in reports.items() if quarter in quarters]
    keep("Earlier versions of a case", _highest(reports, "caseid"))
    deleted = listed_in([store.scan("deleted").select("caseid").collect().to_series()])
    keep("Cases that FDA deleted", {quarter: ~rows for quarter, rows in deleted.items()})
    if quarters:
        keep(f"Cases not reported in {as_ranges(quarters)}", listed_in(wanted))
    return {q: np.bincount(rows["row"], minlength=sizes[q]) > 0 for q, rows in reports.items()}, counts


def _rank_legacy(store: Store) -> dict[str, pl.DataFrame]:
    """Each legacy quarter's `row`, `caseid` and `rank`, by date of receipt and then by ISR."""
    reports = {
        quarter: rows.with_columns(read_each(rows["fda_dt"], date_number).fill_null(0))
        for quarter, rows in _demo(store, True, "primaryid", "fda_dt", rank="position")
    }
    isrs = _sorted(rows["primaryid"] for rows in reports.values())
    # A repeated ISR replaces its earlier copy, case number and all.
    for quarter, latest in _highest(reports, "primaryid").items():
        rows = reports[quarter].filter(latest)
        rank = rows["fda_dt"].cast(pl.Int64) * _ROWS + pl.Series(
            np.searchsorted(isrs, rows["primaryid"].to_numpy())
        )
        reports[quarter] = rows.select("row", "caseid", rank=rank)
    return reports


def _rank_versions(store: Store) -> dict[str, pl.DataFrame]:
    """Later reports rank above every legacy one; then by version; then by position in the store."""
    version = pl.col("caseversion").fill_null(0).clip(0, 2**27)
    return dict(_demo(store, False, rank=(version + 2**27) * _ROWS + pl.col("position")))


def _demo(
    store: Store, legacy: bool, *columns: str, **derived: pl.Expr | str
) -> Iterator[tuple[str, pl.DataFrame]]:
    """The reports of one era, a quarter at a time. `derived` may use a report's `position` in that era."""
    before = 0
    for quarter in (quarter for quarter in store.manifests if is_legacy(quarter) == legacy):
        rows = store.table("demo", quarter).with_row_index("row")
        rows = rows.with_columns(position=pl.col("row").cast(pl.Int64) + before)
        reports = rows.select("row", "caseid", *columns, **derived).collect()
        before += reports.height
        yield quarter, reports


def _highest(reports: Mapping[str, pl.DataFrame], key: str) -> dict[str, NDArray]:
    """Which rows have the highest `rank` of their `key`. Working by quarter keeps the arrays small."""
    keys = _sorted(rows[key] for rows in reports.values())
    found = parallel_stream(
        lambda rows: keys.searchsorted(rows[key].to_numpy()).astype(np.uint32), reports.values()
    )
    slots = dict(zip(reports, found, strict=True))
    highest = np.zeros_like(keys)
    for quarter, rows in reports.items():
        np.maximum.at(highest, slots[quarter], rows["rank"].to_numpy())
    return {quarter: highest[slots[quarter]] == rows["rank"].to_numpy() for quarter, rows in reports.items()}


def _sorted(columns: Iterable[pl.Series]) -> NDArray:
    values = np.concatenate([np.zeros(0, np.int64), *(column.to_numpy() for column in columns)])
    values.sort()
    return values


def _among(known: NDArray, values: NDArray) -> NDArray:
    if not len(known):
        return np.zeros(len(values), bool)
    return known.take(known.searchsorted(values), mode="clip") == values


def coverage_notes(store: Store, quarters: Sequence[str]) -> Iterator[str]:
    """Which quarters the store has, and how far it knows of deletions."""
    present = list(store.manifests)
    if absent := set(quarters or between(present[0], present[-1])) - set(present):
        yield f"The store has {as_ranges(present)}; it lacks {as_ranges(absent)}."
    listed = [quarter for quarter, manifest in store.manifests.items() if manifest.has_deletions]
    if not listed:
        yield (
            f"No deletions are known: FDA's lists of deleted cases start with {FIRST_WITH_DELETIONS}. "
            "Add that quarter, and later ones, to the store."
        )
    elif lacking := set(between(FIRST_WITH_DELETIONS, present[-1])) - set(listed):
        yield f"Deletions are known only from the lists of {as_ranges(listed)}, not of {as_ranges(lacking)}."
    else:
        yield f"Deletions are known up to {listed[-1]}."
    if set_aside := sum(manifest.total("set_aside") for manifest in store.manifests.values()):
        yield f"Malformed lines that the store set aside, and that no case here reflects: {set_aside:,}."
