"""Pictures of square matrices: heat maps, graphs, and entries along a covariate."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..numerics.arrays import Array
from .plots import AxesArg, every_nth, label_axes, panels, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The most that stay legible in one panel.
_MAX_NAMES = 30
_MAX_ENTRIES = 8
_MAX_CATEGORIES = 12


def plot_heat_maps(
    matrices: Array, names: Sequence[Any], titles: Sequence[Any], axes: list[Axes], quantity: str
) -> None:
    """One matrix on each Axes, all on one colour scale that is centred on 0."""
    top = np.abs(matrices).max() or 1.0
    cmap, bottom = ("RdBu_r", -top) if matrices.min() < 0 else ("Reds", 0)
    ticks = np.arange(len(names))[:: every_nth(len(names), _MAX_NAMES)]
    labels, size = [plain(names[k]) for k in ticks], "small" if len(ticks) < 12 else "xx-small"
    for matrix, title, ax in zip(matrices, titles, axes):
        image = ax.imshow(matrix, cmap=cmap, vmin=bottom, vmax=top)
        ax.set_xticks(ticks, labels, rotation=45, ha="right", rotation_mode="anchor", size=size)
        ax.set_yticks(ticks, labels, size=size)
        for (i, j), value in np.ndenumerate(matrix) if len(names) <= 6 else ():
            color = "white" if abs(value) > 0.6 * top else "black"
            text = f"{value if abs(value) > 1e-12 * top else 0:.{3 if abs(value) >= 1 else 2}g}"
            ax.text(j, i, text, ha="center", va="center", size="x-small", color=color)
        label_axes(ax, None, None, title)
    axes[0].figure.colorbar(image, ax=axes, label=plain(quantity))


def plot_graphs(
    adjacency: Array, names: Sequence[Any], titles: Sequence[Any], axes: list[Axes], quantity: str
) -> None:
    """Nodes on a circle, joined by lines, or by arrows if the matrices are not symmetric."""
    from matplotlib import cm, collections, colors

    scale = cm.ScalarMappable(colors.Normalize(0, adjacency.max() or 1.0), "viridis_r")
    turns = 2 * np.pi * np.arange(len(names)) / len(names)
    nodes = np.column_stack([np.sin(turns), np.cos(turns)])
    directed = not np.array_equal(adjacency, adjacency.mT)
    for matrix, title, ax in zip(adjacency, titles, axes):
        i, j = np.nonzero(matrix if directed else np.triu(matrix))
        order = np.argsort(matrix[i, j])
        start, end, weights = nodes[i[order]], nodes[j[order]], matrix[i, j][order]
        shades = scale.to_rgba(weights)
        if directed:
            # Each arrow keeps to its right, so that the two directions of an edge both show.
            step = end - start
            start = (
                start + 0.03 * step + 0.025 * step[:, ::-1] * [1, -1] / np.hypot(*step.T)[:, None]
            )
            ax.quiver(
                *start.T, *0.94 * step.T, color=shades, angles="xy", scale_units="xy", scale=1
            )
        else:
            widths = 0.3 + 3 * weights / adjacency.max(initial=1e-300)
            lines = list(np.stack([start, end], axis=1))
            ax.add_collection(collections.LineCollection(lines, colors=shades, linewidths=widths))
        ax.plot(*nodes.T, "o", color="0.2", markersize=4)
        for k in range(0, len(names), every_nth(len(names), _MAX_NAMES)):
            side = "center" if abs(nodes[k, 0]) < 0.3 else "left" if nodes[k, 0] > 0 else "right"
            ax.text(
                1.1 * nodes[k, 0],
                1.1 * nodes[k, 1],
                plain(names[k]),
                ha=side,
                va="center",
                size="x-small",
            )
        ax.set(xlim=(-1.35, 1.35), ylim=(-1.2, 1.2), aspect="equal")
        label_axes(ax, None, None, title).set_axis_off()
    axes[0].figure.colorbar(scale, ax=axes, label=plain(quantity))


def plot_entries(entries: pd.DataFrame, ax: AxesArg, quantity: str) -> Axes:
    """The columns that vary most, against the index."""
    (ax,) = panels(1, ax)
    spread = entries.to_numpy().std(axis=0)
    shown = np.sort(
        np.argsort(-spread, kind="stable")[: np.clip(np.count_nonzero(spread), 1, _MAX_ENTRIES)]
    )
    ordered = entries.index.dtype.kind in "iufM"
    entries = entries.sort_index(kind="stable") if ordered else entries
    x = entries.index if ordered else [plain(label) for label in entries.index]
    style = "-" if ordered and entries.index.is_unique and len(x) > 1 else "."
    lines = ax.plot(x, entries.to_numpy()[:, shown], style)
    title = None if len(shown) >= np.count_nonzero(spread) else f"{len(shown)} that vary most"
    labels = map(plain, entries.columns[shown])
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    ax.legend(lines, labels, title=title, fontsize="x-small", title_fontsize="x-small", **place)
    if not ordered:
        ax.set_xticks(ax.get_xticks()[:: every_nth(len(set(x)), _MAX_CATEGORIES)])
        ax.tick_params(axis="x", rotation=45)
    return label_axes(ax, entries.index.name or "unit", quantity)
