"""The metric covariance of paths of objects."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ...numerics.arrays import Array, row_blocks
from ...numerics.checks import check_count
from ...numerics.functional_pca import smooth_surface
from ...objects.sample import Sample
from ...objects.tables import PerUnit
from ...report.plots import AxesArg, label_axes, panels
from .components import Components
from .integral import integral_weights

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# In a curved space the metric covariance needs the distance between every two objects.
MAX_CURVED_OBJECTS = 20_000


def metric_covariance(
    objects: Sample,
    *,
    unit: PerUnit | None = None,
    time: PerUnit | None = None,
    smooth: bool = False,
) -> MetricCovariance:
    """The covariance between times of trajectories of objects, from their distances.

    Parameters
    ----------
    objects, unit, time
        As in :func:`variance_trajectories`.
    smooth : bool
        Smooth the surface before taking its principal components.

    Returns
    -------
    MetricCovariance

    Examples
    --------
    >>> import pyfrechet as pf
    >>> d = pf.Distributions.from_quantiles([[0], [0], [0], [3], [3], [6]], [0.5])
    >>> res = pf.metric_covariance(d, unit=list("aabbcc"), time=[0, 1] * 3)
    >>> res.covariance.round(6).to_numpy().tolist()
    [[3.0, 4.5], [4.5, 9.0]]
    """
    return MetricCovariance(objects, unit, time, smooth)


def covariance_from_distances(squared: Array) -> Array:
    """From ``squared[i, j, s, t]``, between unit i at time s and unit j at time t."""
    n = len(squared)
    return (squared.sum(axis=(0, 1)) - n * np.trace(squared)) / (2 * n * (n - 1))


class MetricCovariance(Components):
    """The outcome of :func:`metric_covariance`.

    Attributes
    ----------
    covariance, eigenvalues, eigenfunctions, explained_variance_ratio
    bandwidth : float or None
        Of the smoothing, if there was any.
    """

    title = "Metric covariance"
    bandwidth: float | None = None

    def __init__(
        self, objects: Sample, unit: PerUnit | None, time: PerUnit | None, smooth: bool
    ) -> None:
        super().__init__(objects, unit, time)
        surface = self._from_coords() if objects.space.flat else self._from_distances()
        self._covariance = surface
        if smooth:
            self._covariance, self.bandwidth = smooth_surface(surface, self._times)

    def _from_coords(self) -> Array:
        coords, (n, count) = self.objects.coords, self._cells.shape
        origin, root = coords[self._cells[0]], np.sqrt(self.objects.coord_weights)
        products, mean = np.zeros((count, count)), np.zeros(origin.shape)
        for rows in row_blocks(n, origin.size):
            block = (coords[self._cells[rows]] - origin) * root
            products += np.tensordot(block, block, ([0, 2], [0, 2]))
            mean += block.sum(axis=0) / n
        return (products - n * mean @ mean.T) / (n - 1)

    def _from_distances(self) -> Array:
        if len(self.objects) > MAX_CURVED_OBJECTS:
            raise ValueError(
                f"In a curved space the limit is {MAX_CURVED_OBJECTS:,} objects, and there are "
                f"{len(self.objects):,}. Use fewer units or fewer times."
            )
        space, points, (n, count) = self.objects.space, self.objects.points, self._cells.shape
        surface = np.empty((count, count))
        for s in range(count):
            squared = space.pairwise(points[self._cells[:, s]], points[self._cells[:, s:].ravel()])
            surface[s, s:] = covariance_from_distances(squared.reshape(n, n, -1) ** 2)
            surface[s:, s] = surface[s, s:]
        return surface

    def _choices(self) -> dict[str, Any]:
        return {"Bandwidth": self.bandwidth or "no smoothing"}

    def integrals(self, component: int) -> Sample:
        """Each unit's Fréchet integral along an eigenfunction: its score, as an object."""
        check_count("component", component, 0)
        if component >= len(self.eigenvalues):
            raise ValueError(
                f"component runs from 0 to {len(self.eigenvalues) - 1}, not {component}."
            )
        weights = integral_weights(self._eigen[1][:, component], self._times)[None]
        space, points = self.objects.mean_space, self.objects.points
        means = [space.mean(points[cells], weights) for cells in self._cells]
        return self.objects.like(np.concatenate(means), self.units)

    def plot(self, *, ax: AxesArg = None) -> list[Axes]:
        """Draw the surface, and the leading eigenfunctions."""
        left, right = panels(2, ax)
        image = left.pcolormesh(self._times, self._times, self._covariance)
        left.figure.colorbar(image, ax=left, label="covariance")
        return [label_axes(left, self._time_label, self._time_label), self._plot_components(right)]
