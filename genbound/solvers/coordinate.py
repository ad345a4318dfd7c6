"""Dual coordinate ascent for losses with a kink: a fast path that may stop short.

It moves single slopes while that pays, and then pins points: see `pins`. Under a penalty λ the
factor is -1/(nλ). On a ball it is one more variable, whose best value puts w on the sphere.
"""

import numpy as np
from torch import Tensor

from genbound.arrays import Array
from genbound.losses import KinkedLoss
from genbound.solvers import pins as pinning
from genbound.solvers.compiled import bare, kernel, over_trials
from genbound.solvers.pins import (
    MOST_PINS,
    Dual,
    Pins,
    inner,
    is_free,
    most_work,
    no_pins,
    share,
    square,
    start,
)
from genbound.solvers.products import add, multiply
from genbound.solvers.regions import Ball, Penalty

PATIENCE = 2
"""Pinning starts once single steps have cost this many times what it is likely to."""


def ascend(
    rows: Tensor,
    y: Tensor,
    loss: KinkedLoss,
    region: Ball | Penalty,
    tolerance: Tensor,
    is_gram: bool,
) -> tuple[Tensor, Tensor]:
    """The slopes (trials, n), and the factor (trials,) that turns Σ a_i x_i into w."""
    slopes, factor = y.new_zeros(y.shape), y.new_zeros(len(y))
    given = [rows, y, *loss.slopes(y), tolerance]
    over_trials(_ascend_all, [*given, slopes, factor], *region.radius_and_strength, is_gram)
    return slopes, factor


@kernel
def _ascend_all(
    rows: Array,
    y: Array,
    low: Array,
    high: Array,
    tolerance: Array,
    slopes: Array,
    factor: Array,
    radius: float,
    penalty: float,
    is_gram: bool,
) -> None:
    pins, active, inners = no_pins(rows[0]), np.empty(y.shape[1], np.uintp), np.empty(y.shape[1])
    for t in range(len(y)):
        dual = start(rows[t], y[t], low[t], high[t], slopes[t], is_gram, pins)
        factor[t] = _ascend(dual, pins, radius, penalty, tolerance[t], active, inners)


@bare
def _ascend(
    dual: Dual,
    pins: Pins,
    radius: float,
    penalty: float,
    tolerance: float,
    active: Array,
    inners: Array,
) -> float:
    """Each round measures every point's share of the gap, then works on those that have one."""
    (n, dim), state, work, is_pinning = dual.rows.shape, np.uint64(1), 0, False
    idle = 0
    typical = np.sqrt(dual.lengths.sum() * n / 16 + 1e-300)  # A first guess at ‖Σ a_i x_i‖.
    factor = -radius / typical if radius else -1 / (n * penalty)
    least = n * tolerance / (4 * radius**2) if radius else 0.0
    while work < most_work(dual) and idle < 5:
        gap, count = _survey(dual, factor, active, inners)
        if radius:
            gap += abs(radius * np.sqrt(square(dual)) + factor * square(dual))
        if not gap > n * tolerance:
            break
        idle = idle + 1 if count <= pins.size[0] else 0  # Then only rounding is left.
        goal, work = max(gap / 30, n * tolerance / 4), work + n
        for _ in range(40):
            state = _shuffle(active[:count], state)
            if is_pinning:
                work += count + pins.size[0]
                gap, count = _sweep_with_pins(dual, pins, factor, active[:count])
                work += count * pins.size[0]
            else:
                work += count
                gap, count, free = _sweep(dual, factor, active[:count])
                is_pinning = free <= MOST_PINS and work > PATIENCE * free * min(free, dim)
            factor = pinning.restore(dual, pins, factor, radius, least)
            if gap <= goal:
                break
    return factor


@bare
def _survey(dual: Dual, factor: float, active: Array, inners: Array) -> tuple[float, int]:
    """n times the duality gap; and how many points could move, which are put in `active`."""
    if not dual.is_gram:
        multiply(dual.rows, dual.total, inners)
    gap, count, products = 0.0, 0, dual.total if dual.is_gram else inners
    for i in range(len(dual.y)):
        own = share(dual, i, factor * products[i] - dual.y[i])
        gap, active[count] = gap + own, i
        count += (own > 0) | is_free(dual, i)
    return gap, count


@bare
def _shuffle(points: Array, state: np.uint64) -> np.uint64:
    for place in range(len(points)):
        state = state * np.uint64(6364136223846793005) + np.uint64(1)  # Knuth's generator.
        other = place + (int(state >> np.uint64(33)) * (len(points) - place) >> 31)
        points[place], points[other] = points[other], points[place]
    return state


@bare
def _sweep(dual: Dual, factor: float, active: Array) -> tuple[float, int, int]:
    """Maximise over each active slope. Those that moved come first afterwards.

    Return their shares of the gap, how many moved, and how many of those are free.
    """
    a, gap, moved, free = dual.slopes, 0.0, 0, 0
    for i in active:
        residual = factor * inner(dual, i, dual.total) - dual.y[i]
        gap += share(dual, i, residual)
        new = a[i] + residual * (1 / (1e-300 - factor * dual.lengths[i]))
        new = min(max(new, dual.low[i]), dual.high[i])
        change, a[i] = new - a[i], new
        if change:
            add(dual.total, change, dual.rows[i])
            active[moved], moved, free = i, moved + 1, free + is_free(dual, i)
    return gap, moved, free


@bare
def _sweep_with_pins(dual: Dual, pins: Pins, factor: float, active: Array) -> tuple[float, int]:
    gap, moved = 0.0, 0
    for i in active:
        before, was_pinned = dual.slopes[i], pins.is_pinned[i]
        if not was_pinned:
            gap += pinning.step(dual, pins, i, factor)
        if was_pinned or dual.slopes[i] != before:
            active[moved], moved = i, moved + 1
    return gap, moved
