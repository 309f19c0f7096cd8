"""What users of similar tools have reported, each on a small input with its right result."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import pyfrechet as pf

D = pf.Distributions
X = np.linspace(0, 1, 21)
DRAWS = np.random.default_rng(0).normal(X[:, None], 0.05, (21, 100))


@pytest.mark.parametrize("xout", [None, X[::-1], [0.5]])
def test_r_squared_is_the_same_wherever_one_predicts(xout):
    """functionaldata/tFrechet#10"""
    found = pf.r.GloDenReg(xin=X, yin=DRAWS, xout=xout, optns={"Rsquared": True})["Rsq"]
    assert 0.99 < found < 1
    assert found == pf.r.GloDenReg(xin=X, yin=DRAWS, optns={"Rsquared": True})["Rsq"]


def test_local_weights_are_accessible():
    """functionaldata/tFrechet#11"""
    x = np.array([0, 1, 2, 4])
    fit = pf.LocalFrechet(D.from_samples(DRAWS[:4]), x, bandwidth=2).fit()
    kernel = stats.norm.pdf(x - 1, scale=2)
    wanted = kernel * (kernel @ (x - 1) ** 2 - kernel @ (x - 1) * (x - 1))
    assert_allclose(fit.weights([1]), [wanted / wanted.sum()])


@pytest.mark.parametrize("p", [2, 3])
def test_local_cholesky_fits_take_several_predictors(p):
    """functionaldata/tFrechet#3"""
    x = np.random.default_rng(0).uniform(size=(40, p))
    matrices = pf.Covariances((1 + x.sum(axis=1))[:, None, None] ** 2 * np.eye(2), "cholesky")
    assert_allclose(
        pf.LocalFrechet(matrices, x).fit().predict([[0.5] * p]),
        [(1 + p / 2) ** 2 * np.eye(2)],
        atol=1e-9,
    )


def test_the_summary_gives_the_bandwidth_and_its_rule():
    """functionaldata/tPACE#60"""
    fit = pf.LocalFrechet(D.from_samples(DRAWS), X).fit()
    text = fit.summary().as_text()
    assert f"{np.ravel(fit.bandwidth)[0]:.4g}" in text and "leave-one-out CV" in text


def test_masses_are_not_mistaken_for_draws():
    """scipy/scipy#9152"""
    d = D.from_samples([[0, 1], [0, 1]], [[0.2, 0.8], [0.8, 0.2]])
    assert pf.pairwise_distances(d).iloc[0, 1] == pytest.approx(0.6**0.5)
    with pytest.raises(TypeError, match="Say what the numbers are"):
        D([[0.2, 0.8]])


def test_points_and_weights_of_different_lengths():
    """PythonOT/POT#114"""
    with pytest.raises(ValueError, match="101 points and 100 weights"):
        D.from_samples([np.arange(101)], [np.ones(100)])


def test_a_bandwidth_is_in_the_datas_units():
    """mwaskom/seaborn#1337"""
    d = D.from_samples([[0, 100]])
    assert_allclose(d.pdf(0, bandwidth=1), stats.norm.pdf(0) / 2)
    assert_allclose(d.smooth(1).pdf(0), stats.norm.pdf(0) / 2, rtol=0.01)


@pytest.mark.parametrize("term", ["g", "C(g)"])
def test_an_unseen_category_is_not_the_baseline(term):
    """matthewwardrop/formulaic#271"""
    data = pd.DataFrame({"g": [*"ab"] * 2})
    fit = pf.GlobalFrechet.from_formula(f"~ {term}", data, endog=D.from_samples(DRAWS[:4])).fit()
    with pytest.raises(ValueError, match=r"unseen categories 'z'.*'a', 'b'"):
        fit.predict({"g": "z"})


def test_a_missing_integer_is_dropped_and_counted():
    """rpy2/rpy2#376"""
    d = D.from_long(pd.DataFrame({"u": 0, "x": pd.array([1, 2, None], "Int32")}), "u", "x")
    assert d.describe()["mean"].item() == 1.5 and d.notes == ("Missing draws dropped: 1.",)


@pytest.mark.parametrize(
    ("metric", "first"),
    [("log_euclidean", np.e), ("log_cholesky", np.e), ("frobenius", (np.e**2 + 1) / 2)],
)
def test_the_mean_of_two_matrices_follows_the_metric(metric, first):
    """geomstats/geomstats#1010"""
    matrices = pf.Covariances([np.diag([np.e**2, 1]), np.eye(2)], metric)
    assert_allclose(pf.frechet_mean(matrices), [np.diag([first, 1])], atol=1e-12)


def test_a_disconnected_graph_loses_no_row():
    """scikit-learn/scikit-learn#14010"""
    means = np.array([0, 0.1, 0.2, 10, 10.1, 10.2])
    normals = D.from_quantiles(stats.norm.ppf([0.25, 0.75], means[:, None]), 2)
    with pytest.warns(UserWarning, match="2"):
        fit = pf.FrechetManifold(normals, n_neighbors=2).fit(1)
    assert fit.graph_parts.nunique() == 2
    assert_allclose(np.abs(fit.embedding.iloc[:, 0]), np.abs(means - means.mean()))


def test_the_warp_and_the_transport_run_in_named_directions():
    """jdtuck/fdasrvf_R#60"""
    grid = np.linspace(0, 1, 101)
    g, f = (D.from_densities([density] * 3, grid) for density in (2 * grid, 1 + 0 * grid))
    fit, t = pf.DensityOnDensity(g, f).fit(), np.array([0.25, 0.5, 0.75])
    assert_allclose([fit.warp(t), fit.transport(t)], [t**2, np.sqrt(t)], atol=0.01)
