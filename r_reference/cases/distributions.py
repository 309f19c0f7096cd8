"""Distributions: the exports of frechet, quadprog, cmdscale and sandwich."""

from functools import partial

import numpy as np

import pyfrechet as pf
from pyfrechet import r
from pyfrechet.numerics.quadrature import cell_widths

from ..harness import Case
from .data import (
    AT1,
    AT2,
    DELAY_QUANTILES,
    DELAYS,
    DIRECT,
    EXACT,
    KERNELS,
    LEVELS,
    QUANTILES,
    REAL,
    RIDERS,
    SOLVER,
    SYNTHETIC,
    WEATHER,
    X1,
    X2,
)  # fmt: skip

NO_FLOOR = {"qSup": LEVELS, "denLowerThreshold": False}
DRAWS = SYNTHETIC["draws"]
# Whether R pads a density's default grid with a zero turns on rounding. It cannot with draws and
# bins that are exact in binary, nor under infSupport. The bandwidths keep the densities positive
# at their ends, since R's extreme quantiles are the ends of the grid even where it has no mass.
BINARY, BINS = [np.round(512 * y) / 512 for y in DRAWS], {"delta": 1 / 128}
OPEN = {"infSupport": True}
EDGES = np.linspace(-4, 5, 19)
HISTOGRAMS = [{"counts": np.histogram(y, EDGES)[0], "breaks": EDGES} for y in DRAWS]
GRID = np.linspace(0, 1, 31)
DENSITIES = 1 + X1 * (GRID - 0.5) + X2[:, 1:] / 2 * np.cos(2 * np.pi * GRID)
TEMPERATURE = REAL["rider_temperature"][:, None]


def cases():
    for part in regressions, constrained, smoothing, summaries, embeddings, sandwiches:
        yield from part()


def regression(function, label, x, at, optns=None, **data):
    """R smooths draws and histograms, so we fit the quantiles that it returns."""
    arguments = {"xin": x, "xout": at, "optns": NO_FLOOR | (optns or {})}
    tolerances = {"qout": SOLVER} | ({"Rsq": SOLVER} if "Rsquared" in arguments["optns"] else {})
    if "qin" in data:
        return Case(function, label, arguments | data, tolerances)

    def ours(theirs):
        return getattr(r, function)(qin=theirs["qin"], **arguments)

    return Case(function, label, arguments | data, tolerances, ours=ours, also=("qin",))


def regressions():
    fit, squared = partial(regression, "GloDenReg"), {"Rsquared": True}
    yield fit("quantiles, one predictor", X1, AT1, squared, qin=QUANTILES)
    yield fit("quantiles, two predictors", X2, AT2, squared, qin=QUANTILES)
    yield fit("extrapolation", X1, np.array([[-0.5], [2.5]]), qin=QUANTILES)
    yield fit("bounds that do not bind", X1, AT1, {"lower": -4, "upper": 5}, qin=QUANTILES)
    curves = [{"x": LEVELS ** (1 + k % 3), "y": q} for k, q in enumerate(QUANTILES)]
    yield fit("quantiles on their own grids", X1, AT1, qin=curves)
    yield fit("draws", X2, AT2, squared, yin=DRAWS)
    yield fit("histograms", X1, AT1, squared, hin=HISTOGRAMS)
    yield fit("flight delays, quantiles", WEATHER, WEATHER[:3], squared, qin=DELAY_QUANTILES)
    yield fit("flight delays, draws", WEATHER[:, :2], WEATHER[:3, :2], squared, yin=DELAYS)
    yield fit("bike riders, histograms", TEMPERATURE, TEMPERATURE[:3], squared, hin=RIDERS)
    fit = partial(regression, "LocDenReg")
    for kernel in KERNELS:
        yield fit(kernel, X1, AT1, {"bwReg": 0.25, "kernelReg": kernel}, qin=QUANTILES)
    yield fit("two predictors", X2, AT2, {"bwReg": np.array([0.3, 0.4])}, qin=QUANTILES)
    yield fit("bike riders", TEMPERATURE, np.array([[10.0], [20.0]]), {"bwReg": 5}, hin=RIDERS)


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

        def ours(_, x=x, at=at, q=q, optns=bounds | {"qSup": levels}):
            fits = r.GloDenReg(x, qin=q, xout=at, optns=optns)["qout"]
            assert (np.diff(fits) == 0).any(), "No constraint binds."
            return fits

        arguments = {
            "task": "monotone",
            "x": x,
            "at": at,
            "y": q,
            "cells": cell_widths(levels, 0, 1),
        }
        label = f"quadprog, {label}"
        yield Case(
            "exact", label, arguments | bounds, {"value": DIRECT}, {}, ours, (), ("quadprog",)
        )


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
    for label, q in ("synthetic", QUANTILES), ("flight delays", DELAY_QUANTILES):
        optns = NO_FLOOR | OPEN | {"ndSup": 31}
        fields = dict.fromkeys(("qout", "dout", "dSup"), EXACT)
        yield Case("DenFMean", label, {"qin": q, "optns": optns}, fields)
    optns = NO_FLOOR | {"weights": np.array([0.5, 0.125, 0.375])}
    yield Case("DenFMean", "weights", {"qin": QUANTILES[:3], "optns": optns}, {"qout": SOLVER})


def summaries():
    shared = {"qin": list(QUANTILES), "supin": LEVELS}
    delays = {"qin": list(DELAY_QUANTILES), "supin": LEVELS}
    inputs = {
        "quantiles": shared,
        "densities": {"din": list(DENSITIES), "supin": GRID},
        "smoothed draws": {"yin": BINARY, "optns": BINS | {"bwDen": 0.5}},
        "smoothed histograms": {"hin": HISTOGRAMS, "optns": OPEN | {"bwDen": 0.5, "nqSup": 41}},
        "flight delays": delays,
    }
    for label, data in inputs.items():
        groups = REAL["day_season"] if data is delays else np.arange(24) % 3
        yield Case("DenFVar", label, data, {"DenFVar": EXACT})
        yield Case("DenANOVA", label, data | {"group": groups}, {"pvalAsy": EXACT})
        yield Case("DenCPD", label, data, {"tau": 0})
    for label, q in ("synthetic", QUANTILES), ("flight delays", DELAY_QUANTILES):
        common = {"data": list(q), "indices": np.arange(1, 25), "qSup": LEVELS}
        sizes = np.array([7, 9, 8])

        def anova(_, q=q, sizes=sizes):
            groups = np.repeat([0, 1, 2], sizes)
            return r.DenANOVA(qin=q, supin=LEVELS, group=groups)["statistic"]

        def scan(_, q=q):
            found = r.DenCPD(qin=q, supin=LEVELS, optns={"cutOff": 0.125})
            return [found["statistic"], found["tau"] - 2]

        for name, more, ours in (
            ("ANOVA", {"sizes": sizes}, anova),
            ("CPD", {"cutOff": 0.125}, scan),
        ):
            arguments = {"name": f"Den{name}Statistic"} | common | more
            yield Case(
                "internal", f"Den{name}, {label}", arguments, {"statistic": EXACT}, ours=ours
            )
    for label, kind, grid, pair in [
        ("densities", "density", GRID, DENSITIES[:2]),
        ("quantiles", "quantile", LEVELS, QUANTILES[:2]),
        ("flight delays", "quantile", LEVELS, DELAY_QUANTILES[:2]),
    ]:
        curves = {name: {"x": grid, "y": y} for name, y in zip(("d1", "d2"), pair)}
        yield Case("dist4den", label, curves | {"fctn_type": kind}, {"value": EXACT})
    curves = {"d1": {"x": LEVELS, "y": QUANTILES[0]}, "d2": {"x": GRID, "y": GRID**2}}
    yield Case("dist4den", "two grids", curves | {"fctn_type": "quantile"}, {"value": EXACT})


def embeddings():
    births = pf.Distributions.from_histograms(REAL["births"], np.linspace(-1, 1, 39), levels=LEVELS)
    cells = cell_widths(LEVELS, 0, 1)
    for label, q, k in ("synthetic", QUANTILES, 2), ("baby names", births.to_numpy(), 3):

        def fit(q=q, k=k):
            return pf.FrechetManifold(pf.Distributions.from_quantiles(q, LEVELS)).fit(k)

        def embed(_, fit=fit):
            manifold = fit()
            axes = np.asarray(manifold.embedding)
            signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
            values = np.asarray(manifold.eigenvalues)[: len(signs)]
            return {"embedding": axes * signs, "eigenvalues": values}

        def invert(_, fit=fit):
            return {"qout": fit().inverse_transform(np.asarray(fit().embedding)[:4]).to_numpy()}

        arguments, fields = {"q": q, "cells": cells, "k": k}, ("embedding", "eigenvalues")
        yield Case("cmdscale", label, arguments, dict.fromkeys(fields, EXACT), {}, embed, (), ())
        arguments = arguments | {"qSup": LEVELS, "units": 4}
        yield Case("cmdscale_GloDenReg", label, arguments, {"qout": SOLVER}, ours=invert)


def sandwiches():
    groups, levels = np.repeat(np.arange(7), [2, 3, 3, 4, 5, 3, 4]), LEVELS[2::4]
    kinds = dict.fromkeys(("HC0", "HC1", "HC2", "HC3"))
    kinds |= {"CR1": {"groups": groups}, "cluster": {"groups": groups}, "HAC": {"maxlags": 3}}
    for label, x, q in ("synthetic", X2, QUANTILES), ("flight delays", WEATHER, DELAY_QUANTILES):
        for kind, keywords in kinds.items():

            def ours(_, x=x, q=q[:, 2::4], kind=kind, keywords=keywords):
                model = pf.GlobalFrechet(pf.Distributions.from_quantiles(q, levels), x)
                fit = model.fit(cov_type=kind, cov_kwds=keywords)
                return {"params": fit.params, "bse": fit.bse}

            arguments = {"x": x, "q": q[:, 2::4], "type": kind, "groups": groups, "lags": 3}
            fields = {"params": DIRECT, "bse": DIRECT}
            yield Case(
                "sandwich", f"{kind}, {label}", arguments, fields, {}, ours, (), ("sandwich",)
            )
