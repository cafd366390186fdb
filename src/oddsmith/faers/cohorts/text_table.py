"""The two small tables that a cohort may read, and the file that it writes."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from oddsmith.errors import InputError
from oddsmith.files import PathLike


def read_text_table(path: PathLike, headings: Sequence[str], what: str) -> pl.DataFrame:
    if str(path).endswith(".csv"):
        table = pl.read_csv(path, infer_schema=False)
    else:
        from python_calamine import CalamineWorkbook

        head, *rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()
        table = pl.DataFrame([[str(c) for c in row] for row in rows], head, orient="row")
    if lacking := [h for h in headings if h not in table.columns]:
        raise InputError(f"{path} is not {what}: it has no column {lacking[0]!r}.")
    return table.select(headings)


def write_cohort(table: pl.DataFrame, path: Path, suffix: str) -> None:
    table.write_csv(path) if suffix == ".csv" else table.write_parquet(path)
