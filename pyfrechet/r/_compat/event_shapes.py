"""Point processes on [0, 1] whose quantile functions have bounded slopes."""

import numpy as np

from ...numerics.arrays import Array
from ...spaces.euclidean import Euclidean
from .slopes import bounded_steps


class EventShapes(Euclidean):
    """A point is a relative count, then ``size`` quantiles at the levels j / (size + 1)."""

    def __init__(self, size: int, least_slope: float, most_slope: float) -> None:
        super().__init__((size + 1,))
        self._steps = least_slope / (size + 1), most_slope / (size + 1)

    @property
    def coord_weights(self) -> Array:
        return np.append(1.0, np.full(self.shape[0] - 1, 1 / self.shape[0]))

    def project(self, coords: Array) -> Array:
        return np.column_stack([coords[:, 0].clip(0), bounded_steps(coords[:, 1:], *self._steps)])
