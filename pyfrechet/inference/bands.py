"""Critical values for pointwise and simultaneous bands, from influence values."""

import numpy as np
from scipy import special

from ..numerics.arrays import Array, Seed, check_fraction

N_MULTIPLIERS = 4000


def standard_errors(rows: Array) -> Array:
    """From influence ``rows``, whose cross-product is the covariance of the estimates."""
    return np.sqrt(np.einsum("ij,ij->j", rows, rows))


def critical_value(
    rows: Array, df: float | Array, alpha: float, simultaneous: bool, rng: Seed
) -> Array:
    """The multiple of the standard error that gives a two-sided 1 - alpha band.

    A simultaneous band is the pointwise t band at the level at which a Gaussian process
    with the same correlation stays inside everywhere. Columns that do not vary are skipped.
    """
    check_fraction("alpha", alpha)
    tail = alpha / 2
    if simultaneous:
        tail = min(tail, special.ndtr(-_gaussian_maximum(rows, alpha, rng)))
    return -special.stdtrit(df, tail)


def _gaussian_maximum(rows: Array, alpha: float, rng: Seed) -> float:
    se = standard_errors(rows)
    if np.count_nonzero(se) < 2:
        return 0.0
    scaled = rows[:, se > 0] / se[se > 0]
    # The symmetric root is unique, so the draws do not depend on the order of the units.
    if len(scaled) < scaled.shape[1]:
        values, vectors = np.linalg.eigh(scaled @ scaled.T)
        keep = values > 1e-9 * values[-1]
        axes = scaled.T @ vectors[:, keep] / np.sqrt(values[keep])
    else:
        values, vectors = np.linalg.eigh(scaled.T @ scaled)
        keep = values > 1e-9 * values[-1]
        axes = vectors[:, keep]
    root = (axes * np.sqrt(values[keep])) @ axes.T
    draws = max(N_MULTIPLIERS, int(20 / alpha))
    noise = np.random.default_rng(rng).standard_normal((draws, len(root)))
    return float(np.quantile(np.abs(noise @ root).max(axis=1), 1 - alpha))
