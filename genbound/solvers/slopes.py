"""The losses' slopes for compiled loops, which know a loss by its place in `TRAINABLE`."""

import math

import numpy as np

from genbound.arrays import Array
from genbound.losses import ABSOLUTE, HINGE, LOGISTIC, SQUARED
from genbound.portable import rebound
from genbound.solvers.compiled import bare, inline

TRAINABLE = (LOGISTIC, SQUARED, HINGE, ABSOLUTE)

_LN2 = math.log(2)
_LN2_HEAD = round(_LN2 * 2**32) / 2**32
_LN2_TAIL = -4.2009150726810846e-11
_SERIES = tuple(1 / math.factorial(k) for k in range(12, -1, -1))


@inline
def _sigmoid(z: float) -> float:
    """1/(1 + 2^k·e^r), with |r| ≤ ln(2)/2. Unlike a call of `exp`, the series vectorises."""
    exponent = min(max(-z, -700.0), 700.0)
    k = np.rint(exponent * (1 / _LN2))
    r, series = exponent - k * _LN2_HEAD - k * _LN2_TAIL, 0.0
    for coefficient in _SERIES:
        series = series * r + coefficient
    return 1 / (1 + series * np.int64((np.int32(k) + 1023) << 52).view(np.float64))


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
