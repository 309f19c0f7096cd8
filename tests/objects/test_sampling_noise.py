"""What a sample knows of its draws: their number, their order, subsamples and halves."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pyfrechet as pf
from pyfrechet.numerics.subsamples import from_counts
from tests.studies.calibration.designs_noise import autoregressive

D = pf.Distributions
EDGES = np.linspace(-6, 6, 25)
SIZES = np.resize([24, 120], 20)


def draws(rng, sizes, rho=0.0):
    return [autoregressive(rng, n, rho) for n in sizes]


def counts(rng, sizes):
    return np.array([np.histogram(x, EDGES)[0] for x in draws(rng, sizes)])


def vectors(rng, sizes, rho=0.0):
    return [autoregressive(rng, (n, 3), rho) + autoregressive(rng, (n, 1), rho) for n in sizes]


FLAT = {
    "draws": lambda rng, sizes: D.from_samples(draws(rng, sizes), levels=30),
    "tied draws": lambda rng, sizes: D.from_samples([rng.poisson(9, n) for n in sizes], levels=30),
    "weights": lambda rng, sizes: D.from_samples(
        draws(rng, sizes), [rng.uniform(1, 4, n) for n in sizes], levels=30
    ),
    "series": lambda rng, sizes: D.from_samples(draws(rng, 3 * sizes, 0.6), levels=30),
    "counts": lambda rng, sizes: D.from_histograms(counts(rng, sizes), EDGES, levels=30),
    "quantiles": lambda rng, sizes: D.from_quantiles(
        [np.quantile(x, np.arange(1, 20) / 20) for x in draws(rng, sizes)],
        np.arange(1, 20) / 20,
        n_draws=sizes,
    ),
    "vectors": lambda rng, sizes: pf.Covariances.from_vectors(
        vectors(rng, sizes), metric="log_euclidean"
    ),
    "series of vectors": lambda rng, sizes: pf.Covariances.from_vectors(
        vectors(rng, 2 * sizes, 0.6), metric="cholesky"
    ),
    "ready-made correlations": lambda rng, sizes: pf.Correlations(
        [np.corrcoef(x.T) for x in vectors(rng, sizes)], "log_euclidean", n_draws=sizes
    ),
    "events": lambda rng, sizes: pf.PointProcesses(
        [rng.beta(rng.uniform(2, 9), 5, n // 6) for n in sizes], (0, 1), levels=20
    ),
}
KINDS = FLAT | {
    "Fisher-Rao draws": lambda rng, sizes: D.from_samples(draws(rng, sizes), metric="fisher_rao"),
    "Fisher-Rao counts": lambda rng, sizes: D.from_histograms(
        counts(rng, sizes), EDGES, metric="fisher_rao"
    ),
}


@pytest.mark.parametrize("kind", FLAT)
def test_the_mean_at_equal_sizes_does_not_depend_on_the_size(kind):
    sample = FLAT[kind](np.random.default_rng(0), np.resize(SIZES, 1000))
    coords = sample.unbiased(equal_sizes=True).coords[:, kind == "events" :]
    assert np.abs(stats.ttest_ind(coords[::2], coords[1::2]).statistic).max() < 4


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "events"])
def test_equally_noisy_units_lie_equally_far_from_their_mean(kind):
    sample = KINDS[kind](np.random.default_rng(1), np.resize(SIZES, 300))

    def t(objects):
        distances = objects.squared_distances(pf.frechet_mean(objects).points) ** 0.5
        return stats.ttest_ind(distances[::2], distances[1::2]).statistic

    assert t(sample) > 7
    assert abs(t(sample.equally_noisy(0))) < 3


@pytest.mark.parametrize("kind", KINDS)
def test_subsamples_follow_their_units(kind):
    rng = np.random.default_rng(2)
    sample, order = KINDS[kind](rng, SIZES), rng.permutation(len(SIZES))
    equal = sample.equally_noisy(3)
    assert np.ptp(equal.n_draws) == 0
    np.testing.assert_allclose(sample[order].equally_noisy(3).points, equal.points[order])
    assert np.allclose(sample.equally_noisy(4).points, equal.points) == ("series" in kind)
    if kind in FLAT:
        whole, moved = (x.unbiased(equal_sizes=True).coords for x in (sample, sample[order]))
        np.testing.assert_allclose(moved, whole[order], atol=1e-12)
    same = sample[::2]
    assert same.equally_noisy(0) is same


@pytest.mark.parametrize("kind", [kind for kind in FLAT if kind != "events"])
def test_halves_have_independent_errors(kind):
    rng = np.random.default_rng(3)
    first, second = FLAT[kind](rng, np.full(600, 60)).halves(rng)
    middle = first.shape[1] // 2
    assert abs(np.corrcoef(first[:, middle], second[:, middle])[0, 1]) < 0.15


def test_a_subsample_of_counts_is_hypergeometric():
    rows = np.tile([3, 0, 5, 1, 11], 4000)
    offsets, kept = np.arange(4001) * 5, np.full(4000, 7)
    found = from_counts(rows, offsets, kept, np.random.default_rng(0)).reshape(-1, 5)
    law = stats.multivariate_hypergeom(rows[:5], 7)
    assert (found.sum(axis=1) == 7).all()
    np.testing.assert_allclose(found.mean(axis=0), law.mean(), atol=0.06)
    np.testing.assert_allclose(np.cov(found.T), law.cov(), atol=0.08)


def test_counts_in_the_billions_are_split():
    huge = D.from_histograms([[4e9, 6e9], [30, 10]], [0, 1, 2])
    first, second = huge.split(np.random.default_rng(0))
    assert (first.n_draws + second.n_draws == huge.n_draws).all()
    np.testing.assert_allclose(first.points[0], huge.points[0], atol=1e-3)


@pytest.mark.parametrize(("rho", "size"), [(0.5, 200), (0.9, 400), (0.95, 1440)])
def test_the_effective_size_of_an_autoregression(rho, size):
    sample = D.from_samples(draws(np.random.default_rng(4), [size] * 100, rho))
    np.testing.assert_allclose(sample.effective_sizes, size * (1 - rho) / (1 + rho), rtol=0.2)


def long_series(rng):
    values = autoregressive(rng, (200, 12), 0.9)
    table = pd.DataFrame(values).rename_axis("t").melt(var_name="id", ignore_index=False)
    return table.reset_index().assign(other=lambda x: x.value + rng.normal(size=len(x)) / 2)


def test_order_restores_a_shuffled_series():
    table = long_series(np.random.default_rng(5))
    shuffled = table.sample(frac=1, random_state=0).assign(
        t=lambda x: pd.to_datetime(x.t, unit="h")
    )
    own, told = D.from_long(table, "id", "value"), D.from_long(shuffled, "id", "value", order="t")
    np.testing.assert_array_equal(own.unbiased().coords, told.unbiased().coords)
    assert "order=False" in own.notes[0] and not told.notes
    columns = ["value", "other"]
    own = pf.Covariances.from_vectors(table, "id", columns)
    told = pf.Covariances.from_vectors(shuffled, "id", order="t")
    np.testing.assert_allclose(own.unbiased().coords, told.unbiased().coords)
    assert told.effective_sizes.max() < 30


def test_sorted_or_shuffled_rows_are_no_series():
    table = long_series(np.random.default_rng(6))
    for sample in (
        D.from_long(table, "id", "value", order=False),
        D.from_long(table.sample(frac=1, random_state=0), "id", "value"),
        D.from_long(table.sort_values("value", ascending=False), "id", "value"),
        D.from_long(table.sort_values("other"), "id", "value"),
        D.from_long(pf.datasets.load_flights(), "date", "arr_delay"),
    ):
        np.testing.assert_array_equal(sample.effective_sizes, sample.n_draws)
        assert not any("series" in note for note in sample.notes)


def test_the_order_of_weighted_rows_does_not_matter():
    rng = np.random.default_rng(7)
    units = np.repeat(np.arange(20), SIZES)
    table = pd.DataFrame(
        {"id": units, "x": rng.poisson(9, len(units)), "w": rng.random(len(units))}
    )
    first, second = (D.from_long(x, "id", "x", weight="w") for x in (table, table[::-1]))
    np.testing.assert_allclose(first.unbiased(True).coords, second.unbiased(True).coords)


def test_what_counts_as_draws():
    grid, shares = [[1, 2, 3]] * 2, np.array([[0.2, 0.3, 0.5], [0.1, 0.1, 0.8]])
    assert D.from_samples(grid, shares).n_draws is None
    assert D.from_samples(grid, [[2, 3, 5], [1, 1, 2]]).n_draws.tolist() == [10, 4]
    assert D.from_samples([[1, 2, 3], [4, 5, 6]], shares).n_draws.tolist() == [3, 3]
    assert D.from_histograms(shares, range(4)).n_draws is None
    assert D.from_histograms([[2, 3, 5]], range(4), n_draws=np.inf).n_draws is None
    sizes = pd.Series({"b": 50, "a": 10})
    told = D.from_histograms(shares, range(4), index=["a", "b"], n_draws=sizes)
    counted = D.from_histograms([[2, 3, 5], [5, 5, 40]], range(4))
    np.testing.assert_allclose(told.unbiased().coords, counted.unbiased().coords)


def test_weights_of_one_give_the_tests_of_plain_draws():
    rows, table = draws(np.random.default_rng(8), SIZES), pd.DataFrame({"n": SIZES})
    weighted = D.from_samples(rows, [np.ones(len(x)) for x in rows])
    fits = (pf.GlobalFrechet(x, table).fit() for x in (weighted, D.from_samples(rows)))
    assert next(fits).f_pvalue == pytest.approx(next(fits).f_pvalue)


TABLE = pd.DataFrame({"id": 0, "x": [1.0, 2, 4], "t": [1, 2, None], "text": list("abc"), "k": 1})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: D.from_long(TABLE, "id", "x", order="t"), "missing in 1 rows"),
        (lambda: D.from_long(TABLE, "id", "x", order="text"), "numbers, dates or times"),
        (lambda: D.from_long(TABLE, "id", "x", order="when"), "no column 'when'"),
        (lambda: D.from_long(TABLE, "id", "x", "k", order="x"), "one row for each draw"),
        (lambda: D.from_samples([[1, 2]], n_draws=5), "which are counted"),
        (lambda: D.from_quantiles([[1, 2]], [0.2, 0.8], n_draws=0), "n_draws is below 1"),
        (lambda: D.from_quantiles([[1, 2]], [0.2, 0.8], n_draws=np.nan), "n_draws is missing"),
        (lambda: pf.Covariances([np.eye(2)], n_draws=1), "n_draws is below 2"),
        (lambda: pf.Covariances.from_vectors([np.eye(3)], order="t"), "with unit="),
    ],
)
def test_bad_sizes_and_orders_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_mean_effect_is_the_effect_on_the_means():
    rng, group = np.random.default_rng(9), pd.DataFrame({"g": np.arange(20) % 2})
    rows = rng.lognormal(group.to_numpy(), 1.5, (20, 2000))
    summary = pf.GlobalFrechet(D.from_samples(rows), group).fit().summary()
    cell = next(iter(summary.tables.values())).loc["g", "mean"]
    means = pf.GlobalFrechet(rows.mean(axis=1), group).fit()
    np.testing.assert_allclose(cell.estimate, means.params["g"])
    np.testing.assert_allclose([cell.lower, cell.upper], means.conf_int().loc["g"], rtol=0.02)


def test_a_prediction_from_tied_draws_is_for_their_own_number():
    rng, group = np.random.default_rng(0), np.arange(600) % 2
    sample = D.from_samples([rng.poisson(2, 200 if k else 20) for k in group], levels=20)
    band = pf.GlobalFrechet(sample, group).fit().get_prediction([1]).summary_frame(obs=False)
    own = pf.GlobalFrechet(D.from_quantiles(sample.quantile(), sample.levels), group).fit()
    wanted = own.get_prediction([1]).summary_frame(obs=False).loc[band.index]
    width = (wanted["mean_ci_upper"] - wanted["mean_ci_lower"]).max()
    for edge in "mean_ci_lower", "mean_ci_upper":
        assert (band[edge] - wanted[edge]).abs().max() < width / 4
