"""A density as the local linear smooth of a fine histogram, and its way to quantiles."""

import warnings
from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Array
from ...numerics.checks import check_choice
from ...numerics.compiled import compiled
from ...numerics.kernels import KERNELS

MAX_BINS = 10**6
# Beyond this many bandwidths the Gaussian kernel is below rounding.
_REACH = 9.0
# Up to a factor each kernel is 1 + a u² + b u⁴, times a Gaussian if its reach is not 1.
_POLYNOMIALS = {"gausvar": (-0.2, 0.0), "epan": (-1.0, 0.0), "quar": (-2.0, 1.0)}


class Smoothed(NamedTuple):
    bandwidth: float
    grid: Array
    density: Array


class Smoother(NamedTuple):
    """The choices in smoothing. ``grid`` is a count of points over the data, or the points.

    By default there are 101, or one a bandwidth where those would miss the kernel's shape.
    """

    bandwidth: float | None = None
    kernel: str = "gauss"
    bin_width: float | None = None
    grid: int | Array | None = None
    unbounded: bool = False

    def checked(self) -> "Smoother":
        check_choice("The density's kernel", self.kernel, KERNELS)
        for name, value in ("bandwidth", self.bandwidth), ("bin width", self.bin_width):
            if value is not None and not 0 < value < np.inf:
                raise ValueError(f"The density's {name} must be positive, not {value!r}.")
        if (
            isinstance(grid := self.grid, np.ndarray)
            and not np.diff(grid).min(initial=len(grid) - 1) > 0
        ):
            raise ValueError("The density's grid must increase, through two or more points.")
        return self

    def of_draws(self, draws: Array) -> Smoothed:
        """``draws`` are sorted."""
        return self._smooth(draws, np.zeros(len(draws)), np.ones(len(draws)))

    def of_counts(self, counts: Array, edges: Array) -> Smoothed:
        """A count c stands for c points that cut its bin into equal parts."""
        if (counts != np.floor(counts)).any():
            raise ValueError(
                "Smoothing a histogram needs whole counts, not proportions: its bandwidth "
                "depends on the number of draws."
            )
        used = counts > 0
        steps = (edges[1:] - edges[:-1]) / (counts + 1)
        return self._smooth((edges[:-1] + steps)[used], steps[used], counts[used])

    def of_quantiles(self, quantiles: Array, levels: Array) -> Smoothed:
        """A quantile function stands for 100,000 draws in 999 bins."""
        edges = quantiles[0] + (quantiles[-1] - quantiles[0]) / 999 * np.arange(1000)
        below = np.interp(edges, quantiles, levels)
        below[0], below[-1] = levels[0], levels[-1]
        return self.of_counts(np.floor(1e5 * (below[1:] - below[:-1])), edges)

    def _smooth(self, starts: Array, steps: Array, counts: Array) -> Smoothed:
        """The data are runs of ``counts`` equally spaced points."""
        if not len(starts) or (last := starts[-1] + steps[-1] * (counts[-1] - 1)) <= starts[0]:
            raise ValueError("A distribution with fewer than two distinct values has no density.")
        first, starts = starts[0], starts - starts[0]
        span = last - first
        bandwidth = self.bandwidth or _rule_of_thumb(starts, steps, counts)
        # A far outlier would leave bins wider than the kernel.
        width = self.bin_width or max(min(span / 1000, bandwidth), span / MAX_BINS)
        if isinstance(self.grid, np.ndarray):
            grid = self.grid
        else:
            margin = width * self.unbounded
            size = self.grid or (101 if span < 150 * bandwidth else int(min(span / bandwidth, 1e5)))
            grid = first - margin + (span + 2 * margin) / (size - 1) * np.arange(size)
        at = (grid - first) / width
        if max(at[-1], span / width) - min(at[0], 0) > 10 * MAX_BINS:
            raise ValueError(f"Bins {width:.3g} wide are too narrow for this range of values.")
        x, y = _fine_histogram(starts, steps, counts, width, span / width)
        inside = y[slice(*np.searchsorted(x, (at[0] - 1, at[-1] + 1)))].sum()
        x, y = _padded(x, y, at, span / width, self.unbounded)
        kernel = KERNELS[self.kernel].reach > 1, *_POLYNOMIALS.get(self.kernel, (0.0, 0.0))
        density = _local_linear(x, y, at, bandwidth / width, *kernel)
        mass = (grid[1:] - grid[:-1]) @ (density[1:] + density[:-1]) / 2
        if not inside / 3 < mass / width < 3 * inside:
            raise ValueError(
                f"The density's grid misses the data, which run from {first:.4g} to {last:.4g}, "
                f"or is too coarse for the bandwidth {bandwidth:.3g}."
            )
        if (lost := 1 - inside / y.sum()) > 0.01:
            message = f"{lost:.0%} of the mass lies outside the density's grid, and was left out."
            warnings.warn(message, stacklevel=2)
        return Smoothed(float(bandwidth), grid, density / mass)


@compiled(error_model="numpy")
def _rule_of_thumb(starts: Array, steps: Array, counts: Array) -> float:
    """1.8 min(sd, IQR / 1.34) N^(-1/5), or with the sd alone if the quartiles tie."""
    ends = np.cumsum(counts)
    n, mean, squares = ends[-1], 0.0, 0.0
    for start, step, count in zip(starts, steps, counts):
        mean += count * (start + step * (count - 1) / 2)
    mean /= n
    for start, step, count in zip(starts, steps, counts):
        offset = start + step * (count - 1) / 2 - mean
        squares += count * (offset**2 + step**2 * (count**2 - 1) / 12)
    spread, iqr = np.sqrt(squares / (n - 1)), 0.0
    for sign, rank in ((-1, 0.25 * (n - 1)), (1, 0.75 * (n - 1))):
        low = np.floor(rank)
        for share, place in ((1 - (rank - low), low), (rank - low, low + 1)):
            run = np.searchsorted(ends, place, side="right")
            iqr += sign * share * (starts[run] + steps[run] * (place - ends[run] + counts[run]))
    return 1.8 * (min(spread, iqr / 1.34) if iqr > 1e-14 * spread else spread) * n**-0.2


@compiled(error_model="numpy")
def _fine_histogram(
    starts: Array, steps: Array, counts: Array, width: float, span: float
) -> tuple[Array, Array]:
    """Centres and heights of bins (j - 1/2, j + 1/2] widths; the last reaches span + 1/2."""
    last = int(span + 1e-9)
    centres, heights = np.arange(last + 1.0), np.zeros(last + 1)
    for run in range(len(starts)):
        # A point within 1e-7 of an edge is on it, whatever rounding says.
        start, step, done = starts[run] / width - 1e-7, steps[run] / width, 0.0
        j = min(int(np.ceil(start - 0.5)), last)
        while done < counts[run]:
            reached = counts[run]
            if j < last and step > 0:
                reached = min(reached, np.floor((j + 0.5 - start) / step) + 1)
            heights[j] += reached - done
            done, j = reached, j + 1
    centres[last] = (last + span) / 2
    heights[last] /= 1 + span - last
    return centres, heights


@compiled()
def _padded(x: Array, y: Array, at: Array, span: float, unbounded: bool) -> tuple[Array, Array]:
    """Zeros beyond the data: ten a side if ``unbounded``, else out to the ends of ``at``."""
    if unbounded:
        left, right = np.arange(-11.0, -1.5), span + np.arange(2.0, 11.5)
    else:
        before, after = x[0] - at[0], at[-1] - x[-1]
        left = at[0] + np.arange(int(before + 1e-9) + 1 if before > 1e-7 else 0)
        right = at[-1] - np.arange(int(after + 1e-9) + 1 if after > 1e-7 else 0)[::-1]
    padding = np.zeros(len(left)), np.zeros(len(right))
    return np.concatenate((left, x, right)), np.concatenate((padding[0], y, padding[1]))


@compiled(fastmath=True)
def _weights(u: Array, gaussian: bool, a: float, b: float) -> Array:
    out = np.empty(len(u))
    for j in range(len(u)):
        # exp(-u² / 2) to 1e-13 within the reach, in a form that vectorises.
        squared, value = u[j] * u[j], 1.0
        for k in (6, 5, 4, 3, 2, 1):
            value = 1 + value * (squared * (-1 / 256 / k))
        for _ in range(7):
            value *= value
        out[j] = (1 + squared * (a + b * squared)) * (value if gaussian else 1.0)
    return out


@compiled(fastmath=True, error_model="numpy")
def _local_linear(
    x: Array, y: Array, at: Array, bandwidth: float, gaussian: bool, a: float, b: float
) -> Array:
    """The fit at each of ``at``, clipped at zero."""
    reach, n = bandwidth * (_REACH if gaussian else 1 + 1e-12), len(x)
    # On the default grid every offset is a whole number of bins, so one table serves all.
    aligned = np.abs(x - np.arange(n)).max() + np.abs(at - np.rint(at).clip(0, n - 1)).max() < 1e-11
    lags = np.arange(-n * aligned, n * aligned) / bandwidth
    table, out = _weights(lags.clip(-_REACH, _REACH), gaussian, a, b), np.zeros(len(at))
    for g in range(len(at)):
        first, last = np.searchsorted(x, at[g] - reach), np.searchsorted(x, at[g] + reach)
        if aligned:
            window = slice(first + n - round(at[g]), last + n - round(at[g]))
            u, weights = lags[window], table[window]
        else:
            u = (x[first:last] - at[g]) * (1 / bandwidth)
            weights = _weights(u, gaussian, a, b)
        heights = y[first:last]
        s0 = s1 = s2 = t0 = t1 = 0.0
        for j in range(len(u)):
            weight, moment = weights[j], weights[j] * u[j]
            s0, s1, s2 = s0 + weight, s1 + moment, s2 + moment * u[j]
            t0, t1 = t0 + weight * heights[j], t1 + moment * heights[j]
        if abs(s0 * s2 - s1 * s1) > 1e-12 * abs(s0 * s2):
            out[g] = max(0.0, (s2 * t0 - s1 * t1) / (s0 * s2 - s1 * s1))
        elif s0 > 0:
            out[g] = max(0.0, t0 / s0)
    return out


def spline_quantiles(grid: Array, density: Array, levels: Array, *, tails: bool = False) -> Array:
    """Integrate a natural cubic spline through the density, and invert that linearly.

    With ``tails``, levels 0 and 1 go no further beyond their neighbours than three times
    the step to twice the neighbour's tail mass, so that an empty margin of the grid has no say.
    """
    below = _spline_cdf(np.array(grid, float), np.array(density, float))
    quantiles = _invert(below, grid, levels)
    if tails and len(levels) > 3 and levels[0] == 0:
        near, far = _invert(below, grid, np.array([1, 2]) * levels[1])
        quantiles[0] = max(quantiles[0], near - 3 * (far - near))
    if tails and len(levels) > 3 and levels[-1] == 1:
        near, far = _invert(below, grid, 1 - np.array([1, 2]) * (1 - levels[-2]))
        quantiles[-1] = min(quantiles[-1], near + 3 * (near - far))
    return quantiles


def _invert(below: Array, grid: Array, levels: Array) -> Array:
    """The least point at which the CDF reaches each level; for level 0, where it leaves 0."""
    top = np.minimum(levels, below[-1])
    right = np.maximum(np.searchsorted(below, top), np.searchsorted(below, 0, side="right"))
    share = (top - below[right - 1]) / (below[right] - below[right - 1])
    return grid[right - 1] + share * (grid[right] - grid[right - 1])


@compiled(error_model="numpy")
def _spline_cdf(x: Array, y: Array) -> Array:
    h, n = np.diff(x), len(x)
    slopes, curvature, ratio = np.diff(y) / h, np.zeros(n), np.zeros(n)
    for i in range(1, n - 1):
        pivot = 2 * (h[i - 1] + h[i]) - h[i - 1] * ratio[i - 1]
        ratio[i] = h[i] / pivot
        curvature[i] = (6 * (slopes[i] - slopes[i - 1]) - h[i - 1] * curvature[i - 1]) / pivot
    for i in range(n - 2, 0, -1):
        curvature[i] -= ratio[i] * curvature[i + 1]
    straight = h * (y[1:] + y[:-1]) / 2
    cells = (straight - h**3 * (curvature[1:] + curvature[:-1]) / 24) / straight.sum()
    # Beside a jump the spline swings below zero; then the straight lines are the better rule.
    if np.minimum(cells, 0).sum() < -1e-3 or abs(cells.sum() - 1) > 1e-2:
        cells = straight / straight.sum()
    below, total = np.zeros(n), 0.0
    for i in range(n - 1):
        total += cells[i]
        below[i + 1] = max(below[i], total)
    return below


def floored_density(grid: Array, density: Array, floor: float) -> Array:
    """The density raised to ``floor`` over the length of its grid, with mass 1 again."""
    raised = np.maximum(density, floor / (grid[-1] - grid[0]))
    return raised / np.trapezoid(raised, grid)


def floored_quantiles(quantiles: Array, levels: Array, floor: float) -> Array:
    """``floored_density`` for the density that is constant between given quantiles."""
    if quantiles[-1] == quantiles[0]:
        return quantiles
    masses = np.maximum(np.diff(levels), floor * np.diff(quantiles) / np.ptp(quantiles))
    below = np.concatenate([[0], masses.cumsum()]) * (np.ptp(levels) / masses.sum())
    return np.interp(levels, levels[0] + below, quantiles)
