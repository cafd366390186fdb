"""CSV and its kin, read in blocks so that a file of any length needs little memory."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import polars as pl

from oddsmith.errors import InputError
from oddsmith.tables.body import SUMMARY, patient_rows
from oddsmith.tables.header import (
    HEAD_ROWS,
    Row,
    find_header,
    holds_figures,
    is_figure,
    is_word,
    name_columns,
)
from oddsmith.tables.limits import LONGEST_LINE, check_columns
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.source import Source

Chunks = Callable[[], Iterator[bytes]]
"""Starts a pass over a file's bytes, in pieces that end with a line."""

DELIMITERS = "\t;|,"
_SEP_LINE = re.compile(rb'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)


def open_text(name: str, chunks: Chunks, options: ReadOptions) -> Source:
    source = Source(name, [], lambda: reader.batches())
    reader = _TextFile(source, chunks, options)
    return source


class _TextFile:
    def __init__(self, source: Source, chunks: Chunks, options: ReadOptions) -> None:
        self.source, self.chunks, self.encoding = source, chunks, options.encoding
        start = next(self._blocks(), b"")
        _refuse_other_formats(start[:4096], source.name)
        wanted = HEAD_ROWS + (options.header_row or 0)
        declared = _SEP_LINE.match(start)
        self.delimiter = source.delimiter = options.delimiter or (
            declared[1].decode() if declared else _sniff(start, source.name)
        )
        records = list(islice(self._records(start, 0), wanted))
        head = [record.cells for record in records]
        if declared:
            head[0] = []
        header = find_header(head, source.name, options.header_row)
        data = [row for row in head[header.first_data_row :] if any(row)]
        named = max(map(len, head[header.row : header.first_data_row]))
        self.header = header.names[:named]
        if _has_row_names(data, named):
            self.header, header.units = ["", *self.header], ["", *header.units]
        self.usual_length = Counter(map(len, data)).most_common(1)[0][0] if data else named
        self.length = len(self.header)
        self.used = [
            position
            for position, cell in enumerate(self.header)
            if cell or len(head) == wanted or any(any(row[position : position + 1]) for row in data)
        ]
        while not self.header[self.used[-1]] and not any(any(row[self.used[-1] :]) for row in data):
            self.used.pop()
        self.head_lines = records[header.first_data_row - 1].last_line
        self.head_bytes = sum(len(line.encode()) for line in islice(_lines(start), self.head_lines))
        self.spaced_quotes = f'{self.delimiter} "'.encode() in start[:100_000]
        self.figures = [holds_figures([row[p] for row in data if p < len(row)]) for p in range(self.length)]
        self.words = [
            bool(data) and not any(is_figure(row[p]) for row in data if len(row) == self.usual_length > p)
            for p in range(self.length)
        ]
        for note in header.notes:
            source.tell(note)
        units = [header.units[p] for p in self.used] if len(header.units) > 1 else []
        name_columns(source, [self.header[p] for p in self.used], units)

    def batches(self) -> Iterator[pl.DataFrame]:
        blocks, line = self._blocks(), self.head_lines
        block = next(blocks)[self.head_bytes :]
        while True:
            following = next(blocks, None)
            if following is not None and len(following) < 100_000:
                block += following  # Keeps a footer in one batch with the rows above it.
                continue
            cells, lines = self._parse(block, line)
            keep = patient_rows(cells, self.header, self.source, last=following is None)
            yield self._named(cells if keep.all() else cells.filter(keep))
            if following is None:
                return
            block, line = following, line + lines

    def _named(self, cells: pl.DataFrame) -> pl.DataFrame:
        columns = cells.get_columns()
        for position in set(range(self.length)) - set(self.used):
            if columns[position].str.strip_chars().str.len_bytes().sum():
                raise InputError(
                    f"Column {position + 1} of {self.source.name} has no name, yet some rows have a value "
                    f"there. Name the column, or put quotes around cells that hold {self.delimiter!r}."
                )
        return pl.DataFrame(dict(zip(self.source.names, (columns[p] for p in self.used), strict=True)))

    def _blocks(self) -> Iterator[bytes]:
        """The file as UTF-8, cut between records."""
        rest = b""
        for chunk in self._utf8():
            block = rest + chunk if rest else chunk
            cut = _end_of_records(block)
            if cut:
                yield block[:cut]
            rest = block[cut:]
            if len(rest) > LONGEST_LINE:
                raise InputError(
                    f"{self.source.name} has a line of over {LONGEST_LINE // 10**6} MB, so it is not a table."
                )
        if rest:
            yield rest

    def _utf8(self) -> Iterator[bytes]:
        decoder = None
        try:
            for chunk in self.chunks():
                if decoder is None and not self.encoding and chunk.isascii():
                    yield chunk
                elif decoder is None:
                    self.encoding = self.encoding or self._detect_encoding(chunk)
                    decoder = codecs.getincrementaldecoder(self.encoding)()
                    yield decoder.decode(chunk).removeprefix("\ufeff").encode()
                else:
                    yield decoder.decode(chunk).encode()
            if decoder:
                decoder.decode(b"", final=True)
        except UnicodeError:
            raise InputError(
                f"{self.source.name} is not all {self.encoding} text. Give its --encoding, or save it as UTF-8."
            ) from None

    def _detect_encoding(self, chunk: bytes) -> str:
        from charset_normalizer import from_bytes

        # In UTF-16 a line ends one byte after its line feed.
        whole = chunk[:-1] if len(chunk) % 2 and chunk.endswith(b"\n") else chunk
        match = from_bytes(whole, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
        if match is None:
            raise _not_text(self.source.name)
        if match.encoding == "cp1252":
            self.source.tell("The text was read as Windows-1252. If letters look wrong, give --encoding.")
        return match.encoding

    def _parse(self, block: bytes, line: int) -> tuple[pl.DataFrame, int]:
        """A block's cells, and how many lines they took."""
        schema = dict.fromkeys(map(str, range(self.length)), pl.String)
        if block and (cells := self._parse_regular(block)) is not None:
            return cells, block.count(b"\n") if b'"' in block else cells.height
        records = list(self._records(block, line))
        self._check_lengths(records, ends_line=block.endswith((b"\n", b"\r")))
        blanks = [""] * self.length
        columns = zip(*((record.cells + blanks)[: self.length] for record in records), strict=True)
        cells = pl.DataFrame(dict(zip(schema, columns, strict=False)) or None, schema=schema)
        return cells.select(pl.all().replace("", None)), records[-1].last_line - line if records else 0

    def _parse_regular(self, block: bytes) -> pl.DataFrame | None:
        """The cells, if every line is well formed and of the usual length. Others need a closer look."""
        if self.spaced_quotes or (b"\r" in block and block.count(b"\r") != block.count(b"\r\n")):
            return None
        length = max(self.length, self.usual_length)
        schema = dict.fromkeys(map(str, range(length)), pl.String)
        try:
            cells = pl.read_csv(block, has_header=False, separator=self.delimiter, schema=schema)
        except pl.exceptions.PolarsError:
            return None
        if any(column.null_count() < len(column) for column in cells[:, self.length :]):
            return None
        if cells.to_series(-1).has_nulls():
            # polars pads short lines in silence, so count the delimiters. Blank lines have none.
            inside = pl.sum_horizontal(pl.all().str.count_matches(self.delimiter, literal=True).sum())
            found = block.count(self.delimiter.encode()) - (
                cells.select(inside).item() if b'"' in block else 0
            )
            blank = cells.select(pl.all_horizontal(pl.all().is_null()).sum()).item()
            if found not in ((length - 1) * cells.height, (length - 1) * (cells.height - blank)):
                return None
        return cells[:, : self.length]

    def _records(self, block: bytes, line: int) -> Iterator["_Record"]:
        reader = csv.reader(_lines(block), delimiter=self.delimiter, skipinitialspace=True, strict=True)
        first = line + 1
        try:
            for cells in reader:
                yield _Record(cells, first, line + reader.line_num)
                first = line + reader.line_num + 1
        except csv.Error:
            raise InputError(
                f"Line {first:,} of {self.source.name} has a quotation mark that opens a cell and does not "
                "close it, or a cell of over 131,072 characters. Correct that line."
            ) from None

    def _check_lengths(self, records: list["_Record"], *, ends_line: bool) -> None:
        """Stop at a line with cells too many or too few, unless the file just leaves off trailing gaps."""
        needed = self.used[-1] + 1
        short = [r for r in records if len(r.cells) < needed and _may_be_patient(r.cells, needed)]
        long = [
            r
            for r in records
            if len(r.cells) > max(self.length, self.usual_length)
            or any(map(str.strip, r.cells[self.length :]))
        ]
        habit = len(short) >= 3 or 5 * len(short) >= len(records)
        for record in sorted(short + long, key=lambda record: record.line):
            cut_off = record is records[-1] and not ends_line and len(records) > 5
            if len(record.cells) < needed:
                wrong = not habit or cut_off or self._shifted(record.cells)
                remedy = f"If cells are empty, keep their {self.delimiter!r}; if the file was cut short, save it again."
            else:
                spills = any(map(str.strip, record.cells[self.length :]))
                remark = (
                    not is_figure(record.cells[0])
                    and self.figures[0]
                    and record is records[-1]
                    and not spills
                )
                wrong = (spills or self._shifted(record.cells)) and not remark
                remedy = f"Put quotes around any cell that holds {self.delimiter!r}, or give --delimiter."
            if wrong:
                raise InputError(
                    f"Line {record.line:,} of {self.source.name} has {len(record.cells):,} cells, but the "
                    f"header has {needed:,}. {remedy}"
                )
        if short:
            self.source.tell(
                "Some lines have fewer cells than the header; their last cells were read as gaps.", warn=True
            )

    def _shifted(self, row: Row) -> bool:
        """Whether a figure stands under words and a word under figures, or either in the last cell."""
        misfits = [
            (figures and is_word(cell)) or (words and is_figure(cell))
            for cell, figures, words in zip(row, self.figures, self.words, strict=False)
        ]
        return sum(misfits) > 1 or misfits[-1]


@dataclass(slots=True)
class _Record:
    cells: list[str]
    line: int
    last_line: int


def _lines(block: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(block), encoding="utf-8", newline="")


def _end_of_records(block: bytes) -> int:
    """Just past the last line end that is outside quotes."""
    end = last = block.rfind(b"\n") + 1 or block.rfind(b"\r") + 1
    inside = b'"' in block and block.count(b'"', 0, end) % 2
    for _ in range(1000):
        if not inside:
            return end if len(block) > 1_000_000 else len(block)
        previous = block.rfind(b"\n", 0, max(end - 1, 0)) + 1
        inside, end = (inside + block.count(b'"', previous, end)) % 2, previous
    return last  # The odd quote is an inch mark or the like, and opens no cell.


def _may_be_patient(row: Row, width: int) -> bool:
    filled = [cell for cell in row if cell.strip()]
    return len(filled) > (2 if width > 4 else 1) and not SUMMARY.fullmatch(filled[0].strip())


def _has_row_names(data: list[list[str]], named: int) -> bool:
    """R's `write.table` numbers the rows and gives that column no header cell."""
    return (
        len(data) > 2
        and all(len(row) == named + 1 and row[0] == str(n) for n, row in enumerate(data, 1))
        and any(row[-1] for row in data)
    )


def _sniff(start: bytes, name: str) -> str:
    """The delimiter that cuts the first lines into equal numbers of cells with no delimiter left in them."""
    lines = list(islice(_lines(start), HEAD_ROWS))
    check_columns(
        name,
        max(
            (
                lines[0].count(mark)
                for mark in DELIMITERS
                if lines[0].strip(mark + "\r\n")[-1:] and not lines[0].rstrip().endswith(mark * 2)
            ),
            default=0,
        )
        + 1
        if lines
        else 0,
    )
    # Quoted cells may hold anything, so they say nothing.
    lines = re.sub(r'"[^"]*"', "q", "".join(lines)).splitlines()

    def fit(mark: str) -> float:
        rows = [line.split(mark) for line in lines if mark in line]
        if 2 * len(rows) < sum(1 for line in lines if line.strip()) and not any(len(row) > 2 for row in rows):
            return 0
        cells = [cell for row in rows for cell in row[:50]]
        clean = sum(not re.search(r"[\t;|]|(?<!\d),|,(?!\d)|,.*,", cell) for cell in cells)
        even = max(Counter(map(len, rows)).values(), default=0)
        return (even + len(rows)) * (0.1 + clean / max(len(cells), 1))

    best = max(DELIMITERS, key=fit)
    return best if fit(best) else ","


def _refuse_other_formats(start: bytes, name: str) -> None:
    if len(re.findall(rb"[\x00-\x08\x0e-\x19]", start)) > max(len(start) // 20, 1):
        raise _not_text(name)
    if re.match(rb'\s*(<(\?xml|!doctype|html|table)|%PDF|\[?\s*\{\s*")', start, re.IGNORECASE):
        raise InputError(
            f"{name} is a web page, XML, JSON or PDF, whatever its name says. Open it in a spreadsheet and "
            "save it as xlsx or CSV."
        )


def _not_text(name: str) -> InputError:
    return InputError(
        f"{name} is damaged, or is not a table in a known format (CSV, xlsx, xls, ods, SPSS, Stata, SAS, "
        "Parquet). If it is text, give its --encoding."
    )
