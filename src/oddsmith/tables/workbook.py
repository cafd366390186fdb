"""Excel and OpenDocument workbooks."""

import datetime as dt
import re
from collections.abc import Sequence
from itertools import compress
from typing import Any, BinaryIO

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
from oddsmith.findings import Choice, unsettled
from oddsmith.tables.body import patient_rows
from oddsmith.tables.cells import EITHER_MARK
from oddsmith.tables.distinct import whole_if_possible
from oddsmith.tables.header import HEAD_ROWS, find_header, name_columns
from oddsmith.tables.limits import MOST_SHEET_CELLS, check_cells
from oddsmith.tables.names import name_key, pick_part, which_part
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.source import Source


def open_workbook(
    name: str, file: BinaryIO, options: ReadOptions, wanted: Sequence[str], *, merges: bool
) -> Source:
    """`merges` is False where the workbook has no merged cells, or its format's cannot be read."""
    source = Source(name, [], lambda: iter([frame]), workbook=True)
    sheet = _choose_sheet(load_workbook(file), options.sheet, wanted, source, merges)
    # Rows keep the numbers that the spreadsheet shows.
    above: list[list[Any]] = [[None] * sheet.width] * (sheet.start[0] if sheet.start else 0)
    rows = above + sheet.to_python(preserve_errors=True, empty_as_none=True)
    head = rows[: len(above) + HEAD_ROWS + (options.header_row or 0)]
    header = find_header([list(map(_text, row)) for row in head], name, options.header_row)
    for note in header.notes:
        source.tell("header", note)
    if merges:
        _fill_merged(rows, sheet, header.first_data_row, source)

    cells = list(zip(*rows[header.first_data_row :], strict=True)) or [()] * sheet.width
    columns = [_typed(column) for column in cells]
    keep = patient_rows(
        pl.DataFrame({str(p): c for p, c in enumerate(columns)}), header.names, source, last=True
    )
    if not keep.all():  # A column that only "Total" made text is numbers again.
        columns = [_typed(list(compress(column, keep))) for column in cells]
    used = [position for position, column in enumerate(columns) if header.names[position] or column.count()]
    name_columns(source, [header.names[p] for p in used], [header.units[p] for p in used if header.units])
    frame = pl.DataFrame({name: columns[p] for name, p in zip(source.names, used, strict=True)})
    return source


def _typed(cells: Sequence[Any]) -> pl.Series:
    """The column in its own type if all its cells share one, and otherwise as text."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {str}:
        return pl.Series(cells, dtype=pl.String)
    if kinds <= {int, float}:
        return whole_if_possible(pl.Series(cells, dtype=pl.Float64))
    if kinds <= {dt.date, dt.datetime}:
        return pl.Series(cells, dtype=pl.Datetime if dt.datetime in kinds else pl.Date)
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
    return cell.value if isinstance(cell, CellError) else str(cell)


def _fill_merged(rows: list[list[Any]], sheet: CalamineSheet, first_data_row: int, source: Source) -> None:
    """A cell merged down a column, such as a clinic beside its patients, holds for each of its rows."""
    left = sheet.start[1] if sheet.start else 0
    for (top, column), (bottom, right) in sheet.merged_cell_ranges:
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
    worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if choice is not None:
        return _load(
            book, pick_part(choice, [sheet.name for sheet in worksheets], source.name), source, merges
        )
    sheets = [
        _load(book, sheet.name, source, merges)
        for sheet in worksheets
        if sheet.visible == SheetVisibleEnum.Visible
    ]
    sheets = sorted(filter(_size, sheets), key=_size, reverse=True)
    if not sheets:
        raise InputError(f"{source.name} is empty: none of its visible sheets has any cells.")
    tables = [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1] or sheets
    names = {sheet.name: _names(sheet) for sheet in tables}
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
    sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
    check_cells(source.name, _size(sheet), MOST_SHEET_CELLS)
    return sheet


def _names(sheet: CalamineSheet) -> set[str]:
    head = [list(map(_text, row)) for row in sheet.to_python(nrows=HEAD_ROWS)]
    try:
        return {name_key(name) for name in find_header(head, sheet.name, None).names if name}
    except InputError:
        return set()
