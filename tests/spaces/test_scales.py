"""Matrices are right on the scale of each variable, however far apart or small those are."""

from decimal import Decimal, localcontext

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pyfrechet as pf
from pyfrechet.numerics import jacobi
from pyfrechet.numerics.symmetric import diagonals, unpack

from .examples import seeded, signed_weights

METRICS = [
    ("frobenius", None),
    ("power", 0.25),
    ("power", 0.5),
    ("power", 0.9),
    ("log_euclidean", None),
    ("cholesky", None),
    ("log_cholesky", None),
]
EVEN = np.full((3, 3), 0.5) + np.eye(3) / 2


def assert_close_as_correlations(found, truth, tolerance):
    sds = np.sqrt(diagonals(truth))
    assert_allclose((found - truth) / sds[..., None] / sds[..., None, :], 0, atol=tolerance)


def graded(rng, n, size, orders, draws=30):
    vectors = rng.normal(size=(n, size, draws)) + rng.normal(size=(n, 1, draws))
    vectors *= 10 ** rng.uniform(-orders, 0, (size, 1))
    return vectors @ vectors.mT / draws


def exact_point(coords, size, alpha):
    """exp(X) or (alpha X) ** (1 / alpha) in 200 digits, by products alone."""
    with localcontext(prec=200):
        matrix = np.vectorize(Decimal)(unpack(coords, size))
        if alpha:
            return np.linalg.matrix_power(Decimal(alpha) * matrix, round(1 / alpha)).astype(float)
        small = matrix / 2**200
        series = np.eye(size, dtype=object) + small + small @ small / 2
        return np.linalg.matrix_power(series, 2**200).astype(float)


@pytest.mark.parametrize(("metric", "alpha"), METRICS)
@pytest.mark.parametrize("sds", [(1e-13, 1e-13, 1e-5), (1e-5, 1e-13, 1e-9), (1, 1e12, 1e-12)])
def test_copies_of_a_graded_matrix_are_their_own_mean(metric, alpha, sds):
    matrix = EVEN * np.outer(sds, sds)
    mean = pf.frechet_mean(pf.Covariances([matrix, matrix], metric, alpha=alpha))
    assert_allclose(mean.to_numpy()[0], matrix, rtol=1e-11)


@pytest.mark.parametrize("alpha", [0, 0.25, 0.5])
@pytest.mark.parametrize("orders", [2, 4, 8, 20])
@seeded(3)
def test_graded_means_equal_those_in_200_digits(alpha, orders, seed):
    rng = np.random.default_rng(seed)
    sample = pf.Covariances(graded(rng, 3, 5, orders), "power", alpha=alpha)
    for coords, point in zip(sample.coords, sample.points):
        assert_close_as_correlations(exact_point(coords, 5, alpha), point, 1e-9)
    (weights,) = signed_weights(rng, 1, 3, 0.1)
    truth = exact_point(weights @ sample.coords, 5, alpha)
    assert_close_as_correlations(sample.space.mean(sample.points, weights), truth, 1e-9)


@pytest.mark.parametrize("alpha", [0.25, 0.5, 1])
@seeded(5)
def test_singular_graded_matrices_survive(alpha, seed):
    points = graded(np.random.default_rng(seed), 3, 6, 12, draws=3)
    sample = pf.Covariances(points, "power", alpha=alpha)
    assert_close_as_correlations(sample.space.mean(sample.points, np.eye(3)), points, 1e-9)


def test_a_projection_keeps_the_small_variables():
    # Beside a variance so much larger, only what it leaves unexplained is projected.
    small, links = np.array([[1.0, 2], [2, 1]]), np.array([0.5, -0.25])
    target = np.block([[small + np.outer(links, links), links[:, None]], [links, 1]])
    truth = target + np.pad(np.full((2, 2), 1.5) - small, (0, 1))
    order, scale = np.ix_([0, 2, 1], [0, 2, 1]), np.outer(*2 * [[1e-13, 1e-5, 1e-13]])
    space = pf.spaces.PowerMetric(3)
    found = space.nearest_points(space.to_coords((target[order] * scale)[None]))
    assert_allclose(found[0] / scale, truth[order], rtol=1e-12)


@pytest.mark.parametrize("alpha", [1.5, 2, 3])
def test_a_power_that_loses_a_variance_is_refused(alpha):
    refused = []
    for ratio in np.logspace(0, 16, 33):
        matrix = EVEN * np.outer([1, 1, ratio], [1, 1, ratio])
        try:
            mean = pf.frechet_mean(pf.Covariances([matrix, matrix], "power", alpha=alpha))
        except ValueError as error:
            assert "like scales" in str(error)
            refused.append(ratio)
        else:
            assert_allclose(mean.to_numpy()[0], matrix, rtol=1e-3)
    assert min(refused) > 100


@pytest.mark.parametrize(("metric", "alpha"), [*METRICS, ("power", 2)])
def test_eeg_covariances_give_the_same_fit_in_any_unit(metric, alpha, real_table):
    table = real_table("eeg_covariances.csv.gz")[:24]
    i, j = np.tril_indices(32)
    points = np.zeros((len(table), 32, 32))
    points[:, i, j] = points[:, j, i] = table.filter(regex=r"^c\d").to_numpy()
    visual = table["stimulus"].str.endswith("V").to_numpy(float)
    tiny, plain = (
        pf.GlobalFrechet(pf.Covariances(unit * points, metric, alpha=alpha), visual).fit()
        for unit in (1, 1e26)
    )
    assert_close_as_correlations(1e26 * tiny.predict([1]).points, plain.predict([1]).points, 1e-9)
    if metric != "log_cholesky":  # whose coordinates mix logarithms with the data's unit
        assert_allclose(tiny.rsquared, plain.rsquared)


def test_rotations_that_do_not_converge_are_an_error(monkeypatch):
    assert_allclose(jacobi.jacobi_eigh(EVEN[None])[0], [[0.5, 0.5, 2]])
    monkeypatch.setattr(jacobi, "_MAX_SWEEPS", 1)
    with pytest.raises(pf.ConvergenceError, match="eigenvalues"):
        jacobi.jacobi_eigh(graded(np.random.default_rng(0), 1, 5, 1))
