"""The estimate that a local fit's band is built on.

A bandwidth that predicts well leaves a bias as large as the noise. So a band is centred on
the local quadratic fit of the same bandwidth and has that fit's standard error: the robust
bias correction of Calonico, Cattaneo and Farrell.
"""

import numpy as np

from ....inference.dependence import Dependence, Working
from ....inference.estimate import Estimate
from ....inference.least_squares import sandwich
from ....inference.sandwich import PieceSandwich, Sandwich
from ....numerics.arrays import Array
from ....numerics.errors import UndefinedError
from ....numerics.local_linear import kernel_weights
from ....numerics.symmetric import pack
from .smoother import Smoother


class _Window:
    """A quadratic's weighted least squares; ``intercept`` is its contrast at the centre."""

    def __init__(self, gaps: Array, kernel: Array, weights: Array) -> None:
        gaps = gaps / np.maximum(np.abs(gaps).max(axis=0), 1e-300)
        design = np.column_stack([np.ones(len(gaps)), gaps, pack(gaps[:, :, None] * gaps[:, None])])
        root = np.sqrt(kernel * weights)
        left, singular, right = np.linalg.svd(design * root[:, None], full_matrices=False)
        kept = singular > 1e-10 * singular[0]
        self.weights, self.leverage = weights, np.sum(left[:, kept] ** 2, axis=1)
        self.basis, self.hat = left[:, kept] / root[:, None], left[:, kept].T * root
        self.intercept = right[kept, 0] / singular[kept]
        self.determined = right[kept, 0] @ right[kept, 0] > 1 - 1e-8

    def residual_shares(self) -> Array:
        """Each residual's variance over its error's, in the working model."""
        fitted = np.sum(self.basis @ (self.hat / self.weights @ self.hat.T) * self.basis, axis=1)
        return 1 - 2 * self.leverage + fitted * self.weights


def quadratic_estimate(
    smoother: Smoother, target: Array, values: Array, dependence: Dependence, correlation: Working
) -> Estimate | None:
    """The local quadratic fit of ``values``; None if the window holds too few units."""
    kernel = kernel_weights(smoother.sources, target[None], smoother.kernel)[0]
    near = np.flatnonzero(kernel > 1e-12 * np.abs(kernel).max())
    if len(near) < 2:
        return None
    fit = _Window(smoother.sources[near] - target, kernel[near], smoother.masses[near])
    loads, shares = fit.intercept @ fit.hat, fit.residual_shares()
    if not fit.determined or shares[np.abs(loads) > 1e-6].min() < 1e-12:
        return None
    residuals = values[near] - values[near[0]]
    value = values[near[0]] + loads @ residuals
    residuals -= fit.basis @ (fit.hat @ residuals)
    errors: Sandwich
    if dependence.cov_type == "HC2":
        errors = PieceSandwich(fit.hat / np.sqrt(shares.clip(1e-12)), dependence.take(near), fit, 0)
    else:
        try:
            errors = sandwich(fit, dependence.take(near), correlation).choose(fit.intercept)
        except UndefinedError:
            return None
    return Estimate(value, errors.rows(fit.intercept, residuals), errors.reference(fit.intercept))
