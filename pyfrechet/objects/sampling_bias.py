"""What inference may say about distributions that are known only through draws."""

import numpy as np

from ..numerics import ragged
from ..numerics.arrays import Array
from ..numerics.order_statistics import at_ranks, quantile_ranks
from ..numerics.quadrature import cell_widths
from ..numerics.quantile_bias import subsample_order_statistics, unbiased_quantiles
from .sources import Draws

# Ties in fewer draws than this are rounding, and the draws count as continuous.
_TIED_SHARE = 0.1
# Larger subsamples cost time, and the bias is already negligible.
_LARGEST_COMMON_SIZE = 500


def _low_count(sizes: Array) -> int:
    """A small number of draws that one tiny unit does not decide."""
    return int(np.quantile(sizes, 0.05, method="higher"))


def resolved_levels(levels: Array, sizes: Array) -> Array:
    """The levels with about two draws beyond them; at the least, the most central."""
    offset = np.abs(levels - 0.5)
    return offset <= max(0.5 - 1.9 / _low_count(sizes), offset.min()) + 1e-12


def is_discrete(draws: Draws) -> bool:
    """Whether more than a tenth of the draws repeat another of their unit."""
    rises = draws.values[1:] != draws.values[:-1]
    rises[draws.offsets[1:-1] - 1] = True
    return bool(1 + np.count_nonzero(rises) < (1 - _TIED_SHARE) * draws.n_draws.sum())


def unbiased_coords(draws: Draws, levels: Array, resolved: Array) -> Array:
    """Quantiles with no bias at the resolved levels, and the sample mean as their integral."""
    out = unbiased_quantiles(draws.values, draws.offsets, draws.counts, draws.n_draws, levels)
    if not resolved.all():
        widths = cell_widths(levels, 0.0, 1.0)
        amounts = draws.values if draws.counts is None else draws.values * draws.counts
        excess = out @ widths - ragged.row_sums(amounts, draws.offsets) / draws.n_draws
        out[:, ~resolved] -= excess[:, None] / widths[~resolved].sum()
    return out


def equal_size_coords(draws: Draws, levels: Array) -> Array:
    """The quantiles to expect from one number of draws, the same in every unit."""
    size = min(_low_count(draws.n_draws), _LARGEST_COMMON_SIZE)
    ordered = subsample_order_statistics(
        draws.values, draws.offsets, draws.counts, draws.n_draws, size
    )
    ranks = quantile_ranks(np.array([[size]]), levels, draws.method)
    units = np.arange(len(ordered) + 1)
    out = at_ranks(ordered.ravel(), units * size, None, ranks, 0 * units[1:])
    if len(short := np.flatnonzero(draws.n_draws < size)):
        out[short] = draws.take(short).quantile(levels)
    return out
