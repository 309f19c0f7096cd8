import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

from pyfrechet.numerics.geodesics import graph_distances


@pytest.mark.parametrize("dimension", [1, 2, 6])
def test_paths_equal_scipys(dimension):
    points = np.random.default_rng(dimension).random((150, dimension))
    direct = cdist(points, points)
    linked = direct <= np.sort(direct, axis=1)[:, [12]]
    paths, parts = graph_distances(direct, 12)
    assert not parts.any()
    np.testing.assert_allclose(paths, shortest_path(direct * linked, directed=False), atol=1e-13)


def test_parts_are_joined_by_their_shortest_links_and_duplicates_stay_at_zero():
    line = np.array([20, 0, 0, 0, 10, 1, 11, 21.5, 12, 22.0])
    direct = np.abs(line[:, None] - line)
    paths, parts = graph_distances(direct, 2)
    assert parts.max() == 2
    np.testing.assert_allclose(paths, direct)


def test_tied_neighbours_do_not_depend_on_the_order():
    grid = np.indices((6, 6)).reshape(2, -1).T / 10
    order = np.random.default_rng(0).permutation(36)
    paths, _ = graph_distances(cdist(grid, grid), 3)
    shuffled, _ = graph_distances(cdist(grid[order], grid[order]), 3)
    np.testing.assert_allclose(shuffled, paths[np.ix_(order, order)])
