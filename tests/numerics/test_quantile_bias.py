from itertools import combinations

import numpy as np
import pytest
from scipy import special

from pyfrechet.numerics.quantile_bias import subsample_order_statistics, unbiased_quantiles
from pyfrechet.objects.sources import Draws

LEVELS = np.linspace(0.1, 0.9, 17)


def corrected(row):
    draws = Draws(row, np.array([0, len(row)]))
    return unbiased_quantiles(draws.at_ranks, draws.n_draws, LEVELS)[0]


@pytest.mark.parametrize("size", [12, 20, 100])
def test_exact_for_the_logistic(size):
    # The estimator is linear, so its mean is its value at the expected order statistics.
    ranks = np.arange(1, size + 1)
    expected = special.digamma(ranks) - special.digamma(size + 1 - ranks)
    np.testing.assert_allclose(corrected(expected), special.logit(LEVELS), atol=1e-9)


def test_removes_nine_tenths_of_the_bias_for_the_exponential():
    expected, truth = np.cumsum(1 / np.arange(20, 0, -1)), -np.log1p(-LEVELS)
    plain = np.quantile(expected, LEVELS, method="median_unbiased")
    assert np.abs(corrected(expected) - truth).max() < 0.1 * np.abs(plain - truth).max()


@pytest.mark.parametrize("size", [1, 3, 8])
def test_subsample_means_equal_enumeration(size):
    draws = np.array([0, 0, 0, 1, 4, 4, 7, 9.5])
    values, counts = np.unique(draws, return_counts=True)
    wanted = np.mean(list(combinations(draws, size)), axis=0)
    for data, repeats in (draws, None), (values, counts):
        found = subsample_order_statistics(
            data, np.array([0, len(data)]), repeats, np.array([8]), size
        )
        np.testing.assert_allclose(found[0], wanted, atol=1e-13)
