import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import pyfrechet as pf


def test_distances_equal_scipys_even_between_near_twins():
    rng = np.random.default_rng(0)
    quantiles = 1e6 + np.sort(rng.normal(size=(600, 20))) + 100 * rng.normal(size=(600, 1))
    quantiles[1], quantiles[599] = quantiles[0], quantiles[0] + 1e-3
    d, wanted = (
        pf.Distributions.from_quantiles(quantiles, 20),
        cdist(quantiles, quantiles) / 20**0.5,
    )
    assert_allclose(pf.pairwise_distances(d), wanted, rtol=1e-9)
    assert_allclose(pf.pairwise_distances(d[:300], d), wanted[:300], rtol=1e-9)


def test_mean_and_variance_of_uniforms():
    d = pf.Distributions.from_histograms({"a": [1, 0, 0], "b": [0, 0, 1]}, [0, 1, 2, 3])
    weights = pd.Series({"b": 3, "a": 1})
    assert_allclose(pf.frechet_mean(d, weights).quantile([0, 1]), [[1.5, 2.5]])
    assert_allclose([pf.frechet_variance(d), pf.frechet_variance(d, weights)], [1, 0.75])
    assert pf.pairwise_distances(d).loc["a", "b"] == pytest.approx(2)


def test_negative_weights_give_a_valid_mean():
    d = pf.Distributions.from_quantiles([[0, 1], [0, 4]], [0, 1], support=(0, 9))
    assert pf.frechet_mean(d, [2, -1]).to_numpy().tolist() == [[0, 0]]


def test_refusals():
    d = pf.Distributions.from_quantiles(np.zeros((20_001, 1)), 1)
    with pytest.raises(ValueError, match=r"limit.*subsample"):
        pf.pairwise_distances(d)
    with pytest.raises(ValueError, match="positive sum"):
        pf.frechet_mean(d[:2], [1, -1])
    with pytest.raises(TypeError, match="Say what the numbers are"):
        pf.frechet_mean(np.ones((3, 3)))
