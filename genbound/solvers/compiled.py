"""How inner loops are compiled.

They are serial and release the GIL: Numba's own `parallel=True` would reset torch's thread count.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from genbound import threads
from genbound.arrays import ArrayOrTensor

_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy", "fastmath": {"contract", "nsz"}}

kernel: Any = numba.njit(**_OPTIONS)
bare: Any = numba.njit(**_OPTIONS, _nrt=False, forceinline=True)
"""For loops that allocate nothing. They count no references, which is slow beside a short loop."""
inline: Any = numba.njit(inline="always")


def over_trials(function: Callable[..., None], arrays: list[ArrayOrTensor], *shared: Any) -> None:
    """Call `function(*arrays, *shared)` on slices of the trials, in threads.

    Those that it writes to must be contiguous and on the CPU.
    """
    arrays = [np.ascontiguousarray(array) for array in arrays]
    count = min(threads.count(), len(arrays[0]))
    parts = list(zip(*(np.array_split(array, count) for array in arrays), strict=True))
    threads.map_all(lambda own: function(*own, *shared), parts)
