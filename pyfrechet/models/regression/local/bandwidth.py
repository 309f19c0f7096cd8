"""Choosing bandwidths by leave-one-out cross-validation."""

from __future__ import annotations

import warnings
from typing import NamedTuple

import numpy as np

from ....numerics.arrays import Array, row_blocks
from ....numerics.errors import NonUniqueMeanWarning, UndefinedError
from ....numerics.kernels import Kernel
from ....numerics.local_linear import local_weights
from ....numerics.parallel import run_tasks
from ....objects.sample import Sample
from .smoother import distinct_rows, usable, working_form

MAX_EXACT_UNITS = 2000
_CELL_SPLITS = 10
_SCORED_SHARE = 0.95
_GRID_STEP = 1.5
_WIDEST = 3.0  # ranges of a predictor; the fit is then as good as linear


class Score(NamedTuple):
    """The loss, and the criterion that is minimised: the loss with its variance counted twice.

    The plain loss is flat and noisy at small bandwidths, so now and then its minimum lies at
    one that is far too small. The fits' variance is their sum of squared weights.
    """

    loss: float
    criterion: float


class LeaveOneOut:
    """The mean squared distance from each unit to its fit from all the others.

    The most isolated twentieth of the units is not scored: leaving one of them out is an
    extrapolation, whose error would drown the rest. Beyond ``MAX_EXACT_UNITS``, neighbours
    are pooled into cells, and each unit is left out of its cell.
    """

    def __init__(self, sample: Sample, matrix: Array, kernel: Kernel) -> None:
        self.kernel, self.scale = kernel, matrix.std(axis=0)
        self.space, self.points = working_form(sample)
        self.x = matrix - (matrix.min(axis=0) + matrix.max(axis=0)) / 2
        self.pooled = len(matrix) > MAX_EXACT_UNITS
        self.counts, self._within = np.ones(len(matrix)), np.zeros(len(matrix))
        if self.pooled:
            self._pool(_cells(self.x / self.scale, np.arange(len(matrix)), _CELL_SPLITS))
        self.spacing = _spacing(self.x / self.scale)
        order, starts, ranks = distinct_rows(self.x)
        tied = np.add.reduceat(self.counts[order], starts)[ranks] > 1
        isolation = np.where(tied, 0.0, self.spacing)
        cut = np.quantile(isolation, _SCORED_SHARE, method="higher")
        self.scored = np.flatnonzero(isolation <= cut * (1 + 1e-6))
        self.n_scored = int(self.counts[self.scored].sum())

    def _pool(self, cells: list[Array]) -> None:
        means, self._within = np.empty((len(cells), *self.points.shape[1:])), np.empty(len(cells))
        for c, cell in enumerate(cells):
            members = self.points[cell]
            means[c] = self.space.mean(members, np.full((1, len(cell)), 1 / len(cell)))[0]
            self._within[c] = np.mean(self._errors(members, means[c]))
        self.x = np.array([self.x[c[0]] + np.mean(self.x[c] - self.x[c[0]], axis=0) for c in cells])
        self.points, self.counts = means, np.array([len(cell) for cell in cells], float)

    def _errors(self, points: Array, fits: Array) -> Array:
        return self.space.distance(points, np.broadcast_to(fits, points.shape)) ** 2

    def __call__(self, bandwidth: Array) -> Score:
        """Infinite if some scored unit cannot be predicted from the others."""
        x, total, variance = self.x / usable(bandwidth, self.x), 0.0, 0.0
        for block in row_blocks(len(self.scored), max(len(x), self.points[0].size), 1 << 20):
            own = self.scored[block]
            left_out = None if self.pooled else own
            weights, gains = local_weights(x, x[own], self.kernel, self.counts, left_out)
            others = 1 - weights[np.arange(len(own)), own]
            if np.isinf(gains).any() or np.abs(others).min() < 1e-7:
                return Score(np.inf, np.inf)
            shares = weights * self.counts if self.pooled else weights
            with warnings.catch_warnings(action="ignore", category=NonUniqueMeanWarning):
                fits = self.space.mean(self.points, shares)
            variance += self.counts[own] @ np.einsum("ij,ij->i", weights, shares).clip(max=1)
            errors = self._within[own] + self._errors(self.points[own], fits)
            total += self.counts[own] @ (errors / others**2)
        loss = total / self.n_scored
        return Score(loss, loss * (1 + variance / self.n_scored))

    def variance(self) -> float:
        """The scored units' mean squared distance to the Fréchet mean."""
        centre = self.space.mean(self.points, self.counts[None] / self.counts.sum())
        errors = self._within + self._errors(self.points, centre)
        return float(self.counts[self.scored] @ errors[self.scored] / self.n_scored)

    def limits(self) -> Array:
        """The least and the greatest bandwidth worth trying, one column a predictor."""
        if self.kernel.reach > 1:
            least = 0.4 * np.median(self.spacing) / self.x.shape[1]
        else:
            # No window should be empty at a unit nor, with one predictor, between units.
            least = self.spacing.max()
            if self.x.shape[1] == 1 and len(values := np.unique(self.x / self.scale)) > 2:
                least = max(least, np.max(values[2:] - values[:-2]) / 2)
            least *= 1.05
        lower = least * self.scale
        return np.array([lower, np.maximum(_WIDEST * np.ptp(self.x, axis=0), 2 * lower)])


def _cells(x: Array, members: Array, splits: int) -> list[Array]:
    """Split at the median of the most spread predictor, again and again. Ties stay together."""
    spread = np.ptp(x[members], axis=0)
    if not splits or not spread.any():
        return [members]
    values = x[members, np.argmax(spread > (1 - 1e-6) * spread.max())]
    middle = np.median(values)
    below = values <= middle if middle < values.max() else values < middle
    return _cells(x, members[below], splits - 1) + _cells(x, members[~below], splits - 1)


def _spacing(x: Array) -> Array:
    """From each row to the (p + 1)-th nearest distinct row, in the largest coordinate."""
    order, starts, ranks = distinct_rows(x)
    rows = x[order[starts]]
    rank, out = min(x.shape[1] + 1, len(rows) - 1), np.empty(len(rows))
    for block in row_blocks(len(rows), rows.size):
        gaps = np.max([np.abs(column[block, None] - column) for column in rows.T], axis=0)
        out[block] = np.partition(gaps, rank, axis=1)[:, rank]
    return out[ranks]


class Search(NamedTuple):
    bandwidth: Array
    tried: Array  # one row a candidate: its bandwidths, then its score
    limits: Array


def search(loss: LeaveOneOut, limits: Array, n_jobs: int | None) -> Search:
    """Scan a grid on which all bandwidths grow together, then tune each in finer steps."""
    low, high = np.log(limits)
    scores: dict[tuple[float, ...], Score] = {}
    # Losses that differ by rounding alone count as equal, and the wider bandwidth wins.
    rounding = 1e-14 * loss.variance()

    def best_of(candidates: Array) -> Array:
        fresh = list(dict.fromkeys(map(tuple, candidates)).keys() - scores.keys())
        found = run_tasks(loss, [place(x) for x in fresh], n_jobs, "Cross-validation")
        scores.update(zip(fresh, found))
        least = min(score.criterion for score in scores.values())
        good = [
            x for x, score in scores.items() if score.criterion <= least * (1 + 1e-9) + rounding
        ]
        return np.array(max(good, key=lambda x: (sum(x), x)))

    def place(steps: tuple[float, ...] | Array) -> Array:
        return np.exp(low + (high - low) * np.array(steps) / count).clip(*limits)

    count = max(4, int(np.max(high - low) / np.log(_GRID_STEP) + 0.999))
    axes = np.eye(len(low))
    at = best_of(np.arange(count + 1.0)[:, None] + 0 * low)
    if np.isinf(scores[tuple(at)].loss):
        raise UndefinedError(
            "No bandwidth lets each unit be predicted from the others: there are too few "
            "distinct values of the predictors, or bandwidth_range is too low. Give a bandwidth."
        )
    for step in (4, 2, 1, 0.5, 0.25) if len(low) > 1 else (0.5, 0.25):
        previous = np.full_like(at, np.nan)
        while not np.array_equal(at, previous):
            previous, at = at, best_of((at + step * np.vstack([axes, -axes])).clip(0, count))
    tried = np.array([[*place(x), *score] for x, score in sorted(scores.items())])
    return Search(place(at), tried, limits)
