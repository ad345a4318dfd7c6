"""CSV, TSV and space-separated text. CleverCSV finds the separator and pandas parses."""

from pathlib import Path

import clevercsv

from genbound.data.file import SEPARATORS, File
from genbound.data.files import cells, limits
from genbound.data.files.body import Body, row_reader
from genbound.data.files.layout import HEAD_ROWS, locate
from genbound.data.files.table import Table
from genbound.data.files.text import open_text
from genbound.errors import InputError

SNIFFED_CHARACTERS = 6000


def read_delimited(path: Path, options: File) -> Table:
    lines = _first_lines(path, options)
    given = options.separator
    separator = SEPARATORS[given] if given else _sniff(lines[options.skip or 0 :])
    rows = _rows_by_line(lines, separator, options.skip or 0)
    limits.check_shape(path.name, 0, max(map(len, rows), default=0))
    layout = locate(path.name, rows, options.target, options.header, options.skip)
    if layout.width == 1:
        raise InputError(f"{path.name} reads as one column; name its separator in data.separator")
    sample = (text for row in rows[layout.start :] for text in row[:HEAD_ROWS])
    decimal = options.decimal or cells.decimal_mark(sample)
    body = Body(path, options, separator, decimal, layout.start, layout.width)
    return layout.table(path.name, body.columns(), separator=separator, decimal=decimal)


def _first_lines(path: Path, options: File) -> list[str]:
    lines: list[str] = []
    with open_text(path, options) as stream:
        while len(lines) < HEAD_ROWS + (options.skip or 0):
            if not (line := stream.readline(limits.LONGEST_LINE)):
                break
            limits.check_line(path.name, len(line))
            lines.append(line)
    return lines


def _sniff(lines: list[str]) -> str:
    lines = [line for line in lines if any(map(str.isalnum, line))][:60]
    count = max(2, SNIFFED_CHARACTERS // max(map(len, lines), default=1))
    sample = "".join(line[:SNIFFED_CHARACTERS].rstrip("\n") + "\n" for line in lines[-count:])
    sample = sample.replace("\0", "")  # CleverCSV refuses it.
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=list(",;\t| ")) if sample else None
    separator = (dialect and dialect.delimiter) or ","
    if separator == "\t":  # Numbers aligned with spaces may come before the first tab.
        words = lines[-1].partition("\t")[0].split()
        if len(words) > 2 and all(cells.number(word, ".") is not None for word in words):
            return " "
    return separator


def _rows_by_line(lines: list[str], separator: str, skip: int) -> list[list[str]]:
    """Each row at the index of its first line."""
    rows: list[list[str]] = [[] for _ in lines]
    reader, line = row_reader(lines[skip:], separator), skip
    for row in reader:
        rows[line], line = [text.strip() for text in row], skip + reader.line_num
    return rows
