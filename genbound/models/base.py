"""What a model is, and what training returns."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any, ClassVar

import numpy as np

from genbound import threads
from genbound.arrays import (
    CACHE_ELEMENTS,
    CARD_ELEMENTS,
    Array,
    ArrayOrTensor,
    like,
    slices,
    to_numpy,
    to_tensor,
)
from genbound.data.facts import Facts
from genbound.errors import InputError, Unsuited
from genbound.losses import Loss, Task
from genbound.models.capacity import Capacity
from genbound.predictors import Predictor
from genbound.settings import Settings
from genbound.study.seeds import Batch, power_of_two


@dataclass(frozen=True)
class Fit:
    """Trained predictors, one per trial. The arrays have shape (trials,).

    `status` is "ok", "not_converged", "not_separable", "heuristic" or "diverged".
    `optimization_gap` is a proven bound on how far `objective` is above its minimum, or NaN.
    """

    predictor: Predictor
    status: Array
    objective: ArrayOrTensor
    optimization_gap: ArrayOrTensor
    initial: Predictor | None = None
    checkpoints: dict[int, "Fit"] = field(default_factory=dict)

    @classmethod
    def of(cls, predictor: Predictor, initial: Predictor | None = None) -> "Fit":
        """A fit that claims nothing about its training."""
        unknown = np.full(len(predictor), np.nan)
        return cls(predictor, np.full(len(predictor), "ok"), unknown, unknown, initial)

    def predict(self, x: ArrayOrTensor) -> ArrayOrTensor:
        """Scores (trials, m) for `x` (trials, m, d) or (m, d), positive for the positive class."""
        return self.predictor.predict(x)


@dataclass(frozen=True)
class Training:
    """What a fit is given beside its sample."""

    batch: Batch
    loss: Loss
    checkpoints: tuple[int, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Model(Settings, ABC):
    """A hypothesis class, and the way to pick a predictor from it."""

    prefix = "model."
    name: ClassVar[str]
    is_erm: ClassVar[bool] = False
    """Whether fits minimise the training loss over the class, to within a proven gap."""

    @property
    def task(self) -> Task | None:
        """The task that the model is for; None where it takes either."""
        return "classification"

    @abstractmethod
    def training_loss(self, task: Task) -> Loss: ...

    @abstractmethod
    def capacity(self, facts: Facts) -> Capacity:
        """What is known of the class before any sample is drawn."""

    @abstractmethod
    def train(self, x: ArrayOrTensor, y: ArrayOrTensor, training: Training) -> Fit:
        """Fit float64 tensors `x` (trials, n, d) and `y` (trials, n), few enough for one chunk."""

    def capacity_in(self, dim: int) -> Capacity:
        """The capacity where nothing is known of the inputs but their dimension."""
        task = self.task or "classification"
        return self.capacity(
            Facts(task=task, dim=dim, B_y=1.0 if task == "classification" else None)
        )

    def checkpoints(self, requested: Sequence[int]) -> tuple[int, ...]:
        """Those of the requested training steps at which this model can be measured."""
        return ()

    def suboptimality(self, fit: Fit, capacity: Capacity) -> Array:
        """For ERM: a bound on how far the training risk is above the least in the class."""
        return np.asarray(fit.optimization_gap)

    def inside(self, predictor: Predictor, capacity: Capacity) -> Predictor:
        """A predictor of the fits' form, moved into the class."""
        raise Unsuited("the model cannot move a predictor into its class")

    def largest_default_n(self, dim: int) -> float:
        """Default sample sizes stop here, for a model whose cost grows faster than n."""
        return math.inf

    def elements(self, n: int, dim: int) -> int:
        """The size of one trial's largest temporary, in float64 numbers."""
        return n * dim

    def fit(
        self,
        x: ArrayOrTensor,
        y: ArrayOrTensor,
        *,
        seed: int = 0,
        checkpoints: Sequence[int] = (),
    ) -> Fit:
        """Train on `x` (trials, n, d) and `y` (trials, n), on the device that holds `x`.

        A single sample, (n, d) and (n,), is one trial. Results are arrays or tensors, as `x` is.
        """
        inputs, targets = _batched(x, y)
        labelled = bool((abs(to_numpy(targets)) == 1).all())
        if self.task == "classification" and not labelled:
            raise InputError(f"{self.name} needs the classes in y to be -1 and +1")
        loss = self.training_loss("classification" if labelled else "regression")
        trials, n, dim = inputs.shape
        steps, size = (
            self.checkpoints(checkpoints),
            chunk_size(self.elements(n, dim), inputs.device.type),
        )

        def train(part: slice) -> Fit:
            if not (inputs[part].sum() + targets[part].sum()).isfinite():
                raise InputError("x and y must hold finite numbers")
            training = Training(Batch(seed, n, range(trials)[part]), loss, steps)
            return self.train(inputs[part], targets[part], training)

        if inputs.device.type == "cpu" and self.is_built_in:
            parts = slices(trials, 1, min(size, -(-trials // threads.count())))
            fit = _joined(threads.map_all(train, parts))
        else:
            fit = _joined([train(part) for part in slices(trials, 1, size)])
        gap = like(x, fit.optimization_gap)
        return replace(fit, objective=like(x, fit.objective), optimization_gap=gap)


def chunk_size(elements: int, device: str) -> int:
    """How many trials of this size to hold at once: a power of two that suits the device."""
    return power_of_two((CACHE_ELEMENTS * 2 if device == "cpu" else CARD_ELEMENTS) // elements)


def _batched(x: ArrayOrTensor, y: ArrayOrTensor) -> tuple[ArrayOrTensor, ArrayOrTensor]:
    x = to_tensor(x).detach()
    y = to_tensor(y, x.device).detach()
    if x.ndim not in (2, 3) or x.shape[:-1] != y.shape or x.numel() == 0:
        shapes = f"{tuple(x.shape)} and {tuple(y.shape)}"
        raise InputError(
            f"x must be (trials, n, d) and y (trials, n), none of them 0: got {shapes}"
        )
    return (x, y) if x.ndim == 3 else (x[None], y[None])


def _joined(parts: list[Any]) -> Any:
    """Fits of consecutive chunks as one: arrays are joined along the trials, at any depth."""
    first = parts[0]
    if isinstance(first, np.ndarray):
        return np.concatenate(parts)
    if isinstance(first, dict):
        return {key: _joined([part[key] for part in parts]) for key in first}
    if is_dataclass(first) and not isinstance(first, type):
        return replace(
            first, **{f.name: _joined([getattr(p, f.name) for p in parts]) for f in fields(first)}
        )
    return first
