"""Pictures of directions: on the circle, on the globe, or on a tangent plane."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ..numerics.arrays import Array
from ..spaces.sphere import angle, from_latlon, to_latlon
from .plots import AxesArg, label_axes, panels, unit_colors

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The centre and the two axes of each picture, so that a fit can be drawn over its data.
_VIEWS: WeakKeyDictionary[Any, Array] = WeakKeyDictionary()
_STEPS = np.append(np.outer(10.0 ** np.arange(-4, 1), [1, 2, 5]), [10, 20, 30])  # degrees


def plot_directions(
    points: Array, ax: AxesArg, color_by: pd.Series | None, tracks: Array | None
) -> Axes:
    """Dots, or lines through the points that share a number in ``tracks``."""
    from matplotlib.collections import LineCollection

    (ax,) = panels(1, ax)
    first = ax not in _VIEWS or not ax.collections or _VIEWS[ax].shape[1] != points.shape[1]
    if first:
        _VIEWS[ax] = _view(points)
        _draw_frame(ax, points, _VIEWS[ax])
    xy = _flatten(points, _VIEWS[ax])
    colors: Any = "C0" if first else "C3"
    if color_by is not None:
        colors = unit_colors(ax, color_by, len(points))
    if tracks is None:
        ax.scatter(
            xy[:, 0], xy[:, 1], s=18 if len(xy) < 200 else 5, c=colors, linewidths=0, zorder=3
        )
    else:
        order = np.argsort(tracks, kind="stable")
        joined = np.diff(tracks[order]) == 0
        start, end = order[:-1][joined], order[1:][joined]
        lines = list(np.stack([xy[start], xy[end]], axis=1))
        colors = colors if color_by is None else colors[start]
        width = 2 if tracks.max() < 5 else 0.8
        ax.add_collection(LineCollection(lines, colors=colors, linewidths=width, zorder=4))
    ax.update_datalim(_box(xy, 1.2))
    ax.autoscale_view()
    return ax


def _box(xy: Array, margin: float) -> Array:
    """Two corners of a box around the points that is not too thin."""
    half = np.ptp(xy, axis=0) / 2
    half = np.maximum(half, half.max() / 2 if half.max() > 1e-3 else 1.0)
    return (xy.min(axis=0) + xy.max(axis=0)) / 2 + margin * np.array([-half, half])


def _view(points: Array) -> Array:
    if points.shape[1] == 2:
        return np.eye(2)
    total = points.mean(axis=0)
    centre = total / np.linalg.norm(total) if np.linalg.norm(total) > 1e-8 else points[0]
    if points.shape[1] == 3:
        lat, lon = to_latlon(centre)
        return np.stack([centre, from_latlon(0 * lat, lon + 90), from_latlon(lat + 90, lon)])
    across = np.eye(len(centre)) - np.outer(centre, centre)
    spread = across @ (points.T @ points + 1e-9 * np.eye(len(centre))) @ across
    return np.vstack([centre, np.linalg.eigh(spread)[1][:, :-3:-1].T])


def _flatten(points: Array, view: Array) -> Array:
    """The azimuthal equidistant projection, in degrees from the centre."""
    if points.shape[-1] == 2:
        return points
    far = angle(points, view[0])
    return points @ view[1:].T * np.degrees(far / np.maximum(np.sin(far), 1e-12))[..., None]


def _draw_frame(ax: Axes, points: Array, view: Array) -> None:
    ax.set_aspect("equal", adjustable="datalim")
    if points.shape[1] == 2:
        turns = np.linspace(0, 2 * np.pi, 200)
        ax.plot(np.cos(turns), np.sin(turns), color="0.8", linewidth=0.8)
        label_axes(ax, "cosine", "sine")
    elif points.shape[1] == 3:
        _draw_graticule(ax, view, _box(_flatten(points, view), 1.1))
        label_axes(ax, "longitude", "latitude").set(xticks=[], yticks=[])
    else:
        label_axes(ax, *(f"principal direction {k} (degrees)" for k in (1, 2)))


def _draw_graticule(ax: Axes, view: Array, box: Array) -> None:
    from matplotlib.collections import LineCollection

    step = _STEPS[np.searchsorted(_STEPS[:-1], np.ptp(box, axis=0).max() / 8)]
    lat, lon = to_latlon(view[0])
    around = step * np.arange(-18, 19)
    lats, lons = (step * np.round(x / step) + around for x in (lat, lon))
    lats, lons = lats[np.abs(lats) < 90], lons[(lons - lon > -180) & (lons - lon <= 180)]
    along = np.linspace(-1, 1, 361) * min(18 * step, 180)
    curves = [from_latlon(x, lon + along) for x in lats]
    curves += [from_latlon(np.clip(lat + along, -90, 90), x) for x in lons]
    lines = [np.where(angle(x, view[0])[:, None] < 3, _flatten(x, view), np.nan) for x in curves]
    ax.add_collection(LineCollection(lines, colors="0.85", linewidths=0.6), autolim=False)
    marks = [(x, lon, f"{abs(x):g}°{'S' if x < 0 else 'N'}") for x in lats]
    for x in (lons + 180) % 360 - 180:
        marks.append((lat - np.sign(lat) * step / 2, x, f"{abs(x):g}°{'W' if x < 0 else 'E'}"))
    for north, east, text in marks:
        x, y = _flatten(from_latlon(north, east), view)
        if ((box[0] <= [x, y]) & (box[1] >= [x, y])).all():
            ax.text(x, y, text, size="x-small", color="0.4", ha="center", clip_on=True, zorder=5)
