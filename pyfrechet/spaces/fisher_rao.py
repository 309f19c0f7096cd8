"""Densities under the Fisher–Rao metric: their roots lie on a sphere."""

import numpy as np

from ..numerics.arrays import Array, frozen
from ..numerics.quadrature import trapezoid_weights
from .base import Space
from .sphere import Sphere


class FisherRao(Space):
    """A point is a density at the nodes of ``grid`` or, if ``binned``, between them.

    The distance is the arc cosine of the integral of the root of the densities' product.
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

    def _pairwise(self, a: Array, b: Array | None) -> Array:
        return self._sphere.pairwise(self._roots(a), None if b is None else self._roots(b))
