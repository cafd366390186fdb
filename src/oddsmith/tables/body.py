"""Removing the rows under a header that are not patients: blank rows, repeated headers, totals and notes."""

import math
import re
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from oddsmith.tables.cells import tidy
from oddsmith.tables.header import Row, holds_figures, is_figure, is_word
from oddsmith.tables.names import counted
from oddsmith.tables.source import Source

TAIL_ROWS = 60
BOM = "\ufeff"
SUMMARY = re.compile(
    r"((grand|sub|overall) ?)?"
    r"(totals?|totale?s|totaal|sum|summe|gesamt|mean|average|avg|median|count|min|max|sd)"
    r"( ?[:=(].*| (patients|records|rows|cases)\b.*)?|n ?=.*",
    re.IGNORECASE,
)
REMARK = re.compile(
    r"[*#`†(\x1a-].*|.*[:=].*|\S+( \S+){2,}|end\b.*|page \d.*|\d+ (rows|records).*", re.IGNORECASE
)


def patient_rows(cells: pl.DataFrame, header: Row, source: Source, *, last: bool) -> np.ndarray:
    """Which rows of a batch of text cells are patients. Only the `last` batch can end in a footer."""
    keep = np.ones(cells.height, dtype=bool)
    if not cells.height:
        return keep
    # One cheap comparison on the column with the fewest gaps finds the few rows worth a full look.
    position = int(
        np.argmin(
            [
                math.inf if not name else column.null_count()
                for name, column in zip(header, cells, strict=True)
            ]
        )
    )
    probe = cells.to_series(position).alias("cell")
    odd = (probe < "!") | (probe == header[position]) if probe.dtype == pl.String else probe.is_null()
    if position == 0 and probe.dtype == pl.String:
        odd |= probe == BOM + header[0]  # Files joined end to end.
    suspects = np.flatnonzero((odd.fill_null(True) if odd.has_nulls() else odd).to_numpy())
    if len(suspects) and cells.width > 1:
        texts = [
            column.alias("cell")
            .gather(suspects)
            .cast(pl.String)
            .str.strip_chars()
            .str.strip_prefix(BOM)
            .fill_null("")
            for column in cells
        ]
        blank = np.logical_and.reduce([(text == "").to_numpy() for text in texts])
        again = np.logical_and.reduce(
            [(text == name).to_numpy() for text, name in zip(texts, header, strict=True) if name]
        )
        keep[suspects[blank | again]] = False
        if again.any():
            source.tell("repeated_header", "Rows that repeat the column names were skipped.")
    if last:
        footer = _footer(cells, keep)
        keep[footer:], dropped = False, int(keep[footer:].sum())
        if dropped and cells.width > 1:
            source.tell("footer", f"{counted(dropped, 'row')} of totals or notes under the table skipped.")
    return keep


def _footer(cells: pl.DataFrame, keep: np.ndarray) -> int:
    """The row at which the footer starts; the height if there is none."""
    if cells.width == 1:
        filled = cells.to_series().alias("cell").is_not_null().arg_true()
        return filled[-1] + 1 if len(filled) else 0
    end = int(np.flatnonzero(keep)[-1]) + 1 if keep.any() else 0
    start = max(end - TAIL_ROWS, 0)
    rows = [[tidy(cell or "") for cell in row] for row in cells[start:end].cast(pl.String).iter_rows()]
    for index in _upwards(rows):
        above = [row for row in rows[:index] if 2 * sum(map(bool, row)) > len(row)]
        if not above:
            break
        # A block that a blank row sets apart from the table, such as a key to its codes.
        apart = any(not any(row) for row in rows[rows.index(above[-1]) : index])
        if not (_is_footer(rows[index], above, apart) or _is_sum(rows[index], cells[: start + index])):
            break
        end = start + index
    return end


def _upwards(rows: Sequence[Row]) -> Iterator[int]:
    return (index for index in reversed(range(len(rows))) if any(rows[index]))


def _is_footer(row: Row, above: Sequence[Row], apart: bool) -> bool:
    filled = [position for position, cell in enumerate(row) if cell]
    label, column = row[filled[0]], [other[filled[0]] for other in above]
    if is_figure(label) or label.casefold() in map(str.casefold, column):
        return False
    out_of_place = holds_figures(column) and is_word(label)
    if SUMMARY.fullmatch(label):
        only_figures = not any(is_word(row[position]) for position in filled[1:])
        misses_words = any(
            not cell and all(is_word(other[position]) for other in above) for position, cell in enumerate(row)
        )
        return only_figures and (out_of_place or apart or misses_words or "total" in label.casefold())
    if not apart and _is_name(label) and 2 * sum(map(_is_name, column)) > len(column):
        return False  # A patient of whom nothing else is known yet.
    longer = label.count(" ") > max(cell.count(" ") for cell in column) + 1
    remark = bool(REMARK.fullmatch(label)) and not any(map(REMARK.fullmatch, column))
    remark = remark and (longer or not label.replace(" ", "").isalpha() or not label.istitle())
    if len(filled) == 1:
        return out_of_place or remark or (apart and not any(map(str.isdigit, label)))
    sparse = len(filled) <= 3 and 2 * len(filled) <= len(row)
    return sparse and (label.endswith(":") or (apart and (out_of_place or remark)))


def _is_name(cell: str) -> bool:
    words = re.split(r"[ ,.'’-]+", cell.rstrip("."))
    return (
        1 < len(words) <= 6
        and all(map(str.isalpha, words))
        and words[0][0].isupper()
        and words[-1][0].isupper()
    )


def _is_sum(row: Row, above: pl.DataFrame) -> bool:
    """Whether a row with no label holds nothing but the sums of the columns over it."""
    if above.height < 10 or not all(re.fullmatch(r"(-?\d+(\.\d+)?)?", cell) for cell in row):
        return False
    larger = False
    for cell, column in zip(row, above, strict=True):
        if cell:
            numbers = column.alias("cell").cast(pl.Float64, strict=False)
            if not math.isclose(float(cell), numbers.sum(), rel_tol=1e-6):
                return False
            larger = larger or bool((numbers < float(cell)).all() and (numbers > 0).sum() > 2)
    return larger
