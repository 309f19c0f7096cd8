"""Both sides start from the same draws or histograms, in every function that takes them."""

import numpy as np

from pyfrechet import datasets

from ..harness import UNSMOOTHED, WITH_STATISTIC, Case
from .data import (
    ANOVA_FIELDS,
    AT1,
    DELAYS,
    DRAWS,
    EXACT,
    HISTOGRAMS,
    LEVELS,
    QUANTILES,
    REAL,
    RIDERS,
    SCAN_FIELDS,
    SOLVER,
    TEMPERATURE,
    WEATHER,
    X1,
)

# In standard deviations. What is left is the error of R's solver, which grows with the values.
ONE_PERCENT = 0.01
# A label, the data, a predictor, where to predict, and a bandwidth.
SMALL = [
    ("draws", {"yin": DRAWS}, X1, AT1, 0.25),
    ("histograms", {"hin": HISTOGRAMS}, X1, AT1, 0.25),
    ("delays of 24 days", {"yin": DELAYS}, WEATHER[:, :1], WEATHER[:2, :1], 5),
    ("bike riders", {"hin": RIDERS}, TEMPERATURE, np.array([[10.0], [20.0]]), 5),
]


def cases():
    for part in unsmoothed, regressions_as_in_r, summaries_as_in_r, others_as_in_r:
        yield from part()


def flights():
    """The opening example of "Coming from R", in minutes; and the same in bins of 15."""
    days = datasets.load_flight_days().dropna(subset="wind").set_index("date")
    by_day = datasets.load_flights().dropna().groupby("date")["arr_delay"]
    delays = [by_day.get_group(day).to_numpy(float) for day in days.index]
    edges = np.arange(-90.0, 1300, 15)
    histograms = [{"counts": np.histogram(y, edges)[0], "breaks": edges} for y in delays]
    setting = days[["wind"]].to_numpy(), np.array([[5.0], [20.0]]), 3
    yield "all flights", {"yin": delays}, *setting
    yield "all flights in bins", {"hin": histograms}, *setting


def panel(data):
    """The first 24 distributions as 3 units at 8 times."""
    ((form, units),) = data.items()
    return {"tgrid": np.arange(1.0, 9), form: [units[k : k + 8] for k in (0, 8, 16)]}


def unsmoothed():
    """Our default, which frechet does not offer."""
    optns, fits = {"qSup": LEVELS}, {"qin": EXACT, "qout": SOLVER}
    for label, data, x, at, bandwidth in SMALL:
        fit, groups = data | {"xin": x, "xout": at}, np.arange(len(x)) % 3
        for function, arguments, more, fields in [
            ("GloDenReg", fit, {"Rsquared": True}, fits | {"Rsq": SOLVER}),
            ("LocDenReg", fit, {"bwReg": bandwidth}, {"qout": SOLVER}),
            ("DenFMean", data, {}, {"qout": EXACT}),
            ("DenFVar", data, {}, {"DenFVar": EXACT}),
            ("DenANOVA", data | {"group": groups}, {}, ANOVA_FIELDS),
            ("DenCPD", data, {}, SCAN_FIELDS),
            ("VarObj", panel(data), {"error": False}, {"VarTraj": EXACT, "lambda": EXACT}),
        ]:
            arguments = arguments | {"optns": optns | more}
            yield Case(function, f"unsmoothed {label}", arguments, fields, UNSMOOTHED)


def as_in_r(function, label, arguments, fields, **more):
    return Case(function, f"R's defaults, {label}", arguments, fields, r_defaults=True, **more)


def regressions_as_in_r():
    fits = {"qout": ONE_PERCENT}
    for label, data, x, at, bandwidth in [*SMALL, *flights()]:
        fit = data | {"xin": x, "xout": at[:2]}
        local = fit | {"optns": {"bwReg": bandwidth}}
        yield as_in_r("GloDenReg", label, fit, fits, in_sds=True)
        yield as_in_r("LocDenReg", label, local, fits, in_sds=True)
        yield as_in_r("DenFMean", label, data, {"qout": EXACT}, in_sds=True)

    def chosen(theirs):
        return {"optns": {"bwReg": theirs["optns.bwReg"]}}

    # With so few units R leaves out one at a time, so its choice is not random.
    for label, data, x, at, _ in SMALL[:2]:
        fit, more = data | {"xin": x, "xout": at[:2]}, {"for_us": chosen, "also": ("optns.bwReg",)}
        yield as_in_r("LocDenReg", f"{label}, R's bandwidth", fit, fits, in_sds=True, **more)


def summaries_as_in_r():
    for label, data, x, _, _ in SMALL:
        grouped = data | {"group": np.arange(len(x)) % 3}
        yield as_in_r("DenFVar", label, data, {"DenFVar": EXACT})
        yield as_in_r("DenANOVA", label, grouped, ANOVA_FIELDS, peer=WITH_STATISTIC)
        yield as_in_r("DenCPD", label, data, SCAN_FIELDS, peer=WITH_STATISTIC)
        trajectories = panel(data) | {"optns": {"error": False}}
        yield as_in_r("VarObj", label, trajectories, {"VarTraj": EXACT, "lambda": EXACT})


def others_as_in_r():
    """R's floor on quantile functions, its ends of a density, and its padding by rounding."""
    levels, fields = {"qSup": LEVELS}, dict.fromkeys(("qin", "qout"), EXACT)
    tied = np.round(30 * QUANTILES[:3] ** 3)
    for label, q in (
        ("below the floor", 300 * QUANTILES[:3]),
        ("tied", tied),
        ("above", QUANTILES[:3]),
    ):
        yield as_in_r("DenFMean", f"quantiles {label}", {"qin": q, "optns": levels}, fields)
    # In a tail that is below rounding, R's last quantile is wherever its sum stops growing.
    grid = np.linspace(-4, 4, 161)
    d1, d2 = ({"x": grid, "y": np.exp(-((grid / s) ** 2)) / s / np.sqrt(np.pi)} for s in (0.9, 1.2))
    yield as_in_r("dist4den", "thin tails", {"d1": d1, "d2": d2}, {"value": EXACT})
    for label, y in ("draws", DRAWS[0]), ("an outlier", np.append(REAL["delays"][0], 3000)):
        yield as_in_r("CreateDensity", label, {"y": y}, {"y": EXACT})
