"""A text file as blocks of UTF-8 that are cut between records."""

import codecs
import io
import math
import re
from collections.abc import Callable, Iterator

import numpy as np

from oddsmith.errors import InputError
from oddsmith.tables.limits import LONGEST_LINE

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
Chunks = Callable[[], Iterator[bytes]]
"""Starts a pass over a file's bytes, in pieces that end with a line feed."""


class Blocks:
    def __init__(self, name: str, chunks: Chunks, encoding: str | None) -> None:
        self.name, self._chunks, self.encoding = name, chunks, encoding

    def __iter__(self) -> Iterator[tuple[bytes, bool]]:
        """Each block, and whether it is the last. That one can hold a footer and the rows above it."""
        held = rest = b""
        for chunk in self._utf8():
            block = rest + chunk
            cut = end_of_records(block, len(block))
            if held and 8 * cut > len(held):
                yield held, False
                held = b""
            held += block[:cut]
            rest = block[cut:]
            if len(rest) > LONGEST_LINE:
                raise InputError(
                    f"{self.name} has a line of over {LONGEST_LINE // 10**6} MB, which is the limit. "
                    "Check that it is a table."
                )
        yield held + rest, True

    def start(self) -> bytes:
        return next(self._utf8(), b"")

    def _utf8(self) -> Iterator[bytes]:
        decoder = None
        for chunk in self._chunks():
            # The encodings that are detected agree on ASCII, so only another byte calls for a choice.
            if not self.encoding and not chunk.isascii():
                self.encoding = self._detect(chunk)
            if self.encoding in (None, "utf-8"):
                yield chunk.removeprefix(codecs.BOM_UTF8)
            else:
                decoder = decoder or codecs.getincrementaldecoder(str(self.encoding))()
                yield decoder.decode(chunk).removeprefix("\ufeff").encode()
        if decoder:
            decoder.decode(b"", final=True)

    def _detect(self, chunk: bytes) -> str:
        from charset_normalizer import from_bytes

        # In UTF-16 a line may end one byte after its line feed.
        whole = chunk[:-1] if len(chunk) % 2 and chunk.endswith(b"\n") else chunk
        # Left to judge by how messy the text looks, the library takes UTF-8's "ç €" for Windows-1252.
        matches = from_bytes(whole, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
        if not matches:
            raise not_text(self.name)
        return codecs.lookup(min((match.encoding for match in matches), key=ENCODINGS.index)).name


def lines_of(block: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(block), encoding="utf-8", newline="")


def end_of_records(block: bytes, limit: int) -> int:
    """Just past the last line end before `limit` that is outside quotes."""
    end = last = block.rfind(b"\n", 0, limit) + 1 or block.rfind(b"\r", 0, limit) + 1
    inside = b'"' in block and count_byte(block[:end], '"') % 2
    for _ in range(1000):
        if not inside:
            return end
        previous = block.rfind(b"\n", 0, max(end - 1, 0)) + 1
        inside, end = (inside + block.count(b'"', previous, end)) % 2, previous
    return last  # The odd quote is an inch mark or the like, and opens no cell.


def refuse_other_formats(start: bytes, name: str) -> None:
    if len(re.findall(rb"[\x00-\x08\x0e-\x19]", start)) > max(len(start) // 20, 1):
        raise not_text(name)
    if re.match(rb'\s*(<(\?xml|!doctype|html|table)|%PDF|\[?\s*\{\s*")', start, re.IGNORECASE):
        raise InputError(
            f"{name} is a web page, XML, JSON or PDF, whatever its name says. Open it in a spreadsheet and "
            "save it as xlsx or CSV."
        )


def not_text(name: str) -> InputError:
    return InputError(
        f"{name} is damaged, or is not a table in a known format (CSV, xlsx, xls, ods, SPSS, Stata, SAS, "
        "Parquet). If it is text, give its --encoding."
    )


def count_byte(block: bytes, character: str) -> int:
    """Several times faster than `bytes.count`, for a character that is common."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def has_bare_returns(block: bytes) -> bool:
    """Whether some line ends as on an old Mac, in a carriage return alone."""
    if b"\r" not in block:
        return False
    codes = np.frombuffer(block, np.uint8)
    return bool(((codes[:-1] == ord("\r")) & (codes[1:] != ord("\n"))).any())
