"""An estimate with its influence rows, from which every band is built."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from ..numerics.arrays import Array
from .bands import critical_value, standard_errors

SMALLEST_PVALUE = float(np.finfo(float).tiny)

# From influence rows, a Gaussian critical value, alpha and a seed: the multiples below and above.
Refinement = Callable[[Array, float, float, int], tuple[Array | float, Array | float]]


class Reference(NamedTuple):
    """An estimate over its standard error is referred to t(df) / scale."""

    df: float
    scale: float = 1.0

    def pvalues(self, tvalues: Array) -> Array:
        tails = special.stdtr(self.df, -np.abs(tvalues) * self.scale)
        return np.maximum(2 * tails, SMALLEST_PVALUE)


class Band(NamedTuple):
    estimate: Array
    se: Array
    lower: Array
    upper: Array


@dataclass(frozen=True, eq=False)
class Estimate:
    """Some numbers, such as a curve, and what is known of their error.

    Attributes
    ----------
    value : (m,) array
    rows : (r, m) array
        Their cross-product is the covariance of the centre.
    reference : Reference
    centre : (m,) array, optional
        A less biased estimate than ``value``, on which bands are centred.
    se : (m,) array, optional
        The standard errors of ``value``, if they are not the centre's.
    extra_se : float or (m,) array
        An error that the rows do not show, and that bands allow for.
    refine : function, optional
        Improves on the Gaussian critical value of a simultaneous band.
    tighten : function, optional
        Moves a band's two edges to where the truth can lie.
    """

    value: Array
    rows: Array
    reference: Reference
    centre: Array | None = None
    se: Array | None = None
    extra_se: Array | float = 0.0
    refine: Refinement | None = None
    tighten: Callable[[Array], Array] | None = None

    def map(self, value: Array, jacobian: Array) -> "Estimate":
        """The delta method, for a function with this ``value`` and one row of slopes for each."""
        return Estimate(value, self.rows @ jacobian.T, self.reference, refine=self.refine)

    def band(self, alpha: float, simultaneous: bool, seed: int = 0) -> Band:
        """It holds all the numbers at once at rate 1 - alpha, or each, and always ``value``."""
        df, scale = self.reference
        critical = critical_value(self.rows, df, alpha, simultaneous, seed) / scale
        below: Array | float = critical
        above: Array | float = critical
        if simultaneous and self.refine is not None:
            below, above = self.refine(self.rows, critical, alpha, seed)
        se = standard_errors(self.rows)
        spread = np.hypot(se, self.extra_se)
        centre = self.value if self.centre is None else self.centre
        edges = np.array([centre - below * spread, centre + above * spread])
        lower, upper = edges if self.tighten is None else self.tighten(edges)
        se = se if self.se is None else self.se
        return Band(self.value, se, np.minimum(lower, self.value), np.maximum(upper, self.value))
