"""The rows of a delimited file, parsed by pandas in blocks so that no second copy is held."""

import codecs
import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from genbound.arrays import Array
from genbound.data.file import File
from genbound.data.files import cells, limits
from genbound.data.files.text import open_bytes, open_text
from genbound.errors import InputError
from genbound.threads import threaded

BLOCK_BYTES = 2**23
COLUMN_BYTES = 2000
"""The least of a block for each column: parsing one has a fixed cost."""
LONGEST_LINE = 100 * limits.MAX_COLUMNS


@dataclass(frozen=True)
class Body:
    """The lines from `start` on, which should hold `width` cells each."""

    path: Path
    options: File
    separator: str
    decimal: str | None
    start: int
    width: int

    def columns(self) -> list[Array]:
        numbers, filled, is_doubtful = np.empty((self.width, self._count_lines())), 0, False
        texts: dict[int, list[tuple[slice, pd.Series]]] = defaultdict(list)
        try:
            for frame, doubt in threaded(self._parse, self._blocks()):
                rows, filled = slice(filled, filled + len(frame)), filled + len(frame)
                is_doubtful |= doubt
                for index, series in frame.items():
                    if series.dtype.kind in "iuf":
                        numbers[index, rows] = series.to_numpy()
                    else:
                        texts[index].append((rows, series))
        except pd.errors.ParserError:
            self._check_rows()
            raise
        if is_doubtful:
            self._check_rows()
        return [_joined(own, texts[index]) for index, own in enumerate(numbers[:, :filled])]

    def _blocks(self) -> Iterator[bytes]:
        """Runs of whole rows. A quote that is open for longer than any line is a stray one."""
        rest, size = b"", max(BLOCK_BYTES, COLUMN_BYTES * self.width)
        for data, following in pairwise(chain(self._pieces(size), [b""])):
            quotes = rest.count(b'"') if len(rest) < LONGEST_LINE else 0
            if end := _end_of_rows(data, quotes) if following else len(data):
                yield rest + memoryview(data)[:end]
            rest = data[end:] if end else rest + data
            check_line(self.path, len(rest) - 1 - _last_break(rest, len(rest)))

    def _pieces(self, size: int) -> Iterator[bytes]:
        """The lines from `start` on in UTF-8, cut anywhere."""
        with open_text(self.path, self.options, keep_ends=True) as text:
            skipped = "".join(islice(text, self.start))
            if self.options.encoding:
                yield from iter(lambda: text.read(size).encode(), b"")
                return
        with open_bytes(self.path) as stream:  # Decoding would hold up the parsers' threads.
            mark = stream.read(3) == codecs.BOM_UTF8
            stream.seek(3 * mark + len(skipped.encode()))
            yield from iter(lambda: stream.read(size), b"")

    def _count_lines(self) -> int:
        """Counting is far quicker than parsing, so a file past the limit is refused early."""
        count = 0
        for data in self._pieces(2**18):
            count += _count_breaks(data)
            limits.check_shape(self.path.name, count, self.width)
        return count + 1

    def _parse(self, block: bytes) -> tuple[pd.DataFrame, bool]:
        """The block's rows, and whether pandas may have passed over a fault in them."""
        if block.isspace():
            return pd.DataFrame(), False
        if b"\r" in block:  # pandas would drop an empty first cell after a blank line and a CR.
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        frame = pd.read_csv(
            io.BytesIO(block),
            sep=r"\s+" if self.separator == " " else self.separator,
            header=None,
            decimal=self.decimal or ".",
            skipinitialspace=b" " in block,  # It slows the parser by a third.
            keep_default_na=False,
            na_values=list(cells.MISSING & self.options.missing_marks()),
            low_memory=False,
        )
        if frame.shape[1] != self.width:
            raise pd.errors.ParserError(f"a row has {frame.shape[1]} cells, not {self.width}")
        # Short rows are padded, which leaves gaps in the last column; a stray quote joins rows.
        has_gaps = frame.iloc[:, -1].hasnans
        if b'"' in block:
            return frame, has_gaps or block.count(b"\n") > len(frame)
        expected = len(frame) * (self.width - 1)
        return frame, has_gaps and (
            self.separator == " " or block.count(self.separator.encode()) != expected
        )

    def _check_rows(self) -> None:
        with open_text(self.path, self.options) as stream:
            reader, line = row_reader(islice(stream, self.start, None), self.separator), 1
            for row in reader:
                if problem := self._problem(row):
                    raise InputError(f"{self.path.name}: line {self.start + line} {problem}")
                line = reader.line_num + 1

    def _problem(self, row: list[str]) -> str | None:
        if any("\n" in text and text.count(self.separator) >= self.width - 1 > 1 for text in row):
            return "opens a quote that runs on into the next rows"
        if len(row) != self.width and any(map(str.strip, row)):
            return (
                f"has {len(row)} cells where most have {self.width}; "
                f"correct it, or set data.separator (now {self.separator!r})"
            )
        return None


def row_reader(lines: Iterable[str], separator: str) -> Any:
    """A `csv.reader` that splits as pandas does, but tells each row's length and line."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip().removeprefix("# ") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def check_line(path: Path, length: int) -> None:
    if length >= LONGEST_LINE:
        raise InputError(f"{path.name} has a line past the limit of {LONGEST_LINE:,} characters")


def _count_breaks(data: bytes) -> int:
    """A line ends in LF, in CR or in both."""
    codes = np.frombuffer(data, np.uint8)
    breaks = codes == ord("\n")
    if b"\r" in data:
        breaks |= (codes == ord("\r")) > np.append(breaks[1:], False)
    return int(np.count_nonzero(breaks))


def _last_break(data: bytes, end: int) -> int:
    """The index of the last LF or CR before `end`, or -1."""
    for start in (max(0, end - 4096), 0):
        if (last := max(data.rfind(mark, start, end) for mark in (b"\n", b"\r"))) >= 0:
            break
    return last


def _end_of_rows(data: bytes, quotes: int) -> int:
    """Just past the last line break outside quotes, or 0; `quotes` counts those before `data`."""
    end = _last_break(data, len(data))
    quotes += data.count(b'"', 0, end + 1) if b'"' in data else 0
    while quotes % 2 and end >= 0:
        end, later = _last_break(data, end), end
        quotes -= data.count(b'"', end + 1, later)
    return end + 1


def _joined(numbers: Array, texts: list[tuple[slice, pd.Series]]) -> Array:
    """One column from the blocks that were numbers and those that were not."""
    if not texts:
        return numbers
    column, is_number = np.empty(len(numbers), object), np.ones(len(numbers), bool)
    for rows, series in texts:
        column[rows], is_number[rows] = series.to_numpy(object), False
    column[is_number] = numbers[is_number]
    return column
