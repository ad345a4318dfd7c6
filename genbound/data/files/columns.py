"""Which columns become features, and how. Only the calibration rows and the names decide."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
import pandas as pd

from genbound.arrays import Array
from genbound.data.files import cells
from genbound.data.files.table import Column, Table, as_text, holds_amounts, is_text, listed
from genbound.data.tabular import Tabular

ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*|index|row ?names?|unnamed: 0|__index_level_\d+__)"
    r"|.*[a-z](Id|ID)"
)
SENTENCE_WORDS = 5

ASKED = "data.drop"
NAMED_ID = "named as an id"
ROW_ORDER = "row numbers or ids"
UNIQUE = "ids or free text"
IDENTIFYING = (ASKED, NAMED_ID, ROW_ORDER, UNIQUE)
"""Reasons to drop a column that also exclude it from the search for duplicate rows."""


@dataclass(frozen=True)
class Numeric:
    name: str
    fill: float
    width = 1

    def values(self, table: Table) -> Array:
        return table.numbers(self.name)

    def write(self, values: Array, out: Array) -> None:
        out[0] = values


@dataclass(frozen=True)
class Categories:
    """One indicator for each key. "" is the key of a missing cell; an unseen value sets none."""

    name: str
    keys: tuple[str, ...]
    fill = 0.0

    @property
    def width(self) -> int:
        return len(self.keys)

    def values(self, table: Table) -> Array:
        keys, codes = keyed(table.columns[self.name])
        return pd.Index(self.keys).get_indexer(keys).astype(np.int16)[codes]

    def write(self, values: Array, out: Array) -> None:
        out[:] = np.arange(self.width)[:, None] == values


Feature: TypeAlias = Numeric | Categories


@dataclass(frozen=True)
class Encoding:
    features: list[Feature]
    dropped: dict[str, str]
    """The reason, by column."""

    @classmethod
    def learn(cls, table: Table, target: str, calibration: Array, options: Tabular) -> Self:
        """Without calibration rows, all columns are kept as they are."""
        drop, keep, categorical = (
            {table.find(name) for name in names or ()}
            for names in (options.drop, options.keep, options.categorical)
        )
        features: list[Feature] = []
        rows, dropped = np.sort(calibration), {}
        for name in (name for name in table.columns if name != target):
            sample = table.columns[name][rows]
            is_nominal = name in categorical or name in table.nominal
            if name in drop:
                dropped[name] = ASKED
            elif name not in keep | categorical and (why := _unfit(name, sample, rows, is_nominal)):
                dropped[name] = why
            # Where the other rows disagree with the sample, `numbers` refuses the column.
            elif is_nominal or not (holds_amounts(sample) or holds_amounts(table.columns[name])):
                features.append(Categories(name, tuple(sorted(set(_keys(sample))))))
            else:
                features.append(Numeric(name, _median(table.numbers(name)[rows])))
        return cls(features, dropped)

    @property
    def width(self) -> int:
        return sum(feature.width for feature in self.features)

    def names(self, kind: type) -> list[str]:
        return [feature.name for feature in self.features if isinstance(feature, kind)]

    def omissions(self) -> str:
        """The dropped columns in words, grouped by their reason."""
        return "; ".join(
            f"{listed(name for name in self.dropped if self.dropped[name] == why)} ({why})"
            for why in dict.fromkeys(self.dropped.values())
        )

    def values(self, table: Table) -> list[Array]:
        return [feature.values(table) for feature in self.features]

    def encode(self, values: list[Array], rows: Array) -> Array:
        """The numbers (rows, width) for some rows of a table's `values`."""
        out, start = np.empty((self.width, len(rows))), 0
        for feature, column in zip(self.features, values, strict=True):
            feature.write(column.take(rows), out[start : start + feature.width])
            start += feature.width
        if np.isnan(out.sum()):
            np.copyto(out, self._fills[:, None], where=np.isnan(out))
        return out.T

    @cached_property
    def _fills(self) -> Array:
        return np.repeat([f.fill for f in self.features], [f.width for f in self.features])


def keyed(column: Column) -> tuple[Array, Array]:
    """The keys of a column's values, and each cell's index among them."""
    text = column if is_text(column) else as_text(column)
    return np.array([*map(cells.key, text.categories), ""], object), text.codes


def _keys(sample: Column) -> list[str]:
    keys, codes = keyed(as_text(sample))
    return list(keys[codes])


def _median(values: Array) -> float:
    present = values[~np.isnan(values)].astype(float)
    return float(np.median(present)) if len(present) else 0.0


def _unfit(name: str, sample: Column, rows: Array, is_nominal: bool) -> str | None:
    """Why a column whose calibration `rows` hold `sample` is no feature, if it is none."""
    if len(rows) == 0:
        return None
    if ID_NAME.fullmatch(name):
        return NAMED_ID
    is_present = ~pd.isna(sample)
    if not is_present.any():
        return "empty in the calibration rows"
    if is_text(sample) and not is_nominal and holds_amounts(sample):
        return None  # Numbers with stray text: reading them names the cell.
    if is_text(sample):
        if not is_nominal and (why := _unfit_text(list(sample[is_present]))):
            return why
        is_constant = len(set(_keys(sample))) == 1
    elif _follows_rows(values := sample[is_present].astype(float), rows[is_present]):
        return ROW_ORDER
    else:
        is_constant = values.min() == values.max()
    return "constant in the calibration rows" if is_constant else None


def _unfit_text(texts: list[str]) -> str | None:
    counts = Counter(map(cells.key, texts))
    if 2 * sum(map(cells.is_date, texts)) > len(texts):
        return "dates or times"
    if sum(len(key.split()) for key in counts) >= SENTENCE_WORDS * len(counts):
        return "free text"
    # The share of values seen once estimates the chance that a new row's value is unseen.
    once = sum(count == 1 for count in counts.values())
    return UNIQUE if once > max(3, len(texts) / 2) else None


def _follows_rows(values: Array, rows: Array) -> bool:
    """Whether whole numbers, mostly distinct, rise or fall with the row far beyond chance."""
    count = len(values)
    if count < 2 or abs(values).max() > 2**63 or (values != values.round()).any():
        return False
    if len(np.unique(values)) < 0.75 * count:
        return False
    steps = np.diff(values)
    # In a random order, rises less falls has mean 0 and variance (count + 1) / 3.
    chance = max(4 * math.sqrt((count + 1) / 3), 0.3 * count)
    return bool((steps == np.diff(rows)).all() or abs(np.sign(steps).sum()) > chance)
