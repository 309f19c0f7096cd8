"""Predictions of a global fit, with their bands."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ....inference.bands import check_band_work
from ....inference.conformal import conformal_margins
from ....numerics.arrays import Array
from ....numerics.checks import check_choice
from ....numerics.parallel import run_tasks
from ....numerics.smoothing import density_sensitivity
from ....objects.distributions import Distributions, read_values
from ....objects.sample import Sample
from ....report.frames import MEAN_COLUMNS, stacked_index
from .covariance import naming_sole_support
from .routes import CoordinateRoute


class Prediction:
    """Predicted objects with bands for their mean and for a new unit."""

    def __init__(self, route: CoordinateRoute, rows: Array, index: pd.Index) -> None:
        check_band_work(len(rows), len(route.endog))
        self._route, self._rows, self._index = route, rows, index

    @cached_property
    def predicted_mean(self) -> Sample:
        return self._route.endog.like(self._route.points(self._rows), self._index)

    def summary_frame(
        self,
        alpha: float = 0.05,
        simultaneous: bool = True,
        *,
        kind: str = "quantile",
        x: Any = None,
        obs: bool = True,
    ) -> pd.DataFrame:
        """Bands for each prediction, indexed by row and by level, coordinate or value.

        Parameters
        ----------
        alpha : float
        simultaneous : bool
            Whether each row's band holds its whole curve, or each point of it.
        kind : {"quantile", "cdf", "density"}
            For distributions. "quantile" is the coordinates, in any flat space. The density
            band is for the smoothed density that ``predict(...).pdf`` gives.
        x : array, optional
            The values for a CDF or a density; by default the central 80% of the predictions.
        obs : bool
            Whether to add the conformal band for a new unit, ``obs_ci_lower`` and
            ``obs_ci_upper``. Densities have none.

        Returns
        -------
        DataFrame
            With ``mean``, ``mean_se``, ``mean_ci_lower`` and ``mean_ci_upper``.
        """
        check_choice("kind", kind, ("quantile", "cdf", "density"))
        route, predicted = self._route, self.predicted_mean
        margins = None
        if obs and kind != "density":
            with naming_sole_support(route.endog.index, "unit", "The band for a new unit is"):
                residuals = route.held_out_residuals()[:, route.resolved]
            margins = conformal_margins(residuals, alpha, simultaneous, route.design_effect())
        names = MEAN_COLUMNS + ["obs_ci_lower", "obs_ci_upper"] * (margins is not None)
        inner = route.endog.coord_index[route.resolved]

        def curves(i: int) -> Array:
            return self._coordinate_band(self._rows[i], alpha, simultaneous, margins)

        if kind == "quantile":
            return self._frame(curves, inner, names)
        if not isinstance(predicted, Distributions):
            raise TypeError(f"Only distributions have a {kind}; these are {predicted.noun}.")
        levels = inner.to_numpy()
        ends = predicted.source.quantile(np.clip([0.1, 0.9], levels[0], levels[-1]))
        at = np.linspace(ends.min(), ends.max(), 101) if x is None else read_values(x, "x")
        inner = pd.Index(at, name=predicted.name or "value")
        if kind == "cdf":
            cdfs = predicted.source.cdf(at)
            return self._frame(lambda i: _cdf_band(curves(i), levels, at, cdfs[i]), inner, names)
        return self._frame(
            lambda i: self._density_band(predicted[i], i, at, alpha, simultaneous), inner, names
        )

    def _frame(
        self, band: Callable[[int], Array], inner: pd.Index, names: list[str]
    ) -> pd.DataFrame:
        bands = run_tasks(band, range(len(self._rows)), 1, "Bands")
        index = stacked_index(self._index, inner)
        return pd.DataFrame(np.hstack([np.empty((len(names), 0)), *bands]).T, index, names)

    def _coordinate_band(
        self, row: Array, alpha: float, simultaneous: bool, margins: Array | None
    ) -> Array:
        route, raw = self._route, row @ self._route.coefficients
        band = route.band(row, alpha, simultaneous)
        mean = route.space.project(raw[None].copy())[0, route.resolved]
        edges = [band.lower, band.upper]
        if margins is not None:
            edges += [band.estimate - margins, band.estimate + margins]
        tight = route.space.project_edges(np.array(edges), route.resolved)
        tight[::2], tight[1::2] = np.minimum(tight[::2], mean), np.maximum(tight[1::2], mean)
        return np.vstack([mean, band.se, tight])

    def _density_band(
        self, one: Distributions, i: int, at: Array, alpha: float, simultaneous: bool
    ) -> Array:
        (density,), (bandwidth,) = one.source.pdf(at, one.support), one.source.bandwidths()
        route, row = self._route, self._rows[i]
        # The delta method finds no variance at a mode, but where the mode lies is uncertain. So
        # each margin is averaged with those a standard error to either side.
        step = np.median(route.standard_errors(row, route.residuals))
        nearby = np.clip(at + step * np.array([[0], [-1], [1]]), *one.support).ravel()
        slopes = density_sensitivity(one.points[0], bandwidth, nearby, one.support)
        band = route.band(row, alpha, simultaneous, slopes * one.coord_weights[:, None])
        margins = np.reshape([band.estimate - band.lower, band.upper - band.estimate], (2, 3, -1))
        below, above = np.sqrt(np.mean(margins**2, axis=1))
        return np.vstack([density, band.se[: len(at)], (density - below).clip(0), density + above])


def _cdf_band(curves: Array, levels: Array, at: Array, cdf: Array) -> Array:
    """Invert bands for quantiles. Beyond their levels they bound the CDF on one side only."""
    mean, se, *edges = curves

    def lowest(upper_edge: Array) -> Array:
        return np.minimum(np.interp(at, np.maximum.accumulate(upper_edge), levels, left=0.0), cdf)

    def highest(lower_edge: Array) -> Array:
        rising = np.minimum.accumulate(lower_edge[::-1])[::-1]
        inverse = np.interp(at, rising, levels)
        return np.maximum(np.where(at >= rising[-1], 1.0, inverse), cdf)

    bounds = [
        f(edge) for pair in zip(edges[1::2], edges[::2]) for f, edge in zip((lowest, highest), pair)
    ]
    return np.vstack([cdf, (highest(mean - se) - lowest(mean + se)) / 2, *bounds])
