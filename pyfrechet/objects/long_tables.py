"""Reading a long table, with one row a draw or a bin, into distributions."""

import re
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..numerics import ragged
from ..numerics.arrays import Array
from .readers import Reading, Rows, read_bins, read_number, read_points
from .tables import as_frame, column, numbers_and_unit, numeric_column, unit_codes


class Layout(NamedTuple):
    """What the columns of a long table are, and how to read them."""

    unit: Any
    value: Any
    repeats: Hashable | None
    weight: Hashable | None
    bin_width: float | None
    support: Any
    method: str


def read_long(data: Any, layout: Layout, missing: str) -> Reading:
    unit, value, count, weight, bin_width, support, method = layout
    table = as_frame(data)
    if count is not None and weight is not None:
        raise ValueError("Give count= for repeated draws or weight= for mass, not both.")
    two_edges = isinstance(value, list | tuple)
    if two_edges and (len(value) != 2 or bin_width is not None):
        raise ValueError("For bins give value=(lower, upper), or one column and bin_width.")
    name = value[0] if two_edges else value
    values, measure = numbers_and_unit(column(table, name), f"Column {name!r}")
    mass_name = weight if count is None else count
    mass = None if mass_name is None else numeric_column(table, mass_name)
    present = ~np.isnan(values)
    if two_edges:
        upper, _ = numbers_and_unit(column(table, value[1]), f"Column {value[1]!r}")
        present |= ~np.isnan(upper)
    codes, index = unit_codes(table, unit, present)
    if two_edges or bin_width is not None:
        upper = (
            upper if two_edges else _right_edges(values, read_number(bin_width, "bin_width"), name)
        )
        lost = np.count_nonzero(~present & (codes >= 0))
        bins = _merge_bins(np.where(present, codes, -1), len(index), values, upper, mass)
        what = f"column {name if mass_name is None else mass_name!r}"
        reading = read_bins(*bins, index, support, missing, what)._replace(lost=int(lost))
    else:
        rows = Rows(*ragged.group(codes, len(index), values))
        if mass is not None:
            rows = rows._replace(mass=ragged.group(codes, len(index), mass)[0])
        names = f"column {name!r}", f"Column {mass_name!r}"
        reading = read_points(rows, index, support, method, missing, *names, count is not None)
    if two_edges:  # "age_lo" and "age_hi" measure "age"
        stems = {re.sub(r"[\W_][^\W_]*$", "", str(edge)) for edge in value}
        name = stems.pop() if len(stems) == 1 else name
    return reading._replace(name=f"{name} ({measure})" if measure else str(name))


def _right_edges(lower: Array, width: float, name: Hashable) -> Array:
    if not (np.isfinite(width) and width > 0):
        raise ValueError(f"bin_width must be a positive number, not {width!r}.")
    if np.isinf(lower).any():
        raise ValueError(f"Column {name!r} has infinite values.")
    starts = np.append(np.sort(pd.unique(lower[~np.isnan(lower)])), np.inf)
    upper = lower + width
    # 0.1 + 0.2 must meet the bin that starts at 0.3, in single precision too.
    slack = 1e-4 * width
    following = starts[np.searchsorted(starts[:-1], upper - slack)]
    return np.where(following <= upper + slack, following, upper)


def _merge_bins(
    codes: Array, n_units: int, lower: Array, upper: Array, mass: Array | None
) -> tuple[Array, Array, Array, Array]:
    """Each unit's distinct bins in order, with their total mass, and the units' offsets."""
    rows, offsets = ragged.group(codes, n_units, np.arange(len(codes)))
    if not len(rows):
        raise ValueError("The table has no bins.")
    lower = np.where(np.isnan(lower), -np.inf, lower)
    upper = np.where(np.isnan(upper), np.inf, upper)
    rows = rows[ragged.argsort_rows(lower[rows], offsets)]
    codes, lower, upper = codes[rows], lower[rows], upper[rows]
    mass = np.ones(len(rows)) if mass is None else mass[rows]
    new = (codes[1:] != codes[:-1]) | (lower[1:] != lower[:-1]) | (upper[1:] != upper[:-1])
    # A negative count stays apart, so that a sum cannot hide it.
    new |= (mass[1:] < 0) | (mass[:-1] < 0)
    starts = np.flatnonzero(np.append(True, new))
    totals = np.add.reduceat(mass, starts)
    return lower[starts], upper[starts], totals, np.searchsorted(starts, offsets)
