"""The matrix spaces against closed forms and independent solvers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, optimize

import pyfrechet as pf
from pyfrechet.numerics.symmetric import unit_diagonal
from pyfrechet.spaces.network import AdjacencyMetric, LaplacianMetric, laplacians

from .examples import scatter_matrices, seeded

I2 = np.eye(2)


def mean_of(matrices, metric="frobenius", alpha=None, weights=None, kind=pf.Covariances):
    return pf.frechet_mean(kind(matrices, metric, alpha=alpha), weights).to_numpy()[0]


def log_cholesky(matrix):
    factor = np.linalg.cholesky(matrix)
    return np.tril(factor, -1) + np.diag(np.log(np.diag(factor)))


@pytest.mark.parametrize(
    ("metric", "alpha", "chart"),
    [
        ("frobenius", None, np.asarray),
        ("power", 0.5, lambda a: 2 * linalg.sqrtm(a)),
        ("power", 3, lambda a: a @ a @ a / 3),
        ("power", 0, linalg.logm),
        ("log_euclidean", None, linalg.logm),
        ("cholesky", None, np.linalg.cholesky),
        ("log_cholesky", None, log_cholesky),
    ],
)
def test_distances_and_means_follow_their_definitions(metric, alpha, chart):
    a, b = both = scatter_matrices(np.random.default_rng(0), np.array([0.0, 1.0]))
    distance = pf.pairwise_distances(pf.Covariances(both, metric, alpha=alpha)).iloc[0, 1]
    assert_allclose(distance, np.linalg.norm(chart(a) - chart(b)))
    assert_allclose(chart(mean_of(both, metric, alpha, [1, 3])), (chart(a) + 3 * chart(b)) / 4)


@pytest.mark.parametrize(
    ("metric", "first"), [("log_euclidean", np.e), ("log_cholesky", np.e), ("frobenius", 4.194528)]
)
def test_only_the_frobenius_mean_is_arithmetic(metric, first):
    assert_allclose(mean_of([np.diag([np.e**2, 1]), I2], metric), np.diag([first, 1]), rtol=1e-6)


@pytest.mark.parametrize(
    ("matrix", "metric", "alpha"),
    [
        (np.diag([4, 0.25]), "power", 0),
        (I2 / 2, "power", 0),
        (np.diag([200, 1]), "power", 3),
        (np.diag([1, 0]), "power", 3),
        (np.ones((2, 2)), "power", 0.5),
        (np.ones((2, 2)), "cholesky", None),
        (np.diag([0, 1]), "cholesky", None),
        (0 * I2, "frobenius", None),
        ([[1e8, 5e3], [5e3, 1]], "frobenius", None),
        ([[1e-6, 0.5], [0.5, 1e6]], "log_euclidean", None),
        ([[1e8, 5e3], [5e3, 1]], "power", 0.5),
        (np.diag([1e6, 1]), "power", 3),
        ([[2.25]], "log_cholesky", None),
    ],
)
def test_copies_of_an_awkward_matrix_are_their_own_mean(matrix, metric, alpha):
    assert_allclose(mean_of([matrix] * 3, metric, alpha), matrix, rtol=1e-9)


@pytest.mark.parametrize("alpha", [0.25, 3])
def test_roots_do_not_magnify_rounding_in_singular_matrices(alpha):
    for matrix in [[2, 0, 1], [0, 0, 0], [1, 0, 3]], np.outer([1, 2, 3], [1, 2, 3]) / 7:
        assert_allclose(mean_of([matrix] * 3, "power", alpha), matrix, atol=1e-13)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_extrapolation_stops_at_the_boundary(scale):
    x = np.array([1.0, 2, 3])
    fit = pf.GlobalFrechet(pf.Covariances(scale * x[:, None, None] * I2), x).fit()
    assert_allclose(fit.predict([3, -1]), [3 * scale * I2, 0 * I2])
    squares = pf.Covariances(scale * x[:, None, None] ** 2 * I2, "cholesky")
    assert_allclose(pf.LocalFrechet(squares, x, bandwidth=10).fit().predict([-2]), [0 * I2])


def test_an_overflowing_prediction_is_refused():
    fit = pf.GlobalFrechet(pf.Covariances([I2, 2 * I2, 4 * I2], "log_euclidean"), [0, 1, 2]).fit()
    with pytest.raises(ValueError, match="too far outside the data"):
        fit.predict([1e4])


@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.IterationLimitWarning")
@seeded(3)
def test_nearest_correlation_equals_statsmodels(seed):
    from statsmodels.stats.correlation_tools import corr_nearest

    vectors = np.random.default_rng(seed).normal(size=(2, 6, 7))
    a, b = both = unit_diagonal(vectors @ vectors.mT)
    found = mean_of(both, weights=[3, -2], kind=pf.Correlations)
    assert_allclose(found, corr_nearest(3 * a - 2 * b), atol=1e-9)


@pytest.mark.parametrize("alpha", [0, 0.5, 2])
@pytest.mark.parametrize("weights", [(1, 1, 1), (-1, 1, 2)])
def test_power_correlation_mean_is_the_minimiser(alpha, weights):
    def pairs(correlations):
        return pf.Correlations([[[1, r], [r, 1]] for r in correlations], "power", alpha=alpha)

    sample, grid = pairs([-0.9, 0.9, 0.5]), np.linspace(-1, 1, 2001)[1:-1]
    losses = np.array(weights) @ pf.pairwise_distances(sample, pairs(grid)).to_numpy() ** 2
    found = pf.frechet_mean(sample, weights).to_numpy()[0, 0, 1]
    assert abs(found - grid[losses.argmin()]) <= 1.01e-3


@pytest.mark.parametrize("ceiling", [np.inf, 0.7])
@seeded(10)
def test_laplacian_projection_equals_bounded_least_squares(ceiling, seed):
    space, target = LaplacianMetric(6, ceiling), 2 * np.random.default_rng(seed).normal(size=21)
    edges = space.to_coords(laplacians(AdjacencyMetric(6).from_coords(np.eye(15)))).T
    root = np.sqrt(space.coord_weights)
    best = optimize.lsq_linear(edges * root[:, None], target * root, (0, ceiling), "bvls").x
    assert_allclose(space.project(target), edges @ best, atol=1e-11)
    scaled = LaplacianMetric(6, 1e-12 * ceiling).project(1e-12 * target)
    assert_allclose(1e12 * scaled, edges @ best, atol=1e-11)
