"""Reading a whole table into typed columns."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from oddsmith.errors import InputError, OddsmithWarning
from oddsmith.tables.column import Column
from oddsmith.tables.formats import open_source
from oddsmith.tables.gather import gather
from oddsmith.tables.infer import type_column
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.source import Source, cells_of
from oddsmith.tables.table import ColumnInfo, Finding, Table
from oddsmith.threads import parallel_stream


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
    columns = parallel_stream(
        lambda name: _public(cells_of(table.frame, name), table.columns[name]), table.columns
    )
    return pl.DataFrame(dict(zip(table.columns, columns, strict=True)))


def _public(cells: pl.Series, info: ColumnInfo) -> pl.Series:
    """An Enum passes for a declared order, and so changes the reference level. Keep only those that are one."""
    if info.ordered or not isinstance(cells.dtype, pl.Enum):
        return cells
    return cells.dtype.categories.cast(pl.Categorical).gather(cells.to_physical())


def load_table(source: Any, options: ReadOptions) -> Table:
    """Read and type every column, and raise if any is in doubt."""
    opened = open_source(source, options)
    table = type_table(opened, describe(opened, options), options)
    raise_stops(table.name, table.notes)
    return table


def raise_stops(file: str, findings: Sequence[Finding]) -> None:
    stops = [finding.message for finding in findings if finding.severity == "stop"]
    if stops:
        raise InputError(f"{file}: {stops[0]}" if len(stops) == 1 else "\n- ".join([f"{file}:", *stops]))


def type_table(source: Source, columns: dict[str, Column], options: ReadOptions) -> Table:
    """Type some or all of the columns that `describe` gave. One in doubt gets a note of severity "stop"."""
    cells = gather(source, columns, options.decimal)
    each_typed = parallel_stream(lambda name: type_column(cells.pop(name), columns[name]), columns)
    typed = dict(zip(columns, each_typed, strict=True))
    if not options.decimal and any(column.marks.decimal == "comma" for column in columns.values()):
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
