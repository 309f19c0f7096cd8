"""The data from which a sample's points were estimated."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np

from ..numerics import ragged
from ..numerics.arrays import Array


class Halves(NamedTuple):
    """Coordinates estimated twice, from disjoint halves of each unit's draws."""

    first: Array
    second: Array


def joined_offsets(offsets: Sequence[Array]) -> Array:
    """The offsets of several sets of ragged rows, laid end to end."""
    return ragged.offsets_of(np.concatenate([np.diff(part) for part in offsets]))


class Pool(NamedTuple):
    """The rows from which subsamples are taken: unit i has ``offsets[i]:offsets[i + 1]``."""

    offsets: Array
    # The raw data that are left, from a mask of the rows or from how many of their counts stay.
    keeping: Callable[[Array], Raw]
    # The number of draws in each row, if a row is not one draw.
    counts: Array | None = None
    # Whether the rows are a series. If not, their order must not depend on that of a table.
    in_time: bool = False

    @property
    def sizes(self) -> Array:
        if self.counts is None:
            return np.diff(self.offsets)
        return ragged.row_sums(self.counts, self.offsets)


class Raw(Protocol):
    """What lies behind each unit's point: draws, bins, vectors or events. It is immutable."""

    @property
    def n_draws(self) -> Array | None:
        """The number of draws behind each unit, if it is known."""

    @property
    def effective_sizes(self) -> Array | None:
        """The number of independent, equally weighted draws that would be as precise."""

    def take(self, positions: Array) -> Self:
        """The data of the units at these positions."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self | None:
        """The units of all the parts in turn, or None if one such object cannot hold them."""

    def pool(self, rng: np.random.Generator) -> Pool | None:
        """The draws, if their number is known. Where they are lost, draws that could be them."""
