"""max over ‖w‖ ≤ radius of min_i y_i w·x_i. The objective is minus that margin.

No margin exceeds radius times the norm of a convex combination of the rows z_i = y_i x_i.

The fast path takes it as a hinge whose slopes have no far end. The sure one has the margin t as
one more variable, in min -t + 2 Σ max(0, t - z_i·w): an exact penalty, since the multipliers of the
constraints z_i·w ≥ t sum to 1. Divided by 2n, it is a hinge loss on the rows (z_i, 1) for the
weights (w, 1 - t).
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from genbound.arrays import Array
from genbound.losses import HINGE, KinkedLoss
from genbound.solvers import interior_point
from genbound.solvers import pins as pinning
from genbound.solvers.compiled import bare, kernel, over_trials
from genbound.solvers.pins import Dual, Pins
from genbound.solvers.problem import (
    AIM,
    TOLERANCE,
    Problem,
    Result,
    Solution,
    certified,
    either,
    in_span,
    minimise,
)
from genbound.solvers.products import multiply
from genbound.solvers.regions import Ball, Expansion

ENDLESS = 1e100


def separate(x: Tensor, y: Tensor, ball: Ball) -> Result:
    """For `x` (trials, n, d) and `y` (trials, n). Where nothing separates, w = 0 is the best."""
    # Never looser than on the unit ball: a small radius must not hide that the data separate.
    aim = AIM * TOLERANCE * (ball.radius * _longest(x)).clamp(max=1)
    solution = either(_quickly, _surely, Problem(x.mT, y, HINGE, ball), aim)
    return certified(*solution, torch.full_like(aim, TOLERANCE))


def _longest(x: Tensor) -> Tensor:
    return x.norm(dim=-1).amax(-1).clamp(min=1e-100)


def _towards(problem: Problem[KinkedLoss, Ball], direction: Tensor, lower: Tensor) -> Solution:
    """The longest weights in that direction, or 0 where they do not separate."""
    w = problem.region.feasible(problem.region.radius * normalize(direction, dim=-1, eps=1e-300))
    margin = (problem.y * problem.scores(w)).amin(-1)
    return Solution(w.where((margin > 0)[:, None], 0), (-margin).where(margin > 0, 0), lower)


def _quickly(problem: Problem[KinkedLoss, Ball], aim: Tensor) -> Solution | None:
    y, ball = problem.y, problem.region
    if y.device.type != "cpu":
        return None
    slopes, ends = y.new_zeros(y.shape), [ENDLESS * end for end in HINGE.slopes(y)]
    over_trials(_ascend_all, [problem.columns.mT, y, *ends, aim / ball.radius, slopes])
    masses = (-y * slopes).clamp_(min=0)
    combination = problem.average(y * masses) / masses.mean(-1, keepdim=True)
    return _towards(problem, combination, -ball.conjugate(combination))


@kernel
def _ascend_all(x: Array, y: Array, low: Array, high: Array, aim: Array, slopes: Array) -> None:
    pins, margins = pinning.no_pins(x[0]), np.empty(y.shape[1])
    for t in range(len(y)):
        dual = pinning.start(x[t], y[t], low[t], high[t], slopes[t], False, pins)
        _ascend(dual, pins, aim[t], margins)


@bare
def _ascend(dual: Dual, pins: Pins, aim: float, margins: Array) -> None:
    """w = -Σ a_i x_i seeks margins of 1. A round moves the points that lack over half the most."""
    work, idle, y = 0, 0, dual.y
    while work < pinning.most_work(dual) and pins.size[0] < pinning.MOST_PINS and idle < 3:
        multiply(dual.rows, dual.total, margins)
        norm, mass, least = np.sqrt(pinning.square(dual)), 0.0, np.inf
        for i in range(len(y)):
            margins[i] *= -y[i]
            mass, least = mass + abs(dual.slopes[i]), min(least, margins[i])
        if work and not norm / mass - max(0.0, least / (norm + 1e-300)) > aim:
            return
        short, idle = (1 + least) / 2, idle + 1
        for i in range(len(y)):
            is_short = margins[i] < short and -y[i] * pinning.inner(dual, i, dual.total) < short
            if (is_short or dual.slopes[i]) and not pins.is_pinned[i]:
                pinning.step(dual, pins, i, -1.0)
                work, idle = work + pins.size[0], 0
        pinning.restore(dual, pins, -1.0, 0.0, 0.0)
        work += len(y)


def _surely(problem: Problem[KinkedLoss, Ball], aim: Tensor) -> Solution:
    x, y = problem.columns.mT, problem.y
    longest = _longest(x)
    rows, lift = in_span(x * (y / longest[:, None])[..., None])
    region = Cylinder(radius=1.0, price=1 / (2 * y.shape[1]))
    hinge = Problem(pad(rows, (0, 1), value=1.0).mT.contiguous(), torch.ones_like(y), HINGE, region)
    method, scale = (
        interior_point.INTERIOR_POINT._replace(assess=_assess),
        problem.region.radius * longest,
    )
    w, _, lower = minimise(hinge, method, aim / scale)
    return _towards(problem, lift(w), scale * lower)


@dataclass(frozen=True)
class Cylinder(Ball):
    """A ball on all weights but the last, which costs `price` a unit."""

    price: float

    def first_multipliers(self, gradient: Tensor) -> Tensor:
        return super().first_multipliers(gradient[:, :-1])

    def expand(self, w: Tensor, multipliers: Tensor) -> Expansion:
        gradient, curvature, constraints, jacobian = super().expand(w[:, :-1], multipliers)
        gradient = pad(gradient, (0, 1), value=self.price)
        return Expansion(gradient, pad(curvature, (0, 1)), constraints, pad(jacobian, (0, 1)))


def _assess(problem: Problem[KinkedLoss, Cylinder], state: interior_point.State) -> Solution:
    """The margin of the iterate, and the bound that its slopes give."""
    direction = state.w[:, :-1]
    w = problem.region.feasible(direction / direction.norm(dim=-1, keepdim=True).clamp(min=1e-100))
    combination = problem.average((-state.slopes).clamp(min=0))
    lower = -problem.region.conjugate(combination[:, :-1]) / combination[:, -1]
    return Solution(w, -problem.scores(pad(w, (0, 1))).amin(-1), lower)
