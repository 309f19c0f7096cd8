"""Inputs on which frechet 0.3.0 is wrong or fails: distributions, events and time."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

from pyfrechet import r

U = np.linspace(0, 1, 101)
NORMAL = special.ndtri(np.clip(U, 1e-4, 1 - 1e-4))
X = np.linspace(0, 1, 40)
NOISE = np.random.default_rng(0).normal(0, 0.1, 40)
LINEAR = X[:, None] + NORMAL


def test_cross_validation_follows_a_wiggly_signal():
    truth = np.sin(4 * np.pi * X)
    fit = r.LocDenReg(X, qin=(truth + NOISE)[:, None] + NORMAL)
    assert fit["optns"]["bwReg"] < 0.06
    assert np.mean((fit["qout"][:, 50] - truth) ** 2) < 0.01


@pytest.mark.parametrize("scale", [100, 1000, 1e5, 1e-4])
def test_fits_ignore_the_unit(scale):
    assert_allclose(r.GloDenReg(X, qin=scale * LINEAR)["qout"] / scale, LINEAR, atol=1e-12)


def test_skewed_quantiles_are_not_smoothed():
    q = np.arange(1, 5)[:, None] * np.exp(NORMAL)
    assert_allclose(r.GloDenReg([1, 2, 3, 4], qin=q, xout=2)["qout"][0], q[1])


@pytest.mark.parametrize("xout", [None, X + 1, [0.5]])
def test_r_squared_is_the_same_wherever_one_predicts(xout):
    fit = r.GloDenReg(X, qin=LINEAR + NOISE[:, None], xout=xout, optns={"Rsquared": True})
    assert fit["Rsq"] == pytest.approx(np.corrcoef(X, X + NOISE)[0, 1] ** 2)


@pytest.mark.parametrize("shift", [100, 1000, 1e4])
def test_fits_ignore_the_location(shift):
    assert_allclose(r.GloDenReg(X, qin=LINEAR + shift)["qout"] - shift, LINEAR, atol=1e-10)


def test_small_values_are_projected_exactly():
    fit = r.GloDenReg([0, 1], qin=1e-4 * np.array([2 * U, U]), xout=3)
    assert_allclose(fit["qout"], -0.5e-4)


def test_bounds_hold():
    fits = r.GloDenReg(X, qin=LINEAR, optns={"lower": 0, "upper": 1})["qout"]
    assert_allclose(fits, LINEAR.clip(0, 1), atol=1e-12)
    assert (fits.min(), fits.max()) == (0, 1)


def test_the_projection_weights_levels_by_their_cells():
    base, raw = np.array([0.0, 5, 10, 15, 20]), np.array([0.0, 1, 2, 3, -2])
    fit = r.GloDenReg(
        [0, 1], qin=[base, (base + raw) / 2], xout=2, optns={"qSup": [0, 0.01, 0.02, 0.03, 1]}
    )
    assert_allclose(fit["qout"][0, 1:], (0.01 + 0.02 + 3 * 0.49 - 2 * 0.485) / 0.995)


def test_weights_equal_up_to_rounding():
    mean = r.DenFMean(qin=[U, U, U + 3], optns={"weights": [1 / 3, 1 / 3, 1 - 2 / 3]})
    assert_allclose(mean["qout"], U + 1)


def test_a_mean_respects_bounds():
    assert_allclose(r.DenFMean(qin=[NORMAL], optns={"lower": 0})["qout"], NORMAL.clip(0))


def test_decreasing_levels_take_their_columns_along():
    fit = r.GloDenReg(X, qin=LINEAR[:, ::-1], optns={"qSup": U[::-1]})
    assert_allclose(fit["qout"], LINEAR, atol=1e-12)


def test_cross_validation_with_tied_predictors():
    x = np.repeat([1.0, 2, 3, 4], 2)
    assert_allclose(r.LocDenReg(x, qin=x[:, None] + U, xout=2.5)["qout"][0], 2.5 + U)


def test_the_bandwidth_ignores_where_one_predicts():
    near, far = (r.LocDenReg(X, qin=LINEAR + NOISE[:, None], xout=x) for x in (0.5, [0.5, 1.2]))
    assert near["optns"]["bwReg"] == far["optns"]["bwReg"]


def test_a_local_fit_far_outside_the_data_is_refused():
    with pytest.raises(ValueError, match=r"window|bandwidth"):
        r.LocDenReg(X, qin=LINEAR, xout=2, optns={"bwReg": 0.05})


def test_local_histograms_on_two_predictors():
    x = np.column_stack([X, NOISE])
    hin = [{"counts": [1, 1], "breaks": np.arange(3) + a + b} for a, b in x]
    fit = r.LocDenReg(x, hin=hin, xout=[0.5, 0.1], optns={"bwReg": [0.3, 0.3], "nqSup": 101})
    assert_allclose(fit["qout"][0], 0.6 + 2 * U)


@pytest.mark.parametrize(
    ("draws", "quartiles"),
    [
        (np.append(np.zeros(60), np.full(40, 2)), [0, 0, 2]),
        (np.exp(2 * special.ndtri((np.arange(200) + 0.5) / 200)), [0.26, 1, 3.85]),
        (np.append(special.ndtri((np.arange(200) + 0.5) / 200), 1000), [-0.67, 0.01, 0.69]),
    ],
    ids=["an atom", "skewed", "an outlier"],
)
def test_draws_keep_their_quantiles(draws, quartiles):
    assert_allclose(r.DenFMean([draws])["qout"][[50, 100, 150]], quartiles, atol=0.02)


def test_smoothing_resolves_the_bulk_beside_an_outlier():
    draws = np.append(special.ndtri((np.arange(200) + 0.5) / 200), 1000)
    found = r.DenFMean([draws], optns={"bwDen": 0.3})["qout"][[50, 100, 150]]
    smoothed = special.ndtri([0.25, 0.5, 0.75] * np.array(201 / 200)) * np.hypot(1, 0.3)
    assert_allclose(found, smoothed, atol=0.03)


def test_mass_outside_a_grid_is_reported():
    with pytest.warns(UserWarning, match="25% of the mass"):
        r.CreateDensity(X, optns={"outputGrid": 0.75 * U})
    with pytest.raises(ValueError, match="too coarse"):
        r.CreateDensity(X, optns={"outputGrid": [-5, -1, 2, 6]})


def test_proportions_and_extra_edges_are_refused():
    with pytest.raises(ValueError, match="whole counts"):
        r.CreateDensity(freq=[0.2, 0.5, 0.3], bin=[0, 1, 2, 3])
    with pytest.raises(ValueError, match="3 counts need 4 edges, not 5"):
        r.CreateDensity(freq=[2, 5, 3], bin=[0, 1, 2, 3, 4])


@pytest.mark.parametrize("scale", [1e-12, 1 / 3, 7, 1e12])
def test_a_density_does_not_turn_on_rounding(scale):
    scaled = r.CreateDensity(scale * NOISE)["y"] * scale
    assert_allclose(scaled, r.CreateDensity(NOISE)["y"], atol=1e-10)


def test_an_empty_margin_of_a_density_has_no_say():
    grids = (np.arange(-100 * end, 100 * end + 1) / 100 for end in (6, 30))
    assert r.dist4den(*({"x": x, "y": np.exp(-(x**2) / 2)} for x in grids)) < 1e-6


@pytest.mark.parametrize("other", [U[10:91], U[1:-1:2]])
def test_levels_that_stop_short_of_0_and_1(other):
    pair = {"x": U[10:91], "y": 2 * U[10:91]}, {"x": other, "y": 2 * other + 1}
    assert r.dist4den(*pair, "quantile") == pytest.approx(1)


@pytest.mark.parametrize(
    ("qin", "cause"),
    [
        (np.where(np.arange(40 * 101).reshape(40, 101) == 300, np.nan, LINEAR), "missing: unit 2"),
        (X[:, None] + special.ndtri(U), "infinite"),
        (np.tile(NORMAL / 3, (40, 1)), "identical"),
    ],
)
def test_an_undefined_statistic_is_refused(qin, cause):
    with pytest.raises(ValueError, match=cause):
        r.DenCPD(qin=qin, supin=U)
    with pytest.raises(ValueError, match=cause):
        r.DenANOVA(qin=qin, supin=U, group=X > 0.5, optns={"boot": True})


def test_a_data_frame_has_a_row_for_each_unit():
    assert r.DenFVar(pd.DataFrame(np.arange(5)[:, None] + X))["DenFVar"] == pytest.approx(2)


def test_grids_are_shared_only_if_all_are_equal():
    grids = [U, U**2, U]
    assert r.DenFVar(qin=grids, supin=grids)["DenFVar"] < 1e-30


def test_new_levels_are_interpolated():
    found = r.DenFVar(qin=[0 * U, 2 * U], supin=U, optns={"qSup": U**2})
    assert found["DenFVar"] == pytest.approx(1 / 3, abs=1e-4)


def test_the_margin_of_a_scan_is_not_moved_by_rounding():
    shift = 10 * (np.arange(100) < 7) + np.sin(np.arange(100))
    assert r.DenCPD(qin=shift[:, None] + U, optns={"cutOff": 0.07})["tau"] == 7


def events(end, n=40):
    return [end * (np.arange(20 + k) + 0.5) / (20 + k) for k in range(n)]


@pytest.mark.parametrize("end", [0.5, 10])
@pytest.mark.parametrize(
    ("fit", "optns"), [(r.GloPointPrReg, {}), (r.LocPointPrReg, {"bwReg": 0.3})]
)
def test_events_on_any_window(fit, optns, end):
    found = fit(X, events(end), end, 0.5, optns)
    times, intensity = found["dSup"], found["intensityReg"][:, 0]
    assert_allclose(times, np.linspace(0, end, 502))
    assert np.trapezoid(times * intensity, times) == pytest.approx(end / 2, rel=1e-3)


@pytest.mark.parametrize(
    ("fit", "optns"),
    [(r.GloPointPrReg, {}), (r.LocPointPrReg, {"bwReg": [0.3, 0.3]}), (r.LocPointPrReg, {})],
)
def test_events_on_two_predictors_with_unequal_means(fit, optns):
    found = fit(np.column_stack([X, 10.5 + NOISE]), events(1), 1, [1 / 3, 10.5], optns)
    assert np.trapezoid(found["intensityReg"][:, 0], found["dSup"]) == pytest.approx(33 / 39.5)


def test_a_weight_function_with_integral_0_is_refused():
    with pytest.raises(ValueError, match="integrates to 0"):
        r.WassFIntegral(np.cos(np.pi * X), X, LINEAR, U)


def test_eigenvalues_on_an_uneven_grid():
    times, paths = np.array([0, 0.01, *range(2, 10)]), np.arange(3.0)[:, None] * np.ones(10)
    found = r.ObjCov(times, (paths[:, None, :, None] - paths[None, :, None]) ** 2, 3)
    assert (found["K"], *found["lambda"]) == (1, pytest.approx(9))


def test_variance_trajectories_honour_a_bandwidth():
    draws = np.random.default_rng(1).normal(size=(5, 4, 30))
    found = r.VarObj(range(4), draws, optns={"bwDen": 0.5, "error": False})
    assert_allclose(found["qout"][2, 1], r.DenFMean([draws[2, 1]], optns={"bwDen": 0.5})["qout"])


def test_reference_charts_of_one_level_and_of_a_mean():
    (line,) = r.GloDenReg(X, qin=LINEAR).plot(5, prob=0.5).lines
    assert_allclose(line.get_ydata(), X, atol=1e-12)
    assert_allclose(r.DenFMean(qin=LINEAR).plot(5).lines[2].get_ydata(), 0.5)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: r.GloDenReg(np.append(X[1:], np.nan), qin=LINEAR), "xin has missing"),
        (lambda: r.GloDenReg(np.column_stack([X, 2 * X]), qin=LINEAR), "collinear"),
        (lambda: r.GloDenReg(X[1:], qin=LINEAR), "40 objects"),
        (lambda: r.GloDenReg(X, qin=-LINEAR), "decrease"),
        (lambda: r.GloDenReg(X, qin=LINEAR, optns={"lower": 2, "upper": 1}), "lower < upper"),
        (lambda: r.LocDenReg(X, qin=LINEAR, optns={"bwReg": -1}), "positive"),
        (lambda: r.DenFMean([[1, 1]])["dout"], "no density"),
        (lambda: r.DenFMean(X), "for one unit pass"),
        (lambda: r.CreateDensity([1]), "no density"),
        (lambda: r.DenANOVA(qin=LINEAR, group=X > 0.03), "at least 3"),
        (lambda: r.DenANOVA(qin=LINEAR, group=np.ones(40)), "one group"),
        (lambda: r.DenCPD(qin=LINEAR, optns={"cutOff": 0}), "cutOff"),
        (lambda: r.DenCPD(qin=LINEAR, optns={"cutOff": 0.6}), "cutOff"),
        (lambda: r.DenCPD(qin=LINEAR[:2]), "at least 4"),
        (lambda: r.GloPointPrReg([0, 1], [[-1], [0.5]], 1), "outside"),
        (lambda: r.GloPointPrReg([0, 1], [[np.nan, 1], [0.5]], 1), "missing"),
        (lambda: r.VarObj(range(3), qin=np.full((4, 3, 2), np.nan)), "missing"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_predictors_on_far_apart_scales():
    x = np.column_stack([1e9 * X, NOISE])
    assert_allclose(r.GloDenReg(x, qin=LINEAR)["qout"], LINEAR, atol=1e-12)
