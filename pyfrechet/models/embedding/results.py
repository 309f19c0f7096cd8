"""Fréchet manifold learning: the learned family."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...numerics.arrays import Array, Seed, frozen
from ...numerics.checks import check_count, first_few
from ...numerics.distances import all_distances
from ...numerics.errors import UndefinedError
from ...numerics.hull import in_hull
from ...objects.sample import Sample, require_sample
from ...objects.tables import as_pandas, numeric_array, refuse_units, unit_index
from ..data.design import Design, bind, new_frame
from ..explore.descriptive import squared_distances
from ..regression.global_.model import GlobalFrechet
from . import dimension
from .display import ManifoldDisplay
from .mode_bands import mode_band
from .precomputed import NO_INVERSE, Precomputed, distances_to
from .scaling import N_CHECKED, N_LEADING, DistanceScaling, FlatScaling, GraphScaling, Scaling

if TYPE_CHECKING:
    from .model import FrechetManifold


class FrechetManifoldResults(ManifoldDisplay):
    """A learned family. Components count from 0, and are named comp_0, comp_1 and so on.

    Attributes
    ----------
    n_components : int
    dimension_rule : str
        What chose it.
    eigenvalues : array
        Of the components kept, on the scale of R's ``cmdscale``: n times their variances.
    explained_variance_ratio : array
        Their shares of the sum of all eigenvalues.
    """

    def __init__(
        self, model: FrechetManifold, scaling: Scaling, chosen: dimension.Dimension, seed: int
    ) -> None:
        self.model, self.nobs = model, len(model.objects)
        self.n_components, self.dimension_rule = chosen
        self.eigenvalues = frozen(scaling.values[: self.n_components])
        self.explained_variance_ratio = self.eigenvalues / scaling.total
        self._scaling, self._seed = scaling, seed
        self._names = component_names(self.n_components)

    @cached_property
    def _scores(self) -> Array:
        return frozen(self._scaling.scores(self.n_components))

    @property
    def embedding(self) -> pd.DataFrame:
        """One row a unit. Distances between rows imitate those between the objects."""
        return pd.DataFrame(self._scores, self.model.objects.index, self._names, copy=True)

    @cached_property
    def spectrum(self) -> pd.DataFrame:
        """The leading positive eigenvalues, kept or not, with their shares.

        For raw draws, ``noise`` is the part of each that sampling within units would give.
        """
        scaling = self._scaling.extended(max(N_LEADING, self.n_components + 2))
        values, total = scaling.values, scaling.total
        table = {
            "eigenvalue": values,
            "share": values / total,
            "cumulative": values.cumsum() / total,
        }
        if (noise := dimension.noise_floor(scaling, self._seed)) is not None:
            table["noise"] = noise
        return pd.DataFrame(table, component_names(len(values)))

    def transform(self, objects: Any) -> pd.DataFrame:
        """Embed new objects. After ``from_distances``, give their distances to each unit."""
        own, scaling = self.model.objects, self._scaling
        if isinstance(own.space, Precomputed) and isinstance(scaling, DistanceScaling):
            distances, index = distances_to(own.index, objects)
            scores = scaling.place_by_distance(distances, self.n_components)
        else:
            objects = own.conform(require_sample(objects, "objects"))
            scores, index = scaling.place(objects, self.n_components), objects.index
        return pd.DataFrame(scores, index, self._names)

    @cached_property
    def inverse_map(self) -> Any:
        """The Fréchet regression of the objects on the embedding."""
        objects, model = self.model.objects, self.model
        if isinstance(objects.space, Precomputed):
            raise UndefinedError(NO_INVERSE)
        design = numeric_design(objects, self._scores, list(self._names))
        if model.n_neighbors is None:
            return GlobalFrechet(objects, design).fit()
        from ..regression.local.model import LocalFrechet

        return LocalFrechet(objects, design, bandwidth=model.bandwidth).fit()

    def inverse_transform(self, eta: Any) -> Any:
        """The objects at any rows of parameters, as a sample."""
        return self.inverse_map.predict(self._parameters(eta))

    def _flat_map(self) -> tuple[Array, Array]:
        """In a flat space: the mean's coordinates, and their change with each parameter."""
        assert isinstance(self._scaling, FlatScaling)
        return self._scaling.centre, self._scaling.loadings[:, : self.n_components]

    def _parameters(self, eta: Any) -> pd.DataFrame:
        """Rows of parameters: by name from a table that names them, else by position."""
        if isinstance(eta, Sample):
            raise TypeError("eta must hold parameters, not objects. transform() gives them.")
        eta, names = as_pandas(eta), list(self._names)
        if isinstance(eta, Mapping | pd.Series):
            eta = new_frame(eta, names)
        index = eta.index if isinstance(eta, pd.DataFrame) else None
        if index is not None and set(names) <= set(eta.columns):
            eta = eta[names]
        elif index is not None and eta.columns.astype(str).str.startswith("comp_").any():
            raise ValueError(
                f"eta must have the columns {first_few(names)}, not {first_few(eta.columns)}."
            )
        matrix = numeric_array(eta, "eta")
        if matrix.ndim < 2:
            matrix = matrix.reshape((-1, 1) if len(names) == 1 else (1, -1))
        if matrix.shape[1:] != (len(names),):
            raise ValueError(f"eta must have {len(names)} columns, but has shape {matrix.shape}.")
        index = unit_index(index, len(matrix))
        refuse_units(~np.isfinite(matrix.sum(axis=1)), index, "eta is missing or infinite")
        return pd.DataFrame(matrix, index, self._names)

    @cached_property
    def fittedvalues(self) -> Any:
        """Each object as its parameters reconstruct it."""
        return self.inverse_map.fittedvalues

    @cached_property
    def reconstruction_distances(self) -> pd.Series:
        """From each object to its reconstruction."""
        objects = self.model.objects
        squared = squared_distances(objects, self.fittedvalues.points)
        return pd.Series(np.sqrt(squared), objects.index, name="distance")

    @property
    def reconstruction_error(self) -> float:
        """The root mean square of ``reconstruction_distances``."""
        return float(np.sqrt((self.reconstruction_distances**2).mean()))

    @cached_property
    def stress(self) -> float:
        """The embedded distances' relative error: 0 if the family is isometric to its embedding.

        This is the root of sum (d - embedded d)² / sum d², over the pairs of up to 1,000 units.
        """
        units = self._scaling.spread_units(N_CHECKED)
        distances = self._scaling.distances_among(units)
        errors = distances - all_distances(self._scores[units], None, 1.0)
        return float(np.linalg.norm(errors) / np.linalg.norm(distances))

    @property
    def negative_share(self) -> float:
        """The negative eigenvalues' share of all absolute values, from up to 1,000 units.

        It is 0 if and only if the distances fit a Euclidean space of some dimension.
        """
        negative = float(np.abs(self._scaling.negative_values).sum())
        return negative / (1 + 2 * negative)

    @property
    def graph_parts(self) -> pd.Series | None:
        """With ``n_neighbors``, the connected part of the graph that each unit is in."""
        if not isinstance(self._scaling, GraphScaling):
            return None
        return pd.Series(self._scaling.parts, self.model.objects.index, name="part")

    def _component(self, component: int | str) -> int:
        if isinstance(component, str) and component in self._names:
            return int(self._names.get_loc(component))
        if isinstance(component, Integral) and 0 <= int(component) < self.n_components:
            return int(component)
        raise ValueError(
            f"There is no component {component!r}. They count from 0: {first_few(self._names, 10)}."
        )

    def _along(self, component: int | str, quantiles: Any) -> pd.DataFrame:
        """Parameters at quantiles of one component, with the others at their mean, 0."""
        k, levels = self._component(component), np.array(quantiles, float, ndmin=1)
        if levels.ndim > 1 or not (len(levels) and ((levels >= 0) & (levels <= 1)).all()):
            raise ValueError(f"quantiles must be numbers in [0, 1], not {quantiles!r}.")
        eta = np.zeros((len(levels), self.n_components))
        eta[:, k] = np.quantile(self._scores[:, k], levels)
        return pd.DataFrame(eta, pd.Index(levels, name="quantile"), self._names)

    def _sweep(self, k: int) -> Array:
        """Even steps from one component's 1% to its 99% quantile."""
        return sweep(self._scores[:, k])[:, None] * (np.arange(self.n_components) == k)

    def modes(
        self, component: int | str = 0, quantiles: Any = (0.01, 0.25, 0.5, 0.75, 0.99)
    ) -> Any:
        """The objects at ``quantiles`` of one component, with the others held at 0."""
        return self.inverse_transform(self._along(component, quantiles))

    def mode_band(
        self,
        component: int | str = 0,
        quantile: float = 0.99,
        *,
        alpha: float = 0.05,
        simultaneous: bool = True,
        n_resamples: int = 999,
        rng: Seed = 0,
        n_jobs: int | None = None,
    ) -> pd.DataFrame:
        """A bootstrap band for one of the ``modes``, by coordinate; flat spaces only.

        Units are resampled, and the mean and the component's direction are learned again.
        The score is held at its observed ``quantile``.
        """
        k = self._component(component)
        score = self._along(k, [quantile]).iloc[0, k]
        return mode_band(self._scaling, k, score, alpha, simultaneous, n_resamples, rng, n_jobs)

    def interpolate(self, start: Any, end: Any, at: Any = (0, 0.25, 0.5, 0.75, 1)) -> Any:
        """The family's objects at fractions of the way from ``start`` to ``end``.

        Each end is a unit's label or a sample of one object.
        """
        a, b = self._one_point(start), self._one_point(end)
        fractions = pd.Index(np.array(at, float, ndmin=1), name="fraction")
        eta = a + np.outer(fractions, b - a)
        return self.inverse_transform(pd.DataFrame(eta, fractions, self._names))

    def _positions(self, label: Any) -> list[int]:
        try:
            found = self.model.objects.index.get_loc(label)
        except KeyError:
            raise ValueError(f"No unit has the label {label!r}.") from None
        return list(np.atleast_1d(np.arange(self.nobs)[found]))

    def _one_point(self, unit: Any) -> Array:
        given = isinstance(unit, Sample)
        points = self.transform(unit).to_numpy() if given else self._scores[self._positions(unit)]
        if len(points) != 1:
            raise ValueError(f"Each end must be one object, not {len(points)}.")
        return np.asarray(points[0])

    def in_hull(self, eta: Any) -> pd.Series:
        """Whether parameters, or objects, lie in the embedding's convex hull.

        The inverse map is consistent there, and extrapolates elsewhere.
        """
        points = self.transform(eta) if isinstance(eta, Sample) else self._parameters(eta)
        return pd.Series(in_hull(points.to_numpy(), self._scores), points.index, name="in_hull")

    def simulate(self, size: int, *, rng: Seed = None) -> Any:
        """New objects from the learned family.

        Each lies at a random point between a random unit and one of its neighbours in the
        embedding, so it is inside the convex hull and follows the units' density.
        """
        from scipy.spatial import KDTree

        check_count("size", size)
        generator = np.random.default_rng(rng)
        scores = self._scores[self._scaling.spread_units(self.nobs)]
        start = scores[generator.integers(self.nobs, size=size)]
        reach = min(self.nobs - 1, 2 * self.n_components + 3)
        neighbours = KDTree(scores).query(start, reach + 1)[1]
        end = scores[neighbours[np.arange(size), generator.integers(1, reach + 1, size)]]
        return self.inverse_transform(start + generator.random((size, 1)) * (end - start))


def sweep(values: Array) -> Array:
    """Even steps through the bulk of ``values``, one for each curve of a plot."""
    low, high = np.quantile(values, [0.01, 0.99])
    return np.linspace(low, high, 11)


def component_names(count: int) -> pd.Index:
    return pd.Index([f"comp_{k}" for k in range(count)], name="component")


def numeric_design(objects: Sample, matrix: Array, columns: list[str]) -> Design:
    """A design with named columns whose rows follow the units, whatever their labels."""
    design = bind(objects.with_index(None), pd.DataFrame(matrix, columns=columns))[1]
    return replace(design, given=objects)
