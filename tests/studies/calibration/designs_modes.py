"""Modes of variation."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtri

import pyfrechet as pf
from pyfrechet.numerics.quadrature import midpoints
from tests.studies.calibration.cells import Cell
from tests.studies.calibration.designs_curved import holds, series

LEVELS = midpoints(20)
AXES = np.array([np.ones(20), ndtri(LEVELS) / np.sqrt(np.mean(ndtri(LEVELS) ** 2))])


def mode(rng, ratio, n=100, rho=0.0):
    """Normal distributions whose sd has ``ratio`` times the variance of their mean."""
    scores = series(rng, (n, 2), rho) * np.sqrt([1, ratio])
    index = pd.date_range("2020", periods=n) if rho else None
    quantiles = (scores + np.array([0, 10])) @ AXES
    fit = pf.FrechetManifold(pf.Distributions.from_quantiles(quantiles, LEVELS, index=index)).fit(2)
    found = {}
    for k in 0, 1:
        band, own = fit.mode_band(k, 0.99, n_resamples=199), fit.embedding.iloc[:, k]
        # A component's sign is arbitrary.
        sign = np.sign(fit.scaling.loadings[:, k] @ AXES[k])
        found[f"cover {k + 1}"] = holds(band, 10 * AXES[1] + sign * own.quantile(0.99) * AXES[k])
    return found | {"width": (band["upper"] - band["lower"]).mean()}


CELLS = [
    Cell("Variances 1 and 0.25", partial(mode, ratio=0.25), 400),
    Cell("Variances 1 and 0.6", partial(mode, ratio=0.6), 400),
    Cell("Variances 1 and 0.85", partial(mode, ratio=0.85), 400),
    Cell("Variances 1 and 0.25, 200 units AR(0.8)", partial(mode, ratio=0.25, n=200, rho=0.8), 400),
]
