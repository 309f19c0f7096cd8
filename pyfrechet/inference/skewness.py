"""Estimates that rest on few units, when the errors are skewed.

Few units seldom show a long tail. When they miss it, the estimate is off and its sandwich
variance is small, both at once. The tail is then to be seen only in the other units.
"""

from typing import NamedTuple

import numpy as np

from ..numerics.arrays import Array, row_blocks
from .estimate import Reference
from .sandwich import Projection

# Cochran's rule: the mean of n units is normal enough if their squared skewness is below n / 25.
_HARMLESS = 1 / 25
# The squared skewness at which the pooled variance counts as much as the sandwich. Set by
# simulation, so that 5% tests of 10 units against 190 hold for exponential and lognormal errors.
_EQUAL_TRUST = 2.5


class ErrorShape(NamedTuple):
    """At each coordinate, pooled over all units, whose errors are scaled by their weights.

    A coordinate with two values has ``low`` and ``low + step``. Any other has a step of 0.
    """

    variance: Array
    skewness: Array
    low: Array
    step: Array

    @classmethod
    def of(cls, fit: Projection, coords: Array, residuals: Array) -> "ErrorShape":
        (k, n), low, high = fit.hat.shape, coords.min(axis=0), coords.max(axis=0)
        spans, root = np.where(high > low, high - low, 1.0), np.sqrt(fit.weights)[:, None]
        squares, cubes, two_valued = np.zeros(len(low)), np.zeros(len(low)), np.ones(len(low), bool)
        for rows in row_blocks(n, len(low)):
            errors = residuals[rows] / spans * root[rows]
            squares += np.einsum("ij,ij->j", errors, errors)
            cubes += np.einsum("ij,ij->j", errors * errors, errors)
            if two_valued.any():
                two_valued &= ((coords[rows] == low) | (coords[rows] == high)).all(axis=0)
        skewness = cubes * np.sqrt(n) / np.where(squares > 0, squares, 1.0) ** 1.5
        variance, constant = squares * spans**2 / (n - k), low == high
        # An edge that no network has is one that some network might have had.
        if (binary := two_valued & ~constant).any():
            usual = np.median(low[binary]), np.median(high[binary])
            unseen = constant & np.isin(low, usual)
            low[unseen], high[unseen] = usual
        return cls(variance, skewness, low, np.where(two_valued, high - low, 0.0))

    def trust(self, loads: Array) -> Array:
        """The pooled variance's weight, for the estimates ``loads @ errors``.

        An estimate's squared skewness is the relative variance that its own error lends to its
        sandwich. So it says how much of a gap between the two variances is mere noise. With two
        values, all of it is: equal means then have equal variances.
        """
        squares = np.sum(loads**2, axis=0)
        lopsided = len(loads) * np.sum((loads @ squares) ** 2) / squares.sum() ** 3
        excess = np.maximum(lopsided * self.skewness**2 - _HARMLESS, 0)
        return np.where(self.step > 0, np.sign(excess), excess / (excess + _EQUAL_TRUST))

    def shortfall(self, loads: Array, variance: Array) -> Array:
        """What to add to the summed sandwich ``variance`` of these estimates, where positive."""
        return self.trust(loads) * (self.variance * np.sum(loads**2) - variance)

    def adjusted(self, reference: Reference, loads: Array, se: Array) -> Reference:
        """For one estimate, with the standard errors ``se``."""
        variance = (se / reference.scale) ** 2
        added = np.maximum(self.shortfall(loads, variance), 0) / np.where(se > 0, variance, np.inf)
        return Reference(reference.df, reference.scale / np.sqrt(1 + added))

    def design_effect(self, loads: Array, se: Array) -> float:
        """How much dependence adds to one estimate's variance, on average over the coordinates."""
        noisy = self.variance > 0
        ratios = se[noisy] ** 2 / (self.variance[noisy] * np.sum(loads**2))
        return max(float(ratios.mean()), 1.0) if noisy.any() else 1.0

    def score_margins(self, loads: Array, variance: Array, design_effect: float, z: float) -> Array:
        """How far below and above an estimate the truth may lie, at ``z`` standard errors.

        The standard error is that which the estimate would have if the truth were there: a
        skewed estimate's ``variance`` grows with its mean, by its third moment over its second.
        """
        slope = self.skewness * np.sqrt(self.variance) * np.sum(loads**3) / np.sum(loads**2)
        half = z**2 * design_effect * np.array([-slope, slope]) / 2
        return half + np.sqrt(half**2 + z**2 * variance)

    def binary_margins(self, loads: Array, coords: Array, design_effect: float, z: float) -> Array:
        """The same for ``loads @ coords`` at two-valued coordinates, even if no unit varies.

        The units of either sign give a weighted proportion. Their Wilson intervals are combined
        as Newcombe (1998) does for a difference.
        """
        squares = np.zeros((2, len(self.step)))
        for sign in 1, -1:
            weights = np.maximum(sign * loads, 0)
            if not (total := weights.sum()):
                continue
            share = (weights @ coords / total - self.low) / np.where(self.step, self.step, np.inf)
            share, pull = share.clip(0, 1), z**2 * design_effect * (weights @ weights) / total**2
            shift = sign * pull * (0.5 - share)
            half = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
            squares += (total * np.array([half - shift, half + shift]) / (1 + pull)) ** 2
        return self.step * np.sqrt(squares)
