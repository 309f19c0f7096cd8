"""Checks of arguments, and the wording of their messages."""

from collections.abc import Collection, Iterable
from numbers import Integral

import numpy as np


def first_few(items: Iterable[object], limit: int = 5) -> str:
    """The first few items, for an error message."""
    listed = list(items)
    shown = ", ".join(repr(str(x)) if isinstance(x, str) else str(x) for x in listed[:limit])
    return shown if len(listed) <= limit else f"{shown} and {len(listed) - limit} more"


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if not any(type(value) is not np.ndarray and value == choice for choice in choices):
        raise ValueError(
            f"{name} must be one of {first_few(choices, len(choices))}, not {value!r}."
        )


def check_count(name: str, value: object, minimum: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")


def check_fraction(name: str, value: float) -> None:
    if not 0 < value < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1, not {value!r}.")
