"""Distribution-on-distribution regression by one optimal transport map."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...numerics.arrays import Array
from ...numerics.distances import paired_squared_distances
from ...numerics.errors import UndefinedError
from ...numerics.isotonic import isotonic
from ...objects.distributions import Distributions, require_distributions
from ...objects.matching import pair, predictor_notes
from ...objects.tables import numeric_array
from ...report.plots import label_axes, panels
from ...report.summary import Summarized, Summary, or_undefined

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _in_wasserstein(sample: Distributions, what: str) -> Distributions:
    require_distributions(sample, what)
    return sample if sample.space.flat else sample.with_metric("wasserstein")


class TransportRegression:
    """Each outcome is its predictor pushed forward by one increasing map T, with noise.

    This is the model of Ghodrati and Panaretos (2021). T minimises the sum of squared
    Wasserstein distances from T#f to g, which is an isotonic regression of all the outcomes'
    quantiles on the predictors' quantiles at the same levels.

    Parameters
    ----------
    endog, exog : Distributions
        The outcomes g and the predictors f, matched by label if both have labels.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(20, 50))
    >>> f, g = Distributions.from_samples(x), Distributions.from_samples(2 * x + 1)
    >>> TransportRegression(g, f).fit().transport([0, 1]).round(6)
    array([1., 3.])
    """

    def __init__(self, endog: Distributions, exog: Distributions) -> None:
        endog, given = _in_wasserstein(endog, "endog"), _in_wasserstein(exog, "exog")
        self.endog, self.exog = endog.common(pair(endog, given, "exog"))
        self.notes = [*endog.notes, *predictor_notes(endog, given)]

    def fit(self) -> TransportRegressionResults:
        """Fit the map exactly, at every quantile of every predictor."""
        x, widths = self.exog.points.ravel(), self.endog.coord_weights
        order = np.argsort(x)
        x, y, weights = (
            x[order],
            self.endog.points.ravel()[order],
            np.tile(widths, len(self.endog))[order],
        )
        if x[0] == x[-1]:
            raise ValueError(f"The mass of exog is at the one value {x[0]:g}: no map fits.")
        # Quantiles that differ by rounding alone are tied, in whatever unit they are given.
        rounding = 8 * np.spacing(np.abs(x[[0, -1]]).max())
        starts = np.flatnonzero(np.append(True, np.diff(x) > rounding))
        masses = np.add.reduceat(weights, starts)
        means = np.add.reduceat(weights * y, starts) / masses
        values = isotonic(means, masses, *self.endog.support, overwrite=True)
        rises = values[1:] > values[:-1]
        corners = np.append(True, rises) | np.append(rises, True)
        fitted = np.empty(self.endog.points.shape)
        fitted.ravel()[order] = np.repeat(values, np.diff(starts, append=len(x)))
        return TransportRegressionResults(self, x[starts[corners]], values[corners], fitted)


class TransportRegressionResults(Summarized):
    """What :meth:`TransportRegression.fit` returns."""

    def __init__(
        self, model: TransportRegression, nodes: Array, values: Array, fitted: Array
    ) -> None:
        self.model, self.nobs = model, len(model.endog)
        self._nodes, self._values = nodes, values
        self.fittedvalues = model.endog.like(fitted, model.endog.index)

    def transport(self, x: Any) -> Array:
        """T(x). Beyond the predictors' range it goes on at its mean slope, within the support."""
        points, nodes, values = numeric_array(x, "x"), self._nodes, self._values
        if not np.isfinite(points).all():
            raise ValueError("x must be finite, with no missing value.")
        beyond = (points - points.clip(nodes[0], nodes[-1])) * np.ptp(values) / np.ptp(nodes)
        return np.clip(np.interp(points, nodes, values) + beyond, *self.model.endog.support)

    def predict(self, exog: Distributions | None = None) -> Distributions:
        """The predicted outcomes T#f, at the levels of the fit."""
        if exog is None:
            return self.fittedvalues
        exog = self.model.exog.conform(_in_wasserstein(exog, "exog"))
        return self.model.endog.like(self.transport(exog.points), exog.index)

    @property
    def resid(self) -> pd.DataFrame:
        """Observed minus fitted quantiles, one row a unit."""
        endog = self.model.endog
        return pd.DataFrame(endog.points - self.fittedvalues.points, endog.index, endog.coord_index)

    def _squared_distances(self, points: Array) -> Array:
        endog = self.model.endog
        return paired_squared_distances(endog.points, points, endog.coord_weights)

    @property
    def wasserstein(self) -> pd.Series:
        """Each outcome's Wasserstein distance from its fit."""
        distances = np.sqrt(self._squared_distances(self.fittedvalues.points))
        return pd.Series(distances, self.model.endog.index, name="wasserstein")

    @property
    def rsquared(self) -> float:
        """The share of the outcomes' Fréchet variance explained; negative if the mean is better."""
        points = self.model.endog.points
        if not np.ptp(points, axis=0).any():
            raise UndefinedError("The outcomes do not vary, so there is no R².")
        total = self._squared_distances(points.mean(axis=0)).sum()
        return float(1 - (self.wasserstein**2).sum() / total)

    def _names(self) -> tuple[str, str]:
        return self.model.endog.name or "outcome", self.model.exog.name or "predictor"

    def _pooled(self, levels: Array) -> Array:
        points = self.model.exog.points
        weights = np.broadcast_to(self.model.exog.coord_weights, points.shape)
        return np.quantile(points.ravel(), levels, weights=weights.ravel(), method="inverted_cdf")

    def summary(self) -> Summary:
        """The fit, and the map at a few of the predictors' pooled quantiles."""
        (outcome, predictor), notes = self._names(), list(self.model.notes)
        facts = {
            "Outcome": outcome,
            "Predictor": predictor,
            "Levels": len(self.model.endog.levels),
            "Units": self.nobs,
            "Mean Wasserstein error": self.wasserstein.mean(),
            "R-squared": or_undefined(notes, lambda: self.rsquared),
        }
        levels = pd.Index([0.1, 0.25, 0.5, 0.75, 0.9], name="level")
        x = self._pooled(levels.to_numpy())
        table = pd.DataFrame({"x": x, "T(x)": self.transport(x)}, levels)
        tables = {f"Map from {predictor} to {outcome}": table}
        return Summary("Transport regression", facts, tables, notes)

    def plot(self, *, ax: Any = None) -> Axes:
        """Draw the map over the central 99% of the predictors' mass, among the units' own maps."""
        (ax,), (outcome, predictor) = panels(1, ax), self._names()
        low, high = self._pooled(np.array([0.005, 0.995]))
        x, step = np.linspace(low, high, 301), -(-self.nobs // 60)
        ax.plot(x, self.transport(x), color="C3", label="fitted map", zorder=3)
        ax.autoscale_view()
        own = (sample.points[::step].T for sample in (self.model.exog, self.model.endog))
        lines = ax.plot(*own, color="C0", alpha=0.25, lw=0.7, scalex=False, scaley=False)
        lines[0].set_label("units' quantile maps")
        ax.legend(fontsize="small")
        return label_axes(ax, predictor, outcome, "Transport map")
