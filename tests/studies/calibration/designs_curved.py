"""Curved spaces."""

from functools import cache, partial

import numpy as np
import pandas as pd

import pyfrechet as pf
from tests.spaces.curved import Normals
from tests.studies.calibration.cells import Cell

SPHERE = pf.spaces.Sphere()


class PlainSphere(pf.Space):
    def distance(self, a, b):
        return SPHERE.distance(a, b)

    def mean(self, points, weights):
        return SPHERE.mean(points, weights)


class Taxicab(pf.Space):
    """No inner product gives this distance. Its mean is the average of symmetric points only."""

    def distance(self, a, b):
        return np.abs(a - b).sum(axis=1)

    def mean(self, points, weights):
        return weights @ points


def without_tangents(directions):
    return pf.Objects(directions.points, PlainSphere())


def series(rng, shape, rho):
    """A stationary AR(1) series of variance 1 down the first axis."""
    values = rng.normal(size=shape)
    for t in range(1, len(values)):
        values[t] = rho * values[t - 1] + np.sqrt(1 - rho**2) * values[t]
    return values


def around_equator(longitudes, noise):
    """Each unit lies off its point of the equator by a tangent: east, then the other axes."""
    rest = np.zeros((len(noise), noise.shape[1] - 1))
    centres = np.column_stack([np.cos(longitudes), np.sin(longitudes), rest])
    east = np.column_stack([-np.sin(longitudes), np.cos(longitudes)])
    tangents = np.column_stack([noise[:, :1] * east, noise[:, 1:]])
    lengths = np.linalg.norm(noise, axis=1, keepdims=True)
    return pf.Directions(np.cos(lengths) * centres + np.sinc(lengths / np.pi) * tangents)


def rejects(fit, term):
    return fit.wald_test_terms().loc[term, "pvalue"] < 0.05


def holds(band, truth, prefix=""):
    return (band[f"{prefix}lower"].le(truth) & band[f"{prefix}upper"].ge(truth)).all()


def two_groups(rng, spread, wrap=None, n=60):
    small = np.arange(n) < n / 5
    noise = rng.normal(0, 0.1, (n, 2)) * np.where(small, spread, 1)[:, None]
    samples = (around_equator(shift * small, noise) for shift in (0, 0.1 * spread))
    null, shifted = (pf.GlobalFrechet(wrap(x) if wrap else x, small * 1.0).fit() for x in samples)
    return {"size": null.f_pvalue < 0.05, "power": shifted.f_pvalue < 0.05}


def long_arc(rng, degrees, dimension=2, clusters=None):
    x, noise = rng.uniform(-0.5, 0.5, 100), rng.normal(0, 0.15, (100, dimension))
    options = {}
    if clusters:
        groups = np.arange(100) % clusters
        noise = 0.5 * noise + rng.normal(0, 0.15, (clusters, dimension))[groups]
        options = {"cov_type": "cluster", "cov_kwds": {"groups": groups}}
    null, bent = (
        pf.GlobalFrechet(
            around_equator(np.radians(degrees) * x + bend * x**2, noise),
            pd.DataFrame({"x": x, "square": x**2}),
        ).fit(**options)
        for bend in (0, 0.55)
    )
    return {
        "size": null.f_test("square").pvalue < 0.05,
        "cover effect": holds(null.conf_band("square"), 0),
        "power": bent.f_test("square").pvalue < 0.05,
    }


def spread_on_an_arc(rng):
    x, wide = rng.uniform(-1, 1, 4000), rng.random(4000) < 0.5
    noise = rng.normal(size=(4000, 2)) * np.where(wide, 0.4, 0.1)[:, None]
    exog = pd.DataFrame({"x": x, "wide": wide * 1.0, "both": x * wide})
    return {
        "size": pf.GlobalFrechet(around_equator(x, noise), exog).fit().f_test("both").pvalue < 0.05
    }


def predictions(rng, degrees, spread):
    x = rng.uniform(-0.5, 0.5, 100)
    sample = around_equator(np.radians(degrees) * x, rng.normal(0, spread, (100, 2)))
    prediction = pf.GlobalFrechet(sample, x).fit().get_prediction([0, 0.4])
    frame, found = prediction.summary_frame(), {}
    truths = around_equator(np.radians(degrees) * np.array([0, 0.4]), np.zeros((2, 2))).points
    for i, (place, fit) in enumerate(zip(["middle", "end"], prediction.predicted_mean.points)):
        truth = SPHERE.log(fit, truths[[i]])[0]
        found[f"cover {place}"] = holds(frame.loc[i], truth, "mean_ci_")
    return found | {"width": (frame["mean_ci_upper"] - frame["mean_ci_lower"]).mean()}


def in_time(rng, wrap=None):
    x, noise = series(rng, 200, 0.8), 0.2 * series(rng, (200, 2), 0.8)
    samples = (around_equator(slope * x, noise) for slope in (0, 0.1))
    null, real = (
        pf.GlobalFrechet(wrap(y) if wrap else y, x).fit(cov_type="HAC", time=np.arange(200))
        for y in samples
    )
    return {"size": null.f_pvalue < 0.05, "power": real.f_pvalue < 0.05}


def unequal_spread(rng, space, dimension=2):
    small = np.arange(100) < 20
    noise = rng.normal(0, 0.2, (100, dimension)) * np.where(small, 3, 1)[:, None]
    points = space.exp(np.array([0.0, 1]), noise) if isinstance(space, Normals) else noise
    return {"size": pf.GlobalFrechet(pf.Objects(points, space), small * 1.0).fit().f_pvalue < 0.05}


def densities(rng):
    """Histograms of ten bins, whose roots scatter evenly about a geodesic."""
    x, edges = rng.uniform(-1, 1, 80), np.arange(11.0)
    space, base = pf.spaces.FisherRao(edges, True), np.full(10, 0.1)
    slope = np.linspace(-0.06, 0.06, 9)
    noise = 0.03 * series(rng, (9, 80), 0.6).T * (1 + 0.5 * x[:, None])
    centres = space.exp(base, x[:, None] * slope)
    points = np.concatenate([space.exp(*pair) for pair in zip(centres, noise[:, None])])
    sample = pf.Distributions.from_histograms(points, edges, metric="fisher_rao")
    fit = pf.GlobalFrechet(sample, np.column_stack([x, x**2])).fit()
    prediction = fit.get_prediction([[0.5, 0.25]])
    truth = space.log(prediction.predicted_mean.points[0], space.exp(base, 0.5 * slope[None]))[0]
    return {
        "size": fit.f_test("x2").pvalue < 0.05,
        "cover effect": holds(fit.conf_band("x2"), 0),
        "cover prediction": holds(prediction.summary_frame(), truth, "mean_ci_"),
    }


@cache
def storms():
    table = pf.datasets.load_storms()
    table = table[table["time"].dt.year >= 2015].reset_index(drop=True)
    positions = pf.Directions.from_latlon(table["lat"], table["lon"])
    return positions, pd.factorize(table["storm"])[0]


def storm_placebo(rng):
    positions, codes = storms()
    noise = rng.normal(size=codes.max() + 1)[codes]
    fit = pf.GlobalFrechet(positions, noise).fit(cov_type="cluster", cov_kwds={"groups": codes})
    return {"placebo": fit.f_pvalue < 0.05}


CELLS = [
    Cell("Sphere, 12 against 48, spread 3 to 1", partial(two_groups, spread=3), quick=100),
    Cell("Sphere, 12 against 48, equal spread", partial(two_groups, spread=1)),
    Cell("Sphere, x² on a geodesic of 120°", partial(long_arc, degrees=120)),
    Cell("Sphere, x² on a geodesic of 150°", partial(long_arc, degrees=150)),
    Cell("Sphere of 10 dimensions, x² on 150°", partial(long_arc, degrees=150, dimension=10)),
    Cell("Sphere, x² on 150°, 20 clusters", partial(long_arc, degrees=150, clusters=20)),
    Cell("Sphere, 4,000 units on 115°, slopes of groups with spread 4 to 1", spread_on_an_arc, 300),
    Cell("Sphere, predictions on 120°", partial(predictions, degrees=120, spread=0.15)),
    Cell("Sphere, predictions with a spread of 40°", partial(predictions, degrees=0, spread=0.7)),
    Cell("Sphere, errors and covariate AR(0.8)", in_time),
    Cell("Storm positions on noise by storm", storm_placebo, quick=40),
    Cell("Fisher-Rao, x² beside x, spread that grows with x", densities, 500),
    Cell(
        "Hyperbolic plane, 20 against 80, spread 3 to 1", partial(unequal_spread, space=Normals())
    ),
    Cell(
        "Distances and means of a sphere, 60 against 240, spread 3 to 1",
        partial(two_groups, spread=3, wrap=without_tangents, n=300),
        300,
    ),
    Cell("Distances and means of a sphere, AR(0.8)", partial(in_time, wrap=without_tangents), 300),
    Cell(
        "Taxicab distance in 20 dimensions, 20 against 80, spread 3 to 1",
        partial(unequal_spread, space=Taxicab(), dimension=20),
        500,
    ),
]
