"""Removing the rows under a header that are not patients: blank rows, repeated headers, totals and notes."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import polars as pl

from oddsmith.tables.cells import tidy
from oddsmith.tables.header import Row, holds_figures, is_figure, is_word
from oddsmith.tables.names import counted
from oddsmith.tables.source import Source
from oddsmith.tables.totals import Figures, subtotal_rows

TAIL_ROWS = 60
MOST_SUMMARIES = 8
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


def patient_rows(cells: pl.DataFrame, header: Row, source: Source, *, first: bool, last: bool) -> np.ndarray:
    """Which rows of a batch of cells are patients.

    Only the `last` batch can end in a footer. Subtotals are made by hand, so only a table in one batch has them.
    """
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
    if first and last and (subtotals := subtotal_rows(cells)):
        keep[subtotals] = False
        source.tell("subtotals", f"{counted(len(subtotals), 'row')} of subtotals skipped.")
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
    rows = [row if keep[start + index] else [""] * len(row) for index, row in enumerate(rows)]
    summaries = _summaries(rows, cells[:end], keep[:end])
    for index in _upwards(rows):
        above = [row for row in rows[:index] if 2 * sum(map(bool, row)) > len(row)]
        if not above:
            break
        # A block that a blank row sets apart from the table, such as a key to its codes.
        apart = any(not any(row) for row in rows[rows.index(above[-1]) : index])
        if not (index in summaries or _is_footer(rows[index], above, apart) or _misfits(rows[index], above)):
            break
        end = start + index
    return end


def _summaries(rows: Sequence[Row], cells: pl.DataFrame, keep: np.ndarray) -> set[int]:
    """Which of the last rows hold the totals, means or the like of the table, under a label in any language."""
    found: set[int] = set()
    start, table = cells.height - len(rows), Figures(cells, keep)
    for index in reversed(list(islice(_upwards(rows), MOST_SUMMARIES))):
        words = [(at, cell) for at, cell in enumerate(rows[index]) if cell and not is_figure(cell)]
        if len(words) > 1 or any(cell == row[at] for at, cell in words for row in rows[:index]):
            continue
        figures = [cell if is_figure(cell) else "" for cell in rows[index]]
        if table.summarised_by(figures, start + min(found, default=index), under_another=bool(found)):
            found.add(index)
    return found


def _misfits(row: Row, above: Sequence[Row]) -> bool:
    """Whether a row has words under figures, or figures under words, and no answer that patients give."""
    filled = [(cell, [other[at] for other in above]) for at, cell in enumerate(row) if cell]
    if len(above) < 10 or any(is_word(cell) and column.count(cell) > 1 for cell, column in filled):
        return False
    words = sum(is_word(cell) and holds_figures(column) for cell, column in filled)
    # Figures that recur under words are another way of coding them.
    figures = sum(is_figure(cell) and cell not in column and _holds_words(column) for cell, column in filled)
    wrong = words + figures
    return wrong > 1 and (2 * wrong > len(filled) or not any(map(is_word, row)))


def _holds_words(column: Sequence[str]) -> bool:
    return sum(map(is_word, column)) > 4 * sum(map(is_figure, column))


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
