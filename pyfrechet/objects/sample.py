"""What every labelled sample of objects has in common."""

from __future__ import annotations

import html
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from ..numerics.arrays import Array, frozen, row_blocks
from ..numerics.checks import first_few
from ..numerics.errors import NoCoordinatesError
from ..report.frames import stacked_index
from ..report.plots import label_axes, panels, plot_curves
from ..report.summary import label_text
from ..spaces.base import FlatSpace, Space
from .matching import per_unit, supplies_labels
from .tables import numeric_array, refuse_units, unit_index

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Halves(NamedTuple):
    """Coordinates estimated twice, from disjoint random halves of each unit's draws."""

    first: Array
    second: Array


class Unbiased(NamedTuple):
    """Coordinates to centre bands and tests on, and what a summary should say of them."""

    coords: Array
    note: str | None = None


class Sample:
    """An immutable, labelled sample of points in one space.

    Attributes
    ----------
    index : pandas.Index
        The units' labels.
    labelled : bool
        Whether tables are matched to the units by label, or else by position.
    space : Space
    name : str or None
        What was measured, for summaries and axes.
    notes : tuple of str
        What was dropped on the way in. Summaries repeat it.
    """

    noun: ClassVar[str] = "objects"
    coord_name: ClassVar[str] = "coordinate"

    points: Array
    space: Space
    index: pd.Index
    labelled: bool
    name: str | None = None
    notes: tuple[str, ...] = ()

    def _assign(self, index: pd.Index, **attributes: Any) -> Self:
        """Set the attributes, once. ``points`` must be an array that no user holds."""
        if "points" in attributes:
            attributes["points"] = frozen(attributes["points"])
        vars(self).update({"index": index, "labelled": supplies_labels(index)} | attributes)
        return self

    def _replace(self, index: pd.Index, **changes: Any) -> Self:
        """A sample of the same kind, without what was cached or noted for this one."""
        stale = ("points", "coords", "notes", "index", "labelled")
        kept = {key: value for key, value in vars(self).items() if key not in stale}
        return object.__new__(type(self))._assign(index, **(kept | changes))

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable.")

    def like(self, points: Array, index: pd.Index | None = None) -> Self:
        """Valid points of the same space, such as fits, as a sample of this kind."""
        own = {"labelled": self.labelled} if index is self.index else {}
        return self._replace(unit_index(index, len(points)), points=points, **own)

    def with_index(self, index: Any) -> Self:
        """The same objects under other labels; None removes the labels."""
        return self._replace(unit_index(index, len(self)), points=self.points, notes=self.notes)

    def _take(self, positions: Array) -> Self:
        return self._replace(
            self.index[positions], points=self.points[positions], labelled=self.labelled
        )

    def __len__(self) -> int:
        return len(self.index)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.points.shape

    def to_numpy(self) -> Array:
        """The points, read-only; the first axis runs over units."""
        return frozen(self.points)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.to_numpy(), dtype=dtype, copy=copy)

    def __getitem__(self, key: Any) -> Self:
        if isinstance(key, tuple):
            key, *rest = key
            if any(x is not Ellipsis and x != slice(None) for x in rest):
                raise TypeError("A sample is indexed by unit only; use to_numpy() for the rest.")
        if isinstance(key, pd.Series) and key.dtype.kind == "b":
            key = per_unit(self, key, "the mask")
        if isinstance(key, str):
            raise TypeError(f"[...] takes positions; select by label with .loc[{key!r}].")
        return self._take(np.atleast_1d(np.arange(len(self))[key]))

    def __iter__(self) -> Iterator[Self]:
        return (self._take(np.array([position])) for position in range(len(self)))

    @property
    def loc(self) -> _ByLabel:
        """Select units by label, as in pandas. The result is always a sample."""
        return _ByLabel(self)

    def squared_distances(self, points: Array) -> Array:
        """From each unit to its own row of ``points``, or to one point for all."""
        own, points = self.points, np.broadcast_to(points, self.shape)
        blocks = row_blocks(len(own), own[0].size)
        return (
            np.concatenate([self.space.distance(own[rows], points[rows]) for rows in blocks]) ** 2
        )

    def __repr__(self) -> str:
        units = f"; units {first_few(map(label_text, self.index), 3)}" if self.labelled else ""
        name = "" if self.name is None else f" of {self.name}"
        return f"<{len(self)} {self.noun}{name}, {self.space.metric} metric{units}>"

    def _repr_html_(self) -> str:
        table = self[:5].describe().to_html(max_cols=12, float_format="{:.4g}".format)
        head = f"<p>{html.escape(repr(self)[1:-1])}</p>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{head}{table}</div>'

    # Coordinates: flat spaces only.

    def not_flat(self) -> NoCoordinatesError:
        return NoCoordinatesError(
            f"The {self.space.metric} metric has no flat coordinates, so coefficients, standard "
            "errors and bands do not exist in it. Predictions and permutation tests do."
        )

    @property
    def flat_space(self) -> FlatSpace:
        if not isinstance(self.space, FlatSpace):
            raise self.not_flat()
        return self.space

    @cached_property
    def coords(self) -> Array:
        """One read-only row of coordinates for each unit."""
        return frozen(np.asarray(self.flat_space.to_coords(self.points), float))

    @property
    def coord_weights(self) -> Array:
        return np.full(self.coords.shape[1], self.flat_space.coord_weights, float)

    @property
    def coord_index(self) -> pd.Index:
        labels = self.flat_space.coord_labels
        labels = range(self.coords.shape[1]) if labels is None else labels
        return pd.Index(labels, name=self.coord_name, tupleize_cols=False)

    # Hooks with neutral defaults, for what only some kinds of object know.

    @property
    def n_draws(self) -> Array | None:
        """The number of raw draws behind each unit, if it was estimated from draws."""
        return None

    def resolved(self) -> Array:
        """A mask of the coordinates that inference may use."""
        return np.ones(self.coords.shape[1], bool)

    def unbiased(self, equal_sizes: bool = False) -> Unbiased:
        """The coordinates without the bias that few draws cause.

        Where it cannot be removed, ``equal_sizes`` asks to make it the same in every unit.
        """
        return Unbiased(self.coords)

    def atoms(self) -> Array:
        """A mask of the coordinates where most units share a value that others may leave."""
        return np.zeros(self.coords.shape[1], bool)

    def halves(self, rng: np.random.Generator) -> Halves | None:
        """A random split of each unit's draws, if there are draws."""
        return None

    def features(self) -> dict[str, Array]:
        """The few weighted sums of coordinates that a summary shows."""
        spread = self.coords.var(axis=0) * self.coord_weights
        shown = np.sort(np.argsort(-spread, kind="stable")[:4])
        return {label_text(self.coord_index[j]): 1.0 * (np.arange(len(spread)) == j) for j in shown}

    def conform(self, other: Sample) -> Self:
        """``other`` written in this sample's space, or an error that says why it cannot be."""
        if type(other) is not type(self):
            raise TypeError(f"Expected {type(self).__name__}, not {type(other).__name__}.")
        if other.space.metric != self.space.metric:
            raise ValueError(f"The metrics differ: {self.space.metric} and {other.space.metric}.")
        if other.shape[1:] != self.shape[1:]:
            raise ValueError(f"The objects' shapes differ: {self.shape[1:]} and {other.shape[1:]}.")
        return other

    def common(self, other: Sample) -> tuple[Self, Self]:
        """Both samples in one space, chosen without regard to their order."""
        return self, self.conform(other)

    # Tables and pictures.

    def _wide(self) -> pd.DataFrame:
        """One row a unit and one labelled column for each number that describes it."""
        if self.space.flat:
            return pd.DataFrame(self.coords, self.index, self.coord_index)
        flat = self.points.reshape(len(self), -1)
        return pd.DataFrame(flat, self.index).rename_axis(columns=self.coord_name)

    def describe(self) -> pd.DataFrame:
        """One row a unit."""
        return self._wide()

    def to_frame(self) -> pd.DataFrame:
        """A tidy table: one row for each unit and coordinate."""
        wide = self._wide()
        index = stacked_index(wide.index, wide.columns, "unit")
        values = pd.DataFrame({"value": wide.to_numpy().ravel()}, index)
        return values.reset_index(allow_duplicates=True)

    def plot(self, *, ax: Any = None, color_by: Any = None) -> Axes:
        """Draw the objects, coloured by one number or category for each unit."""
        wide = self._wide()
        (ax,) = panels(1, ax)
        by_position = wide.set_axis(np.arange(wide.shape[1]), axis="columns")
        plot_curves(by_position, ax, "", self._colors(color_by))
        return label_axes(ax, self.coord_name, self.name or "value")

    def _colors(self, color_by: Any) -> pd.Series | None:
        return None if color_by is None else per_unit(self, color_by, "color_by")


class _ByLabel:
    def __init__(self, sample: Sample) -> None:
        self._sample = sample

    def __getitem__(self, key: Any) -> Any:
        positions = pd.Series(np.arange(len(self._sample)), self._sample.index).loc[key]
        return self._sample._take(np.atleast_1d(positions))


class Objects(Sample):
    """Points of your own :class:`Space` or :class:`FlatSpace`.

    Parameters
    ----------
    points : array
        The first axis runs over units.
    space : Space
    index : sequence, optional
        The units' labels.
    name : str, optional
    """

    def __init__(
        self, points: Any, space: Space, *, index: Any = None, name: str | None = None
    ) -> None:
        if not isinstance(space, Space):
            raise TypeError("space must be an instance of a subclass of Space or FlatSpace.")
        values = np.array(numeric_array(points, "points"), ndmin=1)
        index = unit_index(index, len(values), points)
        if not len(values):
            raise ValueError("There are no points.")
        finite = np.isfinite(values).reshape(len(values), -1).all(axis=1)
        refuse_units(~finite, index, "Points have missing or infinite values")
        self._assign(index, points=values, space=space, name=name)


def require_sample(objects: Any, what: str) -> Sample:
    """Refuse a bare array: it does not say what its numbers are."""
    if not isinstance(objects, Sample):
        raise TypeError(
            f"{what} must be a sample of objects, not {type(objects).__name__}. Say what the "
            "numbers are: Distributions.from_samples, .from_histograms, .from_quantiles or "
            ".from_densities; Covariances; Networks; Directions; and so on."
        )
    if not len(objects):
        raise ValueError(f"{what} has no units.")
    return objects
