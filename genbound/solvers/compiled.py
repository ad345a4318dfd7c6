"""How inner loops are compiled.

They are serial and release the GIL: Numba's own `parallel=True` would reset torch's thread count.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numba
import numpy as np

from genbound import threads
from genbound.arrays import ArrayOrTensor, slices

SHARED_SIZE = 2**21

_jit: Any = numba.njit
_options = {"cache": True, "nogil": True, "error_model": "numpy", "fastmath": {"contract", "nsz"}}
kernel = _jit(**_options)
bare = _jit(**_options, _nrt=False, no_cfunc_wrapper=True, forceinline=True)
"""For loops that allocate nothing. They count no references, which is slow beside a short loop."""
inline = _jit(inline="always")


def over_trials(function: Callable[..., None], arrays: list[ArrayOrTensor], *shared: Any) -> None:
    """Call `function(*arrays, *shared)` on slices of the trials, in threads.

    Those that it writes to must be contiguous and on the CPU.
    """
    arrays = [np.ascontiguousarray(array) for array in arrays]
    count = min(threads.count(), len(arrays[0]))
    parts = list(zip(*(np.array_split(array, count) for array in arrays), strict=True))
    threads.map_all(lambda own: function(*own, *shared), parts)


def is_worth_sharing(trials: int, size: int) -> bool:
    """Whether threads should share out a lone trial's rows, for a pass over `size` numbers."""
    return trials == 1 < threads.count() and size >= SHARED_SIZE


def over_rows(work: Callable[[slice], Any], rows: int) -> list[Any]:
    """`work` on a part for each thread. It is called at every step, so the threads are kept."""
    first, *others = slices(rows, 1, -(-rows // threads.count()))
    futures = [_helpers(os.getpid()).submit(work, part) for part in others]
    return [work(first), *(future.result() for future in futures)]


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """A forked process has none of its parent's threads."""
    return ThreadPoolExecutor(threads.MOST)
