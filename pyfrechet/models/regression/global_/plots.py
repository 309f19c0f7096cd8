"""Pictures of a global fit."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ....report.plots import label_axes, panels, plain, plot_band

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .results import GlobalFrechetResults


def plot_effects(results: GlobalFrechetResults, ax: Any, alpha: float) -> list[Axes]:
    names = results.model.design.columns or ["Intercept"]
    measured = results.model.endog.name or "the response"
    axes = panels(len(names), ax)
    for panel, name in zip(axes, names):
        band = results.conf_band(name, alpha)
        plot_band(band, panel).axhline(0, color="0.4", linewidth=0.8)
        label_axes(panel, band.index.name, f"effect on {measured}", name)
    return axes


def plot_fitted(results: GlobalFrechetResults, ax: Any) -> Axes:
    design, fitted = results.model.design, results.fittedvalues
    if not design.columns:
        return fitted.plot(ax=ax)
    return fitted.plot(
        ax=ax, color_by=pd.Series(design.matrix[:, 0], fitted.index, name=design.columns[0])
    )


def plot_along(results: GlobalFrechetResults, covariate: str, values: Any, ax: Any) -> Axes:
    design = results.model.design
    seen = design.covariate(covariate)
    if values is not None:
        settings = pd.Series(values)
    elif seen.dtype.kind == "f" and seen.nunique() > 9:
        settings = pd.Series(np.linspace(seen.quantile(0.01), seen.quantile(0.99), 9))
    else:
        settings = seen.drop_duplicates().sort_values()
    matrix = np.array([design.average_row({covariate: value}) for value in settings])
    predicted = design.endog.like(results._route.points(results.model.least_squares.rows(matrix)))
    axes = predicted.plot(ax=ax, color_by=settings.rename(covariate))
    axes.set_title(plain(f"Predictions along {covariate}"), fontsize="medium")
    return axes


def plot_residuals(results: GlobalFrechetResults, ax: Any) -> list[Axes]:
    influence = results.get_influence()
    in_order, by_leverage = panels(2, ax)
    index = influence.index
    ordered = index.nlevels == 1 and index.dtype.kind in "iufM"
    in_order.plot(index if ordered else np.arange(len(index)), influence["distance"], ".")
    in_order.tick_params(axis="x", labelrotation=30 * (ordered and index.dtype.kind == "M"))
    by_leverage.plot(influence["leverage"], influence["distance"], ".")
    middle = influence["leverage"].agg(["min", "max"]).mean()
    for label, unit in influence.nlargest(3, "cooks_d").iterrows():
        at, side = (
            (unit["leverage"], unit["distance"]),
            ("left", "right")[int(unit["leverage"] > middle)],
        )
        by_leverage.annotate(plain(label), at, ha=side, va="bottom", fontsize="small")
    by_leverage.margins(y=0.08)
    label_axes(in_order, (index.name if ordered else None) or "unit", "distance to the fit")
    label_axes(by_leverage, "leverage", "distance to the fit", "Largest Cook's distances named")
    return [in_order, by_leverage]
