"""The data from which a sample's points were estimated."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np

from ..numerics import ragged
from ..numerics.arrays import Array
from ..spaces.base import Metric


class Halves(NamedTuple):
    """Coordinates estimated twice, from disjoint random halves of each unit's draws."""

    first: Array
    second: Array


def joined_offsets(offsets: Sequence[Array]) -> Array:
    """The offsets of several sets of ragged rows, laid end to end."""
    return ragged.offsets_of(np.concatenate([np.diff(part) for part in offsets]))


class Raw(Protocol):
    """What lies behind each unit's point: draws, bins, vectors or events. It is immutable."""

    @property
    def n_draws(self) -> Array | None:
        """The number of draws behind each unit, if it is known."""

    def take(self, positions: Array) -> Self:
        """The data of the units at these positions."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self | None:
        """The units of all the parts in turn, or None if one such object cannot hold them."""

    def halves(self, space: Metric, rng: np.random.Generator) -> Halves | None:
        """A random split of each unit's draws, if the halves have coordinates in ``space``."""
