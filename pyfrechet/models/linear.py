"""Least squares at each coordinate of a flat space, with every correction of its inference."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..inference.bands import skewed_multiples, standard_errors
from ..inference.dependence import Independent
from ..inference.estimate import Estimate, Reference
from ..inference.least_squares import sandwich
from ..inference.sandwich import Choosing, PieceSandwich, Sandwich, unit_slack
from ..inference.tests import TestResult, integrated_test, leading_scores
from ..numerics.arrays import Array
from ..numerics.least_squares import LeastSquares
from ..objects.sample import Objects, Unbiased
from ..spaces.euclidean import Euclidean
from .coefficients import Coefficients
from .data.model_data import ModelData
from .hypotheses import Hypothesis
from .precision import comparable


class Solved(NamedTuple):
    coefficients: Array
    residuals: Array


class _NamingCauses(Choosing):
    """Says by its label which unit or cluster leaves an error undefined."""

    def __init__(self, errors: Sandwich, data: ModelData) -> None:
        super().__init__(errors.hat, errors.dependence, errors.df)
        self._errors, self._data = errors, data

    def _choose(self, contrasts: Array) -> Sandwich:
        with self._data.naming_sole_support("Some standard errors are"):
            return self._errors.choose(contrasts)


class LinearCoefficients(Coefficients):
    """The coefficients of a sample's coordinates, before any projection."""

    def __init__(self, data: ModelData, fit: LeastSquares) -> None:
        super().__init__(data, fit)
        self.endog = data.endog
        self._values = fit.solve(self.endog.coords)

    @property
    def values(self) -> Array:
        return self._values

    def _residuals(self, coords: Array) -> Array:
        """Residuals that are mere rounding are 0, so that they cannot pass for noise."""
        residuals = self.fit.residuals(coords)
        rounding = 1e-14 * np.abs(coords[0]) + 1e-12 * np.ptp(coords, axis=0)
        residuals[:, standard_errors(residuals) <= rounding * np.sqrt(len(coords))] = 0
        return residuals

    @cached_property
    def residuals(self) -> Array:
        return self._residuals(self.endog.coords)

    def held_out_residuals(self) -> Array:
        """Each unit's residual from the fit to all the others."""
        return self.residuals / unit_slack(self.fit)[:, None]

    @cached_property
    def sandwich(self) -> Sandwich:
        dependence = self.data.dependence
        working = dependence.working_model(self.residuals, self.endog.coord_weights, self.fit.basis)
        return _NamingCauses(sandwich(self.fit, dependence, working), self.data)

    def rows(self, contrast: Array) -> Array:
        return self.sandwich.rows(contrast, self.residuals)

    def reference(self, contrast: Array) -> Reference:
        return self.sandwich.reference(contrast)

    def design_effect(self) -> float:
        """How much the units' dependence adds to the variance of their mean."""
        if isinstance(self.data.dependence, Independent) or not self.residuals.any():
            return 1.0
        mean, weights = np.eye(len(self.fit.hat))[0], self.endog.coord_weights
        se = standard_errors(self.rows(mean)) / self.reference(mean).scale
        return max(1.0, se**2 @ weights / (self.fit.weights**2 @ self.residuals**2 @ weights))

    # What sampling within units leaves to correct

    @cached_property
    def resolved(self) -> Array:
        return self.endog.resolved()

    def _solved(self, coords: Array) -> Solved:
        if coords is self.endog.coords:
            return Solved(self.values, self.residuals)
        return Solved(self.fit.solve(coords), self._residuals(coords))

    @cached_property
    def tested(self) -> Unbiased:
        """The coordinates that tests and bands use."""
        return comparable(self.endog, self.fit, self.endog.unbiased())

    @cached_property
    def _centred(self) -> Solved:
        """Their fit, on which bands are centred."""
        return self._solved(self.tested.coords)

    @cached_property
    def _atom_noise(self) -> Array:
        """Where most units sit on an atom, the few that leave it show too little variance.

        Bands there allow for two more units with a typical residual, as Agresti and Coull's
        interval for a proportion does.
        """
        spread = standard_errors(self.residuals)[self.resolved] / np.sqrt(len(self.endog))
        typical = np.median(spread[spread > 0]) if spread.any() else 0.0
        return np.sqrt(2) * typical * self.endog.atoms()

    def _of_features(self, features: Array, own: dict[int, Array]) -> "LinearCoefficients":
        """The same fit to some weighted sums of coordinates, with ``own`` values for some."""
        plain, tested = self.endog.coords @ features, self.tested.coords @ features
        for column, values in own.items():
            plain[:, column] = tested[:, column] = values
        sums = Objects(plain, Euclidean(plain.shape[1:]))
        fit = LinearCoefficients(self.data.about(sums, self.data.design), self.fit)
        fit.sandwich, fit.tested = self.sandwich, Unbiased(tested)
        return fit

    # Bands and tests

    def estimate(self, contrast: Array, features: Array | None = None) -> Estimate:
        """Without ``features``, at the resolved coordinates."""
        if features is not None and (own := self.endog.own_values(features)):
            return self._of_features(features, own).estimate(contrast, np.eye(features.shape[1]))

        def view(curves: Array) -> Array:
            return curves[..., self.resolved] if features is None else curves @ features

        loads = (contrast @ self.fit.hat) ** 2
        typical_load = np.sqrt(loads @ loads / loads.sum())
        return Estimate(
            view(contrast @ self.values),
            self.sandwich.rows(contrast, view(self._centred.residuals)),
            self.reference(contrast),
            centre=view(contrast @ self._centred.coefficients),
            se=standard_errors(self.sandwich.rows(contrast, view(self.residuals))),
            extra_se=view(self._atom_noise) * typical_load if features is None else 0.0,
            refine=skewed_multiples
            if isinstance(self.sandwich.choose(contrast), PieceSandwich)
            else None,
        )

    @cached_property
    def _test_inputs(self) -> tuple[Solved, Array, Array]:
        fit = self._centred
        weights = self.endog.coord_weights * self.resolved
        return fit, weights, leading_scores(fit.residuals * np.sqrt(weights))

    def _test(self, hypothesis: Hypothesis) -> TestResult:
        contrasts = hypothesis.tested
        rows = self.sandwich.choose(contrasts).rows
        fit, weights, leading = self._test_inputs
        gaps = contrasts @ fit.coefficients - hypothesis.targets
        variances = sum(standard_errors(rows(c, fit.residuals)) ** 2 for c in contrasts)
        return integrated_test(
            np.sum(gaps**2 @ weights),
            float(variances @ weights),
            np.hstack([rows(c, leading) for c in contrasts]),
            self.reference(contrasts),
            len(contrasts),
        )
