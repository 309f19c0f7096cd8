"""Giving warnings, and holding them back in one thread only.

``warnings.catch_warnings`` changes the filters of the whole process, so it is not safe in threads.
"""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from .errors import FrechetWarning

# The kinds of warning that are being held back, innermost first, and the list for each.
_HOLDERS: ContextVar[tuple[tuple[type[FrechetWarning], list[FrechetWarning]], ...]]
_HOLDERS = ContextVar("holders", default=())


def warn(warning: FrechetWarning) -> None:
    """Warn at the first line outside this package, unless the warning is held back."""
    for category, held in _HOLDERS.get():
        if isinstance(warning, category):
            held.append(warning)
            return
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "pyfrechet":
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)


@contextmanager
def held_back(category: type[FrechetWarning]) -> Iterator[list[FrechetWarning]]:
    """Within the block, ``warn`` puts warnings of this kind in a list instead of giving them."""
    held: list[FrechetWarning] = []
    token = _HOLDERS.set(((category, held), *_HOLDERS.get()))
    try:
        yield held
    finally:
        _HOLDERS.reset(token)
