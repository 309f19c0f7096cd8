"""Smoothing kernels."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .arrays import Array
from .checks import check_choice


class Kernel(NamedTuple):
    """A kernel of unit mass that is 0 beyond ``reach``; ``shape`` takes the squared argument."""

    name: str
    reach: float
    shape: Callable[[Array], Array]

    def profile(self, u: Array) -> Array:
        squares = np.square(u)
        # The slack keeps a point on the edge of a window inside it, whatever the unit.
        inside = squares <= self.reach**2 * (1 + 1e-9)
        return np.where(inside, self.shape(np.minimum(squares, self.reach**2)), 0.0)


def _gaussian(squares: Array) -> Array:
    return np.exp(-0.5 * squares - np.log(2 * np.pi) / 2)


def _gausvar(squares: Array) -> Array:
    return _gaussian(squares) * (1.25 - 0.25 * squares)


def _rectangular(squares: Array) -> Array:
    return np.full_like(squares, 0.5)


def _epanechnikov(squares: Array) -> Array:
    return 0.75 * (1 - squares)


def _quartic(squares: Array) -> Array:
    return 15 / 16 * (1 - squares) ** 2


# At 10 bandwidths a Gaussian is 2e-22 of its peak.
KERNELS = {
    "gauss": Kernel("gaussian", 10.0, _gaussian),
    "gausvar": Kernel("gausvar", 10.0, _gausvar),
    "rect": Kernel("rectangular", 1.0, _rectangular),
    "epan": Kernel("epanechnikov", 1.0, _epanechnikov),
    "quar": Kernel("quartic", 1.0, _quartic),
}


def read_kernel(name: str) -> Kernel:
    """By its full name, or by its short one in R."""
    kernels = {kernel.name: kernel for kernel in KERNELS.values()} | KERNELS
    check_choice("kernel", name, kernels)
    return kernels[name]
