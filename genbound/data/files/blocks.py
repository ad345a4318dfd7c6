"""Cutting a delimited file into blocks of whole rows. A line ends in LF, in CR or in both."""

import codecs
import gzip
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import IO

import numpy as np

from genbound.data.file import File
from genbound.data.files import limits
from genbound.data.files.text import open_bytes, open_text
from genbound.threads import relay

BLOCK_BYTES = 2**21
COLUMN_BYTES = 2000
"""The least of a block for each column: parsing one has a fixed cost."""


@dataclass(frozen=True)
class Blocks:
    """The lines from `start` on, in UTF-8."""

    path: Path
    options: File
    start: int
    width: int

    def count_lines(self) -> int:
        """At least the number of rows. It is quick, so a file past the limit is refused early."""
        count = 0

        def add(breaks: int) -> None:
            nonlocal count
            count += breaks
            limits.check_shape(self.path.name, count, self.width)

        relay(self._pieces(BLOCK_BYTES), count_breaks, add)
        return count + 1

    def rows(self, separator: str) -> Iterator[bytes]:
        """Runs of whole rows. A quote that is open for longer than any line is a stray one."""
        rest, size = b"", max(BLOCK_BYTES, COLUMN_BYTES * self.width)
        for piece, following in pairwise(chain(self._pieces(size), [b""])):
            data = rest + piece
            end = _end_of_rows(data, separator) if following else len(data)
            if len(data) - end >= limits.LONGEST_LINE:
                end = _last_break(data, len(data)) + 1
                limits.check_line(self.path.name, len(data) - end)
            if end:
                yield data[:end]
            rest = data[end:]

    def _pieces(self, size: int) -> Iterator[bytes]:
        """Cut anywhere."""
        with open_text(self.path, self.options, keep_ends=True) as text:
            skipped = "".join(islice(text, self.start))
            if self.options.encoding:
                yield from iter(lambda: text.read(size).encode(), b"")
                return
        with open_bytes(self.path) as stream:  # Decoding would hold up the parsers' threads.
            mark = stream.read(3) == codecs.BOM_UTF8
            stream.seek(3 * mark + len(skipped.encode()))
            yield from iter(lambda: _read_lines(stream, size), b"")


def _read_lines(stream: IO[bytes], size: int) -> bytes:
    """`size` bytes and, where seeking is cheap, the rest of their line: that spares two copies."""
    if not isinstance(stream, gzip.GzipFile):
        start = stream.tell()
        stream.seek(size, io.SEEK_CUR)
        size += len(stream.readline(size))
        stream.seek(start)
    return stream.read(size)


def count_breaks(data: bytes) -> int:
    return count_marks(data, "\n") + count_lone_returns(data)


def count_marks(data: bytes, mark: str) -> int:
    """Unlike `bytes.count`, this lets other threads run."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(mark)))


def count_lone_returns(data: bytes) -> int:
    """The CRs that no LF follows."""
    if b"\r" not in data:
        return 0
    codes = np.frombuffer(data, np.uint8)
    followers = codes[1:][codes[:-1] == ord("\r")]
    return int(np.count_nonzero(followers != ord("\n"))) + data.endswith(b"\r")


def _last_break(data: bytes, end: int) -> int:
    """The index of the last LF or CR before `end`, or -1."""
    for start in (max(0, end - 4096), 0):
        if (last := max(data.rfind(mark, start, end) for mark in (b"\n", b"\r"))) >= 0:
            break
    return last


def _end_of_rows(data: bytes, separator: str) -> int:
    """Just past the last line break outside a quoted cell, or 0. `data` starts with a row."""
    if b'"' in data:
        data = data.replace(b'""', b"  ")  # A pair neither opens a cell nor closes one.
    end, quotes = _last_break(data, len(data)), list[int]()
    while end >= 0 and len(quotes := quotes or _toggles(data, end, separator)) % 2:
        end = _last_break(data, quotes[-1])
        while quotes and quotes[-1] > end:
            quotes.pop()
    return end + 1


def _toggles(data: bytes, end: int, separator: str) -> list[int]:
    """The last quotes before `end` that open and close cells in turn, the first opening one.

    A quote that follows other text closes a cell or is an inch mark. No cell is open after it
    either way, so the search stops there.
    """
    starts = b"\r\n \t" if separator == " " else b"\r\n" + separator.encode()
    quotes = []
    while (end := data.rfind(b'"', 0, end)) >= 0:
        before = end - 1
        while before >= 0 and separator != " " and data[before] == ord(" "):
            before -= 1
        if before >= 0 and data[before] not in starts:
            break
        quotes.append(end)
    return quotes[::-1]
