"""Coverage, size and power of GlobalFrechet's default inference."""

from functools import partial

import numpy as np

import pyfrechet as pf
from tests.studies import global_designs as designs
from tests.studies.harness import options, print_table, repeat

DESIGNS = {
    "Heteroskedastic": designs.heteroskedastic,
    "Skewed errors": designs.skewed,
    "20 draws": partial(designs.continuous_draws, sizes=20),
    "100 draws": partial(designs.continuous_draws, sizes=100),
    "20 to 200 draws": partial(designs.continuous_draws, sizes="unequal"),
    "20 or 200 draws, by z": partial(designs.continuous_draws, sizes="tied"),
    "Zero-inflated, 100 draws": partial(designs.zero_inflated, sizes=100),
    "Zero-inflated, 20 or 200 by z": partial(designs.zero_inflated, sizes="tied"),
    "30 clusters": designs.clustered,
}
CELLS = [(name, design, n) for name, design in DESIGNS.items() for n in (30, 100, 500)]
CELLS.append(("AR(1), HAC", designs.serial, 365))
AT = np.array([1.0, 0.5, 0.0, 0.0])


def holds(lower, truth, upper):
    # A true value of 1e-9, beside an atom at 0, is 0 for any purpose.
    return bool(np.all((lower - 1e-6 <= truth) & (truth <= upper + 1e-6)))


def run(design, n, rng):
    study = design(rng, n)
    sample, exog = study.sample[:-1], study.exog[:-1]
    fit = pf.GlobalFrechet(sample, exog).fit(**study.options, rng=rng)
    null = pf.GlobalFrechet(sample, exog[:, 1:]).fit(**study.options)
    without_factor = pf.GlobalFrechet(sample, exog[:, :2]).fit()
    band, terms = fit.conf_band("x1"), fit.wald_test_terms()["pvalue"]
    used = np.isin(designs.LEVELS, band.index)
    assert band.index[0] <= 0.1 and band.index[-1] >= 0.9
    truth = np.linalg.lstsq(np.column_stack([np.ones(n), exog]), study.expected[:-1, used])[0]
    frame = fit.get_prediction([AT]).summary_frame()
    new = fit.get_prediction(study.exog[-1:]).summary_frame()
    observed = study.sample.to_numpy()[-1, used]
    return {
        "Effect band": holds(band["lower"], truth[1], band["upper"]),
        "Width": (band["upper"] - band["lower"]).mean(),
        "Mean band": holds(
            frame["mean_ci_lower"], truth[0] + AT @ truth[1:], frame["mean_ci_upper"]
        ),
        "Its width": (frame["mean_ci_upper"] - frame["mean_ci_lower"]).mean(),
        "New unit": holds(new["obs_ci_lower"], observed, new["obs_ci_upper"]),
        "That width": (new["obs_ci_upper"] - new["obs_ci_lower"]).mean(),
        "Size, z": terms["x2"] < 0.05,
        "Size, factor": fit.compare_f_test(without_factor).pvalue < 0.05,
        "Size, global": null.f_pvalue < 0.05,
        "Power, x": terms["x1"] < 0.05,
    }


def rows(wanted):
    for name, design, n in CELLS:
        if wanted.only in (cell := f"{name}, n = {n}"):
            runs = repeat(cell, partial(run, design, n), wanted.runs, wanted.jobs)
            yield {"Design": name, "n": n, **runs.mean()}


if __name__ == "__main__":
    print_table(rows(options(__doc__, 2000)))
