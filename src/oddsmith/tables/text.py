"""CSV and its kin, read in blocks so that a file of any length needs little memory."""

import re
from collections.abc import Iterator
from itertools import chain, islice

import polars as pl

from oddsmith.errors import InputError
from oddsmith.tables.blocks import (
    Blocks,
    Chunks,
    count_byte,
    end_of_records,
    has_bare_returns,
    lines_of,
    refuse_other_formats,
)
from oddsmith.tables.body import patient_rows
from oddsmith.tables.header import HEAD_ROWS, find_header, name_columns
from oddsmith.tables.lines import Line, Shape, read_records, sniff_delimiter
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.source import Source
from oddsmith.threads import parallel_stream

SMALL_BLOCK = 300_000
_SEP_LINE = re.compile(rb'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)


def open_text(name: str, chunks: Chunks, options: ReadOptions) -> Source:
    return _TextFile(name, chunks, options).source


class _TextFile:
    def __init__(self, name: str, chunks: Chunks, options: ReadOptions) -> None:
        self.source = source = Source(name, [], self._batches)
        self.blocks, self.options = Blocks(name, chunks, options.encoding), options
        start = self.blocks.start()
        refuse_other_formats(start[:4096], name)
        declared = _SEP_LINE.match(start)
        self.delimiter = options.delimiter or (
            declared[1].decode() if declared else sniff_delimiter(start, name)
        )
        self.spaced_quotes = self._spaced(start)
        source.delimiter = self.delimiter

        records = list(islice(self._records(start, 0), HEAD_ROWS + (options.header_row or 0)))
        head = [[] if declared and record.line == 1 else record.cells for record in records]
        header = find_header(head, name, options.header_row)
        rows = [row for row in head[header.first_data_row :] if any(row)]
        self.header = header.names[: max(map(len, head[header.row : header.first_data_row]))]
        units = header.units or [""] * len(self.header)
        if _has_row_names(rows, len(self.header)):
            self.header, units = ["", *self.header], ["", *units]
        self.shape = Shape(self.header, rows)
        self.head_lines = records[header.first_data_row - 1].last_line
        self.head_bytes = sum(len(line.encode()) for line in islice(lines_of(start), self.head_lines))
        self.used = [position for position, cell in enumerate(self.header) if cell]
        if len(self.used) < len(self.header):
            first = next(self._patients())
            self.used = [p for p, cell in enumerate(self.header) if cell or _has_values(first.to_series(p))]
        for note in header.notes:
            source.tell("header", note)
        name_columns(source, [self.header[p] for p in self.used], [units[p] for p in self.used])

    def _spaced(self, start: bytes) -> bool:
        """Whether a space stands between delimiters and opening quotes, which polars does not allow for."""
        mark = re.escape(self.delimiter.encode())
        outside_quotes = re.sub(rb'"[^"]*"', b'"', start[:100_000])
        return re.search(mark + rb' +"', outside_quotes) is not None

    def _records(self, block: bytes, lines_before: int) -> Iterator[Line]:
        return read_records(block, self.delimiter, lines_before, self.source.name)

    def _batches(self) -> Iterator[pl.DataFrame]:
        for cells in self._patients():
            columns = cells.get_columns()
            for position in set(range(cells.width)) - set(self.used):
                if _has_values(columns[position]):
                    raise InputError(
                        f"Column {position + 1} of {self.source.name} has no name, yet late rows have values "
                        f"there. Name it, or put quotes around cells that hold {self.delimiter!r}."
                    )
            yield pl.DataFrame(
                {name: columns[p] for name, p in zip(self.source.names, self.used, strict=True)}
            )
        if self.blocks.encoding == "cp1252" and not self.options.encoding:
            self.source.tell(
                "encoding", "The text was read as Windows-1252. If letters look wrong, name its encoding."
            )

    def _patients(self) -> Iterator[pl.DataFrame]:
        line = self.head_lines
        blocks = ((block[0 if n else self.head_bytes :], last) for n, (block, last) in enumerate(self.blocks))
        # The first block shows which columns are numbers, so the others wait for it.
        first = map(self._parse_as_expected, islice(blocks, 1))
        for block, last, parsed in chain(first, parallel_stream(self._parse_as_expected, blocks)):
            cells = self._parse(block, line, last=last) if parsed is None else parsed
            whole = line == self.head_lines
            line += count_byte(block, "\n") if b'"' in block else cells.height
            keep = patient_rows(cells, self.header, self.source, first=whole, last=last)
            yield cells if keep.all() else cells.filter(keep)

    def _parse_as_expected(self, piece: tuple[bytes, bool]) -> tuple[bytes, bool, pl.DataFrame | None]:
        block, last = piece
        expected = {} if last else self.source.expected  # A footer is recognised by its text.
        types = {
            p: expected[name]
            for name, p in zip(self.source.names, self.used, strict=False)
            if name in expected
        }
        return block, last, self._parse_regular(block, types)

    def _parse(self, block: bytes, line: int, *, last: bool) -> pl.DataFrame:
        """A block's cells as text. Halving it leaves only the lines around an irregular one to Python."""
        if (cells := self._parse_regular(block, {})) is not None:
            return cells
        if (
            len(block) > SMALL_BLOCK
            and not self.spaced_quotes
            and (cut := end_of_records(block, len(block) // 2))
        ):
            first = self._parse(block[:cut], line, last=False)
            return pl.concat([first, self._parse(block[cut:], line + block.count(b"\n", 0, cut), last=last)])
        records = list(self._records(block, line))
        if last:
            self._join_remarks(records)
        cut_off = last and not block.endswith((b"\n", b"\r"))
        if self.shape.check(records, self.delimiter, self.source.name, cut_off=cut_off):
            self.source.tell(
                "short_lines",
                "Some lines are short of cells; their last ones were read as missing.",
                warn=True,
            )
        width = self.shape.width
        rows = [record.cells[:width] + [""] * (width - len(record.cells)) for record in records]
        schema = dict.fromkeys(map(str, range(width)), pl.String)
        return pl.DataFrame(rows, schema, orient="row").select(pl.all().replace("", None))

    def _join_remarks(self, records: list[Line]) -> None:
        """A sentence under the table is one cell, whatever commas it holds."""
        for record in reversed(records):
            if not any(record.cells):
                continue
            if len(record.cells) == self.shape.length or not self.shape.is_remark(record.cells):
                return
            record.cells = [self.delimiter.join(record.cells)]

    def _parse_regular(self, block: bytes, types: dict[int, pl.DataType]) -> pl.DataFrame | None:
        """The cells, if every line is well formed and of the usual length, and fits `types`."""
        if not block or self.spaced_quotes or has_bare_returns(block):
            return None
        schema = {str(position): types.get(position, pl.String()) for position in range(self.shape.length)}
        try:
            cells = pl.read_csv(block, has_header=False, separator=self.delimiter, schema=schema)
        except pl.exceptions.PolarsError:
            return None
        if any(column.count() for column in cells.get_columns()[self.shape.width :]):
            return None
        if cells.to_series(-1).has_nulls() and self._has_short_lines(block, cells):
            return None
        return cells[:, : self.shape.width]

    def _has_short_lines(self, block: bytes, cells: pl.DataFrame) -> bool:
        """polars pads short lines in silence, so count the delimiters. Blank lines have none."""
        found = count_byte(block, self.delimiter)
        if b'"' in block:
            texts = [column for column in cells if column.dtype == pl.String]
            found -= sum(int(text.str.count_matches(self.delimiter, literal=True).sum()) for text in texts)
        if found == (cells.width - 1) * cells.height:
            return False
        blank = cells.select(pl.all_horizontal(pl.all().is_null()).sum()).item()
        return bool(found != (cells.width - 1) * (cells.height - blank))


def _has_values(cells: pl.Series) -> bool:
    return bool(cells.count()) and bool(cells.str.strip_chars().str.len_bytes().sum())


def _has_row_names(rows: list[list[str]], named: int) -> bool:
    """R's `write.table` numbers the rows, and gives that column no header cell."""
    numbered = all(len(row) == named + 1 and row[0] == str(number) for number, row in enumerate(rows, 1))
    return numbered and len(rows) > 2 and any(row[-1] for row in rows)
