"""Regression designs with a known truth.

The covariates are a treatment `x` (0 or 1), which shifts and stretches the response, and three
columns with no effect: a normal `z` and the dummies of a three-level factor.
"""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
from scipy import signal, special, stats

import pyfrechet as pf
from pyfrechet.numerics.quadrature import midpoints

LEVELS = midpoints(200)
NORMAL = special.ndtri(LEVELS)
SHAPE = 2.0
GAMMA = stats.gamma.ppf(LEVELS, SHAPE)


@dataclass
class Study:
    """The last unit is held out. `expected` is each unit's true conditional quantile curve."""

    sample: pf.Distributions
    exog: np.ndarray
    expected: np.ndarray
    options: dict = field(default_factory=dict)


def covariates(rng, n):
    x, factor = rng.permutation(n) % 2, rng.permutation(n) % 3
    return np.column_stack([x, rng.normal(size=n), factor == 1, factor == 2]).astype(float)


def effect(n):
    """It shrinks with n, so that power stays informative."""
    return 5 / np.sqrt(n)


def curves(exog, location, stretch, bend, size, **options):
    """Exact quantile curves with three kinds of error, each of mean 0."""
    x = exog[:, :1] * size
    expected = x + (2 + x / 2) * NORMAL
    errors = location[:, None] + stretch[:, None] * NORMAL + bend[:, None] * np.tanh(2 * NORMAL)
    quantiles = expected + errors
    return Study(pf.Distributions.from_quantiles(quantiles, LEVELS), exog, expected, options)


def bounded(errors):
    """Symmetric errors, kept small enough for the curves to rise."""
    return np.tanh(errors / 2)


def heteroskedastic(rng, n):
    exog = covariates(rng, n + 1)
    spread = np.exp(0.4 * exog[:, 1] + 0.5 * exog[:, 0] - 0.4)
    a, b, c = spread * rng.normal(size=(3, n + 1))
    return curves(exog, a, bounded(b), 0.4 * bounded(c), effect(n))


def skewed(rng, n):
    a, b, c = rng.exponential(size=(3, n + 1)) - 1
    return curves(covariates(rng, n + 1), a, 0.5 * b, 0.3 * c, effect(n))


def clustered(rng, n):
    """30 clusters of unequal size. The treatment and half of the variance are the cluster's."""
    shares = np.linspace(1, 5, 30) / 90
    groups = np.concatenate([np.arange(30), rng.choice(30, n - 30, p=shares), [30]])
    exog = covariates(rng, n + 1)
    exog[:, 0] = (rng.permutation(31) % 2)[groups]
    exog[:, 1] = (exog[:, 1] + rng.normal(size=31)[groups]) / np.sqrt(2)
    a, b, c = (rng.normal(size=(3, 31))[:, groups] + rng.normal(size=(3, n + 1))) / np.sqrt(2)
    options = {"cov_type": "cluster", "cov_kwds": {"groups": groups[:-1]}}
    return curves(exog, a, bounded(b), 0.4 * bounded(c), effect(45), **options)


def serial(rng, n):
    """Errors and all covariates follow AR(1) processes with coefficient 0.8."""
    series = signal.lfilter([0.6], [1, -0.8], rng.normal(size=(7, n + 101)))[:, 100:]
    a, b, c = series[:3]
    return curves(series[3:].T, a, bounded(b), 0.4 * bounded(c), 0.25, cov_type="HAC")


def draw_sizes(rng, exog, sizes):
    if sizes == "unequal":
        return rng.integers(20, 201, len(exog))
    return np.where(exog[:, 1] > 0, 200, 20) if sizes == "tied" else np.full(len(exog), sizes)


def continuous_draws(rng, n, sizes):
    """Gamma draws. Units differ little, so that a bias of the sample quantiles would show."""
    exog = covariates(rng, n + 1)
    x = exog[:, 0] * effect(n) / 2
    location, scale = x + 0.3 * rng.normal(size=n + 1), (1 + x / 4) * rng.uniform(0.8, 1.2, n + 1)
    counts = draw_sizes(rng, exog, sizes)
    draws = [a + b * rng.gamma(SHAPE, size=k) for a, b, k in zip(location, scale, counts)]
    expected = x[:, None] + (1 + x[:, None] / 4) * GAMMA
    return Study(pf.Distributions.from_samples(draws), exog, expected)


RATES = np.array([3.0, 5.0, 8.0])
ZEROS = 0.3


@cache
def mean_sample_quantiles(factor, size):
    """Exactly, for zero-inflated Poisson draws whose rate is `factor` times one of RATES."""
    cdf = ZEROS + (1 - ZEROS) * stats.poisson.cdf(np.arange(80)[:, None], factor * RATES)
    ranks = np.arange(1, size + 1)
    means = stats.binom.cdf(ranks[:, None, None] - 1, size, cdf).sum(axis=1).mean(axis=1)
    return np.interp((size + 1 / 3) * LEVELS + 1 / 3, ranks, means)


def zero_inflated(rng, n, sizes):
    exog = covariates(rng, n + 1)
    factors, counts = 1 + exog[:, 0] * effect(n) / 2, draw_sizes(rng, exog, sizes)
    rates = factors * rng.choice(RATES, n + 1)
    draws = [rng.poisson(rate, k) * (rng.random(k) > ZEROS) for rate, k in zip(rates, counts)]
    expected = np.array([mean_sample_quantiles(*unit) for unit in zip(factors, counts)])
    return Study(pf.Distributions.from_samples(draws, support=(0, None)), exog, expected)
