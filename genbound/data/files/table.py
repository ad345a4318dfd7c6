"""Named columns of numbers or of text, whatever format they came from."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import pandas as pd

from genbound.arrays import Array
from genbound.data.files import cells
from genbound.data.files.limits import check_shape
from genbound.errors import InputError

Column: TypeAlias = Any
"""An array of numbers with NaN for a missing cell, or a `pd.Categorical` of text."""

LARGEST = 1e100
"""Beyond this, squares of standardised values could overflow."""
SAMPLE = 200
TARGET_WORDS = ("label", "digit", "class", "target", "y")


@dataclass(frozen=True, eq=False)
class Table:
    origin: str
    """What messages call the table."""
    columns: dict[str, Column]
    target: str | None = None
    """The column that the format itself sets apart."""
    kind: Literal["named", "headerless", "sparse", "images"] = "named"
    nominal: frozenset[str] = frozenset()
    """Columns that the format declares to be categories."""
    decimal: str | None = None
    layout: dict[str, Any] = field(default_factory=dict)
    """How the file was read, for `inspect`."""
    remarks: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def find(self, wanted: str) -> str:
        """The name of the column with this name, in any spelling, or at this position."""
        names = list(self.columns)
        if (name := self.named(wanted)) is not None:
            return name
        if wanted.removeprefix("-").isdecimal() and -len(names) <= int(wanted) < len(names):
            return names[int(wanted)]
        if self.target and cells.fold(wanted) in TARGET_WORDS:
            return self.target
        if self.kind == "headerless":
            known = f"it was read without a header (data.header), as columns 0 to {len(names) - 1}"
        else:
            known = f"its columns are {listed(map(repr, names), 30)}"
        raise InputError(f"{self.origin} has no column {wanted!r}; {known}")

    def named(self, wanted: str) -> str | None:
        if wanted in self.columns:
            return wanted
        alike = [name for name in self.columns if cells.fold(name) == cells.fold(wanted)]
        return alike[0] if len(alike) == 1 else None

    def column(self, wanted: str) -> Column:
        return self.columns[self.find(wanted)]

    @cached_property
    def _plain(self) -> set[str]:
        """The columns of numbers in range, with no gap. One product shows it: NaN spreads."""
        with np.errstate(all="ignore"):
            return {
                name
                for name, column in self.columns.items()
                if column.dtype == np.float64 and np.einsum("i,i", column, column) < LARGEST**2
            }

    def missing(self) -> int:
        others = (column for name, column in self.columns.items() if name not in self._plain)
        return sum(int(pd.isna(column).sum()) for column in others)

    def numbers(self, name: str) -> Array:
        """The column as finite numbers and NaN, or an InputError for the first other cell."""
        column = self.columns[name]
        if name in self._plain:
            return column
        if is_text(column) and (column := _as_numbers(column, self.decimal)) is None:
            raise self._stray_text(name)
        if max(float(np.fmax.reduce(column)), -float(np.fmin.reduce(column))) > LARGEST:
            wild = abs(column) > np.float64(LARGEST)
            raise InputError(
                f"{self._place(name, wild)} is {column[wild][0]}; numbers must be finite and "
                f"within ±{LARGEST:g}: correct it, or give data.missing={column[wild][0]}"
            )
        return column

    def _stray_text(self, name: str) -> InputError:
        column = self.columns[name]
        is_stray = [_value(text, self.decimal) is None for text in column.categories]
        stray = np.append(is_stray, False)[column.codes]
        text = column[stray][0]
        if any(cells.number(text, mark) is not None for mark in ".,"):
            fix = 'name the decimal mark with "data.decimal=," or "data.decimal=."'
        elif stray[0] and self.kind == "headerless":
            fix = "if that row holds names, give data.header=true"
        else:
            fix = "correct it, or list it in data.missing"
        return InputError(
            f"{self._place(name, stray)} is {text!r}, where a number is expected: {fix} "
            "(data.categorical or data.drop can take a feature's whole column)"
        )

    def _place(self, name: str, marked: Array) -> str:
        return f"{self.origin}: column {name!r} in data row {marked.argmax() + 1}"

    def tidied(self, missing: Collection[str], decimal: str | None) -> Self:
        """With each column as numbers or as text, and without empty rows and a row of totals."""
        check_shape(self.origin, len(self), len(self.columns))
        decimal = decimal or self.decimal or _decimal_mark(self.columns.values())
        columns = {name: _typed(column, missing, decimal) for name, column in self.columns.items()}
        unused, remarks = _empty_rows(columns.values(), len(self)), self.remarks
        if unused.all():
            raise InputError(f"{self.origin} has no rows of data")
        if _is_total(columns.values(), last := np.flatnonzero(~unused)[-1]):
            unused[last], remarks = True, (*remarks, f"{self.origin}: skipped a row of totals.")
        marks = [value for text in missing if (value := cells.number(text, decimal)) is not None]
        for name, column in columns.items():
            if unused.any():
                column = column[~unused]
                column = column.remove_unused_categories() if is_text(column) else column
            columns[name] = _settled(column, marks, decimal, name in self.nominal)
        return replace(self, columns=columns, decimal=decimal, remarks=remarks)


def named_columns(names: Iterable[Any], columns: Iterable[Any]) -> dict[str, Column]:
    """Columns by distinct names: a blank or repeated name gets the column's position."""
    texts = [cells.spelling(name) or f"Unnamed: {i}" for i, name in enumerate(names)]
    counts = Counter(texts)
    unique = [text if counts[text] == 1 else f"{text} ({i})" for i, text in enumerate(texts)]
    return dict(zip(unique, columns, strict=True))


def matrix_columns(matrix: Array) -> list[Array]:
    """A copy of the columns, each contiguous. Further axes are flattened."""
    return list(np.array(matrix.reshape(len(matrix), matrix[:1].size).T, order="C"))


def from_frame(origin: str, frame: pd.DataFrame) -> Table:
    columns = named_columns(frame.columns, (series for _, series in frame.items()))
    nominal = frozenset(name for name, series in columns.items() if series.dtype == "category")
    return Table(origin, columns, nominal=nominal)


def is_text(column: Column) -> bool:
    return isinstance(column, pd.Categorical)


def as_text(column: Column, missing: Collection[str] = (), decimal: str | None = None) -> Column:
    try:
        codes, values = pd.factorize(column)
    except TypeError:  # Cells that are lists or records.
        codes, values = pd.factorize(pd.Series(column).map(str))
    texts = np.array([cells.spelling(value, decimal) for value in values.tolist()] + [None])
    texts[[text in missing for text in texts]] = None
    merged, categories = pd.factorize(texts)
    return pd.Categorical.from_codes(merged[codes], pd.Index(categories, dtype=object))


def holds_amounts(column: Column) -> bool:
    """Whether a column is numbers, or text of which a person would take most for numbers."""
    if not is_text(column):
        return True
    if _is_symbols(column):
        return False
    present = column.dropna()
    sample = [text for text in present[:: len(present) // SAMPLE + 1] if not cells.is_gap(text)]
    return 2 * sum(map(cells.is_amount, sample)) > len(sample)


def listed(items: Iterable[str], most: int = 12) -> str:
    words = list(items)
    more = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + more


def _typed(column: Any, missing: Collection[str], decimal: str | None) -> Column:
    if column.dtype.kind not in "iuf":
        return as_text(column, missing, decimal)
    if isinstance(column.dtype, np.dtype):
        return np.asarray(column, np.float32 if column.dtype == np.float16 else None)
    return column.to_numpy(float, na_value=np.nan)


def _settled(column: Column, marks: list[float], decimal: str | None, is_nominal: bool) -> Column:
    """Text that is all numbers as numbers, less those that mark a missing cell."""
    if is_text(column):
        if is_nominal or _is_symbols(column) or (numbers := _as_numbers(column, decimal)) is None:
            return column
        column = numbers
    return np.where(np.isin(column, marks), np.nan, column) if marks else column


def _value(text: str, decimal: str | None) -> float | None:
    value = cells.number(text, decimal)
    return np.nan if value is None and cells.is_gap(text) else value


def _as_numbers(column: Column, decimal: str | None) -> Array | None:
    values = []
    for text in column.categories:
        values.append(_value(text, decimal))
        if values[-1] is None:
            return None
    return np.array([*values, np.nan])[column.codes]


def _is_symbols(column: Column) -> bool:
    """Whether what would be gaps among numbers are values here: + and -, or 1 and none."""
    texts = column.categories
    if len(texts) == 2:
        return any(map(cells.is_gap, texts))
    return len(texts) > 2 and all(map(cells.is_gap, texts))


def _decimal_mark(columns: Iterable[Any]) -> str | None:
    heads: Iterable[Sequence[Any]] = (c[:SAMPLE] for c in columns if c.dtype.kind not in "iuf")
    return cells.decimal_mark(cell for head in heads for cell in head if isinstance(cell, str))


def _empty_rows(columns: Iterable[Column], rows: int) -> Array:
    empty = np.ones(rows, bool)
    for column in columns:
        if empty.any():
            empty &= pd.isna(column)
    return empty


def _is_total(columns: Iterable[Column], row: int) -> bool:
    """Whether the row opens with a word for "total" that its column holds nowhere else."""
    first = next(column for column in columns if not pd.isna(column[row]))
    is_named = cells.key(str(first[row])).rstrip(":") in ("total", "totals", "grand total", "sum")
    return is_named and (first == first[row]).sum() == 1
