"""Resampling that gives the same answer for any number of workers."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..numerics.arrays import Array, Seed
from ..numerics.checks import check_count
from ..numerics.parallel import run_tasks

Statistic = Callable[[np.random.Generator, int], Array]


def fixed_seed(rng: Seed) -> int:
    """A seed that a result can keep, so that it gives the same answer each time."""
    return rng if isinstance(rng, int) else int(np.random.default_rng(rng).integers(2**63))


def resample(
    statistic: Statistic, n_resamples: int, rng: Seed, n_jobs: int | None, batch: int = 250
) -> Array:
    """Stack ``statistic(generator, count)`` over batches that add up to ``n_resamples``."""
    check_count("n_resamples", n_resamples)
    counts = [min(batch, n_resamples - start) for start in range(0, n_resamples, batch)]
    tasks = list(zip(np.random.default_rng(rng).spawn(len(counts)), counts))
    return np.concatenate(run_tasks(partial(_call, statistic), tasks, n_jobs, "Resampling"))


def _call(statistic: Statistic, task: tuple[np.random.Generator, int]) -> Array:
    return statistic(*task)


def permutations(generator: np.random.Generator, count: int, n: int) -> Array:
    """``count`` random orders of n units, one a row."""
    return generator.permuted(np.broadcast_to(np.arange(n), (count, n)), axis=1)


def resampling_pvalue(observed: float, resampled: Array) -> float:
    """(1 + count) / (1 + resamples), with values equal up to rounding counted as ties."""
    below = np.count_nonzero(resampled < observed - 1e-10 * abs(observed))
    return (1 + len(resampled) - below) / (1 + len(resampled))
