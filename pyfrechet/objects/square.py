"""What samples of square matrices share: names for rows and columns, tables and pictures."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from ..numerics import limits
from ..numerics.arrays import Array, row_blocks
from ..numerics.checks import check_choice, first_few
from ..report.frames import stacked_index
from ..report.matrix_plots import plot_entries, plot_graphs, plot_heat_maps
from ..report.plots import AxesArg, panels
from ..report.summary import label_text
from .columns import column_order, labelled_both_ways
from .labels import Carried, carried, chosen_names, chosen_units
from .listed_units import listed_units
from .matching import supplies_labels
from .sample import GuardedLabels, Sample, require_sample
from .tables import PerUnit, as_pandas, numeric_array, refuse_units, unit_codes, unit_index

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..spaces.covariance import CholeskyMetric, PowerMetric
    from ..spaces.network import AdjacencyMetric, LaplacianMetric

# Relative to the entries' size. Single precision and six printed digits stay within it.
TOLERANCE = 1e-5
LABELS = "index", "names"
_MAX_PANELS = 6  # two rows of three


def read_matrices(matrices: Any, index: Any, names: Any) -> tuple[Array, pd.Index, pd.Index]:
    """An n by q by q array, which may be the user's, with the labels of its units and rows."""
    matrices, own_names = as_pandas(matrices), None
    if isinstance(matrices, pd.DataFrame) and (depth := matrices.index.nlevels - 1):
        groups = matrices.groupby(level=list(range(depth)) if depth > 1 else 0, observed=True)
        frames = [frame.droplevel(list(range(depth))) for _, frame in groups]
        given = Carried(frames, groups.size().index)
    elif isinstance(matrices, pd.DataFrame) or getattr(matrices, "ndim", 0) == 2:
        given = Carried([matrices], None)
    elif isinstance(matrices, SquareMatrices):
        given = Carried(matrices.points, matrices.index if matrices.labelled else None)
        # Passing a sample again is the way to rename its variables.
        renamed = names is not None and not matrices.names.isin(list(names)).any()
        own_names = None if renamed else matrices.names
    else:
        given = carried(matrices)
    positions, index = chosen_units(given, index)
    matrices = given.take(positions)
    if isinstance(matrices, list | tuple | pd.Series):
        one_matrix = np.ndim(next(iter(matrices), 0)) == 1
        matrices = [matrices] if one_matrix else list(matrices)
        index = unit_index(index, len(matrices))
        matrices, own_names = _aligned(matrices, index)
    stack = numeric_array(matrices, "matrices")
    if stack.ndim != 3 or stack.shape[1] != stack.shape[2] or not stack.size:
        last = stack.ndim == 3 and stack.shape[0] == stack.shape[1]
        advice = " Put the units first, with numpy.moveaxis(matrices, -1, 0)." if last else ""
        raise ValueError(f"matrices must have shape (n, q, q), not {stack.shape}.{advice}")
    order, names = chosen_names(own_names, names, stack.shape[1])
    stack = stack if order is None else stack[:, order][:, :, order]
    index, size = unit_index(index, len(stack)), stack.shape[1]
    if len(names) != size or names.has_duplicates:
        raise ValueError(f"The matrices need {size} distinct names, not {first_few(names, 12)}.")
    finite = np.asarray(np.isfinite(stack).all(axis=(1, 2)))
    refuse_units(~finite, index, "Matrices have missing or infinite entries")
    return stack, index, names.rename(None)


def _aligned(parts: list[Any], index: pd.Index) -> tuple[list[Array], pd.Index | None]:
    """Arrays of one size. DataFrames are put in the first one's order, by name."""
    arrays, order = [], None
    check_entries(len(parts), max(getattr(next(iter(parts), None), "shape", None) or [0]))
    for i, part in enumerate(map(as_pandas, parts)):
        if isinstance(part, pd.DataFrame):
            part = labelled_both_ways(part)
        if isinstance(part, pd.DataFrame) and any(map(supplies_labels, part.axes)):
            if order is None:
                order = part.columns if supplies_labels(part.index) else part.index
            if odd := set(order) ^ set(part.index) or set(order) ^ set(part.columns):
                unit = label_text(index[i])
                raise ValueError(f"Row and column names differ in unit {unit}: {first_few(odd)}.")
            part = part.loc[order, order]
        dense = part.toarray() if hasattr(part, "toarray") else part
        arrays.append(numeric_array(dense, "matrices"))
        if arrays[-1].shape != arrays[0].shape:
            shapes = f"shape {arrays[-1].shape}, and the first {arrays[0].shape}"
            raise ValueError(
                f"The matrices differ in size: unit {label_text(index[i])} has {shapes}."
            )
    return arrays, order


def check_entries(n_units: int, size: int) -> None:
    advice = f"There are {n_units:,} matrices of order {size:,}. Merge or select rows and columns."
    limits.MATRIX_ENTRIES.check(n_units * size**2, advice)


def symmetrized(stack: Array, scales: Array, index: pd.Index, advice: str = "") -> Array:
    """A symmetric copy. Entry (i, j) is expected to be of the size scales[i] * scales[j]."""
    out, skew = np.empty(stack.shape), np.zeros(len(stack), bool)
    for rows in row_blocks(len(stack), stack[0].size, 1 << 15):
        block, scale = stack[rows], scales[rows]
        out[rows] = (block + block.mT) / 2
        if not np.array_equal(out[rows], block):
            allowed = TOLERANCE * scale[:, :, None] * scale[:, None, :]
            skew[rows] = (np.abs(block - out[rows]) > allowed).any(axis=(1, 2))
    refuse_units(skew, index, "Matrices are not symmetric", advice)
    return out


def read_entries(
    table: pd.DataFrame, unit: Any, ends: list[Hashable], values: Array, index: Any, names: Any
) -> tuple[Array, Array, pd.Index, pd.Index]:
    """From a long table: each cell's sum and number of rows, the units and the rows' names."""
    used = ~np.isnan(values)
    units, index = listed_units(table, unit, used, index)
    (rows, row_names), (columns, column_names) = (unit_codes(table, end, used) for end in ends)
    both = pd.DataFrame({ends[0]: row_names.astype(object).append(column_names.astype(object))})
    _, found = unit_codes(both, ends[0], np.ones(len(both), bool))
    names = found if names is None else pd.Index(names)
    if names.has_duplicates or len(extra := found.difference(names)):
        culprits = names[names.duplicated()] if names.has_duplicates else extra
        raise ValueError(f"The names given must list each of these once: {first_few(culprits)}.")
    named = (units >= 0) & (rows >= 0) & (columns >= 0)
    rows, columns = names.get_indexer(row_names)[rows], names.get_indexer(column_names)[columns]
    if not named.any():
        raise ValueError("The table has no entries.")
    check_entries(len(index), len(names))
    shape = len(index), len(names), len(names)
    cells = np.ravel_multi_index((units[named], rows[named], columns[named]), shape)
    sums, counts = (np.bincount(cells, x, np.prod(shape)) for x in (values[named], None))
    return sums.reshape(shape), counts.reshape(shape), index, names


def refuse_cells(
    bad: Array, index: pd.Index, names: pd.Index, problem: str, advice: str = ""
) -> None:
    if bad.any():
        _, i, j = np.unravel_index(bad.argmax(), bad.shape)
        first = f"The first is ({label_text(names[i])}, {label_text(names[j])}). {advice}"
        refuse_units(np.asarray(bad.any(axis=(1, 2))), index, problem, first)


class SquareMatrices(Sample):
    """A sample of q by q matrices whose rows and columns share ``names``."""

    quantity: ClassVar[str]
    _kinds: ClassVar[tuple[str, ...]] = ("heatmap", "entries")

    names = GuardedLabels()
    space: PowerMetric | CholeskyMetric | AdjacencyMetric | LaplacianMetric

    @property
    def coord_index(self) -> pd.Index:
        rows, columns = self.space.entries
        names = [label_text(name) for name in self.names]
        return pd.Index(
            [f"{names[i]}:{names[j]}" for i, j in zip(rows, columns)], name=self.coord_name
        )

    def conform(self, other: Sample) -> Self:
        same: Self = super().conform(other)
        order = column_order(self.names, same.names, "The matrices' row names")
        return same if order is None else same._reordered(order)

    def _reordered(self, order: Array) -> Self:
        """The same matrices, with their rows and columns in another order."""
        return self.replace(points=self.points[:, order][:, :, order], names=self.names[order])

    def common(self, other: Sample) -> tuple[Self, Self]:
        # A Cholesky factor depends on the order of the rows, so the order must not be a's or b's.
        first = getattr(other, "names", self.names)
        if list(map(str, first)) < list(map(str, self.names)) and isinstance(other, type(self)):
            return other.conform(self), other
        return self, self.conform(other)

    def matrix(self, label: Hashable | None = None) -> pd.DataFrame:
        """One unit's matrix with its names. A sample of one needs no ``label``."""
        chosen = self if label is None else self.loc[label]
        if len(chosen) != 1:
            raise ValueError(f"Give the label of one unit; there are {len(chosen)}.")
        return pd.DataFrame(chosen.points[0], self.names, self.names, copy=True)

    def to_frame(self) -> pd.DataFrame:
        """A tidy table with the unit, ``row``, ``col`` and ``value``, as ``from_long`` reads."""
        cells = pd.MultiIndex.from_product([self.names] * 2, names=["row", "col"])
        values = pd.DataFrame(
            {"value": self.points.ravel()}, stacked_index(self.index, cells, "unit")
        )
        return values.reset_index(allow_duplicates=True)

    def _drawn(self, units: Array | slice) -> Array:
        """The matrices that pictures show."""
        return self.points[units]

    def plot(  # type: ignore[override]
        self, kind: str | None = None, *, ax: AxesArg = None, color_by: PerUnit | None = None
    ) -> Axes | list[Axes]:
        """Draw up to six evenly spaced units, a panel each, or the entries of all in one panel.

        ``kind`` is "heatmap", "graph" (networks) or "entries". The last shows the entries that
        vary most, against ``color_by`` or the index. It is the default when ``color_by`` is
        given, or one Axes for several units. Several panels come back as a list.
        """
        require_sample(self, "The sample")
        room = _MAX_PANELS if ax is None else np.asarray(ax, object).size
        if kind is None:
            kind = "entries" if color_by is not None or room == 1 < len(self) else self._kinds[0]
        check_choice("kind", kind, self._kinds)
        quantity, along = self.name or self.quantity, self._colors(color_by)
        if kind == "entries":
            rows, columns = self.space.entries
            entries = pd.DataFrame(
                self._drawn(slice(None))[:, rows, columns], columns=self.coord_index
            )
            return plot_entries(
                entries.set_axis(self.index if along is None else along), ax, quantity
            )
        shown = np.linspace(0, len(self) - 1, min(room, len(self))).round().astype(int)
        labels = self.index if along is None else pd.Index(along)
        prefix = "" if labels.name is None else f"{label_text(labels.name)} "
        titles = [
            prefix + label_text(x) if len(self) > 1 or self.labelled else None
            for x in labels[shown]
        ]
        draw = plot_heat_maps if kind == "heatmap" else plot_graphs
        axes: list[Axes] = panels(len(shown), ax)
        draw(self._drawn(shown), self.names, titles, axes, quantity)
        return axes if len(axes) > 1 else axes[0]
