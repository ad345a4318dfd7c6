"""Hashes of rows and tables: for duplicates, for overlap with a test file and for resuming."""

import hashlib
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from genbound.arrays import Array, slices
from genbound.data.files.columns import keyed
from genbound.data.files.table import Column, Table, is_text
from genbound.threads import relay

MIXER = np.uint64(0x9E3779B97F4A7C15)


def row_hashes(table: Table, names: Iterable[str]) -> Array:
    """64 bits a row, equal where the named cells are."""
    hashes, readers = np.zeros(len(table), np.uint64), [_bits(table.columns[n]) for n in names]

    def mix(block: slice) -> None:
        own = hashes[block]
        for read in readers:
            own ^= read(block)
            own ^= own >> np.uint64(32)
            own *= MIXER
            own ^= own >> np.uint64(29)

    relay(slices(len(table), 4), mix)
    return hashes


def repeats(values: Array) -> int:
    """How many values equal an earlier one."""
    ordered = np.sort(values)
    return int((ordered[1:] == ordered[:-1]).sum())


def is_leak(train: Array, test: Array) -> bool:
    """Whether two tables share far more rows than the repeats within each would explain."""
    slack = 0.05 + 2 / np.sqrt(max(1, min(len(train), len(test))))
    return np.array_equal(np.sort(train), np.sort(test)) or any(
        np.isin(own, other).mean() > 1.25 * pd.Series(other).duplicated(keep=False).mean() + slack
        for own, other in ((train, test), (test, train))
        if len(test)
    )


def digest(names: Iterable[str], hashes: Iterable[Array]) -> str:
    total = hashlib.sha256(repr(list(names)).encode())
    for part in hashes:
        total.update(b"%d:" % len(part) + part.tobytes())
    return total.hexdigest()


def _bits(column: Column) -> Callable[[slice], Array]:
    if is_text(column):
        keys, codes = keyed(column)
        of_keys = pd.util.hash_array(keys)
        return lambda rows: of_keys[codes[rows]]
    # Adding 0 turns -0 into 0.
    return lambda rows: np.add(column[rows], 0.0, dtype=np.float64).view(np.uint64)
