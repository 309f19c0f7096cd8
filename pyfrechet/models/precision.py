"""Keeping unequal numbers of draws from passing for an effect."""

import numpy as np
from scipy import special

from ..numerics.least_squares import LeastSquares
from ..objects.sample import Sample, Unbiased


def comparable(endog: Sample, fit: LeastSquares, unbiased: Unbiased) -> Unbiased:
    """Coordinates to test on. A bias that cannot be removed is made the same in every unit."""
    if unbiased.coords is endog.coords and _sizes_follow_covariates(endog, fit):
        return endog.unbiased(equal_sizes=True)
    return unbiased


def _sizes_follow_covariates(endog: Sample, fit: LeastSquares) -> bool:
    """By the F test, at 5%, of one over the number of draws, to which a bias is tied."""
    sizes, (k, n) = endog.n_draws, fit.hat.shape
    if sizes is None or np.ptp(sizes) == 0 or not 1 < k < n:
        return False
    rarity = 1 / sizes - fit.weights @ (1 / sizes)
    explained = np.sum((fit.hat @ rarity) ** 2) / (fit.weights @ rarity**2)
    return bool(special.betainc((k - 1) / 2, (n - k) / 2, min(explained, 1)) > 0.95)
