"""ERM over linear scores, with a proven bound on each trial's suboptimality."""

from dataclasses import replace
from typing import Any

from torch import Tensor

from genbound.losses import HINGE, Loss, SmoothLoss
from genbound.solvers.barrier import BARRIER
from genbound.solvers.coordinate import ascend
from genbound.solvers.interior_point import INTERIOR_POINT
from genbound.solvers.newton import NEWTON
from genbound.solvers.problem import (
    AIM,
    Problem,
    Result,
    Solution,
    certified,
    dual_value,
    either,
    in_span,
    minimise,
)
from genbound.solvers.quasi_newton import minimise_smooth
from genbound.solvers.regions import Ball, Euclidean, Penalty, Region


def minimise_risk(x: Tensor, y: Tensor, loss: Loss, region: Region) -> Result:
    """argmin_w (1/n) Σ ℓ(w·x_i, y_i) + Ω(w), for `x` (trials, n, d) and `y` (trials, n)."""
    problem = Problem(x.mT, y, loss, region)
    return certified(*either(_quickly, _surely, problem, aimed_gap(problem)), problem.tolerance)


def aimed_gap(problem: Problem[Any, Any]) -> Tensor:
    """A penalised SVM goes on until w is within 0.01 of the exact one, as `compression` needs."""
    aim = AIM * problem.tolerance
    if problem.loss is HINGE and isinstance(problem.region, Penalty):
        return aim.clamp(max=max(5e-5 * problem.region.strength, 1e-11))
    return aim


def _quickly(problem: Problem[Any, Any], tolerance: Tensor) -> Solution | None:
    """A first-order method, cut off at about the cost of a second-order one; None if none suits."""
    loss, region = problem.loss, problem.region
    if problem.y.device.type != "cpu" or not isinstance(region, Ball | Penalty):
        return None
    if isinstance(loss, SmoothLoss):
        return _or_zero(problem, *minimise_smooth(problem, tolerance))
    slopes, factor = ascend(problem.columns.mT, problem.y, loss, region, tolerance, is_gram=False)
    w = problem.y.shape[1] * factor[:, None] * problem.average(slopes)
    return _measured(problem, w, dual_value(problem, slopes))


def _surely(problem: Problem[Any, Any], tolerance: Tensor) -> Solution:
    if not isinstance(problem.region, Euclidean):
        return minimise(problem, BARRIER, tolerance)
    coordinates, lift = in_span(problem.columns.mT)
    method = NEWTON if isinstance(problem.loss, SmoothLoss) else INTERIOR_POINT
    w, _, lower = minimise(replace(problem, columns=_columns(coordinates)), method, tolerance)
    return _measured(problem, lift(w), lower)


def _measured(problem: Problem[Any, Any], w: Tensor, lower: Tensor) -> Solution:
    """The weights, made feasible, with their objective on the sample itself."""
    w = problem.region.feasible(w)
    return _or_zero(problem, w, problem.risk(problem.scores(w)) + problem.region.value(w), lower)


def _or_zero(problem: Problem[Any, Any], w: Tensor, objective: Tensor, lower: Tensor) -> Solution:
    """No fit is worse than w = 0: the radius of a penalised class rests on that."""
    at_zero = problem.at_zero
    return Solution(w.where((objective <= at_zero)[:, None], 0), objective.fmin(at_zero), lower)


def _columns(x: Tensor) -> Tensor:
    """(trials, d, n). Short rows are worth copying, so that products run along the points."""
    return x.mT.contiguous() if x.shape[2] < 8 else x.mT
