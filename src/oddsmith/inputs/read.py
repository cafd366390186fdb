"""Reading a whole table into typed columns."""

import warnings
from typing import Any

import numpy as np
import polars as pl

from oddsmith.errors import OddsmithWarning
from oddsmith.findings import raise_stops
from oddsmith.inputs.dataset import THREADED_ROWS, Dataset, TypedColumn, with_unread
from oddsmith.inputs.gather import gather
from oddsmith.inputs.hints import Hints, hints_of
from oddsmith.inputs.learn import learn_column
from oddsmith.tables.formats import open_source
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.source import Source
from oddsmith.threads import parallel_map, parallel_stream, using_cores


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
    with using_cores():
        table = load_table(source, ReadOptions.parse(options))
        columns = parallel_map(_public, table.columns.values())
    for finding in table.findings:
        if finding.severity == "warning":
            unread = table.columns[finding.column].unread if finding.column in table.columns else None
            warnings.warn(with_unread(finding, unread).message, OddsmithWarning, stacklevel=2)
    return pl.DataFrame(dict(zip(table.columns, columns, strict=True)))


def _public(column: TypedColumn) -> pl.Series:
    """An Enum passes for a declared order, and so changes the reference level. Keep only those that are one."""
    cells = column.cells
    if column.ordered or not isinstance(cells.dtype, pl.Enum):
        return cells
    return cells.dtype.categories.cast(pl.Categorical).gather(cells.to_physical())


def load_table(source: Any, options: ReadOptions) -> Dataset:
    """Read and type every column, and raise if any is in doubt."""
    opened = open_source(source, options)
    table = learn_table(opened, hints_of(opened, options), options)
    raise_stops(table.name, table.findings)
    return table


def learn_table(
    source: Source, hints: dict[str, Hints], options: ReadOptions, patients: np.ndarray | None = None
) -> Dataset:
    """Type the columns that `hints` names. One in doubt gets a finding of severity "stop".

    `patients` numbers each row's patient, so that text is rare by its patients and not by its rows.
    """
    raw = gather(source, hints, options.decimal)
    each = parallel_stream if raw and len(raw[0][0]) >= THREADED_ROWS else map
    # Each column's raw cells are let go as soon as it is typed.
    columns = list(each(lambda pair: learn_column(pair[0], pair[1], patients), (raw.pop(0) for _ in hints)))
    if not options.decimal and any(column.hints.marks.decimal == "comma" for column in columns):
        source.tell("decimal_commas", "Commas in numbers were read as decimal marks.")
    return Dataset(source.name, {column.name: column for column in columns}, source.notes)
