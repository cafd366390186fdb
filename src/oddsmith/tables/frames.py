"""polars and pandas frames, and Parquet files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from oddsmith.errors import InputError
from oddsmith.tables.damage import parsing
from oddsmith.tables.header import name_columns
from oddsmith.tables.limits import check_columns
from oddsmith.tables.source import Source

BATCH_CELLS = 2_000_000
BATCHES_A_READ = 8
FEW_ROWS = 500


def open_frame(data: Any) -> Source:
    source = Source("the table", [], lambda: iter([frame]), delimiter=",")
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        check_columns(source.name, data.width)
        frame, source.names = data, data.columns
    elif hasattr(data, "iloc") and hasattr(data, "columns"):
        names = [
            " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)
            for name in data.columns
        ]
        name_columns(source, names)
        columns = (from_pandas(column) for _, column in data.items())
        frame = pl.DataFrame(dict(zip(source.names, columns, strict=True)))
    else:
        raise InputError(
            f"Cannot read a {type(data).__name__}. Give a file's path, or a polars or pandas DataFrame."
        )
    return source


def from_pandas(column: Any) -> pl.Series:
    """A pandas column as a polars one, without needing pyarrow."""
    dtype = column.dtype
    if dtype.name == "category":
        levels = [str(level) for level in dtype.categories]
        lookup = pl.Series([*levels, None], dtype=pl.Enum(list(dict.fromkeys(levels))))
        return lookup.gather(column.cat.codes.to_numpy().astype(np.int64) % len(lookup))
    if dtype.kind == "M" and getattr(dtype, "tz", None):
        column = column.dt.tz_localize(None)
    if dtype.kind in "Mm":
        return pl.Series(column.to_numpy(dtype=f"{dtype.kind}8[us]"))
    if dtype.kind in "iufb":
        if isinstance(dtype, np.dtype):
            return pl.Series(column.to_numpy(), nan_to_null=True)
        values = pl.Series(column.to_numpy(dtype=dtype.numpy_dtype, na_value=0))
        return values.scatter(np.flatnonzero(column.isna().to_numpy()), None)
    if dtype.name in ("str", "string") and len(column) < FEW_ROWS:
        return pl.Series(
            [cell if isinstance(cell, str) else None for cell in column.tolist()], dtype=pl.String
        )
    codes, texts = factorized(column)
    return pl.Series([*texts, None], dtype=pl.String).gather(codes % (len(texts) + 1))


def factorized(column: Any) -> tuple[np.ndarray, list[str]]:
    """A pandas column's distinct texts, and each row's place among them: -1 for a gap."""
    if column.dtype.name == "category":
        codes, distinct = column.array.codes, column.array.categories
    else:
        try:
            codes, distinct = column.factorize()
        except TypeError:  # Cells that are lists or the like.
            codes, distinct = column.astype(str).factorize()
    return codes, list(map(str, distinct.tolist()))


def with_index(data: Any) -> Any:
    """A pandas frame with each named level of its index as a column; anything else as it is."""
    names = data.index.names if hasattr(data, "iloc") and hasattr(data, "columns") else ()
    levels = [name for name in names if name is not None and name not in data.columns]
    return data.reset_index(levels) if levels else data


def open_parquet(name: str, file: Path | bytes) -> Source:
    with parsing(name):
        scan = pl.scan_parquet(file, glob=False, hive_partitioning=False)
        names, rows = scan.collect_schema().names(), scan.select(pl.len()).collect().item()
    check_columns(name, len(names))
    height = BATCH_CELLS // max(len(names), 1)

    def batches() -> Iterator[pl.DataFrame]:
        # Each slice is read to its end inside `parsing`, where a stream would read on behind it.
        for start in range(0, max(rows, 1), BATCHES_A_READ * height):
            with parsing(name):
                piece = scan.slice(start, BATCHES_A_READ * height).collect()
            if not piece.height:
                yield piece
                return
            yield from piece.iter_slices(height)

    return Source(name, names, batches, delimiter=",", rows=rows)
