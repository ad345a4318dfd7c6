"""Losses ℓ(score, y), on arrays and tensors alike, with the constants that theorems need.

`A` bounds the absolute score and `B_y` the absolute target. Classes are ±1.
"""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, Literal, TypeAlias

import numpy as np

from genbound.arrays import Array, ArrayOrTensor, namespace, slices
from genbound.portable import sigmoid, sign

Task: TypeAlias = Literal["classification", "regression"]


class Loss(ABC):
    name: ClassVar[str]
    task: ClassVar[Task] = "classification"
    knots: ClassVar[tuple[float, ...]] = (0.0,)
    """The scores at which the loss bends: quadrature rules break there."""

    @abstractmethod
    def __call__(self, score: ArrayOrTensor, y: ArrayOrTensor) -> ArrayOrTensor: ...

    @abstractmethod
    def extremes(self, A: float, B_y: float) -> tuple[float, float]:
        """The least and the largest loss."""

    def sums(self, score: ArrayOrTensor, y: ArrayOrTensor) -> ArrayOrTensor:
        """Σ ℓ and Σ ℓ² over the points, as a tensor that broadcasts to (2, trials)."""
        values = self(score, y)
        return namespace(values).stack([values.sum(-1), values.square_().sum(-1)])

    def span(self, A: float, B_y: float) -> float:
        """M: the length of the loss's range, with room for the rounding of that difference."""
        least, largest = self.extremes(A, B_y)
        return largest - least + 4 * math.ulp(largest)

    def lipschitz(self, A: float, B_y: float) -> float:
        """K: the Lipschitz constant in the prediction."""
        return 1.0

    @staticmethod
    def slope(score: ArrayOrTensor, y: ArrayOrTensor) -> ArrayOrTensor:
        """∂ℓ/∂score, for the losses that gradient methods train on. It is a portable formula."""
        raise NotImplementedError


class SmoothLoss(Loss):
    @abstractmethod
    def curvature(self, slope: ArrayOrTensor) -> ArrayOrTensor:
        """∂²ℓ/∂score², from the slope at the same score."""


class KinkedLoss(Loss):
    """ℓ = max of a·(score - y) over the slopes a in an interval."""

    @abstractmethod
    def slopes(self, y: ArrayOrTensor) -> tuple[ArrayOrTensor, ArrayOrTensor]:
        """The interval's two ends, each shaped like `y`."""


class ZeroOne(Loss):
    """1 where the predicted class is wrong. A score predicts +1 only where it is above 0."""

    name = "zero_one"

    def __call__(self, score: ArrayOrTensor, y: ArrayOrTensor) -> ArrayOrTensor:
        return (score > 0) != (y > 0)

    def sums(self, score: ArrayOrTensor, y: ArrayOrTensor) -> ArrayOrTensor:
        """Errors are the positives, less Σ y over the points predicted positive."""
        xp = namespace(score)
        predicted = xp.gt(score, 0, out=xp.empty_like(score))
        return (y > 0).sum(-1) - (predicted @ y if y.ndim == 1 else (predicted * y).sum(-1))

    def extremes(self, A: float, B_y: float) -> tuple[float, float]:
        return 0.0, 1.0


class Missed(ZeroOne):
    """1 where a positive point is predicted negative."""

    def __call__(self, score: ArrayOrTensor, y: ArrayOrTensor) -> ArrayOrTensor:
        return (score <= 0) & (y > 0)

    def sums(self, score: ArrayOrTensor, y: ArrayOrTensor) -> ArrayOrTensor:
        return super().sums(score, y.clip(min=0))


class Logistic(SmoothLoss):
    """ln(1 + exp(-y·score))."""

    name = "logistic"
    knots = (-18.0, -7.0, -2.0, 2.0, 7.0, 18.0)

    def __call__(self, score: ArrayOrTensor, y: ArrayOrTensor) -> ArrayOrTensor:
        xp, margin = namespace(score), y * score
        return xp.log1p(xp.exp(-abs(margin))) - margin.clip(max=0)

    @staticmethod
    def slope(score: ArrayOrTensor, y: ArrayOrTensor) -> ArrayOrTensor:
        against = -y
        return against * sigmoid(against * score)

    def curvature(self, slope: ArrayOrTensor) -> ArrayOrTensor:
        return slope.abs().addcmul_(slope, slope, value=-1)

    def extremes(self, A: float, B_y: float) -> tuple[float, float]:
        least = math.log1p(math.exp(-A))
        return least, least + A


class Hinge(KinkedLoss):
    """max(0, 1 - y·score)."""

    name = "hinge"
    knots = (-1.0, 1.0)

    def __call__(self, score: ArrayOrTensor, y: ArrayOrTensor) -> ArrayOrTensor:
        return (1 - y * score).clip(min=0)

    @staticmethod
    def slope(score: ArrayOrTensor, y: ArrayOrTensor) -> ArrayOrTensor:
        return -y * (y * score < 1)

    def slopes(self, y: ArrayOrTensor) -> tuple[ArrayOrTensor, ArrayOrTensor]:
        return (-y).clip(max=0), (-y).clip(min=0)

    def extremes(self, A: float, B_y: float) -> tuple[float, float]:
        return max(0.0, 1 - A), 1 + A


class Squared(SmoothLoss):
    """(score - y)²."""

    name = "squared"
    task = "regression"

    def __call__(self, score: ArrayOrTensor, y: ArrayOrTensor) -> ArrayOrTensor:
        return (score - y) ** 2

    @staticmethod
    def slope(score: ArrayOrTensor, y: ArrayOrTensor) -> ArrayOrTensor:
        return 2 * (score - y)

    def curvature(self, slope: ArrayOrTensor) -> ArrayOrTensor:
        return namespace(slope).full_like(slope, 2)

    def extremes(self, A: float, B_y: float) -> tuple[float, float]:
        return 0.0, (A + B_y) ** 2

    def lipschitz(self, A: float, B_y: float) -> float:
        return 2 * (A + B_y)


class Absolute(KinkedLoss):
    """|score - y|."""

    name = "absolute"
    task = "regression"

    def __call__(self, score: ArrayOrTensor, y: ArrayOrTensor) -> ArrayOrTensor:
        return abs(score - y)

    @staticmethod
    def slope(score: ArrayOrTensor, y: ArrayOrTensor) -> ArrayOrTensor:
        return sign(score - y)

    def slopes(self, y: ArrayOrTensor) -> tuple[ArrayOrTensor, ArrayOrTensor]:
        ones = namespace(y).ones_like(y)
        return -ones, ones

    def extremes(self, A: float, B_y: float) -> tuple[float, float]:
        return 0.0, A + B_y


ZERO_ONE, LOGISTIC, HINGE = ZeroOne(), Logistic(), Hinge()
SQUARED, ABSOLUTE = Squared(), Absolute()
MISSED = Missed()
LOSSES = {loss.name: loss for loss in (ZERO_ONE, LOGISTIC, HINGE, SQUARED, ABSOLUTE)}


def reported_loss(training_loss: Loss) -> Loss:
    """The loss of a study's headline: 0-1 for a classifier, else the one that it trains on."""
    return ZERO_ONE if training_loss.task == "classification" else training_loss


def ramp_risks(margins: Array, gammas: Array) -> Array:
    """The mean of clip(1 - margin/γ, 0, 1): (trials, k), for `gammas` (trials, k)."""
    positive = margins.clip(min=0)
    reached = np.empty(gammas.shape)
    for part in slices(len(margins), margins.shape[1], budget=2**16):
        for j, gamma in enumerate(gammas[part].T):
            reached[part, j] = np.einsum("ti->t", np.minimum(positive[part], gamma[:, None]))
    return (1 - reached / (gammas * margins.shape[1])).clip(min=0)
