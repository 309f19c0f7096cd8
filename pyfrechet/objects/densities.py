"""Putting any source's distributions on one grid of densities."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..numerics.arrays import Array
from ..numerics.quadrature import trapezoid_weights
from ..spaces.fisher_rao import FisherRao
from .matching import Units, numbers_per_unit
from .sources import Bins, DensityGrid, Source, Support

# Grids aim at four nodes a bandwidth up to the usual size, and need one a bandwidth beyond it.
_MIN_NODES, _USUAL_NODES, _MAX_NODES = 257, 2049, 16_385


def read_bandwidth(source: Source, bandwidth: Any, units: Units) -> Array:
    if bandwidth is None:
        return source.bandwidths()
    if isinstance(bandwidth, str | pd.Series | Mapping):
        bandwidth = numbers_per_unit(units, bandwidth, "bandwidth")
    n = len(units)
    if np.shape(bandwidth) not in ((), (n,)) or not np.all(
        np.isfinite(bandwidth) & np.greater(bandwidth, 0)
    ):
        raise ValueError("bandwidth must be a positive number, or one for each unit.")
    return np.full(n, bandwidth, float)


def smooth_source(source: Source, bandwidths: Array, support: Support) -> DensityGrid:
    """Smoothed densities on an even grid that resolves the narrowest kernel."""
    extent = source.extent()
    lower = max(support[0], (extent[:, 0] - 5 * bandwidths).min())
    upper = min(support[1], (extent[:, 1] + 5 * bandwidths).max())
    if np.isfinite(support).all() and support[1] - support[0] < 4 * (upper - lower):
        lower, upper = support
    kernels = (upper - lower) / bandwidths.min()
    if kernels >= _MAX_NODES:
        raise ValueError(
            f"The data span {kernels:.3g} bandwidths, too many for one grid. Transform the "
            f"values, or smooth with a bandwidth above {(upper - lower) / _MAX_NODES * 1.01:.3g}."
        )
    nodes = max(np.clip(4 * kernels, _MIN_NODES, _USUAL_NODES), kernels + 1)
    grid = np.linspace(lower, upper, int(nodes))
    densities = source.smoothed(bandwidths, grid, support)
    return DensityGrid(densities / (densities @ trapezoid_weights(grid))[:, None], grid)


def fisher_rao_points(source: Source, support: Support) -> tuple[FisherRao, Array]:
    """Histograms and densities as they are; anything else smoothed."""
    if isinstance(source, Bins):
        space = FisherRao(source.edges, binned=True)
        return space, densities_in(space, source, support)
    if not isinstance(source, DensityGrid):
        source = smooth_source(source, source.bandwidths(), support)
    return FisherRao(source.grid, binned=False), source.densities


def densities_in(space: FisherRao, source: Source, support: Support) -> Array:
    grid = space.grid
    cdf = source.cdf(np.append(np.nextafter(grid[0], -np.inf), grid[1:]))
    if (cdf[:, -1] - cdf[:, 0]).min() < 1 - 1e-6:
        raise ValueError(
            f"Some mass lies outside the grid of the densities, {grid[0]:g} to {grid[-1]:g}. "
            "Give both samples the same finite support."
        )
    if space.binned:
        return np.diff(cdf) / np.diff(grid) / (cdf[:, -1:] - cdf[:, :1])
    densities = source.pdf(grid, support)
    totals = densities @ trapezoid_weights(grid)
    if np.abs(totals - 1).max() > 0.25:
        raise ValueError("Some densities are too narrow for the other sample's grid.")
    return densities / totals[:, None]


def densities_on(space: FisherRao, part: Source, support: Support) -> Array:
    """For part of the data that gave the grid, which therefore fits on it."""
    if space.binned:
        return densities_in(space, part, support)
    densities = part.pdf(space.grid, support)
    return densities / (densities @ trapezoid_weights(space.grid))[:, None]


def fisher_rao_source(space: FisherRao, points: Array) -> Source:
    if space.binned:
        return Bins.of_table(points * np.diff(space.grid), space.grid)
    return DensityGrid(points, space.grid)
