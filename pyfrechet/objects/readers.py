"""Checking users' draws, histograms, densities and quantiles, and making sources of them."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..numerics import ragged
from ..numerics.arrays import Array
from ..numerics.checks import check_choice, check_count, first_few
from ..numerics.order_statistics import PLOTTING_POSITIONS
from ..numerics.quadrature import midpoints, trapezoid_weights
from .matching import supplies_labels
from .sources import UNBOUNDED, Atoms, Bins, DensityGrid, Draws, QuantileGrid, Source, Support
from .tables import as_pandas, numeric_array, refuse_units, unit_index


class Reading(NamedTuple):
    source: Source
    index: pd.Index
    support: Support
    notes: tuple[str, ...] = ()
    name: str | None = None
    # Dropping units turns an unnamed RangeIndex into numbers that are still no labels.
    labelled: bool | None = None
    lost: int = 0  # missing draws


class Rows(NamedTuple):
    """Ragged rows of ``values``, each with an optional ``mass``. The values are ours to sort."""

    values: Array
    offsets: Array
    mass: Array | None = None


def read_number(value: Any, what: str) -> float:
    """A number, a duration or a time of day, in the units that columns of them are read in."""
    return float(value if isinstance(value, Real) else numeric_array([value], what)[0])


def read_support(support: Any, default: Support = UNBOUNDED) -> Support:
    if support is None:
        return float(default[0]), float(default[1])
    if np.ndim(support) != 1 or len(support) != 2:
        raise ValueError(f"support must be (lower, upper), not {support!r}.")
    lower, upper = (
        far if end is None else read_number(end, "support") for end, far in zip(support, UNBOUNDED)
    )
    if not lower < upper:
        raise ValueError(f"support must have lower < upper, not {support!r}.")
    return lower, upper


def read_grid(grid: Any, what: str, minimum: int = 2) -> Array:
    nodes = np.array(numeric_array(grid, what))
    if nodes.ndim != 1 or len(nodes) < minimum:
        raise ValueError(f"{what} must be a list of at least {minimum} numbers.")
    if not (np.isfinite(nodes).all() and (nodes[1:] > nodes[:-1]).all()):
        raise ValueError(f"{what} must be finite and strictly increasing.")
    return nodes


def read_levels(levels: Any) -> Array:
    if isinstance(levels, Integral):
        check_count("levels", levels)
        return midpoints(int(levels))
    nodes = read_grid(levels, "levels", 1)
    if nodes[0] < 0 or nodes[-1] > 1:
        raise ValueError(f"levels must lie in [0, 1], but run from {nodes[0]:g} to {nodes[-1]:g}.")
    return nodes


def _rectangle(
    rows: Any, what: str, width: int, against: str, index: Any
) -> tuple[Array, pd.Index]:
    if isinstance(rows, Mapping):
        rows, index = list(rows.values()), list(rows) if index is None else index
    table = numeric_array(rows, what)
    if table.ndim == 1:
        table, rows = table[None], None
    if table.ndim != 2 or not table.size:
        raise ValueError(f"{what} must have one row for each unit, not shape {table.shape}.")
    if table.shape[1] != width:
        raise ValueError(f"{what} has {table.shape[1]} columns, but there are {against}.")
    return table, unit_index(index, len(table), rows)


def _check_inside(extent: Array, support: Support, index: pd.Index, what: str) -> None:
    if (outside := (extent[:, 0] < support[0]) | (extent[:, -1] > support[1])).any():
        low, high = extent[:, 0].min(), extent[:, -1].max()
        problem = f"{what} lies outside the support ({support[0]:g}, {support[1]:g})"
        refuse_units(outside, index, problem, f"The data run from {low:g} to {high:g}.")


def _check_mass(mass: Array, offsets: Array, index: pd.Index, what: str) -> None:
    for bad, problem, advice in (
        (np.isnan(mass), "missing", "Use 0 where there is no mass."),
        (np.isinf(mass), "infinite", ""),
        (mass < 0, "negative", ""),
    ):
        if bad.any():
            units = np.isin(np.arange(len(index)), ragged.row_ids(offsets)[bad])
            refuse_units(units, index, f"{what} has {problem} values", advice)


def drop_empty(
    offsets: Array, index: pd.Index, missing: str, what: str
) -> tuple[Array, pd.Index, tuple[str, ...]]:
    check_choice("missing", missing, ("raise", "drop"))
    empty = offsets[1:] == offsets[:-1]
    if empty.all():
        raise ValueError(f"There are no draws in {what}.")
    if not empty.any():
        return offsets, index, ()
    if missing == "raise":
        refuse_units(empty, index, f"No draws in {what}", 'missing="drop" leaves them out.')
    return (
        np.unique(offsets),
        index[~empty],
        (f"Units dropped for having no draws: {empty.sum()}.",),
    )


def ragged_rows(rows: Any, what: str, index: Any) -> tuple[Rows, pd.Index]:
    """A copy of a list of lists, a mapping, a grouped column, or a table with a row a unit."""
    rows = as_pandas(rows)
    if isinstance(rows, pd.api.typing.SeriesGroupBy):
        rows = rows.agg(list)
    if isinstance(rows, Mapping):
        rows, index = list(rows.values()), list(rows) if index is None else index
    if isinstance(rows, np.ndarray | pd.DataFrame) and rows.ndim == 2:
        table = numeric_array(rows, what)
        flat = Rows(table.flatten(), np.arange(len(table) + 1) * table.shape[1])
        return flat, unit_index(index, len(table), rows)
    parts = [numeric_array(row, what) for row in rows]
    if any(part.ndim != 1 for part in parts):
        raise ValueError(f"{what} must hold one list of numbers for each unit; [x] is one unit.")
    offsets = ragged.offsets_of(np.array([len(part) for part in parts]))
    return Rows(np.concatenate([[], *parts]), offsets), unit_index(index, len(parts), rows)


def read_samples(
    samples: Any, weights: Any, index: Any, support: Any, method: str, missing: str
) -> Reading:
    rows, index = ragged_rows(samples, "samples", index)
    if weights is not None:
        if isinstance(samples, Mapping) and isinstance(weights, Mapping):
            if odd := samples.keys() ^ weights.keys():
                raise ValueError(f"samples and weights have different keys: {first_few(odd)}.")
            weights = [weights[key] for key in samples]
        mass, mass_index = ragged_rows(weights, "weights", None)
        if len(mass_index) != len(index):
            raise ValueError(f"samples has {len(index)} units, but weights {len(mass_index)}.")
        if isinstance(weights, pd.DataFrame | pd.Series) and not mass_index.equals(
            getattr(samples, "index", None) if hasattr(samples, "iloc") else mass_index
        ):
            raise ValueError("samples and weights must have the same labels in the same order.")
        points, given = np.diff(rows.offsets), np.diff(mass.offsets)
        first = np.argmax(points != given)
        advice = f"The first has {points[first]} points and {given[first]} weights."
        refuse_units(points != given, index, "Points and weights differ in number", advice)
        rows = rows._replace(mass=mass.values)
    return read_points(rows, index, support, method, missing, "samples", "weights", counted=False)


def read_points(
    rows: Rows,
    index: pd.Index,
    support: Any,
    method: str,
    missing: str,
    what: str,
    mass_name: str,
    counted: bool,
) -> Reading:
    """Draws, counted draws or weighted points. Missing values are dropped and noted."""
    check_choice("method", method, PLOTTING_POSITIONS)
    values, offsets, mass = rows
    keep = ~np.isnan(values)
    lost = len(keep) - int(np.count_nonzero(keep))
    if mass is not None:
        _check_mass(np.where(keep, mass, 0.0), offsets, index, mass_name)
        if counted and (mass[keep] % 1).any():
            raise ValueError(f"{mass_name} must hold whole numbers. For shares, use weight=.")
        lost = int(np.nansum(mass[~keep])) if counted else lost
        keep &= mass > 0
        mass = mass[keep]
    if not keep.all():
        values, offsets = values[keep], ragged.kept_offsets(offsets, keep)
    offsets, kept, notes = drop_empty(offsets, index, missing, what)
    source: Source
    if mass is None:
        ragged.sort_rows(values, offsets)
        source = Draws(values, offsets, None, method)
    else:
        order = ragged.argsort_rows(values, offsets)
        values, mass = values[order], mass[order]
        counts = mass.astype(np.int64) if counted else None
        source = Draws(values, offsets, counts, method) if counted else Atoms(values, offsets, mass)
    extent = np.column_stack([values[offsets[:-1]], values[offsets[1:] - 1]])
    refuse_units(np.isinf(extent).any(axis=1), kept, f"There are infinite values in {what}")
    support = read_support(support)
    _check_inside(extent, support, kept, f"A draw in {what}")
    return Reading(source, kept, support, notes, labelled=supplies_labels(index), lost=lost)


def read_histograms(counts: Any, edges: Any, index: Any, support: Any, missing: str) -> Reading:
    shared = np.ndim(next(iter(edges), 0)) == 0
    if shared:
        bins = len(edges) - 1
        table, index = _rectangle(counts, "counts", bins, f"{bins + 1} edges", index)
        edges = np.broadcast_to(numeric_array(edges, "edges"), (len(table), bins + 1))
        counts = table
    mass, index = ragged_rows(counts, "counts", index)
    ends, _ = ragged_rows(edges, "edges", index)
    if np.isnan(ends.values).any():
        raise ValueError("edges has missing values. An open bin ends at infinity.")
    wrong = np.diff(ends.offsets) != np.diff(mass.offsets) + 1
    refuse_units(wrong, index, "There must be one more edge than counts")
    lower, upper = (
        np.delete(ends.values, ends.offsets[1:] - 1),
        np.delete(ends.values, ends.offsets[:-1]),
    )
    return read_bins(lower, upper, mass.values, mass.offsets, index, support, missing, "counts")


def read_bins(
    lower: Array,
    upper: Array,
    mass: Array,
    offsets: Array,
    index: pd.Index,
    support: Any,
    missing: str,
    what: str,
) -> Reading:
    """Bins in order within each unit. An end that is missing or infinite is the support's."""
    _check_mass(mass, offsets, index, what)
    floor, ceiling = read_support(support)
    lower = np.where(np.isfinite(lower), lower, floor)
    upper = np.where(np.isfinite(upper), upper, ceiling)
    if np.isinf(lower).any() or np.isinf(upper).any():
        raise ValueError("A bin is open, or lacks an edge. Close it with support=(lower, upper).")
    if (backward := lower >= upper).any():
        a, b = lower[backward][0], upper[backward][0]
        raise ValueError(f"Bin edges must increase, but a bin runs from {a:g} to {b:g}.")
    edges = np.sort(pd.unique(np.concatenate([lower, upper])))
    keep = mass > 0
    offsets, kept, notes = drop_empty(ragged.kept_offsets(offsets, keep), index, missing, what)
    source = Bins(lower[keep], upper[keep], mass[keep], offsets, edges)
    overlaps = np.append(False, source.lower[1:] < source.upper[:-1])
    overlaps[offsets[:-1]] = False
    refuse_units(np.logical_or.reduceat(overlaps, offsets[:-1]), kept, "Bins overlap")
    support = read_support(support, (edges[0], edges[-1]))
    extent = np.column_stack([source.lower[offsets[:-1]], source.upper[offsets[1:] - 1]])
    _check_inside(extent, support, kept, "A bin")
    return Reading(source, kept, support, notes, labelled=supplies_labels(index))


def read_densities(densities: Any, grid: Any, index: Any, support: Any) -> Reading:
    grid = read_grid(grid, "grid")
    table, index = _rectangle(densities, "densities", len(grid), f"{len(grid)} grid points", index)
    _check_mass(table.ravel(), np.arange(len(table) + 1) * len(grid), index, "densities")
    totals = table @ trapezoid_weights(grid)
    refuse_units(totals == 0, index, "A density is 0 everywhere")
    source = DensityGrid(np.ascontiguousarray(table / totals[:, None]), grid)
    if support is not None:
        _check_inside(source.extent(), read_support(support), index, "Mass")
    return Reading(source, index, read_support(support, (grid[0], grid[-1])))


def read_quantiles(quantiles: Any, levels: Any, index: Any, support: Any) -> Reading:
    levels, support = read_levels(levels), read_support(support)
    table, index = _rectangle(quantiles, "quantiles", len(levels), f"{len(levels)} levels", index)
    table, faulty = ragged.copy_monotone(table)
    if faulty.any():
        advice = "Levels 0 and 1 need a bounded distribution." if levels[-1] == 1 else ""
        refuse_units(np.isnan(table).any(axis=1), index, "Quantiles are missing")
        refuse_units(np.isinf(table).any(axis=1), index, "Quantiles are infinite", advice)
        mended = np.maximum.accumulate(table, axis=1)
        rounding = 1e-12 * np.ptp(table, axis=1) + 4 * np.spacing(np.abs(table).max(axis=1))
        refuse_units((mended - table).max(axis=1) > rounding, index, "Quantiles decrease")
        table = mended
    _check_inside(table, support, index, "A quantile")
    return Reading(QuantileGrid(table, levels, support), index, support)
