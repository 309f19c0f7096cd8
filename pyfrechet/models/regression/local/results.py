"""Local Fréchet regression: the results."""

from __future__ import annotations

import warnings
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ....numerics.arrays import Array
from ....numerics.checks import first_few
from ....numerics.errors import UndefinedError
from ....numerics.limits import DISTANCES
from ....objects.sample import Sample
from ....report.summary import Summarized, Summary
from ...explore.descriptive import frechet_variance, squared_distances
from . import display
from .bandwidth import LeaveOneOut, Search
from .prediction import LocalPrediction
from .smoother import STABLE_GAIN, Smoother

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .model import LocalFrechet


class LocalFrechetResults(Summarized):
    """A fitted :class:`LocalFrechet`.

    Attributes
    ----------
    model : LocalFrechet
    bandwidth : float, or a Series if there are several predictors
    nobs : int
    """

    def __init__(
        self,
        model: LocalFrechet,
        bandwidth: Array,
        search: Search | None = None,
        loss: LeaveOneOut | None = None,
    ) -> None:
        self.model, self.nobs, self._search, self._searched = model, len(model.endog), search, loss
        self._smoother = Smoother(model.endog, model.design.matrix, model.kernel, bandwidth)
        self.bandwidth = (
            float(bandwidth[0])
            if len(bandwidth) == 1
            else pd.Series(bandwidth, model.exog_names, name="bandwidth", copy=True)
        )

    def _rows(self, exog: Any) -> tuple[Array, pd.Index]:
        design = self.model.design
        return (design.matrix, self.model.endog.index) if exog is None else design.new_rows(exog)

    def _check(self, gains: Array, matrix: Array) -> None:
        def where(bad: Array) -> str:
            places = first_few((tuple(x) if len(x) > 1 else x[0] for x in matrix[bad].tolist()), 3)
            return f"{', '.join(self.model.exog_names)} = {places}"

        advice = "Use a wider bandwidth, or predict nearer the data."
        if (empty := np.isinf(gains)).any():
            widths = ", ".join(f"{h:.4g}" for h in self._smoother.bandwidth)
            raise UndefinedError(
                f"The window is empty at {where(empty)}: too few distinct units lie within reach "
                f"of the bandwidth {widths} to fit a line. {advice}"
            )
        if (unstable := gains > STABLE_GAIN).any():
            warnings.warn(
                f"The fit at {where(unstable)} extrapolates far from a few units: the sizes of "
                f"its weights add up to {gains.max():.0f}. {advice}",
                stacklevel=4,
            )

    def _predict(self, matrix: Array, index: pd.Index | None) -> Sample:
        points, gains = self._smoother.points(matrix)
        self._check(gains, matrix)
        return self.model.endog.like(points, index)

    def predict(self, exog: Any = None) -> Sample:
        """The fitted objects at new predictors, one for each row. Columns match by name."""
        return self._predict(*self._rows(exog))

    @cached_property
    def fittedvalues(self) -> Sample:
        """The fitted objects, labelled as ``endog`` is."""
        return self.predict()

    def get_prediction(self, exog: Any = None) -> LocalPrediction:
        """Predictions with their bands, in a flat space."""
        if not self.model.endog.space.flat:
            raise self.model.endog.not_flat()
        matrix, index = self._rows(exog)
        return LocalPrediction(self._smoother, matrix.copy(), self._predict(matrix, index))

    def weights(self, exog: Any = None) -> pd.DataFrame:
        """Each unit's weight (columns) in the fit at each row of ``exog``. Rows sum to 1."""
        matrix, index = self._rows(exog)
        if len(matrix) * self.nobs > DISTANCES.most:
            raise ValueError(
                f"Ask for the weights of at most {DISTANCES.most // self.nobs:,} rows."
            )
        weights, gains = self._smoother.weights(matrix)
        self._check(gains, matrix)
        return pd.DataFrame(weights, index, self.model.endog.index, copy=False)

    @property
    def resid(self) -> pd.DataFrame:
        """In a flat space, each unit's coordinates less their fit before the projection."""
        endog, matrix = self.model.endog, self.model.design.matrix
        fits, gains = self._smoother.coords(matrix)
        self._check(gains, matrix)
        return pd.DataFrame(endog.coords - fits, endog.index, endog.coord_index, copy=False)

    @cached_property
    def distances(self) -> pd.Series:
        """Each unit's distance to its fit."""
        errors = squared_distances(self.model.endog, self.fittedvalues.points)
        return pd.Series(np.sqrt(errors), self.model.endog.index, name="distance")

    def _require_variation(self) -> None:
        if not np.ptp(self.model.endog.points, axis=0).any():
            raise UndefinedError("All the objects are equal, so there is no variance to explain.")

    @cached_property
    def rsquared(self) -> float:
        """One less the mean squared distance to the fit, over that to the Fréchet mean."""
        self._require_variation()
        return float(1 - np.mean(self.distances**2) / frechet_variance(self.model.endog))

    @cached_property
    def _loss(self) -> LeaveOneOut:
        model = self.model
        return self._searched or LeaveOneOut(model.endog, model.design.matrix, model.kernel)

    @cached_property
    def rsquared_loo(self) -> float:
        """R² with each unit predicted from the others, over the units that are scored."""
        self._require_variation()
        loss, variance = self._loss(self._smoother.bandwidth).loss, self._loss.variance()
        if np.isinf(loss) or not variance:
            raise UndefinedError(
                "At this bandwidth, some unit cannot be predicted from the others."
            )
        return float(1 - loss / variance)

    @property
    def cross_validation(self) -> pd.DataFrame:
        """Each bandwidth tried, with its leave-one-out ``loss`` and the ``criterion`` minimised.

        The criterion is the loss times 1 + v, where v is the fits' mean sum of squared weights,
        each at most 1. Both are infinite where a window was empty.
        """
        if self._search is None:
            raise ValueError("The bandwidth was given, so nothing was cross-validated.")
        *bandwidths, loss, criterion = self._search.tried.T
        index = pd.MultiIndex.from_arrays(bandwidths, names=self.model.exog_names)
        return pd.DataFrame(
            {"loss": loss, "criterion": criterion},
            index if len(bandwidths) > 1 else index.get_level_values(0),
        )

    def summary(self) -> Summary:
        """The kernel, the bandwidths and how they were chosen, and the fit."""
        return display.summarize(self)

    def plot(self, *, ax: Any = None, alpha: float = 0.05) -> list[Axes]:
        """The fitted objects along each predictor, with the others at their medians.

        In a flat space, a second panel for each shows one feature of the data and of the fit,
        with its pointwise band.
        """
        return display.plot_fit(self, ax, alpha)
