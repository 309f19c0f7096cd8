"""How far each path of objects strays from the mean path."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...numerics.arrays import Array
from ...objects.sample import Sample
from ...objects.tables import PerUnit
from ...report.plots import AxesArg, panels, plot_curves
from .components import Components

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def variance_trajectories(
    objects: Sample, *, unit: PerUnit | None = None, time: PerUnit | None = None
) -> VarianceTrajectories:
    """Each unit's squared distance to the mean at each time, and its principal components.

    Parameters
    ----------
    objects : sample
        One object for each unit and time, in any order.
    unit, time : array, Series, or name of an index level, optional
        Each object's unit, and its time as a number or a date. By default the two levels of
        the sample's index, as ``from_long(..., unit=[unit, time])`` makes them.

    Returns
    -------
    VarianceTrajectories

    Examples
    --------
    >>> import pyfrechet as pf
    >>> d = pf.Distributions.from_quantiles([[0], [0], [0], [3], [3], [6]], [0.5])
    >>> res = pf.variance_trajectories(d, unit=list("aabbcc"), time=[0, 1] * 3)
    >>> res.trajectories.round(6).to_numpy().tolist()
    [[1.0, 9.0], [1.0, 0.0], [4.0, 9.0]]
    """
    return VarianceTrajectories(objects, unit, time)


class VarianceTrajectories(Components):
    """The outcome of :func:`variance_trajectories`.

    Attributes
    ----------
    trajectories : DataFrame
        One row a unit and one column a time.
    variance : Series
        Their average: the Fréchet variance at each time.
    means : sample
        The Fréchet mean at each time.
    scores : DataFrame
        One row a unit and one column a component.
    covariance, eigenvalues, eigenfunctions, explained_variance_ratio
        Of the trajectories.
    """

    title = "Fréchet variance trajectories"

    def __init__(self, objects: Sample, unit: PerUnit | None, time: PerUnit | None) -> None:
        super().__init__(objects, unit, time)
        space, equal = objects.mean_space, np.full((1, self.nobs), 1 / self.nobs)
        means, squared = [], []
        for points in (objects.points[cells] for cells in self._cells.T):
            means.append(space.mean(points, equal))
            squared.append(space.distance(points, np.broadcast_to(means[-1], points.shape)) ** 2)
        self.means = objects.like(np.concatenate(means), self.times)
        self.trajectories = pd.DataFrame(np.transpose(squared), self.units, self.times)
        self.variance = self.trajectories.mean()
        self._covariance = np.cov(squared)
        if np.sqrt(self._covariance.max()) <= 1e-12 * self.variance.max():
            self._covariance = np.zeros_like(self._covariance)

    def _signs(self) -> Array:
        return self._weights * self.variance.to_numpy()

    @property
    def scores(self) -> pd.DataFrame:
        return (self.trajectories - self.variance) * self._weights @ self.eigenfunctions

    def plot(self, *, ax: AxesArg = None) -> list[Axes]:
        """Draw the trajectories with their average, and the leading eigenfunctions."""
        left, right = panels(2, ax)
        columns = pd.Index(self._times, name=self._time_label)
        plot_curves(self.trajectories.set_axis(columns, axis=1), left, "squared distance to mean")
        left.plot(self._times, self.variance.to_numpy(), color="black")
        return [left, self._plot_components(right)]
