"""Writing tables so that a spreadsheet shows every cell and runs none."""

import datetime as dt
import gzip
import io
import math
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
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
    if suffix == ".xlsx":
        write_sheets({"Sheet1": _one_sheet(batches, path)}, path)
        return
    with _written(path) as scratch:
        if suffix == ".parquet":
            _write_parquet(batches, scratch)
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


def numbers_if_lossless(cells: pl.Series) -> pl.Series:
    """A column of text as numbers, where nothing is lost by it: `48` is, `007` is not."""
    if cells.dtype != pl.String or not cells.count():
        return cells
    for dtype in (pl.Int64, pl.Float64):
        numbers = cells.cast(dtype, strict=False)
        if numbers.count() == cells.count():
            written = numbers.cast(pl.String)
            if (((written == cells) | (written == cells + ".0")) & (numbers.abs() < 1e15)).all():
                return numbers
    return cells


def _write_parquet(batches: Iterable[pl.DataFrame], path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        parts: list[Path] = []
        for batch in batches:
            parts.append(Path(folder, f"{len(parts)}.parquet"))
            with _disk_errors():
                batch.write_parquet(parts[-1])
        if len(parts) == 1:
            parts[0].replace(path)
        else:
            with _disk_errors():
                pl.scan_parquet(parts, glob=False, hive_partitioning=False).sink_parquet(path)


@contextmanager
def _disk_errors() -> Iterator[None]:
    """polars reports a full disk as an error of its own."""
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise OSError(str(error).splitlines()[0]) from error


@contextmanager
def _written(path: PathLike) -> Iterator[Path]:
    """As `replacing`, with a failure of the disk put down to the file that the user named."""
    try:
        with replacing(path) as scratch:
            yield scratch
    except OSError as error:
        if isinstance(error, PermissionError):
            raise
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Nothing was changed.") from error


@contextmanager
def workbook(path: PathLike) -> Iterator[Any]:
    """An xlsxwriter workbook, to be filled row by row, that is written whole or not at all."""
    import xlsxwriter

    with _written(path) as scratch, tempfile.TemporaryDirectory(dir=scratch.parent, prefix=".") as folder:
        # Zipped straight to a full disk, it would fail again as Python tidied up, with a traceback.
        packed = io.BytesIO()
        book = xlsxwriter.Workbook(
            packed, {"constant_memory": True, "remove_timezone": True, "tmpdir": folder}
        )
        yield book
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        scratch.write_bytes(packed.getbuffer())


def write_sheets(tables: Mapping[str, pl.DataFrame], path: PathLike) -> None:
    """A workbook with a sheet for each table."""
    with workbook(path) as book:
        bold, styles = book.add_format({"bold": True}), date_styles(book)
        for title, frame in tables.items():
            sheet, columns = book.add_worksheet(title), sheet_columns(frame, path)
            for position, (header, column) in enumerate(zip(frame.columns, columns, strict=True)):
                sheet.set_column(position, position, min(max(len(header) + 2, longest_cell(column)) + 2, 60))
                write_cell(sheet, 0, position, header, {str: bold})
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, frame.height, frame.width - 1)
            for number, row in enumerate(pl.DataFrame(columns).iter_rows(), 1):
                for position, cell in enumerate(row):
                    if cell is not None:
                        write_cell(sheet, number, position, cell, styles)


def _one_sheet(batches: Iterable[pl.DataFrame], path: PathLike) -> pl.DataFrame:
    held, rows = [], 0
    for batch in batches:
        held.append(batch)
        _check_rows(rows := rows + batch.height, path)
    return pl.concat(held)


def _check_rows(rows: int, path: PathLike) -> None:
    if rows > SHEET_ROWS:
        raise InputError(
            f"{Path(path).name} cannot hold over {SHEET_ROWS:,} rows. Write .csv or .parquet instead."
        )


def sheet_columns(frame: pl.DataFrame, path: PathLike) -> list[pl.Series]:
    """The columns in types that cells can hold, if a sheet has room for them."""
    _check_rows(frame.height, path)
    columns = [_flat(column.alias(str(position))) for position, column in enumerate(frame)]
    for header, column in zip(frame.columns, columns, strict=True):
        if column.dtype == pl.String and (column.str.len_chars() > CELL_CHARACTERS).any():
            raise InputError(
                f"A cell of {header!r} is too long for {Path(path).name}. Write .csv or .parquet instead."
            )
    return columns


def longest_cell(column: pl.Series) -> int:
    """In characters, among the first rows."""
    if not (is_text(column.dtype) or column.dtype.is_temporal() or column.dtype.is_integer()):
        return 8
    return cast(int, column.head(200).cast(pl.String).str.len_chars().max() or 0)


def date_styles(book: Any, **look: Any) -> dict[type, Any]:
    shown = {dt.date: "yyyy-mm-dd", dt.datetime: "yyyy-mm-dd hh:mm:ss", dt.time: "hh:mm:ss"}
    return {kind: book.add_format({"num_format": pattern, **look}) for kind, pattern in shown.items()}


def write_cell(sheet: Any, row: int, column: int, cell: Any, styles: Mapping[type, Any]) -> None:
    """`styles` are by the cell's type. Text is never taken for a formula or a link."""
    kind = type(cell)
    style = styles.get(kind)
    if kind is str:
        if cell.startswith("<r>") and cell.endswith("</r>"):
            # xlsxwriter would copy this into the sheet as XML, unescaped.
            sheet.write_rich_string(row, column, cell[:1], cell[1:2], cell[2:], *filter(None, [style]))
        else:
            sheet.write_string(row, column, cell, style)
    elif kind is bool:
        sheet.write_boolean(row, column, cell, style)
    elif isinstance(cell, dt.date | dt.time):
        sheet.write_datetime(row, column, cell, style)
    elif math.isfinite(cell) and (kind is float or abs(cell) < 10**15):
        sheet.write_number(row, column, cell, style)
    elif not math.isnan(cell):
        sheet.write_string(row, column, str(cell), style)
