"""A warp with known coefficients: its values and its predictions."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ....numerics.arrays import Array, row_blocks
from ....objects.distributions import Distributions, require_distributions
from ....objects.matching import check_length, match_rows
from ....objects.readers import Reading
from ....objects.sources import Source
from ....objects.tables import as_pandas, numeric_array
from .bands import Curve, w_curve, warp_curve
from .basis import Basis
from .warp import Warp, act_by_unit

if TYPE_CHECKING:
    from .model import DensityOnDensity


class FittedWarp:
    """The part of a result that needs only the coefficients."""

    def __init__(self, model: DensityOnDensity, basis: Basis, params: Array) -> None:
        self.model, self.nobs, self.n_basis = model, len(model.endog), basis.size
        self._basis, self._params = basis, params
        self._scales = model.search.outcome.scale, model.search.predictor.scale

    def _row(self, at: Any) -> Array:
        if at is None:
            return np.eye(len(self._params))[0]
        if len(rows := self._rows(at)) != 1:
            raise ValueError(f"at must hold one row of covariates, not {len(rows)}.")
        return rows[0]

    def _rows(self, at: Any) -> Array:
        if not self.model.design.columns:
            raise ValueError("This model has no covariates, so at= has nothing to pick.")
        return self.model.least_squares.rows(self.model.design.new_rows(at)[0])

    def _warps(self, rows: Array) -> list[Warp]:
        supports, warps = (self.model.endog.support, self.model.exog.support), []
        for block in row_blocks(len(rows), 1024):
            curves = self._basis.curves(rows[block] @ self._params)
            for k in range(len(curves.values)):
                curve = curves.take(slice(k, k + 1))
                warps.append(Warp.between(self._scales[0], curve, self._scales[1], supports))
        return warps

    def get_warp(self, at: Any = None) -> Warp:
        """The fitted warp as an object that can be inverted, composed and applied."""
        return self._warps(self._row(at)[None])[0]

    def warp(self, omega: Any, at: Any = None) -> Array:
        """β(ω): the predictor's value that corresponds to the outcome's value ω."""
        return self.get_warp(at)(omega)

    def transport(self, x: Any, at: Any = None) -> Array:
        """The inverse warp, which moves the predictor's values to the outcome's."""
        return self.get_warp(at).inverse()(x)

    def _curve(self, kind: str, omega: Array, row: Array) -> Curve:
        make = warp_curve if kind == "warp" else w_curve
        return make(self._basis, self._scales, row, self._params, self._warps(row[None])[0], omega)

    def w(self, omega: Any, at: Any = None) -> Array:
        """w(ω) = β″(ω)/β′(ω)."""
        points = numeric_array(omega, "omega")
        return self._curve("w", points.ravel(), self._row(at)).values.reshape(points.shape)[()]

    @cached_property
    def _index(self) -> pd.Index:
        functions, columns = pd.RangeIndex(self.n_basis, name="basis"), self.model.design.columns
        if not columns:
            return functions
        return pd.MultiIndex.from_product(
            [["Intercept", *columns], functions], names=["term", "basis"]
        )

    @property
    def params(self) -> pd.Series:
        """The coefficients of w on the working scale; with covariates, for each column."""
        return pd.Series((self.model.least_squares.to_columns @ self._params).ravel(), self._index)

    def predict(self, exog: Distributions | None = None, at: Any = None) -> Distributions:
        """The predicted outcomes f ⊙ β, held in the same form as the predictors ``exog``.

        With covariates, ``at`` holds one row for all units, or a row for each.
        """
        if exog is None and at is None:
            return self.fittedvalues
        exog = self.model.exog if exog is None else exog
        require_distributions(exog, "exog")
        if at is None and self.model.design.columns:
            raise ValueError("The warp depends on covariates. Give the new units' values in at=.")
        if isinstance(at := as_pandas(at), pd.DataFrame) and len(at) > 1:
            at = at.iloc[match_rows(exog, at, "at")]
        rows = self._row(None)[None] if at is None else self._rows(at)
        if len(rows) != 1:
            check_length(exog, len(rows), "at")
        return self._act(exog, rows)

    def _act(self, exog: Distributions, rows: Array) -> Distributions:
        distinct, codes = np.unique(rows, axis=0, return_inverse=True)
        codes = np.broadcast_to(codes.ravel(), len(exog))
        units = np.split(np.argsort(codes), np.cumsum(np.bincount(codes))[:-1])
        warps = list(zip(self._warps(distinct), units))
        return act_by_unit(exog, warps, self.model.endog.name, self.model.endog.source)

    @cached_property
    def fittedvalues(self) -> Distributions:
        """Each unit's predictor under its own warp."""
        return self._outcomes(self._act(self.model.exog, self.model.search.design).source)

    def _outcomes(self, source: Source) -> Distributions:
        endog = self.model.endog
        reading = Reading(source, endog.index, endog.support, labelled=endog.labelled)
        metric = "wasserstein" if endog.space.flat else "fisher_rao"
        return Distributions.of_reading(
            reading, getattr(source, "levels", endog.levels), metric, endog.name
        )
