"""The error for a quantity that these data do not define."""

from collections.abc import Callable
from typing import Any


class UndefinedError(ValueError):
    """The fit stands, but this statistic does not exist. Summaries print the reason."""


def or_undefined(notes: list[str], compute: Callable[[], Any]) -> Any:
    """The value; or a word in its place, with the reason added to ``notes``."""
    try:
        return compute()
    except UndefinedError as reason:
        notes.append(str(reason))
        return "undefined"
