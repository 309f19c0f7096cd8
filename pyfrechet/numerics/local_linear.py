"""The weights of local linear regression."""

import numpy as np

from .arrays import Array, row_blocks
from .compiled import REORDER_SUMS, compiled
from .kernels import Kernel


def kernel_weights(sources: Array, targets: Array, kernel: Kernel) -> Array:
    """The product kernel, one row a target. Both arrays are in bandwidths."""
    out = np.ones((len(targets), len(sources)))
    for rows in row_blocks(*out.shape, block_size=1 << 14):
        for source, target in zip(sources.T, targets[rows].T):
            out[rows] *= kernel.profile(source - target[:, None])
    return out


def local_weights(
    sources: Array,
    targets: Array,
    kernel: Kernel,
    counts: Array | None = None,
    left_out: Array | tuple[Array, Array] | None = None,
) -> tuple[Array, Array]:
    """Each source's weight in the fit at each target, and the fit's gain.

    The gain is the sum of the weights' sizes: 1 for an average, and infinite where the window
    does not determine a fit. Both arrays are in bandwidths. A source may stand for ``counts``
    units, each with the weight returned. ``left_out`` indexes the pairs to ignore.
    """
    weights = kernel_weights(sources, targets, kernel)
    if left_out is not None:
        weights[left_out] = 0.0
    counts = np.ones(len(sources)) if counts is None else np.ascontiguousarray(counts, float)
    return weights, _tilt(weights, np.array(sources.T, order="C"), np.array(targets), counts)


@compiled(fastmath=REORDER_SUMS, error_model="numpy")
def _tilt(weights: Array, sources: Array, targets: Array, counts: Array) -> Array:
    """Turn kernel weights into local linear ones, by Gram–Schmidt on 1 and the predictors.

    A predictor that is dependent within a window is skipped if the target obeys the same
    relation, as at a tie. Otherwise the window does not determine the fit.
    """
    p, n = sources.shape
    gains = np.full(len(targets), np.inf)
    basis, mass, tilt = np.ones((p + 1, n)), np.empty(n), np.empty(n)
    at, norm = np.ones(p + 1), np.empty(p + 1)
    for t in range(len(targets)):
        row = weights[t]
        total = gross = 0.0
        for i in range(n):
            mass[i] = row[i] * counts[i]
            total += mass[i]
            gross += abs(mass[i])
        if abs(total) <= 1e-12 * gross + 1e-250:
            continue
        norm[0], heaviest, determined = total, 0, True
        # Measuring from a heavy source keeps the digits of weights that are far smaller.
        while abs(mass[heaviest]) * n < gross / 2:
            heaviest += 1
        tilt[:] = 1 / total
        for j in range(1, p + 1):
            column, source, origin, size = basis[j], sources[j - 1], sources[j - 1, heaviest], 0.0
            for i in range(n):
                column[i] = source[i] - origin
                size += abs(mass[i]) * column[i] * column[i]
            at[j] = targets[t, j - 1] - origin
            for k in range(j):
                if norm[k]:
                    share, other = 0.0, basis[k]
                    for i in range(n):
                        share += mass[i] * column[i] * other[i]
                    share /= norm[k]
                    for i in range(n):
                        column[i] -= share * other[i]
                    at[j] -= share * at[k]
            total = 0.0
            for i in range(n):
                total += mass[i] * column[i] * column[i]
            norm[j] = total if abs(total) > 1e-16 * size + 1e-250 else 0.0
            if norm[j]:
                slope = at[j] / total
                for i in range(n):
                    tilt[i] += slope * column[i]
            elif abs(at[j]) > 1e-7:
                determined = False
        total = gross = 0.0
        for i in range(n):
            row[i] *= tilt[i]
            total += row[i] * counts[i]
            gross += abs(row[i] * counts[i])
        # A fit with a greater gain rests on rounding error.
        if determined and gross <= 1e7 and abs(total - 1) <= 1e-6:
            gains[t] = gross
            row /= total
    return gains
