"""Permutation tests of a regression, from distances alone."""

from functools import partial

import numpy as np

from ..numerics.arrays import Array
from ..numerics.errors import UndefinedError
from .resampling import canonical_order, draw_orders, resample, resampling_pvalue
from .tests import NO_NOISE, TestResult


def permutation_test(
    distances: Array,
    root_weights: Array,
    nuisance: Array,
    tested: Array,
    n_resamples: int,
    seed: int,
    n_jobs: int | None,
) -> TestResult:
    """The pseudo-F of the ``tested`` columns beside the ``nuisance`` ones, which hold the constant.

    The columns are orthonormal once multiplied by ``root_weights``. What the nuisance columns
    leave unexplained is permuted (Freedman and Lane).
    """
    columns = np.hstack([nuisance, tested]) * root_weights[:, None]
    known = columns[:, : nuisance.shape[1]]
    gram = -0.5 * distances**2 * root_weights * root_weights[:, None]
    for _ in range(2):
        gram = (gram - known @ (known.T @ gram)).T
    order = canonical_order(np.diag(gram), np.sum(columns**2, axis=1))
    gram, columns = gram[np.ix_(order, order)], columns[order]
    if not np.trace(gram) > 1e-12 * np.mean(distances**2) or len(columns) == columns.shape[1]:
        raise UndefinedError(NO_NOISE)
    shares = partial(_explained_shares, gram, columns, tested.shape[1])
    (observed,) = shares(np.arange(len(gram))[None])
    resampled = resample(partial(_permuted, shares, len(gram)), n_resamples, seed, n_jobs, 50)
    ratio = observed / max(1 - observed, np.finfo(float).eps)
    statistic = ratio * (len(columns) - columns.shape[1]) / tested.shape[1]
    pvalue = resampling_pvalue(observed, resampled)
    return TestResult(float(statistic), pvalue, "permutation", n_resamples=n_resamples)


def _explained_shares(gram: Array, columns: Array, n_tested: int, orders: Array) -> Array:
    """The tested columns' share of what the others leave. It rises with F, and stays finite."""
    moved = columns[orders.T]
    explained = np.einsum("nbk,nbk->bk", moved, np.tensordot(gram, moved, 1))
    left = np.trace(gram) - explained[:, :-n_tested].sum(axis=1)
    return explained[:, -n_tested:].sum(axis=1) / np.maximum(left, 1e-12 * np.trace(gram))


def _permuted(shares: partial[Array], n: int, generator: np.random.Generator, count: int) -> Array:
    return shares(draw_orders(False, generator, count, n))
