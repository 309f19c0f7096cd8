"""The summary and the plots of a density-on-density regression."""

from __future__ import annotations

from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ....numerics.arrays import Array
from ....numerics.checks import check_choice, check_fraction
from ....numerics.errors import UndefinedError
from ....report.plots import MAX_CURVES, label_axes, panels, plain, plot_band, plot_curves
from ....report.summary import Summary, cell_text, label_text, or_undefined
from .equation import WarpThenSmooth
from .search import misfit_pvalue

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .results import DensityOnDensityResults as Results

_MAX_GROUPS = 6


def _names(results: Results) -> tuple[str, str]:
    return results.model.endog.name or "outcome", results.model.exog.name or "predictor"


def _shown_rows(results: Results) -> tuple[dict[str, Array], str]:
    """Rows of the design that stand for the covariates, by name, and a word on the others."""
    design, to_rows = results.model.design, results.model.least_squares.rows
    if not design.columns:
        return {"": results._row(None)}, ""
    few = results.model.search.rows.max() < _MAX_GROUPS
    term, columns = next(iter(design.terms.items()))
    columns = np.arange(len(design.columns)) if few else columns
    units = np.unique(design.matrix[:, columns], axis=0, return_index=True)[1]
    if len(units) > _MAX_GROUPS:
        ranks = (np.array([0.1, 0.5, 0.9]) * (results.nobs - 1)).astype(int)
        units = np.lexsort(design.matrix[:, columns[::-1]].T)[ranks]
    matrix = np.tile(design.matrix.mean(axis=0), (len(units), 1))
    matrix[:, columns] = design.matrix[np.ix_(units, columns)]
    variables = pd.DataFrame(design.variables)
    if used := [x for x in variables if few or x in term]:
        values = variables[used].iloc[units]
    else:
        values = pd.DataFrame(matrix, columns=design.columns).iloc[:, columns]
    values = values.reset_index(drop=True).sort_values(list(values))
    rows = {
        ", ".join(f"{key} = {cell_text(x)}" for key, x in zip(values, row)): to_rows(matrix)[k]
        for k, *row in values.itertuples(name=None)
    }
    return rows, "Other covariates are at their means." * (len(columns) < len(design.columns))


def _estimates(results: Results, kind: str, omega: Array, row: Array, **band: Any) -> pd.DataFrame:
    """A band where there is one, and else the estimate alone."""
    try:
        return results._band(kind, omega, row=row, **band)
    except UndefinedError:
        values = results._curve(kind, omega, row).values
        return pd.DataFrame({"estimate": values}, pd.Index(omega, name="omega"))


def summary(results: Results, alpha: float = 0.05) -> Summary:
    """The choices made, the fit, the tests, and the warp and w at a few points."""
    check_fraction("alpha", alpha)
    model, loss, scale = results.model, results.model.search.loss, results._scales[0]
    (outcome, predictor), notes = _names(results), list(model.notes)

    attempt = partial(or_undefined, notes)
    identity, clusters = cache(results.test_identity), results._clusters
    penalty = cell_text(results.penalty) + " (cv)" * (results._asked == "cv")
    facts = {
        "Outcome": f"{outcome} ({model.endog.source.description})",
        "Predictor": f"{predictor} ({model.exog.source.description})",
        "Estimator": loss.name,
        "Working scale": "affine" if scale.spread is None else "asinh",
        "Basis functions": f"{results.n_basis}" + " (chosen)" * (model.n_basis is None),
        "Penalty": penalty if results.penalty else "none",
        "Units": results.nobs,
        "Mean Hellinger": results.hellinger.mean(),
        "R-squared": attempt(lambda: results.rsquared),
        "Identity statistic": attempt(lambda: identity().statistic),
        "Identity p-value": attempt(lambda: identity().pvalue),
        "Covariance": "sandwich" if clusters is None else f"{clusters.max() + 1} clusters",
    }
    tables, (rows, others) = {}, _shown_rows(results)
    if model.design.terms and isinstance(tests := attempt(results.wald_test_terms), pd.DataFrame):
        tables["Does the warp depend on the term?"] = tests
    has_bands = isinstance(attempt(results.cov_params), pd.DataFrame)
    levels = [10, 25, 50, 75, 90] if len(rows) == 1 else [25, 50, 75] if len(rows) < 4 else [50]
    omega = np.unique(scale.backward(np.interp(levels, np.arange(100) + 0.5, model.search.pooled)))
    intervals = f", with {100 * (1 - alpha):g}% pointwise intervals" * has_bands
    for kind, title in (
        ("warp", f"Warp, from {outcome} to {predictor}"),
        ("w", "w = warp''/warp'"),
    ):
        parts = {
            name: _estimates(results, kind, omega, row, alpha=alpha, simultaneous=False).rename(
                cell_text
            )
            for name, row in rows.items()
        }
        tables[title + intervals] = parts[""] if "" in parts else pd.concat(parts, names=["at"])
    notes += [others, _choices(results)]
    if has_bands and (misfit := misfit_pvalue(results._solution)) < 0.001:
        notes.append(
            f"The data hold detail that {results.n_basis} basis functions miss (p = {misfit:.1g}), "
            "so the intervals are for the best warp in this basis."
        )
    return Summary(
        "Density-on-density regression", facts, tables, filter(None, dict.fromkeys(notes))
    )


def _choices(results: Results) -> str:
    (outcome, predictor), loss = results._scales, results.model.search.loss
    ends = [cell_text(x) for scale in results._scales for x in (scale.lower, scale.upper)]
    text = "The warp maps [{}, {}] onto [{}, {}]".format(*ends)
    text += ", a range set from the data." if results._ranges_from_data else "."
    if ends[:2] != ends[2:]:
        text += " The identity is the straight line between the two."
    if outcome.spread is not None:
        centre, spread = cell_text(outcome.centre), cell_text(outcome.spread)
        text += f" The asinh scale has centre {centre} and spread {spread}."
    if isinstance(loss, WarpThenSmooth):
        width = loss.bandwidth / predictor.slope(np.array(predictor.centre))
        text += f" Bandwidth {cell_text(float(width))}{' at the centre' * bool(predictor.spread)}."
    if results.model.rescale == "separate" and results._ranges_from_data:
        text += " Intervals take the two ranges as known."
    return f"{text} Quadrature: {len(loss.nodes) - 1} cells."


def plot_warps(
    results: Results,
    kind: str = "warp",
    *,
    at: Any = None,
    alpha: float = 0.05,
    simultaneous: bool = True,
    ax: Any = None,
) -> Axes:
    """Draw the "warp" or "w" with its band: for each group, or for each row of ``at``."""
    check_choice("kind", kind, ("warp", "w"))
    if at is None:
        rows = _shown_rows(results)[0]
    else:
        rows = dict(zip(map(label_text, results.model.design.new_rows(at)[1]), results._rows(at)))
    (ax,), omega, (outcome, predictor) = panels(1, ax), results._grid(), _names(results)
    title = "Warp" if kind == "warp" else "w = warp″ / warp′"
    for k, (name, row) in enumerate(rows.items()):
        table = _estimates(results, kind, omega, row, alpha=alpha, simultaneous=simultaneous)
        if "lower" in table:
            plot_band(table, ax, f"C{k}", name or "estimate")
        else:
            ax.plot(table["estimate"], color=f"C{k}", label=plain(name or "estimate"))
    if "lower" in table:
        title += f", {100 * (1 - alpha):g}% {'simultaneous' if simultaneous else 'pointwise'} band"
    line = results._scales[1].backward(results._scales[0].forward(omega))
    ax.plot(omega, line * (kind == "warp"), "k:", lw=1, label="identity")
    ax.legend(fontsize="small")
    return label_axes(
        ax, outcome, predictor if kind == "warp" else f"w, per unit of {outcome}", title
    )


def plot_fit(results: Results, units: Any = None, *, ax: Any = None) -> list[Axes]:
    """Draw the predictor, the outcome and its fit for the labels in ``units``.

    By default these are the units with the best, the median and the worst fit.
    """
    if units is None:
        ranks = np.unique([0, results.nobs // 2, results.nobs - 1])
        positions = np.argsort(results._residuals.hellinger)[ranks]
    else:
        positions = pd.Series(np.arange(results.nobs), results.model.endog.index).loc[units]
    positions = np.atleast_1d(positions)
    return [_plot_unit(results, k, axes) for k, axes in zip(positions, panels(len(positions), ax))]


def _plot_unit(results: Results, position: int, ax: Axes) -> Axes:
    model, (outcome, predictor) = results.model, _names(results)
    f, g = model.exog[position], model.endog[position]
    fitted = results._act(f, model.search.design[[position]])
    for sample, style, name in ((f, "k-", predictor), (g, "C0-", outcome), (fitted, "C3--", "fit")):
        if sample is f and results._scales[0] != results._scales[1]:
            # In other units the predictor is drawn on the outcome's range, by the identity.
            x = f.plot_range()
            grid = results._scales[0].backward(results._scales[1].forward(x))
            heights = f.pdf(x).iloc[0] * np.ptp(x) / np.ptp(grid)
            ax.plot(grid, heights, style, lw=1, label=plain(f"{name}, rescaled"))
        else:
            ax.plot(sample.pdf(sample.plot_range()).iloc[0], style, lw=1.2, label=plain(name))
    ax.set_ylim(0, 1.15 * ax.get_ylim()[1])
    ax.legend(fontsize="small")
    distance = results._residuals.hellinger[position]
    return label_axes(
        ax, outcome, "density", f"Unit {label_text(g.index[0])}, Hellinger {distance:.2g}"
    )


def plot_residuals(results: Results, *, color_by: Any = None, ax: Any = None) -> Axes:
    """Draw the transported residuals, coloured by a covariate's name or a value for each unit."""
    step, (low, high) = -(-results.nobs // MAX_CURVES), results._grid()[[0, -1]]
    colors = None if color_by is None else results.model.design.per_unit(color_by, "color_by")
    curves = results.resid.iloc[::step].loc[:, low:high]
    ax = plot_curves(curves, ax, "", None if colors is None else colors.iloc[::step])
    ax.axhline(0, color="k", ls=":", lw=1)
    return label_axes(ax, _names(results)[0], "error in root density", "Transported residuals")


def plot(results: Results, *, ax: Any = None) -> list[Axes]:
    """Four panels: the warp, w, the unit with the median fit, and the residuals."""
    axes = panels(4, ax, columns=2)
    median = np.argsort(results._residuals.hellinger)[results.nobs // 2]
    return [
        plot_warps(results, "warp", ax=axes[0]),
        plot_warps(results, "w", ax=axes[1]),
        _plot_unit(results, median, axes[2]),
        plot_residuals(results, ax=axes[3]),
    ]
