"""Table 1: the patients, by outcome."""

from collections.abc import Sequence

import numpy as np

from oddsmith.encoding.columns import Numeric, Plain
from oddsmith.study.results import Cell, TableOneRow


def table_one(columns: Sequence[Plain], y: np.ndarray) -> list[TableOneRow]:
    return [row for column in columns for row in _rows(column, y)]


def _rows(column: Plain, y: np.ndarray) -> list[TableOneRow]:
    """A number that takes only two values, such as 0 and 1, is counted like a category."""
    sizes = np.array([len(y), y.sum(), len(y) - y.sum()])
    known: list[np.ndarray] = []
    if isinstance(column, Numeric):
        values = np.delete(column.values, column.gaps)
        ends = np.unique([values.min(), values.max()]) if len(values) else values
        masks = [column.values == end for end in ends]
        names: list[str | None] = [f"{end:.15g}" for end in ends]
        if sum(map(np.count_nonzero, masks)) < len(values):
            events = np.delete(y, column.gaps)
            masks, names, known = (
                [~np.isnan(column.values)],
                [None],
                [values, values[events], values[~events]],
            )
        masks += [np.isnan(column.values)] if len(column.gaps) else []
        totals, hits = np.array([[np.count_nonzero(mask), np.count_nonzero(mask & y)] for mask in masks]).T
    else:
        names, totals, hits = list(column.levels), column.tally(None), column.tally(y)
    counts = np.array([totals, hits, totals - hits], int).T
    rows = []
    for at, own in enumerate(counts.tolist()):
        cells = [Cell(n, n / size if size else None) for n, size in zip(own, sizes.tolist(), strict=True)]
        if at == len(names):
            rows.append(TableOneRow(column.name, "gap", None, *cells))
        elif known:
            summaries = [_quartiles(part, cell.count) for part, cell in zip(known, cells, strict=True)]
            rows.append(TableOneRow(column.name, "number", None, *summaries))
        else:
            rows.append(TableOneRow(column.name, "level", names[at], *cells))
    return rows


def _quartiles(values: np.ndarray, count: int | None) -> Cell:
    if not len(values):
        return Cell(count)
    q1, median, q3 = np.quantile(np.sort(values), [0.25, 0.5, 0.75]).tolist()
    return Cell(count, None, median, q1, q3)
