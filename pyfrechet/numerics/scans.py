"""Sums of squares of many rearrangements of one set of rows."""

import numpy as np

from .arrays import Array
from .compiled import REORDER_SUMS, compiled

# This many numbers, 64 kB, stay in the fastest caches.
_CACHED_MEANS = 2**13


@compiled(fastmath=REORDER_SUMS)
def group_spreads(rows: Array, members: Array, codes: Array, sizes: Array) -> tuple[Array, Array]:
    """Squared distances to the group means, and the variance of those means.

    In arrangement b, place i holds ``rows[members[b, i]]`` and is in group ``codes[b, i]``.
    """
    (count, n), m = codes.shape, rows.shape[1]
    squared, between = np.empty((count, n)), np.zeros(count)
    # Several arrangements at once read each row from memory once.
    step = max(1, min(count, _CACHED_MEANS // (len(sizes) * m)))
    for first in range(0, count, step):
        width = min(step, count - first)
        means = np.zeros((width, len(sizes), m))
        for i in range(n):
            for b in range(width):
                row, mean = rows[members[first + b, i]], means[b, codes[first + b, i]]
                for j in range(m):
                    mean[j] += row[j]
        for b in range(width):
            pooled = means[b].sum(axis=0) / n
            for group in range(len(sizes)):
                for j in range(m):
                    means[b, group, j] /= sizes[group]
                    between[first + b] += sizes[group] / n * (means[b, group, j] - pooled[j]) ** 2
        for i in range(n):
            for b in range(width):
                row, mean, total = rows[members[first + b, i]], means[b, codes[first + b, i]], 0.0
                for j in range(m):
                    total += (row[j] - mean[j]) ** 2
                squared[first + b, i] = total
    return squared, between


@compiled(fastmath=REORDER_SUMS, error_model="numpy")
def split_scan(rows: Array, orders: Array, margin: int, recentre: bool) -> Array:
    """The change-point statistic after k = margin, ..., n - margin rows of each order.

    The rows have mean zero. ``recentre`` says that an order may repeat some of them.
    """
    (count, n), m = orders.shape, rows.shape[1]
    out = np.empty((count, n - 2 * margin + 1))
    centre, running, squared, shift = np.zeros(m), np.empty(m), np.empty(n), np.empty(n)
    for b in range(count):
        if recentre:
            centre[:] = 0
            for i in range(n):
                for j in range(m):
                    centre[j] += rows[orders[b, i], j]
            centre /= n
        running[:] = 0
        for i in range(n):
            row, own, summed = orders[b, i], 0.0, 0.0
            for j in range(m):
                value = rows[row, j] - centre[j]
                running[j] += value
                own += value * value
                summed += running[j] * running[j]
            squared[i], shift[i] = own, summed
        total, before, scale = squared.sum(), squared[: margin - 1].sum(), squared.var()
        for k in range(margin, n - margin + 1):
            before += squared[k - 1]
            left, right = 1 / k, 1 / (n - k)
            spread = before * left - (total - before) * right - shift[k - 1] * (left**2 - right**2)
            gap = shift[k - 1] * (left + right) ** 2
            out[b, k - margin] = (spread**2 + 4 * gap**2) / ((left + right) * scale)
    return out
