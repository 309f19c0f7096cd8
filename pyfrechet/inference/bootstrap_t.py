"""The bootstrap-t of influence rows, for simultaneous bands from few units or clusters."""

from functools import partial

import numpy as np

from ..numerics.arrays import BLOCK_SIZE, Array, Seed
from .resampling import resample


def bootstrap_maximum(rows: Array, alpha: float, rng: Seed) -> float:
    """The 1 - alpha quantile of the largest |t| over the columns, when the rows are resampled.

    Unlike a Gaussian process it allows for the noise in the estimated correlation. The rows
    are independent and centred. Columns that do not vary are skipped.
    """
    rows = rows[:, rows.any(axis=0)]
    if not rows.size:
        return 0.0
    # Rows in an order of their own are resampled alike however the units were listed.
    rows = rows[np.argsort(np.vecdot(rows, rows))] / np.linalg.norm(rows, axis=0)
    batch = max(1, min(250, BLOCK_SIZE // len(rows)))
    maxima = resample(partial(_maxima, rows), max(999, int(20 / alpha)), rng, 1, batch)
    return float(np.quantile(maxima, 1 - alpha))


def _maxima(rows: Array, generator: np.random.Generator, count: int) -> Array:
    n = len(rows)
    repeats = generator.multinomial(n, np.full(n, 1 / n), count).astype(float)
    sums = repeats @ rows
    variances = (repeats @ rows**2 - sums**2 / n) * n / (n - 1)
    return (np.abs(sums) / np.sqrt(variances.clip(1e-12))).max(axis=1)
