"""Keeping unequal numbers of draws from passing for an effect."""

import numpy as np
from scipy import special

from ..numerics.least_squares import LeastSquares
from ..objects.sample import Sample, Unbiased


def comparable(endog: Sample, fit: LeastSquares, unbiased: Unbiased) -> Unbiased:
    """Coordinates for tests and bands. A bias that remains is made the same in every unit."""
    if unbiased.size_free or not sizes_follow_covariates(endog, fit):
        return unbiased
    equal = endog.unbiased(equal_sizes=True)
    # Subsamples have more bias than whole units, so only the differences between units use them.
    return equal._replace(coords=equal.coords + fit.weights @ (unbiased.coords - equal.coords))


def sizes_follow_covariates(objects: Sample, fit: LeastSquares) -> bool:
    """Whether one over the number of draws, to which a bias is tied, has an effect at 5%.

    The covariates are tested together, and each by itself so that many cannot hide one.
    """
    sizes, (k, n) = objects.effective_sizes, fit.hat.shape
    if sizes is None or np.ptp(sizes) <= 1e-9 * sizes[0] or not 1 < k < n:
        return False
    rarity = 1 / sizes - fit.weights @ (1 / sizes)
    effects, total = fit.hat @ rarity, fit.weights @ rarity**2
    slopes = fit.to_columns[1:]
    own = (slopes @ effects) ** 2 / np.sum(slopes**2, axis=1)
    explained = np.append(effects @ effects, own)
    shares = explained / (explained + max(total - explained[0], 1e-12 * total))
    df = np.append(k - 1, np.ones(k - 1))
    return bool((special.betainc(df / 2, (n - k) / 2, shares) > 0.95).any())
