"""anova and change_point. The harness compares their statistics with R's."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import pyfrechet as pf
from pyfrechet.inference.resampling import draw_orders
from pyfrechet.spaces.euclidean import Euclidean


class Plane(pf.Space):
    """Euclidean geometry that hides its coordinates, and so takes the general route."""

    def distance(self, a, b):
        return np.linalg.norm(a - b, axis=1)

    def mean(self, points, weights):
        return weights @ points


def flat(points, **options):
    return pf.Objects(points, Euclidean(points.shape[1:]), **options)


POINTS = np.random.default_rng(0).normal(size=(18, 3))
GROUPS = np.repeat(["a", "b", "c"], [5, 6, 7])
TESTS = [lambda x, **options: pf.anova(x, GROUPS, **options), pf.change_point]


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("method", ["permutation", "bootstrap", "asymptotic"])
@pytest.mark.parametrize("width", [3, 40])
def test_the_general_route_equals_the_sums(test, method, width):
    points = np.random.default_rng(width).normal(size=(18, width))
    fast, general = (
        test(x, method=method, n_resamples=25) for x in (flat(points), pf.Objects(points, Plane()))
    )
    assert general.statistic == pytest.approx(fast.statistic, rel=1e-10)
    assert general.pvalue == pytest.approx(fast.pvalue, rel=1e-10)


def test_the_permutation_pvalue_is_that_of_all_splits():
    sample = flat(POINTS[:8])
    every = [pf.anova(sample, np.isin(range(8), x)).statistic for x in combinations(range(8), 3)]
    exact = np.mean(np.array(every) >= every[0] * (1 - 1e-9))
    found = pf.anova(sample, np.arange(8) < 3, n_resamples=20_000).pvalue
    assert found == pytest.approx(exact, abs=4 * np.sqrt(0.25 / 20_000))


def test_ties_count_when_groups_lie_far_apart():
    apart = flat(POINTS[:6] + 1e7 * (np.arange(6) < 3)[:, None])
    assert pf.anova(apart, np.arange(6) < 3, n_resamples=5000).pvalue == pytest.approx(
        0.1, abs=0.02
    )


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 99), st.integers(-60, 60), st.sampled_from([0, 1e6]))
def test_unit_shift_and_row_order_have_no_say(seed, power, shift):
    order, time = np.random.default_rng(seed).permutation(18), np.arange(18)
    moved = flat((POINTS[order] + shift) * 10.0**power)
    for plain, changed in (
        (pf.anova(flat(POINTS), GROUPS), pf.anova(moved, GROUPS[order])),
        (pf.change_point(flat(POINTS)), pf.change_point(moved, time[order])),
    ):
        assert changed.statistic == pytest.approx(plain.statistic, rel=1e-7)
        assert changed.pvalue == plain.pvalue


@pytest.mark.parametrize("test", TESTS)
def test_workers_and_pickling_change_nothing(test):
    from joblib import parallel_config

    result = test(flat(POINTS), rng=np.random.default_rng(3))
    with parallel_config("threading"):
        assert test(flat(POINTS), rng=np.random.default_rng(3), n_jobs=2).pvalue == result.pvalue
    assert pickle.loads(pickle.dumps(result)).summary().as_text() == result.summary().as_text()


def test_the_table_and_the_two_parts():
    sample = flat(POINTS, index=pd.Index(list("abcdefghijklmnopqr"), name="id"))
    result = pf.anova(sample, pd.Series(GROUPS, sample.index, name="<arm>")[::-1])
    by_group = pd.DataFrame(POINTS).groupby(GROUPS)
    assert_allclose(result.table["Fréchet variance"], by_group.var(ddof=0).sum(axis=1))
    assert_allclose(result.means, by_group.mean())
    within = np.average(result.table["Fréchet variance"], weights=[5, 6, 7])
    assert result.rsquared == pytest.approx(1 - within / POINTS.var(axis=0).sum())
    assert "&lt;arm&gt;" in result.summary().as_html()
    assert result.plot().get_legend().get_title().get_text() == "<arm>"
    spread = pf.anova(
        flat(np.vstack([POINTS, -POINTS, 3 * POINTS, -3 * POINTS])), np.arange(72) < 36
    )
    assert spread.mean_statistic < 1e-20 < spread.variance_statistic
    assert spread.pvalue == 0.001


def test_a_change_is_found_by_date_and_on_the_sphere():
    days = pd.date_range("2020-01-01", periods=18, name="day")
    moved = POINTS + 12 * (np.arange(18) >= 7)[:, None] * [1, 0, 0] + [0, 0, 12]
    directions = moved / np.linalg.norm(moved, axis=1, keepdims=True)
    for sample in flat(moved, index=days), pf.Directions(directions, index=days):
        result = pf.change_point(sample[::-1], n_resamples=99)
        assert (result.location, result.n_before, result.pvalue) == (days[7], 7, 0.01)
        assert result.scan.idxmax() == days[7]
        assert_allclose(result.means[0], pf.frechet_mean(sample[:7]), atol=1e-9)
        assert "2020-01-08" in result.plot().get_title()


@pytest.mark.parametrize("bootstrap", [False, True])
def test_blocks_stay_together(bootstrap):
    orders = draw_orders(bootstrap, np.random.default_rng(0), 50, 23, 4)
    assert orders.shape == (50, 23)
    assert ((np.diff(orders) % 23 != 1).sum(axis=1) <= 5).all()
    assert (np.sort(orders) == np.arange(23)).all() != bootstrap
    waves = flat(np.sin(np.arange(60) / 6)[:, None])
    assert pf.change_point(waves).pvalue < 0.01 < pf.change_point(waves, block_length=12).pvalue


def test_a_huge_statistic_never_gives_p_0():
    result = pf.anova(flat(POINTS + 1e3 * (GROUPS == "a")[:, None]), GROUPS, method="asymptotic")
    assert 0 < result.pvalue < 1e-300


def test_the_limit_of_a_scan_with_one_split_is_chi_squared():
    result = pf.change_point(flat(POINTS), trim=0.5, method="asymptotic", n_resamples=40_000)
    from scipy.special import chdtrc

    assert result.pvalue == pytest.approx(chdtrc(1, result.statistic), abs=0.01)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: pf.anova(flat(POINTS), GROUPS[1:]), "17 rows"),
        (lambda: pf.anova(flat(POINTS), [None, *GROUPS[1:]]), "missing: unit 0"),
        (lambda: pf.anova(flat(POINTS), ["a ", *GROUPS[1:]]), "spaces"),
        (lambda: pf.anova(flat(POINTS), GROUPS, method="exact"), "method"),
        (lambda: pf.anova(flat(POINTS * (GROUPS != "b")[:, None]), GROUPS), "group 'b'"),
        (lambda: pf.anova(pf.Objects(np.ones((18, 2)), Plane()), GROUPS), "identical"),
        (lambda: pf.change_point(flat(POINTS, index=list("abcdefghijklmnopqr"))), "time="),
        (lambda: pf.change_point(flat(POINTS), np.arange(18) // 2), "share a time"),
        (lambda: pf.change_point(flat(POINTS), trim=0.6), "trim"),
        (
            lambda: pf.change_point(pf.Objects(np.ones((10_001, 2)), Plane())),
            "steps in curved scans",
        ),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
