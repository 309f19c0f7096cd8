"""Local regression, pointwise."""

from functools import partial

import numpy as np
import pandas as pd

import pyfrechet as pf
from tests.studies.calibration.cells import Cell
from tests.studies.calibration.designs_curved import SPHERE, around_equator, series
from tests.studies.local_regression import SIGNALS

INSIDE = np.linspace(0.1, 0.9, 5)
SHARP = {
    "a spike": lambda x: x + np.exp(-0.5 * ((x - 0.5) / 0.02) ** 2),
    "a corner": lambda x: 2 * np.abs(x - 0.5),
    "a square-root cusp": lambda x: np.sqrt(np.abs(x - 0.5)),
}


def covered(fit, signal, at):
    frame = fit.get_prediction(at).summary_frame(simultaneous=False)
    lower, upper = frame["mean_ci_lower"].to_numpy(), frame["mean_ci_upper"].to_numpy()
    return (lower <= signal(at)) & (signal(at) <= upper), np.mean(upper - lower)


def inside(fit, signal):
    held, width = covered(fit, signal, INSIDE)
    return {"cover": held.mean(), "width": width, "width of the kernel": fit.bandwidth}


def independent(rng, signal, n=200):
    x = rng.random(n)
    return pf.LocalFrechet(signal(x) + rng.normal(0, 0.3, n), x).fit()


def smooth(rng, signal):
    return inside(independent(rng, signal), signal)


def sharp(rng, signal):
    (tip, beside), width = covered(independent(rng, signal, 300), signal, np.array([0.5, 0.55]))
    return {"cover at the tip": tip, "cover beside it": beside, "width": width}


def in_time(rng, signal, rho, predictor="time", dated=True, n=200, white=0.0):
    x = np.linspace(0, 1, n)
    if predictor != "time":
        x = np.argsort(np.argsort(series(rng, n, predictor))) / (n - 1)
    y = signal(x) + 0.3 * series(rng, n, rho) + rng.normal(0, white, n)
    y = pf.Numbers(y, index=pd.date_range("2020", periods=n) if dated else None)
    return inside(pf.LocalFrechet(y, x).fit(), signal)


def clustered(rng, within):
    signal, subject = SIGNALS["arch"], np.repeat(np.arange(40), 5)
    x = rng.random(200) if within else rng.random(40)[subject]
    y = signal(x) + rng.normal(0, 0.25, 40)[subject] + rng.normal(0, 0.15, 200)
    index = pd.MultiIndex.from_arrays([subject, np.arange(200)], names=["subject", "row"])
    return inside(pf.LocalFrechet(pf.Numbers(y, index=index), x).fit(), signal)


def on_sphere(rng, rho, n=100):
    """Along the equator and back again."""
    x, signal = np.linspace(0, 1, n) if rho else rng.random(n), SIGNALS["arch"]
    sample = around_equator(1.5 * signal(x), 0.3 * series(rng, (n, 2), rho))
    prediction = pf.LocalFrechet(sample, x).fit().get_prediction(INSIDE)
    truths = around_equator(1.5 * signal(INSIDE), np.zeros((5, 2))).points
    fits, frame = prediction.predicted_mean.points, prediction.summary_frame(simultaneous=False)
    gaps = np.ravel([SPHERE.log(fit, truth[None]) for fit, truth in zip(fits, truths)])
    lower, upper = frame["mean_ci_lower"], frame["mean_ci_upper"]
    return {"cover": (lower.le(gaps) & upper.ge(gaps)).mean(), "width": (upper - lower).mean()}


arch_in_time = partial(in_time, signal=SIGNALS["arch"])
CELLS = [
    *(
        Cell(f"Smooth, {name}", partial(smooth, signal=SIGNALS[name]), 200)
        for name in ("arch", "2 waves", "bump")
    ),
    *(Cell(f"At {name}", partial(sharp, signal=signal), 200) for name, signal in SHARP.items()),
    Cell("On time, independent errors", partial(in_time, signal=SIGNALS["bump"], rho=0), 200),
    Cell("On time, AR(0.7)", partial(arch_in_time, rho=0.7), 200),
    Cell("On time, AR(0.7), 2 waves", partial(in_time, signal=SIGNALS["2 waves"], rho=0.7), 200),
    Cell(
        "On time, AR(0.7), units without labels", partial(arch_in_time, rho=0.7, dated=False), 200
    ),
    Cell(
        "On time, AR(0.7) under as much white noise", partial(arch_in_time, rho=0.7, white=0.3), 200
    ),
    Cell("On time, AR(0.7), 60 units", partial(arch_in_time, rho=0.7, n=60), 200),
    Cell("On an AR(0.9) predictor, AR(0.7)", partial(arch_in_time, rho=0.7, predictor=0.9), 200),
    Cell("40 clusters, a predictor within them", partial(clustered, within=True), 200),
    Cell("40 clusters, a predictor between them", partial(clustered, within=False), 200),
    Cell("Sphere", partial(on_sphere, rho=0), 100),
    Cell("Sphere, on time, AR(0.5)", partial(on_sphere, rho=0.5), 100),
]
