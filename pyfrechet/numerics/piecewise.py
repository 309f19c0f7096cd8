"""Distributions whose CDF is piecewise linear or piecewise quadratic."""

from typing import NamedTuple

import numpy as np

from .arrays import Array
from .compiled import compiled
from .ragged import row_cumsums

# A level this near a jump of the CDF is at the jump: sums of weights carry rounding.
_LEVEL_TOLERANCE = 1e-13


class Knots(NamedTuple):
    """Ragged rows of points (x, p), rising in both, that each CDF joins by straight lines."""

    x: Array
    p: Array
    offsets: Array

    @classmethod
    def of_segments(cls, lower: Array, upper: Array, mass: Array, offsets: Array) -> "Knots":
        """Positive mass, uniform on each of some ordered segments, which may be points."""
        after = row_cumsums(mass, offsets)
        after /= np.repeat(after[offsets[1:] - 1], np.diff(offsets))
        before = np.roll(after, 1)
        before[offsets[:-1]] = 0.0
        return cls(interleave(lower, upper), interleave(before, after), 2 * offsets)

    @classmethod
    def of_rows(cls, x: Array, p: Array) -> "Knots":
        x, p = np.broadcast_arrays(x, p)
        return cls(x.flatten(), p.flatten(), np.arange(len(x) + 1) * x.shape[1])

    def quantile(self, levels: Array) -> Array:
        return _quantiles(*self, levels)

    def cdf(self, x: Array) -> Array:
        return _cdf(*self, x, False)

    def slope(self, x: Array) -> Array:
        return _cdf(*self, x, True)

    def moments(self) -> Array:
        """Mean, standard deviation and skewness, one row a unit."""
        return _moments(*self)


def interleave(first: Array, second: Array) -> Array:
    return np.stack([first, second], axis=-1).ravel()


@compiled(error_model="numpy")
def _quantiles(x: Array, p: Array, offsets: Array, levels: Array) -> Array:
    out = np.empty((len(offsets) - 1, len(levels)))
    for i in range(len(out)):
        first, stop = offsets[i], offsets[i + 1]
        k = first
        for j, level in enumerate(levels):
            while k > first and p[k - 1] >= level - _LEVEL_TOLERANCE:
                k -= 1
            while k < stop and p[k] < level - _LEVEL_TOLERANCE:
                k += 1
            if k in (first, stop) or level >= min(p[k], 1.0):
                out[i, j] = x[stop - 1 if level == 1 else min(k, stop - 1)]
            else:
                share = (level - p[k - 1]) / (p[k] - p[k - 1])
                out[i, j] = min(x[k - 1] + share * (x[k] - x[k - 1]), x[k])
    return out


@compiled(error_model="numpy")
def _cdf(x: Array, p: Array, offsets: Array, at: Array, slope: bool) -> Array:
    out = np.zeros((len(offsets) - 1, len(at)))
    for i in range(len(out)):
        first, stop = offsets[i], offsets[i + 1]
        k = first
        for j, point in enumerate(at):
            while k > first and x[k - 1] > point:
                k -= 1
            while k < stop and x[k] <= point:
                k += 1
            if slope and point == x[stop - 1]:
                k = stop - 1  # the last bin is closed
            if k == stop:
                out[i, j] = 0.0 if slope else 1.0
            elif k > first:
                rate = (p[k] - p[k - 1]) / (x[k] - x[k - 1])
                out[i, j] = rate if slope else min(p[k - 1] + rate * (point - x[k - 1]), p[k])
    return out


@compiled(error_model="numpy")
def _moments(x: Array, p: Array, offsets: Array) -> Array:
    out = np.zeros((len(offsets) - 1, 3))
    for i in range(len(out)):
        origin, shift, second, third = x[offsets[i]], 0.0, 0.0, 0.0
        for k in range(offsets[i] + 1, offsets[i + 1]):
            shift += (p[k] - p[k - 1]) * (x[k - 1] - origin + x[k] - origin) / 2
        for k in range(offsets[i] + 1, offsets[i + 1]):
            a, b = x[k - 1] - origin - shift, x[k] - origin - shift
            second += (p[k] - p[k - 1]) * (a * a + a * b + b * b) / 3
            third += (p[k] - p[k - 1]) * (a + b) * (a * a + b * b) / 4
        out[i, 0], out[i, 1] = origin + shift, np.sqrt(second)
        out[i, 2] = third / second**1.5 if second > 0 else 0.0
    return out


def linear_density_cdf(densities: Array, grid: Array) -> Array:
    """The CDF at the nodes, for densities that are linear between them."""
    out = np.zeros(densities.shape)
    np.cumsum((densities[:, 1:] + densities[:, :-1]) * (np.diff(grid) / 2), axis=1, out=out[:, 1:])
    return out / out[:, -1:]


@compiled(error_model="numpy")
def linear_density_quantiles(densities: Array, grid: Array, cdf: Array, levels: Array) -> Array:
    """Invert the piecewise quadratic CDF exactly."""
    out = np.empty((len(densities), len(levels)))
    for i in range(len(out)):
        row = cdf[i]
        for j, level in enumerate(levels):
            if level == 0:
                out[i, j] = grid[np.searchsorted(row, 0.0, side="right") - 1]
                continue
            k = np.searchsorted(row, level) - 1
            width, mass, start = grid[k + 1] - grid[k], level - row[k], densities[i, k]
            rise = (densities[i, k + 1] - start) / width
            step = 2 * mass / (start + np.sqrt(max(start**2 + 2 * rise * mass, 0.0)))
            out[i, j] = grid[k + 1] if level == row[k + 1] else min(grid[k] + step, grid[k + 1])
    return out
