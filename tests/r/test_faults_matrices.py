"""Inputs on which frechet 0.3.0 is wrong or fails: matrices, spheres and networks."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from pyfrechet import r

EYE, X = np.eye(2), np.linspace(0, 1, 11)
LOG = {"metric": "power", "alpha": 0}
NETWORKS = list(np.random.default_rng(0).normal(size=(20, 3, 3)))


def equator(angles):
    return np.column_stack([np.cos(angles), np.sin(angles), np.zeros(np.size(angles))])


def correlations(*values):
    return [np.array([[1, c], [c, 1]]) for c in values]


def test_sphere_fits_are_intrinsic():
    assert_allclose(r.GloSpheReg([-1, 1, 0], equator([0, 0, 1.5]), 0)["yout"], equator(0.5))
    fit = r.GloSpheReg(X, equator(2 * X), [0, 1, 1.5])
    assert_allclose(fit["yout"], equator([0, 2, 3]), atol=1e-8)
    fit = r.LocSpheReg(X, equator(2 * X), [0, 1], {"bw": 0.3})
    assert_allclose(fit["yout"], equator([0, 2]), atol=1e-8)


@pytest.mark.parametrize("matrix", [np.diag([4, 0.25]), EYE, EYE / 2])
def test_log_euclidean_fits_keep_small_eigenvalues(matrix):
    copies = [matrix] * 11
    for found in (
        r.CovFMean(copies, LOG),
        r.GloCovReg(X, M=copies, xout=0.5, optns=LOG),
        r.LocCovReg(X, M=copies, xout=0.5, optns=LOG),
    ):
        assert_allclose(found["Mout"][0], matrix, atol=1e-12)


def test_slopes_are_not_shrunk():
    assert_allclose(r.GloCovReg([1, 2, 3], M=[EYE, 2 * EYE, 3 * EYE], xout=3)["Mout"][0], 3 * EYE)
    x = np.arange(1.0, 6)
    assert_allclose(
        r.GloCovReg(x, np.column_stack([10 * x, -10 * x]), xout=3)["Mout"], 0, atol=1e-20
    )


def test_weights_are_as_given():
    assert_allclose(r.CovFMean([EYE, 5 * EYE], {"weights": [1, 0]})["Mout"][0], EYE)
    nearly_equal = {"weights": [1 / 3, 1 / 3, 1 - 2 / 3]}
    assert_allclose(r.CovFMean([EYE, 2 * EYE, 3 * EYE], nearly_equal)["Mout"][0], 2 * EYE)


def test_cross_validation_takes_a_wide_bandwidth_for_a_line():
    x = np.linspace(0, 1, 15)
    noisy = 0.2 + 0.4 * x + 0.05 * (-1) ** np.arange(15)
    assert r.LocCorReg(x, correlations(*noisy))["optns"]["bw"] > 0.5
    assert r.LocCovReg(x, np.column_stack([noisy, -noisy]), xout=0.5)["optns"]["bwMean"] > 0.5


@pytest.mark.parametrize(("phi", "scale"), [(2, 1), (-1, 1), (1, 1e-8)])
def test_the_integral_of_a_constant_matrix(phi, scale):
    matrix = scale * (EYE + 1)
    assert_allclose(r.CovFIntegral(phi + 0 * X, X, np.tile(matrix, (11, 1, 1)))["f"], matrix)


def test_ill_conditioned_matrices_are_kept():
    for matrix in np.diag([200.0, 1]), np.diag([1.0, 0]):
        mean = r.CovFMean([matrix] * 2, {"metric": "power", "alpha": 3})
        assert_allclose(mean["Mout"][0], matrix, atol=1e-12)
    graded = [np.array([[1e8, 5e3], [5e3, 1]])] * 11
    fit = r.GloCovReg(X, M=graded, xout=0.5, optns={"corrOut": True})
    assert_allclose(fit["Mout"], correlations(0.5))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: r.NetANOVA([EYE / 3] * 20, np.arange(20) % 2), "identical"),
        (lambda: r.NetANOVA([*NETWORKS[1:], np.nan * NETWORKS[0]], np.arange(20) % 2), "missing"),
        (lambda: r.NetANOVA(NETWORKS, np.arange(20) < 1), "at least 3"),
        (lambda: r.NetANOVA(NETWORKS, np.arange(20) < 2), "at least 3"),
        (lambda: r.NetCPD([EYE / 3] * 20), "identical"),
        (lambda: r.NetCPD([*NETWORKS[1:], np.nan * NETWORKS[0]]), "missing"),
        (lambda: r.NetCPD([NETWORKS[0]] * 10 + [NETWORKS[1]] * 10), "equally far"),
    ],
)
def test_an_undefined_statistic_is_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_a_sphere_on_two_predictors():
    fit = r.GloSpheReg(np.column_stack([X, X**2]), equator(X + X**2), [0.5, 0])
    assert_allclose(fit["yout"], equator(0.5), atol=1e-8)


def test_a_cholesky_factor_stops_at_zero():
    matrices, optns = [k**2 * EYE for k in (1, 2, 3)], {"metric": "cholesky", "bwCov": 10}
    assert_allclose(r.LocCovReg([1, 2, 3], M=matrices, xout=-2, optns=optns)["Mout"], 0)


def test_a_power_correlation_fit_is_the_minimiser():
    fit = r.GloCorReg([1, 2, 3], correlations(-0.9, 0.9, 0.9), 2, {"metric": "power", "alpha": 0.5})
    assert fit["predict"][0][0, 1] == pytest.approx(
        np.sin(2 * np.arctan(np.tan(np.arcsin(0.9) / 2) / 3))
    )
    with pytest.raises(ValueError, match="alpha must be positive"):
        r.GloCorReg([1, 2, 3], correlations(0.2, 0.4, 0.6), optns=LOG)


def test_repeated_predictors():
    x = np.repeat(np.arange(1.0, 6), 2)
    assert_allclose(r.LocCovReg(x, M=[k * EYE for k in x], xout=2.5)["Mout"][0], 2.5 * EYE)
    assert_allclose(r.LocSpheReg(x, equator(x / 5), 2.5)["yout"], equator(0.5), atol=1e-8)


def test_a_given_bandwidth_is_used():
    mass = np.exp(-(((X - 0.5) / 0.5) ** 2) / 2)
    fit = r.LocSpheReg(X, equator(X**2), 0.5, {"bw": 0.5})
    assert_allclose(fit["yout"], equator(np.average(X**2, weights=mass)), atol=1e-8)


@pytest.mark.parametrize("point", [[1, 0, 0], [0.6, 0.8]])
def test_a_constant_direction(point):
    for fit in r.GloSpheReg, r.LocSpheReg:
        assert_allclose(fit(X, [point] * 11, 0.5)["yout"], [point], atol=1e-12)


def test_the_frame_of_a_circle_is_tangent():
    assert_allclose(r.frameSphere([0.6, -0.8]), [[-0.8], [-0.6]])


def test_the_logarithm_at_the_antipode_is_refused():
    with pytest.raises(ValueError, match="antipodal"):
        r.logSphere([1, 0, 0], [-1, 0, 0])


def test_the_mean_of_raw_vectors_uses_the_kernel():
    # Within 0.25 of 0.2 the windows of the mean see only the straight part.
    y = np.column_stack([X, np.where(X > 0.75, 5, X)])
    fit = r.LocCovReg(X, y, xout=0.2, optns={"kernel": "epan", "bwMean": 0.25, "bwCov": 0.25})
    assert_allclose(fit["Mout"], 0, atol=1e-20)


def test_the_requested_fit_is_drawn():
    fit = r.GloCovReg(X, M=correlations(*X), xout=X)
    (ax,) = r.CreateCovRegPlot(fit, {"ind.xout": 5, "plot.method": "number"})
    assert [text.get_text() for text in ax.texts] == ["0.4", "0.4"]


def test_the_mean_network_is_a_matrix():
    assert_allclose(r.NetFVar(NETWORKS)["NetFMean"], np.mean(NETWORKS, axis=0))


def test_edge_cases_that_have_an_answer():
    assert_allclose(r.CovFMean([0 * EYE])["Mout"], 0)
    assert_allclose(r.GloCovReg([1, 2], M=[EYE, 2 * EYE], xout=-1)["Mout"], 0)
    assert r.dist4cov(1, 2.25, {"metric": "log_cholesky"})["dist"] == pytest.approx(np.log(1.5))
    assert r.SpheGeoDist([1, 0], [1 + 1e-7, 1e-9]) == pytest.approx(1e-9)
    assert r.logSphere([1, 0], r.expSphere([1, 0], [0, 1e-8]))[1] == pytest.approx(1e-8)
    group = pd.Categorical(np.arange(20) % 2, [0, 1, 2])
    tiny = r.NetANOVA([sparse.csr_array(1e-50 * x) for x in NETWORKS], group)
    assert tiny["pvalAsy"] == pytest.approx(r.NetANOVA(NETWORKS, group)["pvalAsy"])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: r.dist4cov([[0, 0], [1, 0]], 0 * EYE), "symmetric"),
        (lambda: r.dist4cov(np.diag([1, 0]), EYE, LOG), "singular"),
        (lambda: r.GloCorReg([1, 2], [EYE, 2 * EYE]), "ones on its diagonal"),
        (lambda: r.CovFMean([EYE, np.eye(3)]), "one size"),
        (lambda: r.CovFMean(np.ones((5, 2, 2))), "q by q by n"),
        (lambda: r.LocCovReg(X, M=[EYE] * 11, optns={"bwCov": -1}), "positive"),
        (lambda: r.NetFIntegral(X - 0.5, X, np.zeros((11, 2, 2)), 1), "integrates to 0"),
        (lambda: r.NetCPD(NETWORKS, {"cutOff": 0.7}), "cutOff"),
        (lambda: r.SpheGeoGrad([1, 0], [1, 0]), "no derivative"),
        (lambda: r.expSphere([1, 0], [1, 1]), "right angle"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
