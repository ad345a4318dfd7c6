"""Two-layer networks f(x) = Σ_j β_j relu(w_j·x), trained by projected gradient methods."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.random import Generator

from genbound.arrays import Array, ArrayOrTensor, like, to_numpy, to_tensor
from genbound.data.facts import Facts
from genbound.errors import InputError
from genbound.losses import LOGISTIC, LOSSES, SQUARED, Loss, Task
from genbound.models.balls import NetworkBall
from genbound.models.base import Fit, Model, Training
from genbound.models.capacity import Capacity
from genbound.predictors import Network, Predictor
from genbound.settings import Count, Natural, NonNegative, Positive
from genbound.study.seeds import Batch

if TYPE_CHECKING:
    from genbound.solvers.recipe import Radii

RATES = {"gd": 0.5, "sgd": 0.3, "adam": 0.03}
SGD_BATCH = 32


@dataclass(frozen=True, kw_only=True)
class TwoLayer(Model):
    """Training shared by the network classes. Weights are a tensor (trials, width, d + 1),
    in which each neuron's row is (w_j, β_j)."""

    width: Count = 32
    loss: Literal["logistic", "hinge", "squared", "absolute"] | None = None
    steps: Natural = 200
    optimizer: Literal["gd", "sgd", "adam"] = "adam"
    lr: Positive | None = None
    batch_size: Count | None = None
    weight_decay: NonNegative = 0.0
    init_scale: Positive = 1.0

    @abstractmethod
    def radii(self) -> "Radii": ...

    def check(self) -> None:
        if self.optimizer == "gd" and self.batch_size is not None:
            raise InputError("model.batch_size needs model.optimizer=sgd or adam")

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"lr": self._rate, "batch_size": self._batch_size}

    @property
    def _rate(self) -> float:
        return self.lr or RATES[self.optimizer]

    @property
    def _batch_size(self) -> int | None:
        return self.batch_size or (SGD_BATCH if self.optimizer == "sgd" else None)

    @property
    def task(self) -> Task | None:
        return LOSSES[self.loss].task if self.loss else None

    def training_loss(self, task: Task) -> Loss:
        if self.loss:
            return LOSSES[self.loss]
        return LOGISTIC if task == "classification" else SQUARED

    def checkpoints(self, requested: Sequence[int]) -> tuple[int, ...]:
        if requested and max(requested) > self.steps:
            raise InputError(f"checkpoint {max(requested)} is beyond model.steps={self.steps}")
        return tuple(sorted(set(requested)))

    def inside(self, predictor: Predictor, capacity: Capacity) -> Network:
        assert isinstance(predictor, Network)
        return self._network(to_tensor(np.dstack([predictor.inner, predictor.outer])))[0]

    def elements(self, n: int, dim: int) -> int:
        hidden = min(n, self._batch_size or n) * self.width
        return max(hidden // 8, (n + 2 * self.width) * (dim + 1))

    def train(self, x: ArrayOrTensor, y: ArrayOrTensor, training: Training) -> Fit:
        from genbound.solvers.descent import descend
        from genbound.solvers.recipe import Recipe

        start = like(x, self._initial_weights(training.batch, x.shape[2])).float()
        is_adam = self.optimizer == "adam"
        recipe = Recipe(training.loss, is_adam, self._rate, self.weight_decay, self.radii())
        stops = {0, *training.checkpoints, self.steps}
        size = min(self._batch_size or x.shape[1], x.shape[1])
        path = descend(start, x, y, recipe, self._minibatches(training.batch), size, stops)
        initial = self._network(path[0])[0]
        fits = {
            step: self._fit(path[step], x, y, training.loss, initial)
            for step in {*training.checkpoints, self.steps}
        }
        return replace(fits[self.steps], checkpoints={s: fits[s] for s in training.checkpoints})

    def _initial_weights(self, batch: Batch, dim: int) -> Array:
        """Gaussian, with E‖w_j‖² = E‖β‖² = init_scale²."""
        spread = self.init_scale / np.sqrt([*[dim] * dim, self.width])

        def draw(rng: Generator, trials: int) -> list[Array]:
            return [spread * rng.standard_normal((trials, self.width, dim + 1))]

        return batch.each("initial weights", self.width * (dim + 1), draw)[0]

    def _minibatches(self, batch: Batch) -> Iterator[Array] | None:
        """Row numbers for each step, reshuffled every epoch; None for all rows."""
        n, size, rng = batch.n, self._batch_size or batch.n, batch.shared("minibatches")
        epochs = (rng.permutation(n)[: n - n % size].reshape(-1, size) for _ in count())
        return chain.from_iterable(epochs) if size < n else None

    def _network(self, weights: ArrayOrTensor) -> tuple[Network, Array]:
        """The predictor, projected once more in float64, and which trials stayed finite."""
        from genbound.solvers.recipe import project

        finite = weights.isfinite().flatten(1).all(-1)
        weights = weights.double().where(finite[:, None, None], 0)
        project(weights, self.radii())
        values = to_numpy(weights)
        return Network(values[..., :-1].copy(), values[..., -1].copy()), to_numpy(finite)

    def _fit(
        self,
        weights: ArrayOrTensor,
        x: ArrayOrTensor,
        y: ArrayOrTensor,
        loss: Loss,
        initial: Network,
    ) -> Fit:
        network, finite = self._network(weights)
        no_gap = np.full(len(x), np.nan)
        fit = Fit(network, np.where(finite, "ok", "diverged"), None, no_gap, initial)
        decay = self.weight_decay / 2 * ((network.inner**2).sum(-1) + network.outer**2).sum(-1)
        return replace(fit, objective=to_numpy(loss(fit.predict(x), y).mean(-1)) + decay)


@dataclass(frozen=True, kw_only=True)
class ReLU(TwoLayer):
    """A two-layer ReLU network with ‖β‖ ≤ outer_radius and each ‖w_j‖ ≤ inner_radius."""

    name = "relu"
    outer_radius: Positive | None = 4.0
    inner_radius: Positive | None = 1.0

    def capacity(self, facts: Facts) -> NetworkBall:
        if self.outer_radius is None or self.inner_radius is None:
            return NetworkBall(facts, None, self.width)
        largest = self.outer_radius * self.inner_radius * math.sqrt(self.width)
        return NetworkBall(facts, largest, self.width)

    def radii(self) -> "Radii":
        from genbound.solvers.recipe import Radii

        return Radii(self.inner_radius or math.inf, self.outer_radius or math.inf)


@dataclass(frozen=True, kw_only=True)
class PathNormReLU(TwoLayer):
    """A two-layer ReLU network with the path norm Σ_j |β_j| ‖w_j‖ ≤ radius."""

    name = "relu_path"
    radius: Positive | None = 20.0

    def capacity(self, facts: Facts) -> NetworkBall:
        return NetworkBall(facts, self.radius, self.width)

    def radii(self) -> "Radii":
        from genbound.solvers.recipe import Radii

        return Radii(path=self.radius or math.inf)
