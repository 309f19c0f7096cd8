"""Local fits of a sample at any targets, in blocks."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ....numerics.arrays import Array, row_blocks
from ....numerics.errors import UndefinedError
from ....numerics.kernels import Kernel
from ....numerics.local_linear import local_weights
from ....numerics.panel_tree import PanelTree
from ....objects.sample import Sample
from ....spaces.base import FlatSpace, Space

MAX_PAIRS = 1_000_000_000
# A fit with a greater gain magnifies the noise of a few units.
STABLE_GAIN = 20
_BLOCK = 1 << 21
# Below this many pairs of a target and a unit, direct sums are as quick as the tree.
_TREE_PAIRS = 10_000_000


class InCoordinates(FlatSpace):
    """A flat space whose points are its coordinates, so that a search converts nothing."""

    def __init__(self, space: FlatSpace) -> None:
        self._space = space

    @property
    def coord_weights(self) -> Array | float:
        return self._space.coord_weights

    def to_coords(self, points: Array) -> Array:
        return points

    def from_coords(self, coords: Array) -> Array:
        return coords

    def project(self, coords: Array) -> Array:
        return self._space.project(coords)


def working_form(sample: Sample) -> tuple[Space, Array]:
    """The space and points with the same means and distances that are quickest to work in."""
    if sample.space.flat:
        return InCoordinates(sample.flat_space), sample.coords
    return sample.space, sample.points


def distinct_rows(matrix: Array) -> tuple[Array, Array, Array]:
    """The order that sorts the rows, where each distinct row starts in it, and each row's rank."""
    order = np.lexsort(matrix.T[::-1])
    new = np.append(True, np.diff(matrix[order], axis=0).any(axis=1))[: len(order)]
    ranks = np.empty(len(order), np.intp)
    ranks[order] = np.cumsum(new) - 1
    return order, np.flatnonzero(new), ranks


def usable(bandwidth: Array, matrix: Array) -> Array:
    """Beyond these bounds a bandwidth changes no fit, but would overflow or be rounded away."""
    spans = np.ptp(matrix, axis=0)
    return bandwidth.clip(1e-14 * spans, 1e8 * spans)


class Smoother:
    """A sample and its predictors, under one kernel and one bandwidth for each predictor."""

    def __init__(self, sample: Sample, matrix: Array, kernel: Kernel, bandwidth: Array) -> None:
        self.sample, self.kernel, self.bandwidth = sample, kernel, bandwidth
        self._origin = (matrix.min(axis=0) + matrix.max(axis=0)) / 2
        self._widths = usable(bandwidth, matrix)
        self.sources = self.scaled(matrix)

    def scaled(self, matrix: Array) -> Array:
        """Predictors, in bandwidths."""
        return ((matrix - self._origin) / self._widths).clip(-1e100, 1e100)

    @cached_property
    def _groups(self) -> tuple[Array, Array, Array]:
        return distinct_rows(self.sources)

    def weights(self, matrix: Array) -> tuple[Array, Array]:
        """Each unit's weight in the fit at each row of ``matrix``, and the fits' gains."""
        return local_weights(self.sources, self.scaled(matrix), self.kernel)

    def points(self, matrix: Array) -> tuple[Array, Array]:
        """The fitted points at the rows of ``matrix``, and their gains."""
        if self.sample.space.flat:
            coords, gains = self.coords(matrix)
            if not (np.isfinite(gains).all() and len(coords)):
                return self.sample.points[:0], gains
            return self.sample.flat_space.nearest_points(coords), gains
        targets, ranks = self._targets(matrix)
        order, space = self._groups[0], self.sample.space
        sources, points = self.sources[order], self.sample.points[order]
        fits, gains = np.zeros((len(targets), *points.shape[1:])), np.full(len(targets), np.inf)
        for rows, near in self._windows(sources, targets):
            weights, gains[rows] = local_weights(sources[near], targets[rows], self.kernel)
            if np.isfinite(gains[rows]).all():
                fits[rows] = space.mean(points[near], weights)
        return fits[ranks], gains[ranks]

    def coords(self, matrix: Array) -> tuple[Array, Array]:
        """In a flat space, the fits before their projection, and their gains."""
        (targets, ranks), (order, starts, _) = self._targets(matrix), self._groups
        sources, counts = self.sources[order[starts]], np.diff(starts, append=len(order))
        # A far origin would leak into the fits through the rounding of the weights.
        sums, origin = self.sample.coords[order], self.sample.coords[order[0]]
        sums -= origin
        sums = sums if len(starts) == len(order) else np.add.reduceat(sums, starts)
        if sources.shape[1] == 1 and len(sources) * len(targets) > _TREE_PAIRS:
            fits, gains = PanelTree(sources[:, 0], counts, sums, self.kernel).fit(targets[:, 0])
        else:
            fits, gains = np.zeros((len(targets), sums.shape[1])), np.full(len(targets), np.inf)
            for rows, near in self._windows(sources, targets):
                weights, gains[rows] = local_weights(
                    sources[near], targets[rows], self.kernel, counts[near]
                )
                fits[rows] = weights @ sums[near]
        del sums
        fits += origin
        return fits[ranks], gains[ranks]

    def _targets(self, matrix: Array) -> tuple[Array, Array]:
        order, starts, ranks = distinct_rows(matrix)
        return self.scaled(matrix[order[starts]]), ranks

    def _windows(self, sources: Array, targets: Array) -> list[tuple[slice, slice]]:
        """Blocks of sorted targets, each with the sorted sources within the kernel's reach."""
        reach = 1.001 * self.kernel.reach
        first, last = np.searchsorted(sources[:, 0], [targets[:, 0] - reach, targets[:, 0] + reach])
        if (pairs := (last - first).sum()) > MAX_PAIRS:
            raise UndefinedError(
                f"Local fits at {len(targets):,} points would weigh {pairs:,} pairs of a point and "
                f"a unit, and the limit is {MAX_PAIRS:,}. Predict on a grid of fewer points."
            )
        blocks = row_blocks(len(targets), len(sources), _BLOCK)
        return [(rows, slice(first[rows.start], last[rows.stop - 1])) for rows in blocks]
