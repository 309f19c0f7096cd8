import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.interpolate import CubicSpline

from pyfrechet.numerics.monotone import Curves

POINTS = np.linspace(0, 1, 301)


def test_unlimited_curves_are_scipys_splines():
    nodes = np.linspace(0, 1, 12) ** 1.5
    rows = np.exp(np.outer([1, 2], nodes))
    spline = CubicSpline(nodes, rows, axis=1)
    inside = POINTS[1:-1]
    expected = [spline(inside, order) for order in range(3)]
    assert_allclose(Curves.through(nodes, rows).at(inside), expected, atol=1e-10)
    integral = spline.antiderivative()
    expected = [integral(inside, order) / integral([1.0]) for order in range(3)]
    assert_allclose(Curves.integrating(nodes, rows).at(inside), expected, atol=1e-10)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.sampled_from([0.0, 1e-6, 0.3, 1.0, 50.0]), min_size=2, max_size=12).filter(any))
def test_rough_curves_rise_and_invert(heights):
    nodes, heights = np.linspace(0, 1, len(heights)), np.array([heights])
    for curves in (Curves.integrating(nodes, heights), Curves.through(nodes, heights.cumsum(1))):
        values = curves.at(POINTS)[0]
        assert np.diff(values).min() > -1e-12
        assert_allclose(curves.at(curves.inverse(values))[0], values, atol=1e-10)
