import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, stats

import pyfrechet as pf

GRID = np.linspace(0, 1, 801)
quick = settings(derandomize=True, deadline=None, max_examples=15)
rates, shapes = st.floats(-2, 2), st.integers(2, 8)
warps = st.builds(lambda a, b: pf.Warp.from_w(lambda t: a + b * np.cos(5 * t)), rates, rates)
densities = st.builds(
    lambda a, b: pf.Distributions.from_densities(stats.beta.pdf(GRID, a, b), GRID), shapes, shapes
)


def heights(sample):
    return sample.source.densities[0]


def hellinger(a, b):
    return np.sqrt(np.trapezoid((np.sqrt(heights(a)) - np.sqrt(heights(b))) ** 2, GRID) / 2)


def test_constant_w_gives_the_exponential_warp():
    warp, x = pf.Warp.from_w(0.3, (2, 7)), np.linspace(2, 7, 13)
    assert_allclose(warp(x), 2 + 5 * np.expm1(0.3 * (x - 2)) / np.expm1(1.5), atol=1e-10)
    assert_allclose(warp.derivative(x), 1.5 * np.exp(0.3 * (x - 2)) / np.expm1(1.5), atol=1e-9)
    assert_allclose(warp.inverse().derivative(warp(x)), 1 / warp.derivative(x))
    assert pickle.loads(pickle.dumps(warp))(3.0) == warp(3.0)


def test_distance_has_its_closed_form():
    square = pf.Warp(GRID, GRID**2)
    assert square.distance(pf.Warp.identity()) == pytest.approx(np.arccos(8**0.5 / 3), abs=1e-6)


def test_a_flat_start_keeps_a_unit_root_slope():
    grid = np.linspace(0, 1, 21)
    warp = pf.Warp(grid, grid**4)
    assert warp([0, 1]).tolist() == [0, 1]
    assert np.diff(warp(GRID)).min() > 0
    assert integrate.simpson(warp.derivative(GRID), x=GRID) == pytest.approx(1, abs=1e-8)
    flat = pf.Distributions.from_densities(np.ones(801), GRID)
    assert np.isfinite(heights(warp.inverse().act(flat))).all()


@quick
@given(densities, warps)
def test_the_action_keeps_area(f, warp):
    warped = f.pdf(warp(GRID)).to_numpy()[0] * warp.derivative(GRID)
    assert np.trapezoid(warped, GRID) == pytest.approx(1, abs=1e-4)
    assert_allclose(heights(warp.act(f)), warped, atol=1e-3)


@quick
@given(densities, warps)
def test_the_action_is_invertible(f, warp):
    assert_allclose(heights(warp.inverse().act(warp.act(f))), heights(f), atol=1e-5)


@quick
@given(densities, warps, warps)
def test_the_action_groups(f, first, second):
    both = first.compose(second).act(f)
    assert_allclose(heights(second.act(first.act(f))), heights(both), atol=1e-5)


@quick
@given(densities, densities, warps, warps, warps)
def test_warping_both_keeps_distances(f, g, warp, first, second):
    """Lemma 1 and Lemma 2(i), and the same isometry among warps."""
    assert hellinger(warp.act(f), warp.act(g)) == pytest.approx(hellinger(f, g), abs=1e-4)
    moved = first.compose(warp).distance(second.compose(warp))
    assert moved == pytest.approx(first.distance(second), abs=1e-6)


@settings(quick, max_examples=8)
@given(warps, warps)
def test_the_best_fit_ignores_earlier_warps_and_inverts(first, second):
    """Lemma 2(ii) and (iii), on pairs that no one warp fits exactly."""
    g, f = (
        pf.Distributions.from_densities([1 + a * np.cos(3 * GRID), 1 + b * GRID], GRID)
        for a, b in ((0.6, 0.5), (-0.2, 2.0))
    )

    def fit(endog, exog):
        return pf.DensityOnDensity(endog, exog, n_basis=30).fit()

    plain, warped = fit(g, f), fit(first.act(g), second.act(f))
    assert plain.hellinger.min() > 0.02
    assert_allclose(warped.hellinger, plain.hellinger, atol=1e-4)
    assert (
        warped.get_warp().distance(second.inverse().compose(plain.get_warp()).compose(first)) < 1e-3
    )
    assert fit(f, g).get_warp().distance(plain.get_warp().inverse()) < 1e-3


def test_each_source_keeps_its_form():
    square, x = pf.Warp(GRID, GRID**2), np.array([[0.04, 0.25, 0.81]])
    for build in (
        lambda values: pf.Distributions.from_samples(values, index=["a"]),
        lambda values: pf.Distributions.from_samples(values, [[1, 2, 1]], index=["a"]),
        lambda values: pf.Distributions.from_quantiles(values, [0, 0.5, 1], index=["a"]),
    ):
        moved = square.act(build(x))
        assert_allclose(moved.points, build(np.sqrt(x)).points, atol=1e-9)
        assert list(moved.index) == ["a"]
    edges = np.linspace(0, 1, 11)
    moved = square.act(pf.Distributions.from_histograms(np.ones(10), edges))
    assert_allclose(moved.cdf(edges).iloc[0], edges**2, atol=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pf.Warp([0, 1, 2], [0, 2, 1]), "strictly increasing"),
        (lambda: pf.Warp([0, 1, 2], [0, 2]), "3 points"),
        (lambda: pf.Warp.identity()(1.5), "outside the support"),
        (lambda: pf.Warp.from_w(np.nan), "finite"),
        (lambda: pf.Warp.identity().compose(pf.Warp.identity((0, 2))), "image"),
        (lambda: pf.Warp.identity().distance(pf.Warp.identity((0, 2))), "domain"),
        (lambda: pf.Warp.identity().act(pf.Distributions.from_samples([[0, 2]])), "unit 0"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
