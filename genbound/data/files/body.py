"""The rows of a delimited file, parsed by pandas in blocks so that no second copy is held."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from genbound.arrays import Array
from genbound.data.file import File
from genbound.data.files import cells
from genbound.data.files.blocks import (
    BLOCK_BYTES,
    Blocks,
    count_breaks,
    count_lone_returns,
    count_marks,
)
from genbound.data.files.text import open_text
from genbound.errors import InputError
from genbound.threads import relay


@dataclass(frozen=True)
class Body:
    """The lines from `start` on, which should hold `width` cells each."""

    path: Path
    options: File
    separator: str
    decimal: str | None
    start: int
    width: int

    def columns(self) -> list[Array | pd.Series]:
        blocks = Blocks(self.path, self.options, self.start, self.width)
        gathered = _Gathered(np.empty((self.width, blocks.count_lines())))
        try:
            relay(blocks.rows(self.separator), self._parse, gathered.add)
        except pd.errors.ParserError:
            self._check_rows()
            raise
        if gathered.is_doubtful:
            self._check_rows()
        return gathered.columns()

    def _parse(self, block: bytes) -> tuple[pd.DataFrame, bool]:
        """The block's rows, and whether pandas may have passed over a fault in them."""
        if block.isspace():
            return pd.DataFrame(), False
        has_quotes = b'"' in block
        # pandas would keep a quoted CR, and drop an empty first cell after a blank line and a CR.
        if b"\r" in block and (has_quotes or count_lone_returns(block)):
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        frame = pd.read_csv(
            _Unsliced(block),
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
        if has_quotes:
            return frame, has_gaps or count_breaks(block) > len(frame)
        expected = len(frame) * (self.width - 1)
        return frame, has_gaps and (
            self.separator == " " or count_marks(block, self.separator) != expected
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


class _Unsliced(io.BytesIO):
    """Hands pandas a block at once: the slices that it asks for would be copied under the GIL."""

    def read(self, size: int | None = -1) -> bytes:
        return super().read(size if size is None or size < 0 else max(size, 2 * BLOCK_BYTES))


class _Gathered:
    """The blocks parsed so far: their numbers in place, and the text of each column apart."""

    def __init__(self, numbers: Array) -> None:
        self.numbers, self.filled, self.is_doubtful = numbers, 0, False
        self.texts: dict[int, list[tuple[slice, pd.Series]]] = defaultdict(list)

    def add(self, parsed: tuple[pd.DataFrame, bool]) -> None:
        frame, doubt = parsed
        rows = slice(self.filled, self.filled + len(frame))
        self.filled, self.is_doubtful = rows.stop, self.is_doubtful or doubt
        is_number = np.array([dtype.kind in "iuf" for dtype in frame.dtypes.tolist()], bool)
        for index in np.flatnonzero(~is_number).tolist():
            self.texts[index].append((rows, frame[index]))
        numeric = frame if is_number.all() else frame.loc[:, is_number]
        self.numbers[np.flatnonzero(is_number), rows] = numeric.to_numpy(float).T

    def columns(self) -> list[Array | pd.Series]:
        numbers = self.numbers[:, : self.filled]
        return [_joined(own, self.texts[index]) for index, own in enumerate(numbers)]


def row_reader(lines: Iterable[str], separator: str) -> Any:
    """A `csv.reader` that splits as pandas does, but tells each row's length and line."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip().removeprefix("# ") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _joined(numbers: Array, texts: list[tuple[slice, pd.Series]]) -> Array | pd.Series:
    """One column from the blocks that were numbers and those that were not."""
    if not texts:
        return numbers
    if sum(len(series) for _, series in texts) == len(numbers):  # No Python string for each cell.
        return pd.concat([series for _, series in texts], ignore_index=True)
    column, is_number = np.empty(len(numbers), object), np.ones(len(numbers), bool)
    for rows, series in texts:
        column[rows], is_number[rows] = series.to_numpy(object), False
    column[is_number] = numbers[is_number]
    return column
