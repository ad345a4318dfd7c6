"""The losses' slopes for compiled loops, which know a loss by its place in `TRAINABLE`."""

import numpy as np

from genbound.arrays import Array
from genbound.losses import ABSOLUTE, HINGE, LOGISTIC, SQUARED, Loss
from genbound.portable import rebound
from genbound.solvers.compiled import bare, inline
from genbound.solvers.exponential import exp

TRAINABLE = (LOGISTIC, SQUARED, HINGE, ABSOLUTE)


def number_of(loss: Loss) -> int:
    return [own.name for own in TRAINABLE].index(loss.name)


@inline
def _sigmoid(z: float) -> float:
    return 1 / (1 + exp(-z))


_logistic, _squared, _hinge, _absolute = (
    inline(rebound(loss.slope, sigmoid=_sigmoid, sign=np.sign)) for loss in TRAINABLE
)


@bare
def write_slopes(loss: int, scores: Array, y: Array, out: Array) -> None:
    """One for each of `y`."""
    for i in range(len(y)):
        if loss == 0:
            out[i] = _logistic(scores[i], y[i])
        elif loss == 1:
            out[i] = _squared(scores[i], y[i])
        else:
            out[i] = _hinge(scores[i], y[i]) if loss == 2 else _absolute(scores[i], y[i])
