"""Diagnostics of a global fit."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ....inference.sandwich import unit_slack
from ....numerics.arrays import row_blocks
from ....numerics.distances import paired_squared_distances
from ....numerics.errors import UndefinedError
from .covariance import naming_sole_support
from .routes import CoordinateRoute

if TYPE_CHECKING:
    from .results import GlobalFrechetResults


def influence_frame(results: GlobalFrechetResults) -> pd.DataFrame:
    fit, index = results.model.least_squares, results.model.endog.index
    with naming_sole_support(index, "unit", "Cook's distance is"):
        slack = unit_slack(fit)
    losses = fit.weights * results._squared_errors
    if not losses.any():
        raise UndefinedError("The fit is exact, so Cook's distance is undefined.")
    shares = losses / (losses.sum() / results.df_resid)
    columns = {
        "distance": np.sqrt(results._squared_errors),
        "leverage": fit.leverage,
        "cooks_d": shares * fit.leverage / slack**2 / len(fit.hat),
    }
    return pd.DataFrame(columns, index)


def projected_share(route: CoordinateRoute) -> float:
    """The share of fitted values that the projection moved by more than rounding."""
    weights, coefficients, moved = route.endog.coord_weights, route.coefficients, 0
    rounding = 1e-24 * np.sum(coefficients**2 @ weights)
    for rows in row_blocks(*route.endog.coords.shape):
        raw = route.fit.basis[rows] @ coefficients
        steps = paired_squared_distances(route.space.project(raw.copy()), raw, weights)
        moved += int(np.count_nonzero(steps > rounding))
    return moved / len(route.endog)
