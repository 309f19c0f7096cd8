"""A fitted regression on objects."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ...numerics.arrays import Array
from ...objects.numbers import Numbers
from ...objects.sample import Objects, Sample
from ...report.draft import Draft
from ...report.plots import AxesArg, label_axes, panels, plain
from ...report.summary import Interval
from ...spaces.euclidean import Euclidean
from ..base import Model
from ..coefficients import CoefficientResults, Coefficients, Labelled
from ..data.design import Design
from ..data.model_data import ModelData, Predictors
from ..embedding.model import FrechetManifold
from ..embedding.results import FrechetManifoldResults, component_names, sweep
from ..linear import LinearCoefficients
from ..precision import sizes_follow_covariates
from ..regression.global_.model import GlobalFrechet
from ..regression.global_.results import GlobalFrechetResults
from .noisy_predictors import InstrumentedCoefficients, equally_noisy_scores, halved_scores

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The components of a response that a summary has room for.
_SHOWN = 3


class Embeddings(NamedTuple):
    predictors: dict[str, FrechetManifoldResults]
    response: FrechetManifoldResults | None


def embed(
    data: ModelData,
    sizes: Mapping[str, int | None],
    response_size: int | None,
    fve: float | None,
    seed: int,
) -> Embeddings:
    """Learn each sample's family, without looking at the others."""

    def learn(name: str, objects: Sample, size: int | None) -> FrechetManifoldResults:
        model, share = FrechetManifold(data.about(objects)), fve if size is None else None
        try:
            return model.fit(size, fve=share, cov_type=data.dependence, rng=seed)
        except ValueError as error:
            raise ValueError(f"In {name}: {error}") from None

    predictors = {
        name: learn(f"the predictor {name!r}", objects, sizes.get(name))
        for name, objects in data.objects.items()
    }
    if isinstance(data.endog, Numbers):
        return Embeddings(predictors, None)
    return Embeddings(predictors, learn("the response", data.endog, response_size))


class ManifoldRegressionResults(CoefficientResults):
    """A fitted :class:`ManifoldRegression`.

    ``params``, ``bse``, ``tvalues`` and ``pvalues`` have one row a design column. They are
    Series for a numeric response, and otherwise have one column for each of its components.
    Inference treats the embeddings' axes as given. Beside covariates, the coefficients allow for
    the sampling noise in the objects. Predictions are from least squares, ``linear_fit``, which
    is best for new objects that are as noisy.

    Attributes
    ----------
    manifolds : dict
        Each predictor's learned family.
    response_manifold : FrechetManifoldResults or None
    """

    title = "Manifold regression"

    def __init__(self, model: Model, data: ModelData, seed: int, embeddings: Embeddings) -> None:
        super().__init__(model, data, seed)
        self._manifolds, self.response_manifold = embeddings
        self._design = self.linear_fit.data.design

    @property
    def manifolds(self) -> dict[str, FrechetManifoldResults]:
        return dict(self._manifolds)

    @cached_property
    def linear_fit(self) -> GlobalFrechetResults:
        """The least squares of the response, or of its embedding, on the whole design."""
        response = self.response_manifold
        scores = np.hstack([x.scores for x in self.manifolds.values()])
        data = self._linear_data(
            self.data.endog.points if response is None else response.scores, scores
        )
        return GlobalFrechet(data, None).fit(cov_type=data.dependence, rng=self._seed)

    def _linear_data(self, values: Array, scores: Array) -> ModelData:
        data = self.data
        names = {
            name: [f"{name}[{component}]" for component in component_names(x.n_components)]
            for name, x in self.manifolds.items()
        }
        endog = Objects(values, Euclidean(values.shape[1:]), name=data.endog.name)
        endog = endog.replace(
            index=data.endog.index, labelled=data.endog.labelled, notes=data.notes
        )
        return data.about(endog, data.design.after(scores, names))

    @cached_property
    def _response_is_unequal(self) -> bool:
        """Whether the response's precision could pass for an effect, in a model with covariates."""
        fit = self.linear_fit.coefficients.fit
        return bool(self.data.design.columns) and sizes_follow_covariates(self.data.endog, fit)

    @cached_property
    def coefficients(self) -> Coefficients:
        data, plain = self.data, self.linear_fit.coefficients
        if not data.design.columns:
            return plain
        halves = halved_scores(self.manifolds, data.objects, plain.fit, self._seed)
        values = plain.data.endog.points
        if self.response_manifold is not None and self._response_is_unequal:
            values = equally_noisy_scores(self.response_manifold, data.endog, self._seed)
        elif halves is None:
            return plain
        if halves is None:
            scores = np.hstack([x.scores for x in self.manifolds.values()])
            return LinearCoefficients(self._linear_data(values, scores), plain.fit)
        linear = self._linear_data(values, halves.mean(axis=(0, 1)))
        covariates = np.tile(data.design.matrix, (*halves.shape[:2], 1, 1))
        return InstrumentedCoefficients(
            LinearCoefficients(linear, linear.least_squares()),
            np.concatenate([halves, covariates], axis=-1),
        )

    def _shaped(self, table: pd.DataFrame) -> Labelled:
        if self.response_manifold is None:
            return table[0].rename(None)
        return table.set_axis(component_names(table.shape[1]), axis="columns")

    def features(self) -> dict[str, Array]:
        if self.response_manifold is None:
            return self.data.endog.features()
        size = self.response_manifold.n_components
        return {
            f"response {x}": axis for x, axis in zip(component_names(size), np.eye(size)[:_SHOWN])
        }

    # Fits

    @cached_property
    def _inverse_map(self) -> tuple[Array, GlobalFrechetResults]:
        """The directions in which the fitted embedding varies, and the objects' fit on them."""
        fitted = self.linear_fit.fittedvalues.points
        spread = self.linear_fit.data.endog.points.std(axis=0)
        _, sizes, axes = np.linalg.svd(fitted / spread, full_matrices=False)
        varying = (axes[sizes > 1e-8 * np.sqrt(self.nobs)] / spread).T
        design = Design.of_numbers(fitted @ varying, list(component_names(varying.shape[1])))
        return varying, GlobalFrechet(self.data.about(self.data.endog, design), None).fit(
            cov_type="HC3"
        )

    def _objects_at(self, scores: Array) -> Array:
        """The way back from the response's fitted embedding."""
        varying, fit = self._inverse_map
        return fit.predict_points(Predictors.of_rows(scores @ varying))

    def _points_at(self, matrix: Array) -> Array:
        """At rows of the whole design."""
        linear = self.linear_fit.predict_points(Predictors.of_rows(matrix))
        return linear if self.response_manifold is None else self._objects_at(linear)

    def predict_points(self, new: Predictors) -> Array:
        if new is self.data.predictors:
            return self._points_at(self._design.matrix)
        parts = [x.transform(new.objects[name]).to_numpy() for name, x in self.manifolds.items()]
        return self._points_at(np.hstack([*parts, new.matrix]))

    def _embeddings_of(self, data: ModelData) -> Embeddings:
        """Each fold learns its own, of the same dimensions."""
        sizes = {name: manifold.n_components for name, manifold in self.manifolds.items()}
        response = None if self.response_manifold is None else self.response_manifold.n_components
        return embed(data, sizes, response, None, self._seed)

    def _refit(self, data: ModelData) -> ManifoldRegressionResults:
        return ManifoldRegressionResults(self.model, data, self._seed, self._embeddings_of(data))

    @property
    def resid(self) -> pd.Series:
        """The response less its fit; for objects, ``distances``."""
        if self.response_manifold is not None:
            return self.distances
        endog = self.data.endog
        return pd.Series((endog.points - self._fitted_points)[:, 0], endog.index, name="resid")

    # Display

    def _describe(self, draft: Draft, alpha: float) -> None:
        draft.facts["Covariance type"] = self.data.dependence.describe()
        super()._describe(draft, alpha)
        learned = dict(self.manifolds)
        if self.response_manifold is not None:
            learned["the response"] = self.response_manifold
        draft.notes += [
            f"Components of {name}: {x.n_components}, with {x.explained_variance_ratio.sum():.1%} "
            f"of the variance ({x.dimension_rule})."
            for name, x in learned.items()
        ]
        if isinstance(self.coefficients, InstrumentedCoefficients):
            draft.notes.append(
                "The predictors are estimated from draws. The coefficients allow for that noise, "
                "which would otherwise lend their effect to the covariates. Predictions and "
                "R-squared are from plain least squares."
            )
        if self._response_is_unequal:
            draft.notes.append(
                "The responses have unequal numbers of draws. So that this cannot pass for an "
                "effect, the coefficients compare subsamples of one size."
            )
        caption = f"Coefficients, with {100 * (1 - alpha):g}% intervals"
        draft.table(caption, lambda: self._coefficient_table(alpha))
        self._describe_tests(draft)

    def _coefficient_table(self, alpha: float) -> pd.DataFrame:
        if self.response_manifold is None:
            return self._columns.summary_frame(alpha)
        params = self.params
        lower, upper = self.conf_int(alpha).to_numpy().T.reshape(2, *params.shape)
        # Embeddings are centred, so an intercept is often 0 but for rounding.
        values = params.where(params.abs() > 1e-9 * (upper - lower), 0.0).to_numpy()
        cells = [list(map(Interval, *row))[:_SHOWN] for row in zip(values, lower, upper)]
        return pd.DataFrame(cells, params.index, list(self.features()))

    def plot(self, *, ax: AxesArg = None, **options: Any) -> list[Axes]:
        """The observed against the fitted response, and each predictor's effect.

        ``options`` go to the samples' ``plot``, as in ``kind="quantile"``.
        """
        fit, endog, design = self.linear_fit, self.data.endog, self._design
        axes, numeric = panels(1 + len(self.manifolds), ax), self.response_manifold is None
        measured = endog.name if numeric else "comp_0 of the response"
        observed, fitted = fit.data.endog.points[:, 0], fit.fittedvalues.points[:, 0]
        axes[0].plot(fitted, observed, ".", markersize=4)
        axes[0].axline((fitted.mean(), fitted.mean()), slope=1, color="0.4", linewidth=0.8)
        label_axes(axes[0], f"fitted {measured}", measured, "Observed and fitted")
        for panel, (name, manifold) in zip(axes[1:], self.manifolds.items()):
            own, scores = design.terms[name], manifold.scores
            if numeric:
                # The line on which the units' parameters lie, on average, at each fitted value.
                effect = scores @ fit.params.to_numpy()[1 + own, 0]
                steps = sweep(effect)
                eta = np.outer(steps, effect @ scores / ((effect @ effect) or 1))
                objects, title = manifold.inverse_transform(eta), f"{name} by its effect"
                colors = pd.Series(fitted.mean() + steps, name=f"fitted {measured}")
            else:
                steps = sweep(scores[:, 0])
                matrix = np.tile(self.data.shares @ design.matrix, (len(steps), 1))
                matrix[:, own[0]] = steps
                objects, title = endog.like(self._points_at(matrix)), f"Predictions along {name}"
                colors = pd.Series(steps, name=design.columns[own[0]])
            objects.plot(ax=panel, color_by=colors, **options)
            panel.set_title(plain(title), fontsize="medium")
        return axes
