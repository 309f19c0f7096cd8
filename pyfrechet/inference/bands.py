"""Critical values for pointwise and simultaneous bands, from influence values."""

from functools import lru_cache, partial

import numpy as np
from scipy import special

from ..numerics.arrays import BLOCK_SIZE, Array
from ..numerics.checks import check_fraction
from .resampling import bootstrap_counts, canonical_order, resample

# With this many paths, the level of a 95% band has a standard error of 0.3%.
N_MULTIPLIERS = 4000


def standard_errors(rows: Array) -> Array:
    """From influence ``rows``, whose cross-product is the covariance of the estimates."""
    return np.sqrt(np.einsum("ij,ij->j", rows, rows))


def critical_value(rows: Array, df: float, alpha: float, simultaneous: bool, seed: int) -> float:
    """The multiple of the standard error that gives a two-sided 1 - alpha band.

    A simultaneous band is the pointwise t band at the level at which a Gaussian process
    with the same correlation stays inside everywhere. Columns that do not vary are skipped.
    """
    check_fraction("alpha", alpha)
    tail = alpha / 2
    if simultaneous:
        tail = min(tail, special.ndtr(-_gaussian_maximum(rows, alpha, seed)))
    return float(-special.stdtrit(df, tail))


def skewed_multiples(rows: Array, critical: float, alpha: float, seed: int) -> tuple[Array, Array]:
    """The multiples of the standard error below and above the estimate, from independent rows.

    A skewed estimate and its standard error are small together, so the band must reach
    further on the side of the long tail. It gains half the Cornish–Fisher term of a t
    statistic there; the skewness is too noisy to narrow the other side by.
    """
    se = standard_errors(rows)
    scaled = rows / np.where(se > 0, se, 1.0)
    shift = np.einsum("ij,ij,ij->j", scaled, scaled, scaled) * (2 * critical**2 + 1) / 12
    shift = critical * np.tanh(shift / critical)
    return critical - np.minimum(shift, 0), critical + np.maximum(shift, 0)


def bootstrap_multiples(
    rows: Array, critical: float, alpha: float, seed: int
) -> tuple[float, float]:
    """The same from the largest |t| of resampled rows, which are independent and centred.

    Unlike a Gaussian process, this allows for the noise in the estimated correlation. Where one
    row dominates, resamples without it have next to no variance; hence the ceiling.
    """
    rows = rows[:, rows.any(axis=0)]
    if not rows.size:
        return critical, critical
    rows = rows[canonical_order(np.vecdot(rows, rows))] / standard_errors(rows)
    batch = max(1, min(250, BLOCK_SIZE // len(rows)))
    maxima = resample(partial(_largest_t, rows), max(999, int(20 / alpha)), seed, 1, batch)
    multiple = float(np.clip(np.quantile(maxima, 1 - alpha), critical, 1.5 * critical))
    return multiple, multiple


def _largest_t(rows: Array, generator: np.random.Generator, count: int) -> Array:
    n = len(rows)
    repeats = bootstrap_counts(generator, count, n)
    sums = repeats @ rows
    variances = (repeats @ rows**2 - sums**2 / n) * n / (n - 1)
    return (np.abs(sums) / np.sqrt(variances.clip(1e-12))).max(axis=1)


def _gaussian_maximum(rows: Array, alpha: float, seed: int) -> float:
    se = standard_errors(rows)
    if np.count_nonzero(se) < 2:
        return 0.0
    scaled = rows[:, se > 0] / se[se > 0]
    wide = len(scaled) < scaled.shape[1]
    values, vectors = np.linalg.eigh(scaled @ scaled.T if wide else scaled.T @ scaled)
    keep = values > 1e-9 * values[-1]
    roots = np.sqrt(values[keep])
    axes = scaled.T @ vectors[:, keep] / roots if wide else vectors[:, keep]
    noise = _noise(seed, max(N_MULTIPLIERS, int(20 / alpha)), len(axes))
    # The symmetric root is unique, so the draws do not depend on the order of the units.
    paths = np.linalg.multi_dot([noise, axes * roots, axes.T])
    return float(np.quantile(np.abs(paths, out=paths).max(axis=1), 1 - alpha))


@lru_cache(maxsize=1)
def _noise(seed: int, draws: int, size: int) -> Array:
    """A result's bands all use the same draws."""
    return np.random.default_rng(seed).standard_normal((draws, size))
