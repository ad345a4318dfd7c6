"""The dual of a kinked loss, and steps on it that keep some points pinned at their kinks.

The variables are the slopes low ≤ a ≤ high, and w = factor·Σ a_i x_i with factor < 0. A slope
strictly between its ends belongs to a point of residual w·x - y = 0. Single slopes zigzag towards
that. Here the pinned slopes follow the one that moves, so that their residuals stay 0: an
active-set method. A pinned slope that reaches an end is let go.
"""

from typing import NamedTuple

import numpy as np

from genbound.arrays import Array
from genbound.solvers.compiled import bare, kernel
from genbound.solvers.products import add, add_rows, dot, padded

MOST_PINS = 1024
RIDGE = 1e-10
"""This share of a point's ‖x‖² keeps the pins' Gram matrix invertible."""


class Dual(NamedTuple):
    """One trial's problem and its iterate."""

    rows: Array  # The points, or their Gram matrix.
    y: Array
    low: Array
    high: Array
    slopes: Array
    total: Array  # Σ a_i rows_i, but for what the pins owe.
    lengths: Array  # ‖x_i‖²
    is_gram: bool


class Pins(NamedTuple):
    """The first `size[0]` places are in use."""

    size: Array
    points: Array
    is_pinned: Array  # By point.
    inverse: Array  # Of the pins' Gram matrix.
    owed: Array  # Changes of their slopes that `total` lacks.
    products: Array  # Of their rows with another vector.
    following: Array  # inverse @ products


@kernel
def no_pins(rows: Array) -> Pins:
    most = min(len(rows), rows.shape[1] + 1, MOST_PINS)
    room, points = padded(3, most), np.zeros(most, np.uintp)
    size, is_pinned = np.zeros(1, np.intp), np.zeros(len(rows), np.bool_)
    return Pins(size, points, is_pinned, padded(most, most), room[0], room[1], room[2])


@kernel
def start(
    rows: Array, y: Array, low: Array, high: Array, zeros: Array, is_gram: bool, pins: Pins
) -> Dual:
    """The iterate whose slopes are `zeros`. An earlier trial's `pins` are cleared."""
    dual = Dual(rows, y, low, high, zeros, padded(1, rows.shape[1])[0], np.empty(len(y)), is_gram)
    pins.size[0], pins.is_pinned[:] = 0, False
    for i in range(len(y)):
        dual.lengths[i] = inner(dual, i, rows[i])
    return dual


@bare
def most_work(dual: Dual) -> int:
    """About what the interior-point method would cost, in rows read."""
    return (100 + 10 * min(60, min(dual.rows.shape))) * len(dual.rows)


@bare
def is_free(dual: Dual, i: int) -> bool:
    return (dual.low[i] < dual.slopes[i]) & (dual.slopes[i] < dual.high[i])


@bare
def inner(dual: Dual, i: int, combination: Array) -> float:
    """x_i·Σ c_j x_j, where `combination` is Σ c_j rows_j."""
    return combination[i] if dual.is_gram else dot(dual.rows[i], combination)


@bare
def square(dual: Dual) -> float:
    """‖Σ a_i x_i‖², once the pins are settled."""
    return max(0.0, dot(dual.slopes if dual.is_gram else dual.total, dual.total))


@bare
def share(dual: Dual, i: int, residual: float) -> float:
    """A point's part of n times the duality gap."""
    return ((dual.high[i] if residual > 0 else dual.low[i]) - dual.slopes[i]) * residual


@bare
def step(dual: Dual, pins: Pins, i: int, factor: float) -> float:
    """Move a slope that is not pinned to its best value, and pin it there. Return its `share`."""
    a, low, high = dual.slopes, dual.low[i], dual.high[i]
    known = dual.is_gram  # Then the products are cheap, and paying the debts is not.
    if known:
        _take_products(dual, pins, dual.rows[i])
    owed = dot(pins.owed[: pins.size[0]], pins.products) if known else 0.0
    residual = factor * (inner(dual, i, dual.total) + owed) - dual.y[i]
    gap, before = share(dual, i, residual), a[i]
    if not (gap > 0 or is_free(dual, i)):
        return gap
    if not known:
        _take_products(dual, pins, dual.rows[i])
    while True:
        _solve(pins)
        bend = dual.lengths[i] - dot(pins.products[: pins.size[0]], pins.following)
        bend = max(bend, 0.0) + RIDGE * dual.lengths[i] + 1e-300
        target = min(max(a[i] - residual / (factor * bend), low), high)
        reached, blocker = _follow(dual, pins, a[i] - target)
        if blocker < 0:
            break
        change = reached * (target - a[i])
        a[i], residual = a[i] + change, residual + factor * bend * change
        _release(dual, pins, blocker)
    a[i] = target
    add(dual.total, target - before, dual.rows[i])
    if is_free(dual, i) and pins.size[0] < len(pins.points):
        _pin(pins, i, bend)
    if not known:
        settle(dual, pins)
    return gap


@bare
def restore(dual: Dual, pins: Pins, factor: float, radius: float, least: float) -> float:
    """Bring the pins' residuals back to 0, and return the factor.

    On a ball the factor moves too, by at most tenfold, to where ‖w‖ is the radius. With the
    pins' Gram matrix G, ‖w‖² = yᵀG⁻¹y + factor²·‖the part of Σ a_i x_i outside their span‖².
    """
    scale = first = -1 / factor
    while True:
        settle(dual, pins)
        count, wanted = pins.size[0], scale
        if radius:
            _take_products(dual, pins, dual.total)
            _solve(pins)
            outside = square(dual) - dot(pins.products[:count], pins.following)
            for place in range(count):
                pins.products[place] = dual.y[pins.points[place]]
            _solve(pins)
            room = radius**2 - dot(pins.products[:count], pins.following)
            wanted = np.sqrt(max(outside, 0.0) / room) if room > 0 else np.inf
            wanted = min(max(wanted, first / 10, least), 10 * first)
        _take_products(dual, pins, dual.total)
        for place in range(count):
            pins.products[place] += wanted * dual.y[pins.points[place]]
        _solve(pins)
        reached, blocker = _follow(dual, pins, -1.0)
        scale += reached * (wanted - scale)
        if blocker < 0:
            settle(dual, pins)
            return -1 / scale
        _release(dual, pins, blocker)


@bare
def settle(dual: Dual, pins: Pins) -> None:
    for place in range(pins.size[0]):
        if pins.owed[place]:
            add(dual.total, pins.owed[place], dual.rows[pins.points[place]])
            pins.owed[place] = 0


@bare
def _take_products(dual: Dual, pins: Pins, combination: Array) -> None:
    for place in range(pins.size[0]):
        pins.products[place] = inner(dual, pins.points[place], combination)


@bare
def _solve(pins: Pins) -> None:
    count = pins.size[0]
    pins.following[:] = 0
    add_rows(pins.following, pins.products, pins.inverse[:count, :count])


@bare
def _follow(dual: Dual, pins: Pins, size: float) -> tuple[float, int]:
    """Add size·following to the pinned slopes, or the share of it at which one reaches an end.

    Return that share, and the place of that pin or -1.
    """
    a, reached, blocker = dual.slopes, 1.0, -1
    for place in range(pins.size[0]):
        i, change = pins.points[place], size * pins.following[place]
        new = a[i] + reached * change
        if (new < dual.low[i]) | (new > dual.high[i]):
            end = dual.high[i] if change > 0 else dual.low[i]
            reached, blocker = (end - a[i]) / change, place
    for place in range(pins.size[0]):
        i = pins.points[place]
        new = min(max(a[i] + reached * size * pins.following[place], dual.low[i]), dual.high[i])
        if place == blocker:
            new = dual.high[i] if size * pins.following[place] > 0 else dual.low[i]
        pins.owed[place], a[i] = pins.owed[place] + (new - a[i]), new
    return reached, blocker


@bare
def _pin(pins: Pins, i: int, bend: float) -> None:
    """Border the inverse. `following` is the point's, and `bend` its square outside the span."""
    last, following = pins.size[0], pins.following
    following[last], pins.inverse[last] = -1, 0
    for place in range(last + 1):
        add(pins.inverse[place], following[place] * (1 / bend), following[: last + 1])
    pins.points[last], pins.is_pinned[i], pins.owed[last], pins.size[0] = i, True, 0, last + 1


@bare
def _release(dual: Dual, pins: Pins, place: int) -> None:
    """Eliminate a pin from the inverse. The last pin takes its place."""
    last, inverse, i = pins.size[0] - 1, pins.inverse, pins.points[place]
    add(dual.total, pins.owed[place], dual.rows[i])
    pivot = inverse[place, : last + 1]
    for other in range(last + 1):
        if other != place:
            add(inverse[other], -pivot[other] * (1 / pivot[place]), pivot)
    for other in range(last + 1):
        inverse[place, other] = inverse[last, other]
    for other in range(last):
        inverse[other, place], inverse[other, last] = inverse[other, last], 0
    pins.points[place], pins.owed[place] = pins.points[last], pins.owed[last]
    pins.products[place], pins.is_pinned[i], pins.size[0] = pins.products[last], False, last
