"""Projection on the sequences whose steps lie between two bounds."""

import numpy as np

from ...numerics.arrays import Array
from ...numerics.compiled import compiled
from ...numerics.isotonic import isotonic


def bounded_steps(rows: Array, least: float, most: float) -> Array:
    """The nearest rows that lead from 0 to 1, ends left out, in steps within [least, most]."""
    count = rows.shape[1] + 1
    trend = least * np.arange(1, count)
    out = isotonic(rows - trend, None, 0.0, 1 - least * count, overwrite=True) + trend
    if most < 1:
        for i in np.flatnonzero(np.diff(out, prepend=0.0, append=1.0).max(axis=1) > most):
            out[i] = _dynamic_programme(np.array(rows[i], float), least, most)
    return out


@compiled()
def _dynamic_programme(y: Array, least: float, most: float) -> Array:
    """Carry forward the piecewise linear derivative of the least cost of ending at x."""
    # Steeper than the cost can ever be, so it stands for a wall.
    wall = 4 * (len(y) + np.abs(y).sum()) * (1 + len(y) * most)
    x, slope, best = np.zeros(2), np.array([-wall, wall]), np.zeros(len(y) + 1)
    for k in range(len(y)):
        j, root = np.searchsorted(slope, 0.0), best[k]
        x = np.concatenate((x[:j] + least, np.array([root + least, root + most]), x[j:] + most))
        slope = np.concatenate((slope[:j], np.zeros(2), slope[j:])) + (x - y[k])
        j = np.searchsorted(slope, 0.0)
        best[k + 1] = x[j - 1] - slope[j - 1] * (x[j] - x[j - 1]) / (slope[j] - slope[j - 1])
    after = 1.0
    for k in range(len(y), 0, -1):
        after = best[k] = min(max(best[k], after - most), after - least)
    return best[1:]
