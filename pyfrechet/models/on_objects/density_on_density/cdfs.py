"""Smooth distribution functions of histograms and of densities on a grid."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from ....numerics.arrays import Array
from ....numerics.monotone import Curves
from ....objects.sources import Bins, DensityGrid, Source
from .scale import Scale

_RAGGED_NODES = 257


def shared_edges(source: Source) -> Array | None:
    """The edges of histograms that all have the same bins."""
    if not isinstance(source, Bins):
        return None
    following = source.edges[np.searchsorted(source.edges, source.lower) + 1]
    return source.edges if np.array_equal(following, source.upper) else None


def _through_edges(edges: Array, cdfs: Array) -> Curves:
    """In a wide outer bin the tail goes on thinning out as it did in the bin before."""
    for _ in range(2):  # the lower end, and then the upper end turned round
        if len(edges) > 3 and (steps := (edges[1] - edges[0]) / (edges[2] - edges[1])) > 2.5:
            inner = np.arange(min(int(steps - 0.5), 12), 0, -1)
            ratios = (cdfs[:, 1:2] / np.maximum(cdfs[:, 2:3], 1e-300)).clip(0, 0.999)
            tails = cdfs[:, 1:2] * (ratios**inner - ratios**steps) / (1 - ratios**steps)
            edges = np.insert(edges, 1, edges[1] - inner * (edges[2] - edges[1]))
            cdfs = np.column_stack([cdfs[:, :1], tails, cdfs[:, 1:]])
        edges, cdfs = -edges[::-1], 1 - cdfs[:, ::-1]
    return Curves.through(edges, cdfs)


def smooth_cdfs(source: Bins | DensityGrid, scale: Scale) -> Curves:
    """Smooth distribution functions on the working scale that keep each bin's mass."""
    if isinstance(source, DensityGrid):
        densities = source.densities / scale.slope(source.grid)
        return Curves.integrating(scale.forward(source.grid), densities)
    if (edges := shared_edges(source)) is not None:
        return _through_edges(scale.forward(edges), source.cdf(edges))
    low, high = scale.forward(source.edges[[0, -1]])
    nodes = np.linspace(low, high, _RAGGED_NODES)
    values = np.empty((len(source.offsets) - 1, len(nodes)))
    for i, (first, stop) in enumerate(pairwise(source.offsets)):
        edges = np.union1d(source.lower[first:stop], source.upper[first:stop])
        own = _through_edges(scale.forward(edges), source.take(np.array([i])).cdf(edges))
        values[i] = own.at(nodes)[0, 0]
    return Curves.through(nodes, values)
