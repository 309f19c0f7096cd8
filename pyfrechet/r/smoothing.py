"""R's options for its density smoother, and the densities that it returns."""

from typing import Any, TypeAlias

import numpy as np

from ..numerics.arrays import Array
from ._compat.binned_density import Smoothed, Smoother
from .arguments import count, flag, is_logical, number, vector
from .options import Options

# A bandwidth bw, a grid x and values y.
Density: TypeAlias = dict[str, Any]
# In the order of the fields of Smoother, with the size of the grid before its points.
SMOOTHER_OPTIONS = ("bwDen", "kernelDen", "delta", "ndSup", "dSup", "infSupport")
# frechet's default floor is this share of the distributions' mean range.
_FLOOR_PER_UNIT = 0.001


def read_smoother(optns: Options, names: tuple[str, ...] = SMOOTHER_OPTIONS) -> Smoother:
    bandwidth, kernel, bin_width, size, grid, unbounded = names
    points: int | Array | None = None
    if optns.get(size) is not None:
        points = count(optns[size], size, 2)
    if optns.get(grid) is not None:
        points = vector(optns[grid], grid)
    return Smoother(
        bandwidth=number(optns.get(bandwidth), bandwidth),
        kernel=optns.get(kernel) or "gauss",
        bin_width=number(optns.get(bin_width), bin_width),
        grid=points,
        unbounded=optns.get(unbounded) is not None and flag(optns[unbounded], unbounded),
        as_in_r=optns.get("rDefaults", False),
    ).checked()


def read_floor(threshold: object) -> float | None:
    """``denLowerThreshold`` as a number, where 0 is no floor; None for True, R's default floor."""
    if is_logical(threshold):
        return None if threshold else 0.0
    floor = number(threshold, "denLowerThreshold", 0.0)
    if not 0 <= floor < np.inf:
        raise ValueError(f"denLowerThreshold must be True, False or positive, not {floor:g}.")
    return floor


def default_floor(quantiles: Array) -> float:
    return _FLOOR_PER_UNIT * float(np.mean(quantiles[:, -1] - quantiles[:, 0]))


def as_density(smoothed: Smoothed) -> Density:
    return {"bw": smoothed.bandwidth, "x": smoothed.grid, "y": smoothed.density}


def densities_of(smoother: Smoother, quantiles: Array, levels: Array) -> list[Density]:
    return [as_density(smoother.of_quantiles(row, levels)) for row in quantiles]
