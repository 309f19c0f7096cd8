"""Where the data end, and the straight lines on which a fitted warp goes on from there."""

from __future__ import annotations

import numpy as np

from ....numerics.arrays import Array
from ....numerics.monotone import Curves
from .search import Search
from .warp import Tails

_NO_EDGES = np.array([-np.inf, np.inf])


def open_ends(search: Search) -> Array:
    """Whether neither side declares a lower end, and whether neither declares an upper one."""
    return np.isinf(search.outcome.sample.support) & np.isinf(search.predictor.sample.support)


def fitted_tails(search: Search, curves: Curves) -> list[Tails]:
    """For each curve on the working scale, its lines on the data's scales.

    At an open end the curve is tied to an arbitrary point of the identity, and bends to reach
    it. So a line starts at the last value of either sample, and takes the slope of that half of
    the bulk, not the curve's own. This is right for a shift and a change of scale.
    """
    outcome, predictor = search.outcome.scale, search.predictor.scale

    def warped(points: Array) -> Array:
        return predictor.backward(curves.at(points)[0])

    own, matched = search.outcome.extent, curves.inverse(search.predictor.extent)
    edges = np.column_stack([matched[:, 0].clip(max=own[0]), matched[:, 1].clip(min=own[1])])
    bulk = search.pooled[[2, 50, -3]]
    if not np.diff(bulk).all():  # ties fill one half of it
        bulk = np.linspace(search.pooled[0], search.pooled[-1], 3)
    slopes = np.diff(warped(bulk)) / np.diff(outcome.backward(bulk))
    is_open = open_ends(search)
    ends = (np.where(is_open, x, _NO_EDGES) for x in (outcome.backward(edges), warped(edges)))
    return [Tails(*parts) for parts in zip(*ends, slopes)]
