"""Positive definite kernels, on arrays and tensors alike."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from genbound.arrays import ArrayOrTensor, namespace


class Kernel(ABC):
    @abstractmethod
    def __call__(self, a: ArrayOrTensor, b: ArrayOrTensor) -> ArrayOrTensor:
        """k(a_i, b_j): (trials, n, m), for `a` (trials, n, d) and `b` (trials, m, d) or (m, d)."""

    @abstractmethod
    def diagonal(self, x: ArrayOrTensor) -> ArrayOrTensor:
        """k(x_i, x_i): `x`'s shape without its last axis."""

    @abstractmethod
    def reach(self, B_x: float | None) -> float | None:
        """A bound on sqrt(k(x, x)) over ‖x‖ ≤ B_x, where there is one."""

    def features(self, dim: int) -> int | None:
        """The dimension of the feature space, where it is finite."""
        return None


@dataclass(frozen=True)
class Gaussian(Kernel):
    """k(a, b) = exp(-‖a - b‖²/(2·bandwidth²))."""

    bandwidth: float

    def __call__(self, a: ArrayOrTensor, b: ArrayOrTensor) -> ArrayOrTensor:
        xp, a, b = namespace(a), a / self.bandwidth, b / self.bandwidth
        # Two more columns fold the squared norms into the one product.
        half_a, half_b = ((v * v).sum(-1, keepdims=True) / -2 for v in (a, b))
        a = xp.concatenate([a, half_a, xp.ones_like(half_a)], -1)
        b = xp.concatenate([b, xp.ones_like(half_b), half_b], -1)
        return _exp_in_place(a @ b.mT)

    def diagonal(self, x: ArrayOrTensor) -> ArrayOrTensor:
        return namespace(x).ones_like(x[..., 0])

    def reach(self, B_x: float | None) -> float:
        return 1.0


@dataclass(frozen=True)
class Polynomial(Kernel):
    """k(a, b) = (1 + a·b/bandwidth²)^degree."""

    bandwidth: float
    degree: int

    def __call__(self, a: ArrayOrTensor, b: ArrayOrTensor) -> ArrayOrTensor:
        return (1 + a / self.bandwidth**2 @ b.mT) ** self.degree

    def diagonal(self, x: ArrayOrTensor) -> ArrayOrTensor:
        return (1 + (x * x).sum(-1) / self.bandwidth**2) ** self.degree

    def reach(self, B_x: float | None) -> float | None:
        return None if B_x is None else (1 + (B_x / self.bandwidth) ** 2) ** (self.degree / 2)

    def features(self, dim: int) -> int:
        return math.comb(dim + self.degree, dim)


def _exp_in_place(values: ArrayOrTensor) -> ArrayOrTensor:
    """On some processors torch's own takes three times as long as the compiled one."""
    xp = namespace(values)
    if xp is np or values.device.type != "cpu" or not values.is_contiguous():
        return xp.exp(values, out=values)
    from genbound.solvers.exponential import exponentiate

    exponentiate(values.view(-1).numpy())
    return values
