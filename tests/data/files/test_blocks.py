"""Blocks end where rows end, whatever the quotes."""

import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from genbound.data import File
from genbound.data.files import blocks

QUOTED = st.text('a ,\n\r"', max_size=6).map(lambda text: '"' + text.replace('"', '""') + '"')
CELLS = st.one_of(QUOTED, QUOTED.map(" {}".format), st.sampled_from(["", "a", '5"', '5" by 7"']))


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 7)
    monkeypatch.setattr(blocks, "COLUMN_BYTES", 1)


def rows_of(data, separator):
    lines = io.StringIO(data.decode(), newline="")
    return list(filter(None, csv.reader(lines, delimiter=separator, skipinitialspace=True)))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    rows=st.lists(st.lists(CELLS, min_size=3, max_size=3), min_size=2, max_size=12),
    separator=st.sampled_from(",; "),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from([None, "utf-8"]),
)
def test_the_blocks_hold_the_rows_that_the_csv_module_finds(
    tmp_path, rows, separator, end, encoding
):
    path, data = tmp_path / "t.csv", end.join(map(separator.join, rows)).encode()
    path.write_bytes(data)
    cut = blocks.Blocks(path, File(path=str(path), encoding=encoding), start=0, width=3)
    found = [row for block in cut.rows(separator) for row in rows_of(block, separator)]
    assert found == rows_of(data, separator)
    assert cut.count_lines() >= len(found)


def test_inch_marks_and_line_breaks_in_cells_go_together_across_blocks(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("a,b,y\n" + '5",1,0\n"u\nv\nw",2,1\nx,3,0\n' * 20)
    assert list(File(path=str(path)).table().column("a")) == ['5"', "u\nv\nw", "x"] * 20
    cut = blocks.Blocks(path, File(path=str(path)), start=1, width=3)
    assert len(list(cut.rows(","))) >= 20


def column_of(tmp_path, cells):
    path = tmp_path / "t.csv"
    path.write_text("a,b,y\n" + "".join(f"1.5,{cell},0\n" for cell in cells))
    return list(File(path=str(path), header=True, skip=0).table().column("b"))


@pytest.mark.parametrize(
    "cells",
    [
        [str(10**17 + 1), str(10**17 + 2), "01", "1.10", "X1"],
        ["True", "False", "1", "0"],
        ["true", "false", "maybe"],
    ],
)
def test_text_keeps_its_spelling_in_blocks_where_it_looks_like_numbers(tmp_path, cells):
    assert column_of(tmp_path, cells * 5) == cells * 5


def test_a_block_may_start_with_a_short_blank_row(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("a,b,y\n" + "1,2,3\n" * 30 + "1.5,2.5,3.5\n,\n,5,6\n" * 9 + ",\n" * 9)
    assert list(File(path=str(path)).table().column("b")) == [2] * 30 + [2.5, 5] * 9
