"""A quick pass over a zipped workbook before it is parsed.

The parser lays out every cell between a sheet's farthest values, so a file of a few kilobytes can ask it
for hundreds of gigabytes, and a failed allocation ends the process without a message. It also
does not say which rows are hidden, or which formulas have no result.
"""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree
from xml.parsers import expat

from oddsmith.tables.limits import MOST_SHEET_CELLS, MOST_UNPACKED_WORKBOOK, check_cells, check_unpacked

_VALUE = rb'"(?:[^>]*[^/>])?>'
_PAST_Z = re.compile(rb'c r="([A-Z]{2,3})\d+' + _VALUE)
_ROW = re.compile(rb'c r="[A-Z]+(\d+)' + _VALUE)
_HIDDEN_ROW = re.compile(rb'row r="(\d+)"[^>]* hidden="(?:1|true)"')
_FORMULA = rb'c r="([A-Z]+)(\d+)"%s[^>]*><f(?:[^>]*/>|[^>]*>[^<]*</f>)'
# Scripts leave a formula's result out, or write 0 and ask for the workbook to be calculated when it is opened.
_NO_RESULT = re.compile(_FORMULA % rb'(?![^>]* t="str")' + rb"(?:<v ?/>|<v></v>)?</c>")
_ZERO_RESULT = re.compile(_FORMULA % b"" + rb"<v>0</v>")

Span = tuple[tuple[int, int], tuple[int, int]]


@dataclass
class Survey:
    """Of one sheet. Rows and columns are counted from 0."""

    may_merge: bool = False
    """The parser needs a second pass to find merged cells, which most workbooks can be spared."""
    merged: list[Span] = field(default_factory=list)
    """Where the parser cannot find them."""
    hidden_rows: list[int] = field(default_factory=list)
    uncalculated: list[tuple[int, int]] = field(default_factory=list)


def survey(name: str, archive: zipfile.ZipFile) -> dict[str, Survey]:
    """Refuse a workbook that would not fit in memory, and survey each sheet."""
    members, names = archive.infolist(), archive.namelist()
    packed = sum(member.compress_size for member in members)
    check_unpacked(name, sum(member.file_size for member in members), packed, MOST_UNPACKED_WORKBOOK)
    if "content.xml" in names:
        return _survey_open_document(name, archive)
    titles, stale = (
        _titles(archive) if {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(names) else ({}, False)
    )
    return {
        titles.get(member.filename.rpartition("/")[2], member.filename): _survey_sheet(
            name, archive, member, stale
        )
        for member in members
        if re.fullmatch(r"xl/worksheets/.*\.xml", member.filename)
    }


def _titles(archive: zipfile.ZipFile) -> tuple[dict[str, str], bool]:
    """The title of each sheet's file, and whether the workbook asks to be calculated."""
    book, links = (
        ElementTree.fromstring(archive.read(part))
        for part in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    )
    files = {link.get("Id"): link.get("Target", "").rpartition("/")[2] for link in links}
    titles = {
        files.get(link, ""): sheet.get("name", "")
        for sheet in book.iterfind(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id")
    }
    return titles, any(part.get("fullCalcOnLoad") in ("1", "true") for part in book)


def _survey_sheet(name: str, archive: zipfile.ZipFile, sheet: zipfile.ZipInfo, stale: bool) -> Survey:
    found, empty, zeros = Survey(), [], []
    height, width = 0, 26  # Up to the last row and column with a value, and at least to column Z.
    for piece in _pieces(archive, sheet):
        width = max([width, *map(_column_number, set(_PAST_Z.findall(piece)))])
        height = max([height, *map(int, _ROW.findall(piece[-100_000:]) or _ROW.findall(piece))])
        found.may_merge |= b"mergeCell" in piece
        if b"hidden" in piece:
            found.hidden_rows += [int(row) - 1 for row in _HIDDEN_ROW.findall(piece)]
        if b"</f>" in piece:
            empty += _NO_RESULT.findall(piece)
            stale = stale and not re.search(rb"</f><v>(?!0?<)", piece)
            zeros += _ZERO_RESULT.findall(piece) if stale else []
    check_cells(name, height * width, MOST_SHEET_CELLS)
    cells = empty + zeros if stale else empty
    found.uncalculated = [(int(row) - 1, _column_number(letters) - 1) for letters, row in cells]
    return found


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))


def _survey_open_document(name: str, archive: zipfile.ZipFile) -> dict[str, Survey]:
    """Rows and cells carry no address here, but a count of how often each repeats."""
    rows = columns = width = top = 0
    found, sheet, hidden = {}, Survey(), False

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal rows, columns, width, top, sheet, hidden

        def count(what: str) -> int:
            text = attributes.get(f"table:number-{what}", "1")
            return int(text) if text.isdecimal() else 1

        if tag in ("table:table-cell", "table:covered-table-cell"):
            left, columns = columns, columns + count("columns-repeated")
            if "office:value-type" in attributes:
                width = max(width, columns)
                check_cells(name, rows * width, MOST_SHEET_CELLS)
                if (down := count("rows-spanned")) > 1:
                    sheet.merged.append(((top, left), (top + down - 1, left + count("columns-spanned") - 1)))
                sheet.hidden_rows += range(top, rows) if hidden else ()
                hidden = False
        elif tag == "table:table-row":
            top, rows, columns = rows, rows + count("rows-repeated"), 0
            hidden = attributes.get("table:visibility", "visible") != "visible"
        elif tag == "table:table":
            rows = width = 0
            sheet = found[attributes.get("table:name", "")] = Survey()

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    with archive.open("content.xml") as xml:
        parser.ParseFile(xml)
    return found


def _pieces(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """The XML, in pieces that overlap by more than the length of a cell's tag."""
    with archive.open(member) as xml:
        tail = b""
        while piece := xml.read(4_000_000):
            yield tail + piece
            tail = piece[-200:]
