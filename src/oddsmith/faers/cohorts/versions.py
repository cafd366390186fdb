"""Which report speaks for each case: FDA's rules for versions, across both eras, and its deletions."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.errors import InputError
from oddsmith.faers.quarters import FIRST_WITH_DELETIONS, as_ranges, between, is_legacy
from oddsmith.faers.store import Store

Counts = dict[str, int]
"""How many were left after each step, by the step's label."""

_LOW_BITS = 2**34


def current_reports(store: Store, quarters: Sequence[str]) -> tuple[dict[str, NDArray], Counts]:
    """For each quarter of the store, which rows of DEMO are the newest version of a wanted case.

    A case is wanted if it is not deleted and any version of it came out in `quarters` (all, if empty).
    """
    if quarters and not set(quarters) & set(store.manifests):
        raise InputError(
            f"--quarters {as_ranges(quarters)} matches nothing: the store has {as_ranges(store.manifests)}."
        )
    sizes = [manifest.total("rows", "demo") for manifest in store.manifests.values()]
    starts = dict(zip(store.manifests, np.cumsum([0, *sizes]).tolist(), strict=False))
    reports = pl.concat(_ranked(store, q, start, q in quarters) for q, start in starts.items()).collect()
    counts = {"Reports in the store": reports.height}

    legacy_rows = sum(size for quarter, size in zip(starts, sizes, strict=True) if is_legacy(quarter))
    # A repeated ISR replaces its earlier copy, case number and all.
    legacy = reports.head(legacy_rows)
    legacy = legacy[_best_of_each(legacy["primaryid"], legacy["row"])[0]]
    reports = pl.concat([legacy, reports.slice(legacy_rows)]).drop("primaryid")
    counts["Reports with no case number"] = sum(sizes) - reports["caseid"].null_count()
    reports = reports.drop_nulls("caseid")

    newest, order, firsts = _best_of_each(reports["caseid"], reports["rank"])
    cases = reports.select("row", "caseid")[newest]
    cases = cases.with_columns(wanted=np.logical_or.reduceat(reports["wanted"].to_numpy()[order], firsts))
    counts["Earlier versions of a case"] = cases.height
    cases = cases.filter(~pl.col("caseid").is_in(store.scan("deleted").collect()["caseid"].implode()))
    counts["Cases that FDA deleted"] = cases.height
    if quarters:
        cases = cases.filter("wanted")
        counts[f"Cases not reported in {as_ranges(quarters)}"] = cases.height

    current = np.zeros(sum(sizes), bool)
    current[cases["row"].to_numpy()] = True
    return dict(zip(starts, np.split(current, np.cumsum(sizes)[:-1]), strict=True)), counts


def _best_of_each(keys: pl.Series, ranks: pl.Series) -> tuple[NDArray, NDArray, NDArray]:
    """The row of highest rank for each key; the order that sorts the keys; where in it each key starts.

    Keys come in long sorted runs, so sorting is several times faster than grouping by hash.
    """
    order = np.argsort(keys.to_numpy(), kind="stable")
    ordered, rank = keys.to_numpy()[order], ranks.to_numpy()[order]
    firsts = np.flatnonzero(np.diff(ordered, prepend=ordered[:1] - 1))
    highest = np.repeat(np.maximum.reduceat(rank, firsts), np.diff(firsts, append=len(order)))
    best = np.flatnonzero(rank == highest)
    return order[best[np.searchsorted(best, firsts)]], order, firsts


def _ranked(store: Store, quarter: str, first_row: int, wanted: bool) -> pl.LazyFrame:
    """A quarter's reports, with one number that orders the versions of a case."""
    if is_legacy(quarter):
        received = pl.col("fda_dt").cast(pl.Int64, strict=False).fill_null(0).clip(0, 99_999_999)
        rank = received * _LOW_BITS + pl.col("primaryid").clip(0, _LOW_BITS - 1)
    else:
        # Above every legacy report; then by version; then by position, so that the later quarter wins a tie.
        version = pl.col("caseversion").fill_null(0).clip(0, 2**27)
        rank = (version + 2**28) * _LOW_BITS + pl.col("row").cast(pl.Int64)
    reports = store.table("demo", quarter).with_row_index("row", first_row)
    return reports.select("row", "primaryid", "caseid", rank=rank, wanted=pl.lit(wanted))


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
