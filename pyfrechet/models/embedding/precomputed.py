"""Units that are known only by their distances."""

from typing import Any

import numpy as np
import pandas as pd

from ...numerics.arrays import Array
from ...numerics.errors import UndefinedError
from ...objects.matching import match_labels, supplies_labels
from ...objects.sample import Objects, Sample
from ...objects.tables import as_pandas, numeric_array, refuse_units, unit_index
from ...spaces.base import Space
from .scaling import check_size

NO_INVERSE = "Distances alone give an embedding, but no map back to objects."
_ROUNDING = 1e-6


class Precomputed(Space):
    """A point is a position in a matrix of distances."""

    def __init__(self, matrix: Array) -> None:
        self.matrix = matrix

    @property
    def metric(self) -> str:
        return "precomputed"

    def distance(self, a: Array, b: Array) -> Array:
        return self.matrix[a.astype(int), b.astype(int)]

    def mean(self, points: Array, weights: Array) -> Array:
        raise UndefinedError(NO_INVERSE)

    def _pairwise(self, a: Array, b: Array | None) -> Array:
        if b is None and np.array_equal(a, np.arange(len(self.matrix))):
            return self.matrix
        return self.distance(a[:, None], a if b is None else b)


def read_distances(distances: Any) -> Objects:
    distances = as_pandas(distances)
    if np.ndim(distances) != 2 or len(distances) != np.shape(distances)[1]:
        raise ValueError(
            f"distances must be a square matrix, not of shape {np.shape(distances)}. "
            "scipy.spatial.distance.squareform makes one from the output of pdist."
        )
    check_size(len(distances))
    index = unit_index(None, len(distances), distances)
    matrix = distances_to(index, distances)[0]
    slack = _ROUNDING * matrix.max(initial=0)
    refuse_units(matrix.diagonal() > slack, index, "A distance to itself is not 0")
    symmetric = (matrix + matrix.T) / 2
    refuse_units((symmetric - matrix).max(axis=1) > slack, index, "distances is not symmetric")
    np.fill_diagonal(symmetric, 0)
    return Objects(np.arange(len(index)), Precomputed(symmetric), index=index)


def distances_to(units: pd.Index, distances: Any) -> tuple[Array, pd.Index]:
    """Rows of distances with one column for each of the ``units``, and the rows' labels."""
    if isinstance(distances, Sample):
        raise TypeError("This fit knows only distances: give each new object's to each unit.")
    if isinstance(distances, pd.Series):
        distances = distances.to_frame().T
    columns = distances.columns if isinstance(distances, pd.DataFrame) else pd.RangeIndex(0)
    if supplies_labels(columns) and supplies_labels(units) and not columns.equals(units):
        # A table read from a file has text for its column labels.
        wanted = units.astype(str) if columns.inferred_type == "string" else units
        distances = distances.iloc[:, match_labels(wanted, columns, "the columns of distances")]
    matrix = np.atleast_2d(numeric_array(distances, "distances"))
    if matrix.shape[1:] != (len(units),):
        raise ValueError(f"distances must have {len(units)} columns, but has shape {matrix.shape}.")
    index = unit_index(None, len(matrix), distances)
    valid = (matrix.min(axis=1) >= 0) & np.isfinite(matrix.max(axis=1))
    refuse_units(~valid, index, "Distances are negative, missing or infinite")
    return matrix, index
