"""From a density on a grid to its quantiles, and floors on a density.

The spline rule is that of ``dens2quantile`` in the R package fdadensity (Petersen, Hadjipantelis
and Müller), and the floor that of frechet. Both are BSD-3-Clause. The code here is our own.
"""

import numpy as np

from ...numerics.arrays import Array
from ...numerics.compiled import compiled

# A spline that has this much negative mass, or errs by this much in all, is swinging at a jump.
_MAX_NEGATIVE_MASS, _MAX_MASS_ERROR = 1e-3, 1e-2
# R does not rescale a density whose mass is this near 1.
_LEFT_UNSCALED = 1e-5


def quantiles_as_in_r(grid: Array, density: Array, levels: Array) -> Array:
    """The spline's integral is inverted as it is, so where it falls the quantiles can too."""
    masses = _spline_masses(np.array(grid, float), np.array(density, float))[0]
    if abs((total := np.trapezoid(density, grid)) - 1) <= _LEFT_UNSCALED:
        masses *= total
    below, first_reached = np.unique(np.append(0.0, masses.cumsum()), return_index=True)
    return np.interp(levels, below, grid[first_reached])


def spline_quantiles(
    grid: Array, density: Array, levels: Array, *, cut_tails: bool = False
) -> Array:
    """Integrate a natural cubic spline through the density, and invert that linearly.

    With ``cut_tails``, levels 0 and 1 go no further beyond their neighbours than three times
    the step to twice the neighbour's tail mass, so that an empty margin of the grid has no say.
    """
    below = _spline_cdf(np.array(grid, float), np.array(density, float))
    quantiles = _invert(below, grid, levels)
    if cut_tails and len(levels) > 3 and levels[0] == 0:
        near, far = _invert(below, grid, np.array([1, 2]) * levels[1])
        quantiles[0] = max(quantiles[0], near - 3 * (far - near))
    if cut_tails and len(levels) > 3 and levels[-1] == 1:
        near, far = _invert(below, grid, 1 - np.array([1, 2]) * (1 - levels[-2]))
        quantiles[-1] = min(quantiles[-1], near + 3 * (near - far))
    return quantiles


def _invert(below: Array, grid: Array, levels: Array) -> Array:
    """The least point at which the CDF reaches each level; for level 0, where it leaves 0."""
    top = np.minimum(levels, below[-1])
    right = np.maximum(np.searchsorted(below, top), np.searchsorted(below, 0, side="right"))
    share = (top - below[right - 1]) / (below[right] - below[right - 1])
    return grid[right - 1] + share * (grid[right] - grid[right - 1])


@compiled(error_model="numpy")
def _spline_masses(x: Array, y: Array) -> tuple[Array, Array]:
    """Each cell's mass under the natural cubic spline, and under straight lines, which sum to 1.

    The second derivatives solve the spline's tridiagonal system, by Thomas's algorithm.
    """
    h, n = np.diff(x), len(x)
    slopes, curvature, ratio = np.diff(y) / h, np.zeros(n), np.zeros(n)
    for i in range(1, n - 1):
        pivot = 2 * (h[i - 1] + h[i]) - h[i - 1] * ratio[i - 1]
        ratio[i] = h[i] / pivot
        curvature[i] = (6 * (slopes[i] - slopes[i - 1]) - h[i - 1] * curvature[i - 1]) / pivot
    for i in range(n - 2, 0, -1):
        curvature[i] -= ratio[i] * curvature[i + 1]
    straight = h * (y[1:] + y[:-1]) / 2
    cells = (straight - h**3 * (curvature[1:] + curvature[:-1]) / 24) / straight.sum()
    return cells, straight / straight.sum()


@compiled()
def _spline_cdf(x: Array, y: Array) -> Array:
    """It never falls, and takes the straight lines where the spline swings."""
    (cells, straight), n = _spline_masses(x, y), len(x)
    if np.minimum(cells, 0).sum() < -_MAX_NEGATIVE_MASS or abs(cells.sum() - 1) > _MAX_MASS_ERROR:
        cells = straight
    below, total = np.zeros(n), 0.0
    for i in range(n - 1):
        total += cells[i]
        below[i + 1] = max(below[i], total)
    return below


def floored_density(grid: Array, density: Array, floor: float) -> Array:
    """The density raised to ``floor`` over the length of its grid, with mass 1 again."""
    raised = np.maximum(density, floor / (grid[-1] - grid[0]))
    return raised / np.trapezoid(raised, grid)


def floored_quantiles(quantiles: Array, levels: Array, floor: float) -> Array:
    """``floored_density`` for the density that is constant between given quantiles."""
    if quantiles[-1] == quantiles[0]:
        return quantiles
    masses = np.maximum(np.diff(levels), floor * np.diff(quantiles) / np.ptp(quantiles))
    below = np.concatenate([[0], masses.cumsum()]) * (np.ptp(levels) / masses.sum())
    return np.interp(levels, levels[0] + below, quantiles)
