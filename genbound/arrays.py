"""Passing between NumPy arrays and torch tensors, without importing torch."""

import sys
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
ArrayOrTensor: TypeAlias = Any

CACHE_ELEMENTS = 2**19
"""How many float64 numbers a temporary may hold and still stay in a CPU's cache."""
CARD_ELEMENTS = 2**26

# glibc gives freed blocks back to the system, and faults their pages in again, up to the size of
# the largest that it has freed. This one is never touched, and spares our temporaries that cost.
np.empty(2**25 - 2**14, np.uint8)


def namespace(values: ArrayOrTensor) -> ModuleType:
    """The module, torch or numpy, whose functions act on `values`."""
    torch = sys.modules.get("torch")
    return torch if torch and isinstance(values, torch.Tensor) else np


def to_numpy(values: ArrayOrTensor) -> Array:
    """`values` as a float64 array."""
    if namespace(values) is not np:
        values = values.detach().cpu().double().numpy()
    return np.asarray(values, dtype=np.float64)


def to_tensor(values: ArrayOrTensor, device: Any = None) -> ArrayOrTensor:
    """`values` as a float64 tensor on `device`: by default where it already is."""
    import torch

    if namespace(values) is np:
        values = torch.from_numpy(np.require(values, np.float64, ["C", "W"]))
    return values.to(device, torch.float64)


def like(example: ArrayOrTensor, values: ArrayOrTensor) -> ArrayOrTensor:
    """`values` in float64, as the kind of array that `example` is and on its device."""
    return to_numpy(values) if namespace(example) is np else to_tensor(values, example.device)


def room(example: ArrayOrTensor, on_cpu: int = CACHE_ELEMENTS) -> int:
    """The budget for `slices` on `example`'s device."""
    return on_cpu if namespace(example) is np or example.device.type == "cpu" else CARD_ELEMENTS


def slices(count: int, cost: int, budget: int = CACHE_ELEMENTS) -> list[slice]:
    """Cut `count` items of `cost` elements each into runs of at most `budget`, or of one item."""
    step = max(1, budget // max(1, cost))
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]
