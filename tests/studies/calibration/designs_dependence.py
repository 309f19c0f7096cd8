"""Units that depend on each other."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import special

import pyfrechet as pf
from tests.studies.calibration import layouts
from tests.studies.calibration.cells import Cell
from tests.studies.calibration.layouts import LEVELS, holds, normals

TRUE_MEAN = np.exp(0.02) * special.ndtri(LEVELS)


def regression(layout, effect, mean, rng):
    units = layout(rng)
    fit = pf.GlobalFrechet(normals(units), units.x).fit()
    band = fit.conf_band("x1")
    found = {"size": fit.f_pvalue < 0.05, "cover effect": holds(band, 0)}
    if mean:
        frame = fit.get_prediction([0.0]).summary_frame(obs=False)
        found["cover mean"] = holds(frame, TRUE_MEAN, "mean_ci_lower", "mean_ci_upper")
    real = pf.GlobalFrechet(normals(units, effect), units.x).fit()
    return found | {"power": real.f_pvalue < 0.05, "width": (band["upper"] - band["lower"]).mean()}


def subject_table(rng):
    units = layouts.subjects(rng)
    table = pd.DataFrame(rng.normal(size=(19, 5))).add_prefix("x").rename_axis("id")
    fit = pf.GlobalFrechet(normals(units), table).fit()
    return {"size": fit.f_pvalue < 0.05}


def fixed_effects(rng):
    units = layouts.panel(rng, 15, 8, "both", shares=(0.5, 0))
    table = units.index.to_frame(index=False).assign(x=units.x)
    fit = pf.GlobalFrechet.from_formula("~ x + C(state)", table, endog=normals(units)).fit()
    return {"size": fit.f_test("x = 0").pvalue < 0.05, "cover": holds(fit.conf_band("x"), 0)}


def own_slopes(rng):
    """Each subject has a trend of its own, and their mean is 0."""
    index = pd.MultiIndex.from_product([range(40), range(4)], names=["id", "visit"])
    visit = index.get_level_values("visit").to_numpy()
    errors = (rng.normal(size=(40, 3)).repeat(4, 0) * (visit[:, None] - 1)) / 2
    units = layouts.Layout(index, visit, errors + rng.normal(size=errors.shape) / 2)
    table = index.to_frame(index=False)
    null, real = (
        pf.GlobalFrechet.from_formula("~ visit", table, endog=normals(units, b)).fit()
        for b in (0, 0.25)
    )
    return {"size": null.f_pvalue < 0.05, "power": real.f_pvalue < 0.05}


def cell(title, layout, effect, quick=0, least_power=0.0, mean=True, **settings):
    run = partial(regression, partial(layout, **settings), effect, mean)
    return Cell(title, run, quick=quick, least_power=least_power)


CELLS = [
    cell("100 independent units", layouts.independent, 0.25),
    cell("100 independent days", layouts.days, 0.25, 60, 0.45, n=100, rho_x=0, rho_errors=0),
    cell("30 independent days", layouts.days, 0.5, n=30, rho_x=0, rho_errors=0),
    cell("100 independent numbered units", layouts.numbered, 0.25, n=100, rho=0, name="id"),
    cell("200 days, AR(0.5)", layouts.days, 0.25, rho_x=0.5, rho_errors=0.5),
    cell("200 days, AR(0.8)", layouts.days, 0.45, 60, 0.4),
    cell(
        "365 days, covariate AR(0.97), errors AR(0.3)",
        layouts.days,
        0.2,
        n=365,
        rho_x=0.97,
        rho_errors=0.3,
    ),
    cell("80 years, AR(0.7)", layouts.numbered, 0.6, 60),
    cell("Days within 19 subjects", layouts.subjects, 0.6, 60, 0.4),
    Cell("The same, five covariates in a table of subjects", subject_table, quick=40),
    Cell("Four visits, each subject with its own trend", own_slopes),
    cell("30 states × 20 years, covariate by state", layouts.panel, 0.3, count=30, by="state"),
    cell("12 states × 40 years, covariate by year", layouts.panel, 0.4, 40, times=40, by="year"),
    cell(
        "30 states × 7 years, covariate by year",
        layouts.panel,
        1.0,
        mean=False,
        count=30,
        times=7,
        by="year",
        rho=0,
    ),
    cell("20 states × 30 years, covariate by both", layouts.panel, 0.3, count=20, times=30),
    cell("3 states × 100 years", layouts.panel, 0.3, 40, mean=False, count=3, times=100, by="year"),
    Cell("15 states × 8 years, with fixed effects", fixed_effects, quick=10),
]
