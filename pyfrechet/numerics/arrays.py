"""The array type, and the small checks that every layer uses."""

from collections.abc import Collection, Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Seed = int | np.random.Generator | np.random.SeedSequence | None

# Temporaries of this many numbers stay in the processor's cache.
BLOCK_SIZE = 1 << 18


def row_blocks(n_rows: int, row_size: int, block_size: int = BLOCK_SIZE) -> Iterator[slice]:
    """Slices that cover ``n_rows`` rows, about ``block_size`` numbers at a time."""
    step = max(1, block_size // max(1, row_size))
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def frozen(array: Array) -> Array:
    """A read-only view."""
    view = array.view()
    view.flags.writeable = False
    return view


def some(items: Iterable[Any], limit: int = 5) -> str:
    """The first few items, for an error message."""
    listed = list(items)
    shown = ", ".join(repr(str(x)) if isinstance(x, str) else str(x) for x in listed[:limit])
    return shown if len(listed) <= limit else f"{shown} and {len(listed) - limit} more"


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not any(type(value) is not np.ndarray and value == choice for choice in choices):
        raise ValueError(f"{name} must be one of {some(choices, len(choices))}, not {value!r}.")


def check_count(name: str, value: Any, minimum: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")


def check_fraction(name: str, value: float) -> None:
    if not 0 < value < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1, not {value!r}.")
