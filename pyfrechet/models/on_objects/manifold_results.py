"""A fitted regression on objects."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...numerics.arrays import Array, Seed
from ...numerics.checks import check_count, first_few
from ...numerics.errors import UndefinedError
from ...numerics.parallel import run_tasks
from ...objects.matching import check_length, pair
from ...objects.sample import Objects, Sample, require_sample
from ...objects.tables import as_frame, as_pandas
from ...report.summary import Summarized, Summary
from ...spaces.euclidean import Euclidean
from ..data.units import UnitTable
from ..embedding.results import FrechetManifoldResults
from ..explore.descriptive import frechet_variance, squared_distances
from ..regression.global_.model import GlobalFrechet
from . import manifold_plots as display

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .manifold import ManifoldRegression

N_FOLDS = 10


class ManifoldRegressionResults(Summarized):
    """A fitted :class:`ManifoldRegression`.

    ``params``, ``bse``, ``tvalues`` and ``pvalues`` have one row a design column. They are
    Series for a numeric response, and otherwise have one column for each of its components.
    Inference treats the embeddings as given.

    Attributes
    ----------
    manifolds : dict
        Each predictor's learned family.
    response_manifold : FrechetManifoldResults or None
    linear_fit : GlobalFrechetResults
        The least squares of the response, or of its embedding, on the whole design.
    """

    def __init__(
        self,
        model: ManifoldRegression,
        manifolds: dict[str, FrechetManifoldResults],
        response: FrechetManifoldResults | None,
        covariance: Mapping[str, Any],
        seed: int,
    ) -> None:
        self.model, self.manifolds, self.response_manifold = model, manifolds, response
        self._seed, endog, design = seed, model.endog, model.design
        columns: list[str] = []
        terms = {}
        for name, manifold in manifolds.items():
            terms[name] = len(columns) + np.arange(manifold.n_components)
            columns += [f"{name}[{component}]" for component in manifold._names]
        terms |= {name: len(columns) + at for name, at in design.terms.items()}
        matrix = np.hstack([*(x._scores for x in manifolds.values()), design.matrix])
        columns += design.columns
        if response is not None:
            scores = Objects(response._scores, Euclidean((response.n_components,)))
            endog = scores._assign(endog.index, labelled=endog.labelled)
        whole = replace(design, matrix=matrix, columns=columns, terms=terms)
        self.linear_fit = fit = GlobalFrechet(endog, whole).fit(**covariance, rng=seed)
        self.nobs, self.df_model, self.df_resid = fit.nobs, fit.df_model, fit.df_resid
        self.cov_type = fit.cov_type

    # Fits

    def _linear(self, matrix: Array) -> Array:
        """The fitted number, or the fitted embedding, at rows of the whole design."""
        fit = self.linear_fit
        return fit._route.points(fit.model.least_squares.rows(matrix))

    @cached_property
    def _inverse_map(self) -> tuple[Array, Any]:
        """The directions in which the fitted embedding varies, and the objects' fit on them."""
        fitted = self.linear_fit.fittedvalues.points
        spread = self.linear_fit.model.endog.points.std(axis=0)
        _, sizes, axes = np.linalg.svd(fitted / spread, full_matrices=False)
        varying = (axes[sizes > 1e-8 * np.sqrt(self.nobs)] / spread).T
        return varying, GlobalFrechet(self.model.endog, fitted @ varying).fit()

    def _points(self, matrix: Array) -> Array:
        if self.response_manifold is None:
            return self._linear(matrix)
        varying, fit = self._inverse_map
        return np.asarray(fit.predict(self._linear(matrix) @ varying).points)

    def _labelled(self, points: Array, index: pd.Index) -> Any:
        endog = self.model.endog
        if self.model.numeric:
            return pd.Series(points[:, 0], index, name=endog.name, copy=True)
        return endog.like(points, index)

    @cached_property
    def _fitted_points(self) -> Array:
        return self._points(self.linear_fit.model.design.matrix)

    @property
    def fittedvalues(self) -> Any:
        """A Series of numbers, or a sample of objects."""
        return self._labelled(self._fitted_points, self.model.endog.index)

    def predict(self, exog: Any = None, covariates: Any = None) -> Any:
        """The response at new objects, given as at the fit, and their ``covariates``.

        Several predictors and a table of covariates are matched to the first predictor's units.
        """
        if exog is None and covariates is None:
            return self.fittedvalues
        names = list(self.manifolds)
        if not isinstance(exog, Mapping):
            listed = exog if isinstance(exog, list | tuple) else [exog]
            exog = dict(zip(names, listed)) if len(listed) == len(names) else {}
        exog = {str(name): objects for name, objects in exog.items()}
        if any(name not in exog for name in names):
            raise ValueError(f"exog must hold new objects for each of {first_few(names, 20)}.")
        first = require_sample(exog[names[0]], "exog")
        parts: list[Array] = []
        for name, manifold in self.manifolds.items():
            objects = require_sample(exog[name], f"exog[{name!r}]")
            objects = pair(first, objects, repr(name)) if parts else objects
            parts.append(manifold.transform(objects).to_numpy())
        matrix = np.hstack([*parts, self._new_covariates(first, covariates)])
        return self._labelled(self._points(matrix), first.index)

    def _new_covariates(self, units: Sample, covariates: Any) -> Array:
        design, covariates = self.model.design, as_pandas(covariates)
        if not design.columns:
            if covariates is not None and design.table is None:
                raise ValueError("The model has no covariates.")
            return np.empty((len(units), 0))
        if covariates is None:
            raise ValueError(f"A prediction needs the covariates {first_few(design.terms, 20)}.")
        if isinstance(covariates, pd.DataFrame | pd.Series):
            table = as_frame(covariates)
            covariates = table.iloc[UnitTable.matched(units, table, "covariates").rows]
        matrix = design.new_rows(covariates)[0]
        if isinstance(covariates, Mapping) and len(matrix) == 1:
            return np.repeat(matrix, len(units), axis=0)
        check_length(units, len(matrix), "covariates")
        return matrix

    @property
    def resid(self) -> pd.Series:
        """The response less its fit; for objects, the distance between the two."""
        endog = self.model.endog
        if self.model.numeric:
            return pd.Series((endog.points - self._fitted_points)[:, 0], endog.index, name="resid")
        distances = np.sqrt(squared_distances(endog, self._fitted_points))
        return pd.Series(distances, endog.index, name="distance")

    @cached_property
    def _variance(self) -> float:
        endog = self.model.endog
        if self.model.numeric and not np.ptp(endog.points):
            raise UndefinedError("The response is constant, so there is no variance to explain.")
        return frechet_variance(endog)

    @property
    def rsquared(self) -> float:
        """One less the mean squared distance to the fit, over that to the mean."""
        return float(1 - (self.resid**2).mean() / self._variance)

    @cached_property
    def rsquared_cv(self) -> float:
        """R² in ten-fold cross-validation; see ``cross_validate``."""
        return self.cross_validate(rng=self._seed)

    def cross_validate(
        self, folds: int = N_FOLDS, *, rng: Seed = 0, n_jobs: int | None = None
    ) -> float:
        """R² of held-out units. Each fold learns its own embeddings, of the same dimensions.

        Folds hold whole clusters if the fit has clusters, and stretches of time if it has an
        order in time. There are no more folds than units or clusters.
        """
        check_count("folds", folds, 2)
        covariance, generator = self.linear_fit._covariance, np.random.default_rng(rng)
        if covariance.codes is not None:
            fold = generator.permutation(covariance.codes.max() + 1)[covariance.codes] % folds
            held_out = [np.flatnonzero(fold == k) for k in np.unique(fold)]
        else:
            if (order := covariance.order) is None:
                first = next(iter(self.manifolds.values()))
                order = generator.permutation(first._scaling.spread_units(self.nobs))
            held_out = np.array_split(order, min(folds, self.nobs))
        sizes = {name: manifold.n_components for name, manifold in self.manifolds.items()}
        response = None if self.response_manifold is None else self.response_manifold.n_components
        task = partial(_held_out_error, self.model, sizes, response)
        errors = run_tasks(task, held_out, n_jobs, "Cross-validating")
        return 1 - sum(errors) / self.nobs / self._variance

    # Inference

    def _by_column(self, table: pd.DataFrame) -> Any:
        if self.response_manifold is None:
            return table.iloc[:, 0].rename(None)
        return table.set_axis(self.response_manifold._names, axis="columns")

    @property
    def params(self) -> Any:
        return self._by_column(self.linear_fit.params)

    @property
    def bse(self) -> Any:
        return self._by_column(self.linear_fit.bse)

    @property
    def tvalues(self) -> Any:
        return self._by_column(self.linear_fit.tvalues)

    @property
    def pvalues(self) -> Any:
        return self._by_column(self.linear_fit.pvalues)

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Intervals by design column and, for objects, by the response's component."""
        table, names = self.linear_fit.conf_int(alpha), self.linear_fit.model.exog_names
        if self.response_manifold is None:
            return table.set_axis(names)
        parts = [pd.Index(names, name="column"), self.response_manifold._names]
        return table.set_axis(pd.MultiIndex.from_product(parts))

    @property
    def fvalue(self) -> float:
        return self.linear_fit.fvalue

    @property
    def f_pvalue(self) -> float:
        """The p-value of the hypothesis that no term has an effect."""
        return self.linear_fit.f_pvalue

    def wald_test_terms(self) -> pd.DataFrame:
        """A test of each term. All the components of a predictor are one term."""
        return self.linear_fit.wald_test_terms()

    # Display

    def summary(self, alpha: float = 0.05) -> Summary:
        """The fit, the dimensions and their rules, tests by term, and the coefficients."""
        return display.summarize(self, alpha)

    def plot(self, *, ax: Any = None, **options: Any) -> list[Axes]:
        """The observed against the fitted response, and each predictor's effect.

        ``options`` go to the samples' ``plot``, as in ``kind="quantile"``.
        """
        return display.plot(self, ax, options)


def _held_out_error(
    model: ManifoldRegression, sizes: dict[str, int], response: int | None, held_out: Array
) -> float:
    """The sum of squared errors at the units ``held_out``, from a fit to the others."""
    rest, covariates = np.delete(np.arange(len(model.endog)), held_out), model.design.matrix
    # A rare category may be absent from the other units.
    covariates = covariates[:, np.ptp(covariates[rest], axis=0) > 0]
    try:
        fit = model._on_units(rest, covariates[rest]).fit(sizes, response)
    except ValueError as error:
        raise UndefinedError(f"Cross-validation is undefined. Without one fold: {error}") from None
    parts = [
        fit.manifolds[name]._scaling.place(x.like(x.points[held_out]), sizes[name])
        for name, x in model.exog.items()
    ]
    points = fit._points(np.hstack([*parts, covariates[held_out]]))
    return float(squared_distances(model.endog.like(model.endog.points[held_out]), points).sum())
