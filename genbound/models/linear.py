"""Linear scores f(x) = w·x, fitted to a proven optimum."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from genbound.arrays import Array, ArrayOrTensor, to_numpy
from genbound.data.facts import Facts
from genbound.errors import InputError
from genbound.losses import ABSOLUTE, HINGE, LOGISTIC, SQUARED, Loss, Task
from genbound.models.balls import LinearBall
from genbound.models.base import Fit, Model, Training
from genbound.models.capacity import Capacity
from genbound.predictors import Linear, Predictor
from genbound.settings import Exponent, Positive
from genbound.theory.concentration import up

if TYPE_CHECKING:
    from genbound.solvers.problem import Result
    from genbound.solvers.regions import Ball, Penalty


@dataclass(frozen=True, kw_only=True)
class LinearModel(Model):
    loss: ClassVar[Loss]
    radius: Positive = 4.0

    @property
    def task(self) -> Task:
        return self.loss.task

    def training_loss(self, task: Task) -> Loss:
        return self.loss

    def capacity(self, facts: Facts) -> Capacity:
        return LinearBall(facts, self.radius)

    def inside(self, predictor: Predictor, capacity: Capacity) -> Predictor:
        assert isinstance(predictor, Linear)
        excess = (up(predictor.norm()) / capacity.radius()).clip(min=1)
        return replace(predictor, weights=predictor.weights / excess[:, None])

    def elements(self, n: int, dim: int) -> int:
        return n * (dim + 2)


@dataclass(frozen=True, kw_only=True)
class ConvexERM(LinearModel):
    """The least mean loss over ‖w‖ ≤ radius; or, with `penalty` λ, of mean loss + (λ/2)‖w‖²."""

    is_erm = True
    penalty: Positive | None = None

    def settings(self) -> dict[str, Any]:
        return super().settings() | ({"radius": None} if self.penalty else {})

    def bound(self, facts: Facts) -> float | None:
        """A fit is no worse than w = 0, of loss at most ℓ₀; so (λ/2)‖w‖² ≤ ℓ₀."""
        if self.penalty is None:
            return self.radius
        return facts.B_y and math.sqrt(2 * self.loss.extremes(0, facts.B_y)[1] / self.penalty)

    def suboptimality(self, fit: Fit, capacity: Capacity) -> Array:
        unused = capacity.radius() ** 2 - np.asarray(fit.predictor.norm()) ** 2
        return super().suboptimality(fit, capacity) + (self.penalty or 0) / 2 * unused

    def region(self) -> "Ball | Penalty":
        from genbound.solvers.regions import Ball, Penalty

        return Penalty(self.penalty) if self.penalty else Ball(self.radius)


@dataclass(frozen=True, kw_only=True)
class LinearERM(ConvexERM):
    """The ball is taken in the ℓp norm."""

    p: Exponent = 2.0

    def check(self) -> None:
        if self.penalty and self.p != 2:
            raise InputError("model.penalty is Euclidean; model.p goes with model.radius")

    def capacity(self, facts: Facts) -> LinearBall:
        return LinearBall(facts, self.bound(facts), self.p)

    def elements(self, n: int, dim: int) -> int:
        return super().elements(n, dim) + (self.p != 2) * dim**2

    def train(self, x: ArrayOrTensor, y: ArrayOrTensor, training: Training) -> Fit:
        from genbound.solvers.barrier import LpBall
        from genbound.solvers.linear import minimise_risk

        region = self.region() if self.p == 2 else LpBall(self.radius, self.p)
        return convex_fit(minimise_risk(x, y, self.loss, region), partial(Linear, p=self.p))


class Logistic(LinearERM):
    """Logistic regression: the loss is ln(1 + exp(-y w·x))."""

    name, loss = "logistic", LOGISTIC


class SVM(LinearERM):
    """The linear support vector machine: the loss is max(0, 1 - y w·x)."""

    name, loss = "svm", HINGE


class LeastSquares(LinearERM):
    """Linear regression: the loss is (w·x - y)²."""

    name, loss = "least_squares", SQUARED


class LeastAbsolute(LinearERM):
    """Median regression: the loss is |w·x - y|."""

    name, loss = "least_absolute", ABSOLUTE


class MaxMargin(LinearModel):
    """The largest margin min_i y_i w·x_i over ‖w‖ ≤ radius.

    The objective is minus that margin. On data that no w separates, the optimum is w = 0.
    """

    name, loss = "max_margin", HINGE

    def train(self, x: ArrayOrTensor, y: ArrayOrTensor, training: Training) -> Fit:
        from genbound.solvers.max_margin import separate
        from genbound.solvers.regions import Ball

        fit = convex_fit(separate(x, y, Ball(self.radius)), Linear)
        fit.status[(fit.status == "ok") & (fit.objective >= 0)] = "not_separable"
        return fit


def convex_fit(result: "Result", form: Callable[[Array], Predictor]) -> Fit:
    weights, objective, gap, converged = map(to_numpy, result)
    return Fit(form(weights), np.where(converged, "ok", "not_converged"), objective, gap)
