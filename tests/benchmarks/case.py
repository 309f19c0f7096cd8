"""One timed call, beside its peers."""

from collections.abc import Callable
from dataclasses import dataclass, field


class Absent(Exception):
    """A peer is not installed."""


@dataclass
class Case:
    """`ours()` is timed whole, building and validating the sample included.

    `peers` maps a name to a function that prepares the peer and returns the call to time, or
    raises Absent or ImportError. `gap(our_answer, peer_answer)` is the largest difference,
    which must not exceed `tolerance`. `target` is the speed-up wanted over the fastest peer: a
    number, or a function of that peer's seconds that gives a number or None.
    """

    name: str
    ours: Callable
    peers: dict = field(default_factory=dict)
    target: float | Callable | None = None
    gap: Callable | None = None
    tolerance: float = 1e-8
