import numpy as np
import pytest
from scipy import stats

from pyfrechet.inference.bands import bootstrap_multiples


def test_independent_normal_columns_give_sidaks_value_in_any_order():
    rows = np.random.default_rng(0).normal(size=(400, 5))
    rows = np.column_stack([rows - rows.mean(axis=0), np.zeros(400)])
    found = bootstrap_multiples(rows, 2.0, 0.05, 0)[0]
    assert found == pytest.approx(stats.t.ppf((1 + 0.95**0.2) / 2, 399), abs=0.15)
    assert bootstrap_multiples(rows[::-1], 2.0, 0.05, 0)[0] == pytest.approx(found)
    assert bootstrap_multiples(0 * rows, 2.0, 0.05, 0) == (2, 2)
