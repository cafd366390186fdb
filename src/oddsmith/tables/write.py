"""Writing tables so that a spreadsheet shows every cell and runs none."""

import datetime as dt
import gzip
import math
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any, cast

import polars as pl

from oddsmith.errors import InputError
from oddsmith.files import PathLike, replacing
from oddsmith.tables.distinct import as_text
from oddsmith.tables.source import is_text

SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".xlsx", ".parquet")
SHEET_ROWS, CELL_CHARACTERS = 1_048_575, 32_767

_FORMULA = r"^\s*[=+\-@]"
_HARMLESS = (
    r"^\s*(?:[+-]+|[+-]?[$€£]?[.,]?[0-9][0-9.,]*(?:[\s'][0-9]{3}[0-9.,]*)*(?:[eE][+-]?[0-9]+)?\s?%?)\s*$"
)


def output_format(path: PathLike) -> str:
    """The suffix that says how `path` is written. Call it early, to refuse a name before any work."""
    name = Path(path).name.lower()
    suffix = next((suffix for suffix in SUFFIXES if name.endswith(suffix)), None if "." in name else ".csv")
    if suffix is None:
        raise InputError(f"Cannot tell how to write {path}. End its name with .csv, .tsv, .xlsx or .parquet.")
    return suffix


def write_table(frame: pl.DataFrame, path: PathLike) -> None:
    """Write CSV, TSV, xlsx or Parquet, by the suffix of `path`, whole or not at all."""
    write_batches([frame], path)


def write_batches(batches: Iterable[pl.DataFrame], path: PathLike) -> None:
    """As `write_table`, for one or more batches of rows. Only xlsx holds them all in memory."""
    suffix = output_format(path)
    with replacing(path) as scratch:
        if suffix == ".parquet":
            _write_parquet(batches, scratch)
        elif suffix == ".xlsx":
            _write_xlsx(batches, scratch, Path(path).name)
        else:
            with gzip.open(scratch, "wb", 4) if suffix.endswith(".gz") else scratch.open("wb") as file:
                write_csv(batches, cast(IO[bytes], file), "\t" if ".tsv" in suffix else ",")


def write_csv(batches: Iterable[pl.DataFrame], file: IO[bytes], separator: str = ",") -> None:
    """UTF-8 text in which a cell that a spreadsheet would run as a formula gains a leading apostrophe."""
    for number, batch in enumerate(batches):
        for rows in [batch] if number else [pl.DataFrame([batch.columns], orient="row"), batch]:
            safe = pl.DataFrame([_defused(_flat(cells.alias(str(p)))) for p, cells in enumerate(rows)])
            if file.seekable():
                safe.write_csv(file, include_header=False, separator=separator)
            else:  # polars would hide a closed pipe behind a plain OSError.
                file.write(safe.write_csv(include_header=False, separator=separator).encode())


def _defused(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells
    # In the order of bytes, white space, + and - come before the point, and = and @ just before A.
    suspects = cells < "A"
    if suspects.any():
        suspects &= (cells < ".") | (cells >= "=")
    if not suspects.any():
        return cells
    texts = cells.filter(suspects)
    formulas = texts.str.contains(_FORMULA) & ~texts.str.contains(_HARMLESS)
    if not formulas.any():
        return cells
    return cells.clone().scatter(suspects.arg_true().filter(formulas), "'" + texts.filter(formulas))


def _flat(column: pl.Series) -> pl.Series:
    """The column in a type that a cell can hold."""
    dtype = column.dtype
    if isinstance(dtype, pl.Enum) and not dtype.categories.str.contains(_FORMULA).any():
        return column
    plain = dtype.is_numeric() or dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Time)
    return column if plain else as_text(column)


def _write_parquet(batches: Iterable[pl.DataFrame], path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        parts: list[Path] = []
        for batch in batches:
            parts.append(Path(folder, f"{len(parts)}.parquet"))
            batch.write_parquet(parts[-1])
        if len(parts) == 1:
            parts[0].replace(path)
        else:
            pl.scan_parquet(parts, glob=False, hive_partitioning=False).sink_parquet(path)


def _write_xlsx(batches: Iterable[pl.DataFrame], path: Path, name: str) -> None:
    import xlsxwriter

    held, rows = [], 0
    for batch in batches:
        held.append(batch)
        if (rows := rows + batch.height) > SHEET_ROWS:
            raise InputError(f"{name} cannot hold over {SHEET_ROWS:,} rows. Write .csv or .parquet instead.")
    frame = pl.concat(held)
    columns = [_flat(column.alias(str(position))) for position, column in enumerate(frame)]
    for header, column in zip(frame.columns, columns, strict=True):
        if column.dtype == pl.String and (column.str.len_chars() > CELL_CHARACTERS).any():
            raise InputError(f"A cell of {header!r} is too long for {name}. Write .csv or .parquet instead.")

    settings = {"constant_memory": True, "remove_timezone": True, "tmpdir": path.parent}
    with xlsxwriter.Workbook(path, settings) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        shown = {dt.date: "yyyy-mm-dd", dt.datetime: "yyyy-mm-dd hh:mm:ss", dt.time: "hh:mm:ss"}
        styles = {kind: book.add_format({"num_format": pattern}) for kind, pattern in shown.items()}
        for position, (header, column) in enumerate(zip(frame.columns, columns, strict=True)):
            longest = (
                column.head(200).cast(pl.String).str.len_chars().max()
                if is_text(column.dtype) or column.dtype.is_temporal()
                else 8
            )
            sheet.set_column(position, position, min(max(len(header) + 2, cast(int, longest or 0)) + 2, 60))
            _write_cell(sheet, 0, position, header, {str: bold})
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, rows, frame.width - 1)
        for number, row in enumerate(pl.DataFrame(columns).iter_rows(), 1):
            for position, cell in enumerate(row):
                if cell is not None:
                    _write_cell(sheet, number, position, cell, styles)


def _write_cell(sheet: Any, row: int, column: int, cell: Any, styles: dict[type, Any]) -> None:
    kind = type(cell)
    if kind is str:
        if cell.startswith("<r>") and cell.endswith("</r>"):
            # xlsxwriter would copy this into the sheet as XML, unescaped.
            sheet.write_rich_string(row, column, cell[:1], cell[1:2], cell[2:])
        else:
            sheet.write_string(row, column, cell, styles.get(str))
    elif kind is bool:
        sheet.write_boolean(row, column, cell)
    elif kind in styles:
        sheet.write_datetime(row, column, cell, styles[kind])
    elif math.isfinite(cell) and (kind is float or abs(cell) < 10**15):
        sheet.write_number(row, column, cell)
    elif not math.isnan(cell):
        sheet.write_string(row, column, str(cell))
