"""The summary of a global fit."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ....inference.sandwich import autocorrelation
from ....numerics.checks import check_fraction
from ....objects.matching import time_order
from ....report.summary import Interval, Summary, or_undefined
from .influence import projected_share
from .routes import CoordinateRoute

if TYPE_CHECKING:
    from .results import GlobalFrechetResults


def summarize(results: GlobalFrechetResults, alpha: float) -> Summary:
    check_fraction("alpha", alpha)
    endog, route = results.model.endog, results._route
    notes = list(results.model.design.notes)
    defined = partial(or_undefined, notes)
    facts = {
        "Response": endog.name or endog.noun,
        "Objects": endog.noun,
        "Metric": endog.space.metric,
        "Units": f"{results.nobs}, weighted" if results.model.weights is not None else results.nobs,
    }
    tables = {"Tests by term": defined(results.wald_test_terms)}
    diagnostics = {}
    if isinstance(route, CoordinateRoute):
        used = endog.coord_index[route.resolved]
        span = f", {used[0]:.4g} to {used[-1]:.4g}" if used.dtype.kind == "f" else ""
        facts[f"{endog.coord_name.capitalize()}s used"] = f"{len(used)}{span}"
        facts["Covariance type"] = route.covariance.describe()
        caption = f"Effects, with pointwise {100 * (1 - alpha):g}% intervals"
        tables[caption] = defined(lambda: _effects(route, results.model.exog_names, alpha))
        diagnostics = {"Fits projected": f"{projected_share(route):.1%}"}
        diagnostics |= _serial_dependence(route, notes)
        if endog.n_draws is not None and route.resolved.mean() < 0.7:
            notes.append("Units with few draws limit the levels used. Leave them out to use more.")
        notes += filter(None, [route.tested.note])
    else:
        facts["Tests"] = f"{route.resampling[0]} permutations"
        notes.append(str(endog.not_flat()))
    facts |= {
        "R-squared": defined(lambda: results.rsquared),
        "Adj. R-squared": defined(lambda: results.rsquared_adj),
        "Leave-one-out R-squared": defined(lambda: results.rsquared_loo),
        "F-statistic": defined(lambda: results.fvalue),
        "Prob (F-statistic)": defined(lambda: results.f_pvalue),
    }
    shown = {name: table for name, table in tables.items() if isinstance(table, pd.DataFrame)}
    return Summary("Global Fréchet regression", facts | diagnostics, shown, dict.fromkeys(notes))


def _effects(route: CoordinateRoute, names: list[str], alpha: float) -> pd.DataFrame:
    contrasts = route.endog.features()
    features = np.column_stack(list(contrasts.values()))
    bands = (route.band(row, alpha, False, features) for row in route.fit.to_columns)
    cells = [list(map(Interval, band.estimate, band.lower, band.upper)) for band in bands]
    return pd.DataFrame(cells, names, list(contrasts))


def _serial_dependence(route: CoordinateRoute, notes: list[str]) -> dict[str, Any]:
    name, order = "Residual autocorrelation", route.covariance.order
    with suppress(ValueError):
        order = time_order(route.endog) if order is None else order
    if order is None:
        return {name: "needs time="}
    if not route.residuals.any():
        return {name: "undefined"}
    value = autocorrelation(route.residuals, route.endog.coord_weights, order)
    if route.covariance.kind.startswith("HC") and value > 3 / np.sqrt(len(order)):
        notes.append(
            'Neighbouring residuals are correlated: for units in time, use cov_type="HAC".'
        )
    return {name: value}
