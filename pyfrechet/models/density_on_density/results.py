"""A fitted density-on-density regression."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...inference.errors import UndefinedError
from ...inference.scores import ScoreTest, sign_flip_test
from ...numerics.arrays import Array, Seed, check_choice, row_blocks
from ...numerics.quadrature import trapezoid_weights
from ...objects.distributions import Distributions
from ...objects.matching import check_length, match_rows
from ...objects.readers import Reading
from ...objects.sources import Bins, DensityGrid, Source
from ...objects.tables import as_pandas, numeric_array, refuse_units
from ...report.summary import Summarized
from . import display, uncertainty
from .bands import Curve, band, w_curve, warp_curve
from .penalties import shrink
from .residuals import Residuals
from .solver import Solution
from .warp import Warp, act_by_unit, require_distributions

if TYPE_CHECKING:
    from .model import DensityOnDensity

N_BAND_POINTS = 51


class DensityOnDensityResults(Summarized):
    """What :meth:`DensityOnDensity.fit` returns.

    ``omega`` is always on the outcome's own scale. ``at`` is one row of covariates, such as
    ``{"diagnosis": "AD", "age": 70}``; by default the mean of each column of the design.

    Attributes
    ----------
    n_basis, nobs : int
    penalty : float or "shrink"
        The λ that was given or chosen.
    converged : bool
        Always true: a fit that does not converge raises an error.
    """

    converged = True
    summary = display.summary
    plot = display.plot
    plot_band = display.plot_bands
    plot_fit = display.plot_fit
    plot_residuals = display.plot_residuals

    def __init__(
        self,
        model: DensityOnDensity,
        solution: Solution,
        penalty: float | str,
        clusters: Array | None,
        seed: int,
        n_jobs: int | None,
    ) -> None:
        self.model, self.nobs, self.n_basis = model, len(model.endog), solution.problem.basis.size
        self.penalty = "shrink" if penalty == "shrink" else solution.problem.penalty
        self.cov_type = "sandwich" if clusters is None else "cluster"
        self._solution, self._basis, self._asked = solution, solution.problem.basis, penalty
        self._clusters, self._seed, self._n_jobs = clusters, seed, n_jobs
        self._scales = model.search.outcome.scale, model.search.predictor.scale
        self._params = solution.params
        if penalty == "shrink":
            self._check_replicated()
            self._params = shrink(model.search, solution, clusters)

    # The warp.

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

    # Inference.

    @cached_property
    def _influence(self) -> Array:
        self._check_replicated()
        return uncertainty.influence(self._solution, self._clusters)

    def _check_replicated(self) -> None:
        alone = uncertainty.leverages(self.model.search.design, self._clusters) > 1 - 1e-9
        problem = f"One {'unit' if self._clusters is None else 'cluster'} alone decides a warp"
        try:
            units = alone if self._clusters is None else alone[self._clusters]
            refuse_units(units, self.model.endog.index, f"{problem}, so its error is unknown")
        except ValueError as error:
            raise UndefinedError(*error.args) from None

    def _check_unpenalised(self) -> None:
        if self.penalty:
            raise UndefinedError(
                "A penalised warp is biased, so it has no honest standard error or band. "
                "Refit with penalty=0."
            )

    def cov_params(self) -> pd.DataFrame:
        """The sandwich covariance of ``params``."""
        self._check_unpenalised()
        rows = self._influence @ np.kron(
            self.model.least_squares.to_columns.T, np.eye(self.n_basis)
        )
        return pd.DataFrame(rows.T @ rows, self._index, self._index)

    @property
    def bse(self) -> pd.Series:
        return pd.Series(np.sqrt(np.diag(self.cov_params())), self._index)

    def w_var(self, omega: Any, at: Any = None) -> Array:
        """The sandwich variance of w(ω). It includes the noise of sampled draws."""
        self._check_unpenalised()
        points = numeric_array(omega, "omega")
        gradients = self._curve("w", points.ravel(), self._row(at)).gradients
        rows = np.linalg.qr(self._influence, mode="r") @ gradients.T
        return (rows**2).sum(axis=0).reshape(points.shape)[()]

    def conf_band(
        self,
        kind: str = "warp",
        omega: Any = None,
        alpha: float = 0.05,
        simultaneous: bool = True,
        *,
        at: Any = None,
        against: Any = None,
    ) -> pd.DataFrame:
        """A confidence band for the "warp" or for "w": ``estimate``, ``se``, ``lower``, ``upper``.

        ``omega`` defaults to 51 points across the central 95% of the outcomes' mass. The
        warp's band is increasing and inside the support. With ``against``, a second row of
        covariates, the band is for the curve at ``at`` minus the curve there.
        """
        other = None if against is None else self._row(against)
        return self._band(kind, omega, alpha, simultaneous, self._row(at), other)

    def _grid(self) -> Array:
        return self._scales[0].backward(
            np.linspace(*self.model.search.pooled[[2, -3]], N_BAND_POINTS)
        )

    def _band(
        self, kind: str, omega: Any, alpha: float, simultaneous: bool, row: Array, other: Any = None
    ) -> pd.DataFrame:
        check_choice("kind", kind, ("warp", "w"))
        self._check_unpenalised()
        points = self._grid() if omega is None else numeric_array(omega, "omega").ravel()
        if not len(points):
            raise ValueError("omega holds no points.")
        distinct, positions = np.unique(points, return_inverse=True)
        curve = self._curve(kind, distinct, row)
        if other is not None:
            curve, row = curve.minus(self._curve(kind, distinct, other)), row - other
        design = self.model.search.design
        df = uncertainty.degrees_of_freedom(design, row, self._clusters) if row.any() else 1.0
        index = pd.Index(distinct, name="omega")
        return band(index, curve, self._influence, df, alpha, simultaneous, self._seed).iloc[
            positions
        ]

    def test_identity(self, *, n_resamples: int = 999) -> ScoreTest:
        """Test that every unit's warp is the identity: ``statistic`` and ``pvalue``.

        Between different supports, the identity is the straight line from one to the other.
        """
        self._check_replicated()
        if self.model.rescale == "separate" and self._ranges_from_data:
            raise UndefinedError(
                'Under rescale="separate" the ranges are random, and so is the line between '
                "them. Declare the supports to test the identity."
            )
        rows = uncertainty.identity_scores(self._solution, self._clusters)
        return sign_flip_test(rows.sum(axis=0), rows, n_resamples, self._seed, self._n_jobs)

    @property
    def _ranges_from_data(self) -> bool:
        return bool(np.isinf([self.model.endog.support, self.model.exog.support]).any())

    def wald_test_terms(self, *, n_resamples: int = 999) -> pd.DataFrame:
        """For each term, the test that the warp does not depend on it: that groups agree.

        The statistic is the quadratic form of one Newton step from the fit without the term.
        """
        self._check_unpenalised()
        self._check_replicated()
        design, tests = self.model.design, []
        for columns in design.terms.values():
            scores = uncertainty.term_scores(self._solution, design.matrix, columns, self._clusters)
            tests.append(sign_flip_test(*scores, n_resamples, self._seed, self._n_jobs))
        return pd.DataFrame(tests, pd.Index(list(design.terms), name="term"), ScoreTest._fields)

    # Fits and residuals.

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
        return self._outcomes(self._act(self.model.exog, self.model.search.design).source)

    def _outcomes(self, source: Source) -> Distributions:
        endog = self.model.endog
        reading = Reading(source, endog.index, endog.support, labelled=endog.labelled)
        metric = "wasserstein" if endog.space.flat else "fisher_rao"
        return Distributions._build(
            reading, getattr(source, "levels", endog.levels), metric, endog.name
        )

    @cached_property
    def _residuals(self) -> Residuals:
        return Residuals(self._solution.problem, self._params)

    @cached_property
    def _edges(self) -> Array:
        return self._scales[0].backward(self.model.search.loss.nodes)

    def _over_cells(self, roots: Array) -> pd.DataFrame:
        centres = pd.Index((self._edges[1:] + self._edges[:-1]) / 2, name="omega")
        return pd.DataFrame(roots / np.sqrt(np.diff(self._edges)), self.model.endog.index, centres)

    @property
    def resid(self) -> pd.DataFrame:
        """Each unit's tangent error, carried in parallel to the mean fitted root density."""
        return self._over_cells(self._residuals.transported)

    @property
    def hellinger(self) -> pd.Series:
        """Each outcome's Hellinger distance from its fit; for draws, after equal smoothing."""
        return pd.Series(self._residuals.hellinger, self.model.endog.index, name="hellinger")

    @property
    def fisher_rao(self) -> pd.Series:
        """Each outcome's Fisher–Rao distance from its fit, arccos(1 - H²)."""
        return (2 * np.arcsin(self.hellinger / np.sqrt(2))).rename("fisher_rao")

    @property
    def rsquared(self) -> float:
        """1 - ΣH²(outcome, fit) / ΣH²(outcome, mean outcome). It is negative if the mean is better."""
        if self._residuals.total_variation < 1e-20:
            raise UndefinedError("The outcomes do not vary, so there is no R².")
        return float(1 - (self.hellinger**2).sum() / self._residuals.total_variation)

    def outliers(self, threshold: float = 3.5) -> pd.DataFrame:
        """The units whose distance is over ``threshold`` robust deviations above the median."""
        table = pd.concat([self.hellinger, self.fisher_rao], axis=1)
        gaps = table["fisher_rao"] - table["fisher_rao"].median()
        table["score"] = gaps / max(1.4826 * gaps.abs().median(), 1e-4)
        return table[table["score"] > threshold].sort_values("score", ascending=False)

    def simulate(self, *, rng: Seed = None) -> Distributions:
        """New outcomes for the same predictors: Exp of each fit with a resampled residual.

        They are histograms if the outcomes were, and otherwise densities. Residuals from draws
        include their sampling noise.
        """
        masses, edges = self._residuals.simulate(np.random.default_rng(rng)), self._edges
        if isinstance(self.model.endog.source, Bins):
            return self._outcomes(Bins.of_table(masses, edges))
        grid = np.concatenate([edges[:1], (edges[1:] + edges[:-1]) / 2, edges[-1:]])
        heights = np.pad(masses / np.diff(edges), ((0, 0), (1, 1)), "edge")
        return self._outcomes(
            DensityGrid(heights / (heights @ trapezoid_weights(grid))[:, None], grid)
        )
