"""The interface that every estimator is written against."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from ..numerics.arrays import Array, row_blocks
from ..numerics.distances import all_distances, paired_squared_distances
from .equality import attributes, equal

# 20,000 squared distances take 3.2 GB.
MAX_PAIRS = 20_000**2


class Metric(ABC):
    """A way to measure distances, and no more.

    Subclass it with ``distance``, and wrap points in :class:`Objects`. In every array of
    points the first axis runs over objects and the rest is one point.
    """

    flat: ClassVar[bool] = False
    # Attributes that bound the means and leave the distances alone.
    _bounds: ClassVar[tuple[str, ...]] = ()

    @property
    def metric(self) -> str:
        """The name that summaries print."""
        return type(self).__name__

    @abstractmethod
    def distance(self, a: Array, b: Array) -> Array:
        """The n distances between matching points of two arrays of n points."""

    def same_as(self, other: object) -> bool:
        """Whether ``other`` measures the same distances: one type, and equal attributes."""
        if type(other) is not type(self):
            return False
        mine, theirs = attributes(self), attributes(other)
        for name in self._bounds:
            del mine[name], theirs[name]
        return equal(mine, theirs)

    def pairwise(self, a: Array, b: Array | None = None) -> Array:
        """The distance from each point of ``a`` to each point of ``b``, or of ``a``."""
        pairs = len(a) * len(a if b is None else b)
        if pairs > MAX_PAIRS:
            raise ValueError(
                f"This needs {pairs:,} distances, and the limit is {MAX_PAIRS:,}. "
                "Work on a subsample, or on one block of rows at a time."
            )
        return self._pairwise(a, b)

    def _pairwise(self, a: Array, b: Array | None) -> Array:
        other = a if b is None else b
        out = np.zeros((len(a), len(other)))
        for i in range(len(a)):
            first = i + 1 if b is None else 0
            if len(rest := other[first:]):
                out[i, first:] = self.distance(np.broadcast_to(a[i], rest.shape), rest)
        return out + out.T if b is None else out


class Space(Metric):
    """A metric space with weighted means. Subclass it with ``distance`` and ``mean``."""

    @abstractmethod
    def mean(self, points: Array, weights: Array) -> Array:
        """The k minimisers of the weighted sum of squared distances to n points.

        ``weights`` is k by n. Each row sums to 1, and may hold negative numbers.
        """

    def factored_mean(self, points: Array, left: Array, right: Array) -> Array:
        """``mean(points, left @ right)`` without holding the product whole."""
        blocks = list(row_blocks(len(left), len(points)))
        means = [self.mean(points, left[rows] @ right) for rows in blocks]
        return np.concatenate(means) if means else points[:0]


class FlatSpace(Space):
    """A convex set in a Hilbert space, once it is written in the right coordinates.

    Subclass it with ``to_coords`` and ``from_coords``. Add ``project`` if not every vector
    is a valid point, and ``coord_weights`` if the squared distance is a weighted sum of
    squares. Distances, means and all inference follow.
    """

    flat: ClassVar[bool] = True

    @abstractmethod
    def to_coords(self, points: Array) -> Array:
        """One row of m coordinates for each point."""

    @abstractmethod
    def from_coords(self, coords: Array) -> Array:
        """The points of valid rows of coordinates."""

    def project(self, coords: Array) -> Array:
        """The nearest valid row to each row, in the space's own norm."""
        return coords

    @property
    def coord_weights(self) -> Array | float:
        """Each coordinate's positive weight in the squared distance."""
        return 1.0

    @property
    def coord_labels(self) -> Sequence[Any] | Array | None:
        """Each coordinate's name in tables; by default its position."""
        return None

    def project_edges(self, edges: Array, used: Array) -> Array:
        """Tighten a band's edges at the coordinates ``used``, if projection preserves order."""
        return edges

    def project_in_place(self, coords: Array) -> Array:
        """``project``, free to overwrite its argument."""
        return self.project(coords)

    def nearest_points(self, coords: Array) -> Array:
        """The points nearest to any rows of coordinates, which may be overwritten."""
        return self.from_coords(self.project_in_place(coords))

    def distance(self, a: Array, b: Array) -> Array:
        coords = self.to_coords(a), self.to_coords(b)
        return np.sqrt(paired_squared_distances(*coords, self.coord_weights))

    def mean(self, points: Array, weights: Array) -> Array:
        coords = self.to_coords(points)
        # Weights sum to 1 only up to rounding, which a far origin would magnify.
        means = self.nearest_points(coords[0] + np.atleast_2d(weights) @ (coords - coords[0]))
        return means[0] if np.ndim(weights) == 1 else means

    def factored_mean(self, points: Array, left: Array, right: Array) -> Array:
        coords = self.to_coords(points)
        return self.nearest_points(coords[0] + left @ (right @ (coords - coords[0])))

    def _pairwise(self, a: Array, b: Array | None) -> Array:
        other = None if b is None else self.to_coords(b)
        return all_distances(self.to_coords(a), other, self.coord_weights)
