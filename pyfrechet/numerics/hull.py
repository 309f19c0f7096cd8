"""Whether points lie in the convex hull of others."""

import numpy as np

from .arrays import Array, row_blocks
from .nonnegative import nonnegative_least_squares

# Beyond this dimension a hull has too many facets to list.
_MAX_FACET_DIMENSION = 5
# In standard deviations: a point of the cloud stays inside after rounding.
_TOLERANCE = 1e-8


def in_hull(points: Array, cloud: Array) -> Array:
    """A mask of the ``points`` in the hull of ``cloud``, which must have full rank."""
    centre, spread = cloud.mean(axis=0), cloud.std(axis=0)
    points, cloud = (points - centre) / spread, (cloud - centre) / spread
    inside = ((points >= cloud.min(0) - _TOLERANCE) & (points <= cloud.max(0) + _TOLERANCE)).all(1)
    if cloud.shape[1] > _MAX_FACET_DIMENSION:
        corners = np.vstack([cloud.T, np.ones(len(cloud))])
        gaps = [nonnegative_least_squares(corners, np.append(x, 1))[1] for x in points[inside]]
        inside[inside] = np.less_equal(gaps, _TOLERANCE)
    elif cloud.shape[1] > 1:
        from scipy.spatial import ConvexHull

        facets = ConvexHull(cloud).equations.T
        for rows in row_blocks(len(points), facets.shape[1]):
            inside[rows] &= (points[rows] @ facets[:-1] + facets[-1] <= _TOLERANCE).all(axis=1)
    return inside
