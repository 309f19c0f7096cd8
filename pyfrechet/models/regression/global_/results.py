"""Global Fréchet regression: the results."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ....inference.integrated import SMALLEST_PVALUE, Test
from ....numerics.arrays import Array, row_blocks
from ....numerics.checks import check_fraction
from ....numerics.errors import UndefinedError
from ....objects.sample import Sample
from ....report.frames import band_frame, stacked_index
from ....report.summary import Summarized, Summary
from ...explore.descriptive import squared_distances
from . import plots
from .contrasts import effect_row, nested_spans, term_spans
from .covariance import Covariance, naming_sole_support
from .influence import influence_frame
from .prediction import Prediction
from .routes import CoordinateRoute, DistanceRoute
from .summary import summarize

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .model import GlobalFrechet


class Comparison(NamedTuple):
    statistic: float
    pvalue: float
    df_diff: int


class GlobalFrechetResults(Summarized):
    """A fitted :class:`GlobalFrechet`.

    ``params``, ``bse``, ``tvalues`` and ``pvalues`` have one row for each design column and
    one column for each level or coordinate. Like ``resid``, they are least squares at each
    coordinate, before the projection. They exist in flat spaces only.

    Attributes
    ----------
    model : GlobalFrechet
    nobs, df_model, df_resid : int
    cov_type : str
    """

    def __init__(
        self,
        model: GlobalFrechet,
        covariance: Covariance,
        seed: int,
        n_resamples: int,
        n_jobs: int | None,
    ) -> None:
        self.model, self.cov_type, self._covariance = model, covariance.kind, covariance
        self._endog, self._fit = endog, fit = model.endog, model.least_squares
        self.nobs, self.df_model = model.design.matrix.shape
        self.df_resid = self.nobs - self.df_model - 1
        self._route = (
            CoordinateRoute(endog, fit, covariance, seed)
            if endog.space.flat
            else DistanceRoute(endog, fit, seed, n_resamples, n_jobs)
        )

    @property
    def _flat(self) -> CoordinateRoute:
        if not isinstance(self._route, CoordinateRoute):
            raise self._endog.not_flat()
        return self._route

    # Fits

    @cached_property
    def fittedvalues(self) -> Sample:
        """The fitted objects, labelled as ``endog`` is."""
        return self._endog.like(self._route.points(self._fit.basis), self._endog.index)

    def _rows(self, exog: Any) -> tuple[Array, pd.Index]:
        if exog is None:
            return self._fit.basis, self._endog.index
        matrix, index = self.model.design.new_rows(exog)
        return self._fit.rows(matrix), index

    def predict(self, exog: Any = None) -> Sample:
        """The fitted objects at new covariates, one for each row. Columns match by name."""
        rows, index = self._rows(exog)
        return self._endog.like(self._route.points(rows), index)

    def get_prediction(self, exog: Any = None) -> Prediction:
        """Predictions with their bands."""
        return Prediction(self._flat, *self._rows(exog))

    @cached_property
    def _squared_errors(self) -> Array:
        return squared_distances(self._endog, self.fittedvalues.points)

    @cached_property
    def _variance(self) -> float:
        endog, centre = self._endog, self._route.points(np.eye(1, self.df_model + 1))
        if all(
            (endog.points[r] == endog.points[0]).all() for r in row_blocks(self.nobs, centre.size)
        ):
            raise UndefinedError("All the objects are equal, so there is no variance to explain.")
        return float(self._fit.weights @ squared_distances(endog, centre))

    @cached_property
    def rsquared(self) -> float:
        """One less the mean squared distance to the fit, over that to the Fréchet mean."""
        return float(1 - self._fit.weights @ self._squared_errors / self._variance)

    @property
    def rsquared_adj(self) -> float:
        if not self.df_resid:
            raise UndefinedError("There are as many coefficients as units, so none has an error.")
        return 1 - (1 - self.rsquared) * (self.nobs - 1) / self.df_resid

    @cached_property
    def rsquared_loo(self) -> float:
        """R² with each unit predicted from the others."""
        with naming_sole_support(self._endog.index, "unit", "Leave-one-out fits are"):
            errors = squared_distances(self._endog, self._route.held_out_points())
        return float(1 - self._fit.weights @ errors / self._variance)

    def get_influence(self) -> pd.DataFrame:
        """Each unit's ``distance`` to its fit, ``leverage`` and Cook's distance ``cooks_d``."""
        return influence_frame(self)

    # Coefficients

    def _by_column(self, values: Any) -> pd.DataFrame:
        return pd.DataFrame(values, self.model.exog_names, self._endog.coord_index)

    @property
    def params(self) -> pd.DataFrame:
        return self._by_column(self._fit.to_columns @ self._flat.coefficients)

    @property
    def resid(self) -> pd.DataFrame:
        return pd.DataFrame(
            self._flat.residuals, self._endog.index, self._endog.coord_index, copy=True
        )

    @cached_property
    def _bse(self) -> Array:
        route = self._flat
        return np.array([route.standard_errors(c, route.residuals) for c in self._fit.to_columns])

    @property
    def bse(self) -> pd.DataFrame:
        return self._by_column(self._bse.copy())

    @property
    def tvalues(self) -> pd.DataFrame:
        """Missing at a coordinate with no noise, such as an atom that all units share."""
        if not self._bse.any():
            raise UndefinedError("The fit is exact, so there is no noise to test against.")
        return self.params / np.where(self._bse > 0, self._bse, np.nan)

    @cached_property
    def _references(self) -> Array:
        """Degrees of freedom and scales, as two columns to broadcast over coordinates."""
        return np.array([self._flat.sandwich.reference(c) for c in self._fit.to_columns]).T[
            ..., None
        ]

    @property
    def pvalues(self) -> pd.DataFrame:
        df, scale = self._references
        tails = special.stdtr(df, -np.abs(self.tvalues.to_numpy()) * scale)
        return self._by_column(np.maximum(2 * tails, SMALLEST_PVALUE))

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Pointwise intervals around ``params``, indexed by design column and coordinate."""
        check_fraction("alpha", alpha)
        df, scale = self._references
        params, margin = self.params, -special.stdtrit(df, alpha / 2) / scale * self._bse
        edges = {"lower": params - margin, "upper": params + margin}
        index = stacked_index(params.index, params.columns, "column")
        return pd.DataFrame({name: x.to_numpy().ravel() for name, x in edges.items()}, index)

    def cov_params(self, coordinate: Any) -> pd.DataFrame:
        """The covariance of the coefficients at one level or coordinate."""
        route, names = self._flat, self.model.exog_names
        residuals = route.residuals[:, [self._endog.coord_index.get_loc(coordinate)]]
        rows = np.hstack([route.sandwich.rows(c, residuals) for c in self._fit.to_columns])
        return pd.DataFrame(rows.T @ rows, names, names)

    def conf_band(
        self, effect: Any, alpha: float = 0.05, simultaneous: bool = True
    ) -> pd.DataFrame:
        """An effect at each resolved coordinate: ``estimate``, ``se``, ``lower`` and ``upper``.

        Parameters
        ----------
        effect : str, dict, array or pair of dicts
            A design column's name; weights for the design columns, by name or in order; or
            two settings to compare, as in ``({"day": "wet"}, {"day": "dry"})``, averaged over
            the units' other covariates.
        alpha : float
        simultaneous : bool
            Whether the band holds the whole curve at rate 1 - alpha, or each point of it.
        """
        route = self._flat
        band = route.band(effect_row(effect, self.model.design, self._fit), alpha, simultaneous)
        return band_frame(self._endog.coord_index[route.resolved], *band)

    # Tests

    @cached_property
    def _global_test(self) -> Test:
        if not self.df_model:
            raise UndefinedError("The model has no covariate to test.")
        axes = np.eye(self.df_model + 1)
        return self._route.test(axes[:1], axes[1:])

    @property
    def fvalue(self) -> float:
        return self._global_test.statistic

    @property
    def f_pvalue(self) -> float:
        """The p-value of the hypothesis that no covariate has an effect."""
        return self._global_test.pvalue

    @cached_property
    def _term_tests(self) -> list[Test]:
        design = self.model.design
        return [self._route.test(*term_spans(term, design, self._fit)) for term in design.terms]

    def wald_test_terms(self) -> pd.DataFrame:
        """A test of each whole term, beside all the terms that do not contain it."""
        terms = self.model.design.terms
        table = pd.DataFrame(self._term_tests, pd.Index(terms, name="term"), Test._fields)
        table["df_constraint"] = [len(columns) for columns in terms.values()]
        return table if self._endog.space.flat else table.drop(columns=["df_num", "df_denom"])

    def compare_f_test(self, restricted: GlobalFrechetResults) -> Comparison:
        """Test a nested model of the same units against this one, with this one's covariance."""
        ours, theirs = self._endog, restricted.model.endog
        if not (ours.index.equals(theirs.index) and np.array_equal(ours.points, theirs.points)):
            raise ValueError(
                f"The two models must have the same objects; they have {len(ours)} and "
                f"{len(theirs)} units. Fit the restricted one with endog=full.model.endog."
            )
        nuisance, tested = nested_spans(self._fit, restricted.model.least_squares)
        return Comparison(*self._route.test(nuisance, tested)[:2], len(tested))

    # Display

    def summary(self, alpha: float = 0.05) -> Summary:
        """The fit, tests by term, effects with intervals, and diagnostics."""
        return summarize(self, alpha)

    def plot(self, *, ax: Any = None, alpha: float = 0.05) -> list[Axes]:
        """Each coefficient curve with its simultaneous band; in a curved space, the fits."""
        if self._endog.space.flat:
            return plots.plot_effects(self, ax, alpha)
        return [plots.plot_fitted(self, ax)]

    def plot_prediction(self, covariate: str, values: Any = None, *, ax: Any = None) -> Axes:
        """The predicted objects along one covariate, averaged over the others."""
        return plots.plot_along(self, covariate, values, ax)

    def plot_residuals(self, *, ax: Any = None) -> list[Axes]:
        """Each unit's distance to its fit, in order and against its leverage."""
        return plots.plot_residuals(self, ax)
