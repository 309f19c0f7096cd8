"""No iteration stops at its limit in silence."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pyfrechet as pf
from pyfrechet.numerics import (
    eigen,
    friso,
    monotone,
    nearest_correlation,
    newton,
    nonnegative,
    sphere_mean,
)
from pyfrechet.numerics.hull import in_hull
from pyfrechet.numerics.warn import held_back, warn
from pyfrechet.spaces import karcher, pole_ladder

from ..spaces.curved import Bures
from ..spaces.examples import example, scatter_matrices, signed_weights

pytestmark = pytest.mark.filterwarnings("error::pyfrechet.FrechetWarning")


def extrapolate(name):
    rng, _, sample = example(name, 0, 10)
    return sample.space.mean(sample.points, signed_weights(rng, 4, 10, 0.6))


@pytest.mark.parametrize("name", ["correlation", "laplacian"])
def test_a_projection_that_does_not_converge_is_an_error(name, monkeypatch):
    extrapolate(name)
    monkeypatch.setattr(newton, "_MAX_STEPS", 1)
    with pytest.raises(pf.ConvergenceError, match=f"(?i)nearest {name}"):
        extrapolate(name)


@pytest.mark.parametrize(
    ("name", "module"),
    [
        ("sphere", sphere_mean),
        ("fisher-rao", sphere_mean),
        ("hyperbolic", karcher),
        ("correlation, log", nearest_correlation),
        ("correlation, power 0.5", nearest_correlation),
        ("correlation, power 2", nearest_correlation),
    ],
)
def test_a_mean_that_does_not_settle_is_reported(name, module, monkeypatch):
    extrapolate(name)
    monkeypatch.setattr(module, "_MAX_STEPS", 1)
    with pytest.warns(pf.ConvergenceWarning, match="did not settle") as caught:
        assert np.isfinite(extrapolate(name)).all()
    assert caught[0].filename == __file__


def test_a_ladder_that_does_not_settle_is_an_error(monkeypatch):
    monkeypatch.setattr(pole_ladder, "_MAX_RUNGS", 2)
    a, b = scatter_matrices(np.random.default_rng(1), np.array([0.0, 1.0]))
    with pytest.raises(pf.ConvergenceError, match="Parallel transport"):
        Bures().transport(a, b, np.eye(6))


def test_selection_that_does_not_settle_is_reported(monkeypatch):
    x = np.random.default_rng(0).normal(size=(30, 3))
    problem = friso.Friso(x, np.arange(3), x @ [[3.0], [2], [1]], np.ones(30), np.ones(1), np.copy)
    problem.path(np.array([5.0]))
    monkeypatch.setattr(friso, "_MAX_STEPS", 1)
    with pytest.warns(pf.ConvergenceWarning, match="tau = 5"):
        problem.path(np.array([5.0]))


def test_a_hull_that_is_not_decided_is_an_error(monkeypatch):
    cloud = np.random.default_rng(0).normal(size=(40, 7))
    assert in_hull(cloud.mean(axis=0)[None], cloud).all()
    monkeypatch.setattr(nonnegative, "_STEPS_PER_COLUMN", 0)
    with pytest.raises(pf.ConvergenceError, match="least squares"):
        in_hull(cloud.mean(axis=0)[None], cloud)


def test_the_dense_solver_takes_over_from_lanczos(monkeypatch):
    monkeypatch.setattr(eigen, "_MAX_RESTARTS", 1)
    values = np.linspace(1, 0, 500)
    assert eigen._lanczos(np.diag(values), 3) is None
    assert_allclose(eigen.leading_eigenpairs(np.diag(values), 3)[0], values[:3], rtol=1e-13)


def test_bisection_takes_over_from_newton(monkeypatch):
    monkeypatch.setattr(monotone, "_NEWTON_STEPS", 0)
    nodes, levels = np.linspace(0, 1, 5), np.linspace(0.01, 1, 20)
    cubic = monotone.Curves.through(nodes, nodes[None] ** 3)
    assert_allclose(cubic.inverse(levels)[0], np.cbrt(levels), rtol=1e-12)


def test_warnings_are_held_back_by_kind_and_in_one_thread():
    filters = list(warnings.filters)
    with held_back(pf.NonUniqueMeanWarning) as held, ThreadPoolExecutor(1) as pool:
        warn(mine := pf.NonUniqueMeanWarning("mine"))
        with pytest.raises(pf.ConvergenceWarning):
            warn(pf.ConvergenceWarning("another kind"))
        with pytest.raises(pf.NonUniqueMeanWarning):
            pool.submit(warn, pf.NonUniqueMeanWarning("another thread's")).result()
        assert held == [mine] and warnings.filters == filters
