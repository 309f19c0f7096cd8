"""R's four ways to give distributions, its density smoother, and ``dist4den``."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..numerics.arrays import Array
from ..numerics.checks import check_choice
from ..objects.distributions import Distributions
from ..objects.readers import read_densities, read_grid, read_levels
from ..objects.tables import numeric_array
from ._compat.binned_density import (
    Smoothed,
    Smoother,
    floored_density,
    floored_quantiles,
    spline_quantiles,
)
from .arguments import Options, count, elements, export, number, read_options, units, vector
from .results import Result

SMOOTHING = ("bwDen", "kernelDen", "delta", "infSupport", "denLowerThreshold")
DENSITY_OPTIONS = dict.fromkeys(("qSup", "nqSup", "ndSup", "dSup", *SMOOTHING))
Curve = tuple[Array, Array]


class Given(NamedTuple):
    """Distributions at the levels to work at, and a call that gives their densities."""

    sample: Distributions
    densities: Callable[[], list[dict[str, Any]]]


@export
def CreateDensity(
    y: Any = None, histogram: Any = None, freq: Any = None, bin: Any = None, optns: Any = None
) -> Result:
    """A density ``y`` on a grid ``x``, with its bandwidth ``bw``.

    Parameters
    ----------
    y, histogram, freq, bin
        Draws; or a mapping with ``counts`` and ``breaks`` or ``mids``, or the pair that
        ``numpy.histogram`` returns; or counts and their edges.
    optns : dict
        ``userBwMu``, ``kernel``, ``delta``, ``nRegGrid``, ``outputGrid``, ``infSupport``.

    Examples
    --------
    >>> out = CreateDensity(freq=[10, 30, 10], bin=[0, 1, 2, 3])
    >>> round(float(out["x"][out["y"].argmax()]), 6)
    1.5
    """
    names = ("userBwMu", "kernel", "delta", "nRegGrid", "outputGrid", "infSupport")
    smoother = read_smoother(read_options(optns, dict.fromkeys(names)), names)
    if y is not None:
        smoothed = smoother.of_draws(np.sort(vector(y, "y")))
    else:
        pair = (freq, bin) if histogram is None else histogram
        smoothed = smoother.of_counts(
            *_read_histogram(pair, "histogram" if freq is None else "freq")
        )
    return Result("CreateDensity", **_fields(smoothed))


@export
def dist4den(d1: Any = None, d2: Any = None, fctn_type: Any = None, optns: Any = None) -> float:
    """The Wasserstein distance between two mappings with a grid ``x`` and values ``y``.

    ``fctn_type`` is "density" (the default) or "quantile"; ``optns`` may set ``nqSup``.

    Examples
    --------
    >>> dist4den({"x": [0, 1], "y": [0, 1]}, {"x": [0, 1], "y": [2, 3]}, "quantile")
    2.0
    """
    check_choice("fctn_type", fctn_type or "density", ("density", "quantile"))
    optns = DENSITY_OPTIONS | read_options(optns, {"nqSup": None})
    sample = read_distributions(
        optns, din=None if fctn_type == "quantile" else [d1, d2], qin=[d1, d2]
    ).sample
    return float(sample.space.distance(sample.points[:1], sample.points[1:])[0])


def read_smoother(optns: Options, names: tuple[str, ...] = ()) -> Smoother:
    names = names or ("bwDen", "kernelDen", "delta", "ndSup", "dSup", "infSupport")
    bandwidth, kernel, width, size, grid, unbounded = map(optns.get, names)
    size = None if size is None else count(size, names[3], 2)
    return Smoother(
        number(bandwidth, names[0]),
        kernel or "gauss",
        number(width, names[2]),
        size if grid is None else vector(grid, names[4]),
        bool(number(unbounded, names[5])),
    ).checked()


def read_distributions(
    optns: Options,
    yin: Any = None,
    hin: Any = None,
    din: Any = None,
    qin: Any = None,
    supin: Any = None,
    *,
    output_grid: bool = False,
) -> Given:
    """The first of ``yin``, ``hin``, ``din`` and ``qin`` that is given.

    Draws and histograms are smoothed only if a smoothing option is set. ``output_grid`` says
    that ``dSup`` and ``ndSup`` are for the results alone.
    """
    own = optns | ({"dSup": None, "ndSup": None} if output_grid else {})
    smoother, floor = read_smoother(own), number(optns["denLowerThreshold"], "denLowerThreshold")
    if floor is not None and not 0 <= floor < np.inf:
        raise ValueError(f"denLowerThreshold must be False or positive, not {floor:g}.")
    if yin is not None:
        sample = Distributions.from_samples(units(yin, "yin"), levels=_levels(optns))
        smooth = partial(_smooth_draws, smoother, sample.source)
    elif hin is not None:
        tables = [_read_histogram(x, "hin") for x in elements(hin, "hin")]
        sample = Distributions.from_histograms(*zip(*tables), levels=_levels(optns))
        smooth = partial(_smooth_counts, smoother, tables)
    else:
        sample = _from_curves(optns, din, qin, supin)
        if floor:
            floored = [floored_quantiles(q, sample.levels, floor) for q in sample.points]
            sample = Distributions.from_quantiles(floored, sample.levels)
        return Given(sample, partial(densities_of, Smoother(), sample.points, sample.levels))
    if all(own[name] is None or own[name] is False for name in (*SMOOTHING, "dSup", "ndSup")):
        return Given(sample, smooth)
    curves = smooth()
    for curve in curves if floor else ():
        curve["y"] = floored_density(curve["x"], curve["y"], floor)
    quantiles = [spline_quantiles(c["x"], c["y"], sample.levels) for c in curves]
    smoothed = Distributions.from_quantiles(quantiles, sample.levels)
    return Given(smoothed._assign(smoothed.index, notes=sample.notes), partial(list, curves))


def densities_of(smoother: Smoother, quantiles: Array, levels: Array) -> list[dict[str, Any]]:
    return [_fields(smoother.of_quantiles(row, levels)) for row in quantiles]


def _smooth_draws(smoother: Smoother, draws: Any) -> list[dict[str, Any]]:
    return [_fields(smoother.of_draws(y)) for y in np.split(draws.values, draws.offsets[1:-1])]


def _smooth_counts(smoother: Smoother, tables: list[Curve]) -> list[dict[str, Any]]:
    return [_fields(smoother.of_counts(*table)) for table in tables]


def _fields(smoothed: Smoothed) -> dict[str, Any]:
    return dict(zip(("bw", "x", "y"), smoothed))


def _levels(optns: Options, first: float = 0.0, last: float = 1.0) -> Array:
    if optns["qSup"] is not None:
        return read_levels(np.sort(vector(optns["qSup"], "qSup")))
    size = 201 if optns["nqSup"] is None else count(optns["nqSup"], "nqSup", 2)
    return np.linspace(first, last, size)


def _read_histogram(histogram: Any, name: str) -> Curve:
    if isinstance(histogram, Mapping):
        counts, edges = histogram.get("counts"), histogram.get("breaks")
        if edges is None and histogram.get("mids") is not None:
            mids = read_grid(histogram["mids"], f"mids of {name}")
            inner = (mids[1:] + mids[:-1]) / 2
            edges = [2 * mids[0] - inner[0], *inner, 2 * mids[-1] - inner[-1]]
    elif isinstance(histogram, list | tuple) and len(histogram) == 2:
        counts, edges = histogram
    else:
        raise TypeError(f"A histogram in {name} must hold counts, and breaks or mids.")
    counts = vector(counts, f"counts of {name}")
    edges = read_grid(vector(edges, f"breaks of {name}"), f"breaks of {name}")
    if len(edges) != len(counts) + 1:
        raise ValueError(f"{len(counts)} counts need {len(counts) + 1} edges, not {len(edges)}.")
    if counts.min() < 0 or not counts.any():
        raise ValueError(f"The counts of {name} must not be negative, nor all be 0.")
    return counts, edges


def _from_curves(optns: Options, din: Any, qin: Any, supin: Any) -> Distributions:
    if din is not None:
        levels, quantiles = _levels(optns), []
        grid = optns["dSup"] if supin is None else supin
        for unit, (x, y) in enumerate(_read_curves(din, grid, "din")):
            density = read_densities(y, x, [unit], None).source.densities[0]  # type: ignore[attr-defined]
            quantiles.append(spline_quantiles(x, density, levels, tails=True))
        return Distributions.from_quantiles(quantiles, levels)
    if qin is None:
        raise TypeError("Give the distributions: as draws, histograms, densities or quantiles.")
    rows = elements(qin, "qin")
    if np.isscalar(rows[0]):
        raise ValueError("qin must hold a function for each unit; for one unit pass [qin].")
    if supin is None and not isinstance(rows[0], Mapping):
        size = np.size(rows[0]) if optns["nqSup"] is None else optns["nqSup"]
        supin = _levels(optns | {"nqSup": size}) if optns["qSup"] is None else optns["qSup"]
    curves = _read_curves(rows, supin, "qin")
    shared = curves[0][0]
    if all(x is shared or np.array_equal(x, shared) for x, _ in curves):
        sample = Distributions.from_quantiles(np.array([y for _, y in curves]), shared)
        if optns["qSup"] is None or np.array_equal(shared, _levels(optns)):
            return sample
    for unit, (x, y) in enumerate(curves):
        Distributions.from_quantiles(y, x, index=[unit])
    first, last = max(x[0] for x, _ in curves), min(x[-1] for x, _ in curves)
    if first >= last:
        raise ValueError("The quantile functions have no range of levels in common.")
    levels = _levels(optns, first, last)
    return Distributions.from_quantiles([np.interp(levels, *curve) for curve in curves], levels)


def _read_curves(curves: Any, grids: Any, name: str) -> list[Curve]:
    """Mappings with ``x`` and ``y``, or rows on one grid or on a grid each; in order of x."""
    rows = elements(curves, name)
    if isinstance(rows[0], Mapping) or rows[0] is None:
        if not all(isinstance(row, Mapping) and {"x", "y"} <= row.keys() for row in rows):
            raise TypeError("Each function must be a mapping with a grid x and values y.")
        grids, rows = [row["x"] for row in rows], [row["y"] for row in rows]
    elif grids is None:
        raise TypeError(f"{name} needs its grid, in supin or in the option dSup.")
    grids = elements(grids, "supin")
    if shared := np.ndim(grids[0]) == 0:
        grids = [grids]
    elif len(grids) != len(rows):
        raise ValueError(f"{name} has {len(rows)} functions, but there are {len(grids)} grids.")
    read = [vector(x, f"The grid of {name}") for x in grids]
    ordered = [(np.sort(x), x.argsort()) for x in read] * (len(rows) if shared else 1)
    out = []
    for unit, ((x, order), row) in enumerate(zip(ordered, rows)):
        if (y := numeric_array(row, name)).shape != x.shape:
            raise ValueError(f"Unit {unit} of {name} has {y.size} values, and its grid {len(x)}.")
        out.append((x, y[order]))
    return out
