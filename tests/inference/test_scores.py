from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pyfrechet.inference.scores import efficient_scores, sign_flip_test


def test_efficient_scores_are_those_of_the_partialled_regressor():
    rng = np.random.default_rng(0)
    x, errors = rng.normal(size=(30, 3)), rng.normal(size=(30, 1))
    partialled = x[:, 2:] - x[:, :2] @ np.linalg.lstsq(x[:, :2], x[:, 2:])[0]
    scores, jacobian = efficient_scores(x * errors, x.T @ x, 2)
    assert_allclose(scores, partialled * errors)
    assert_allclose(jacobian, partialled.T @ partialled)


def test_sign_flips_agree_with_enumeration_for_any_order_and_workers():
    rows = np.random.default_rng(1).normal(0.5, 1, (10, 1))
    sums = np.array(list(product([-1, 1], repeat=10))) @ rows
    test = sign_flip_test(rows.sum(axis=0), rows, 9999, 0, None)
    assert test.pvalue == pytest.approx(np.mean(sums**2 >= rows.sum() ** 2 - 1e-9), abs=0.015)
    assert sign_flip_test(rows.sum(axis=0), rows[::-1], 9999, 0, 1).pvalue == test.pvalue
