"""From the bytes of one table to rows, with every line accounted for.

A CSV reader pads a short line without a word, so the fields of every line are counted first. Lines of the
file's usual width go to polars in bulk; the few others are repaired or set aside one by one.
"""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.errors import InputError
from oddsmith.faers.layout import DELETED_HEADER, KEYS, SCHEMAS, TableHeader, read_header
from oddsmith.faers.repairs import repair
from oddsmith.faers.sources import Member

MAX_LINE_BYTES = 1 << 20
MAX_ODD_LINES = 100_000
MAX_ODD_BYTES = 50 << 20
"""FDA's whole archive has four known broken lines. A file past these limits is some other kind of file."""

_DOLLAR, _LINE_FEED, _RETURN = b"$\n\r"
_LINE = "line number"

# FDA's text is ASCII, but for stray UTF-8 and Latin-1 characters that can share a file.
_STRAY_LATIN_1 = "oddsmith.faers.latin-1"


def _read_as_latin_1(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("latin-1"), error.end


codecs.register_error(_STRAY_LATIN_1, _read_as_latin_1)


@dataclass
class TableReader:
    """Reads one file. Once `frames` is exhausted, the counts cover every line after the header."""

    member: Member
    header: TableHeader = DELETED_HEADER
    lines: int = 0
    stored: int = 0
    blank: int = 0
    repaired: list[tuple[int, str, str]] = field(default_factory=list)
    set_aside: list[tuple[int, str, str]] = field(default_factory=list)
    """Like `repaired`: the line's number in the file, the reason and its text."""
    _surplus: bool | None = None
    _odd_bytes: int = 0

    def frames(self) -> Iterator[pl.DataFrame]:
        """The rows, in file order and in the store's schema."""
        header_lines = int(self.member.table != "deleted")
        for position, block in enumerate(self._whole_lines()):
            if position == 0:
                block = block.removeprefix(codecs.BOM_UTF8)
            if position == 0 and header_lines:
                line, _, block = block.partition(b"\n")
                self.header = read_header(
                    line.decode(), self.member.table, self.member.quarter, str(self.member)
                )
            if block:
                yield self._read(block, first_line=self.lines + header_lines + 1)
        if self.header.table != self.member.table:
            raise InputError(f"{self.member} is empty. Download the quarter again.")

    def _whole_lines(self) -> Iterator[bytes]:
        rest = b""
        for block in self.member.blocks():
            cut = block.rfind(b"\n") + 1
            if cut:
                yield _as_utf8(b"".join([rest, memoryview(block)[:cut]]))
            rest = block[cut:] if cut else rest + block
            if len(rest) > MAX_LINE_BYTES:
                raise self._not_a_table("it has a line of over a megabyte")
        if rest:
            yield _as_utf8(rest + b"\n")

    def _read(self, block: bytes, first_line: int) -> pl.DataFrame:
        data = np.frombuffer(block, np.uint8)
        ends = np.flatnonzero(data == _LINE_FEED)
        starts = np.concatenate([[0], ends[:-1] + 1])
        usual = self._usual_lines(data, starts, ends)
        odd = np.flatnonzero(~usual)
        self.lines += len(ends)
        self._count_odd(len(odd), int((ends[odd] - starts[odd]).sum()))

        def text_of(line: int) -> str:
            return block[starts[line - first_line] : ends[line - first_line]].decode().removesuffix("\r")

        runs = zip([0, *(ends[odd] + 1)], [*starts[odd], len(block)], strict=True)
        rows = self._parse([memoryview(block)[start:stop] for start, stop in runs])
        rows = rows.with_columns(pl.Series(_LINE, np.flatnonzero(usual) + first_line))
        mended = [row for line in (odd + first_line).tolist() for row in self._mend(line, text_of(line))]
        if mended:
            as_text = pl.Schema({**dict.fromkeys(self.header.stored, pl.String), _LINE: pl.Int64})
            rows = pl.concat([rows.cast(as_text), pl.DataFrame(mended, as_text)]).sort(
                _LINE, maintain_order=True
            )
        rows, unreadable = self._with_integer_keys(rows)
        self._count_odd(len(unreadable), sum(len(text_of(line)) for line in unreadable))
        self.set_aside += [
            (line, f"{key} is not a number", text_of(line)) for line, key in unreadable.items()
        ]
        self.repaired = [entry for entry in self.repaired if entry[0] not in unreadable]
        self.stored += rows.height - sum(row[_LINE] not in unreadable for row in mended)
        return rows.match_to_schema(
            SCHEMAS[self.header.table], missing_columns="insert", extra_columns="ignore"
        )

    def _usual_lines(self, data: NDArray, starts: NDArray, ends: NDArray) -> NDArray:
        """Which lines have the width of this file: the header's, or one more with nothing in the last."""
        last = ends - 1 - (data[ends - 1] == _RETURN)
        separators = np.diff(_count_before(data == _DOLLAR, ends), prepend=0)
        width = len(self.header.names)
        plain = (separators == width - 1) & (last >= starts)
        closed = (separators == width) & (data[last] == _DOLLAR)
        if self._surplus is None:
            self._surplus = bool(closed.sum() > plain.sum())
        if width == 1:
            # Lists of deleted cases start with a line that holds one space.
            return plain & (data[last] != ord(" "))
        return closed if self._surplus else plain

    def _parse(self, runs: list[memoryview]) -> pl.DataFrame:
        """Parse lines of the usual width. Keys come back as text if any of them is not a number."""
        names = self.header.names
        # A header of our own keeps polars from judging the width, or a compression, by the first bytes.
        text = b"".join(["$".join(f"c{i}" for i in range(len(names))).encode(), b"\n", *runs])
        wanted = {f"c{i}": name for i, name in enumerate(names) if name in self.header.stored}

        def parse(integers: tuple[str, ...]) -> pl.DataFrame:
            schema = {f"c{i}": pl.Int64 if name in integers else pl.String for i, name in enumerate(names)}
            scan = pl.scan_csv(
                text, separator="$", quote_char=None, schema=schema, truncate_ragged_lines=True
            )
            return scan.select(pl.col(column).alias(name) for column, name in wanted.items()).collect()

        try:
            return parse(KEYS)
        except pl.exceptions.ComputeError:
            return parse(())

    def _mend(self, line: int, text: str) -> list[dict]:
        """The rows in a line of unusual width; none if it is blank or has to be set aside."""
        if not text.strip():
            self.blank += 1
            return []
        if len(self.header.names) == 1:
            mended = ("spaces after the number", [[text.strip()]]) if text.strip().isdecimal() else None
        else:
            mended = repair(text, self.header, bool(self._surplus))
        if mended is None:
            expected = len(self.header.names) + bool(self._surplus)
            self.set_aside.append((line, f"{text.count('$') + 1} fields, not {expected}", text))
            return []
        fault, records = mended
        self.repaired.append((line, fault, text))
        rows = [dict(zip(self.header.names, record, strict=True)) for record in records]
        return [{name: row[name] or None for name in self.header.stored} | {_LINE: line} for row in rows]

    def _with_integer_keys(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, dict[int, str]]:
        """The rows whose keys can be read, and for each other line the key that cannot."""
        unreadable: dict[int, str] = {}
        for position, key in enumerate(key for key in KEYS if key in rows.columns):
            given = rows[key]
            if given.dtype == pl.String:
                given = given.str.strip_chars().replace("", None)
            numbers = given.cast(pl.Int64, strict=False)
            # Only a table's first key is required: a few legacy reports have no case number.
            bad = numbers.is_null() if position == 0 else numbers.is_null() & given.is_not_null()
            unreadable = dict.fromkeys(rows[_LINE].filter(bad), key) | unreadable
            rows = rows.with_columns(numbers)
        return rows.filter(~pl.col(_LINE).is_in(list(unreadable))) if unreadable else rows, unreadable

    def _count_odd(self, lines: int, size: int) -> None:
        self._odd_bytes += size
        so_far = lines + self.blank + len(self.repaired) + len(self.set_aside)
        if so_far > MAX_ODD_LINES or self._odd_bytes > MAX_ODD_BYTES:
            raise self._not_a_table(f"{so_far:,} of its first {self.lines:,} lines are malformed")

    def _not_a_table(self, reason: str) -> InputError:
        return InputError(f"{self.member} is not in FDA's layout: {reason}. Download the quarter again.")


def _as_utf8(text: bytes) -> bytes:
    return text if text.isascii() else text.decode("utf-8", _STRAY_LATIN_1).encode()


def _count_before(flags: NDArray, positions: NDArray) -> NDArray:
    """How many flags are set before each position: a running count taken 64 flags at a time."""
    packed = np.packbits(flags, bitorder="little")
    words = np.pad(packed, (0, -len(packed) % 8)).view("<u8")
    through_word = np.cumsum(np.bitwise_count(words), dtype=np.int32)
    word = positions >> 6
    return through_word[word] - np.bitwise_count(words[word] >> (positions & 63).astype(np.uint64))
