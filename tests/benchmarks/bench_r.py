"""R's functions, and tests of homogeneity.

Each call through pyfrechet.r includes every field that R returns, and for tests the permutation
p-value too, which R does not compute, unless the name says otherwise.
"""

import io
from functools import partial

import numpy as np
from matplotlib import pyplot
from scipy import special

import pyfrechet as pf
from pyfrechet import r
from pyfrechet.numerics.symmetric import unit_diagonal
from pyfrechet.r import bridge
from pyfrechet.spaces.network import laplacians
from r_reference.harness import extract, largest_difference

from .case import Case

RNG, N = np.random.default_rng(0), 100
X = (RNG.permutation(N) + RNG.random(N))[:, None] / N
AT10, AT20 = (np.linspace(0.1, 0.9, k)[:, None] for k in (10, 20))
LEVELS, GROUP = np.linspace(0, 1, 201), np.arange(N) % 2
CENTRES, SPREADS = np.sin(3 * X) + RNG.normal(0, 0.2, (N, 1)), RNG.uniform(0.5, 1.5, (N, 1))
QUANTILES = CENTRES + SPREADS * special.ndtri(0.001 + 0.998 * LEVELS)
DRAWS = RNG.normal(CENTRES, SPREADS, (N, 200))
NO_FLOOR = {"denLowerThreshold": False}


def by_r_time(seconds):
    return 100 if seconds > 1 else 2 if seconds > 0.005 else None


def export(name, label, field=None, tolerance=1e-8, target=by_r_time, unread=None, **arguments):
    """`field` is compared with R's, relative to its size, where R is right and comparable."""

    def ours():
        found = getattr(r, name)(**arguments)
        return {x: found[x] for x in found if x != unread} if hasattr(found, "keys") else found

    def gap(answer, theirs):
        theirs = extract(bridge.from_r(theirs), field)
        return largest_difference(extract(answer, field), theirs) / np.abs(theirs).max()

    peers = {"frechet": partial(bridge.prepare, f"frechet::{name}", arguments)}
    return Case(f"r.{name}, {label}", ours, peers, target, field and gap, tolerance)


def cases():
    for part in distributions, tests, matrices, spheres, processes, trajectories, plots, native:
        yield from part()


def distributions():
    data = {"xin": X, "xout": AT10}
    yield export(
        "GloDenReg",
        "100 x 201 quantiles",
        "qout",
        1e-4,
        1000,
        qin=QUANTILES,
        optns=NO_FLOOR,
        **data,
    )
    yield export("GloDenReg", "100 x 200 draws", yin=DRAWS, **data)
    yield export(
        "LocDenReg", "100 x 200 draws, fixed bandwidth", yin=DRAWS, optns={"bwReg": 0.1}, **data
    )
    yield export("LocDenReg", "100 x 200 draws, cross-validated", yin=DRAWS, **data)
    yield export("DenFMean", "100 x 200 draws", yin=DRAWS)
    yield export("DenFVar", "100 x 201 quantiles", "DenFVar", qin=list(QUANTILES), supin=LEVELS)
    # Not compared: where a density is 0 at an end, our extreme quantile differs on purpose.
    smoothing = {"bwDen": 0.5}
    yield export("DenFVar", "100 x 200 draws, smoothed", yin=DRAWS, optns=smoothing)
    yield export("CreateDensity", "200 draws", "y", y=DRAWS[0], optns={"infSupport": True})
    yield export("CreateDensity", "a million draws", "bw", y=RNG.normal(size=10**6))
    grid = np.linspace(0, 1, 1701)
    pair = {"d1": {"x": grid, "y": 0.5 + grid}, "d2": {"x": grid, "y": 1.5 - grid}}
    yield export("dist4den", "1,701 points", "value", **pair)


def graphs(n, size):
    edges = np.triu(RNG.random((n, size, size)) < 0.3, 1)
    return laplacians(1.0 * (edges | edges.mT))


def tests():
    networks, boot = list(graphs(N, 10)), {"boot": True}
    for family, label, data, few in [
        ("Den", "x 201 quantiles", {"qin": list(QUANTILES), "supin": LEVELS}, "qin"),
        ("Net", "networks of 10 nodes", {"Ly": networks}, "Ly"),
    ]:
        anova = partial(export, f"{family}ANOVA", field="pvalAsy", group=GROUP, **data)
        yield anova(f"100 {label}, R's fields alone", unread="pval")
        yield anova(f"100 {label}, 1,000 resamples", optns=boot)
        yield export(f"{family}CPD", f"100 {label}", "tau", **data)
        # R takes many minutes to resample 100 units.
        data = data | {few: data[few][:30], "optns": boot}
        yield export(f"{family}CPD", f"30 {label}, 1,000 resamples", "tau", target=1000, **data)
    yield export("NetFVar", "100 networks of 10 nodes", "NetFVar", Ly=networks)


def covariances(n, size):
    factors = RNG.normal(size=(n, size, 3 * size)) + X[:n, :, None]
    return factors @ factors.mT / size + np.eye(size)


def matrices():
    stack = covariances(N, 10)
    data = {"x": X, "M": list(stack), "xout": AT20}
    for name in "frobenius", "power", "cholesky", "log_cholesky":
        metric = {"metric": name} | ({"alpha": 0.5} if name == "power" else {})
        label, n = f"100 of 10 x 10, {name}", 40 if name == "power" else N
        yield export("GloCovReg", label, optns=metric, **data)
        yield export("LocCovReg", label, "Mout", optns=metric | {"bwCov": 0.2}, **data)
        if name != "cholesky":
            fewer = data | {"x": X[:n], "M": data["M"][:n], "optns": metric}
            yield export("LocCovReg", f"{n} of 10 x 10, {name}, cross-validated", **fewer)
        yield export("CovFMean", label, "Mout", M=data["M"], optns=metric)
    power = {"metric": "power", "alpha": 0.5}
    yield export("dist4cov", "10 x 10, power", "dist", A=stack[0], B=stack[1], optns=power)
    large = data | {"M": list(covariances(N, 50)), "optns": {"bwCov": 0.2}}
    yield export("LocCovReg", "100 of 50 x 50, frobenius", "Mout", **large)
    yield export("GloCovReg", "100 raw vectors of 10", x=X, y=DRAWS[:, :10], xout=AT20)
    data = {"x": X, "M": list(unit_diagonal(stack)), "xOut": AT20}
    yield export("GloCorReg", "100 of 10 x 10", "predict", **data)
    yield export("GloCorReg", "100 of 10 x 10, power", optns=power, **data)
    yield export("LocCorReg", "100 of 10 x 10", "predict", optns={"bw": 0.2}, **data)
    yield export("LocCorReg", "100 of 10 x 10, cross-validated", **data)


def directions(n):
    x = np.resize(X, (n, 1))
    vectors = np.column_stack([np.cos(2 * x), np.sin(2 * x), x]) + RNG.normal(0, 0.2, (n, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def spheres():
    y = directions(N)
    data = {"xin": X[:, 0], "yin": y, "xout": AT20[:, 0]}
    yield export("GloSpheReg", "100 directions", **data)
    yield export("LocSpheReg", "100 directions", optns={"bw": 0.15}, **data)
    yield export(
        "LocSpheReg", "50 directions, cross-validated", **data | {"xin": X[:50, 0], "yin": y[:50]}
    )
    a, b = y[:2]
    for name, arguments in {
        "SpheGeoDist": {"y1": a, "y2": b},
        "SpheGeoGrad": {"x": a, "y": b},
        "SpheGeoHess": {"x": a, "y": b},
        "expSphere": {"base": a, "tg": b - (a @ b) * a},
        "logSphere": {"base": a, "x": b},
        "frameSphere": {"x": a},
        "pol2car": {"p": np.abs(a)},
    }.items():
        yield export(name, "3 dimensions", "value", **arguments)


def processes():
    events = [RNG.beta(2 + 2 * x, 3, RNG.poisson(20 + 10 * x)) for x in X[:, 0]]
    data, optns = {"xin": X, "tin": events, "T0": 1, "xout": AT10}, {"bwDen": 0.1}
    yield export("GloPointPrReg", "100 processes", "intensityReg", optns=optns, **data)
    fixed = optns | {"bwReg": 0.2}
    yield export("LocPointPrReg", "100 processes", "intensityReg", optns=fixed, **data)
    few = data | {"xin": AT10, "tin": events[:10]}
    yield export("LocPointPrReg", "10 processes, cross-validated", optns=optns, **few)


def panel(n, times):
    return RNG.normal(size=(n, 2)) @ np.array([np.sin(3 * times), np.cos(2 * times)])


def trajectories():
    times = np.linspace(0, 1, 50)
    along, paths = {"phi": 0.5 + times, "t_out": times}, panel(30, times)
    yield export("WassFIntegral", "50 times", "f", Q=QUANTILES[:50], Qout=LEVELS, **along)
    yield export("CovFIntegral", "50 times", "f", X=covariances(50, 10), **along)
    yield export("NetFIntegral", "50 times", "f", X=1.0 * (graphs(50, 10) < 0), U=1, **along)
    cube = paths[:, :, None] + QUANTILES[:30, None]
    yield export(
        "VarObj", "30 units at 50 times", "lambda", tgrid=times, qin=cube, optns={"qSup": LEVELS}
    )
    squared = (paths[:, None, :, None] - paths[None, :, None]) ** 2
    yield export("ObjCov", "30 units at 50 times", "C", tgrid=times, I=squared, K=2)


_DRAW = """function(name, x, class) {
  class(x) <- class
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  if (name == "color.bar") frechet::color.bar(x) else utils::getFromNamespace(name, "frechet")(x)
  NULL
}"""


def plots():
    densities = r.GloDenReg(X, DRAWS, xout=AT10)
    matrices = r.GloCovReg(X, M=list(covariances(N, 10)), xout=AT20)
    for name, x in (
        ("plot.denReg", densities),
        ("CreateCovRegPlot", matrices),
        ("color.bar", LEVELS),
    ):

        def ours(draw=getattr(r, name.replace(".", "_")), x=x):  # noqa: B008
            figure = np.ravel(draw(x))[0].figure
            figure.savefig(io.BytesIO(), format="pdf")
            pyplot.close(figure)

        def theirs(name=name, x=x):
            bridge.require("frechet")
            return bridge.prepare(
                bridge.define(_DRAW), {"name": name, "x": x, "class": getattr(x, "kind", None)}
            )

        yield Case(
            f"r.{name.replace('.', '_')}, drawn as PDF", ours, {"frechet": theirs}, by_r_time
        )


def native():
    for n in 100, 10_000, 100_000:
        quantiles, groups = QUANTILES[RNG.integers(N, size=n), ::4], np.arange(n) % 3

        def sample(quantiles=quantiles):
            return pf.Distributions.from_quantiles(quantiles, LEVELS[::4])

        label = f"{n:,} x 51 quantiles"
        yield Case(f"anova, {label}", lambda s=sample, g=groups: pf.anova(s(), g).pvalue)
        yield Case(
            f"change_point, {label}, 999 resamples", lambda s=sample: pf.change_point(s()).pvalue
        )
        keys = {"unit": np.arange(n) // 20, "time": np.arange(n) % 20}
        for analysis in pf.variance_trajectories, pf.metric_covariance:
            yield Case(
                f"{analysis.__name__}, {n // 20:,} units at 20 times",
                lambda f=analysis, s=sample, keys=keys: f(s(), **keys).eigenvalues,
            )
        yield Case(f"frechet_integral, {n:,} times", lambda s=sample: pf.frechet_integral(s()))
    y = directions(N)
    yield Case("anova, 100 directions", lambda: pf.anova(pf.Directions(y), GROUP).pvalue)
    yield Case("change_point, 100 directions", lambda: pf.change_point(pf.Directions(y)).pvalue)
