"""SPSS, Stata and SAS files, with their labels and declared missing codes."""

from pathlib import Path
from typing import Any, BinaryIO

import polars as pl
import pyreadstat

from oddsmith.tables.cells import level_key, tidy
from oddsmith.tables.distinct import whole_if_possible
from oddsmith.tables.limits import check_cells, check_columns
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.source import Declared, Source, cells_of


def open_labelled(name: str, file: BinaryIO, kind: str, options: ReadOptions, path: Path | None) -> Source:
    read = getattr(pyreadstat, f"read_{kind}")
    settings: dict[str, Any] = {"output_format": "polars"}
    if options.encoding and kind != "por":
        settings["encoding"] = options.encoding
    _, about = read(file, metadataonly=True, **settings)
    check_columns(name, about.number_columns)
    check_cells(name, about.number_columns * (about.number_rows or 0))
    file.seek(0)
    # SPSS's missing codes are kept, so that the model can know them in files that do not declare them.
    frame, about = read(file, **settings, **({"user_missing": True} if kind == "sav" else {}))
    value_labels = about.variable_value_labels
    if kind == "sas7bdat" and (catalog := _catalog(path)):
        formats = pyreadstat.read_sas7bcat(catalog, output_format="polars")[1].value_labels
        value_labels = {
            column: formats.get(format_, {}) for column, format_ in about.variable_to_label.items()
        }

    source = Source(name, frame.columns, lambda: iter([frame]))
    for position, column in enumerate(frame.columns):
        cells = cells_of(frame, column)
        if cells.dtype.is_float():
            cells = whole_if_possible(cells)
            frame.replace_column(position, cells.alias(column))
        labels = sorted(
            value_labels.get(column, {}).items(), key=lambda pair: (isinstance(pair[0], str), pair[0])
        )
        source.declared[column] = Declared(
            label=tidy(about.column_names_to_labels.get(column) or "") or None,
            value_labels={level_key(str(code)): tidy(label) for code, label in labels if tidy(label)},
            na=_missing_codes(cells, about.missing_ranges.get(column, [])),
        )
    return source


def _catalog(path: Path | None) -> Path | None:
    """SAS keeps value labels in a file of their own, beside the data."""
    beside = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")] if path else []
    return next(filter(Path.is_file, beside), None)


def _missing_codes(cells: pl.Series, ranges: list[dict[str, Any]]) -> tuple[str, ...]:
    codes = []
    for span in ranges:
        if span["lo"] == span["hi"]:
            codes.append(span["lo"])
        elif cells.dtype.is_numeric():
            codes += cells.filter(cells.is_between(span["lo"], span["hi"])).unique().sort().to_list()
    return tuple(level_key(str(code)) for code in codes)
