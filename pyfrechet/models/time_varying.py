"""Objects that vary in time: Fréchet integrals, variance trajectories, metric covariance."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from ..inference.errors import UndefinedError
from ..numerics.arrays import Array, check_count, row_blocks
from ..numerics.functional_pca import eigenfunctions, smooth_surface
from ..numerics.quadrature import trapezoid_weights
from ..objects.matching import numbers_per_unit, per_unit
from ..objects.panels import clock, read_panel
from ..objects.sample import Sample, require_sample
from ..objects.tables import refuse_units
from ..report.plots import label_axes, panels, plot_curves
from ..report.summary import Summarized, Summary, label_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# In a curved space the metric covariance needs the distance between every two objects.
MAX_CURVED_OBJECTS = 20_000


def frechet_integral(objects: Sample, phi: Any = None, *, time: Any = None) -> Sample:
    """The object that minimises the integral of φ(t) d²(X(t), ·), with φ scaled to integral 1.

    Parameters
    ----------
    objects : sample
        One trajectory: an object for each time.
    phi : array, Series or mapping, optional
        The weight function at each object's time. It may change sign, but its integral must
        not vanish. By default it is constant.
    time : array, Series or mapping, optional
        Numbers or dates. By default the sample's index.

    Returns
    -------
    sample
        Of one object.

    Examples
    --------
    >>> import pyfrechet as pf
    >>> d = pf.Distributions.from_quantiles([[0, 1], [2, 3], [2, 7]], [0.25, 0.75])
    >>> pf.frechet_integral(d, time=[0, 1, 2]).to_numpy()
    array([[1.5, 3.5]])
    """
    objects = require_sample(objects, "objects")
    times = clock(objects.index if time is None else pd.Index(per_unit(objects, time, "time")))
    refuse_units(pd.Index(times).duplicated(keep=False), objects.index, "Objects share a time")
    if len(times) < 2:
        raise ValueError("An integral needs at least two times.")
    order = times.argsort()
    values = np.ones(len(times)) if phi is None else numbers_per_unit(objects, phi, "phi")
    weights = _integral_weights(values[order], times[order])
    return objects.like(objects.space.mean(objects.points[order], weights[None]))


def variance_trajectories(
    objects: Sample, *, unit: Any = None, time: Any = None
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


def metric_covariance(
    objects: Sample, *, unit: Any = None, time: Any = None, smooth: bool = False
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


class _Components(Summarized):
    """A panel of objects, and the principal components of a covariance over its times."""

    title: ClassVar[str]
    _covariance: Array

    def __init__(self, objects: Sample, unit: Any, time: Any) -> None:
        self.objects = require_sample(objects, "objects")
        self._cells, self.units, self.times = read_panel(objects, unit, time)
        self.nobs, self._times = len(self.units), clock(self.times)
        self._weights = trapezoid_weights(self._times)

    def _signs(self) -> Array:
        return self._weights

    @cached_property
    def _eigen(self) -> tuple[Array, Array]:
        values, functions = eigenfunctions(
            self._covariance, self._times, self._weights, self._signs()
        )
        if not len(values):
            raise UndefinedError("The trajectories do not vary, so they have no components.")
        return values, functions

    @property
    def covariance(self) -> pd.DataFrame:
        """Between each two times."""
        return pd.DataFrame(self._covariance, self.times, self.times)

    @property
    def eigenvalues(self) -> pd.Series:
        """The positive ones, in decreasing order."""
        values = self._eigen[0]
        return pd.Series(values, pd.RangeIndex(len(values), name="component"))

    @property
    def explained_variance_ratio(self) -> pd.Series:
        return self.eigenvalues / self.eigenvalues.sum()

    @property
    def eigenfunctions(self) -> pd.DataFrame:
        """One column a component, with a square that integrates to 1."""
        return pd.DataFrame(self._eigen[1], self.times, self.eigenvalues.index)

    def _choices(self) -> dict[str, Any]:
        return {}

    def summary(self) -> Summary:
        """The panel and the leading components."""
        shares = self.explained_variance_ratio
        table = {"eigenvalue": self.eigenvalues, "share": shares, "cumulative": shares.cumsum()}
        facts = {
            "Objects": self.objects.name or self.objects.noun,
            "Metric": self.objects.space.metric,
            "Units": self.nobs,
            "Times": len(self.times),
        }
        dated = ["Time is measured in days."] * (self.times.dtype.kind not in "iuf")
        tables = {"Principal components": pd.DataFrame(table).head(5)}
        return Summary(self.title, facts | self._choices(), tables, [*self.objects.notes, *dated])

    @property
    def _time_label(self) -> str:
        first = label_text(self.times[0])
        return self.times.name if self.times.dtype.kind in "iuf" else f"days from {first}"

    def _plot_components(self, ax: Axes) -> Axes:
        for (k, share), curve in zip(
            self.explained_variance_ratio.head(3).items(), self._eigen[1].T
        ):
            ax.plot(self._times, curve, label=f"{k} ({share:.0%})")
        ax.legend(title="component", fontsize="small")
        return label_axes(ax, self._time_label, "eigenfunction")


class VarianceTrajectories(_Components):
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

    def __init__(self, objects: Sample, unit: Any, time: Any) -> None:
        super().__init__(objects, unit, time)
        space, equal = objects.space, np.full((1, self.nobs), 1 / self.nobs)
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

    def plot(self, *, ax: Any = None) -> list[Axes]:
        """Draw the trajectories with their average, and the leading eigenfunctions."""
        left, right = panels(2, ax)
        columns = pd.Index(self._times, name=self._time_label)
        plot_curves(self.trajectories.set_axis(columns, axis=1), left, "squared distance to mean")
        left.plot(self._times, self.variance.to_numpy(), color="black")
        return [left, self._plot_components(right)]


class MetricCovariance(_Components):
    """The outcome of :func:`metric_covariance`.

    Attributes
    ----------
    covariance, eigenvalues, eigenfunctions, explained_variance_ratio
    bandwidth : float or None
        Of the smoothing, if there was any.
    """

    title = "Metric covariance"
    bandwidth: float | None = None

    def __init__(self, objects: Sample, unit: Any, time: Any, smooth: bool) -> None:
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
        weights = _integral_weights(self._eigen[1][:, component], self._times)[None]
        space, points = self.objects.space, self.objects.points
        means = [space.mean(points[cells], weights) for cells in self._cells]
        return self.objects.like(np.concatenate(means), self.units)

    def plot(self, *, ax: Any = None) -> list[Axes]:
        """Draw the surface, and the leading eigenfunctions."""
        left, right = panels(2, ax)
        image = left.pcolormesh(self._times, self._times, self._covariance)
        left.figure.colorbar(image, ax=left, label="covariance")
        return [label_axes(left, self._time_label, self._time_label), self._plot_components(right)]


def _integral_weights(phi: Array, times: Array) -> Array:
    weights = phi * trapezoid_weights(times)
    if abs(weights.sum()) <= 1e-8 * np.abs(weights).sum():
        raise UndefinedError("The weight function integrates to 0, so no object minimises the sum.")
    return weights / weights.sum()
