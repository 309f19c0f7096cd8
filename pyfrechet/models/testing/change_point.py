"""Fréchet change-point detection."""

from __future__ import annotations

import math
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...inference.resampling import draw_orders
from ...numerics.arrays import Array, Seed
from ...numerics.checks import check_count
from ...numerics.errors import UndefinedError
from ...numerics.limits import CURVED_SCAN_WORK
from ...numerics.scans import split_scan
from ...objects.matching import per_unit, time_order
from ...objects.sample import Sample, require_sample
from ...report.plots import label_axes, panels, plain
from ...report.summary import Summary, label_text
from ...spaces.base import Space
from ..data.model_data import ModelData
from .homogeneity import (
    EQUAL,
    HomogeneityResults,
    narrowed,
    pooled_squared,
    squared_to_means,
    standardised_rows,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# In a curved space each scan finds two means for every split, so its cost is quadratic.


def change_point(
    objects: Sample,
    time: Any = None,
    *,
    trim: float = 0.1,
    block_length: int = 1,
    method: str = "permutation",
    n_resamples: int = 999,
    rng: Seed = 0,
    n_jobs: int | None = None,
) -> ChangePointResults:
    """Find and test one change in the Fréchet mean or variance of independent objects.

    Parameters
    ----------
    objects : sample
        In any space.
    time : array, Series or mapping, optional
        A number or a date for each unit. By default the sample's index, if it holds numbers
        or dates; the units' order, if they have no labels.
    trim : float
        The least share of the units on each side of a change, at most 0.5.
    block_length : int
        For serially correlated units: resample runs of this many neighbours, which should
        outlast the correlation.
    method : {"permutation", "bootstrap", "asymptotic"}
        The permutation test is exact for independent units. The asymptotic one, which
        simulates Brownian bridges, rejects far too often below some hundreds of units.
    n_resamples : int
    rng : int or Generator
    n_jobs : int, optional
        Workers for the resampling. They do not change the answer.

    Returns
    -------
    ChangePointResults

    Examples
    --------
    >>> import numpy as np, pyfrechet as pf
    >>> rng = np.random.default_rng(0)
    >>> shift = np.repeat([0, 3], [12, 18]) + rng.normal(0, 0.5, 30)
    >>> draws = shift[:, None] + rng.normal(size=(30, 50))
    >>> res = pf.change_point(pf.Distributions.from_samples(draws, index=np.arange(1991, 2021)))
    >>> res.location, res.n_before, res.pvalue
    (2003, 12, 0.001)
    """
    objects = require_sample(objects, "objects")
    return ChangePointResults(objects, time, trim, block_length, method, n_resamples, rng, n_jobs)


class ChangePointResults(HomogeneityResults):
    """The outcome of :func:`change_point`.

    Attributes
    ----------
    statistic : float
        The largest value of ``scan``.
    pvalue : float
    location : label
        The time of the first unit after the change; without times, its position.
    n_before : int
        The number of units before the change.
    scan : Series
        The statistic of each split, by the time of the first unit after it.
    order : array
        The units' positions, in order of time.
    means : sample
        The Fréchet means before and after the change.
    """

    def __init__(
        self, objects: Sample, time: Any, trim: float, block_length: int, *options: Any
    ) -> None:
        super().__init__(ModelData.bind(objects), *options)
        if not 0 < trim <= 0.5:
            raise ValueError(f"trim must be above 0 and at most 0.5, not {trim!r}.")
        self.trim, self.order = trim, time_order(objects, time)
        self._margin = max(1, math.ceil(round(trim * self.nobs, 9)))
        if self.nobs < max(4, 2 * self._margin):
            raise ValueError(
                f"A change point needs at least 4 units, and a share {trim} of them on each "
                f"side; there are {self.nobs}."
            )
        check_count("block_length", block_length)
        if block_length > 1 and 5 * block_length > self.nobs:
            raise ValueError(f"block_length must leave at least 5 blocks of the {self.nobs} units.")
        self.block_length = block_length
        times = objects.index if time is None else pd.Index(per_unit(objects, time, "time"))
        self._times = times[self.order] if time is not None or objects.labelled else None
        if objects.space.flat:
            self._points = standardised_rows(objects)[0][self.order]
            pooled = np.einsum("ij,ij->i", self._points, self._points)
        else:
            self._check_work(10)
            self._points, pooled = objects.points[self.order], pooled_squared(objects)
        if pooled.std() <= EQUAL * pooled.mean():
            raise UndefinedError(
                "All objects are equally far from their mean. The statistic divides by the "
                "spread of those distances, so it is undefined."
            )
        scan = self._scanner(self._points)(np.arange(self.nobs)[None], self._margin, False)
        self._scan, self.statistic = scan[0], float(scan.max())
        self.n_before = self._margin + int(np.argmax(scan >= self.statistic * (1 - 1e-12)))

    def _scanner(self, points: Array) -> Any:
        space = self.objects.space
        return partial(split_scan, points) if space.flat else partial(_curved_scan, space, points)

    def _check_work(self, scans: int) -> None:
        if not self.objects.space.flat:
            advice = "Lower n_resamples, use method='asymptotic', or thin the series."
            CURVED_SCAN_WORK.check(scans * self.nobs**2, advice)

    def pvalue_by(self, method: str, *, n_resamples: int | None = None) -> float:
        """The p-value by ``"permutation"``, ``"bootstrap"`` or ``"asymptotic"``."""
        if method != "asymptotic":
            self._check_work(n_resamples or self.n_resamples)
        return super().pvalue_by(method, n_resamples=n_resamples)

    def _resampled(self) -> Any:
        points = narrowed(self._points) if self.objects.space.flat else self._points
        draw = partial(draw_orders, n=self.nobs, block=self.block_length)
        return partial(_resampled_maxima, self._scanner(points), draw, self._margin)

    def _asymptotic_pvalue(self, count: int) -> float:
        if self.block_length > 1:
            raise ValueError("The asymptotic test has no blocks; use the permutation test.")
        return self._simulated_pvalue(partial(_bridge_maxima, self.nobs, self._margin), count)

    @cached_property
    def scan(self) -> pd.Series:
        times = pd.RangeIndex(self.nobs, name="position") if self._times is None else self._times
        after = times[self._margin : self.nobs - self._margin + 1]
        return pd.Series(self._scan, after, name="statistic")

    @property
    def location(self) -> Any:
        return self.scan.index[[self.n_before - self._margin]].tolist()[0]

    @cached_property
    def means(self) -> Sample:
        before = np.argsort(self.order) < self.n_before
        weights = np.array([before / before.sum(), ~before / (~before).sum()])
        means = self.objects.space.mean(self.objects.points, weights)
        return self.objects.like(means, pd.Index(["before", "after"], name="segment"))

    def summary(self) -> Summary:
        """The test, the place of the change, and the two segments."""
        squared = self.objects.space.pairwise(self.means.points, self.objects.points) ** 2
        parts = np.split(self.order, [self.n_before])
        segments = {
            "units": [len(part) for part in parts],
            "Fréchet variance": [row[part].mean() for row, part in zip(squared, parts)],
        }
        first, last = map(label_text, self.scan.index[[0, -1]])
        facts = self._facts() | {
            "First unit after": label_text(self.location),
            "Distance of the means": self.objects.space.pairwise(self.means.points)[0, 1],
        }
        notes = [
            *self._notes(),
            f"Changes from {first} to {last} were searched.",
            f"Runs of {self.block_length} units were resampled together."
            if self.block_length > 1
            else "The test takes the units to be independent: a trend, a season or serial "
            "correlation also makes it reject. block_length allows for the last.",
        ]
        tables = {"Segments": pd.DataFrame(segments, self.means.index)}
        return Summary("Fréchet change point", facts, tables, notes)

    def plot(self, *, ax: Any = None) -> Axes:
        """Draw the scan, and mark its maximum."""
        (ax,) = panels(1, ax)
        times = self.scan.index
        if isinstance(times, pd.PeriodIndex):
            times = times.to_timestamp()
        elif times.dtype.kind not in "iufM":
            times = times.map(plain)
        ax.plot(times, self._scan)
        ax.axvline(times[self.n_before - self._margin], color="C3", linestyle="--")
        title = f"Change at {label_text(self.location)}, p = {self.pvalue:.3g}"
        return label_axes(ax, times.name or "time", "statistic", title)


def _curved_scan(space: Space, points: Array, orders: Array, margin: int, _: bool) -> Array:
    """``split_scan`` from means and distances alone."""
    n = len(points)
    sizes = np.arange(margin, n - margin + 1)
    out = np.empty((len(orders), len(sizes)))
    for row, order in zip(out, orders):
        ordered = points[order]
        scale = squared_to_means(space, ordered, np.ones((1, n))).var()
        for block in np.array_split(np.arange(len(sizes)), 1 + len(sizes) * n // 2**18):
            k = sizes[block, None]
            before, after = (np.arange(n) < k) / k, (np.arange(n) >= k) / (n - k)
            first, second = (squared_to_means(space, ordered, x) for x in (before, after))
            spread = (before * first - after * second).sum(axis=1)
            gap = ((before - after) * (second - first)).sum(axis=1)
            with np.errstate(divide="ignore", invalid="ignore"):
                row[block] = (k * (n - k))[:, 0] / n * (spread**2 + gap**2) / scale
    return out


def _resampled_maxima(
    scan: Any, draw: Any, margin: int, bootstrap: bool, generator: np.random.Generator, count: int
) -> Array:
    return scan(draw(bootstrap, generator, count), margin, bootstrap).max(axis=1)


def _bridge_maxima(n: int, margin: int, generator: np.random.Generator, count: int) -> Array:
    """Maxima of B(u)² / (u (1 - u)) over the splits, for Brownian bridges B."""
    walks = generator.standard_normal((count, n)).cumsum(axis=1)
    k = np.arange(margin, n - margin + 1)
    bridges = walks[:, margin - 1 : n - margin] - walks[:, -1:] * (k / n)
    return (bridges**2 * (n / (k * (n - k)))).max(axis=1)
