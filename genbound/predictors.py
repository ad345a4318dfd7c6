"""The forms that a trained predictor takes. Each holds one predictor per trial, in float64."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from genbound.arrays import Array, ArrayOrTensor, like, namespace, room, slices, to_numpy
from genbound.kernels import Kernel
from genbound.theory.norms import norm

FUSED_DIM = 128
"""Up to this dimension a network runs on the CPU through `solvers.fused`; above it, matrix
libraries are faster."""


@dataclass(frozen=True)
class Predictor(ABC):
    free: ClassVar[tuple[str, ...]] = ()
    """The parameters that a gradient search may vary. `scores` takes tensors in their place."""

    @abstractmethod
    def scores(self, x: ArrayOrTensor) -> ArrayOrTensor:
        """f(x): (trials, m), for float64 `x` (trials, m, d), or (m, d) shared by all trials."""

    def predict(self, x: ArrayOrTensor) -> ArrayOrTensor:
        """`scores` for `x` of any type and size, a part at a time."""
        x = like(x, x)
        parts = slices(x.shape[-2], len(self) * self.cost, room(x))
        return namespace(x).hstack([self.scores(x[..., part, :]) for part in parts])

    @property
    def cost(self) -> int:
        """How many numbers scoring one point of one trial holds at once."""
        return 1

    def norm(self) -> Array | None:
        """The norm (trials,) in which the class is a ball, or None where there is none."""
        return None

    def measures(self, initial: "Predictor | None") -> dict[str, Array]:
        """Further measures (trials,) by column name."""
        return {}

    def arrays(self) -> dict[str, Array]:
        """The parameters by name; trials are the first axis of each."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    def __len__(self) -> int:
        """The number of trials."""
        return len(next(iter(self.arrays().values())))

    def select(self, trials: slice) -> Self:
        return replace(self, **{name: value[trials] for name, value in self.arrays().items()})


@dataclass(frozen=True)
class Linear(Predictor):
    """f(x) = w·x, with `weights` (trials, d), measured in the ℓp norm."""

    free = ("weights",)
    weights: Array
    p: float = 2.0

    def scores(self, x: ArrayOrTensor) -> ArrayOrTensor:
        weights = like(x, self.weights)
        return weights @ x.T if x.ndim == 2 else (weights[:, None] @ x.mT)[:, 0]

    def norm(self) -> Array:
        return norm(self.weights, self.p)


@dataclass(frozen=True)
class Network(Predictor):
    """f(x) = Σ_j β_j relu(w_j·x), with `inner` (trials, width, d) and `outer` (trials, width)."""

    free = ("inner", "outer")
    inner: Array
    outer: Array

    def scores(self, x: ArrayOrTensor) -> ArrayOrTensor:
        if namespace(x) is not np and x.device.type == "cpu" and self._is_fusable(x.shape):
            return like(x, self._fused_scores(to_numpy(x)))
        hidden = like(x, self.inner) @ x.mT
        hidden = hidden.clip(min=0) if namespace(x) is np else hidden.relu_()
        return (like(x, self.outer)[:, None] @ hidden)[:, 0]

    def _is_fusable(self, shape: tuple[int, ...]) -> bool:
        """The kernel checks no index, so shapes that do not fit are left to torch to refuse."""
        trials, _, dim = self.inner.shape
        fits = shape[-1] == dim and shape[:-2] in ((), (trials,))
        return fits and dim <= FUSED_DIM and namespace(self.inner) is np

    def _fused_scores(self, x: Array) -> Array:
        from genbound.solvers import fused

        weights = np.dstack([self.inner, self.outer])
        points = np.ascontiguousarray(x if x.ndim == 3 else x[None])
        return fused.scores(np.ascontiguousarray(weights, float), points)

    @property
    def cost(self) -> int:
        _, width, dim = self.inner.shape
        return width if dim > FUSED_DIM else 1 + width // 16

    def norm(self) -> Array:
        """The path norm Σ_j |β_j| ‖w_j‖."""
        return (abs(self.outer) * np.linalg.norm(self.inner, axis=-1)).sum(-1)

    def measures(self, initial: Predictor | None) -> dict[str, Array]:
        """Products of the two layers' norms, and the Euclidean distance travelled."""
        outer = np.linalg.norm(self.outer, axis=-1)
        measures = {
            "frobenius_norm": outer * np.linalg.norm(self.inner, axis=(1, 2)),
            "spectral_norm": outer * np.linalg.norm(self.inner, 2, axis=(1, 2)),
        }
        if isinstance(initial, Network):
            measures["distance_from_init"] = np.hypot(
                np.linalg.norm(self.inner - initial.inner, axis=(1, 2)),
                np.linalg.norm(self.outer - initial.outer, axis=-1),
            )
        return measures


@dataclass(frozen=True)
class Affine(Predictor):
    """f(x) = w·x + b, with `weights` (trials, d) and `bias` (trials,)."""

    weights: Array
    bias: Array

    def scores(self, x: ArrayOrTensor) -> ArrayOrTensor:
        return Linear(self.weights).scores(x) + like(x, self.bias)[:, None]


@dataclass(frozen=True)
class Expansion(Predictor):
    """f(x) = Σ_i c_i k(x_i, x), with `points` (trials, n, d) and `coefficients` (trials, n).

    `rkhs_norm` (trials,) is sqrt(cᵀGc), rounded upward.
    """

    free = ("coefficients",)
    kernel: Kernel
    points: Array
    coefficients: Array
    rkhs_norm: Array

    def scores(self, x: ArrayOrTensor) -> ArrayOrTensor:
        points, coefficients = (like(x, part) for part in self._support)
        return (coefficients[:, None] @ self.kernel(points, x))[:, 0]

    @cached_property
    def _support(self) -> tuple[Array, Array]:
        """Without the points whose coefficient is 0, as far as the trials' counts allow."""
        if namespace(self.coefficients) is not np:
            return self.points, self.coefficients
        used = np.argsort(self.coefficients == 0, -1, kind="stable")[:, : self.cost]
        trials = np.arange(len(self))[:, None]
        return self.points[trials, used], self.coefficients[trials, used]

    @property
    def cost(self) -> int:
        return max(1, int((self.coefficients != 0).sum(-1).max()))

    def norm(self) -> Array:
        return self.rkhs_norm
