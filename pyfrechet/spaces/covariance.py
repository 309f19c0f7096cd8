"""Covariance matrices under five flat metrics."""

import numpy as np

from ..numerics.arrays import Array
from ..numerics.nearest_correlation import Power
from ..numerics.symmetric import (
    cholesky,
    compose,
    decompose,
    diagonals,
    frobenius_weights,
    is_definite,
    map_eigenvalues,
    pack,
    triangle,
    unpack,
)
from .base import FlatSpace


class PowerMetric(FlatSpace):
    """The coordinates are the upper triangle of A ** alpha / alpha, or of log A.

    ``alpha=1`` is the Frobenius metric and ``alpha=0`` the log-Euclidean one.
    """

    def __init__(self, size: int, alpha: float = 1.0) -> None:
        self.size = size
        self.alpha = alpha
        self.entries = triangle(size)
        self.allows_singular = alpha > 0
        self._power = Power(alpha)

    @property
    def metric(self) -> str:
        return {0.0: "log-Euclidean", 1.0: "Frobenius"}.get(self.alpha, f"power {self.alpha:.10g}")

    @property
    def coord_weights(self) -> Array:
        return frobenius_weights(self.size)

    def to_coords(self, points: Array) -> Array:
        if self.alpha == 1:
            return pack(points)
        values, vectors = decompose(points)
        if not self.alpha and (graded := values[..., 0] < 1e-8 * values[..., -1]).any():
            # A factor's singular values keep the digits that small eigenvalues lose.
            vectors[graded], roots, _ = np.linalg.svd(cholesky(points[graded]))
            values[graded] = roots**2
        return pack(compose(self._power.forward(values), vectors))

    def from_coords(self, coords: Array) -> Array:
        matrices = unpack(coords, self.size)
        if self.alpha == 1:
            return matrices
        if not self.alpha:
            _refuse_overflow(coords)
        return map_eigenvalues(matrices, self._power.backward)

    def project(self, coords: Array) -> Array:
        if not self.alpha:
            return coords
        matrices, out = unpack(coords, self.size), coords.copy()
        # A variable that never varies makes a matrix singular, and leaves it valid.
        diagonals(matrices)[:] += ~matrices.any(axis=-1)
        if (outside := ~is_definite(matrices, -1e-13)).any():
            invalid = unpack(coords[outside], self.size)
            out[outside] = pack(map_eigenvalues(invalid, lambda values: values.clip(0)))
        return out

    def nearest_points(self, coords: Array) -> Array:
        # Undoing a power clips the eigenvalues anyway.
        return self.from_coords(self.project(coords) if self.alpha == 1 else coords)


class CholeskyMetric(FlatSpace):
    """The coordinates are the Cholesky factor, with the logarithm of its diagonal if ``log``."""

    def __init__(self, size: int, log: bool = False) -> None:
        self.size = size
        self.log = log
        self.allows_singular = not log
        self.entries = triangle(size)
        self._diagonal = np.equal(*self.entries)

    @property
    def metric(self) -> str:
        return "log-Cholesky" if self.log else "Cholesky"

    def to_coords(self, points: Array) -> Array:
        coords = pack(cholesky(points).mT)
        if self.log:
            coords[..., self._diagonal] = np.log(coords[..., self._diagonal].clip(1e-150))
        return coords

    def from_coords(self, coords: Array) -> Array:
        upper = np.triu(unpack(coords, self.size))
        if self.log:
            _refuse_overflow(2 * diagonals(upper))
            diagonals(upper)[:] = np.exp(diagonals(upper))
        return upper.mT @ upper

    def project(self, coords: Array) -> Array:
        return coords if self.log else np.maximum(coords, np.where(self._diagonal, 0, -np.inf))


def _refuse_overflow(logarithms: Array) -> None:
    if np.abs(logarithms).max(initial=0) > 300:
        raise ValueError(
            "A fitted variance is beyond exp(±300): this prediction lies too far outside the data."
        )
