"""Limited-memory BFGS for smooth losses on the CPU: a fast path that may stop short.

A step reads the sample once, where a Newton step costs as much as d reads. On a ball's boundary
the penalty λ is the constraint's multiplier, so that the pull g + λw runs along the sphere.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from genbound.arrays import Array
from genbound.losses import SQUARED, SmoothLoss
from genbound.portable import rebound
from genbound.solvers import newton
from genbound.solvers.compiled import bare, inline, is_worth_sharing, kernel, over_rows, over_trials
from genbound.solvers.lanes import load, store
from genbound.solvers.problem import Problem, Solution
from genbound.solvers.products import LANES, add, add_rows, dot, multiply, padded
from genbound.solvers.regions import Ball, Penalty, shrinkage
from genbound.solvers.slopes import number_of, write_slopes

MEMORY = 8

_shrinkage = inline(rebound(shrinkage, minimum=min))


class Plan(NamedTuple):
    loss: int
    curvature: float  # The loss's, at a score of 0.
    radius: float
    penalty: float
    passes: int


class History(NamedTuple):
    """The latest moves of w and the changes of the pull that came with them, in a ring."""

    moves: Array
    changes: Array
    bends: Array  # move·change
    shares: Array


def minimise_smooth(problem: Problem[SmoothLoss, Ball | Penalty], tolerance: Tensor) -> Solution:
    x, y = problem.columns.mT.contiguous(), problem.y.contiguous()
    (trials, n, dim), loss = x.shape, problem.loss
    curvature = float(loss.curvature(loss.slope(y.new_zeros(()), y.new_ones(()))))
    # About what Newton's method would cost; a squared loss needs one step of it.
    passes = (60 + min(n, dim) // 12) * (1 if loss is SQUARED else 10)
    plan = Plan(number_of(loss), curvature, *problem.region.radius_and_strength, passes)
    scores, found = torch.empty_like(y), x.new_empty(trials, 2, dim)
    arrays = [x, y, tolerance, scores, found]
    if is_worth_sharing(trials, n * dim):
        descend = rebound(_descend.py_func, _evaluate=_evaluate_in_threads)
        descend(*(array.numpy()[0] for array in arrays), plan)
    else:
        over_trials(_descend_all, arrays, plan)
    return newton.certify(problem.region, found[:, 0], problem.risk(scores), found[:, 1])


@kernel
def _descend_all(
    x: Array, y: Array, tolerance: Array, scores: Array, found: Array, plan: Plan
) -> None:
    for t in range(len(x)):
        _descend(x[t], y[t], tolerance[t], scores[t], found[t], plan)


@kernel
def _descend(x: Array, y: Array, tolerance: float, scores: Array, found: Array, plan: Plan) -> None:
    """Write the last weights and the risk's gradient there to `found`, and their `scores`."""
    (n, dim), room, slopes = x.shape, padded(6, x.shape[1]), np.empty(len(x))
    w, gradient, pull, base, base_pull, move = room[0], room[1], room[2], room[3], room[4], room[5]
    history = History(padded(MEMORY, dim), padded(MEMORY, dim), np.empty(MEMORY), np.empty(MEMORY))
    head = x[:16].reshape(-1)
    bend = plan.curvature * dot(head, head) / len(head) * max(1, dim / n)  # Were x isotropic.
    scale, pairs, length, was_held = 1 / (bend + plan.penalty + 1e-300), 0, 1.0, False
    for step in range(plan.passes + 1):
        _evaluate(x, y, plan.loss, w, scores, slopes, gradient)
        gap, multiplier = _gap_and_multiplier(w, gradient, plan.radius, plan.penalty)
        if not gap > tolerance or step == plan.passes:
            break
        _combine(pull, gradient, multiplier, w)
        before, ahead = dot(base_pull, move), dot(pull, move)
        if ahead > -0.8 * before:  # The step went too far.
            length *= max(0.05, before / (before - ahead))
        else:
            is_held = multiplier > 0 and plan.radius > 0
            new_scale = _remember(history, pairs % MEMORY, w, base, pull, base_pull)
            is_useful = step > 0 and new_scale > 0 and is_held == was_held
            scale, pairs = (new_scale, pairs + 1) if is_useful else (scale, 0)
            _direction(move, pull, history, pairs, scale)
            if is_held:
                add(move, -dot(move, w) / dot(w, w), w)
            length, was_held = 1.0, is_held
        _combine(w, base, length, move)
        if plan.radius:
            _scale(w, _shrinkage(np.sqrt(dot(w, w)) + 1e-300, plan.radius))
    for j in range(dim):  # Assigning slices takes seconds longer to compile.
        found[0, j], found[1, j] = w[j], gradient[j]


@bare
def _combine(out: Array, a: Array, weight: float, b: Array) -> None:
    for j in range(0, len(out), LANES):
        store(out, j, load(a, j) + weight * load(b, j))


@bare
def _scale(vector: Array, factor: float) -> None:
    for j in range(0, len(vector), LANES):
        store(vector, j, factor * load(vector, j))


@bare
def _gap_and_multiplier(
    w: Array, gradient: Array, radius: float, penalty: float
) -> tuple[float, float]:
    """The gap only says when to stop: the one that a fit reports is `newton.certify`'s."""
    square, along, steepness = dot(w, w), dot(gradient, w), dot(gradient, gradient)
    if not radius:
        return along + penalty / 2 * square + steepness / (2 * penalty), penalty
    is_held = square > (1 - 1e-12) * radius**2 and along < 0
    return along + radius * np.sqrt(steepness), -along / square if is_held else 0.0


@bare
def _remember(
    history: History, place: int, w: Array, base: Array, pull: Array, base_pull: Array
) -> float:
    """Record the move from `base`, which moves on. Return its inverse curvature, or 0 for none."""
    move, change = history.moves[place], history.changes[place]
    for difference, new, old in ((move, w, base), (change, pull, base_pull)):
        _combine(difference, new, -1.0, old)
        _combine(old, new, 0.0, new)
    history.bends[place] = dot(move, change)
    return history.bends[place] / (dot(change, change) + 1e-300)


@bare
def _direction(out: Array, pull: Array, history: History, pairs: int, scale: float) -> None:
    """-H·pull, for the inverse Hessian H that the history implies: the two-loop recursion."""
    (moves, changes, bends, shares), oldest = history, max(0, pairs - MEMORY)
    _combine(out, pull, -2.0, pull)
    for pair in range(pairs - 1, oldest - 1, -1):
        i = pair % MEMORY
        shares[i] = dot(moves[i], out) * (1 / bends[i])
        add(out, -shares[i], changes[i])
    _scale(out, scale)
    for pair in range(oldest, pairs):
        i = pair % MEMORY
        add(out, shares[i] - dot(changes[i], out) * (1 / bends[i]), moves[i])


@bare
def _evaluate(
    x: Array, y: Array, loss: int, w: Array, scores: Array, slopes: Array, gradient: Array
) -> None:
    """The scores and the risk's gradient. Each block of rows is used twice while in the cache."""
    gradient[:], size = 0, 4 * max(1, 512 // x.shape[1])
    for start in range(0, len(x), size):
        rows = slice(start, start + size)
        multiply(x[rows], w, scores[rows])
        write_slopes(loss, scores[rows], y[rows], slopes)
        add_rows(gradient, slopes, x[rows])
    _scale(gradient, 1 / len(x))


def _evaluate_in_threads(
    x: Array, y: Array, loss: int, w: Array, scores: Array, slopes: Array, gradient: Array
) -> None:
    def evaluate(rows: slice) -> Array:
        own = np.empty_like(gradient)
        _evaluate(x[rows], y[rows], loss, w, scores[rows], slopes[rows], own)
        return own * (len(x[rows]) / len(x))

    gradient[:] = sum(over_rows(evaluate, len(x)))
