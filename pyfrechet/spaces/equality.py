"""Comparing, by value, whatever a user's space may hold."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, partial
from operator import attrgetter

import numpy as np
import pandas as pd


def attributes(holder: object) -> dict[str, object]:
    """What an object was given. Cached values are left out: use alone fills them in."""
    state = object.__getstate__(holder)
    plain, slots = state if isinstance(state, tuple) else (state, None)
    return {
        name: value
        for name, value in ((plain or {}) | (slots or {})).items()
        if not isinstance(getattr(type(holder), name, None), cached_property)
    }


def equal(a: object, b: object, within: tuple[tuple[object, object], ...] = ()) -> bool:
    """Missing values equal each other. ``within`` lists the pairs that contain this one."""
    if a is b or any(a is x and b is y for x, y in within):
        return True
    same = partial(equal, within=(*within, (a, b)))
    if isinstance(a, pd.DataFrame | pd.Series):
        return type(a) is type(b) and same(_table(a), _table(b))
    if hasattr(a, "nnz") and hasattr(b, "nnz"):
        from scipy.sparse import find

        return same(*((attrgetter("shape")(matrix), find(matrix)) for matrix in (a, b)))
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(same, a, b))
    if hasattr(a, "__array__") or hasattr(b, "__array__"):
        with suppress(ValueError):  # a ragged list is no array
            x, y = np.asarray(a), np.asarray(b)
            if x.dtype.kind in "biufc" and y.dtype.kind in "biufc":
                return np.array_equal(x, y, equal_nan=True)
            return same(x.tolist(), y.tolist())
        return False
    if isinstance(a, int | float) and isinstance(b, int | float):
        return a == b or (a != a and b != b)
    if type(a) is not type(b):
        return False
    parts = _parts(a)
    return (a == b) is True if parts is None else same(parts, _parts(b))


def _table(table: pd.DataFrame | pd.Series) -> tuple[object, ...]:
    return *table.axes, table.to_numpy()


def _parts(value: object) -> object:
    """What defines a function or a plain object; None for what is compared with ``==``."""
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if inspect.ismethod(value):
        return value.__func__, value.__self__
    if inspect.isfunction(value):
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        return value.__module__, value.__code__, value.__defaults__, value.__kwdefaults__, closure
    if inspect.isclass(value) or inspect.ismodule(value):
        return None
    return attributes(value) if hasattr(value, "__dict__") else None
