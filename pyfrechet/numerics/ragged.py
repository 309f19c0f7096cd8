"""Kernels for rows of unequal length, laid end to end: row i is ``offsets[i]:offsets[i + 1]``."""

from itertools import pairwise

import numpy as np

from .arrays import Array
from .compiled import compiled


def offsets_of(sizes: Array) -> Array:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def row_ids(offsets: Array) -> Array:
    """The row of each element."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def positions_in_rows(offsets: Array) -> Array:
    """Each element's position within its row."""
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))


def take_rows(offsets: Array, rows: Array) -> tuple[Array, Array]:
    """The positions of the elements of some rows, and their new offsets."""
    sizes = np.diff(offsets)[rows]
    taken = offsets_of(sizes)
    return np.arange(taken[-1]) + np.repeat(offsets[rows] - taken[:-1], sizes), taken


def kept_offsets(offsets: Array, keep: Array) -> Array:
    """The offsets once the elements outside the mask ``keep`` are gone."""
    return offsets - np.searchsorted(np.flatnonzero(~keep), offsets)


def row_sums(values: Array, offsets: Array) -> Array:
    """No row may be empty."""
    return np.add.reduceat(values, offsets[:-1])


@compiled()
def group(codes: Array, n_rows: int, values: Array) -> tuple[Array, Array]:
    """Gather values into the rows that their codes name. Code -1 is left out."""
    offsets = np.zeros(n_rows + 1, np.int64)
    for code in codes:
        offsets[code + 1] += 1
    offsets[0] = 0
    offsets = np.cumsum(offsets)
    cursor, out = offsets.copy(), np.empty(offsets[-1], values.dtype)
    for k in range(len(codes)):
        if codes[k] >= 0:
            out[cursor[codes[k]]] = values[k]
            cursor[codes[k]] += 1
    return out, offsets


def sort_rows(values: Array, offsets: Array) -> None:
    """Sort each row in place. NumPy's vectorised sort beats a compiled loop."""
    sizes = np.diff(offsets)
    if sizes.min() == sizes.max():
        values.reshape(len(sizes), -1).sort()
    else:
        for start, stop in pairwise(offsets.tolist()):
            values[start:stop].sort()


def argsort_rows(values: Array, offsets: Array) -> Array:
    """The order that sorts each row."""
    return np.concatenate([a + values[a:b].argsort() for a, b in pairwise(offsets.tolist())])


@compiled()
def row_cumsums(values: Array, offsets: Array) -> Array:
    out = np.empty(len(values))
    for i in range(len(offsets) - 1):
        total = 0.0
        for k in range(offsets[i], offsets[i + 1]):
            total += values[k]
            out[k] = total
    return out


@compiled()
def copy_monotone(rows: Array) -> tuple[Array, Array]:
    """A copy, and a mask of the rows that are not both finite and non-decreasing."""
    out, faulty = np.empty(rows.shape), np.empty(len(rows), np.bool_)
    for i in range(len(rows)):
        row, copy = rows[i], out[i]
        copy[0] = row[0]
        rises = 1
        for j in range(1, len(row)):
            copy[j] = row[j]
            rises += row[j] >= row[j - 1]
        faulty[i] = rises < len(row) or not (np.isfinite(row[0]) and np.isfinite(row[-1]))
    return out, faulty
