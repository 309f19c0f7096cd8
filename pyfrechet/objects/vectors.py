"""Each unit's raw vectors, and reading them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ..numerics import ragged
from ..numerics.arrays import Array
from ..numerics.symmetric import diagonals, group_covariances, is_definite, unit_diagonal
from ..spaces.base import Metric
from ..spaces.correlation import CorrelationMetric
from ..spaces.covariance import CholeskyMetric, PowerMetric
from .columns import column_order, refuse_key_columns
from .labels import select_units
from .listed_units import listed_units
from .raw import Halves, joined_offsets
from .tables import (
    as_frame,
    as_pandas,
    column,
    count_note,
    key_names,
    numeric_array,
    refuse_units,
    unit_index,
)

# A correlation matrix with an eigenvalue below this is singular up to rounding.
SINGULAR = 1e-13


@dataclass(frozen=True, eq=False)
class Vectors:
    """Unit i has the rows ``offsets[i]:offsets[i + 1]`` of ``values``."""

    values: Array
    offsets: Array

    @property
    def n_draws(self) -> Array:
        return np.diff(self.offsets)

    def take(self, positions: Array) -> Self:
        rows, offsets = ragged.take_rows(self.offsets, positions)
        return type(self)(self.values[rows], offsets)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        values = np.concatenate([part.values for part in parts])
        return cls(values, joined_offsets([part.offsets for part in parts]))

    def halves(self, space: Metric, rng: np.random.Generator) -> Halves | None:
        # Each half needs two vectors for a covariance.
        if not isinstance(space, PowerMetric | CholeskyMetric) or self.n_draws.min() < 4:
            return None
        offsets = self.offsets
        # Sorting first makes the split independent of the order of the table's rows.
        values = self.values[np.lexsort([*self.values.T, ragged.row_ids(offsets)])]
        values = values[ragged.argsort_rows(rng.random(len(values)), offsets)]
        cuts = np.sort(np.concatenate([offsets, (offsets[:-1] + offsets[1:]) // 2]))
        both = group_covariances(values, cuts)
        if not (space.allows_singular or is_definite(both, SINGULAR).all()):
            return None
        if isinstance(space, CorrelationMetric):
            if not diagonals(both).all():
                return None
            both = unit_diagonal(both)
        coords = space.to_coords(both)
        return Halves(coords[::2], coords[1::2])


def read_vectors(
    data: Any, unit: Any, columns: Any, index: Any
) -> tuple[Vectors, pd.Index, Any, tuple[str, ...]]:
    """The complete vectors by unit, the units, the variables' names, and what was dropped."""
    values, codes, index, names = _stacked(data, unit, columns, index)
    complete = ~np.isnan(values).any(axis=1)
    order, offsets = ragged.group(np.where(complete, codes, -1), len(index), np.arange(len(codes)))
    refuse_units(np.diff(offsets) < 2, index, "There are fewer than two complete vectors")
    values = values[order]
    infinite = np.logical_or.reduceat(np.isinf(values).any(axis=1), offsets[:-1])
    refuse_units(infinite, index, "Vectors have infinite values")
    lost = int(np.count_nonzero(~complete & (codes >= 0)))
    return Vectors(values, offsets), index, names, count_note("Incomplete vectors dropped", lost)


def _stacked(data: Any, unit: Any, columns: Any, index: Any) -> tuple[Array, Array, pd.Index, Any]:
    """All the vectors, the position of each one's unit, the units and the variables' names."""
    names: Any
    if unit is not None:
        table = as_frame(data)
        names = (
            [x for x in table if x not in key_names(unit)]
            if columns is None
            else key_names(columns)
        )
        if columns is None:
            refuse_key_columns(pd.Index(names), "data")
        values = np.column_stack([numeric_array(column(table, x), f"Column {x!r}") for x in names])
        return values, *listed_units(table, unit, ~np.isnan(values).all(axis=1), index), names
    if isinstance(data := as_pandas(data), pd.DataFrame) or getattr(data, "ndim", 3) == 2:
        raise ValueError(
            "Name the column of the units' keys in unit=. For one vector a unit, see "
            "Covariances.from_residuals."
        )
    if isinstance(data, pd.api.typing.DataFrameGroupBy):
        raise TypeError("Pass the table itself, and the columns to group by as unit=.")
    data, index = select_units(data, index)
    tables = list(map(as_pandas, data))
    frames = [table for table in tables if isinstance(table, pd.DataFrame)]
    names = columns
    if frames and columns is None:
        names = frames[0].columns
        refuse_key_columns(names, "data")
        for frame in frames[1:]:
            column_order(names, frame.columns, "The units' columns")
    for k, table in enumerate(tables):
        if isinstance(table, pd.DataFrame) and not table.columns.equals(pd.Index(names)):
            tables[k] = pd.concat([column(table, name) for name in names], axis="columns")
    parts = [numeric_array(x, "the vectors") for x in tables]
    if len({x.shape[1:] for x in parts}) != 1 or parts[0].ndim != 2:
        raise ValueError("Each unit needs an array with one row a vector, all of one width.")
    codes = np.repeat(np.arange(len(parts)), [len(x) for x in parts])
    return np.concatenate(parts), codes, unit_index(index, len(parts)), names
