"""Samples of weighted graphs on one set of nodes."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from ..numerics.arrays import Array
from ..numerics.checks import check_choice
from ..numerics.symmetric import diagonals
from ..spaces.network import AdjacencyMetric, LaplacianMetric, laplacians
from .square import (
    LABELS,
    TOLERANCE,
    SquareMatrices,
    read_entries,
    read_matrices,
    refuse_cells,
    symmetrized,
)
from .tables import (
    Columns,
    Labels,
    RowsOfNumbers,
    Table,
    as_frame,
    column,
    numeric_column,
    refuse_units,
)

_SIGNED = (
    "For signed weights use Objects(matrices, spaces.Euclidean((q, q))), or Correlations if they "
    "are correlations."
)


class Networks(SquareMatrices):
    """A sample of networks without loops, whose edges have non-negative weights.

    Parameters
    ----------
    matrices : (n, q, q) array, or a list or dict of matrices, dense or sparse
        Adjacency matrices or graph Laplacians; their signs say which.
    metric : {"adjacency", "laplacian"}, optional
        The Frobenius distance between matrices of this form, which is also the form that
        ``to_numpy()`` gives. By default, the form of ``matrices``.
    directed : bool
        Whether entry (i, j), from i to j, may differ from (j, i). Adjacency only.
    max_weight : float, optional
        Fitted edges stay below it: use 1 for networks of present and absent edges.
    index, names : sequence, optional
        The labels of the units and of the nodes.
    name : str, optional

    Examples
    --------
    >>> import pyfrechet as pf
    >>> g = pf.Networks([[[0, 2], [2, 0]], [[0, 4], [4, 0]]], "laplacian")
    >>> pf.frechet_mean(g).to_numpy()
    array([[[ 3., -3.],
            [-3.,  3.]]])
    """

    noun = "networks"
    quantity = "edge weight"
    _kinds = ("graph", "heatmap", "entries")

    space: AdjacencyMetric | LaplacianMetric

    def __init__(
        self,
        matrices: RowsOfNumbers,
        metric: str | None = None,
        *,
        directed: bool = False,
        max_weight: float | None = None,
        index: Labels | None = None,
        names: Labels | None = None,
        name: str | None = None,
    ) -> None:
        stack, index, names = read_matrices(matrices, index, names)
        size, ceiling = stack.shape[1], np.inf if max_weight is None else float(max_weight)
        if size < 2 or not ceiling > 0:
            raise ValueError("A network needs at least two nodes, and max_weight must be positive.")
        largest = np.maximum(stack.max(axis=(1, 2)), -stack.min(axis=(1, 2)))
        slack = TOLERANCE * largest
        negative = stack.min(axis=(1, 2)) < -slack
        loops = np.abs(diagonals(stack)).max(axis=1) > slack
        given = "laplacian" if (negative & loops).any() else "adjacency"
        metric = metric or given
        check_choice("metric", metric, ("adjacency", "laplacian"))
        if directed and "laplacian" in (metric, given):
            raise ValueError("Directed networks need adjacency matrices and the adjacency metric.")
        advice = "Pass directed=True if the edges have a direction."
        scales = np.sqrt(largest)[:, None]
        edges = stack.copy() if directed else symmetrized(stack, scales, index, advice)
        if given == "laplacian":
            unbalanced = np.abs(edges.sum(axis=2)).max(axis=1) > slack * size**0.5
            advice = f"Negative entries and a diagonal mark a Laplacian. {_SIGNED}"
            refuse_units(unbalanced, index, "The rows of a Laplacian do not sum to 0", advice)
            np.subtract(0.0, edges, out=edges)
        else:
            refuse_units(loops, index, "Nodes have loops", "Set the diagonal to 0.")
        diagonals(edges)[:] = 0.0
        refuse_cells(
            edges < -slack[:, None, None], index, names, "Edge weights are negative", _SIGNED
        )
        refuse_cells(edges > ceiling * (1 + TOLERANCE), index, names, "Edges exceed max_weight")
        edges.clip(0, ceiling, out=edges)
        space: AdjacencyMetric | LaplacianMetric
        if metric == "laplacian":
            space, points = LaplacianMetric(size, ceiling), laplacians(edges)
        else:
            space, points = AdjacencyMetric(size, ceiling, directed), edges
        self._assign(index, points=points, space=space, names=names, name=name)

    @classmethod
    def from_long(
        cls,
        data: Table,
        unit: Columns,
        source: Hashable,
        target: Hashable,
        weight: Hashable | None = None,
        **options: Any,
    ) -> Self:
        """From a table with one row an edge. An edge without a row has weight 0.

        Without ``weight``, an edge's weight is its number of rows, in either direction unless
        ``directed=True``. With it, an undirected edge has one row, or two that agree. Units and
        nodes are sorted; ``index=`` and ``names=`` give their order, and may add some that have
        no edge. Other options are the constructor's.
        """
        table = as_frame(data)
        if weight is None:
            values = np.where(
                column(table, source).notna() | column(table, target).notna(), 1.0, np.nan
            )
        else:
            values = numeric_column(table, weight)
        labels = (options.pop(x, None) for x in LABELS)
        sums, counts, index, names = read_entries(table, unit, [source, target], values, *labels)
        refuse_cells(np.isnan(sums), index, names, f"Column {weight!r} is missing")
        refuse_cells(sums < 0, index, names, "Edge weights are negative", _SIGNED)
        if weight is not None:
            refuse_cells(counts > 1, index, names, "Edges are repeated, and must be summed first")
        if not options.get("directed"):
            sums = sums + sums.mT if weight is None else np.where(counts > 0, sums, sums.mT)
        options.setdefault("name", None if weight is None else str(weight))
        return cls(sums, index=index, names=names, **options)

    def adjacency(self) -> Array:
        """The n adjacency matrices, whatever the metric."""
        return np.abs(self.points) * (1 - np.eye(len(self.names)))

    def laplacian(self) -> Array:
        """The n graph Laplacians, whatever the metric; of directed networks, by out-degree."""
        return laplacians(self.adjacency())

    def degrees(self) -> pd.DataFrame:
        """The total weight of the edges that leave each node, one row a unit."""
        return pd.DataFrame(self.adjacency().sum(axis=2), self.index, self.names)

    def with_metric(self, metric: str) -> Self:
        """The same networks under "adjacency" or "laplacian"."""
        limits = {"directed": self.space.directed, "max_weight": self.space.max_weight}
        new = type(self)(self.points, metric, index=self.index, names=self.names, **limits)  # type: ignore[arg-type]
        return self.replace(points=new.points, space=new.space)

    def describe(self) -> pd.DataFrame:
        """Each network's number of edges, density, total weight and largest degree."""
        edges, size = self.adjacency(), len(self.names)
        repeats, present = 1 if self.space.directed else 2, np.count_nonzero(edges, axis=(1, 2))
        table = {
            "edges": present // repeats,
            "density": present / (size * (size - 1)),
            "total_weight": edges.sum(axis=(1, 2)) / repeats,
            "max_degree": edges.sum(axis=2).max(axis=1),
        }
        return pd.DataFrame(table, self.index)

    def to_frame(self) -> pd.DataFrame:
        """A tidy table with the unit, ``row``, ``col`` and the edge's weight in ``value``."""
        return super(Networks, self.like(self.adjacency(), self.index)).to_frame()

    def joined(self, others: Sequence[Self]) -> Self:
        loosest = max([self, *others], key=lambda part: part.space.max_weight)
        return super().joined(others).replace(space=loosest.space)

    def features(self) -> dict[str, Array]:
        total = np.not_equal(*self.space.entries).astype(float)
        return {"total weight": total} | dict(list(super().features().items())[:3])

    def _drawn(self, units: Array | slice) -> Array:
        return self[units].adjacency()
