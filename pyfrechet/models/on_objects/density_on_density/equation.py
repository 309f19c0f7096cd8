"""The estimating equation for raw draws: warp first, then smooth."""

from __future__ import annotations

import numpy as np

from ....numerics.arrays import Array
from ....numerics.compiled import compiled
from ....numerics.monotone import Curves
from .basis import Jets, Mesh

# The kernel (1 - u²)⁶ is close to a Gaussian, and ends this many standard deviations out.
_REACH = np.sqrt(15)
_HEIGHT = 3003 / 2048
_POINTS_PER_BANDWIDTH = 1.5


class WarpThenSmooth:
    """Scores ¼∫ξ(AB′ - A′B)/M that have mean zero at the true warp, for any bandwidth.

    A smooths a unit's predictor draws, B its warped outcome draws with the same kernel, and
    M both together. Given M the draws are exchangeable, and the score is linear in B - A.
    ``outcome`` and ``predictor`` hold each unit's share of draws at the evenly spaced
    ``nodes``; ``sizes`` holds the two numbers of draws, which may be infinite.
    """

    name = "Warp, then smooth"
    is_gradient = False

    def __init__(
        self, nodes: Array, outcome: Array, predictor: Array, sizes: Array, bandwidth: float
    ) -> None:
        self.nodes, self.sizes, self.bandwidth = nodes, sizes, bandwidth
        self._outcome = outcome
        self._points = np.linspace(0, 1, int(np.ceil(_POINTS_PER_BANDWIDTH / bandwidth)) + 1)
        self._predictor = self._smooth(predictor, nodes[None])
        sizes = np.minimum(sizes, 1e6)
        self._shares = sizes[0] / sizes.sum(axis=0)
        # Where less than one draw is in reach, the ratio of two estimates is only noise.
        self._floors = _HEIGHT / (2 * _REACH * bandwidth * sizes.sum(axis=0))

    def _smooth(self, masses: Array, places: Array) -> Array:
        return _smooth(masses, places, len(self._points), _REACH * self.bandwidth)

    def anchor(self, mesh: Mesh, coefficients: Array) -> Array:
        """The instruments ξ: how each coefficient moves the points of the predictor's scale.

        Any fixed functions give an unbiased equation; those of a warp near the truth give an
        efficient one.
        """
        jets, apart = mesh.jets(coefficients), 2.0 * np.arange(len(coefficients))[:, None]
        points, places = self._points + apart, (jets.values + apart).ravel()  # all rows in one line
        moves = [np.interp(points, places, move.T.ravel()) for move in jets.gradients.T]
        return np.stack(moves, axis=1) * self._points[1] / 4

    def terms(self, jets: Jets, units: Array, anchor: Array) -> tuple[Array, Array, Array]:
        """Each unit's squared Hellinger distance between A and B, its score and their Jacobian."""
        outcome, shares = self._outcome[units], self._shares[units, None]
        a, a_slope = self._predictor[:, units]
        b, b_slope = self._smooth(outcome, jets.values)
        pooled = a + shares * (b - a) + self._floors[units, None]
        field = (a * b_slope - a_slope * b) / pooled
        by_value, by_slope = -(a_slope + shares * field) / pooled, a / pooled
        reach = _REACH * self.bandwidth
        by_warp = _pull_back(outcome, jets.values, by_value, by_slope, anchor, reach)
        gaps = np.sqrt(a) - np.sqrt(b)
        losses = np.vecdot(gaps, gaps) * self._points[1] / 2
        return losses, (anchor @ field[:, :, None])[..., 0], by_warp.mT @ jets.gradients

    def masses(self, warped: Array, units: Array) -> tuple[Array, Array]:
        """The mass of A and of B between the warps of the nodes."""
        pair = self._predictor[0, units], self._smooth(self._outcome[units], warped)[0]
        fitted, observed = (Curves.integrating(self._points, x).at(warped)[0] for x in pair)
        return np.diff(fitted).clip(0), np.diff(observed).clip(0)


@compiled(inline="always")
def _span(place: float, reach: float, size: int) -> tuple[int, int]:
    first = max(0, int(np.ceil((place - reach) * (size - 1))))
    return first, min(size, int((place + reach) * (size - 1)) + 1)


@compiled(fastmath=True, error_model="numpy")
def _smooth(masses: Array, places: Array, size: int, reach: float) -> Array:
    """Kernel estimates and their slopes at ``size`` even points, from masses at ``places``."""
    out = np.zeros((2, len(masses), size))
    step = 1 / ((size - 1) * reach)
    for i in range(len(masses)):
        row = places[min(i, len(places) - 1)]
        for j in range(len(row)):
            if masses[i, j] > 0:
                height, centre = masses[i, j] * _HEIGHT / reach, row[j] / reach
                first, stop = _span(row[j], reach, size)
                for s in range(first, stop):
                    u = s * step - centre
                    v = max(1 - u * u, 0.0)
                    fifth = height * v * (v * v) * (v * v)
                    out[0, i, s] += fifth * v
                    out[1, i, s] -= fifth * u * (12 / reach)
    return out


@compiled(fastmath=True, error_model="numpy")
def _pull_back(
    masses: Array, places: Array, by_value: Array, by_slope: Array, anchor: Array, reach: float
) -> Array:
    """The derivative of each unit's scores in the place of each of its masses."""
    _, count, size = anchor.shape
    out = np.zeros((len(masses), places.shape[1], count))
    step, loads = 1 / ((size - 1) * reach), np.empty(size)
    for i in range(len(masses)):
        row, columns = places[min(i, len(places) - 1)], anchor[min(i, len(anchor) - 1)]
        for j in range(len(row)):
            if masses[i, j] > 0:
                height, centre = 12 * masses[i, j] * _HEIGHT / reach**2, row[j] / reach
                first, stop = _span(row[j], reach, size)
                for s in range(first, stop):
                    u = s * step - centre
                    v = 1 - u * u
                    pull = by_value[i, s] * u * v + by_slope[i, s] * (v - 10 * u * u) / reach
                    loads[s] = (v * v) * (v * v) * pull
                for k in range(count):
                    total = 0.0
                    for s in range(np.uint64(first), np.uint64(stop)):
                        total += loads[s] * columns[k, s]
                    out[i, j, k] = height * total
    return out
