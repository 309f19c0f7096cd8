"""A fitted density-on-density regression."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ....inference.scores import ScoreTest, sign_flip_test
from ....numerics.arrays import Array, Seed
from ....numerics.checks import check_choice, first_few
from ....numerics.errors import UndefinedError
from ....numerics.quadrature import trapezoid_weights
from ....objects.distributions import Distributions
from ....objects.sources import Bins, DensityGrid
from ....objects.tables import numeric_array
from ....report.summary import Summarized, label_text
from . import display, uncertainty
from .bands import band
from .fitted import FittedWarp
from .penalties import shrink
from .residuals import Residuals
from .solver import Solution

if TYPE_CHECKING:
    from .model import DensityOnDensity

N_BAND_POINTS = 51


class DensityOnDensityResults(FittedWarp, Summarized):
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
    plot_warps = display.plot_warps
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
        super().__init__(model, solution.problem.basis, solution.params)
        self.penalty = "shrink" if penalty == "shrink" else solution.problem.penalty
        self.cov_type = "sandwich" if clusters is None else "cluster"
        self._solution, self._asked = solution, penalty
        self._clusters, self._seed, self._n_jobs = clusters, seed, n_jobs
        if penalty == "shrink":
            self._check_replicated()
            self._params = shrink(model.search, solution, clusters)

    # Inference.

    @cached_property
    def _influence(self) -> Array:
        self._check_replicated()
        return uncertainty.influence(self._solution, self._clusters)

    def _check_replicated(self) -> None:
        clusters = self._clusters
        alone = uncertainty.leverages(self.model.search.design, clusters) > 1 - 1e-9
        if alone.any():
            units = self.model.endog.index[alone if clusters is None else alone[clusters]]
            raise UndefinedError(
                f"One {'unit' if clusters is None else 'cluster'} alone decides a warp, so its "
                f"error is unknown: unit {first_few(map(label_text, units))}."
            )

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
        """The standard errors of ``params``."""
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
        pooled = self.model.search.pooled
        return self._scales[0].backward(np.linspace(pooled[2], pooled[-3], N_BAND_POINTS))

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
        table = band(index, curve, self._influence, df, alpha, simultaneous, self._seed)
        return table.iloc[positions]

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

    # Residuals.

    @cached_property
    def _residuals(self) -> Residuals:
        return Residuals(self.model.search.loss, self._solution.problem, self._params)

    @cached_property
    def _edges(self) -> Array:
        return self._scales[0].backward(self.model.search.loss.nodes)

    @property
    def resid(self) -> pd.DataFrame:
        """Each unit's tangent error, carried in parallel to the mean fitted root density."""
        centres = pd.Index((self._edges[1:] + self._edges[:-1]) / 2, name="omega")
        heights = self._residuals.transported / np.sqrt(np.diff(self._edges))
        return pd.DataFrame(heights, self.model.endog.index, centres)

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
        """1 - ΣH²(outcome, fit) / ΣH²(outcome, mean outcome); negative if the mean is better."""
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
