"""The summary and the pictures of a local fit."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ....inference.bands import critical_value, standard_errors
from ....numerics.arrays import Array
from ....numerics.checks import check_fraction, first_few
from ....numerics.errors import UndefinedError
from ....report.plots import label_axes, panels
from ....report.summary import Summary, or_undefined
from .prediction import influence
from .smoother import STABLE_GAIN

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .results import LocalFrechetResults

_GRID = 60
_MAX_DOTS = 3000


def summarize(results: LocalFrechetResults) -> Summary:
    model, found, bandwidth = results.model, results._search, results._smoother.bandwidth
    endog, matrix, notes = model.endog, model.design.matrix, list(model.design.notes)
    facts = {
        "Response": endog.name or endog.noun,
        "Objects": endog.noun,
        "Metric": endog.space.metric,
        "Units": results.nobs,
        "Kernel": model.kernel.name,
        "Bandwidth rule": "given" if found is None else "leave-one-out CV",
    }
    for label, name in (("R-squared", "rsquared"), ("Leave-one-out R-squared", "rsquared_loo")):
        facts[label] = or_undefined(notes, partial(getattr, results, name))
    table = {"bandwidth": bandwidth, "min": matrix.min(axis=0), "max": matrix.max(axis=0)}
    if found is not None:
        table |= {"searched from": found.limits[0], "searched to": found.limits[1]}
        for end, limit in zip(("narrowest", "widest"), found.limits):
            if at_end := [
                x for x, a, b in zip(model.exog_names, bandwidth, limit) if abs(a / b - 1) < 1e-9
            ]:
                notes.append(f"The bandwidth of {first_few(at_end)} is the {end} searched.")
    loss = results._loss
    if left := results.nobs - loss.n_scored:
        notes.append(f"Leave-one-out errors omit the most isolated units: {left}.")
    if loss.pooled:
        notes.append(f"Leave-one-out errors pool neighbouring units into {len(loss.x)} cells.")
    tables = {"Predictors": pd.DataFrame(table, model.exog_names)}
    return Summary("Local Fréchet regression", facts, tables, dict.fromkeys(notes))


def plot_fit(results: LocalFrechetResults, ax: Any, alpha: float) -> list[Axes]:
    check_fraction("alpha", alpha)
    model, smoother = results.model, results._smoother
    matrix, each = model.design.matrix, 1 + model.endog.space.flat
    axes = panels(each * matrix.shape[1], ax, columns=2)
    for j, name in enumerate(model.exog_names):
        rows = np.tile(np.quantile(matrix, 0.5, axis=0, method="lower"), (_GRID, 1))
        rows[:, j] = np.linspace(matrix[:, j].min(), matrix[:, j].max(), _GRID)
        if len(np.unique(matrix[:, j])) == 2:
            rows = rows[[0, -1]]
        rows = rows[smoother.weights(rows)[1] <= STABLE_GAIN]
        if not len(rows):
            raise UndefinedError(f"Every window along {name!r} is empty. Use a wider bandwidth.")
        fits = results._predict(rows, None)
        fits.plot(ax=axes[each * j], color_by=pd.Series(rows[:, j], name=name))
        if each == 2:
            _plot_feature(results, rows, fits.coords, j, axes[2 * j + 1], alpha)
    return axes


def _plot_feature(
    results: LocalFrechetResults, rows: Array, fits: Array, j: int, ax: Axes, alpha: float
) -> None:
    model, smoother = results.model, results._smoother
    label, contrast = next(iter(model.endog.features().items()))
    values, curve = model.endog.unbiased().coords @ contrast, fits @ contrast
    edges = np.full((len(rows), 2), np.nan)
    for i, target in enumerate(smoother.scaled(rows)):
        if found := influence(smoother, target, values[:, None]):
            centre, influences, df = found
            margin = critical_value(influences, df, alpha, False, 0) * standard_errors(influences)
            edges[i] = min(curve[i], *centre - margin), max(curve[i], *centre + margin)
    step = -(-len(values) // _MAX_DOTS)
    ax.plot(model.design.matrix[::step, j], values[::step], ".", color="0.6", markersize=3)
    ax.plot(rows[:, j], curve, color="C0")
    low, high = ax.get_ylim()
    ax.fill_between(rows[:, j], *edges.T, color="C0", alpha=0.2, linewidth=0)
    # A band that flares where units are few must not flatten the rest.
    ax.set_ylim(np.clip(ax.get_ylim(), 2 * low - high, 2 * high - low).tolist())
    label_axes(ax, model.exog_names[j], label, f"Pointwise {100 * (1 - alpha):g}% band")
