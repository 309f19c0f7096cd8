"""The two ways to compute a fit: on coordinates if the space is flat, else from distances.

Coefficients, rows and contrasts here are all in the orthonormal basis of the design.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from ....inference import bands, distance_tests
from ....inference.integrated import IntegratedTests, Test
from ....inference.sandwich import Jackknife, Sandwich, unit_slack
from ....numerics.arrays import Array, row_blocks
from ....numerics.errors import UndefinedError
from ....numerics.least_squares import LeastSquares
from ....objects.sample import Sample, Unbiased
from .covariance import Covariance


class Band(NamedTuple):
    estimate: Array
    se: Array
    lower: Array
    upper: Array


class Linear(NamedTuple):
    coefficients: Array
    residuals: Array


class DistanceRoute:
    def __init__(
        self, endog: Sample, fit: LeastSquares, seed: int, n_resamples: int, n_jobs: int | None
    ) -> None:
        self.endog, self.fit, self.resampling = endog, fit, (n_resamples, seed, n_jobs)

    def points(self, rows: Array) -> Array:
        return self.endog.space.factored_mean(self.endog.points, rows, self.fit.hat)

    def held_out_points(self) -> Array:
        """Each unit's fit from the others."""
        n, slack, means = len(self.endog), unit_slack(self.fit), []
        for rows in row_blocks(n, n):
            weights = self.fit.basis[rows] @ self.fit.hat / slack[rows, None]
            np.fill_diagonal(weights[:, rows], 0)
            means.append(self.endog.space.mean(self.endog.points, weights))
        return np.concatenate(means)

    @cached_property
    def _distances(self) -> Array:
        if len(self.endog) > distance_tests.MAX_UNITS:
            raise UndefinedError(
                f"Permutation tests take at most {distance_tests.MAX_UNITS:,} units. "
                "Test on a subsample."
            )
        return self.endog.space.pairwise(self.endog.points)

    def test(self, nuisance: Array, tested: Array) -> Test:
        basis, root = self.fit.basis, np.sqrt(self.fit.weights)
        return distance_tests.permutation_test(
            self._distances, root, basis @ nuisance.T, basis @ tested.T, *self.resampling
        )


class CoordinateRoute:
    def __init__(self, endog: Sample, fit: LeastSquares, covariance: Covariance, seed: int) -> None:
        self.endog, self.fit, self.covariance, self.seed = endog, fit, covariance, seed
        self.space = endog.flat_space
        self.coefficients = fit.solve(endog.coords)

    def points(self, rows: Array) -> Array:
        return self.space.nearest_points(rows @ self.coefficients)

    def held_out_residuals(self) -> Array:
        return self.residuals / unit_slack(self.fit)[:, None]

    def held_out_points(self) -> Array:
        residuals = self.held_out_residuals()
        return self.space.nearest_points(np.subtract(self.endog.coords, residuals, out=residuals))

    def _residuals(self, coords: Array) -> Array:
        """Residuals that are mere rounding are 0, so that they cannot pass for noise."""
        residuals = self.fit.residuals(coords)
        rounding = 1e-14 * np.abs(coords[0]) + 1e-12 * np.ptp(coords, axis=0)
        residuals[:, bands.standard_errors(residuals) <= rounding * np.sqrt(len(coords))] = 0
        return residuals

    @cached_property
    def residuals(self) -> Array:
        return self._residuals(self.endog.coords)

    @cached_property
    def sandwich(self) -> Sandwich:
        return self.covariance.sandwich(self.fit, self.endog, self.residuals)

    @cached_property
    def resolved(self) -> Array:
        return self.endog.resolved()

    def _linear(self, coords: Array) -> Linear:
        if coords is self.endog.coords:
            return Linear(self.coefficients, self.residuals)
        return Linear(self.fit.solve(coords), self._residuals(coords))

    @cached_property
    def _unbiased(self) -> Unbiased:
        return self.endog.unbiased()

    @cached_property
    def centred(self) -> Linear:
        """The fit that bands are centred on."""
        return self._linear(self._unbiased.coords)

    @cached_property
    def tested(self) -> Unbiased:
        """The coordinates that tests use."""
        uncorrected = self._unbiased.coords is self.endog.coords
        if uncorrected and self._sizes_follow_covariates():
            return self.endog.unbiased(equal_sizes=True)
        return self._unbiased

    def _sizes_follow_covariates(self) -> bool:
        sizes, (k, n) = self.endog.n_draws, self.fit.hat.shape
        if sizes is None or np.ptp(sizes) == 0 or not 1 < k < n:
            return False
        rarity = 1 / sizes - self.fit.weights @ (1 / sizes)
        explained = np.sum((self.fit.hat @ rarity) ** 2) / (self.fit.weights @ rarity**2)
        return bool(special.betainc((k - 1) / 2, (n - k) / 2, min(explained, 1)) > 0.95)

    @cached_property
    def _tests(self) -> IntegratedTests:
        fit = self.centred if self.tested is self._unbiased else self._linear(self.tested.coords)
        return IntegratedTests(self.sandwich, *fit, self.endog.coord_weights * self.resolved)

    def test(self, nuisance: Array, tested: Array) -> Test:
        return self._tests.test(tested)

    @cached_property
    def _unseen_jumps(self) -> Array:
        """Where most units sit on an atom, the few that leave it show too little variance.

        Bands there allow for two more units with a typical residual.
        """
        spread = bands.standard_errors(self.residuals)[self.resolved] / np.sqrt(len(self.endog))
        typical = np.median(spread[spread > 0]) if spread.any() else 0.0
        return np.sqrt(2) * typical * self.endog.atoms()

    def design_effect(self) -> float:
        """How much the units' dependence adds to the variance of their mean."""
        if self.covariance.kind not in ("cluster", "CR1", "HAC") or not self.residuals.any():
            return 1.0
        mean, weights = np.eye(len(self.fit.hat))[0], self.endog.coord_weights
        se = self.standard_errors(mean, self.residuals) / self.sandwich.reference(mean).scale
        return max(1.0, se**2 @ weights / (self.fit.weights**2 @ self.residuals**2 @ weights))

    def standard_errors(self, contrast: Array, residuals: Array) -> Array:
        return np.sqrt(self.sandwich.variances(contrast, residuals))

    def band(
        self, contrast: Array, alpha: float, simultaneous: bool, features: Array | None = None
    ) -> Band:
        """For a contrast at the resolved coordinates, or for the ``features`` (m by f) of it."""

        def view(curves: Array) -> Array:
            return curves[..., self.resolved] if features is None else curves @ features

        rows = self.sandwich.rows(contrast, view(self.centred.residuals))
        reference = self.sandwich.reference(contrast)
        critical = bands.critical_value(rows, reference.df, alpha, simultaneous, self.seed)
        se = bands.standard_errors(rows)
        below = above = critical / reference.scale
        if simultaneous and isinstance(self.sandwich, Jackknife):
            below, above = bands.skewed_multiples(rows, below)
        if features is None:
            loads = (contrast @ self.fit.hat) ** 2
            se = np.hypot(se, view(self._unseen_jumps) * np.sqrt(loads @ loads / loads.sum()))
        below, above = below * se, above * se
        se = self.standard_errors(contrast, view(self.residuals))
        estimate, centre = (
            view(contrast @ x) for x in (self.coefficients, self.centred.coefficients)
        )
        lower, upper = np.minimum(centre - below, estimate), np.maximum(centre + above, estimate)
        return Band(estimate, se, lower, upper)
