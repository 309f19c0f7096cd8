"""Fréchet analysis of variance."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...inference.estimate import SMALLEST_PVALUE
from ...inference.resampling import draw_orders
from ...numerics.arrays import Array, Seed
from ...numerics.checks import first_few
from ...numerics.errors import UndefinedError
from ...numerics.scans import group_spreads
from ...objects.sample import Sample, require_sample
from ...objects.tables import refuse_near_duplicates
from ...report.summary import Summary, label_text
from ...spaces.base import Space
from ..data.design import Design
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


def anova(
    objects: Sample,
    groups: Any,
    *,
    method: str = "permutation",
    n_resamples: int = 999,
    rng: Seed = 0,
    n_jobs: int | None = None,
) -> AnovaResults:
    """Test whether groups of independent objects share one Fréchet mean and variance.

    Parameters
    ----------
    objects : sample
        In any space.
    groups : array, Series or mapping
        One label for each unit. Each group needs at least three units.
    method : {"permutation", "bootstrap", "asymptotic"}
        The permutation test is exact when all groups have one distribution. The asymptotic
        one, a chi-squared test, rejects too often in small samples.
    n_resamples : int
    rng : int or Generator
    n_jobs : int, optional
        Workers for the resampling. They do not change the answer.

    Returns
    -------
    AnovaResults

    Examples
    --------
    >>> import numpy as np, pyfrechet as pf
    >>> rng = np.random.default_rng(0)
    >>> shift = np.repeat([0, 2], 15) + rng.normal(0, 0.5, 30)
    >>> d = pf.Distributions.from_samples(shift[:, None] + rng.normal(size=(30, 50)))
    >>> pf.anova(d, np.repeat(["control", "treated"], 15)).pvalue
    0.001
    """
    return AnovaResults(
        require_sample(objects, "objects"), groups, method, n_resamples, rng, n_jobs
    )


class AnovaResults(HomogeneityResults):
    """The outcome of :func:`anova`.

    Attributes
    ----------
    statistic : float
        The sum of ``mean_statistic`` and ``variance_statistic``.
    mean_statistic, variance_statistic : float
        The parts that answer to unequal means and to unequal variances.
    pvalue : float
    rsquared : float
        The share of the pooled Fréchet variance that lies between the groups.
    groups : Series
        Each unit's group.
    table : DataFrame
        Each group's size, and its Fréchet variance with a standard error.
    means : sample
        The groups' Fréchet means.
    """

    def __init__(self, objects: Sample, groups: Any, *options: Any) -> None:
        data = ModelData.bind(objects)
        self.groups = data.units.column(groups, "groups")
        self._codes, self._labels = _group_codes(self.groups)
        super().__init__(
            data.about(objects, Design.of_numbers(self._codes[:, None], ["group"])), *options
        )
        self._sizes = np.bincount(self._codes)
        arrangement = np.arange(self.nobs)[None], self._codes[None], self._sizes
        if objects.space.flat:
            self._points, self._scale = standardised_rows(objects)
            self._pooled = np.einsum("ij,ij->i", self._points, self._points)
            squared, between = group_spreads(self._points, *arrangement)
        else:
            self._points, self._scale, self._pooled = objects.points, 1.0, pooled_squared(objects)
            squared, between = _curved_spreads(objects.space, self._points, *arrangement)
        moments = _moments(squared, *arrangement[1:])
        self._variances, self._spreads = (x[0] for x in moments)
        floor = EQUAL * self._variances + 1e-24 * self._pooled.mean()
        if (equal := np.sqrt(self._spreads) <= floor).any():
            raise UndefinedError(
                f"In group {first_few(map(label_text, self._labels[equal]))} all objects are "
                "equally far from their mean. The statistic divides by the spread of those "
                "distances, so it is undefined."
            )
        parts = _parts(*moments, between, self._sizes)
        self.mean_statistic, self.variance_statistic = (float(x[0]) for x in parts)
        self.statistic = self.mean_statistic + self.variance_statistic
        self.rsquared = float(max(between[0], 0) / self._pooled.mean())

    def _resampled(self) -> Any:
        space, points, order = self.objects.space, self.objects.points, self.data.order
        if space.flat:
            spreads = partial(group_spreads, narrowed(self._points[order]))
        else:
            spreads = partial(_curved_spreads, space, points[order])
        return partial(_resampled_statistics, spreads, self._codes[order], self._sizes)

    def _asymptotic_pvalue(self, count: int) -> float:
        from scipy.special import chdtrc

        return float(max(chdtrc(len(self._sizes) - 1, self.statistic), SMALLEST_PVALUE))

    @cached_property
    def table(self) -> pd.DataFrame:
        columns = {
            "units": self._sizes,
            "Fréchet variance": self._scale * self._variances,
            "se": self._scale * np.sqrt(self._spreads / self._sizes),
        }
        return pd.DataFrame(columns, self._labels)

    @cached_property
    def means(self) -> Sample:
        space, points = self.objects.space, self.objects.points
        means = [
            space.mean(points[self._codes == code], np.full((1, size), 1 / size))
            for code, size in enumerate(self._sizes)
        ]
        return self.objects.like(np.concatenate(means), self._labels)

    def summary(self) -> Summary:
        """The test, its two parts, and the groups' variances."""
        facts = self._facts() | {
            "From the means": self.mean_statistic,
            "From the variances": self.variance_statistic,
            "Groups": len(self._sizes),
            "R-squared": self.rsquared,
        }
        notes = [*self._notes(), "The test takes the units to be independent."]
        return Summary("Fréchet analysis of variance", facts, {"Groups": self.table}, notes)

    def plot(self, *, ax: Any = None) -> Axes:
        """Draw the groups' means."""
        names = pd.Series(list(map(label_text, self._labels)), self._labels, name=self._labels.name)
        return self.means.plot(ax=ax, color_by=names)


def _group_codes(groups: pd.Series) -> tuple[Array, pd.Index]:
    codes, labels = pd.factorize(groups, sort=True)
    labels = labels.rename("group" if groups.name is None else groups.name)
    if labels.dtype.kind == "O":
        refuse_near_duplicates(labels, "groups")
    if len(labels) < 2:
        raise ValueError(f"All units are in one group, {first_few(labels)}; the test needs two.")
    if (small := np.bincount(codes) < 3).any():
        names = first_few(map(label_text, labels[small]))
        raise ValueError(f"Each group needs at least 3 units, and these have fewer: {names}.")
    return codes, labels


def _curved_spreads(
    space: Space, points: Array, members: Array, codes: Array, sizes: Array
) -> tuple[Array, Array]:
    """``group_spreads`` from means and distances alone."""
    (count, n), k = codes.shape, len(sizes)
    arrangement = np.arange(count)[:, None]
    weights = np.zeros((count, k + 1, n))
    np.add.at(weights, (arrangement, codes, members), 1)
    weights[:, k] = weights.sum(axis=1)
    to_means = squared_to_means(space, points, weights.reshape(-1, n)).reshape(weights.shape)
    squared = to_means[arrangement, codes, members]
    return squared, (to_means[arrangement, k, members] - squared).mean(axis=1)


def _moments(squared: Array, codes: Array, sizes: Array) -> tuple[Array, Array]:
    """The mean and the variance of the squared distances in each arrangement's groups."""
    cells = (codes + len(sizes) * np.arange(len(codes))[:, None]).ravel()
    means = np.bincount(cells, squared.ravel()).reshape(-1, len(sizes)) / sizes
    deviations = squared.ravel() - means.ravel()[cells]
    return means, np.bincount(cells, deviations**2).reshape(means.shape) / sizes


def _parts(variances: Array, spreads: Array, between: Array, sizes: Array) -> tuple[Array, Array]:
    n, shares = sizes.sum(), sizes / sizes.sum()
    # A resample with a degenerate group gives NaN, which counts against rejection.
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        weights = shares / spreads
        common = (weights * variances).sum(axis=1) / weights.sum(axis=1)
        unequal = (weights * (variances - common[:, None]) ** 2).sum(axis=1)
        return n * between**2 / (spreads @ shares**2), n * unequal


def _resampled_statistics(
    spreads: Any,
    codes: Array,
    sizes: Array,
    bootstrap: bool,
    generator: np.random.Generator,
    count: int,
) -> Array:
    drawn = draw_orders(bootstrap, generator, count, len(codes))
    fixed = np.tile(np.arange(len(codes)), (count, 1))
    members, labels = (drawn, codes[fixed]) if bootstrap else (fixed, codes[drawn])
    squared, between = spreads(members, labels, sizes)
    return np.add(*_parts(*_moments(squared, labels, sizes), between, sizes))
