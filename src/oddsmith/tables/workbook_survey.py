"""A quick pass over a zipped workbook before it is parsed.

The parser lays out every cell between a sheet's farthest values, so a file of a few kilobytes can ask it
for hundreds of gigabytes, and a failed allocation ends the process without a message.
"""

import re
import zipfile
from collections.abc import Iterator
from xml.parsers import expat

from oddsmith.tables.limits import MOST_SHEET_CELLS, MOST_UNPACKED_WORKBOOK, check_cells, check_unpacked

_VALUE = rb'"(?:[^>]*[^/>])?>'
_PAST_Z = re.compile(rb'c r="([A-Z]{2,3})\d+' + _VALUE)
_ROW = re.compile(rb'c r="[A-Z]+(\d+)' + _VALUE)


def survey(name: str, archive: zipfile.ZipFile) -> bool:
    """Refuse a workbook that would not fit in memory, and say whether it may have merged cells to be read.

    The parser needs a second pass over a sheet to find those, which most workbooks can be spared.
    """
    members = archive.infolist()
    packed = sum(member.compress_size for member in members)
    check_unpacked(name, sum(member.file_size for member in members), packed, MOST_UNPACKED_WORKBOOK)
    if "content.xml" in archive.namelist():
        _check_open_document(name, archive)
        return False
    sheets = [member for member in members if re.fullmatch(r"xl/worksheets/.*\.xml", member.filename)]
    merges = not sheets
    for sheet in sheets:
        height, width = 0, 26  # Up to the last row and column with a value, and at least to column Z.
        for piece in _pieces(archive, sheet):
            for letters in set(_PAST_Z.findall(piece)):
                width = max(
                    width, sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
                )
            height = max([height, *map(int, _ROW.findall(piece[-100_000:]) or _ROW.findall(piece))])
            merges = merges or b"mergeCell" in piece
        check_cells(name, height * width, MOST_SHEET_CELLS)
    return merges


def _check_open_document(name: str, archive: zipfile.ZipFile) -> None:
    """Rows and cells carry no address here, but a count of how often each repeats."""
    rows = columns = width = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal rows, columns, width
        if tag in ("table:table-cell", "table:covered-table-cell"):
            columns += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes:
                width = max(width, columns)
                check_cells(name, rows * width, MOST_SHEET_CELLS)
        elif tag == "table:table-row":
            rows, columns = rows + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag == "table:table":
            rows = width = 0

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    with archive.open("content.xml") as xml:
        parser.ParseFile(xml)


def _pieces(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """The XML, in pieces that overlap by more than the length of a cell's tag."""
    with archive.open(member) as xml:
        tail = b""
        while piece := xml.read(4_000_000):
            yield tail + piece
            tail = piece[-200:]
