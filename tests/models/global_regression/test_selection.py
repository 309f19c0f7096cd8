import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import isotonic_regression, minimize

import pyfrechet as pf

rng = np.random.default_rng(0)
DATA = pd.DataFrame(rng.normal(size=(90, 4)), columns=[*"abcd"]).assign(
    g=[*"uvw"] * 30, h=rng.choice([*"pqrs"], 90)
)
RATES = np.exp(1 + 0.5 * DATA["a"] + 0.3 * DATA["b"] + 0.6 * (DATA["g"] == "v")).to_numpy()
COUNTS = rng.poisson(RATES[:, None], (90, 30)) * (rng.random((90, 30)) > 0.3)
SAMPLE = pf.Distributions.from_samples(COUNTS, support=(0, None), levels=15)


def select(terms="a + b + c + d + g + h", data=DATA, endog=SAMPLE, **options):
    return pf.GlobalFrechet.from_formula(f"~ {terms}", data, endog=endog).select(**options)


def test_no_general_optimiser_does_better():
    x, y = DATA[[*"abcd"]].to_numpy(), SAMPLE.to_numpy()
    x = (x - x.mean(axis=0)) / x.std(axis=0)

    def objective(allowances):
        kernel = (x * allowances) @ x.T / 90
        raw = y.mean(axis=0) + kernel @ np.linalg.solve(kernel + np.eye(90), y - y.mean(axis=0))
        return np.mean((np.maximum([isotonic_regression(row).x for row in raw], 0) - y) ** 2)

    found = select("a + b + c + d", taus=[0.3, 3, 30])
    for tau, allowances in found.path.iterrows():
        assert allowances.sum() == pytest.approx(tau) and allowances.min() >= 0
        assert found.objective[tau] == pytest.approx(objective(allowances.to_numpy()))
        total = {"type": "eq", "fun": lambda x, tau=tau: x.sum() - tau}
        rival = minimize(
            objective, [tau / 4] * 4, bounds=[(0, tau)] * 4, constraints=total, tol=1e-10
        )
        assert found.objective[tau] <= rival.fun * (1 + 1e-9)


def test_the_true_terms_are_found_and_are_stable():
    found = pickle.loads(pickle.dumps(select()))
    assert set(found.summary().tables["Terms"].index[:3]) == {*"abg"} <= set(found.selected)
    shares = found.stability(10).loc[found.tau]
    assert shares[["a", "b", "g"]].min() > shares[["c", "d", "h"]].max()
    assert len(found.plot()) == 2


def test_noise_selects_nothing_as_a_rule():
    orders = (np.random.default_rng(seed).permutation(90) for seed in range(12))
    assert (
        sum(bool(select(endog=SAMPLE[order], taus=[0.1, 1, 10]).selected) for order in orders) <= 3
    )


def test_a_factors_coding_does_not_matter():
    assert_allclose(select("a + C(g, contr.sum) + h").path, select("a + g + h").path, atol=1e-4)


def test_workers_change_nothing():
    one, two = (select(taus=[1, 5], groups=np.arange(90) // 3, n_jobs=k) for k in (1, 2))
    assert_allclose(one.cross_validation, two.cross_validation)
    assert one.stability(4).equals(two.stability(4))


def test_more_predictors_than_units():
    exog = np.column_stack([DATA["a"], np.random.default_rng(1).normal(size=(90, 60))])[:40]
    assert "x1" in pf.GlobalFrechet(SAMPLE[:40], exog).select().selected
