"""Filling a row of formulas down a sheet as shared formulas, which XlsxWriter cannot write.

Each formula is then stored once, not once a row, so that a large model's workbook is quick to write and open.
"""

import re
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile


def fill_down(workbook: BytesIO, sheet_number: int, row: int, rows: int) -> bytes:
    """Repeat `row`, which is the sheet's last and holds only formulas, until there are `rows` of it."""
    filled = BytesIO()
    with ZipFile(workbook) as source, ZipFile(filled, "w", ZIP_DEFLATED) as target:
        for member in source.infolist():
            content = source.read(member)
            if member.filename == f"xl/worksheets/sheet{sheet_number}.xml":
                content = _filled(content.decode(), row, row + rows - 1).encode()
            target.writestr(member, content, compresslevel=3)
    return filled.getvalue()


def _filled(sheet: str, first: int, last: int) -> str:
    letters: list[str] = []

    def share(cell: re.Match[str]) -> str:
        letters.append(letter := cell[2])
        return f'{cell[1]}<f t="shared" ref="{letter}{first}:{letter}{last}" si="{len(letters) - 1}">'

    sheet = re.sub(rf'(<c r="([A-Z]+){first}"[^>]*>)<f>', share, sheet)
    cells = "".join(f'<c r="{letter}#"><f t="shared" si="{n}"/></c>' for n, letter in enumerate(letters))
    below = "".join(f'<row r="#">{cells}</row>'.replace("#", str(row)) for row in range(first + 1, last + 1))
    sheet = re.sub(r'(<dimension ref="A1:[A-Z]+)[0-9]+', rf"\g<1>{last}", sheet)
    return sheet.replace("</sheetData>", below + "</sheetData>")
