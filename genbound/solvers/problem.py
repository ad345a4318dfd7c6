"""A batch of convex problems, min_w risk(w) + Ω(w), and the loop that stops on the duality gap."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, Self, TypeVar

import torch
from torch import Tensor

from genbound.losses import KinkedLoss, Loss
from genbound.solvers.regions import Region
from genbound.threads import stop_if_abandoned

TOLERANCE = 1e-6
ROUNDING = 1e-6
"""The share of the tolerance that is added to each gap for its own rounding error."""
AIM = 0.9
"""Solvers aim this far inside the tolerance, which leaves room for the final rounding."""
MAX_ITERATIONS = 400

L = TypeVar("L", bound=Loss)
R = TypeVar("R", bound=Region, covariant=True)


@dataclass(frozen=True)
class Problem(Generic[L, R]):
    """risk(w) = (1/n) Σ ℓ(w·x_i, y_i), with `columns` (trials, d, n) and `y` (trials, n)."""

    columns: Tensor
    y: Tensor
    loss: L
    region: R

    def scores(self, w: Tensor) -> Tensor:
        return (w[:, None] @ self.columns)[:, 0]

    def average(self, weights: Tensor) -> Tensor:
        """(1/n) Σ weights_i x_i: (trials, d)."""
        return (weights[:, None] @ self.columns.mT)[:, 0] / self.y.shape[1]

    def gram(self, weights: Tensor) -> Tensor:
        """(1/n) Σ weights_i x_i x_iᵀ: (trials, d, d)."""
        return (self.columns * weights[:, None]) @ self.columns.mT / self.y.shape[1]

    def risk(self, scores: Tensor) -> Tensor:
        return self.loss(scores, self.y).mean(-1)

    @cached_property
    def at_zero(self) -> Tensor:
        """The risk of w = 0."""
        if self.loss.task == "classification":  # Both classes lose the same.
            return self.loss(self.y.new_zeros(()), self.y[:, 0])
        return self.risk(self.y.new_zeros(()))

    @property
    def tolerance(self) -> Tensor:
        return TOLERANCE * self.at_zero.clamp(min=1)

    def select(self, trials: Tensor) -> Self:
        return replace(self, columns=self.columns[trials], y=self.y[trials])


def dual_value(problem: Problem[KinkedLoss, Region], slopes: Tensor) -> Tensor:
    """Slopes in their intervals give an affine function below the risk, and so a lower end."""
    slopes = slopes.clamp(*problem.loss.slopes(problem.y))
    lower = -(slopes * problem.y).mean(-1) - problem.region.conjugate(problem.average(slopes))
    return lower.clamp(min=0)


class Solution(NamedTuple):
    """lower ≤ the least objective ≤ objective, which the feasible `weights` attain."""

    weights: Tensor
    objective: Tensor
    lower: Tensor


class Result(NamedTuple):
    weights: Tensor
    objective: Tensor
    gap: Tensor
    converged: Tensor


def certified(w: Tensor, objective: Tensor, lower: Tensor, tolerance: Tensor) -> Result:
    gap = (objective - lower).clamp(min=0) + ROUNDING * tolerance
    return Result(w, objective, gap, gap <= tolerance)


def either(
    quickly: Callable[[Any, Tensor], Solution | None],
    surely: Callable[[Any, Tensor], Solution],
    problem: Problem[Any, Any],
    aim: Tensor,
) -> Solution:
    """The fast path's solution, with the sure one's in the trials where it missed the aim."""
    solution = quickly(problem, aim)
    if solution is None:
        return surely(problem, aim)
    if (slow := ~(solution.objective - solution.lower <= aim)).any():
        for part, redone in zip(solution, surely(problem.select(slow), aim[slow]), strict=True):
            part[slow] = redone
    return solution


def in_span(x: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """The rows in at most n orthonormal coordinates, and the map that takes weights back."""
    if x.shape[2] <= x.shape[1]:
        return x, lambda w: w
    basis, triangle = torch.linalg.qr(x.mT)
    return triangle.mT, lambda w: (basis @ w[..., None])[..., 0]


class Method(NamedTuple):
    """An iteration. Its state is a named tuple of tensors whose first axis is the trials."""

    start: Callable[[Any], Any]
    step: Callable[[Any, Any], Any]
    assess: Callable[[Any, Any], Solution]


def minimise(
    problem: Problem[Any, Region], method: Method, tolerance: Tensor, steps: int | None = None
) -> Solution:
    """Iterate each trial until its gap is within `tolerance`, and return the best seen of it.

    The first iterate is w = 0, so no trial ends with a larger objective than that.
    """
    state = method.start(problem)
    best = Solution(*(part.clone() for part in method.assess(problem, state)))
    active = torch.arange(len(tolerance), device=tolerance.device)
    for _ in range(min(steps or MAX_ITERATIONS, MAX_ITERATIONS)):
        stop_if_abandoned()
        unfinished = (best.objective - best.lower > tolerance)[active]
        if not unfinished.any():
            break
        if not unfinished.all():
            keep = unfinished.nonzero()[:, 0]
            active, problem = active[keep], problem.select(keep)
            state = type(state)(*(part[keep] for part in state))
        state = method.step(problem, state)
        _keep_best(best, active, method.assess(problem, state))
    return best


def _keep_best(best: Solution, active: Tensor, new: Solution) -> None:
    better = new.objective <= best.objective[active]
    best.weights[active[better]] = new.weights[better]
    best.objective[active[better]] = new.objective[better]
    best.lower[active] = best.lower[active].fmax(new.lower)
