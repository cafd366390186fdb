"""Reading a whole table into typed columns."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from oddsmith.errors import InputError, OddsmithWarning
from oddsmith.tables.column import Column
from oddsmith.tables.distinct import fresh_categorical
from oddsmith.tables.formats import open_source
from oddsmith.tables.infer import type_column
from oddsmith.tables.limits import check_cells
from oddsmith.tables.measures import LONGEST_EXACT
from oddsmith.tables.numbers import Marks, file_marks
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.source import Source, cells_of, is_text
from oddsmith.tables.table import Finding, Table


def read_table(source: Any, **options: Any) -> pl.DataFrame:
    """Read a patient table as `fit` would.

    Parameters
    ----------
    source : path, "-" for standard input, or a polars or pandas DataFrame
        CSV or TSV (also gzipped or zipped), xlsx, xls, ods, SPSS, Stata, SAS or Parquet.
    **options
        Those of `ReadOptions`, such as `sheet="2024"` or `na={"age": [999]}`.

    Returns
    -------
    polars.DataFrame
        Categories are `Categorical`, or `Enum` where the file declares their order. Cells that could
        not be read raise an `OddsmithWarning`, and a doubtful column an `InputError`.
    """
    table = load_table(source, ReadOptions.parse(options))
    for finding in table.notes:
        if finding.severity == "warning":
            warnings.warn(finding.message, OddsmithWarning, stacklevel=2)
    columns = {}
    for name, info in table.columns.items():
        cells = cells_of(table.frame, name)
        columns[name] = _unordered(cells) if isinstance(cells.dtype, pl.Enum) and not info.ordered else cells
    return pl.DataFrame(columns)


def _unordered(levels: pl.Series) -> pl.Series:
    """An Enum would pass for a declared order, and so change the reference level."""
    return levels.dtype.categories.cast(pl.Categorical).gather(levels.to_physical())  # type: ignore[attr-defined]


def load_table(source: Any, options: ReadOptions) -> Table:
    """Read and type every column, and raise if any is in doubt."""
    opened = open_source(source, options)
    table = type_table(opened, describe(opened, options), options)
    raise_stops(table.name, table.notes)
    return table


def no_rows(file: str) -> InputError:
    return InputError(f"{file} is empty: it has column names but no rows. Check that the export finished.")


def raise_stops(file: str, findings: Sequence[Finding]) -> None:
    stops = [finding.message for finding in findings if finding.severity == "stop"]
    if stops:
        raise InputError(f"{file}: {stops[0]}" if len(stops) == 1 else "\n- ".join([f"{file}:", *stops]))


def type_table(source: Source, columns: dict[str, Column], options: ReadOptions) -> Table:
    """Type some or all of the columns that `describe` gave. One in doubt gets a note of severity "stop"."""
    cells, marks = _gather(source, columns, options)
    typed = {}
    for name, column in columns.items():
        column.marks = marks
        typed[name] = type_column(cells.pop(name), column)
    if marks.decimal == "comma" and not marks.certain:
        source.tell("Commas in numbers were read as decimal marks.")
    notes = [*source.notes, *(finding for column in columns.values() for finding in column.findings)]
    infos = {name: column.info for name, column in columns.items()}
    return Table(pl.DataFrame(typed), infos, source.name, tuple(notes))


def describe(source: Source, options: ReadOptions) -> dict[str, Column]:
    """What the file and the options say about each column."""
    na, not_na = source.codes(options.na, "--na"), source.codes(options.not_na, "--not-na")
    columns = {}
    for name in source.names:
        info = source.info(name)
        codes = tuple(code for code in dict.fromkeys(info.na + na[name]) if code not in not_na[name])
        columns[name] = Column(
            name, replace(info, na=codes), not_na=not_na[name], date_order=options.date_order
        )
    for name in options.categorical:
        columns[source.find(name, "--categorical")].kind = "categorical"
    for name in options.numeric:
        column = columns[source.find(name, "--numeric")]
        if column.kind == "categorical":
            raise InputError(f"{column.name!r} cannot be read both as numbers and as --categorical.")
        column.kind = "numeric"
    return columns


def _gather(
    source: Source, columns: dict[str, Column], options: ReadOptions
) -> tuple[dict[str, pl.Series], Marks]:
    """Collect the batches, shrinking text to numbers or codes as it comes, so that it is never all in memory.

    A column that starts as plain numbers and then holds something else is read again, as text.
    """
    pieces: dict[str, list[pl.Series]] = {name: [] for name in columns}
    targets: dict[str, pl.DataType] = {}
    marks, rows, again = None, 0, []
    for batch in source.batches():
        if marks is None:
            marks = file_marks(batch, options.decimal, source.delimiter)
            for name, column in columns.items():
                cells = cells_of(batch, name)
                column.declared = is_text(cells.dtype) and cells.dtype != pl.String
                if cells.dtype == pl.String:
                    targets[name] = _target(cells, column, marks)
        rows += batch.height
        check_cells(source.name, rows * len(columns))
        shrunk = _shrink(batch, targets)
        for name, piece in pieces.items():
            if name not in again:
                piece.append(shrunk[name] if name in shrunk else cells_of(batch, name))
            if name in targets and name not in shrunk:
                if targets[name] == pl.Int64 and marks.decimal == "point":
                    targets[name] = pl.Float64()
                    if wider := _shrink(batch, {name: targets[name]}):
                        pieces[name] = [part.cast(pl.Float64) for part in piece[:-1]] + [wider[name]]
                        continue
                del targets[name]
                if len(piece) > 1:
                    again.append(name)
                else:
                    targets[name] = fresh_categorical()
                    piece[0] = piece[0].cast(targets[name])
    if not rows or marks is None:
        raise no_rows(source.name)
    if again:
        targets = {name: fresh_categorical() for name in again}
        batches = [_shrink(batch, targets) for batch in source.batches()]
        pieces |= {name: [batch[name] for batch in batches] for name in again}
    return {name: pl.concat(piece) for name, piece in pieces.items()}, marks


def _target(cells: pl.Series, column: Column, marks: Marks) -> pl.DataType:
    """The type to try for a column of text. `_shrink` checks it on every row."""
    if column.kind != "categorical" and not column.info.aliases:
        start = cells.head(100)
        for dtype in [pl.Int64(), pl.Float64()] if marks.decimal == "point" else [pl.Int64()]:
            if start.cast(dtype, strict=False).null_count() == start.null_count():
                return dtype
    return fresh_categorical()


def _shrink(batch: pl.DataFrame, targets: dict[str, pl.DataType]) -> dict[str, pl.Series]:
    """Cast columns side by side. One is left out if a cell is not a plain number, or is a code like `007`."""
    position = {name: index for index, name in enumerate(batch.columns)}
    casts, checks = [], []
    for name, dtype in targets.items():
        text = pl.nth(position[name])
        casts.append(text.cast(dtype, strict=False).alias(str(len(casts))))
    cast = batch.select(casts).get_columns()
    numeric = [name for name, dtype in targets.items() if dtype.is_numeric()]
    shrunk = {name: cells.alias("cell") for name, cells in zip(targets, cast, strict=True)}
    for name in numeric:
        text = pl.nth(position[name])
        checks.append(((text >= "00") & (text < "0:")).any().alias(str(len(checks))))
    for name, padded in zip(numeric, batch.select(checks).row(0) if checks else (), strict=True):
        cells = shrunk[name]
        too_long = (cells.max() or 0) >= 10**LONGEST_EXACT  # type: ignore[operator]
        if padded or too_long or cells.null_count() > batch.get_column(name).null_count():
            del shrunk[name]
    return shrunk
