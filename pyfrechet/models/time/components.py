"""Principal components of a covariance surface over time."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from ...numerics.arrays import Array
from ...numerics.errors import UndefinedError
from ...numerics.functional_pca import eigenfunctions
from ...numerics.quadrature import trapezoid_weights
from ...objects.panels import clock, read_panel
from ...objects.sample import Sample, require_sample
from ...objects.tables import PerUnit
from ...report.plots import label_axes
from ...report.summary import Summarized, Summary, label_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Components(Summarized):
    """A panel of objects, and the principal components of a covariance over its times."""

    title: ClassVar[str]
    _covariance: Array

    def __init__(self, objects: Sample, unit: PerUnit | None, time: PerUnit | None) -> None:
        self.objects = require_sample(objects, "objects")
        self._cells, self.units, self.times = read_panel(objects, unit, time)
        self.nobs, self._times = len(self.units), clock(self.times)
        self._weights = trapezoid_weights(self._times)

    def _signs(self) -> Array:
        return self._weights

    @cached_property
    def _eigen(self) -> tuple[Array, Array]:
        values, functions = eigenfunctions(
            self._covariance, self._times, self._weights, self._signs()
        )
        if not len(values):
            raise UndefinedError("The trajectories do not vary, so they have no components.")
        return values, functions

    @property
    def covariance(self) -> pd.DataFrame:
        """Between each two times."""
        return pd.DataFrame(self._covariance, self.times, self.times)

    @property
    def eigenvalues(self) -> pd.Series:
        """The positive ones, in decreasing order."""
        values = self._eigen[0]
        return pd.Series(values, pd.RangeIndex(len(values), name="component"))

    @property
    def explained_variance_ratio(self) -> pd.Series:
        return self.eigenvalues / self.eigenvalues.sum()

    @property
    def eigenfunctions(self) -> pd.DataFrame:
        """One column a component, with a square that integrates to 1."""
        return pd.DataFrame(self._eigen[1], self.times, self.eigenvalues.index)

    def _choices(self) -> dict[str, Any]:
        return {}

    def summary(self) -> Summary:
        """The panel and the leading components."""
        shares = self.explained_variance_ratio
        table = {"eigenvalue": self.eigenvalues, "share": shares, "cumulative": shares.cumsum()}
        facts = {
            "Objects": self.objects.name or self.objects.noun,
            "Metric": self.objects.space.metric,
            "Units": self.nobs,
            "Times": len(self.times),
        }
        dated = [] if self.times.dtype.kind in "iuf" else ["Time is measured in days."]
        tables = {"Principal components": pd.DataFrame(table).head(5)}
        return Summary(self.title, facts | self._choices(), tables, [*self.objects.notes, *dated])

    @property
    def _time_label(self) -> str:
        first = label_text(self.times[0])
        return self.times.name if self.times.dtype.kind in "iuf" else f"days from {first}"

    def _plot_components(self, ax: Axes) -> Axes:
        for (k, share), curve in zip(
            self.explained_variance_ratio.head(3).items(), self._eigen[1].T
        ):
            ax.plot(self._times, curve, label=f"{k} ({share:.0%})")
        ax.legend(title="component", fontsize="small")
        return label_axes(ax, self._time_label, "eigenfunction")
