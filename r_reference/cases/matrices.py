"""Covariance matrices, correlation matrices and networks."""

import numpy as np

from pyfrechet import r
from pyfrechet.numerics.symmetric import unit_diagonal
from pyfrechet.spaces.network import laplacians

from ..harness import WITH_STATISTIC, Case
from .data import ANOVA_FIELDS, AT1, AT2, EXACT, KERNELS, REAL, SCAN_FIELDS, SYNTHETIC, X1, X2

METRICS = {
    "Frobenius": {"metric": "frobenius"},
    "power 0": {"metric": "power", "alpha": 0},
    "power 0.5": {"metric": "power", "alpha": 0.5},
    "power 2": {"metric": "power", "alpha": 2},
    "Cholesky": {"metric": "cholesky"},
    "log-Cholesky": {"metric": "log_cholesky"},
}
COVARIANCES = SYNTHETIC["covariances"]
# R's logarithmic fit is right only if every eigenvalue exceeds 1.
WEATHER = 1e4 * REAL["weather_covariances"]
WEEKS, SOME_WEEKS = np.arange(1.0, 18)[:, None], np.array([[4.0], [9.5], [13.0]])
# nearPD stops at a relative change of 1e-7, and raises zero eigenvalues to 1e-8.
NEAR_PD = 1e-6


def cases():
    yield from covariances()
    yield from correlations()
    yield from networks()


def global_fit(label, x, at, optns, tolerance=EXACT, **data):
    """R shrinks slopes by (n - 1) / n, so it is asked for points that much further out."""
    further = x.mean(axis=0) + (at - x.mean(axis=0)) * len(x) / (len(x) - 1)
    arguments = {"x": x, "xout": at, "optns": optns} | data
    return Case("GloCovReg", label, arguments, {"Mout": tolerance}, for_r={"xout": further})


def local_fit(label, x, at, optns, **data):
    return Case("LocCovReg", label, {"x": x, "xout": at, "optns": optns} | data, {"Mout": EXACT})


def covariances():
    for name, metric in METRICS.items():
        for label, x, at, matrices, bandwidth in [
            (name, X2, AT2, COVARIANCES, np.array([0.3, 0.4])),
            (f"{name}, weather", WEEKS, SOME_WEEKS, WEATHER, 4),
        ]:
            yield global_fit(label, x, at, metric, M=list(matrices))
            yield local_fit(label, x, at, metric | {"bwCov": bandwidth}, M=list(matrices))
            yield Case("CovFMean", label, {"M": list(matrices), "optns": metric}, {"Mout": EXACT})
            pair = {"A": matrices[0], "B": matrices[1], "optns": metric}
            yield Case("dist4cov", label, pair, {"dist": EXACT})
    yield global_fit("corrOut", X1, AT1, {"corrOut": True}, M=list(COVARIANCES))
    yield global_fit("indefinite average", X1, np.array([[-3.0]]), {}, NEAR_PD, M=list(COVARIANCES))
    array = np.moveaxis(COVARIANCES, 0, 2)
    for kernel in KERNELS:
        yield local_fit(kernel, X1, AT1, {"kernel": kernel, "bwCov": 0.3}, M=array)
    yield local_fit("raw vectors", X1, AT1, {"bwMean": 0.4, "bwCov": 0.4}, y=SYNTHETIC["vectors"])
    # R's mean step shrinks its slopes too, which cannot matter if y has none.
    vectors, design = SYNTHETIC["vectors"], np.column_stack([np.ones(24), X1])
    level = vectors - design @ np.linalg.lstsq(design, vectors)[0]
    yield global_fit("raw vectors", X1, AT1, {}, y=level)
    # R pulls weights towards 1 / n, so it is given weights that much further from it.
    weights = np.array([0.25, 0.25, 0.5])
    arguments = {"M": array[:, :, :3], "optns": {"weights": weights}}
    further = {"optns": {"weights": (3 * weights - 1 / 3) / 2}}
    yield Case("CovFMean", "weights", arguments, {"Mout": EXACT}, for_r=further)


def correlations():
    fields = dict.fromkeys(("predict", "residuals"), EXACT)
    squared = fields | dict.fromkeys(("RSquare", "AdjRSquare"), EXACT)
    matrices = list(unit_diagonal(COVARIANCES))
    for label, data, bandwidth in [
        ("two predictors", {"x": X2, "M": matrices, "xOut": AT2}, np.array([0.4, 0.5])),
        ("weather", {"x": WEEKS, "M": list(unit_diagonal(WEATHER)), "xOut": SOME_WEEKS}, 4),
    ]:
        yield Case("GloCorReg", label, data, squared)
        yield Case("LocCorReg", label, data | {"optns": {"bw": bandwidth}}, fields)
    data = {"x": X1, "M": matrices, "xOut": AT1}
    yield Case("GloCorReg", "digits", data | {"optns": {"digits": 2}}, squared | {"fit": EXACT})
    yield Case(
        "GloCorReg", "extrapolation", data | {"xOut": np.array([[12.0]])}, {"predict": NEAR_PD}
    )
    for kernel in KERNELS:
        yield Case("LocCorReg", kernel, data | {"optns": {"bw": 0.3, "kernel": kernel}}, fields)


def networks():
    for label, matrices, groups in [
        ("Laplacians", laplacians(SYNTHETIC["adjacency"]), np.arange(24) // 8),
        ("routes", REAL["routes"], np.arange(26) // 13),
    ]:
        data = {"Ly": list(matrices)}

        def flat_mean(data=data):
            """R returns the mean as a vector."""
            found = r.NetFVar(**data)
            return {"NetFVar": found["NetFVar"], "NetFMean": found["NetFMean"].ravel("F")}

        yield Case("NetFVar", label, data, {"NetFVar": EXACT, "NetFMean": EXACT}, ours=flat_mean)
        yield Case("NetANOVA", label, data | {"group": groups}, ANOVA_FIELDS, WITH_STATISTIC)
        yield Case("NetCPD", label, data, SCAN_FIELDS, WITH_STATISTIC)
