"""A source's tables as one seed and one task read them: the facts, and the population."""

from dataclasses import replace
from functools import cached_property
from string import digits
from typing import Any

import numpy as np
import pandas as pd

from genbound.arrays import Array, slices
from genbound.data.features import FeatureMap, TargetMap
from genbound.data.files import identity
from genbound.data.files.columns import IDENTIFYING, Categories, Encoding, Numeric
from genbound.data.files.limits import check_shape
from genbound.data.files.table import Table, listed
from genbound.data.files.targets import FEW, Target
from genbound.data.rows import Census, Rows, Split, TestedRows, calibration_split
from genbound.data.tabular import Tabular
from genbound.errors import InputError
from genbound.losses import Task
from genbound.threads import relay

BLOCK_ROWS = 6000
"""With a power of two, the columns of a block would evict each other from the cache."""
BRIGHTEST_PIXEL = 255.0


class Reading:
    def __init__(self, source: Tabular, seed: int, task: Task | None) -> None:
        self.source, self.seed = source, seed
        self.table, *tests = source.tables()
        name = _target_name(self.table, source)
        self.tables = [self.table, *(_aligned(test, self.table, name) for test in tests)]
        self.target = Target(name, self.tables, source)
        self.task = self.target.task(task)

    @cached_property
    def targets(self) -> list[Array]:
        """For each table, with NaN in the rows that are left out."""
        return self.target.numbers() if self.task == "regression" else self.target.signs()

    @cached_property
    def used(self) -> list[Array]:
        """The rows of each table that have a target. `inspect` needs no choice of classes."""
        if self.target.is_chosen:
            return [np.flatnonzero(~np.isnan(y)) for y in self.targets]
        return [np.flatnonzero(~pd.isna(t.columns[self.target.name])) for t in self.tables]

    @cached_property
    def split(self) -> tuple[Array, Array]:
        """The calibration rows, and the rows for trials."""
        rows = self.used[0]
        calibration, pool = calibration_split(len(rows), self.seed)
        if self.table.kind == "images" and self.task == "classification":
            return rows[:0], rows
        return rows[calibration], rows if self.source.mode == "population" else rows[pool]

    @cached_property
    def encoding(self) -> Encoding:
        encoding = Encoding.learn(self.table, self.target.name, self.split[0], self.source)
        for table in self.tables[1:]:
            if absent := [repr(f.name) for f in encoding.features if f.name not in table.columns]:
                raise InputError(f"{table.origin} lacks {listed(absent)}; add or data.drop that")
        rows = sum(map(len, self.tables))
        check_shape(f"once encoded, {self.table.origin}", rows, encoding.width)
        return encoding

    @cached_property
    def hashes(self) -> list[Array]:
        """Of each table's rows, without ids: copies of one example may carry different ones."""
        names = [
            name
            for name in self.table.columns
            if self.encoding.dropped.get(name) not in IDENTIFYING
            and all(name in table.columns for table in self.tables)
        ]
        pairs = zip(self.tables, self.used, strict=True)
        return [identity.row_hashes(table, names)[rows] for table, rows in pairs]

    @cached_property
    def facts(self) -> dict[str, Any]:
        """What `genbound inspect` prints."""
        table, encoding, column = self.table, self.encoding, self.table.columns[self.target.name]
        facts = {"rows": len(table), "target": self.target.name, **self._target_facts()}
        facts |= {
            "missing": table.missing(),
            "rows_without_target": int(pd.isna(column).sum()),
            "duplicates": identity.repeats(self.hashes[0]),
            "numeric": encoding.names(Numeric),
            "categorical": encoding.names(Categories),
            "dropped": list(encoding.dropped),
            "why_dropped": encoding.dropped,
            "features": encoding.width + self.source.intercept,
            "calibration_rows": len(self.split[0]),
        }
        if len(self.tables) > 1:
            facts |= {"test_rows": len(self.used[1]), "test_rows_in_training": self._overlap()}
        return facts | {"read_as": table.layout, "notes": self._remarks()}

    def _target_facts(self) -> dict[str, Any]:
        if self.task == "classification":
            facts: dict[str, Any] = {"classes": self.target.classes}
            if self.target.is_chosen or len(facts["classes"]) <= 2:
                self.target.signs()  # It refuses test labels that do not match.
                facts["negative"], facts["positive"] = self.target.class_names
            return facts
        y = self.targets[0][self.used[0]]
        is_either = self.target.distinct <= FEW and (y == y.round()).all()
        classes = {"classes": self.target.classes} if is_either else {}
        return classes | {"range": [float(y.min()), float(y.max())]}

    def _overlap(self) -> int:
        """How many test rows are training rows too. More than chance explains is a leak."""
        train, test = self.hashes
        shared = int(np.isin(test, train).sum())
        if identity.is_leak(train, test):
            raise InputError(
                f"{shared} test rows of {self.tables[1].origin} are in {self.table.origin} too, "
                "so they are not unseen; remove them, or give no test data to have the rows split"
            )
        return shared

    def _remarks(self) -> list[str]:
        remarks = [remark for table in self.tables for remark in table.remarks]
        if self.task == "classification" and (merged := self.target.merged()):
            remarks.append(f"Read as one class: {listed(merged)}.")
        numeric = self.encoding.names(Numeric)
        if suspects := [name for name in numeric if _may_be_id(self.table.columns[name])]:
            remarks.append(
                f"Kept, though whole numbers that hardly repeat may be ids: {listed(suspects)} "
                "(data.drop removes a column)."
            )
        stem = self.target.name.rstrip(digits)
        siblings = [name for name in numeric if stem and name.rstrip(digits) == stem]
        if 0 < 2 * len(siblings) < len(numeric):
            remarks.append(f"Kept, though named like the target: {listed(siblings)}.")
        return remarks

    @cached_property
    def feature_map(self) -> FeatureMap:
        encoding, calibration = self.encoding, self.split[0]
        if not encoding.features:
            why = encoding.omissions()
            hint = f"; data.keep can bring back {why}" if why else ""
            raise InputError(f"{self.table.origin} has no column to learn from{hint}")
        if len(calibration) == 0:
            zeros = np.zeros(encoding.width)
            return FeatureMap(zeros, zeros + BRIGHTEST_PIXEL, self.source.intercept)
        x = encoding.encode(encoding.values(self.table), calibration)
        return FeatureMap.learn(x, self.source.intercept, keep_lengths=self.task == "regression")

    def _mapped(self, table: Table, rows: Array) -> tuple[Array, int]:
        """The rows in the unit ball, a block at a time, and how many were shortened."""
        feature_map, values = self.feature_map, self.encoding.values(table)
        x = np.empty((len(rows), self.encoding.width + self.source.intercept))

        shortened: list[int] = []

        def encode(block: slice) -> tuple[slice, Array]:
            return block, self.encoding.encode(values, rows[block])

        def fill(encoded: tuple[slice, Array]) -> int:
            block, numbers = encoded
            x[block], count = feature_map(numbers)
            return count

        # One thread encodes at a time: with so many short steps, two would only wait for the GIL.
        relay(map(encode, slices(len(rows), 1, BLOCK_ROWS)), fill, shortened.append)
        return x, sum(shortened)

    def population(self) -> Rows:
        targets, parts = self.targets, [self.split[1], *self.used[1:]]
        ys = [y[rows] for y, rows in zip(targets, parts, strict=True)]
        notes = self._summary()
        xs, shortened = zip(*map(self._mapped, self.tables, parts), strict=True)
        if self.task == "classification":
            notes.append(self._baseline(ys))
        else:
            scale = TargetMap.learn(self.targets[0][self.split[0]])
            ys, clipped = map(list, zip(*map(scale, ys), strict=True))
            notes.append(
                f"Risks are for the target less {scale.centre:.4g}, over {scale.scale:.4g}; "
                f"{sum(clipped)} targets and {sum(shortened)} rows were clipped."
            )
        common: dict[str, Any] = {
            "x": xs[0],
            "y": ys[0],
            "task": self.task,
            "total": len(self.used[0]),
            "class_names": self.target.class_names if self.task == "classification" else None,
            "digest": identity.digest((f.name for f in self.encoding.features), self.hashes),
            "remarks": tuple(notes),
        }
        if self.source.mode == "population":
            return Census(**common)
        return TestedRows(**common, test_x=xs[1], test_y=ys[1]) if xs[1:] else Split(**common)

    def _summary(self) -> list[str]:
        facts = self.facts
        unchosen = facts["rows"] - facts["rows_without_target"] - len(self.used[0])
        if self.task == "classification":
            target = listed(f"{label}: {count}" for label, count in facts["classes"].items())
        else:
            target = "{:g} to {:g}".format(*facts["range"])
        lines = [
            f"{self.table.origin}: {facts['rows']} rows, target {facts['target']!r} ({target}), "
            f"{facts['missing']} missing cells, {facts['duplicates']} duplicate rows."
            + _if(facts["rows_without_target"], " Left out {} rows with no target.")
            + _if(unchosen, " Left out {} rows of other classes."),
            f"{len(facts['numeric'])} numeric and {len(facts['categorical'])} categorical columns "
            f"make {facts['features']} features"
            + _if(facts["calibration_rows"], ", by a map learnt on {} calibration rows")
            + _if(self.encoding.omissions(), ". Dropped: {}")
            + ".",
        ]
        for test in self.tables[1:]:
            lines.append(
                f"{test.origin}: {facts['test_rows']} test rows, of which "
                f"{facts['test_rows_in_training']} equal a row of {self.table.origin}."
                + _if(len(test) - facts["test_rows"], " Left out {} with no chosen target.")
            )
        return [*lines, *facts["notes"]]

    def _baseline(self, ys: list[Array]) -> str:
        """The class that is commoner in the training table, and its error on the last table."""
        everything = self.targets[0][self.used[0]]
        is_positive = bool(everything.mean() > 0)
        error = (((ys[1] if ys[1:] else everything) > 0) != is_positive).mean()
        names = self.target.class_names
        return (
            f"Positive: {names[1]}. Always answering the majority class ({names[is_positive]}) "
            f"has error {error:.4f}."
        )


def _if(value: Any, sentence: str) -> str:
    return sentence.format(value) if value else ""


def _target_name(table: Table, source: Tabular) -> str:
    if source.target is not None:
        return table.find(source.target)
    if table.target is None:
        names = listed(map(repr, table.columns), 30)
        raise InputError(f"name the target of {table.origin} with data.target: one of {names}")
    return table.target


def _aligned(test: Table, table: Table, target: str) -> Table:
    """The test table under the training table's names: by name, or else by position."""
    if "headerless" in (test.kind, table.kind) or test.kind == "images":
        if len(test.columns) != len(table.columns):
            raise InputError(
                f"{test.origin} has {len(test.columns)} columns, but {table.origin} has "
                f"{len(table.columns)}; without two headers they are matched by position"
            )
        return replace(test, columns=dict(zip(table.columns, test.columns.values(), strict=True)))
    zeros = np.zeros(len(test))
    columns = dict.fromkeys(table.columns, zeros) if test.kind == "sparse" else {}
    for name in table.columns:
        if (own := name if test.kind == "sparse" else test.named(name)) in test.columns:
            columns[name] = test.columns[own]
    if target not in columns:
        raise InputError(f"{test.origin} lacks the target {target!r}")
    return replace(test, columns=columns)


def _may_be_id(column: Array) -> bool:
    """Whether the column is whole numbers of which at most a tenth repeat. Sorting comes last."""
    head, most = column[:BLOCK_ROWS], len(column) / 10
    if (head != head.round()).any() or identity.repeats(column[: len(column) // 8]) > most:
        return False
    return identity.repeats(column) <= most
