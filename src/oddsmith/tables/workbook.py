"""Excel and OpenDocument workbooks."""

import datetime as dt
import re
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import polars as pl
from python_calamine import CalamineSheet, CellError, SheetTypeEnum, SheetVisibleEnum, load_workbook

from oddsmith.errors import InputError
from oddsmith.tables.body import patient_rows
from oddsmith.tables.header import HEAD_ROWS, find_header, name_columns
from oddsmith.tables.limits import MOST_SHEET_CELLS, MOST_UNPACKED_WORKBOOK, check_cells, check_unpacked
from oddsmith.tables.names import listed, name_key, spelled
from oddsmith.tables.numbers import EITHER_MARK
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.source import Source

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d+)"[^>]*[^/]>|<(?:\w+:)?c r="([A-Z]{1,3})(\d+)">')


def open_workbook(name: str, file: BinaryIO, options: ReadOptions, wanted: Sequence[str]) -> Source:
    source = Source(name, [], lambda: iter([frame]), workbook=True)
    sheet = _choose_sheet(load_workbook(file), options.sheet, wanted, source)
    first_row = sheet.start[0] if sheet.start else 0
    rows: list[list[Any]] = [[""] * sheet.width] * first_row + sheet.to_python(preserve_errors=True)
    head = [
        [cell_text(cell) for cell in row] for row in rows[: first_row + HEAD_ROWS + (options.header_row or 0)]
    ]
    header = find_header(head, name, options.header_row)
    for note in header.notes:
        source.tell(note)
    _fill_merged(rows, sheet, header.first_data_row, source)

    columns = list(zip(*rows[header.first_data_row :], strict=True)) or [()] * sheet.width
    texts = [
        pl.Series(str(p), [cell_text(c) or None for c in column], pl.String)
        for p, column in enumerate(columns)
    ]
    keep = patient_rows(pl.DataFrame(texts), header.names, source, last=True)
    texts = [text.filter(keep) for text in texts]
    used = [p for p, text in enumerate(texts) if header.names[p] or text.null_count() < len(text)]
    name_columns(source, [header.names[p] for p in used], [header.units[p] for p in used if header.units])
    kept = keep.nonzero()[0].tolist()
    frame = pl.DataFrame(
        {
            name: _typed([columns[p][row] for row in kept], texts[p])
            for name, p in zip(source.names, used, strict=True)
        }
    )
    return source


def cell_text(cell: object) -> str:
    """A typed cell as text that reads back as the same value."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        text = str(int(cell)) if cell.is_integer() and abs(cell) < 1e18 else repr(cell)
        # A stored 1.234 must not be taken for 1234 beside typed decimal commas.
        return text + "0" if text[-4:-3] == "." and re.fullmatch(EITHER_MARK, text.lstrip("-")) else text
    if isinstance(cell, bool):
        return str(cell).upper()
    return cell.value if isinstance(cell, CellError) else str(cell)


def _typed(cells: list[Any], text: pl.Series) -> pl.Series:
    """The column in its own type if all its cells share one, and otherwise as text."""
    kinds = {type(cell) for cell in cells if cell != ""}
    if kinds and kinds <= {int, float}:
        whole = text.cast(pl.Int64, strict=False)
        return whole if whole.null_count() == text.null_count() else text.cast(pl.Float64)
    if kinds and kinds <= {dt.date, dt.datetime}:
        return pl.Series(
            [cell or None for cell in cells], dtype=pl.Datetime if dt.datetime in kinds else pl.Date
        )
    return text


def _fill_merged(rows: list[list[Any]], sheet: CalamineSheet, first_data_row: int, source: Source) -> None:
    """A cell merged down a column, such as a clinic beside its patients, holds for each of its rows."""
    from python_calamine import MergedCellsNotSupported

    try:
        ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return
    left = sheet.start[1] if sheet.start else 0
    for (top, column), (bottom, right) in ranges:
        if first_data_row <= top < bottom and column == right and 0 <= column - left < sheet.width:
            for row in rows[top + 1 : bottom + 1]:
                if any(cell != "" for cell in row):
                    row[column - left] = rows[top][column - left]
            source.tell("Cells merged down a column were read as the same value in each of their rows.")


def pick(choice: str, names: Sequence[str], file: str) -> str:
    """The sheet, or member of a zip, that --sheet means."""
    for name in names:
        if choice.strip().casefold() in (name.strip().casefold(), name.casefold().rpartition("/")[2]):
            return name
    if choice.isdecimal() and 1 <= int(choice) <= len(names):
        return names[int(choice) - 1]
    raise InputError(f"{file} has nothing called {choice!r}. Give one of {listed(names, 12)} as --sheet.")


def _choose_sheet(book: Any, choice: str | None, wanted: Sequence[str], source: Source) -> CalamineSheet:
    """The one sheet that holds the table. Notes and code lists are passed over; rival tables are not."""
    worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if choice is not None:
        return _load(book, pick(choice, [sheet.name for sheet in worksheets], source.name), source)
    sheets = [
        _load(book, sheet.name, source) for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible
    ]
    sheets = sorted(
        (sheet for sheet in sheets if sheet.height), key=lambda sheet: -sheet.height * sheet.width
    )
    if not sheets:
        raise InputError(f"{source.name} is empty: none of its visible sheets has any cells.")
    tables = [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1] or sheets
    names = {sheet.name: _names(sheet) for sheet in tables} if len(tables) > 1 else {}
    if names and wanted:
        tables = [sheet for sheet in tables if set(map(name_key, wanted)) <= names[sheet.name]] or tables
    best = tables[0]
    rivals = [
        sheet.name
        for sheet in tables[1:]
        if 5 * sheet.height * sheet.width > best.height * best.width
        or 2 * len(names[sheet.name] & names[best.name]) > len(names[best.name])
    ]
    if rivals:
        raise InputError(
            f"{source.name} has tables on the sheets {listed([best.name, *rivals], 12)}. "
            f"Choose one, as in {spelled('--sheet', best.name)}."
        )
    if len(sheets) > 1:
        source.tell(f"The sheet {best.name!r} was read. --sheet chooses another.")
    return best


def _load(book: Any, name: str, source: Source) -> CalamineSheet:
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    check_cells(f"The sheet {name!r} of {source.name}", sheet.height * sheet.width, MOST_SHEET_CELLS)
    return sheet


def _names(sheet: CalamineSheet) -> set[str]:
    head = [[cell_text(cell) for cell in row] for row in sheet.to_python(nrows=HEAD_ROWS)]
    try:
        return {name_key(name) for name in find_header(head, sheet.name, None).names if name}
    except InputError:
        return set()


def check_size(name: str, archive: zipfile.ZipFile) -> None:
    """Refuse a workbook that would not fit in memory, before the parser lays out every cell of its span."""
    members = archive.infolist()
    packed = sum(member.compress_size for member in members)
    check_unpacked(name, sum(member.file_size for member in members), packed, MOST_UNPACKED_WORKBOOK)
    for member in members:
        if member.filename.startswith("xl/worksheets/") and member.filename.endswith(".xml"):
            height = width = 0
            for letters, row in _corners(archive, member):
                height, width = max(height, row), max(width, letters)
            check_cells(name, height * width, MOST_SHEET_CELLS)


def _corners(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[tuple[int, int]]:
    """The last column and row with a value in each piece of a sheet's XML."""
    with archive.open(member) as xml:
        while piece := xml.read(4_000_000):
            if cells := _FILLED_CELL.findall(piece):
                letters = max({cell[0] or cell[2] for cell in cells}, key=lambda text: (len(text), text))
                column = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
                yield column, int(cells[-1][1] or cells[-1][3])
