"""Parallel transport from a space's logarithm and exponential.

A rung of the pole ladder reflects a tangent's tip through the midpoint of a piece of the
geodesic. One rung is exact in a symmetric space; elsewhere the error falls as the square of
the number of rungs (Guigui and Pennec, 2022), which Richardson's extrapolation removes.
"""

import numpy as np

from ..numerics.arrays import Array, norms
from ..numerics.errors import ConvergenceError
from .log_exp import LogExp

_MAX_RUNGS = 1024
# Unit tangents from two ladders agree to this before the finer is taken.
_TOLERANCE = 1e-6
# Tangents are carried at this share of a rung's length, well short of any cut locus.
_WIDTH = 1 / 8


def pole_ladder(maps: LogExp, start: Array, end: Array, tangents: Array) -> Array:
    """The rows of ``tangents`` at ``start``, carried along the geodesic to the frame at ``end``."""
    carried, lengths = np.array(tangents, float), norms(tangents)
    moving = lengths > 0
    if np.array_equal(start, end) or not moving.any():
        return carried
    units = carried[moving] / lengths[moving, None]
    path = maps.log(start, end[None])[0]
    width = _WIDTH * float(norms(path))
    narrowest = maps.resolved_step(start, len(path), width / _MAX_RUNGS)

    def climb(rungs: int) -> Array:
        shares = np.arange(1, 2 * rungs)[:, None] / (2 * rungs)
        stops = [start, *maps.exp(start, shares * path), end]
        size = max(width / rungs, narrowest)
        held = size * units
        for here, middle, there in zip(stops[::2], stops[1::2], stops[2::2]):
            reflected = maps.exp(middle, -maps.log(middle, maps.exp(here, held)))
            held = -maps.log(there, reflected)
        return held / size

    rungs = 1
    coarse = previous = climb(rungs)
    while (rungs := 2 * rungs) <= _MAX_RUNGS:
        fine = climb(rungs)
        estimate = (4 * fine - coarse) / 3
        if np.abs(estimate - previous).max() < _TOLERANCE:
            carried[moving] = estimate * lengths[moving, None]
            return carried
        coarse, previous = fine, estimate
    raise ConvergenceError(
        f"Parallel transport did not settle in {_MAX_RUNGS} steps. Give the space its own "
        "transport method, or make its log and exp more precise."
    )
