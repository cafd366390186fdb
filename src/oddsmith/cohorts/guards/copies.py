"""Columns that repeat an earlier one."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from oddsmith.cohorts.guards.tally import Tally
from oddsmith.inputs.dataset import Dataset


def find_copies(table: Dataset, tallies: Sequence[Tally]) -> dict[str, str]:
    """Each column that is a copy, and its original. A copy of categories may give them other names."""
    originals: dict[tuple[object, ...], list[str]] = defaultdict(list)
    copies = {}
    for tally in tallies:
        renamable = tally.levels is not None or len(tally.values) <= 2
        counts = np.sort(tally.rows) if renamable else tally.values
        rivals = originals[renamable, tally.gap_rows, hash(counts.tobytes())]
        cells = table.columns[tally.name].cells
        same = (rival for rival in rivals if _same(cells, table.columns[rival].cells, len(counts), renamable))
        if (original := next(same, None)) is None:
            rivals.append(tally.name)
        else:
            copies[tally.name] = original
    return copies


def _same(one: pl.Series, other: pl.Series, values: int, renamable: bool) -> bool:
    if not renamable:
        return one.cast(pl.Float64).equals(other.cast(pl.Float64))
    pairs = pl.DataFrame({"one": one, "other": other})
    return one.is_null().equals(other.is_null()) and pairs.drop_nulls().n_unique() == values
