"""The rows of a delimited file, parsed by pandas in blocks so that no second copy is held."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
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
        numbers = np.empty((self.width, blocks.count_lines()))
        gathered = self._gather(blocks, numbers, text_columns=[])
        if gathered.is_doubtful:
            self._check_rows()
        if mixed := gathered.mixed():  # As numbers, long codes lose digits and 1 equals True.
            gathered = self._gather(blocks, numbers, mixed)
        return gathered.columns()

    def _gather(self, blocks: Blocks, numbers: Array, text_columns: list[int]) -> "_Gathered":
        gathered = _Gathered(numbers)
        try:
            relay(blocks.rows(self.separator), partial(self._parse, text_columns), gathered.add)
        except pd.errors.ParserError:
            self._check_rows()
            raise
        return gathered

    def _parse(self, text_columns: list[int], block: bytes) -> tuple[pd.DataFrame, bool]:
        """The block's rows, and whether pandas may have passed over a fault in them."""
        # pandas takes the width from the first row, and a blank one may be short.
        if blank := re.match(rb"[\s%b]*([\r\n]|\Z)" % re.escape(self.separator.encode()), block):
            block = block[blank.end() :]
        if not block:
            return pd.DataFrame(), False
        has_quotes = b'"' in block
        # pandas would keep a quoted CR, and drop an empty first cell after a blank line and a CR.
        if b"\r" in block and (has_quotes or count_lone_returns(block)):
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        frame = pd.read_csv(
            _Unsliced(block),
            sep=r"\s+" if self.separator == " " else self.separator,
            header=None,
            dtype=dict.fromkeys(text_columns, str) or None,
            decimal=self.decimal or ".",
            skipinitialspace=b" " in block,  # It slows the parser by a third.
            keep_default_na=False,
            na_values=list(cells.MISSING & self.options.missing_marks()),
            low_memory=False,
        )
        if frame.shape[1] != self.width:
            raise pd.errors.ParserError(f"a row has {frame.shape[1]} cells, not {self.width}")
        # Short rows are padded, which leaves gaps in the last column; a stray quote joins rows.
        last = frame.iloc[:, -1]  # Among integers past int64, a gap stays empty text.
        has_gaps = last.hasnans or (last.dtype.kind == "O" and bool((last == "").any()))
        if has_quotes:
            lines = count_breaks(block) + (not block.endswith(b"\n"))
            return frame, has_gaps or lines > len(frame)
        expected = len(frame) * (self.width - 1)
        return frame, has_gaps and (
            self.separator == " " or count_marks(block, self.separator) != expected
        )

    def _check_rows(self) -> None:
        with open_text(self.path, self.options) as stream:
            reader, line = row_reader(islice(stream, self.start, None), self.separator), 1
            try:
                for row in reader:
                    if problem := self._problem(row):
                        break
                    line = reader.line_num + 1
                else:
                    return
            except csv.Error:
                limit = csv.field_size_limit()
                problem = f"has a cell of over {limit:,} characters; a quote may be left open"
        raise InputError(f"{self.path.name}: line {self.start + line} {problem}")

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
        self.texts: dict[int, list[pd.Series]] = defaultdict(list)

    def add(self, parsed: tuple[pd.DataFrame, bool]) -> None:
        frame, doubt = parsed
        rows = slice(self.filled, self.filled + len(frame))
        self.filled, self.is_doubtful = rows.stop, self.is_doubtful or doubt
        is_number = np.array([dtype.kind in "iuf" for dtype in frame.dtypes.tolist()], bool)
        for index in np.flatnonzero(~is_number).tolist():
            self.texts[index].append(frame[index])
        numeric = frame if is_number.all() else frame.loc[:, is_number]
        self.numbers[np.flatnonzero(is_number), rows] = numeric.to_numpy(float).T

    def mixed(self) -> list[int]:
        """The columns that pandas took for different types in different blocks."""
        return [
            index
            for index, parts in self.texts.items()
            if sum(map(len, parts)) < self.filled or len({part.dtype for part in parts}) > 1
        ]

    def columns(self) -> list[Array | pd.Series]:
        return [
            pd.concat(self.texts[index], ignore_index=True) if index in self.texts else own
            for index, own in enumerate(self.numbers[:, : self.filled])
        ]


def row_reader(lines: Iterable[str], separator: str) -> Any:
    """A `csv.reader` that splits as pandas does, but tells each row's length and line."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip().removeprefix("# ") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)
