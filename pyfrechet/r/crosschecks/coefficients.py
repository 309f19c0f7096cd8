"""Checks of a global fit's coefficients and standard errors, by lm and sandwich."""

import pandas as pd

from ...inference.dependence import Clustered, Independent, Serial
from ...models.regression.global_.results import GlobalFrechetResults
from ...numerics.errors import UndefinedError
from .plan import EXACT, Plan, coords_table, literal, spread_positions

# vcovJK fits the model again without each cluster, and takes minutes beyond this many rows in all.
_MAX_REFITTED_ROWS = 20_000_000


def add_coefficients(plan: Plan, result: GlobalFrechetResults) -> None:
    """``plan`` has the ``model`` already."""
    endog = result.model.endog
    if not endog.space.flat:
        plan.skip("standard errors", "sandwich has no covariance in a curved space")
        return
    shown = spread_positions(endog.coords.shape[1])
    plan.tables["responses"] = coords_table(endog).iloc[:, shown]
    plan.tables["params"] = pd.DataFrame(result.params).iloc[:, shown]
    note = f"at {len(shown)} of {endog.coords.shape[1]} coordinates"
    difference = "coefficient_gap(model, responses, params)"
    plan.check("coefficients", "stats::lm", EXACT, difference, note)

    quantity = f"standard errors, {result.cov_type}"
    try:
        errors = pd.DataFrame(result.bse).iloc[:, shown]
    except UndefinedError:
        plan.skip(quantity, "this fit has none; its bse says why")
        return
    if errors.isna().to_numpy().any() and result.cov_type != "CR1":
        plan.skip(quantity, "sandwich cannot leave out a unit or cluster that a coefficient needs")
        return
    function, arguments = _covariance_in_r(plan, result)
    if not function:
        plan.skip(quantity, arguments)
        return
    plan.tables["bse"] = errors
    difference = (
        f"error_gap(model, responses, bse, function(fit)\n          {function}(fit, {arguments}))"
    )
    plan.check(quantity, function, EXACT, difference, note)


def _covariance_in_r(plan: Plan, result: GlobalFrechetResults) -> tuple[str, str]:
    """sandwich's function and its arguments; or no function, and the reason."""
    dependence, kind, index = result.data.dependence, result.cov_type, result.model.endog.index
    kind = "HC3" if kind == "sandwich" else kind
    if isinstance(dependence, Independent) and kind in ("HC0", "HC1", "HC2", "HC3"):
        return "sandwich::vcovHC", f"type = {literal(kind)}"
    if isinstance(dependence, Clustered) and kind in ("cluster", "CR1"):
        if kind == "cluster" and len(index) * (dependence.codes.max() + 1) > _MAX_REFITTED_ROWS:
            return "", "sandwich::vcovJK would take minutes on so many clusters"
        plan.tables["clusters"] = pd.DataFrame({"cluster": dependence.codes + 1}, index)
        if kind == "CR1":
            return "sandwich::vcovCL", 'cluster = drop(clusters), type = "HC1"'
        return "sandwich::vcovJK", 'cluster = drop(clusters), center = "estimate"'
    if isinstance(dependence, Serial) and kind == "HAC" and dependence.lags is not None:
        plan.tables["times"] = pd.DataFrame({"rank": dependence.ranks + 1}, index)
        arguments = f"lag = {literal(dependence.lags)}, order.by = drop(times), adjust = FALSE"
        if dependence.steps is not None:
            return "sandwich::vcovPL", arguments
        return "sandwich::NeweyWest", f"{arguments}, prewhite = FALSE"
    if isinstance(dependence, Serial):
        return "", 'sandwich has no cosine estimator; it has "HAC" with maxlags'
    return "", "sandwich does not have this covariance"
