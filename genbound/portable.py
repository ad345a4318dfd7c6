"""Formulas that torch, Numba and Triton all run from one source.

A portable formula uses arithmetic and the functions below, which act on tensors. A compiler gets
the same code with its own functions under these names.
"""

from collections.abc import Callable
from types import FunctionType
from typing import Any

from genbound.arrays import ArrayOrTensor


def sigmoid(x: ArrayOrTensor) -> ArrayOrTensor:
    return x.sigmoid()


def sign(x: ArrayOrTensor) -> ArrayOrTensor:
    return x.sign()


def sqrt(x: ArrayOrTensor) -> ArrayOrTensor:
    return x.sqrt()


def minimum(x: ArrayOrTensor, most: float) -> ArrayOrTensor:
    return x.clamp(max=most)


def rebound(function: Callable[..., Any], **names: Any) -> Callable[..., Any]:
    """The function, with other meanings for some of the global names that it uses."""
    return FunctionType(function.__code__, function.__globals__ | names)
