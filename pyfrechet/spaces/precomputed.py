"""Units that are known only by their distances."""

import numpy as np

from ..numerics.arrays import Array, frozen
from .base import Metric


class Precomputed(Metric):
    """A point is a position in a matrix of distances."""

    def __init__(self, matrix: Array) -> None:
        self.matrix = frozen(matrix)

    @property
    def metric(self) -> str:
        return "precomputed"

    def distance(self, a: Array, b: Array) -> Array:
        return self.matrix[a.astype(int), b.astype(int)]

    def _pairwise(self, a: Array, b: Array | None) -> Array:
        other = a if b is None else b
        return self.matrix[np.ix_(a.astype(int), other.astype(int))]
