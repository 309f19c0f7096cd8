import numpy as np
import pytest
from scipy.spatial.distance import cdist

from pyfrechet.numerics.eigen import inner_products, leading_eigenpairs


@pytest.mark.parametrize("order", [12, 100, 520])
@pytest.mark.parametrize("planted", [[5, 2], [3, 3, 3, 1, -9, 0.5]])
def test_every_solver_finds_planted_eigenvalues(order, planted):
    basis = np.linalg.qr(np.random.default_rng(0).standard_normal((order, len(planted))))[0]
    matrix = basis * planted @ basis.T
    values, vectors = leading_eigenpairs(matrix, 6)
    np.testing.assert_allclose(values, np.sort(np.pad(planted, (0, 6)))[::-1][:6], atol=1e-12)
    np.testing.assert_allclose(matrix @ vectors, vectors * values, atol=1e-12)


def test_inner_products_are_those_of_the_centred_points():
    points = np.random.default_rng(0).random((9, 3))
    centred = points - points.mean(axis=0)
    np.testing.assert_allclose(inner_products(cdist(points, points)), centred @ centred.T)


@pytest.mark.parametrize("count", [2, 3, 4, 6])
def test_no_copy_of_a_repeated_eigenvalue_is_skipped(count):
    cube = np.indices((8, 8, 8)).reshape(3, -1).T
    matrix = inner_products(cdist(cube, cube) ** 0.5)
    expected = np.linalg.eigvalsh(matrix)[::-1][:count]
    np.testing.assert_allclose(leading_eigenpairs(matrix, count)[0], expected)
