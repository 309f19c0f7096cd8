"""Coverage of GlobalFrechet's CDF and density bands, and the size of its tests on a sphere."""

from functools import partial

import numpy as np

import pyfrechet as pf
from tests.studies import global_designs as designs
from tests.studies.global_regression import AT, DESIGNS, holds
from tests.studies.harness import options, print_table, repeat


def bands(design, n, rng):
    study = design(rng, n)
    fit = pf.GlobalFrechet(study.sample[:-1], study.exog[:-1]).fit(rng=rng)
    curve = study.expected[study.exog[:, 0] == AT[0]][0]
    truth = pf.Distributions.from_quantiles(curve, designs.LEVELS)
    prediction = fit.get_prediction([AT])
    bandwidth = prediction.predicted_mean.source.bandwidths()
    outcome = {}
    for kind, true in ("cdf", truth.cdf), ("density", partial(truth.pdf, bandwidth=bandwidth)):
        band = prediction.summary_frame(kind=kind, obs=False)
        wanted = true(band.index.get_level_values(1)).to_numpy()[0]
        outcome[f"Band, {kind}"] = holds(band["mean_ci_lower"], wanted, band["mean_ci_upper"])
        outcome[f"Width, {kind}"] = (band["mean_ci_upper"] - band["mean_ci_lower"]).mean()
    return outcome


def on_sphere(n, rng):
    exog = designs.covariates(rng, n)[:, :2]
    latitude = 40 + 10 * (designs.effect(n) * exog[:, 0] + rng.normal(size=n))
    longitude = 10 * rng.exponential(size=n)
    north, east = np.radians([latitude, longitude])
    vectors = [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    fit = pf.GlobalFrechet(pf.Directions(np.transpose(vectors)), exog).fit()
    power, size = fit.wald_test_terms()["pvalue"] <= 0.05
    return {"Size, z": size, "Power, x": power}


if __name__ == "__main__":
    wanted = options(__doc__, 1000)

    def means(name, run):
        return repeat(name, run, wanted.runs, wanted.jobs).mean()

    print_table(
        {"Design": name, "n": n, **means(f"CDF {name} {n}", partial(bands, DESIGNS[name], n))}
        for name in ("Heteroskedastic", "100 draws")
        for n in (30, 100, 500)
    )
    print_table(
        {"Directions, n": n, **means(f"Sphere {n}", partial(on_sphere, n))} for n in (30, 100, 500)
    )
