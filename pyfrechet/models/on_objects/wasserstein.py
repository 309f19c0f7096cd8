"""Wasserstein regression: a functional linear model between tangent spaces."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from ...numerics.arrays import Array
from ...numerics.checks import check_choice, first_few
from ...objects.distributions import Distributions
from ...report.plots import label_axes, panels
from .manifold import ManifoldRegression
from .manifold_results import ManifoldRegressionResults

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class WassersteinRegression(ManifoldRegression):
    """Regression of distributions, or numbers, on distributions (Chen, Lin and Müller).

    At the Fréchet mean, a distribution's tangent is its quantile function less the mean's.
    The response's tangent is linear in the predictors' tangents, and each is cut to its
    leading principal components, which are the embeddings of :class:`ManifoldRegression`.
    The two models differ only in the way back: here, from the fitted tangent itself.

    Parameters
    ----------
    endog, exog, covariates, missing
        As in :class:`ManifoldRegression`, with distributions under the Wasserstein metric.
    projection : {"nearest", "boundary"}
        For a fitted tangent that gives no valid quantile function: take the nearest valid
        one, or shorten the tangent until it gives one. One flat stretch
        in the mean's quantiles can shorten it to nothing.

    Examples
    --------
    >>> import pyfrechet as pf
    >>> uniform = lambda ends: pf.Distributions.from_quantiles(ends, [0, 1])
    >>> before = uniform([[0, 1], [1, 3], [2, 3], [0, 4]])
    >>> doubled = uniform([[0, 2], [2, 6], [4, 6], [0, 8]])
    >>> fit = pf.WassersteinRegression(doubled, before).fit()
    >>> fit.predict(uniform([[1, 4]])).to_numpy().round(6)
    array([[2., 8.]])
    """

    title: ClassVar[str] = "Wasserstein regression"

    def __init__(
        self,
        endog: Any,
        exog: Any,
        covariates: Any = None,
        *,
        missing: str = "raise",
        projection: str = "nearest",
    ) -> None:
        check_choice("projection", projection, ("nearest", "boundary"))
        super().__init__(endog, exog, covariates, missing=missing)
        self.projection = projection
        for sample in [*self.exog.values(), *([] if self.numeric else [self.endog])]:
            if not (isinstance(sample, Distributions) and sample.space.flat):
                raise TypeError(
                    f"This model takes distributions under the Wasserstein metric, not "
                    f"{sample.noun} under the {sample.space.metric} one. See ManifoldRegression."
                )

    def _results(self, *parts: Any) -> WassersteinRegressionResults:
        return WassersteinRegressionResults(self, *parts)


class WassersteinRegressionResults(ManifoldRegressionResults):
    """A fitted :class:`WassersteinRegression`, with all of a manifold regression's results."""

    def _points(self, matrix: Array) -> Array:
        scores, model = self._linear(matrix), self.model
        if self.response_manifold is None:
            return scores
        assert isinstance(model, WassersteinRegression) and isinstance(model.endog, Distributions)
        mean, loadings = self.response_manifold._flat_map()
        tangents = scores @ loadings.T
        if model.projection == "boundary":
            tangents *= _longest_step(mean, tangents, model.endog.support)[:, None]
        return model.endog.flat_space.nearest_points(mean + tangents)

    def coefficient_function(self, predictor: str | None = None) -> Any:
        """beta(s, t): the effect of a predictor's quantile at level s on the response's at t.

        The fitted tangent at t is the integral over s of beta times the predictor's tangent.
        Rows are s and columns t; for a numeric response it is a Series over s.
        """
        name = next(iter(self.manifolds)) if predictor is None else predictor
        if name not in self.manifolds:
            raise ValueError(f"No predictor {name!r}; there are {first_few(self.manifolds)}.")
        slopes = self.linear_fit.params.to_numpy()[1 + self.linear_fit.model.design.terms[name]]
        beta = self.manifolds[name]._flat_map()[1] @ slopes
        levels = self.model.exog[name].coord_index.rename(f"level of {name}")
        if self.response_manifold is None:
            return pd.Series(beta[:, 0], levels, name="coefficient")
        beta = beta @ self.response_manifold._flat_map()[1].T
        return pd.DataFrame(
            beta, levels, self.model.endog.coord_index.rename("level of the response")
        )

    def plot(self, *, ax: Any = None, **options: Any) -> list[Axes]:
        """As for a manifold regression, and then each predictor's coefficient function."""
        count = 1 + len(self.manifolds)
        axes = panels(2 * count - 1, ax)
        super().plot(ax=axes[:count], **options)
        for panel, name in zip(axes[count:], self.manifolds):
            beta = self.coefficient_function(name)
            if beta.ndim == 1:
                panel.plot(beta)
                panel.axhline(0, color="0.4", linewidth=0.8)
            else:
                limit = np.quantile(np.abs(beta), 0.99)
                style = {"cmap": "coolwarm", "vmin": -limit, "vmax": limit, "rasterized": True}
                mesh = panel.pcolormesh(beta.index, beta.columns, beta.T, **style)
                panel.figure.colorbar(mesh, ax=panel, label="coefficient", extend="both")
            side = beta.name if beta.ndim == 1 else beta.columns.name
            label_axes(panel, beta.index.name, side, "Coefficient function")
        return axes


def _longest_step(mean: Array, tangents: Array, support: tuple[float, float]) -> Array:
    """The largest multiple, up to 1, of each tangent that keeps the quantiles valid."""
    room = np.diff(mean, prepend=support[0], append=support[1]).clip(0)
    fall = -np.diff(tangents, prepend=0, append=0, axis=1)
    binds = fall > room + 1e-12 * np.abs(tangents).max(axis=1, keepdims=True)
    return np.divide(room, fall, out=np.ones_like(fall), where=binds).min(axis=1)
