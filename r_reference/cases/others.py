"""Spheres, point processes and objects that vary in time."""

import numpy as np

from pyfrechet.r._compat.slopes import bounded_steps

from ..harness import GEODESIC, QUADPROG_STEPS, Case
from .data import (
    AT1,
    AT2,
    DELAY_QUANTILES,
    DIRECT,
    EXACT,
    KERNELS,
    LEVELS,
    QUANTILES,
    REAL,
    SYNTHETIC,
    X1,
    X2,
)  # fmt: skip

# optim stops on the objective, which locates a minimum to the root of its rounding.
OPTIM = 1e-7


def cases():
    yield from spheres()
    yield from point_processes()
    yield from integrals()
    yield from components()


def unit_vectors(angles):
    longitude, latitude = angles.T
    flat = np.cos(latitude)
    return np.column_stack([np.cos(longitude) * flat, np.sin(longitude) * flat, np.sin(latitude)])


def spheres():
    y, storm = unit_vectors(SYNTHETIC["longitude_latitude"]), REAL["storm_longitude_latitude"]
    track, hours = unit_vectors(np.radians(storm)), REAL["storm_hours"][:, None]
    # frechet's regressions return their starting value, so optim is the reference.
    for label, x, at, points, optns in [
        ("one predictor", X1, AT1, y, None),
        ("two predictors", X2, AT2, y, None),
        ("a storm", hours, hours[::8], track, None),
        ("a storm", hours, hours[::8], track, {"bw": 30, "kernel": "gauss"}),
        *((kernel, X1, AT1, y, {"bw": 0.3, "kernel": kernel}) for kernel in KERNELS),
    ]:
        arguments = {"xin": x, "yin": points, "xout": at} | ({"optns": optns} if optns else {})
        function = "LocSpheReg" if optns else "GloSpheReg"
        yield Case(function, label, arguments, {"yout": OPTIM}, GEODESIC)
    four = np.array([[1, -2, 2, 4], [-3, 1, 5, 1]]) / np.array([[5], [6]])
    for label, (a, b) in ("four dimensions", four), ("a storm", track[[0, -1]]):
        for function, arguments in {
            "SpheGeoDist": {"y1": a, "y2": b},
            "SpheGeoGrad": {"x": a, "y": b},
            "SpheGeoHess": {"x": a, "y": b},
            "expSphere": {"base": a, "tg": b - (a @ b) * a},
            "logSphere": {"base": a, "x": b},
            "frameSphere": {"x": a},
            "pol2car": {"p": np.append(2, b)},
        }.items():
            yield Case(function, label, arguments, {"value": EXACT})
    yield Case("frameSphere", "an axis", {"x": np.array([1.0, 0, 0, 0])}, {"value": EXACT})


def point_processes():
    fields, events = {"intensityReg": EXACT}, SYNTHETIC["events"]
    optns = {"bwDen": 0.1, "nqSup": 100, "dSup": np.linspace(0, 1, 21)}
    # Each hour's riders, thinned and spread evenly over the hour.
    rides = [
        np.concatenate([(h + np.arange(1, c + 1) / (c + 1.3)) / 24 for h, c in enumerate(row // 4)])
        for row in REAL["riders"].astype(int)
    ]
    warmth = REAL["rider_temperature"][:, None] / 30
    for label, x, times in ("synthetic", X1, events), ("bike riders", warmth, rides):
        data = {"xin": x, "tin": times, "T0": 1, "xout": AT1}
        yield Case("GloPointPrReg", label, data | {"optns": optns}, fields)
        yield Case("LocPointPrReg", label, data | {"optns": optns | {"bwReg": 0.3}}, fields)
    data = {"xin": X1, "tin": events, "T0": 1, "xout": AT1}
    yield Case("GloPointPrReg", "defaults", data | {"xout": AT1[:1]}, fields | {"dSup": EXACT})
    yield Case(
        "GloPointPrReg", "slope bounds", data | {"optns": optns | {"M": 0.53, "L": 2.71}}, fields
    )
    for kernel in KERNELS[1:]:
        local = optns | {"bwReg": 0.3, "kernelReg": kernel}
        yield Case("LocPointPrReg", kernel, data | {"optns": local}, fields)
    y = SYNTHETIC["vectors"][:, 0] / 8 + np.linspace(0, 1, 24) ** 3
    arguments = {"y": y, "least": 0.01, "most": 0.08}

    def ours():
        return bounded_steps(y[None], 0.01, 0.08)

    yield Case("bounded_steps", "both bind", arguments, {"value": DIRECT}, QUADPROG_STEPS, ours)


def integrals():
    def along(count):
        times = np.linspace(0, 1, count) ** 1.5
        phi = np.cos(2 * times)
        # R's CovFIntegral needs a function that integrates to 1.
        return {"phi": phi / np.trapezoid(phi, times), "t_out": times}

    for label, q, covariances, graphs in [
        ("synthetic", QUANTILES, SYNTHETIC["covariances"], SYNTHETIC["adjacency"]),
        ("real", DELAY_QUANTILES, REAL["weather_covariances"], REAL["routes"]),
    ]:
        yield Case("WassFIntegral", label, along(24) | {"Q": q, "Qout": LEVELS}, {"f": EXACT})
        yield Case(
            "CovFIntegral", label, along(len(covariances)) | {"X": covariances}, {"f": EXACT}
        )
        bounded = {"X": graphs, "U": graphs.max() / 3}
        yield Case("NetFIntegral", label, along(len(graphs)) | bounded, {"f": EXACT})
    crossing = {"phi": np.array([3.0, -2]), "t_out": np.array([0.0, 1]), "Qout": LEVELS}
    crossing["Q"] = np.array([LEVELS, LEVELS + 0.3 * (LEVELS > 0.5)])
    yield Case("WassFIntegral", "order binds", crossing, {"f": EXACT})


def components():
    paths = SYNTHETIC["paths"]
    births = (REAL["births"] / REAL["births"].sum(axis=1, keepdims=True))[:8, ::4]
    for label, curves in ("synthetic", paths), ("baby names", 30 * births):
        times = np.linspace(0, 2, curves.shape[1])
        squared = (curves[:, None, :, None] - curves[None, :, None, :]) ** 2
        fields = dict.fromkeys(("C", "sC", "lambda", "phi"), EXACT)
        for smooth in True, False:
            arguments = {"tgrid": times, "I": squared, "K": 2, "smooth": smooth}

            def widest(_, step=times[1]):
                # R's cross-validation always ends on its widest candidate, range * sqrt(2) / 4.
                return {"bandwidth": np.sqrt(step * 2 * np.sqrt(2) / 4)}

            yield Case("ObjCov", f"{label}, smooth {smooth}", arguments, fields, for_us=widest)
    fields = dict.fromkeys(("VarTraj", "nu", "K", "lambda", "phi", "xiEst"), EXACT)
    quantiles = paths[:, :, None] + (1 + paths[::-1, :, None] ** 2) * LEVELS[::5]
    for label, q, optns in [
        ("synthetic", quantiles, {}),
        ("no error, two components", quantiles, {"error": False, "methodSelectK": 2}),
        ("flight delays", DELAY_QUANTILES[:, ::5].reshape(3, 8, -1), {"error": False}),
    ]:
        arguments = {"tgrid": np.arange(1.0, q.shape[1] + 1), "qin": q}
        yield Case("VarObj", label, arguments | {"optns": optns | {"qSup": LEVELS[::5]}}, fields)
    grid = np.linspace(0, 1, 31)
    densities = 1 + np.tanh(paths)[:, :, None] * (grid - 0.5)
    arguments = {"tgrid": np.arange(1.0, 13), "din": densities, "optns": {"dSup": grid}}
    yield Case("VarObj", "densities", arguments, fields)
