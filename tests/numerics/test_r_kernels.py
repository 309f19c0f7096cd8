"""Properties of the kernels behind pyfrechet.r. The harness compares them with R."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import interpolate, optimize

from pyfrechet.numerics.kernels import KERNELS
from pyfrechet.r._compat.binned_density import Smoother
from pyfrechet.r._compat.density_quantiles import spline_quantiles
from pyfrechet.r._compat.polar import polar_frame
from pyfrechet.r._compat.slopes import bounded_steps

seeded = settings(derandomize=True, deadline=None, max_examples=30)
generators = st.integers(0, 10**6).map(np.random.default_rng)


@seeded
@given(generators, st.sampled_from(list(KERNELS)), st.booleans())
def test_counts_equal_the_points_they_stand_for(rng, kernel, unbounded):
    counts, edges = rng.integers(0, 30, 6) + np.eye(6)[[1, 4]].sum(0), rng.uniform(size=7).cumsum()
    runs = (np.linspace(a, b, int(c) + 2)[1:-1] for a, b, c in zip(edges, edges[1:], counts))
    smoother = Smoother(kernel=kernel, unbounded=unbounded)
    binned, drawn = smoother.of_counts(counts, edges), smoother.of_draws(np.concatenate(list(runs)))
    assert_allclose(binned.density, drawn.density, atol=1e-9)
    assert binned.density.min() >= 0
    assert_allclose(np.trapezoid(binned.density, binned.grid), 1)


def test_spline_quantiles_invert_scipys_spline():
    grid = np.linspace(0, 1, 40) ** 1.5
    density = (2 + np.sin(6 * grid)) / np.trapezoid(2 + np.sin(6 * grid), grid)
    below = interpolate.CubicSpline(grid, density, bc_type="natural").antiderivative()(grid)
    assert_allclose(spline_quantiles(grid, density, below[:-1]), grid[:-1], atol=1e-12)


@seeded
@given(generators, st.floats(0, 0.09), st.floats(0.11, 2))
def test_bounded_steps_are_feasible_and_optimal(rng, least, most):
    y = rng.normal(0.5, 0.5, 9)
    fit = bounded_steps(y[None], least, most)[0]
    steps = np.diff(fit, prepend=0, append=1)
    assert least - 1e-12 <= steps.min() <= steps.max() <= most + 1e-12
    # No feasible point lies downhill of the projection.
    slope = (fit - y) @ np.tri(9, 10)
    best = optimize.linprog(slope, A_eq=np.ones((1, 10)), b_eq=[1], bounds=(least, most))
    assert best.fun >= slope @ steps - 1e-7


@seeded
@given(generators, st.integers(2, 6))
def test_frames_complete_an_orthonormal_basis(rng, size):
    point = rng.normal(size=size) * (np.arange(size) >= rng.integers(size))
    point /= np.linalg.norm(point)
    basis = np.column_stack([point, polar_frame(point)])
    assert_allclose(basis.T @ basis, np.eye(size), atol=1e-14)
