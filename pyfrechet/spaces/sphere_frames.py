"""Orthonormal frames on the unit sphere, which turn tangent vectors into coordinates and back."""

from typing import Protocol

import numpy as np

from ..numerics.arrays import Array


class Frame(Protocol):
    @property
    def labels(self) -> list[str] | range: ...

    def coords(self, vectors: Array) -> Array: ...

    def vectors(self, coords: Array) -> Array: ...


class Compass:
    """Anticlockwise on the circle; east and north on the globe, and at a pole as on meridian 0."""

    def __init__(self, base: Array) -> None:
        radius = np.hypot(base[0], base[1])
        cos, sin = base[:2] / radius if radius else (1.0, 0.0)
        if len(base) == 2:
            self.labels, self._axes = ["angle"], np.array([[-sin, cos]])
        else:
            self.labels = ["east", "north"]
            self._axes = np.array([[-sin, cos, 0], [-base[2] * cos, -base[2] * sin, radius]])

    def coords(self, vectors: Array) -> Array:
        return vectors @ self._axes.T

    def vectors(self, coords: Array) -> Array:
        return coords @ self._axes


class Reflected:
    """Axes 1, 2, ..., carried in parallel to the base from the nearer end of axis 0.

    That is a Householder reflection, so no d by d matrix is needed.
    """

    def __init__(self, base: Array) -> None:
        self.labels = range(1, len(base))
        self._sign = -1.0 if base[0] < 0 else 1.0
        self._rest, self._shares = base[1:], base[1:] / (1 + abs(base[0]))

    def coords(self, vectors: Array) -> Array:
        return vectors[..., 1:] - self._sign * vectors[..., :1] * self._shares

    def vectors(self, coords: Array) -> Array:
        along = (coords @ self._rest)[..., None]
        return np.concatenate([-self._sign * along, coords - along * self._shares], axis=-1)
