"""The unit sphere in any dimension, with the great-circle distance."""

import warnings

import numpy as np

from ..numerics.arrays import Array, row_blocks
from ..numerics.distances import all_distances
from ..numerics.errors import NonUniqueMeanWarning
from ..numerics.sphere_mean import norms, sphere_means
from .base import Space


def _dot(a: Array, b: Array) -> Array:
    return np.sum(a * b, axis=-1, keepdims=True)


def angle(a: Array, b: Array) -> Array:
    """The angle between unit vectors, to full precision near 0 and near pi."""
    return 2 * np.arctan2(norms(a - b), norms(a + b))


def exp(base: Array, tangent: Array) -> Array:
    """The point reached from ``base`` along ``tangent``. Leading axes broadcast."""
    length = norms(tangent)[..., None]
    return np.cos(length) * base + np.sinc(length / np.pi) * tangent


def log(base: Array, point: Array) -> Array:
    """The tangent at ``base`` that leads to ``point``. Leading axes broadcast."""
    _refuse_antipodes(base, point)
    # Taking away the nearer of base and its antipode keeps the digits of a small gap.
    gap = point - np.where(_dot(base, point) < 0, -base, base)
    across = gap - _dot(gap, base) * base
    length = norms(across)
    return across * (angle(base, point) / np.where(length > 0, length, 1.0))[..., None]


def transport(start: Array, end: Array, tangent: Array) -> Array:
    """Carry ``tangent`` in parallel along the shortest arc. Leading axes broadcast."""
    _refuse_antipodes(start, end)
    middle = start + end
    return tangent - 2 * _dot(tangent, middle) / _dot(middle, middle) * middle


def from_latlon(lat: Array, lon: Array) -> Array:
    """Unit vectors from degrees."""
    lat, lon = np.broadcast_arrays(np.radians(lat), np.radians(lon))
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)


def to_latlon(points: Array) -> tuple[Array, Array]:
    x, y, z = np.moveaxis(points, -1, 0)
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def _refuse_antipodes(a: Array, b: Array) -> None:
    if (norms(a + b) < 1e-12).any():
        raise ValueError("Two points are antipodal, so no one shortest arc joins them.")


class Sphere(Space):
    """A point is a unit vector. With ``nonnegative``, means have no negative entry."""

    _bounds = ("nonnegative",)

    def __init__(self, nonnegative: bool = False) -> None:
        self.nonnegative = nonnegative

    @property
    def metric(self) -> str:
        return "geodesic"

    def distance(self, a: Array, b: Array) -> Array:
        return angle(a, b)

    def mean(self, points: Array, weights: Array) -> Array:
        rows = np.atleast_2d(weights)
        means, tied = np.empty((len(rows), points.shape[1])), np.zeros(len(rows), bool)
        for block in row_blocks(len(rows), max(points.shape), 1 << 16):
            means[block], tied[block] = sphere_means(points, rows[block], self.nonnegative)
        if tied.any():
            warnings.warn(
                "The Fréchet mean is not unique: the points are spread so evenly that several "
                "directions are equally central. One of them is returned.",
                NonUniqueMeanWarning,
                stacklevel=2,
            )
        return means[0] if np.ndim(weights) == 1 else means

    def _pairwise(self, a: Array, b: Array | None) -> Array:
        out, other = all_distances(a, b, 1.0), a if b is None else b
        for block in row_blocks(len(a), len(other), 1 << 16):
            chords = out[block]
            # The arc sine loses digits near the antipode.
            i, j = np.divmod(np.flatnonzero(chords > 1.9999), len(other))
            chords[i, j] = 0.0
            chords *= 0.5
            np.arcsin(chords, out=chords)
            chords *= 2
            chords[i, j] = angle(a[block][i], other[j])
        return out
