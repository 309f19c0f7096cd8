"""Global Fréchet regression: the model."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from ....inference.resampling import fixed_seed
from ....numerics.arrays import Array, Seed
from ....numerics.checks import check_count
from ....numerics.least_squares import LeastSquares
from ....objects.sample import Sample
from ....objects.tables import numbers_and_unit, refuse_units
from ...data.design import bind
from ...data.formula import bind_formula
from .covariance import read_covariance
from .results import GlobalFrechetResults

if TYPE_CHECKING:
    from .selection import SelectionResults


class GlobalFrechet:
    """Linear regression for a response that is an object (Petersen and Müller, 2019).

    The fit at x is the Fréchet mean with the weights that least squares gives the units.

    Parameters
    ----------
    endog : sample of objects
    exog : DataFrame or array
        Numeric covariates. A table is matched to labelled objects by label. The model always
        has an intercept.
    weights : column name, Series or array, optional
        Each unit's positive weight in the least squares.
    missing : {"raise", "drop"}
        What becomes of a unit with a missing covariate.

    Examples
    --------
    >>> import pyfrechet as pf
    >>> uniforms = pf.Distributions.from_quantiles([[0, 1], [1, 3], [2, 5]], [0, 1])
    >>> pf.GlobalFrechet(uniforms, [0, 1, 2]).fit().predict([3]).to_numpy()
    array([[3., 7.]])
    """

    def __init__(
        self, endog: Sample, exog: Any, *, weights: Any = None, missing: str = "raise"
    ) -> None:
        self.endog, self.design = bind(endog, exog, missing)
        self.weights: Array | None = None
        if weights is not None:
            self.weights, _ = numbers_and_unit(self.design.per_unit(weights, "weights"), "weights")
            usable = (self.weights > 0) & (self.weights < float("inf"))
            refuse_units(~usable, self.endog.index, "weights must be positive and finite")

    @classmethod
    def from_formula(
        cls,
        formula: str,
        data: Any,
        *,
        endog: Sample | None = None,
        unit: Any = None,
        weights: Any = None,
        context: Mapping[str, Any] | None = None,
        **from_long: Any,
    ) -> Self:
        """From ``"~ terms"`` and ``endog``, or ``"value ~ terms"`` and a long table's ``unit``.

        Units with a missing covariate or no draws are dropped, and the summary counts them.
        A formula is Python code; ``context`` holds any functions of your own that it calls.
        Further options go to :meth:`Distributions.from_long`.
        """
        return cls(*bind_formula(formula, data, endog, unit, context, **from_long), weights=weights)

    @property
    def exog_names(self) -> list[str]:
        return ["Intercept", *self.design.columns]

    @cached_property
    def least_squares(self) -> LeastSquares:
        return LeastSquares(self.design.matrix, self.design.columns, self.weights)

    def fit(
        self,
        *,
        cov_type: str = "HC3",
        cov_kwds: Mapping[str, Any] | None = None,
        time: Any = None,
        n_resamples: int = 999,
        n_jobs: int | None = None,
        rng: Seed = 0,
    ) -> GlobalFrechetResults:
        """Fit the model. Inference is computed when it is first asked for.

        Parameters
        ----------
        cov_type : {"HC3", "HC0", "HC1", "HC2", "cluster", "CR1", "HAC"}
            "cluster" is the cluster jackknife and "CR1" statsmodels' formula. "HAC" is the
            equal-weighted cosine estimator, or Newey–West when ``maxlags`` is given.
        cov_kwds : dict, optional
            ``groups`` for clusters (a column name, Series or array); ``maxlags`` for "HAC".
        time : column name, Series or array, optional
            The units' order, if their labels are not numbers or dates.
        n_resamples, n_jobs : int
            For the permutation tests of curved spaces.
        rng : int or Generator
            Seeds simultaneous bands and permutation tests.
        """
        check_count("n_resamples", n_resamples)
        covariance = read_covariance(self.design, cov_type, cov_kwds, time)
        return GlobalFrechetResults(self, covariance, fixed_seed(rng), n_resamples, n_jobs)

    def select(
        self,
        *,
        taus: Any = None,
        folds: int = 10,
        groups: Any = None,
        n_jobs: int | None = None,
        rng: Seed = 0,
    ) -> SelectionResults:
        """Select whole terms by the Fréchet ridge selection operator (FRiSO).

        Parameters
        ----------
        taus : array, optional
            The total allowances to solve for; a larger one lets more terms in.
        folds : int
            For the cross-validation that chooses among them.
        groups : column name, Series or array, optional
            Units that cross-validation and stability selection must keep together.
        """
        from .selection import SelectionResults

        return SelectionResults(self, taus, folds, groups, n_jobs, fixed_seed(rng))
