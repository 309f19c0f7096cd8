"""Each form of call that frechet documents, checked against an equivalent form."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib import colors
from numpy.testing import assert_allclose, assert_array_equal

from pyfrechet import r
from pyfrechet.numerics.symmetric import unit_diagonal
from r_reference.cases.data import AT1, AT2, LEVELS, QUANTILES, SYNTHETIC, X1, X2

DRAWS = np.array([y[:30] for y in SYNTHETIC["draws"]])
PAIRS = [np.histogram(y, 6) for y in DRAWS]
GRID = np.linspace(-6, 7, 53)
DENSITIES = np.exp(-((GRID - X1 - X2[:, 1:] ** 2) ** 2) / 2)
COVARIANCES = SYNTHETIC["covariances"]
GROUP = np.arange(24) % 2
SMOOTHING = {"bwDen": 0.4, "kernelDen": "epan", "delta": 0.01, "infSupport": True}
SMOOTHING |= {"denLowerThreshold": 0.5}


def tables(values):
    return [values, list(values), values.tolist(), pd.DataFrame(values)]


FORMS = {
    "yin": [{"yin": x} for x in tables(DRAWS)],
    "hin": [
        {"hin": PAIRS},
        {"hin": [{"counts": c, "breaks": e} for c, e in PAIRS]},
        {"hin": [{"counts": c, "mids": (e[1:] + e[:-1]) / 2} for c, e in PAIRS]},
    ],
    "qin": [{"qin": x} for x in (*tables(QUANTILES), [{"x": LEVELS, "y": q} for q in QUANTILES])],
    "supin": [
        {"qin": q, "supin": x}
        for q, x in zip(tables(QUANTILES), [LEVELS, *tables(np.tile(LEVELS, (24, 1)))[1:]])
    ],
    "din": [
        {"din": d, "supin": x}
        for d, x in zip(tables(DENSITIES), [GRID, *tables(np.tile(GRID, (24, 1)))[1:]])
    ],
}
CALLS = {
    "GloDenReg": ({"xin": X2, "xout": AT2}, "qout"),
    "LocDenReg": ({"xin": X1[:, 0], "xout": AT1[:, 0]}, "qout"),
    "DenFMean": ({}, "qout"),
    "DenFVar": ({}, "DenFVar"),
    "DenANOVA": ({"group": GROUP}, "statistic"),
    "DenCPD": ({}, "statistic"),
}


@pytest.mark.parametrize(
    ("name", "kind"),
    [(n, k) for n in CALLS for k in FORMS if k in inspect.signature(getattr(r, n)).parameters],
)
def test_forms_of_distributions_agree(name, kind):
    arguments, field = CALLS[name]
    first, *others = (getattr(r, name)(**arguments, **form)[field] for form in FORMS[kind])
    for other in others:
        assert_allclose(other, first, atol=1e-9)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("option", [*SMOOTHING.items(), ("nqSup", 11), ("qSup", LEVELS**2)])
def test_each_option_has_an_effect(name, option):
    arguments, field = CALLS[name]
    plain, changed = (
        getattr(r, name)(**arguments, yin=DRAWS, optns=x) for x in (None, dict([option]))
    )
    assert not np.array_equal(plain[field], changed[field])


@pytest.mark.parametrize(
    "name", [x for x in r.__all__ if "optns" in inspect.signature(getattr(r, x)).parameters]
)
def test_an_unknown_option_is_an_error(name):
    parameters = inspect.signature(getattr(r, name)).parameters.values()
    required = {x.name: None for x in parameters if x.default is x.empty}
    with pytest.raises(ValueError, match="Unknown option 'bandwith'"):
        getattr(r, name)(**required, optns={"bandwith": 1})


def test_fitted_densities():
    fit = r.GloDenReg(X1, DRAWS, xout=AT1, optns={"ndSup": 41})
    on_grid = r.GloDenReg(X1, DRAWS, xout=AT1, optns={"dSup": GRID})
    assert_array_equal(fit["qout"], on_grid["qout"])
    assert (len(fit["dout"][0]["x"]), len(fit["din"]), on_grid["dout"].shape) == (41, 24, (3, 53))
    means = np.trapezoid(on_grid["dout"] * on_grid["dSup"], GRID)
    assert_allclose(means, np.trapezoid(fit["qout"], fit["qSup"]), atol=0.01)


def test_a_floor_on_quantiles_is_exact():
    # The densities 1.6 and 0.4 become 1.6 and 0.8, with masses 2/3 and 1/3.
    found = r.DenFMean(qin=[[0, 0.5, 1]], optns={"qSup": [0, 0.8, 1], "denLowerThreshold": 0.8})
    assert_allclose(found["qout"], [0, 0.7, 1])


def test_a_range_of_bandwidths():
    fit = r.LocDenReg(X2, qin=QUANTILES, optns={"bwRange": [[0.2, 0.5], [0.25, 0.6]]})
    assert_allclose(fit["optns"]["bwReg"], [0.225, 0.55], rtol=0.12)


def test_data_frames_of_predictors_match_by_name():
    x, at = (pd.DataFrame(values, columns=["a", "b"]) for values in (X2, AT2))
    named = r.GloDenReg(x, qin=QUANTILES, xout=at[["b", "a"]])
    assert_allclose(named["qout"], r.GloDenReg(X2, qin=QUANTILES, xout=AT2)["qout"])


def test_tests_print_the_permutation_pvalue_first_and_pickle():
    optns = {"boot": True, "R": 99}
    for test in (
        r.DenANOVA(DRAWS, group=X1 > 0.5, optns=optns),
        r.DenCPD(DRAWS[X1[:, 0].argsort()], optns=optns | {"Q": 49, "cutOff": 0.25}),
        r.NetANOVA(np.moveaxis(COVARIANCES, 0, 2), GROUP, optns),
        r.NetCPD(list(COVARIANCES), optns),
    ):
        copy = pickle.loads(pickle.dumps(test))
        assert repr(test).splitlines()[1].split() == ["pval", f"{test['pval']:.4g}"]
        assert [copy[x] for x in ("pval", "pvalAsy", "pvalBoot")] == list(test.values())[:3]
        assert 100 * test["pvalBoot"] == pytest.approx(max(1, round(100 * test["pvalBoot"])))


def test_results_pickle_and_inputs_are_kept():
    draws, optns = DRAWS.copy(), {"bwReg": "CV"}
    fit = r.LocDenReg(X1, draws, xout=AT1, optns=optns)
    assert_array_equal(pickle.loads(pickle.dumps(fit))["dout"][1]["y"], fit["dout"][1]["y"])
    assert_array_equal(draws, DRAWS)
    assert optns == {"bwReg": "CV"}


@pytest.mark.parametrize("fit", [r.GloCovReg, r.LocCovReg])
def test_raw_vectors_of_low_rank_under_a_power(fit):
    y = SYNTHETIC["vectors"][:, :2] @ np.array([LEVELS, 1 - LEVELS / 2])
    found = fit(X1, y, xout=AT1, optns={"metric": "power", "alpha": 3, "corrOut": False})
    assert [np.linalg.matrix_rank(x, 1e-4 * x.max()) <= 2 for x in found["Mout"]] == [True] * 3
    assert "alpha = 1" in found["notes"][0]


@pytest.mark.parametrize("fit", [r.GloCorReg, r.LocCorReg])
@pytest.mark.parametrize("optns", [{"digits": 9}, {"metric": "power", "alpha": 0.5}])
def test_indefinite_correlations_give_valid_fits(fit, optns):
    upper = np.triu(np.random.default_rng(0).uniform(size=(24, 6, 6)), 1)
    matrices = upper + upper.mT + np.eye(6)
    assert np.linalg.eigvalsh(matrices).min() < -0.1
    found = fit(pd.DataFrame(X1), np.moveaxis(matrices, 0, 2), AT1[:, 0], optns)
    assert np.linalg.eigvalsh(found["fit"] + found["predict"]).min() > -1e-8


def test_one_point_as_a_vector():
    matrices = list(unit_diagonal(COVARIANCES))
    assert_allclose(
        r.GloCorReg(X2, matrices, X2[3])["predict"][0], r.GloCorReg(X2, matrices)["fit"][3]
    )


def test_an_empty_point_process_counts_as_uniform():
    found = r.GloPointPrReg([0, 1, 2], [None, [], np.linspace(0, 1, 30)], 1, optns={"bwDen": 0.1})
    intensity, times = found["intensityReg"].T, found["dSup"]
    assert_allclose(np.trapezoid(intensity, times), [0, 1, 2.5])
    assert_allclose(np.trapezoid(intensity * times, times), [0, 0.5, 1.25], atol=1e-3)


def test_forms_of_trajectories_agree():
    times, cube = np.arange(4), DRAWS.reshape(6, 4, 30)
    base = r.VarObj(times, cube, optns={"error": False})
    assert_array_equal(r.VarObj(times, cube.tolist(), optns={"error": False})["phi"], base["phi"])
    given = r.VarObj(
        times, qin=base["qout"], optns={"qSup": base["qSup"], "maxK": 1, "userSigma2": 0}
    )
    assert_allclose(given["lambda"], base["lambda"][:1])
    hin = [PAIRS[k : k + 4] for k in range(0, 24, 4)]
    variance = r.VarObj(times, hin=hin, optns={"error": False})["nu"][0]
    assert variance == pytest.approx(r.DenFVar(hin=PAIRS[::4])["DenFVar"])
    found = r.VarObj(times, din=DENSITIES.reshape(6, 4, -1), optns={"dSup": GRID, "error": False})
    assert_allclose(found["nu"], (X1 + X2[:, 1:] ** 2).reshape(6, 4).var(axis=0), rtol=1e-3)


@pytest.mark.parametrize(("obj", "count"), [(1, 3), (2, 3), (3, 24), (4, 24), (5, 5)])
@pytest.mark.parametrize("optns", [{}, {"dSup": GRID}])
def test_density_plots(obj, count, optns):
    fit = r.GloDenReg(X1, DRAWS, xout=AT1, optns=optns)
    ax = r.plot_denReg(fit, obj, main="$x$", xlim=(0, 1), col_lab="age", ticks=[0.5], lty=2, lwd=3)
    assert (len(ax.lines), ax.get_title(), ax.get_xlim()) == (count, r"\$x\$", (0, 1))
    assert len(ax.figure.axes) == 1 + (obj < 5)
    ax.figure.canvas.draw()


def test_further_plot_options():
    fit = r.GloDenReg(X1, DRAWS, xout=AT1)
    ax = fit.plot(
        2, col_bar=False, colPalette=lambda k: ["red"] * k, xlab="a", ylab="b", ylim=(0, 2)
    )
    assert (colors.to_hex(ax.lines[0].get_color()), ax.get_ylim()) == ("#ff0000", (0, 2))
    assert fit.plot(5, add=True, pos_prob=False) is ax
    assert (len(ax.lines), len(ax.texts), len(ax.figure.axes)) == (8, 0, 1)
    assert len(r.DenFMean(DRAWS).plot().lines) == 1


@pytest.mark.parametrize(
    "optns",
    [
        *({"plot.method": x} for x in ("square", "ellipse", "number", "pie", "shade", "color")),
        *({"plot_clust": x} for x in ("AOE", "FPC", "hclust", "alphabet")),
        {"plot.type": "categorical", "plot.display": "upper", "nrow": 2},
        {"CorrOut": True, "plot.display": "lower"},
    ],
)
def test_matrix_plots(optns):
    axes = r.GloCovReg(X1, M=list(COVARIANCES), xout=[0.1, 0.2, 0.3, 0.4]).plot(optns)
    assert [ax.get_title() for ax in axes] == ["x = 0.1", "x = 0.2", "x = 0.4"]
    glyphs = axes[0].texts or axes[0].collections[0].get_paths()
    assert len(glyphs) == (3 if "plot.display" in optns else 6)


@pytest.mark.parametrize(
    "arguments",
    [
        {"min": 0, "max": 4},
        {"colVal": [1, 2, 4], "min": 0},
        {"colBreaks": [0, 1, 4], "lut": ["red", "blue"], "title": "age"},
    ],
)
def test_colour_bars(arguments):
    ax = r.color_bar(**arguments, nticks=3)
    assert (ax.get_ylim(), ax.get_yticks().tolist()) == ((0, 4), [0, 2, 4])
