import numpy as np
import pytest
from scipy import stats

from pyfrechet.inference.bootstrap_t import bootstrap_maximum


def test_independent_normal_columns_give_sidaks_value_in_any_order():
    rows = np.random.default_rng(0).normal(size=(400, 5))
    rows = np.column_stack([rows - rows.mean(axis=0), np.zeros(400)])
    found = bootstrap_maximum(rows, 0.05, 0)
    assert found == pytest.approx(stats.t.ppf((1 + 0.95**0.2) / 2, 399), abs=0.15)
    assert bootstrap_maximum(rows[::-1], 0.05, 0) == pytest.approx(found)
    assert bootstrap_maximum(0 * rows, 0.05, 0) == 0
