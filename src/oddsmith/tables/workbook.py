"""Excel and OpenDocument workbooks."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any, BinaryIO

import numpy as np
import polars as pl
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
    load_workbook,
)

from oddsmith.errors import InputError
from oddsmith.findings import Choice, Finding, unsettled
from oddsmith.tables.body import patient_rows
from oddsmith.tables.cells import EITHER_MARK
from oddsmith.tables.damage import parsing
from oddsmith.tables.distinct import whole_if_possible
from oddsmith.tables.header import HEAD_ROWS, find_header, name_columns
from oddsmith.tables.limits import MOST_SHEET_CELLS, check_cells
from oddsmith.tables.names import counted, name_key, pick_part, which_part
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.source import Source
from oddsmith.tables.workbook_survey import Span, Survey


def open_workbook(
    name: str, file: BinaryIO, options: ReadOptions, wanted: Sequence[str], surveys: dict[str, Survey] | None
) -> Source:
    """`surveys` are by sheet, where the format allows them."""
    source = Source(name, [], lambda: iter([frame]), workbook=True)
    merges = not surveys or any(survey.may_merge for survey in surveys.values())
    with parsing(name):
        book = load_workbook(file)
    sheet = _choose_sheet(book, options.sheet, wanted, source, merges)
    survey = (surveys or {}).get(sheet.name, Survey())
    # Rows keep the numbers that the spreadsheet shows.
    above: list[list[Any]] = [[None] * sheet.width] * (sheet.start[0] if sheet.start else 0)
    with parsing(name):
        rows = above + sheet.to_python(preserve_errors=True, empty_as_none=True)
        spans = survey.merged or (sheet.merged_cell_ranges if merges else [])
    head = rows[: len(above) + HEAD_ROWS + (options.header_row or 0)]
    header = find_header([list(map(_text, row)) for row in head], name, options.header_row)
    for note in header.notes:
        source.tell("header", note)
    _fill_merged(rows, sheet, spans, header.first_data_row, source)

    cells = list(zip(*rows[header.first_data_row :], strict=True)) or [()] * sheet.width
    columns = [_typed(column) for column in cells]
    keep = patient_rows(
        pl.DataFrame({str(p): c for p, c in enumerate(columns)}), header.names, source, first=True, last=True
    )
    patients = np.flatnonzero(keep) + header.first_data_row
    source.notes += _uncalculated(survey, patients, header.names, sheet)
    if len(hidden := np.intersect1d(patients, survey.hidden_rows)):
        _tell_hidden(source, len(hidden), options.hidden_rows)
        keep[hidden - header.first_data_row] = options.hidden_rows != "skip"
    if not keep.all():  # A column that only "Total" made text is numbers again.
        columns = [_typed(list(compress(column, keep))) for column in cells]
    used = [position for position, column in enumerate(columns) if header.names[position] or column.count()]
    name_columns(source, [header.names[p] for p in used], [header.units[p] for p in used if header.units])
    frame = pl.DataFrame({name: columns[p] for name, p in zip(source.names, used, strict=True)})
    return source


def visible_sheets(name: str, file: BinaryIO) -> list[str]:
    with parsing(name):
        book = load_workbook(file)
    return _worksheets(book, hidden=False)


def _worksheets(book: CalamineWorkbook, *, hidden: bool) -> list[str]:
    return [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and (hidden or sheet.visible == SheetVisibleEnum.Visible)
    ]


def _tell_hidden(source: Source, rows: int, choice: str | None) -> None:
    told = f"The sheet hides or filters out {counted(rows, 'row')}"
    if choice:
        source.tell(
            "hidden_rows", f"{told}, which the table {'leaves out' if choice == 'skip' else 'includes'}."
        )
        return
    choices = Choice("They do", {"hidden_rows": "read"}), Choice("They do not", {"hidden_rows": "skip"})
    source.notes.append(
        Finding("hidden_rows", "stop", None, f"{told}. Do they belong to the study?", choices)
    )


def _uncalculated(
    survey: Survey, patients: np.ndarray, names: Sequence[str], sheet: CalamineSheet
) -> Iterator[Finding]:
    rows, left = set(patients.tolist()) if survey.uncalculated else (), sheet.start[1] if sheet.start else 0
    places = {column - left for row, column in survey.uncalculated if row in rows}
    for name in (name for place, name in enumerate(names) if name and place in places):
        message = (
            f"The formulas under {name!r} have never been calculated, so they have no values. Open the file in a "
            "spreadsheet, recalculate it and save it."
        )
        yield Finding("uncalculated", "stop", name, message)


def _typed(cells: Sequence[Any]) -> pl.Series:
    """The column in its own type if all its cells share one, and otherwise as text."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {str}:
        return pl.Series(cells, dtype=pl.String)
    if kinds <= {int, float}:
        return whole_if_possible(pl.Series(cells, dtype=pl.Float64))
    if kinds == {dt.date}:
        return pl.Series(cells, dtype=pl.Date)
    if kinds <= {dt.date, dt.datetime}:  # The parser gives a time of midnight as a date.
        return pl.Series(
            [dt.datetime.combine(cell, dt.time()) if type(cell) is dt.date else cell for cell in cells],
            dtype=pl.Datetime,
        )
    return pl.Series([_text(cell) or None for cell in cells], dtype=pl.String)


def _text(cell: object) -> str:
    """A cell as text that reads back as the same value."""
    if cell is None or isinstance(cell, str):
        return cell or ""
    if isinstance(cell, float):
        text = str(int(cell)) if cell.is_integer() and abs(cell) < 1e18 else repr(cell)
        # A stored 1.234 must not be taken for 1234 beside typed decimal commas.
        return text + "0" if text[-4:-3] == "." and re.fullmatch(EITHER_MARK, text.lstrip("-")) else text
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, dt.timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds())), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return cell.value if isinstance(cell, CellError) else str(cell)


def _fill_merged(
    rows: list[list[Any]], sheet: CalamineSheet, spans: Sequence[Span], first_data_row: int, source: Source
) -> None:
    """A cell merged down a column, such as a clinic beside its patients, holds for each of its rows."""
    left = sheet.start[1] if sheet.start else 0
    for (top, column), (bottom, right) in spans:
        if first_data_row <= top < bottom and column == right and 0 <= column - left < sheet.width:
            for row in rows[top + 1 : bottom + 1]:
                if any(cell is not None for cell in row):
                    row[column - left] = rows[top][column - left]
            source.tell(
                "merged_cells",
                "Cells merged down a column were read as the same value in each of their rows.",
            )


def _choose_sheet(
    book: CalamineWorkbook, choice: str | None, wanted: Sequence[str], source: Source, merges: bool
) -> CalamineSheet:
    """The one sheet that holds the table. Notes and code lists are passed over; rival tables are not."""
    if choice is not None:
        return _load(book, pick_part(choice, _worksheets(book, hidden=True), source.name), source, merges)
    sheets = [_load(book, name, source, merges) for name in _worksheets(book, hidden=False)]
    sheets = sorted(filter(_size, sheets), key=_size, reverse=True)
    if not sheets:
        raise InputError(f"{source.name} is empty: none of its visible sheets has any cells.")
    tables = [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1] or sheets
    names = {sheet.name: _names(sheet, source.name) for sheet in tables}
    best, *others = [sheet for sheet in tables if set(map(name_key, wanted)) <= names[sheet.name]] or tables
    rivals = [
        sheet.name
        for sheet in others
        if 5 * _size(sheet) > _size(best)
        or 2 * len(names[sheet.name] & names[best.name]) > len(names[best.name])
    ]
    if rivals:
        raise unsettled(source.name, [which_part("It has tables on the sheets", [best.name, *rivals])])
    if len(sheets) > 1:
        choices = [
            Choice(f"Read {sheet.name!r}", {"sheet": sheet.name}) for sheet in tables[:4] if sheet is not best
        ]
        source.tell("sheet", f"The sheet {best.name!r} was read.", *choices)
    return best


def _size(sheet: CalamineSheet) -> int:
    return sheet.height * sheet.width


def _load(book: CalamineWorkbook, name: str, source: Source, merges: bool) -> CalamineSheet:
    with parsing(source.name):
        sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
    check_cells(source.name, _size(sheet), MOST_SHEET_CELLS)
    return sheet


def _names(sheet: CalamineSheet, file: str) -> set[str]:
    with parsing(file):
        rows = sheet.to_python(nrows=HEAD_ROWS)
    head = [list(map(_text, row)) for row in rows]
    try:
        return {name_key(name) for name in find_header(head, sheet.name, None).names if name}
    except InputError:
        return set()
