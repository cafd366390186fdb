"""A document's blocks as Word's paragraphs, tables and pictures."""

import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Mm, Pt, RGBColor

from oddsmith.report import figures, names, text
from oddsmith.report.document import (
    Block,
    Document,
    Figure,
    Flow,
    Formula,
    Heading,
    KeyFigures,
    Paragraph,
    Points,
    Row,
    Section,
    Table,
)

TEXT_WIDTH = 170
"""Millimetres: A4 less its margins."""
INK, MUTED, ACCENT = "1D2630", "56616E", "0B5C8F"
# By style: size in points, colour, bold, space before and space after.
STYLES = {
    "Normal": (10.5, INK, False, 0, 6),
    "Title": (20, INK, True, 0, 4),
    "Heading 1": (15, INK, True, 20, 6),
    "Heading 2": (12, INK, True, 14, 4),
    "Caption": (10, ACCENT, True, 12, 4),
    "Note": (8.5, MUTED, False, 4, 8),
    "Formula": (10, INK, False, 0, 2),
    "Cell": (9, INK, False, 1.5, 1.5),
    "Number": (9, INK, False, 1.5, 1.5),
    "Header": (8.5, MUTED, False, 0, 0),
}
TONES = {"good": "", "caution": "Caution: ", "bad": "Problem: ", "note": ""}
RULE = 'w:val="single" w:sz="6" w:color="7B8591"'
SHORT_TABLE = 24
DENSE_SIZE = 7.5
DENSE_LETTERS = 66
PAIRED_SCALE = 0.79
CELL_MARGIN = 'w:w="50" w:type="dxa"'


def _xml(tag: str, attributes: str = "", inside: str = "") -> Any:
    return parse_xml(f"<w:{tag} {nsdecls('w')} {attributes}>{inside}</w:{tag}>")


class Writer:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.file = docx.Document()
        self.numbers: Counter[str] = Counter()
        self.part = ""
        self.style_ids = {name: self._style(name, *look) for name, look in STYLES.items()}

    def write(self) -> bytes:
        document = self.document
        self._page()
        self._paragraph(document.title, "Title")
        self._paragraph(f"{document.kind} · {document.subtitle}", "Note")
        if document.simulated:
            self._paragraph(names.SIMULATED).runs[0].bold = True
        self._sections(document.sections)
        if document.supplement:
            self.part, self.numbers = "S", Counter()
            self._paragraph("Supplement", "Title").paragraph_format.page_break_before = True
            self._sections(document.supplement)
        self._paragraph(document.footer, "Note")
        saved = io.BytesIO()
        self.file.save(saved)
        return saved.getvalue()

    def _sections(self, sections: Sequence[Section]) -> None:
        for section in sections:
            self._paragraph(section.title, "Heading 1")
            for half, run in groupby(
                section.blocks, lambda block: isinstance(block, Figure) and block.is_half
            ):
                blocks = list(run)
                if half and len(blocks) == 2:
                    self._side_by_side(blocks)
                else:
                    for block in blocks:
                        self._block(block)

    def _side_by_side(self, pair: Sequence[Any]) -> None:
        row: Any = self.file.add_table(1, 2).rows[0]
        row._tr.get_or_add_trPr().append(_xml("cantSplit"))
        for cell, block in zip(row.cells, pair, strict=True):
            self._figure(block, block.note, cell)
            cell._tc.remove(cell.paragraphs[0]._p)

    def _style(self, name: str, size: float, colour: str, bold: bool, before: float, after: float) -> str:
        styles: Any = self.file.styles
        style = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        for themed in style.element.findall(f".//{qn('w:rFonts')}"):
            themed.getparent().remove(themed)
        font, layout = style.font, style.paragraph_format
        font.name, font.size, font.bold, font.color.rgb = (
            "Arial",
            Pt(size),
            bold,
            RGBColor.from_string(colour),
        )
        layout.space_before, layout.space_after = Pt(before), Pt(after)
        layout.line_spacing = 1.15 if name == "Normal" else 1.0
        if name == "Number":
            layout.alignment = WD_ALIGN_PARAGRAPH.RIGHT
        if name == "Caption":
            layout.keep_with_next = True
        return style.style_id

    def _page(self) -> None:
        page, document = self.file.sections[0], self.document
        page.page_width, page.page_height = Mm(210), Mm(297)
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(20)
        simulated = "Simulated data. " if document.simulated else ""
        page.header.paragraphs[0].text = text.shorten(text.plain(f"{simulated}Event: {document.event}"), 110)
        footer = page.footer.paragraphs[0]
        footer.alignment = WD_ALIGN_PARAGRAPH.RIGHT
        footer._p.append(_xml("fldSimple", 'w:instr="PAGE"', "<w:r><w:t>1</w:t></w:r>"))
        about = self.file.core_properties
        about.title, about.author, about.comments = text.shorten(text.plain(document.title), 250), "", ""

    def _paragraph(self, content: str, style: str = "Normal", cell: Any = None) -> Any:
        return (cell or self.file).add_paragraph(text.plain(content), style)

    def _caption(self, kind: str, title: str, cell: Any = None) -> None:
        self.numbers[kind] += 1
        number = f"{kind} {self.part}{self.numbers[kind]}. " if self.document.numbered else ""
        self._paragraph(
            number + title + (" (simulated data)" if self.document.simulated else ""), "Caption", cell
        )

    def _block(self, block: Block) -> None:
        match block:
            case Heading():
                self._paragraph(block.text, "Heading 2")
            case Paragraph():
                self._paragraph(block.text, "Normal" if block.style == "body" else "Note")
            case Formula():
                for line in block.lines:
                    layout = self._paragraph(line, "Formula").paragraph_format
                    layout.left_indent = Mm(14 if line.startswith(("+", "-")) else 8)
                layout.space_after = Pt(8)
            case Points():
                if block.headline:
                    self._paragraph(block.headline, "Heading 2")
                for tone, point in block.points:
                    self._paragraph(TONES[tone] + point, "List Bullet")
            case KeyFigures():
                rows = [
                    Row([tile.value for tile in block.tiles], strong=True),
                    Row([tile.detail for tile in block.tiles]),
                ]
                self._table(
                    Table("", [tile.label for tile in block.tiles], rows, prose=range(len(block.tiles)))
                )
                self._paragraph("", "Cell")
            case Flow():
                self._flow(block)
            case Table():
                if not block.is_drawing:
                    self._caption("Table", block.title)
                    self._table(block)
                    self._paragraph(block.note, "Note")
                if block.axis:
                    self._figure(block, block.note if block.is_drawing else "")
            case Figure():
                self._figure(block, block.note)

    def _flow(self, flow: Flow) -> None:
        self._caption("Figure", flow.title)
        sides = "".join(f'<w:{side} {RULE} w:space="4"/>' for side in ("top", "left", "bottom", "right"))
        for position, stage in enumerate(flow.stages):
            for removed in (stage.removed or [""]) if position else []:
                link = self._paragraph(f"↓    {removed}", "Note").paragraph_format
                link.left_indent, link.keep_with_next = Mm(10), True
            box = self._paragraph("", "Cell")
            box.add_run(stage.count).bold = True
            box.add_run(text.plain(f" {stage.label}"))
            box._p.get_or_add_pPr().append(_xml("pBdr", inside=sides))
            box.paragraph_format.right_indent = Mm(40)
        box.paragraph_format.space_after = Pt(10)

    def _figure(self, block: Figure | Table, note: str, cell: Any = None) -> None:
        self._caption("Figure", block.title, cell)
        # The caption names the figure, but a picture that is copied out must still own up to being simulated.
        stamp = "Simulated data" if self.document.simulated else ""
        for page in figures.pages(block, stamp, "png", PAIRED_SCALE if cell else 1.0):
            paragraph = self._paragraph("", cell=cell)
            paragraph.paragraph_format.keep_with_next = bool(note)
            picture = paragraph.add_run().add_picture(io.BytesIO(page))
            picture._inline.attrib.update({"distL": "0", "distR": "0"})
            picture._inline.docPr.set("descr", text.plain(block.title))
        if note:
            self._paragraph(note, "Note", cell)

    def _table(self, table: Table) -> None:
        rows = [(Row(table.header, strong=True), False)]
        for group in table.groups:
            rows += [(Row([group.title]), False)] if group.title else []
            rows += [(row, bool(group.title)) for row in group.rows]
        grid = self.file.add_table(0, len(table.header))
        grid.autofit, dense = False, _is_dense(table)
        borders = _xml("tblBorders", inside=f"<w:top {RULE}/><w:bottom {RULE}/>")
        grid._tbl.tblPr.find(qn("w:tblLayout")).addprevious(borders)
        margins = _xml("tblCellMar", inside=f"<w:left {CELL_MARGIN}/><w:right {CELL_MARGIN}/>")
        grid._tbl.tblPr.find(qn("w:tblLayout")).addnext(margins)
        for column, width in zip(grid.columns, _widths(table, dense), strict=True):
            column.width = Mm(width)
        for position, (row, indented) in enumerate(rows):
            line: Any = grid.add_row()
            line._tr.get_or_add_trPr().extend([_xml("cantSplit"), *([] if position else [_xml("tblHeader")])])
            if position == len(rows) - 1:
                together = bool(table.note)
            else:
                together = len(rows) <= SHORT_TABLE or not position or len(row.cells) == 1
            for column, cell in enumerate(line.cells):
                paragraph = cell.paragraphs[0]
                content = row.cells[column] if column < len(row.cells) else ""
                self._cell(paragraph, content, row.strong, column in table.prose, dense or not position)
                paragraph.paragraph_format.keep_with_next = together or None
                if _follows_number(table, column) or (indented and not column):
                    paragraph.paragraph_format.left_indent = Mm(4)
                if not position:
                    cell._tc.get_or_add_tcPr().append(_xml("tcBorders", inside=f"<w:bottom {RULE}/>"))
                    paragraph.runs[0].font.size = Pt(DENSE_SIZE) if len(table.header) > 5 else None

    def _cell(self, paragraph: Any, content: str, strong: bool, prose: bool, dense: bool) -> None:
        # By id, since looking a style up by name for each cell would take most of the time.
        paragraph._p.style = self.style_ids["Cell" if prose else "Number"]
        content = text.plain(content)
        if not prose:
            # A line may end after a hyphen, which would leave a number without its sign.
            content = re.sub(r"(?<![^ (])-(?=\d)", "−", content)
        main, bracket, rest = content.partition(" (") if dense and not prose else (content, "", "")
        paragraph.add_run(main).bold = strong or None
        if bracket:
            paragraph.add_run(f"\n({rest}").font.size = Pt(DENSE_SIZE)


def _follows_number(table: Table, column: int) -> bool:
    return column > 0 and column in table.prose and column - 1 not in table.prose


def _is_dense(table: Table) -> bool:
    """Whether its figures are so many, or so long, that an interval goes beneath its estimate."""
    columns = zip(*(row.cells for group in table.groups for row in group.rows), strict=False)
    letters = sum(max(map(len, cells)) for at, cells in enumerate(columns) if at not in table.prose)
    return len(table.header) > 5 or letters > DENSE_LETTERS


def _widths(table: Table, dense: bool) -> list[float]:
    """Share the page among the columns by the length of what they hold."""
    rows, needs = [row.cells for group in table.groups for row in group.rows], []
    for column, name in enumerate(table.header):
        cells = [row[column] for row in rows if column < len(row)]
        cells += [] if column else [group.title for group in table.groups]
        if dense and column not in table.prose:
            cells = [part for cell in cells for part in cell.split(" (")]
        longest = max(map(len, [*cells, *name.split()]), default=0)
        needs.append(3 + 4 * _follows_number(table, column) + min(longest, 18 if dense else 48))
    return [TEXT_WIDTH * need / sum(needs) for need in needs]
