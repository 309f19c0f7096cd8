"""Reading histograms from a wide table, and choosing the levels at which to work with them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..numerics.arrays import Array
from ..numerics.quadrature import midpoints
from .bins import are_bins, bin_edges
from .columns import order_on_grid
from .labels import Carried, carried, chosen_units, in_order_of
from .readers import DEFAULT_LEVELS, Reading, Wide, ragged_rows, read_bins, read_wide
from .sources import Bins, QuantileGrid
from .tables import Labels, numeric_array, refuse_units, supplies_labels

# An end bin is a heap if it is this much denser than its neighbour, as infant deaths are.
_HEAP = 3.0
# Between these shares, a heap is both worth keeping and too small for even levels.
_SMALLEST_SHARE, _LARGEST_SHARE = 5e-4, 0.05
# The relative error in a heap's share that is let pass, and that of the finer levels.
_TOLERATED, _FINE = 0.05, 0.02


def read_histograms(
    counts: Any, edges: Any, index: Labels | None, support: Any, missing: str
) -> Reading:
    if _is_one_list_a_unit(edges):
        return _read_ragged(carried(counts), edges, index, support, missing)
    wide = read_wide(counts, "counts", index, absent=0.0)
    lower, upper, order = _shared_bins(wide, edges)
    n_units = len(wide.values)
    mass = wide.in_order(order).ravel()
    offsets = np.arange(n_units + 1) * len(order)
    lower, upper = np.tile(lower, n_units), np.tile(upper, n_units)
    return read_bins(lower, upper, mass, offsets, wide.index, support, missing, "counts")


def _is_one_list_a_unit(edges: Any) -> bool:
    if edges is None or isinstance(edges, Mapping | pd.DataFrame):
        return edges is not None
    if np.isscalar(edges):
        raise ValueError(f"edges must be a list of the bins' edges, not {edges!r}.")
    return np.ndim(next(iter(edges), 0)) > 0


def _shared_bins(wide: Wide, edges: Any) -> tuple[Array, Array, Array]:
    """The bins' edges in order, and the column of each."""
    columns = wide.columns
    if edges is not None and isinstance(next(iter(edges), 0), str | pd.Interval):
        labels = pd.Index(list(edges))
        if are_bins(list(labels)):
            wide.check_width(len(labels), f"{len(labels)} bins")
            if not supplies_labels(columns) or set(labels) == set(columns):
                return _labelled_bins(columns if supplies_labels(columns) else labels, "edges")
            lower, upper, _ = _labelled_bins(labels, "edges")
            return lower, upper, order_on_grid(columns, lower, upper, "counts", "edges")
    if edges is None:
        if not are_bins(list(columns)):
            raise ValueError(
                "Give edges=, or label the columns of counts with their bins, such as '5-9', "
                "'110+' or pandas Intervals. A lone number could be any point of its bin."
            )
        return _labelled_bins(columns, "the columns of counts")
    ends = _without_gaps(numeric_array(edges, "edges"))
    wide.check_width(len(ends) - 1, f"{len(ends)} edges")
    lower, upper = ends[:-1], ends[1:]
    if (lower >= upper).any():  # refused with the bins
        return lower, upper, np.arange(len(lower))
    return lower, upper, order_on_grid(columns, lower, upper, "counts", "edges")


def _labelled_bins(labels: pd.Index, what: str) -> tuple[Array, Array, Array]:
    lower, upper = bin_edges(list(labels), what)
    order = np.argsort(lower, kind="stable")
    return lower[order], upper[order], order


def _without_gaps(edges: Array) -> Array:
    if np.isnan(edges).any():
        raise ValueError("edges has missing values. An open bin ends at infinity.")
    return edges


def _read_ragged(
    counts: Carried, edges: Any, index: Labels | None, support: Any, missing: str
) -> Reading:
    positions, labels = chosen_units(counts, index)
    own_edges = in_order_of(counts, edges, "edges", "counts")
    mass, units = ragged_rows(Carried(counts.take(positions), labels), "counts")
    ends, listed = ragged_rows(Carried(own_edges.take(positions), None), "edges")
    if len(listed) != len(units):
        raise ValueError(f"counts has {len(units)} units, but edges {len(listed)}.")
    wrong = np.diff(ends.offsets) != np.diff(mass.offsets) + 1
    refuse_units(wrong, units, "There must be one more edge than counts")
    lower = np.delete(_without_gaps(ends.values), ends.offsets[1:] - 1)
    upper = np.delete(ends.values, ends.offsets[:-1])
    rows = counts.take(positions)
    for k, row in enumerate(rows.iloc if isinstance(rows, pd.DataFrame) else rows):
        if isinstance(row, pd.Series) and not isinstance(row.index, pd.RangeIndex):
            own = slice(*mass.offsets[k : k + 2])
            order = order_on_grid(row.index, lower[own], upper[own], "counts", "edges")
            mass.values[own] = mass.values[own][order]
    return read_bins(lower, upper, mass.values, mass.offsets, units, support, missing, "counts")


def levels_for_heaps(bins: Bins) -> Array | None:
    """Levels that are finer in a tail, where the default ones would smear a small end bin."""
    low, high = (_smears_a_heap(bins, top) for top in (False, True))
    if not (low or high):
        return None
    count = round(np.log(_LARGEST_SHARE / _SMALLEST_SHARE) / _FINE)
    beyond = _SMALLEST_SHARE / 2.0 ** np.arange(5, 0, -1)
    fine = np.append(beyond, np.geomspace(_SMALLEST_SHARE, _LARGEST_SHARE, count))
    even = midpoints(DEFAULT_LEVELS)
    coarse = even[even < _LARGEST_SHARE]
    middle = even[len(coarse) : -len(coarse)]
    return np.concatenate([fine if low else coarse, middle, 1 - (fine if high else coarse)[::-1]])


def _smears_a_heap(bins: Bins, top: bool) -> bool:
    units = np.flatnonzero(np.diff(bins.offsets) > 1)
    if not len(units):
        return False
    end = bins.offsets[units + 1] - 1 if top else bins.offsets[units]
    outer, inner = (
        bins.mass[k] / (bins.upper[k] - bins.lower[k]) for k in (end, end - 1 if top else end + 1)
    )
    if np.median(outer / inner) < _HEAP:
        return False
    shares = bins.mass[end] / np.add.reduceat(bins.mass, bins.offsets[:-1])[units]
    small = (shares >= _SMALLEST_SHARE) & (shares <= _LARGEST_SHARE)
    if not small.any():
        return False
    edges, which = np.unique((bins.lower if top else bins.upper)[end[small]], return_inverse=True)
    levels = midpoints(DEFAULT_LEVELS)
    support = bins.edges[0], bins.edges[-1]
    quantiles = bins.take(units[small]).quantile(levels)
    for k, edge in enumerate(edges):
        below = QuantileGrid(quantiles[which == k], levels, support).cdf(np.array([edge]))[:, 0]
        kept = 1 - below if top else below
        if (np.abs(kept / shares[small][which == k] - 1) > _TOLERATED).any():
            return True
    return False
