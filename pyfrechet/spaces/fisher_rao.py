"""Densities under the Fisher–Rao metric: their roots lie on a sphere."""

import numpy as np

from ..numerics.arrays import Array, frozen
from ..numerics.quadrature import trapezoid_weights
from .base import Labels, RiemannianSpace
from .sphere import Sphere


class FisherRao(RiemannianSpace):
    """A point is a density at the nodes of ``grid`` or, if ``binned``, between them.

    The distance is the arc cosine of the integral of the root of the densities' product.
    A tangent has one coordinate for each cell but the first: the change in the root of its
    mass, once the first cell's change is shared out among the others.
    """

    def __init__(self, grid: Array, binned: bool) -> None:
        self.grid = frozen(grid)
        self.binned = binned
        self._widths = np.diff(grid) if binned else trapezoid_weights(grid)
        self._sphere = Sphere(nonnegative=True)

    @property
    def metric(self) -> str:
        return "Fisher-Rao"

    def _roots(self, densities: Array) -> Array:
        return np.sqrt(densities * self._widths)

    def distance(self, a: Array, b: Array) -> Array:
        return self._sphere.distance(self._roots(a), self._roots(b))

    def mean(self, points: Array, weights: Array) -> Array:
        return self._sphere.mean(self._roots(points), weights) ** 2 / self._widths

    def log(self, base: Array, points: Array) -> Array:
        return self._sphere.log(self._roots(base), self._roots(points))

    def exp(self, base: Array, tangents: Array) -> Array:
        """The densities reached, or the nearest ones if a root would be negative."""
        return self._sphere.exp(self._roots(base), tangents) ** 2 / self._widths

    def tangent_labels(self, base: Array) -> Labels:
        """The nodes, or the bins' centres, without the first."""
        centres = (self.grid[1:] + self.grid[:-1]) / 2 if self.binned else self.grid
        return centres[1:]

    def transport(self, start: Array, end: Array, tangents: Array) -> Array:
        return self._sphere.transport(self._roots(start), self._roots(end), tangents)

    def hessian(self, base: Array, points: Array, weights: Array | None = None) -> Array:
        return self._sphere.hessian(self._roots(base), self._roots(points), weights)

    def residuals(self, bases: Array, points: Array, origin: Array) -> Array:
        return self._sphere.residuals(self._roots(bases), self._roots(points), self._roots(origin))

    def _pairwise(self, a: Array, b: Array | None) -> Array:
        return self._sphere.pairwise(self._roots(a), None if b is None else self._roots(b))
