"""Distributions given as quantiles or densities, or smoothed as the options say."""

from functools import partial

import numpy as np

from ..harness import QUADPROG, WITH_STATISTIC, Case
from .data import (
    ANOVA_FIELDS,
    AT1,
    AT2,
    DELAY_QUANTILES,
    DIRECT,
    DRAWS,
    EDGES,
    EXACT,
    HISTOGRAMS,
    KERNELS,
    LEVELS,
    QUANTILES,
    REAL,
    RIDERS,
    SCAN_FIELDS,
    SOLVER,
    SYNTHETIC,
    WEATHER,
    X1,
    X2,
)  # fmt: skip

NO_FLOOR = {"qSup": LEVELS, "denLowerThreshold": False}
# Whether R pads a density's default grid with a zero turns on rounding. It cannot with draws and
# bins that are exact in binary, nor under infSupport. The bandwidths keep the densities positive
# at their ends, since R's extreme quantiles are the ends of the grid even where it has no mass.
BINARY, BINS = [np.round(512 * y) / 512 for y in DRAWS], {"delta": 1 / 128}
OPEN = {"infSupport": True}
GRID = np.linspace(0, 1, 31)
DENSITIES = 1 + X1 * (GRID - 0.5) + X2[:, 1:] / 2 * np.cos(2 * np.pi * GRID)


def cases():
    for part in regressions, constrained, smoothing, summaries:
        yield from part()


def regression(function, label, x, at, optns=None, *, qin):
    arguments = {"xin": x, "qin": qin, "xout": at, "optns": NO_FLOOR | (optns or {})}
    tolerances = {"qout": SOLVER} | ({"Rsq": SOLVER} if "Rsquared" in arguments["optns"] else {})
    return Case(function, label, arguments, tolerances)


def regressions():
    fit, squared = partial(regression, "GloDenReg"), {"Rsquared": True}
    yield fit("quantiles, one predictor", X1, AT1, squared, qin=QUANTILES)
    yield fit("quantiles, two predictors", X2, AT2, squared, qin=QUANTILES)
    yield fit("extrapolation", X1, np.array([[-0.5], [2.5]]), qin=QUANTILES)
    yield fit("bounds that do not bind", X1, AT1, {"lower": -4, "upper": 5}, qin=QUANTILES)
    curves = [{"x": LEVELS ** (1 + k % 3), "y": q} for k, q in enumerate(QUANTILES)]
    yield fit("quantiles on their own grids", X1, AT1, qin=curves)
    yield fit("flight delays, quantiles", WEATHER, WEATHER[:3], squared, qin=DELAY_QUANTILES)
    fit = partial(regression, "LocDenReg")
    for kernel in KERNELS:
        yield fit(kernel, X1, AT1, {"bwReg": 0.25, "kernelReg": kernel}, qin=QUANTILES)
    yield fit("two predictors", X2, AT2, {"bwReg": np.array([0.3, 0.4])}, qin=QUANTILES)


def constrained():
    """frechet's solver is inexact where constraints bind; quadprog is the reference."""
    uneven, narrowing = LEVELS**2, SYNTHETIC["narrowing"]
    far, storm = np.array([[1.2], [1.6], [4.0]]), np.array([[-30.0, 25, 60], [-60, 10, 50]])
    for label, x, at, q, levels, bounds in [
        ("crossing quantiles", X1, far, narrowing, LEVELS, {}),
        ("crossing, uneven levels", X1, far, narrowing, uneven, {}),
        ("both bounds", X1, -far, narrowing, LEVELS, {"lower": 0, "upper": 1}),
        ("lower bound, two predictors", X2, AT2, QUANTILES, uneven, {"lower": 0}),
        ("flight delays, extrapolated", WEATHER, storm, DELAY_QUANTILES, LEVELS, {"upper": 0.5}),
    ]:
        arguments = {"xin": x, "qin": q, "xout": at, "optns": bounds | {"qSup": levels}}
        yield Case("GloDenReg", label, arguments, {"qout": DIRECT}, QUADPROG)


def smoothing():
    fields, y = dict.fromkeys(("bw", "x", "y"), EXACT), DRAWS[-1]
    for label, arguments, optns in [
        *((kernel, {"y": y}, {"kernel": kernel, "nRegGrid": 21}) for kernel in KERNELS),
        ("defaults", {"y": y}, {}),
        ("wide grid", {"y": y}, {"outputGrid": np.linspace(-4, 5, 19), "userBwMu": 0.4}),
        ("infinite support", {"y": y}, {"infSupport": True, "delta": 0.03, "nRegGrid": 21}),
        ("frequencies", {"freq": np.array([3, 0, 11, 6]), "bin": np.array([0, 1, 1.5, 3, 7])}, {}),
        ("bike riders", {"histogram": RIDERS[12]}, {"nRegGrid": 21}),
        ("bin centres", {"histogram": {"counts": np.array([4, 9, 2]), "mids": EDGES[:3]}}, {}),
        ("flight delays", {"y": REAL["delays"][3]}, {"nRegGrid": 21}),
    ]:
        yield Case("CreateDensity", label, arguments | {"optns": optns}, fields)
    for label, data, optns in [
        ("draws", {"yin": BINARY}, BINS | {"bwDen": 0.5}),
        ("histograms", {"hin": HISTOGRAMS}, OPEN | {"kernelDen": "quar", "bwDen": 0.8}),
        ("draws with a floor", {"yin": BINARY}, BINS | {"denLowerThreshold": 0.3}),
    ]:
        arguments = data | {"xin": X1, "xout": AT1, "optns": NO_FLOOR | optns}
        yield Case("GloDenReg", f"smoothed {label}", arguments, {"qin": EXACT, "qout": SOLVER})
    # The default floor grows with the unit, and binds in this one.
    optns = {"qSup": LEVELS, "delta": 1, "bwDen": 64, "denLowerThreshold": True}
    arguments = {"yin": [128 * y for y in BINARY], "optns": optns}
    yield Case("DenFMean", "denLowerThreshold = TRUE", arguments, {"qout": EXACT})
    for label, q in ("synthetic", QUANTILES), ("flight delays", DELAY_QUANTILES):
        optns = NO_FLOOR | OPEN | {"ndSup": 31}
        fields = dict.fromkeys(("qout", "dout", "dSup"), EXACT)
        yield Case("DenFMean", label, {"qin": q, "optns": optns}, fields)
    optns = NO_FLOOR | {"weights": np.array([0.5, 0.125, 0.375])}
    yield Case("DenFMean", "weights", {"qin": QUANTILES[:3], "optns": optns}, {"qout": SOLVER})


def summaries():
    shared = {"qin": list(QUANTILES), "supin": LEVELS}
    own_grids = {"qin": list(QUANTILES), "supin": [LEVELS ** (1 + k % 5) for k in range(24)]}
    delays = {"qin": list(DELAY_QUANTILES), "supin": LEVELS}
    inputs = {
        "quantiles": shared,
        "quantiles on their own grids": own_grids,
        "densities": {"din": list(DENSITIES), "supin": GRID},
        "smoothed draws": {"yin": BINARY, "optns": BINS | {"bwDen": 0.5}},
        "smoothed histograms": {"hin": HISTOGRAMS, "optns": OPEN | {"bwDen": 0.5, "nqSup": 41}},
        "flight delays": delays,
    }
    for label, data in inputs.items():
        groups = REAL["day_season"] if data is delays else np.arange(24) % 3
        yield Case("DenFVar", label, data, {"DenFVar": EXACT})
        yield Case("DenANOVA", label, data | {"group": groups}, ANOVA_FIELDS, WITH_STATISTIC)
        yield Case("DenCPD", label, data, SCAN_FIELDS, WITH_STATISTIC)
    for label, kind, grid, pair in [
        ("densities", "density", GRID, DENSITIES[:2]),
        ("quantiles", "quantile", LEVELS, QUANTILES[:2]),
        ("flight delays", "quantile", LEVELS, DELAY_QUANTILES[:2]),
    ]:
        curves = {name: {"x": grid, "y": y} for name, y in zip(("d1", "d2"), pair)}
        yield Case("dist4den", label, curves | {"fctn_type": kind}, {"value": EXACT})
    curves = {"d1": {"x": LEVELS, "y": QUANTILES[0]}, "d2": {"x": GRID, "y": GRID**2}}
    yield Case("dist4den", "two grids", curves | {"fctn_type": "quantile"}, {"value": EXACT})
