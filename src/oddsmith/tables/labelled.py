"""SPSS, Stata and SAS files, with their labels and declared missing codes."""

import sys
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl
import pyreadstat

from oddsmith.errors import InputError
from oddsmith.tables.calendars import calendar_of
from oddsmith.tables.cells import level_key, tidy
from oddsmith.tables.damage import parsing
from oddsmith.tables.distinct import whole_if_possible
from oddsmith.tables.limits import check_cells, check_columns
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.source import Declared, Source, cells_of

CARD = 80
"""The bytes in each record of a SAS transport file."""


def open_labelled(name: str, file: BinaryIO, kind: str, options: ReadOptions, path: Path | None) -> Source:
    read = getattr(pyreadstat, f"read_{kind}")
    # The library knows dates by only a few of their formats, and takes a duration for a time of day.
    settings: dict[str, Any] = {"output_format": "polars", "disable_datetime_conversion": True}
    if options.encoding and kind != "por":
        settings["encoding"] = options.encoding
    with parsing(name):
        _, about = read(file, metadataonly=True, **settings)
        check_columns(name, about.number_columns)
        check_cells(name, about.number_columns * (about.number_rows or 0))
        file.seek(0)
        # SPSS's missing codes are kept, so that the model can know them in files that do not declare them.
        frame, about = read(file, **settings, **({"user_missing": True} if kind == "sav" else {}))
    if kind == "xport":
        _refuse_cut_short(name, file, sum(about.variable_storage_width.values()))
    value_labels = about.variable_value_labels
    if kind == "sas7bdat" and (catalog := _catalog(path)):
        with parsing(catalog.name):
            formats = pyreadstat.read_sas7bcat(catalog, output_format="polars")[1].value_labels
        value_labels = {
            column: formats.get(format_, {}) for column, format_ in about.variable_to_label.items()
        }

    source = Source(name, frame.columns, lambda: iter([frame]))
    for position, column in enumerate(frame.columns):
        cells, missing = cells_of(frame, column), about.missing_ranges.get(column, [])
        calendar = calendar_of(kind, about.original_variable_types.get(column))
        if calendar and cells.dtype.is_numeric():
            for span in missing:
                cells = cells.scatter(cells.is_between(span["lo"], span["hi"]).arg_true(), None)
            cells, missing = calendar.read(cells), []
        elif cells.dtype.is_float():
            width = about.variable_storage_width[column] if kind in ("sas7bdat", "xport") else 8
            cells = whole_if_possible(_as_entered(cells, width))
        frame.replace_column(position, cells.alias(column))
        labels = sorted(
            value_labels.get(column, {}).items(), key=lambda pair: (isinstance(pair[0], str), pair[0])
        )
        source.declared[column] = Declared(
            label=tidy(about.column_names_to_labels.get(column) or "") or None,
            value_labels={level_key(str(code)): tidy(label) for code, label in labels if tidy(label)},
            na=_missing_codes(cells, missing),
            na_ranges=tuple(
                (max(span["lo"], -sys.float_info.max), min(span["hi"], sys.float_info.max))
                for span in missing
                if span["lo"] != span["hi"] and cells.dtype.is_numeric()
            ),
            calendar=calendar,
        )
    return source


def _as_entered(numbers: pl.Series, width: int) -> pl.Series:
    """5.7 again, where a type narrower than 8 bytes kept it as 5.6999998."""
    whole = (numbers == numbers.floor()).fill_null(True)
    if whole.all():
        return numbers
    if width < 8:  # SAS cuts off the last bytes, of which 12 bits are not the fraction's.
        precision, shortest = 2.0 ** (12 - 8 * width), numbers
        for digits in range(15, 0, -1):
            rounded = numbers.round_sig_figs(digits)
            lost = rounded.abs() - numbers.abs()
            shortest = rounded.zip_with((lost >= 0) & (lost < precision * numbers.abs()), shortest)
    elif ((single := numbers.cast(pl.Float32)).cast(pl.Float64) == numbers).all():
        # Stata's default type, also once it has been saved in another program's.
        shortest = single.cast(pl.String).cast(pl.Float64)
    else:
        return numbers
    return numbers.zip_with(whole, shortest)


def _refuse_cut_short(name: str, file: BinaryIO, row_bytes: int) -> None:
    """A transport file does not count its rows. But it ends on a whole card, with blanks after the last row."""
    file.seek(0)
    while (card := file.read(CARD)) and not card.startswith(b"HEADER RECORD*******OBS"):
        pass
    start, end = file.tell(), file.seek(0, 2)
    file.seek(end - (end - start) % max(row_bytes, 1))
    if end % CARD or file.read().strip(b" \0"):
        raise InputError(f"{name} was cut short, so it may lack patients. Copy or save it again.")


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
