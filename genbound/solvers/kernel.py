"""ERM over a kernel's functions Σ c_i k(x_i, ·), from the Gram matrices (trials, n, n)."""

from dataclasses import replace

import torch
from torch import Tensor

from genbound.losses import KinkedLoss
from genbound.solvers.coordinate import ascend
from genbound.solvers.interior_point import INTERIOR_POINT
from genbound.solvers.linear import aimed_gap
from genbound.solvers.problem import Problem, Result, certified, minimise
from genbound.solvers.regions import Ball, Penalty, dot, shrinkage


def minimise_kernel_risk(
    gram: Tensor, y: Tensor, loss: KinkedLoss, region: Ball | Penalty
) -> tuple[Result, Tensor]:
    """A result whose weights are the coefficients c, and the norms (trials,) of the functions."""
    problem = Problem(gram, y, loss, region)  # Its scores are Gc; its Ω must be given ‖f‖.
    tolerance, aim = problem.tolerance, aimed_gap(problem)
    on_cpu = ascend(gram.cpu(), y.cpu(), loss, region, aim.cpu(), is_gram=True)
    slopes, factor = (part.to(y.device) for part in on_cpu)
    lower = -(slopes * y).mean(-1) - region.conjugate(_norm(gram, slopes) / y.shape[1])
    c, norm, objective = _feasible(problem, factor[:, None] * slopes)
    slow = ~(objective - lower.clamp_(min=0) + 100 * _rounding(gram, c) <= aim)
    if slow.any():
        rest = problem.select(slow)
        coefficients, lower[slow] = _through_features(rest, aim[slow])
        c[slow], norm[slow], objective[slow] = _feasible(rest, coefficients)
    return certified(c, objective, lower - _rounding(gram, c), tolerance), norm


def _rounding(gram: Tensor, c: Tensor) -> Tensor:
    """About how far rounding may move a score (trials,): large coefficients cancel."""
    return 4e-16 * c.abs().sum(-1) * gram.diagonal(0, 1, 2).amax(-1)


def _norm(gram: Tensor, c: Tensor) -> Tensor:
    """sqrt(cᵀGc) (trials, 1), with room for the rounding of its terms."""
    terms = dot(c.abs(), gram.diagonal(0, 1, 2).sqrt()) ** 2
    return (dot((c[:, None] @ gram)[:, 0], c).clamp(min=0) + 2e-15 * terms).sqrt()[:, None]


def _feasible(
    problem: Problem[KinkedLoss, Ball | Penalty], c: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The coefficients moved into the class, with their norm and objective; 0 if that is better."""
    norm = _norm(problem.columns, c)
    scale = shrinkage(norm, problem.region.radius) if isinstance(problem.region, Ball) else 1
    c, norm = c * scale, norm * scale
    objective = problem.risk(problem.scores(c)) + problem.region.value(norm)
    at_zero = problem.at_zero
    keep = objective <= at_zero
    return c.where(keep[:, None], 0), norm[:, 0].where(keep, 0), objective.where(keep, at_zero)


def _through_features(
    problem: Problem[KinkedLoss, Ball | Penalty], tolerance: Tensor
) -> tuple[Tensor, Tensor]:
    """Solve on the Gram matrix's eigenvectors. Eigenvalues within its rounding error count as 0."""
    values, vectors = torch.linalg.eigh(problem.columns)
    is_kept = values > 2e-15 * values[:, -1:]
    rank = int(is_kept.sum(-1).max())
    roots, vectors = values.where(is_kept, 0).sqrt()[:, -rank:], vectors[..., -rank:]
    features = (vectors * roots[:, None]).mT.contiguous()
    w, _, lower = minimise(replace(problem, columns=features), INTERIOR_POINT, tolerance / 2)
    return (vectors @ (w / roots).where(roots > 0, 0)[..., None])[..., 0], lower
