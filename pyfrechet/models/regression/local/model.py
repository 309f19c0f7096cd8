"""Local Fréchet regression: the model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from ....numerics.arrays import Array
from ....numerics.checks import first_few
from ....numerics.kernels import read_kernel
from ....numerics.least_squares import LeastSquares
from ....objects.sample import Sample
from ....objects.tables import numeric_array
from ...data.design import bind
from ...data.formula import bind_formula
from .bandwidth import LeaveOneOut, search
from .results import LocalFrechetResults


class LocalFrechet:
    """Local linear regression for a response that is an object (Petersen and Müller, 2019).

    The fit at x is the Fréchet mean with the weights of a kernel-weighted line through x.

    Parameters
    ----------
    endog : sample of objects
    exog : DataFrame or array
        Any number of numeric predictors. A table is matched to labelled objects by label.
    kernel : {"gaussian", "epanechnikov", "quartic", "rectangular", "gausvar"}
        R's short names work too. Several predictors use the product.
    bandwidth : float, or one for each predictor in order or by name, optional
        In the predictors' units: the Gaussian's standard deviation, or half the window's
        width. By default it is chosen by leave-one-out cross-validation.
    missing : {"raise", "drop"}
        What becomes of a unit with a missing predictor.

    Examples
    --------
    >>> import pyfrechet as pf
    >>> clock = pf.Directions.from_angles([22, 23, 0, 1, 2], period=24)
    >>> fit = pf.LocalFrechet(clock, [0, 1, 2, 3, 4], bandwidth=2).fit()
    >>> fit.predict([2.5, 5]).to_angles(period=24).round(6).tolist()
    [0.5, 3.0]
    """

    def __init__(
        self,
        endog: Sample,
        exog: Any,
        *,
        kernel: str = "gaussian",
        bandwidth: Any = None,
        missing: str = "raise",
    ) -> None:
        self.endog, self.design = bind(endog, exog, missing)
        if not self.design.columns:
            raise ValueError("A local regression needs a predictor that varies; see frechet_mean.")
        LeastSquares(self.design.matrix, self.design.columns)  # refuses collinear predictors
        self.kernel = read_kernel(kernel)
        self.bandwidth = None if bandwidth is None else self._per_predictor(bandwidth, "bandwidth")

    @classmethod
    def from_formula(
        cls,
        formula: str,
        data: Any,
        *,
        endog: Sample | None = None,
        unit: Any = None,
        kernel: str = "gaussian",
        bandwidth: Any = None,
        context: Mapping[str, Any] | None = None,
        **from_long: Any,
    ) -> Self:
        """As :meth:`GlobalFrechet.from_formula`. Each design column is one predictor."""
        bound = bind_formula(formula, data, endog, unit, context, **from_long)
        return cls(*bound, kernel=kernel, bandwidth=bandwidth)

    @property
    def exog_names(self) -> list[str]:
        return self.design.columns

    def _per_predictor(self, given: Any, what: str) -> Array:
        names = self.exog_names
        if isinstance(given, Mapping | pd.Series):
            by_name = {str(key): value for key, value in given.items()}
            if by_name.keys() != set(names):
                raise ValueError(
                    f"{what} must name {first_few(names, 12)}, not {first_few(by_name, 12)}."
                )
            given = [by_name[name] for name in names]
        if isinstance(given, str):
            raise ValueError(f"{what} must be a number; leave it out for cross-validation.")
        values = np.atleast_1d(numeric_array(given, what))
        if (
            values.shape not in ((1,), (len(names),))
            or not ((values > 0) & (values < np.inf)).all()
        ):
            raise ValueError(
                f"{what} must be one positive number, or one each for {first_few(names)}; "
                f"not {given!r}."
            )
        return values * np.ones(len(names))

    def fit(self, *, bandwidth_range: Any = None, n_jobs: int | None = None) -> LocalFrechetResults:
        """Choose the bandwidth, unless it was given. Fits are computed when asked for.

        Parameters
        ----------
        bandwidth_range : (lower, upper), optional
            Where to search; each end has the form of ``bandwidth``.
        n_jobs : int, optional
            Workers for the cross-validation. They do not change its answer.
        """
        if self.bandwidth is not None:
            if bandwidth_range is not None:
                raise ValueError("Give a bandwidth or a bandwidth_range to search, not both.")
            return LocalFrechetResults(self, self.bandwidth)
        limits = None
        if bandwidth_range is not None:
            if np.isscalar(bandwidth_range) or len(bandwidth_range) != 2:
                raise ValueError(
                    f"bandwidth_range must be (lower, upper), not {bandwidth_range!r}."
                )
            limits = np.array([self._per_predictor(x, "bandwidth_range") for x in bandwidth_range])
            if (limits[0] > limits[1]).any():
                raise ValueError(f"bandwidth_range must increase, not {bandwidth_range!r}.")
        loss = LeaveOneOut(self.endog, self.design.matrix, self.kernel)
        found = search(loss, loss.limits() if limits is None else limits, n_jobs)
        return LocalFrechetResults(self, found.bandwidth, found, loss)
