"""Refusing a zipped workbook that would not fit in memory.

The parser lays out every cell between a sheet's farthest values, so a file of a few kilobytes can ask it
for hundreds of gigabytes, and a failed allocation ends the process without a message.
"""

import re
import zipfile
from collections.abc import Iterator

from oddsmith.tables.limits import MOST_SHEET_CELLS, MOST_UNPACKED_WORKBOOK, check_cells, check_unpacked

_VALUE = rb'"(?:[^>]*[^/>])?>'
_PAST_Z = re.compile(rb'c r="([A-Z]{2,3})\d+' + _VALUE)
_ROW = re.compile(rb'c r="[A-Z]+(\d+)' + _VALUE)


def check_size(name: str, archive: zipfile.ZipFile) -> None:
    members = archive.infolist()
    packed = sum(member.compress_size for member in members)
    check_unpacked(name, sum(member.file_size for member in members), packed, MOST_UNPACKED_WORKBOOK)
    for member in members:
        if member.filename.startswith("xl/worksheets/") and member.filename.endswith(".xml"):
            check_cells(name, _span(archive, member), MOST_SHEET_CELLS)


def _span(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> int:
    """The cells from A1 to the last row and column with a value; at least 26 columns are assumed."""
    height, width = 0, 26
    for piece in _pieces(archive, member):
        for letters in set(_PAST_Z.findall(piece)):
            width = max(width, sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1])))
        height = max([height, *map(int, _ROW.findall(piece[-100_000:]) or _ROW.findall(piece))])
    return height * width


def _pieces(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """The XML, in pieces that overlap by more than the length of a cell's tag."""
    with archive.open(member) as xml:
        tail = b""
        while piece := xml.read(4_000_000):
            yield tail + piece
            tail = piece[-200:]
