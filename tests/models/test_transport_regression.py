import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.isotonic import IsotonicRegression

import pyfrechet as pf

D = pf.Distributions


@pytest.fixture
def draws():
    rng = np.random.default_rng(0)
    x = rng.poisson(rng.uniform(5, 20, (25, 1)), (25, 40))
    return np.sqrt(x) + rng.normal(0, 0.5, x.shape), x


def test_the_map_is_the_weighted_isotonic_regression_of_the_quantiles(draws):
    levels, widths = [0.1, 0.2, 0.5, 0.9], np.tile([0.15, 0.2, 0.35, 0.3], 25)
    g, f = (D.from_samples(x, levels=levels) for x in draws)
    fit = pf.TransportRegression(g, f).fit()
    peer = IsotonicRegression().fit(f.points.ravel(), g.points.ravel(), sample_weight=widths)
    x = np.linspace(f.points.min(), f.points.max(), 200)
    assert_allclose(fit.transport(x), peer.predict(x), atol=1e-12)
    errors = g.points.ravel() - peer.predict(f.points.ravel())
    total = widths @ (g.points - g.points.mean(axis=0)).ravel() ** 2
    assert fit.rsquared == pytest.approx(1 - widths @ errors**2 / total)
    assert_allclose(fit.resid.to_numpy().ravel(), errors, atol=1e-12)
    assert_allclose(
        pickle.loads(pickle.dumps(fit)).predict(f[:3]).points, fit.fittedvalues[:3].points
    )


def test_unit_shift_and_order_do_not_matter(draws):
    labels = [f"u{k}" for k in range(25)]
    fit = pf.TransportRegression(*(D.from_samples(x) for x in draws)).fit()
    g, f = (D.from_samples(x / 60 + 1e3, index=labels) for x in draws)
    moved = pf.TransportRegression(g, f[::-1]).fit()
    assert_allclose((moved.fittedvalues.points - 1e3) * 60, fit.fittedvalues.points, atol=1e-7)
    assert list(moved.wasserstein.index) == labels


def test_extrapolation_stays_in_the_support(draws):
    g, f = D.from_samples(2 * draws[1], support=(0, None)), D.from_samples(draws[1])
    assert_allclose(pf.TransportRegression(g, f).fit().transport([-50, 500]), [0, 1000])


def test_summary_and_plot(draws):
    g, f = (D.from_samples(x, name=name) for x, name in zip(draws, ("$y$", "<x>")))
    fit = pf.TransportRegression(g, f).fit()
    assert fit.summary().facts["R-squared"] == fit.rsquared
    assert "<x>" not in fit.summary().as_html()
    assert fit.plot().get_ylabel() == r"\$y\$"


def test_bad_input(draws):
    g = D.from_samples(draws[0])
    with pytest.raises(TypeError, match="exog must be Distributions"):
        pf.TransportRegression(g, draws[1])
    with pytest.raises(ValueError, match="one value 1"):
        pf.TransportRegression(g, D.from_samples(np.ones((25, 2)))).fit()
