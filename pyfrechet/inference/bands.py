"""Critical values for pointwise and simultaneous bands, from influence values."""

from functools import lru_cache

import numpy as np
from scipy import special

from ..numerics.arrays import Array, Seed
from ..numerics.checks import check_fraction
from .resampling import fixed_seed

N_MULTIPLIERS = 4000
# Each band passes over every unit.
MAX_ROWS_BY_UNITS = 30_000_000


def check_band_work(n_rows: int, n_units: int) -> None:
    if n_rows * n_units > MAX_ROWS_BY_UNITS:
        raise ValueError(
            f"Bands for {n_rows:,} rows from {n_units:,} units are too much work. "
            f"Ask for at most {MAX_ROWS_BY_UNITS // n_units:,} rows, or use predict()."
        )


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


def skewed_multiples(rows: Array, critical: float | Array) -> tuple[Array, Array]:
    """The multiples of the standard error below and above the estimate, for independent rows.

    A skewed estimate and its standard error are small together, so the band must reach
    further on the side of the long tail. It gains half the Cornish–Fisher term of a t
    statistic there; the skewness is too noisy to narrow the other side by.
    """
    se = standard_errors(rows)
    scaled = rows / np.where(se > 0, se, 1.0)
    shift = np.einsum("ij,ij,ij->j", scaled, scaled, scaled) * (2 * critical**2 + 1) / 12
    shift = critical * np.tanh(shift / critical)
    return critical - np.minimum(shift, 0), critical + np.maximum(shift, 0)


def _gaussian_maximum(rows: Array, alpha: float, rng: Seed) -> float:
    se = standard_errors(rows)
    if np.count_nonzero(se) < 2:
        return 0.0
    scaled = rows[:, se > 0] / se[se > 0]
    wide = len(scaled) < scaled.shape[1]
    values, vectors = np.linalg.eigh(scaled @ scaled.T if wide else scaled.T @ scaled)
    keep = values > 1e-9 * values[-1]
    roots = np.sqrt(values[keep])
    axes = scaled.T @ vectors[:, keep] / roots if wide else vectors[:, keep]
    noise = _noise(fixed_seed(rng), max(N_MULTIPLIERS, int(20 / alpha)), len(axes))
    # The symmetric root is unique, so the draws do not depend on the order of the units.
    paths = np.linalg.multi_dot([noise, axes * roots, axes.T])
    return float(np.quantile(np.abs(paths, out=paths).max(axis=1), 1 - alpha))


@lru_cache(maxsize=1)
def _noise(seed: int, draws: int, size: int) -> Array:
    """A result's bands all use the same draws."""
    return np.random.default_rng(seed).standard_normal((draws, size))
