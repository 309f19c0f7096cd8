"""Families whose parameters are known."""

import numpy as np
from scipy import stats

import pyfrechet as pf
from tests.studies.manifold_families import LEVELS

# Mean 0 and variance 1 under the midpoint rule, so distances are exactly those of (mean, sd).
TEMPLATE = stats.zscore(stats.gumbel_r.ppf(LEVELS))


def location_scale(theta, **options):
    theta = np.asarray(theta, float)
    return pf.Distributions.from_quantiles(
        theta[:, :1] + theta[:, 1:] * TEMPLATE, LEVELS, **options
    )


def parameters(n, seed=0):
    return np.random.default_rng(seed).uniform([0, 1], [6, 3], (n, 2))


def normal_draws(theta, size, seed=0):
    return np.random.default_rng(seed).normal(theta[:, :1], theta[:, 1:], (len(theta), size))


def assert_equal_up_to_sign(a, b, atol):
    a, b = np.asarray(a), np.asarray(b)
    np.testing.assert_allclose(a * np.sign((a * b).sum(axis=0)), b, rtol=0, atol=atol)
