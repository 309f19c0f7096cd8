"""Permutation tests of a regression, from distances alone."""

from functools import partial

import numpy as np

from ..numerics.arrays import Array
from ..numerics.errors import UndefinedError
from .integrated import Test
from .resampling import permutations, resample, resampling_pvalue

MAX_UNITS = 3000


def permutation_test(
    distances: Array,
    root_weights: Array,
    nuisance: Array,
    tested: Array,
    n_resamples: int,
    seed: int,
    n_jobs: int | None,
) -> Test:
    """The pseudo-F of the ``tested`` columns beside the ``nuisance`` ones, which hold the constant.

    The columns are orthonormal once multiplied by ``root_weights``. What the nuisance columns
    leave unexplained is permuted (Freedman and Lane).
    """
    columns = np.hstack([nuisance, tested]) * root_weights[:, None]
    known = columns[:, : nuisance.shape[1]]
    gram = -0.5 * distances**2 * root_weights * root_weights[:, None]
    for _ in range(2):
        gram = (gram - known @ (known.T @ gram)).T
    # An order that the data define, so that the order of the rows does not matter.
    order = np.lexsort([np.sum(columns**2, axis=1).round(9), _rounded(np.diag(gram))])
    gram, columns = gram[np.ix_(order, order)], columns[order]
    if not np.trace(gram) > 1e-12 * np.mean(distances**2) or len(columns) == columns.shape[1]:
        raise UndefinedError("The fit is exact, so there is no noise to test against.")
    shares = partial(_explained_shares, gram, columns, tested.shape[1])
    (observed,) = shares(np.arange(len(gram))[None])
    resampled = resample(partial(_permuted, shares, len(gram)), n_resamples, seed, n_jobs, 50)
    ratio = observed / max(1 - observed, np.finfo(float).eps)
    statistic = ratio * (len(columns) - columns.shape[1]) / tested.shape[1]
    return Test(float(statistic), resampling_pvalue(observed, resampled))


def _rounded(values: Array) -> Array:
    return np.round(values / np.abs(values).max(initial=np.finfo(float).tiny), 9)


def _explained_shares(gram: Array, columns: Array, n_tested: int, orders: Array) -> Array:
    """The tested columns' share of what the others leave. It rises with F, and stays finite."""
    moved = columns[orders.T]
    explained = np.einsum("nbk,nbk->bk", moved, np.tensordot(gram, moved, 1))
    left = np.trace(gram) - explained[:, :-n_tested].sum(axis=1)
    return explained[:, -n_tested:].sum(axis=1) / np.maximum(left, 1e-12 * np.trace(gram))


def _permuted(shares: partial[Array], n: int, generator: np.random.Generator, count: int) -> Array:
    return shares(permutations(generator, count, n))
