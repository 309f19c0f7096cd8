"""What a sample of distributions was made from. Each source answers for itself, in arrays."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from ..numerics import ragged
from ..numerics.arrays import Array
from ..numerics.order_statistics import (
    PLOTTING_POSITIONS,
    quantile_ranks,
    random_halves,
    sample_quantiles,
)
from ..numerics.piecewise import Knots, interleave, linear_density_cdf, linear_density_quantiles
from ..numerics.smoothing import rule_of_thumb, smoothed_density
from ..spaces.base import Metric
from ..spaces.wasserstein import Wasserstein
from .raw import Halves

Support = tuple[float, float]
UNBOUNDED = (-np.inf, np.inf)


class Source(ABC):
    description: ClassVar[str]

    @abstractmethod
    def knots(self) -> Knots:
        """Where the mass lies."""

    @abstractmethod
    def take(self, positions: Array) -> Self: ...

    @abstractmethod
    def _bandwidths(self) -> Array: ...

    @property
    def n_draws(self) -> Array | None:
        return None

    def halves(self, space: Metric, rng: np.random.Generator) -> Halves | None:
        return None

    def quantile(self, levels: Array) -> Array:
        return self.knots().quantile(levels)

    def cdf(self, x: Array) -> Array:
        return self.knots().cdf(x)

    def extent(self) -> Array:
        """Where each unit's mass starts and ends, n by 2."""
        return self.quantile(np.array([0.0, 1.0]))

    def bandwidths(self) -> Array:
        """The default for smoothing. A point mass borrows the other units' median."""
        bandwidths = self._bandwidths()
        if not bandwidths.any():
            raise ValueError("A point mass has no density. Give a bandwidth to smooth it.")
        return np.where(bandwidths > 0, bandwidths, np.median(bandwidths[bandwidths > 0]))

    def pdf(self, x: Array, support: Support = UNBOUNDED) -> Array:
        return smoothed_density(self.knots(), self.bandwidths(), x, support)


@dataclass(frozen=True, eq=False)
class Draws(Source):
    """Raw draws, sorted within each unit. ``counts`` repeats each value."""

    description = "draws"
    values: Array
    offsets: Array
    counts: Array | None = None
    method: str = "median_unbiased"

    @cached_property
    def n_draws(self) -> Array:
        if self.counts is None:
            return np.diff(self.offsets)
        return ragged.row_sums(self.counts, self.offsets)

    def _repeats(self) -> Array:
        return np.ones(len(self.values)) if self.counts is None else self.counts.astype(float)

    def knots(self) -> Knots:
        return Knots.of_segments(self.values, self.values, self._repeats(), self.offsets)

    def take(self, positions: Array) -> Self:
        elements, offsets = ragged.take_rows(self.offsets, positions)
        counts = None if self.counts is None else self.counts[elements]
        return replace(self, values=self.values[elements], offsets=offsets, counts=counts)

    def _bandwidths(self) -> Array:
        return rule_of_thumb(self.knots(), self.n_draws)

    def quantile(self, levels: Array) -> Array:
        return sample_quantiles(
            self.values, self.offsets, self.counts, self.n_draws, levels, self.method
        )

    def cdf(self, x: Array) -> Array:
        if (a := PLOTTING_POSITIONS[self.method]) is None:
            return super().cdf(x)
        repeats = self._repeats()
        last = ragged.row_cumsums(repeats, self.offsets)
        span = np.repeat(np.maximum(self.n_draws + 1 - 2 * a, 1), np.diff(self.offsets))
        levels = interleave((last - repeats + 1 - a) / span, (last - a) / span)
        return Knots(np.repeat(self.values, 2), levels, 2 * self.offsets).cdf(x)

    def halves(self, space: Metric, rng: np.random.Generator) -> Halves | None:
        """The quantiles of two random halves. A unit of one draw gives it to both."""
        if not isinstance(space, Wasserstein):
            return None
        sizes = np.maximum([self.n_draws // 2, self.n_draws - self.n_draws // 2], 1)
        ranks = quantile_ranks(sizes[..., None], space.levels, self.method)
        both = random_halves(self.values, self.offsets, self.counts, self.n_draws, ranks, rng)
        both[0, self.n_draws == 1] = both[1, self.n_draws == 1]
        return Halves(*both)


@dataclass(frozen=True, eq=False)
class Atoms(Source):
    """Exact discrete distributions: sorted points with positive mass."""

    description = "weighted points"
    values: Array
    offsets: Array
    mass: Array

    def knots(self) -> Knots:
        return Knots.of_segments(self.values, self.values, self.mass, self.offsets)

    def take(self, positions: Array) -> Self:
        elements, offsets = ragged.take_rows(self.offsets, positions)
        return type(self)(self.values[elements], offsets, self.mass[elements])

    def _bandwidths(self) -> Array:
        knots = self.knots()
        shares = knots.p[1::2] - knots.p[::2]
        return rule_of_thumb(knots, 1 / ragged.row_sums(shares**2, self.offsets))


@dataclass(frozen=True, eq=False)
class Bins(Source):
    """Histograms: each unit's occupied bins in order, and the union of all ``edges``."""

    description = "histograms"
    lower: Array
    upper: Array
    mass: Array
    offsets: Array
    edges: Array

    @classmethod
    def of_table(cls, mass: Array, edges: Array) -> Self:
        occupied = mass > 0
        bins = np.nonzero(occupied)[1]
        offsets = ragged.offsets_of(occupied.sum(axis=1))
        return cls(edges[bins], edges[bins + 1], mass[occupied], offsets, edges)

    def knots(self) -> Knots:
        return Knots.of_segments(self.lower, self.upper, self.mass, self.offsets)

    def take(self, positions: Array) -> Self:
        bins, offsets = ragged.take_rows(self.offsets, positions)
        return type(self)(self.lower[bins], self.upper[bins], self.mass[bins], offsets, self.edges)

    def _bandwidths(self) -> Array:
        # Half a typical bin removes the steps and little else.
        widths = ragged.row_sums((self.upper - self.lower) * self.mass, self.offsets)
        return widths / ragged.row_sums(self.mass, self.offsets) / 2

    def pdf(self, x: Array, support: Support = UNBOUNDED) -> Array:
        return self.knots().slope(x)


@dataclass(frozen=True, eq=False)
class DensityGrid(Source):
    """Densities of unit mass that are linear between the nodes of ``grid`` and 0 beyond."""

    description = "densities"
    densities: Array
    grid: Array

    @cached_property
    def _cdf(self) -> Array:
        return linear_density_cdf(self.densities, self.grid)

    def knots(self) -> Knots:
        return Knots.of_rows(self.grid, self._cdf)

    def take(self, positions: Array) -> Self:
        return type(self)(self.densities[positions], self.grid)

    def _bandwidths(self) -> Array:
        return np.full(len(self.densities), np.median(np.diff(self.grid)))

    def quantile(self, levels: Array) -> Array:
        return linear_density_quantiles(self.densities, self.grid, self._cdf, levels)

    def _locate(self, x: Array) -> tuple[Array, Array, Array]:
        """Each point's cell, its distance into the cell, and the densities there."""
        inside = np.clip(x, self.grid[0], self.grid[-1])
        cell = np.searchsorted(self.grid[1:-1], inside, side="right")
        step = inside - self.grid[cell]
        share = step / np.diff(self.grid)[cell]
        heights = self.densities[:, cell] * (1 - share) + self.densities[:, cell + 1] * share
        return cell, step, heights

    def cdf(self, x: Array) -> Array:
        cell, step, heights = self._locate(x)
        return np.minimum(self._cdf[:, cell] + step * (self.densities[:, cell] + heights) / 2, 1)

    def pdf(self, x: Array, support: Support = UNBOUNDED) -> Array:
        return self._locate(x)[2] * ((x >= self.grid[0]) & (x <= self.grid[-1]))


@dataclass(frozen=True, eq=False)
class QuantileGrid(Source):
    """Quantile functions that are linear between ``levels``.

    The outer pieces continue to levels 0 and 1, as far as the support allows. ``sizes`` are
    the numbers of draws, where the quantiles were reduced from draws.
    """

    description = "quantiles"
    quantiles: Array
    levels: Array
    support: Support = UNBOUNDED
    sizes: Array | None = None

    @property
    def n_draws(self) -> Array | None:
        return self.sizes

    def knots(self) -> Knots:
        q, levels = self.quantiles, self.levels
        low, high = q[:, 0], q[:, -1]
        if len(levels) > 1:
            low = low - (q[:, 1] - low) * levels[0] / (levels[1] - levels[0])
            high = high + (high - q[:, -2]) * (1 - levels[-1]) / (levels[-1] - levels[-2])
        x = np.column_stack([low, q, high]).clip(*self.support)
        return Knots.of_rows(x, np.concatenate([[0.0], levels, [1.0]]))

    def take(self, positions: Array) -> Self:
        sizes = None if self.sizes is None else self.sizes[positions]
        return replace(self, quantiles=self.quantiles[positions], sizes=sizes)

    def _bandwidths(self) -> Array:
        # Given and fitted quantiles are far less noisy than as many draws.
        sizes = min(len(self.levels), 100) ** 2 if self.sizes is None else self.sizes
        return rule_of_thumb(self.knots(), sizes)

    def quantile(self, levels: Array) -> Array:
        return self.quantiles if np.array_equal(levels, self.levels) else super().quantile(levels)

    def check_reaches(self, levels: Array) -> None:
        """Refuse to continue the quantiles by more than one step of their own grid."""
        own = self.levels
        steps = 1.001 * np.diff(own)[[0, -1]] if len(own) > 1 else (0, 0)
        if levels[0] < own[0] - steps[0] or levels[-1] > own[-1] + steps[1]:
            raise ValueError(
                f"These quantiles cover levels {own[0]:g} to {own[-1]:g}, but levels "
                f"{levels[0]:g} to {levels[-1]:g} are needed."
            )
