"""Opening a file that may be gzipped, and the formats of text other than delimited rows."""

import gzip
import io
from pathlib import Path
from typing import IO, cast

import numpy as np

from genbound.data.file import File
from genbound.data.files import limits
from genbound.data.files.table import Table, matrix_columns, named_columns


def is_gzipped(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(2) == b"\x1f\x8b"


def open_bytes(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if is_gzipped(path) else path.open("rb")


def open_text(path: Path, options: File, keep_ends: bool = False) -> IO[str]:
    encoding = options.encoding or "utf-8-sig"
    return io.TextIOWrapper(open_bytes(path), encoding, newline="" if keep_ends else None)


def _whole_text(path: Path, options: File) -> str:
    limits.check_bytes(path.name, path.stat().st_size)
    with open_text(path, options) as stream:
        text = stream.read(limits.MAX_BYTES + 1)
    limits.check_bytes(path.name, len(text))
    return text


def read_libsvm(path: Path, options: File) -> Table:
    """Columns are named by their index, so files that count from 0 and from 1 both align."""
    from sklearn.datasets import load_svmlight_file

    x, y = load_svmlight_file(io.BytesIO(_whole_text(path, options).encode()), zero_based=True)
    first = int(0 not in x.indices)
    limits.check_shape(path.name, len(y), x.shape[1] - first + 1)
    names = ["label", *range(first, x.shape[1])]
    columns = named_columns(names, [y, *x.T.toarray(order="C")[first:]])
    return Table(path.name, columns, target="label", kind="sparse")


def read_arff(path: Path, options: File) -> Table:
    import arff

    text = _whole_text(path, options)
    try:  # The first call reads only the declarations.
        names, kinds = zip(*arff.loads(text, return_type=arff.DENSE_GEN)["attributes"], strict=True)
        limits.check_shape(path.name, text.count("\n") - len(names), len(names))
        rows = arff.loads(text)["data"]
    except arff.ArffException as error:
        raise ValueError(error) from None
    values = matrix_columns(np.array(rows, object)) if rows else [np.empty(0)] * len(names)
    for i, kind in enumerate(kinds):
        if kind in ("NUMERIC", "REAL", "INTEGER"):
            values[i] = values[i].astype(float)
    columns = named_columns(names, values)
    nominal = frozenset(n for n, kind in zip(columns, kinds, strict=True) if isinstance(kind, list))
    return Table(path.name, columns, target=list(columns)[-1], nominal=nominal)
