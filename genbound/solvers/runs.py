"""The run of consecutive sorted points with the largest total weight, in O(n) after the sort.

It ends where the total so far stands highest above its lowest earlier value.
"""

from typing import NamedTuple

import numpy as np

from genbound.arrays import Array
from genbound.portable import minimum
from genbound.solvers.compiled import kernel, over_trials
from genbound.solvers.lanes import load, spread, store
from genbound.solvers.products import LANES


class Cuts(NamedTuple):
    """The points' `order` (rows, n), and where among them (rows, n + 1) a run may start or stop."""

    order: Array
    may_start: Array
    may_stop: Array


class Runs(NamedTuple):
    """Arrays (rows,). A run holds the sorted points from `start` up to, but not, `stop`."""

    total: Array
    start: Array
    stop: Array


def best_runs(cuts: Cuts, weights: Array) -> Runs:
    """Consecutive rows share a trial's `weights` (trials, n), in groups of rows/trials."""
    rows = len(cuts.order)
    runs = Runs(np.full(rows, -np.inf), np.zeros(rows, int), np.zeros(rows, int))
    trials = np.arange(rows) * len(weights) // rows
    over_trials(_find_runs, [trials, *cuts, *runs], np.ascontiguousarray(weights))
    return runs


def best_totals(cuts: Cuts, weights: Array) -> Array:
    """Only the totals (rows, k), for `weights` (n, k) that all rows share: a lane for each."""
    n, count = weights.shape
    blocks = np.pad(weights, ((0, 0), (0, -count % LANES))).reshape(n, -1, LANES).swapaxes(0, 1)
    totals = np.empty((len(cuts.order), len(blocks) * LANES))
    over_trials(_find_totals, [*cuts, totals], np.ascontiguousarray(blocks, float))
    return totals[:, :count]


@kernel
def _find_runs(
    trials: Array,
    order: Array,
    may_start: Array,
    may_stop: Array,
    total: Array,
    start: Array,
    stop: Array,
    weights: Array,
) -> None:
    n = order.shape[1]
    for row in range(len(order)):
        prefix, lowest, lowest_at = 0.0, np.inf, 0
        for cut in range(n + 1):
            if may_start[row, cut] and prefix < lowest:
                lowest, lowest_at = prefix, cut
            if may_stop[row, cut] and prefix - lowest > total[row]:
                total[row], start[row], stop[row] = prefix - lowest, lowest_at, cut
            if cut < n:
                prefix += weights[trials[row], order[row, cut]]


@kernel
def _find_totals(
    order: Array, may_start: Array, may_stop: Array, totals: Array, blocks: Array
) -> None:
    n = order.shape[1]
    for block in range(len(blocks)):
        for row in range(len(order)):
            prefix, lowest, fall = spread(0.0), spread(np.inf), spread(np.inf)
            for cut in range(n + 1):
                if may_start[row, cut]:
                    lowest = minimum(prefix, lowest)
                if may_stop[row, cut]:
                    fall = minimum(lowest - prefix, fall)
                if cut < n:
                    prefix += load(blocks, (block, order[row, cut], 0))
            store(totals, (row, block * LANES), 0 - fall)


def cuts_between(ordered: Array) -> Array:
    """Where sorted values (trials, n) can be parted: (trials, n + 1). Ties stay together."""
    return np.pad(ordered[:, 1:] > ordered[:, :-1], ((0, 0), (1, 1)), constant_values=True)


def only_at(cut: int, like: Array) -> Array:
    mask = np.zeros_like(like)
    mask[:, cut] = True
    return mask
