"""The follow-up list as a workbook: a sheet for each group, one row a patient, ready to print."""

import datetime as dt
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import polars as pl

from oddsmith.errors import InputError
from oddsmith.files import PathLike
from oddsmith.model.schema import ModelFile
from oddsmith.tables.cells import tidy
from oddsmith.tables.write import date_styles, longest_cell, sheet_columns, workbook, write_cell

MOST_SHEETS = 200
WIDEST_COLUMN, LINE_POINTS, A4 = 28, 15, 9
# Excel's limits. A header's 255 characters include its codes, and each & is doubled.
LONGEST_SHEET_NAME, LONGEST_MARGIN = 31, 240
OURS = ("risk", "predicted", "flags", "reasons")


@dataclass(frozen=True)
class _Column:
    heading: str
    cells: list[Any]
    width: int
    number_format: str = "General"


def write_list(
    model: ModelFile,
    groups: Sequence[tuple[str, pl.DataFrame]],
    path: PathLike,
    caveats: Sequence[str],
    as_of: dt.date | None,
) -> None:
    """Each group has its title, and its rows: the columns to show, and then `OURS`."""
    if len(groups) > MOST_SHEETS:
        raise InputError(
            f"--by gives {len(groups):,} groups, and a workbook gets at most {MOST_SHEETS} sheets. Choose a coarser "
            "column, or write .csv."
        )
    dated = f"As of {as_of}" if as_of else ""
    with workbook(path) as book:
        for name, (title, rows) in zip(_sheet_names(title for title, _ in groups), groups, strict=True):
            sheet = book.add_worksheet(name)
            _fill(book, sheet, _columns(model, rows, path))
            sheet.set_landscape()
            sheet.set_paper(A4)
            sheet.fit_to_pages(1, 0)
            sheet.repeat_rows(0)
            sheet.freeze_panes(1, 0)
            sheet.set_margins(left=0.5, right=0.5, top=0.8, bottom=0.9)
            sheet.set_header(f"&L&14&B{_literal(title, 180)}&R{dated + ', page' if dated else 'Page'} &P")
            sheet.set_footer("&L&8 " + _literal(_footer(caveats), LONGEST_MARGIN))


def _columns(model: ModelFile, rows: pl.DataFrame, path: PathLike) -> list[_Column]:
    own = pl.DataFrame({name: rows.get_column(name) for name in rows.columns if name not in OURS})
    columns = [
        _Column(
            name,
            cells.to_list(),
            min(max(longest_cell(cells), *map(len, name.split()), 6) + 4, WIDEST_COLUMN),
        )
        for name, cells in zip(own.columns, sheet_columns(own, path), strict=True)
    ]
    risks = rows["risk"]
    shown = "0.000" if not model.calibrated else "0.0%" if (risks < 0.05).any() else "0%"
    heading = f"{'Risk of' if model.calibrated else 'Score, not a risk, for'} {model.outcome_phrase()}"
    columns.append(_Column(heading, ["Not scored" if risk is None else risk for risk in risks], 24, shown))
    columns.append(_Column("What raises it", rows["reasons"].to_list(), 72))
    if rows["flags"].count():
        columns.append(_Column("Check", rows["flags"].to_list(), 30))
    return [*columns, _Column("Notes", [None] * rows.height, 24)]


def _fill(book: Any, sheet: Any, columns: list[_Column]) -> None:
    look = {
        "valign": "vcenter",
        "align": "left",
        "indent": 1,
        "text_wrap": True,
        "border": 1,
        "border_color": "#B0B0B0",
    }
    plain, heading = book.add_format(look), book.add_format(look | {"bold": True, "bg_color": "#E8EEF4"})
    styles = dict.fromkeys((str, bool, int, float), plain) | date_styles(book, **look)
    by_column = [
        styles | {float: book.add_format(look | {"num_format": column.number_format, "bold": True})}
        if column.number_format != "General"
        else styles
        for column in columns
    ]
    for position, column in enumerate(columns):
        sheet.set_column(position, position, column.width)
    for number, row in enumerate(zip(*([column.heading, *column.cells] for column in columns), strict=True)):
        # Excel does not fit the height of a wrapped row until the row is edited.
        texts = [(cell, column.width) for cell, column in zip(row, columns, strict=True) if type(cell) is str]
        lines = max([1, *(len(textwrap.wrap(text, width - 2)) for text, width in texts)])
        sheet.set_row(number, LINE_POINTS * lines + 5)
        for position, cell in enumerate(row):
            if cell is None:
                sheet.write_blank(number, position, None, plain)
            else:
                write_cell(sheet, number, position, cell, by_column[position] if number else {str: heading})


def _sheet_names(titles: Iterable[str]) -> Iterator[str]:
    taken = {"history"}  # Excel keeps that name for itself.
    for title in titles:
        stem = tidy(re.sub(r"[\[\]:*?/\\\x00-\x1f]", " ", title))[:LONGEST_SHEET_NAME].strip("' ") or "List"
        name, number = stem, 1
        while name.casefold() in taken:
            number += 1
            name = f"{stem[: LONGEST_SHEET_NAME - 6]} ({number})"
        taken.add(name.casefold())
        yield name


def _footer(caveats: Sequence[str]) -> str:
    """The first caveat, and as many more as fit whole."""
    texts = list(accumulate(caveats, lambda said, more: f"{said} {more}", initial="Confidential."))
    return [text for at, text in enumerate(texts) if at < 2 or len(text) <= LONGEST_MARGIN][-1]


def _literal(text: str, most: int) -> str:
    """In a page's margin, & begins a code, and xlsxwriter takes `&[Picture]` for one even after another &."""
    text = re.sub(r"&(?=[\[G])", "& ", tidy(text))
    while len(escaped := text.replace("&", "&&")) > most:
        text = text[: min(len(text), most) - 2] + "…"
    return escaped
