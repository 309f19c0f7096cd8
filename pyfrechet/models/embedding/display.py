"""The summary and the plots of a learned family."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from ...numerics.errors import UndefinedError
from ...objects.matching import per_unit
from ...report.plots import label_axes, panels, plain, plot_band, unit_colors
from ...report.summary import Summarized, Summary, label_text
from .precomputed import Precomputed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .results import FrechetManifoldResults as Results

_ENDS = (0.01, 0.99)
_MAX_ROWS = 10


class ManifoldDisplay(Summarized):
    @property
    def _fit(self) -> Results:
        return cast("Results", self)

    @property
    def _graph_note(self) -> str:
        if (parts := self._fit.graph_parts) is None or parts.max() == 0:
            return ""
        return (
            f"The graph of {self._fit.model.n_neighbors} neighbours falls into {parts.max() + 1} "
            "parts (see graph_parts). They were joined by their shortest links, and every unit "
            "is kept. A larger n_neighbors may connect it."
        )

    def summary(self) -> Summary:
        """The dimension and its rule, the quality of the fit, and what each component does."""
        fit, objects = self._fit, self._fit.model.objects
        facts: dict[str, Any] = {
            "Objects": objects.noun + ("" if objects.name is None else f" of {objects.name}"),
            "Metric": objects.space.metric,
            "Units": fit.nobs,
            "Components": fit.n_components,
            "Explained variance": fit.explained_variance_ratio.sum(),
            "Stress": fit.stress,
            "Negative eigenvalues": fit.negative_share,
        }
        shown = fit.spectrum.iloc[: min(fit.n_components + 2, _MAX_ROWS)]
        kept = np.where(np.arange(len(shown)) < fit.n_components, "yes", "no")
        tables = {"Eigenvalues": shown.assign(kept=kept)}
        notes = [
            f"Components kept: {fit.dimension_rule}.",
            "Stress is the relative error of the embedded distances. It and the negative "
            "eigenvalues' share are 0 for a flat family of this dimension.",
        ]
        if fit.model.n_neighbors is not None:
            facts["Neighbours"] = fit.model.n_neighbors
        if not isinstance(objects.space, Precomputed):
            try:
                facts["Reconstruction error"] = fit.reconstruction_error
                tables["From each component's 1% to its 99% quantile"] = self._effects()
                notes.append("The reconstruction error is a root mean squared distance.")
                if fit.model.n_neighbors is not None:
                    widths = ", ".join(f"{x:.4g}" for x in np.ravel(fit.inverse_map.bandwidth))
                    rule = "cross-validated" if fit.model.bandwidth is None else "as given"
                    notes.append(f"The local inverse map has bandwidth {widths} ({rule}).")
            except UndefinedError as error:
                notes.append(f"The inverse map is undefined in places. {error}")
        notes += [*self._cautions(), *objects.notes]
        return Summary("Fréchet manifold learning", facts, tables, notes)

    def _cautions(self) -> Iterator[str]:
        fit = self._fit
        if self._graph_note:
            yield self._graph_note
        if fit.explained_variance_ratio.sum() > 1 + 1e-9:
            yield "Shares can pass 1, as their total counts the negative eigenvalues."
        kept = fit.spectrum.iloc[: fit.n_components]
        if "noise" in kept and len(noisy := kept.index[kept["noise"] > kept["eigenvalue"] / 3]):
            yield (
                f"Over a third of the variance of {', '.join(noisy[:5])} is sampling noise. If "
                "long tails cause it, levels that stay away from 0 and 1 remove much of it."
            )
        for name, shares in (fit.embedding**2 / fit.eigenvalues).iloc[:, :2].items():
            if shares.max() > max(0.2, 15 / fit.nobs):
                unit = label_text(shares.idxmax())
                yield f"Unit {unit} alone makes {shares.max():.0%} of the variance of {name}."

    def _effects(self) -> pd.DataFrame:
        fit = self._fit
        names = fit._names[:5]
        ends = pd.concat([fit._along(name, _ENDS) for name in names], ignore_index=True)
        modes = fit.inverse_transform(ends)
        shown = {x: y for x, y in modes.describe().iloc[:, :3].items() if isinstance(x, str)}
        if modes.space.flat and sum(np.ptp(values) > 0 for values in shown.values()) < 2:
            contrasts = fit.model.objects.features()
            shown = {name: modes.coords @ weights for name, weights in contrasts.items()}
        table = pd.DataFrame({"score": ends.sum(axis=1)} | shown)
        rows = pd.MultiIndex.from_product([names, ["1%", "99%"]], names=["component", "at"])
        rounding = 1e-12 * min(1, table["score"].max())
        return table.mask(table.abs() < rounding, 0.0).set_axis(rows)

    def plot(
        self, components: Any = None, *, ax: Any = None, color_by: Any = None, **options: Any
    ) -> list[Axes]:
        """The modes of each component from its 1% to its 99% quantile, beside the data.

        ``components`` defaults to the first two, and ``color_by``, for the data, to the first
        of them. ``options`` go to the sample's ``plot``, as in ``kind="quantile"``.
        """
        fit, chosen = self._fit, self._chosen(components)
        views = []
        for k in chosen:
            eta = pd.DataFrame(fit._sweep(k), columns=fit._names)
            views.append((fit.inverse_transform(eta), eta.iloc[:, k], self._caption(k)))
        if color_by is None:
            first = fit.embedding.iloc[:, chosen[0]]
            color_by = first.clip(*first.quantile(_ENDS))
            color_by = color_by if first.index.is_unique else color_by.to_numpy()
        views.append((fit.model.objects, color_by, "Observed"))
        axes = panels(len(views), ax, columns=2 if len(views) == 4 else 3)
        for panel, (objects, colors, title) in zip(axes, views):
            objects.plot(ax=panel, color_by=colors, **options)
            panel.set_title(title, fontsize="medium")
        return axes

    def _chosen(self, components: Any) -> list[int]:
        if components is None:
            return list(range(min(2, self._fit.n_components)))
        return [self._fit._component(k) for k in np.ravel(np.array(components, object))]

    def _caption(self, k: int) -> str:
        return f"comp_{k} ({self._fit.explained_variance_ratio[k]:.1%} of the variance)"

    def plot_embedding(
        self, components: Any = None, *, ax: Any = None, color_by: Any = None, labels: Any = 12
    ) -> Axes:
        """A map of the units on two components, by default the first two.

        ``labels`` lists the units to name, or counts them: those named are then far apart.
        With one component, the other axis is each unit's rank.
        """
        fit, objects = self._fit, self._fit.model.objects
        chosen = self._chosen(components)
        if len(chosen) not in (1, 2):
            raise ValueError(f"A map shows one or two components, not {len(chosen)}.")
        points, titles = fit._scores[:, chosen], [self._caption(k) for k in chosen]
        if len(chosen) == 1:
            points = np.column_stack([points, 1 + points[:, 0].argsort().argsort()])
            titles.append("rank")
        labels = [labels] if isinstance(labels, str) else 0 if labels is None else labels
        if isinstance(labels, int):
            named = _far_apart(points, labels)
        else:
            named = [i for label in labels for i in fit._positions(label)]
        (axes,) = panels(1, ax)
        colors = None if color_by is None else per_unit(objects, color_by, "color_by")
        tints = unit_colors(axes, colors, fit.nobs // 10 + 1)
        x, y = points.T
        axes.scatter(x, y, s=14, color=tints[0] if colors is None else tints, linewidths=0)
        axes.scatter(x[named], y[named], s=16, facecolors="none", edgecolors="black", linewidths=1)
        for i in named:
            right = points[i, 0] > (points[:, 0].min() + points[:, 0].max()) / 2
            style: dict[str, Any] = {
                "textcoords": "offset points",
                "ha": "right" if right else "left",
            }
            offset = (-3 if right else 3, 3)
            axes.annotate(plain(objects.index[i]), points[i], offset, fontsize="small", **style)
        axes.margins(0.07)
        return label_axes(axes, *titles)

    def plot_scree(self, *, ax: Any = None) -> Axes:
        """The leading eigenvalues on a log scale, with the noise floor where one is known.

        That is the sampling noise of raw draws, or the size of the most negative eigenvalue.
        """
        fit, table = self._fit, self._fit.spectrum
        table = table.iloc[: max(15, fit.n_components + 3)]
        (axes,) = panels(1, ax)
        at = np.arange(len(table))
        axes.semilogy(at, table["eigenvalue"], "o-", color="C0", markerfacecolor="white")
        axes.plot(at[: fit.n_components], fit.eigenvalues, "o", color="C0", label="kept")
        if "noise" in table:
            axes.plot(at, table["noise"], "--", color="C3", label="sampling noise")
        if len(negative := fit._scaling.negative_values):
            level = -negative.min() * fit._scaling.total
            axes.axhline(level, linestyle=":", color="C3", label="most negative eigenvalue")
        axes.set_xticks(at[:: -(-len(at) // 20)])
        axes.legend(fontsize="small")
        return label_axes(axes, "component", "eigenvalue")

    def plot_mode_bands(self, component: int | str = 0, *, ax: Any = None, **options: Any) -> Axes:
        """The modes at a component's 1% and 99% quantiles, in bands; see ``mode_band``."""
        fit = self._fit
        bands = [fit.mode_band(component, level, **options) for level in _ENDS]
        (axes,) = panels(1, ax)
        for band, level, color in zip(bands, _ENDS, ("C0", "C3")):
            plot_band(band, axes, color, f"{level:.0%} quantile")
        axes.legend(title=fit._names[fit._component(component)], fontsize="small")
        return label_axes(axes, bands[0].index.name, fit.model.objects.name or "value")


def _far_apart(points: Any, count: int) -> list[int]:
    """Up to ``count`` positions, each the farthest on the page from those before it."""
    page = points / np.ptp(points, axis=0) * [1, 1.5]
    gaps = np.linalg.norm(page - np.median(page, axis=0), axis=1)
    chosen: list[int] = []
    while len(chosen) < count and gaps.max() > 0:
        chosen.append(int(gaps.argmax()))
        reach = np.linalg.norm(page - page[chosen[-1]], axis=1)
        gaps = reach if len(chosen) == 1 else np.minimum(gaps, reach)
    return chosen
