import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import isotonic_regression, minimize

from pyfrechet.numerics.isotonic import isotonic


@given(st.lists(st.tuples(st.integers(-5, 5), st.floats(0.01, 10)), min_size=1, max_size=30))
def test_equals_scipy(pairs):
    values, weights = np.array(pairs).T
    fitted = isotonic(values, weights)
    np.testing.assert_allclose(fitted, isotonic_regression(values, weights=weights).x, atol=1e-12)
    assert (np.diff(fitted) >= 0).all()


def test_clipping_solves_the_bounded_problem():
    rng = np.random.default_rng(0)
    values, weights = np.linspace(-2, 2, 12) + rng.normal(size=12), rng.uniform(0.2, 2, 12)
    solved = minimize(
        lambda x: weights @ (x - values) ** 2,
        np.zeros(12),
        bounds=[(-0.5, 1)] * 12,
        constraints={"type": "ineq", "fun": np.diff},
        tol=1e-13,
    )
    np.testing.assert_allclose(isotonic(values, weights, -0.5, 1), solved.x, atol=1e-6)


def test_input_is_kept_unless_asked():
    values = np.array([[2.0, 1.0]])
    assert isotonic(values).tolist() == [[1.5, 1.5]]
    assert values.tolist() == [[2.0, 1.0]]
