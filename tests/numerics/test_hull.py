import numpy as np
import pytest

from pyfrechet.numerics.hull import in_hull


@pytest.mark.parametrize("dimension", [1, 2, 5, 7])
def test_the_simplex(dimension):
    corners = np.vstack([np.zeros(dimension), np.eye(dimension)])
    points = np.random.default_rng(0).uniform(-0.1, 2, (200, dimension)) / dimension
    inside = (points >= 0).all(axis=1) & (points.sum(axis=1) <= 1)
    assert 0.2 < inside.mean() < 0.8
    assert (in_hull(points, corners) == inside).all()
    assert in_hull(corners, corners).all()
