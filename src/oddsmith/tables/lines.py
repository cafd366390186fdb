"""Lines of text as records: which delimiter cuts them, and whether each has the cells that it should."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from oddsmith.errors import InputError
from oddsmith.tables.blocks import lines_of
from oddsmith.tables.body import REMARK, SUMMARY
from oddsmith.tables.header import HEAD_ROWS, Row, holds_figures, is_figure, is_word
from oddsmith.tables.limits import MOST_SPANNED_COLUMNS, check_columns

DELIMITERS = "\t;|,"
_LEFT_OVER = re.compile(r"[\t;|]|(?<!\d),|,(?!\d)|,.*,")


@dataclass(slots=True)
class Line:
    cells: list[str]
    line: int
    last_line: int


def sniff_delimiter(start: bytes, name: str) -> str:
    """The delimiter that cuts the first lines into equal numbers of cells with no delimiter left in them."""
    # Quoted cells may hold anything, so they say nothing.
    text = re.sub(r'"[^"\r\n]*"', "q", "".join(islice(lines_of(start), HEAD_ROWS)))
    lines = [line for line in text.splitlines() if line.strip()]

    def fit(mark: str) -> float:
        cuts = [count for line in lines if (count := line.count(mark))]
        check_columns(name, max(cuts, default=0), MOST_SPANNED_COLUMNS)
        if not cuts or (2 * len(cuts) < len(lines) and max(cuts) < 2):
            return 0
        cells = [cell for line in lines if mark in line for cell in line.split(mark, 50)[:50]]
        clean = sum(not _LEFT_OVER.search(cell[:200]) for cell in cells) / len(cells)
        return (max(Counter(cuts).values()) + len(cuts)) * (0.1 + clean)

    fits = {mark: fit(mark) for mark in DELIMITERS}
    return max(fits, key=fits.__getitem__) if any(fits.values()) else ","


def read_records(block: bytes, delimiter: str, lines_before: int, name: str) -> Iterator[Line]:
    reader = csv.reader(lines_of(block), delimiter=delimiter, skipinitialspace=True, strict=True)
    first = lines_before + 1
    try:
        for cells in reader:
            yield Line(cells, first, lines_before + reader.line_num)
            first = lines_before + reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"Line {first:,} of {name} has a quotation mark that opens a cell and does not close it, or a "
            f"cell of over {csv.field_size_limit():,} characters. Correct that line."
        ) from None


class Shape:
    """What a file's records look like, learned from its header and first rows."""

    def __init__(self, header: Row, rows: Sequence[Row]) -> None:
        self.width = len(header)
        self.named = max(position for position, name in enumerate(header, 1) if name)
        lengths = Counter(map(len, rows))
        self.length = max(self.width, lengths.most_common(1)[0][0] if rows else 0)
        """The usual number of cells: more than `width` where rows end in a delimiter."""
        columns = list(
            zip(*(row[: self.named] for row in rows if self.named <= len(row) <= self.length), strict=True)
        )
        self._sentences = any(
            is_word(cell) and REMARK.fullmatch(cell) for column in columns[:1] for cell in column
        )
        self._figures = [holds_figures(column) for column in columns]
        self._words = [any(map(is_word, column)) and not any(map(is_figure, column)) for column in columns]

    def check(self, records: Sequence[Line], delimiter: str, name: str, *, cut_off: bool) -> bool:
        """Stop at a record whose cells may be under the wrong names. True if some lack their last cells.

        Some programs leave off a row's trailing gaps, so short rows pass where they are a habit.
        """
        short = [r for r in records if len(r.cells) < self.named and self._may_be_patient(r.cells)]
        habit = len(short) >= 3 or 5 * len(short) >= len(records)
        for record in short:
            if (
                not habit
                or self._shifted(record.cells)
                or (cut_off and record is records[-1] and len(records) > 5)
            ):
                remedy = f"Keep the {delimiter!r} of empty cells; if the file was cut short, save it again."
                raise self._wrong_length(record, name, remedy)
        for record in records:
            spills = any(map(str.strip, record.cells[self.width :]))
            if spills or (len(record.cells) > self.length and self._shifted(record.cells)):
                remedy = f"Put quotes around any cell that holds {delimiter!r}, or give --delimiter."
                raise self._wrong_length(record, name, remedy)
        return bool(short)

    def is_remark(self, row: Row) -> bool:
        """Whether a row starts with a sentence, as the file's patients do not."""
        return not self._sentences and REMARK.fullmatch(row[0]) is not None and is_word(row[0])

    def _wrong_length(self, record: Line, name: str, remedy: str) -> InputError:
        return InputError(
            f"Line {record.line:,} of {name} has {len(record.cells):,} cells, but the header has "
            f"{self.named:,}. {remedy}"
        )

    def _may_be_patient(self, row: Row) -> bool:
        filled = [cell.strip() for cell in row if cell.strip()]
        return len(filled) > (2 if self.named > 4 else 1) and not SUMMARY.fullmatch(filled[0])

    def _shifted(self, row: Row) -> bool:
        """Whether words stand among figures or figures among words: twice, or in the last cell."""
        misfits = [
            (figures and is_word(cell)) or (words and is_figure(cell))
            for cell, figures, words in zip(row, self._figures, self._words, strict=False)
        ]
        return sum(misfits) > 1 or any(misfits[-1:])
