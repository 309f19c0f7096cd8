"""The event times behind a sample of point processes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..numerics import ragged
from ..numerics.arrays import Array
from .raw import Pool, joined_offsets
from .sources import Draws

# These crowd towards 0 and 1, where the outermost quantiles of a unit fall.
_REFERENCE_LEVELS = np.sin(np.linspace(0, np.pi / 2, 2001)) ** 2


@dataclass(frozen=True, eq=False)
class Events:
    """Each unit's sorted times, and the quantile function that is followed between them."""

    times: Array
    offsets: Array
    pooled: bool
    reference_levels: Array
    reference_times: Array

    @classmethod
    def within(
        cls, window: tuple[float, float], times: Array, offsets: Array, pooled: bool
    ) -> Self:
        """The reference is the distribution of all events if ``pooled``, else the uniform."""
        every = np.concatenate([window[:1], np.sort(times) if pooled else [], window[1:]])
        kept = np.unique(np.round(_REFERENCE_LEVELS * (len(every) - 1)).astype(int))
        return cls(times, offsets, pooled, kept / kept[-1], every[kept])

    def points(self, levels: Array) -> Array:
        """Each unit's count, then the quantiles of its times."""
        times, offsets, counts = self.times, self.offsets, np.diff(self.offsets)
        grid, reference = self.reference_levels, self.reference_times
        # Coming from both sides puts a tied time in the middle of its levels.
        ranks = np.interp(times, reference, grid) + np.interp(-times, -reference[::-1], grid[::-1])
        anchored = (counts == 0) | self.pooled
        at = np.column_stack([offsets[:-1], offsets[1:]])[anchored].ravel()
        knots = np.insert(ranks / 2, at, np.tile([0, 1], anchored.sum()))
        sizes = np.where(anchored, counts + 2, counts)
        draws = Draws(knots, ragged.offsets_of(sizes), method="linear")
        return np.column_stack([counts, np.interp(draws.quantile(levels), grid, reference)])

    @property
    def n_draws(self) -> Array:
        return np.maximum(np.diff(self.offsets), 1)

    @property
    def effective_sizes(self) -> Array:
        return self.n_draws

    def take(self, positions: Array) -> Self:
        events, offsets = ragged.take_rows(self.offsets, positions)
        return replace(self, times=self.times[events], offsets=offsets)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self | None:
        first = parts[0]
        if any(part.pooled != first.pooled for part in parts):
            return None
        times = np.concatenate([part.times for part in parts])
        offsets = joined_offsets([part.offsets for part in parts])
        if all(np.array_equal(part.reference_times, first.reference_times) for part in parts):
            return replace(first, times=times, offsets=offsets)
        window = first.reference_times[0], first.reference_times[-1]
        return cls.within(window, times, offsets, first.pooled)

    def pool(self, rng: np.random.Generator) -> Pool:
        return Pool(self.offsets, self.only)

    def only(self, keep: Array) -> Self:
        offsets = ragged.kept_offsets(self.offsets, keep)
        return replace(self, times=self.times[keep], offsets=offsets)
