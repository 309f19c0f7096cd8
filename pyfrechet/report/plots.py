"""The pieces that plots are made of. Matplotlib loads on first use."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from ..numerics.arrays import Array
from .summary import label_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Where to draw: one Axes, several, or None for a new figure.
AxesArg: TypeAlias = "Axes | Sequence[Axes] | Array | None"

# More curves than this add ink and time, and no information.
MAX_CURVES = 1000
# More labels than this overlap along one axis.
_MAX_TICKS = 25


def every_nth(count: int, limit: int) -> int:
    """The smallest step that shows at most ``limit`` of ``count`` items."""
    return max(1, math.ceil(count / limit))


def plain(label: Any) -> str:
    """A user's label, kept from being typeset as mathematics."""
    return "" if label is None else label_text(label).replace("$", r"\$")


def panels(count: int, ax: AxesArg = None, columns: int = 3, height: float = 3.4) -> list[Axes]:
    """``count`` axes: those in ``ax``, or a grid in a new figure."""
    if ax is not None:
        given = list(np.ravel(np.asarray(ax, object)))
        if len(given) < count:
            raise ValueError(f"This plot has {count} panels, but ax holds {len(given)}.")
        return given[:count]
    import matplotlib.pyplot as plt

    columns = min(columns, count)
    rows = math.ceil(count / columns)
    size = (6.4, 4.0) if count == 1 else (4.2 * columns, height * rows)
    _, grid = plt.subplots(rows, columns, figsize=size, layout="constrained", squeeze=False)
    for unused in grid.flat[count:]:
        unused.remove()
    return list(grid.flat[:count])


def label_axes(ax: Axes, x: Any, y: Any, title: Any = None) -> Axes:
    ax.set(xlabel=plain(x), ylabel=plain(y))
    if title is not None:
        ax.set_title(plain(title), fontsize="medium")
    return ax


def unit_colors(ax: Axes, color_by: pd.Series | None, count: int) -> Array:
    """One RGBA row a unit, with a colour bar for numbers and a legend for categories."""
    from matplotlib import cm, colormaps, colors, lines

    if color_by is None:
        return np.tile(colors.to_rgba("C0", min(1.0, max(0.08, 3 / count**0.5))), (count, 1))
    if color_by.dtype.kind in "iuf":
        values = color_by.to_numpy(float)
        scale = cm.ScalarMappable(colors.Normalize(values.min(), values.max()), "coolwarm")
        ax.figure.colorbar(scale, ax=ax, label=plain(color_by.name))
        return np.asarray(scale.to_rgba(values))
    codes, names = pd.factorize(color_by, sort=True)
    palette = colormaps["tab10" if len(names) <= 10 else "tab20"](np.arange(len(names)) % 20)
    if len(names) <= 20:
        handles = [lines.Line2D([], [], color=color) for color in palette]
        ax.legend(handles, map(plain, names), title=plain(color_by.name), fontsize="small")
    return np.asarray(palette[codes])


def plot_curves(
    curves: pd.DataFrame, ax: AxesArg, y: str, color_by: pd.Series | None = None
) -> Axes:
    """One line for each row, over the columns."""
    from matplotlib.collections import LineCollection

    (ax,) = panels(1, ax)
    x, values = curves.columns.to_numpy(float), curves.to_numpy()
    lines = np.stack([np.broadcast_to(x, values.shape), values], axis=-1)
    width = 1.5 if len(curves) <= 30 else 0.7
    colors = unit_colors(ax, color_by, len(curves))
    ax.add_collection(LineCollection(list(lines), colors=colors, linewidths=width))
    ax.margins(x=0)
    ax.autoscale_view()
    return label_axes(ax, curves.columns.name, y)


def plot_band(band: pd.DataFrame, ax: Axes, color: str = "C0", label: Any = None) -> Axes:
    """``estimate`` within ``lower`` and ``upper``: a ribbon over numbers, else error bars."""
    if band.index.dtype.kind == "f":
        ax.fill_between(band.index, band["lower"], band["upper"], color=color, alpha=0.2, lw=0)
        ax.plot(band.index, band["estimate"], color=color, label=plain(label))
    else:
        at = np.arange(len(band))
        ax.vlines(at, band["lower"], band["upper"], color=color)
        ax.plot(at, band["estimate"], "o", color=color, markersize=3, label=plain(label))
        ticks = at[:: every_nth(len(at), _MAX_TICKS)]
        ax.set_xticks(ticks, map(plain, band.index[ticks]), rotation=90, fontsize="small")
    ax.set_xlabel(plain(band.index.name))
    return ax
