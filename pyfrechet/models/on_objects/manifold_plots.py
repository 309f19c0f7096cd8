"""The summary and the plot of a regression on objects."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...numerics.checks import check_fraction
from ...report.plots import label_axes, panels, plain
from ...report.summary import Interval, Summary, or_undefined
from ..embedding.results import sweep

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .manifold_results import ManifoldRegressionResults as Results


def summarize(results: Results, alpha: float) -> Summary:
    check_fraction("alpha", alpha)
    notes: list[str] = []
    model, defined = results.model, partial(or_undefined, notes)
    facts = {
        "Response": model.endog.name or model.endog.noun,
        "Metric": "numbers" if model.numeric else model.endog.space.metric,
        "Units": results.nobs,
        "Covariance type": results.linear_fit._covariance.describe(),
        "R-squared": defined(lambda: results.rsquared),
        "Cross-validated R-squared": defined(lambda: results.rsquared_cv),
        "F-statistic": defined(lambda: results.fvalue),
        "Prob (F-statistic)": defined(lambda: results.f_pvalue),
    }
    learned = list(results.manifolds.items())
    if results.response_manifold is not None:
        learned.append(("the response", results.response_manifold))
    notes += [
        f"Components of {name}: {x.n_components}, with {x.explained_variance_ratio.sum():.1%} of "
        f"the variance ({x.dimension_rule})."
        for name, x in learned
    ]
    caption = f"Coefficients, with {100 * (1 - alpha):g}% intervals"
    tables = {
        "Tests by term": defined(results.wald_test_terms),
        caption: defined(lambda: _coefficients(results, alpha)),
    }
    shown = {name: table for name, table in tables.items() if isinstance(table, pd.DataFrame)}
    return Summary(model.title, facts, shown, dict.fromkeys([*notes, *model.design.notes]))


def _coefficients(results: Results, alpha: float) -> pd.DataFrame:
    params, edges = results.params, results.conf_int(alpha)
    if results.model.numeric:
        table = {"coef": params, "se": results.bse, "t": results.tvalues, "pvalue": results.pvalues}
        return pd.DataFrame(table).join(edges)
    # Embeddings are centred, so an intercept is often 0 but for rounding.
    values = params.to_numpy().ravel()
    values = np.where(np.abs(values) > 1e-9 * (edges["upper"] - edges["lower"]), values, 0)
    cells = list(map(Interval, values, edges["lower"], edges["upper"]))
    width = params.shape[1]
    rows = [cells[start : start + width][:3] for start in range(0, len(cells), width)]
    return pd.DataFrame(rows, params.index, [f"response {name}" for name in params.columns[:3]])


def plot(results: Results, ax: Any, options: dict[str, Any]) -> list[Axes]:
    fit, endog = results.linear_fit, results.model.endog
    axes = panels(1 + len(results.manifolds), ax)
    measured = endog.name if results.model.numeric else "comp_0 of the response"
    observed, fitted = fit.model.endog.points[:, 0], fit.fittedvalues.points[:, 0]
    axes[0].plot(fitted, observed, ".", markersize=4)
    axes[0].axline((fitted.mean(), fitted.mean()), slope=1, color="0.4", linewidth=0.8)
    label_axes(axes[0], f"fitted {measured}", measured, "Observed and fitted")
    design, slopes = fit.model.design, fit.params.to_numpy()[1:, 0]
    for panel, (name, manifold) in zip(axes[1:], results.manifolds.items()):
        own, scores = design.terms[name], manifold._scores
        if results.model.numeric:
            # The line on which the units' parameters lie, on average, at each fitted value.
            effect = scores @ slopes[own]
            steps = sweep(effect)
            eta = np.outer(steps, effect @ scores / ((effect @ effect) or 1))
            objects, title = manifold.inverse_transform(eta), f"{name} by its effect"
            colors = pd.Series(fitted.mean() + steps, name=f"fitted {measured}")
        else:
            steps = sweep(scores[:, 0])
            matrix = np.tile(design.matrix.mean(axis=0), (len(steps), 1))
            matrix[:, own[0]] = steps
            objects, title = endog.like(results._points(matrix)), f"Predictions along {name}"
            colors = pd.Series(steps, name=design.columns[own[0]])
        objects.plot(ax=panel, color_by=colors, **options)
        panel.set_title(plain(title), fontsize="medium")
    return axes
