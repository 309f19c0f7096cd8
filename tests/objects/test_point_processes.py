import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import pyfrechet as pf


def test_regression_recovers_the_intensity():
    rng = np.random.default_rng(0)
    x = rng.random(400)
    events = [100 + 2 * at + 8 * rng.beta(3, 3, rng.poisson(100 + 200 * at)) for at in x]
    times = np.linspace(100, 110, 201)
    for model in pf.GlobalFrechet, pf.LocalFrechet:
        found = (
            model(pf.PointProcesses(events, (100, 110)), x).fit().predict([0.25]).intensity(times)
        )
        truth = 150 * stats.beta.pdf(times, 3, 3, 100.5, 8)
        assert integrate.trapezoid(np.abs(found.iloc[0] - truth), times) < 0.04 * 150


def test_a_constant_intensity_is_unbiased_with_few_events():
    rng = np.random.default_rng(0)
    sample = pf.PointProcesses([rng.uniform(0, 4, n) for n in rng.poisson(2, 5000)], (0, 4))
    quantiles = pf.frechet_mean(sample).timing.quantile()
    # The median of 10,000 events has a standard error of 0.02.
    assert_allclose(quantiles.iloc[0], 4 * quantiles.columns, atol=0.06)
    first, second = sample.halves(rng)
    assert_allclose(first[:, 0] + second[:, 0], 2 * sample.counts)
    assert abs(np.corrcoef(first[:, 0], second[:, 0])[0, 1]) < 0.05


def test_a_peaked_intensity_is_recovered_from_few_events():
    rng = np.random.default_rng(0)
    x = rng.random(4000)
    sample = pf.PointProcesses([rng.normal(12, 1, n) for n in rng.poisson(2 + 8 * x)], (0, 24))
    timing = pf.GlobalFrechet(sample, x).fit().predict([0.1, 0.9]).timing
    levels = [0.025, 0.25, 0.5, 0.975]
    assert_allclose(timing.quantile(levels), [stats.norm.ppf(levels, 12)] * 2, atol=0.25)


def test_intensities_integrate_to_the_counts():
    sample = pf.PointProcesses([[], [0], [1, 1, 1], [0.2, 1.9, 2]], (0, 2))
    intensity = sample.intensity()
    assert_allclose(integrate.trapezoid(intensity, intensity.columns), [0, 1, 3, 3], rtol=2e-3)
    assert pf.frechet_mean(sample, [2, 0, 0, -1]).counts[0] == 0
    assert not pf.PointProcesses([[], []], (0, 1)).intensity().to_numpy().any()


def test_linear_quantiles_equal_numpy():
    levels = np.array([0.1, 0.5, 0.8])
    sample = pf.PointProcesses([[7, 1, 3, 4], []], (0, 10), levels=levels, method="linear")
    assert_allclose(sample.timing.quantile(), [np.quantile([7, 1, 3, 4], levels), 10 * levels])


def test_distances_do_not_depend_on_the_unit_of_time():
    events = [np.array([1.0, 2, 5]), np.array([7.0]), np.array([])]
    hours = pf.PointProcesses(events, (0, 8))
    durations = [pd.to_timedelta(x + 1e4, "h") for x in events]
    seconds = pf.PointProcesses(durations, pd.to_timedelta([1e4, 1e4 + 8], "h"))
    assert_allclose(pf.pairwise_distances(hours), pf.pairwise_distances(seconds))
    other = pf.PointProcesses(events[:1], (0, 8))
    assert_allclose(pf.pairwise_distances(hours, other), pf.pairwise_distances(other, hours).T)


def test_units_without_events_come_from_the_index():
    table = pd.DataFrame({"id": list("cacd"), "t": [1, 2, 3, np.nan]})
    sample = pf.PointProcesses.from_long(table, "id", "t", (0, 4), index=list("dcba"))
    assert sample.counts.to_dict() == {"d": 0, "c": 2, "b": 0, "a": 1}
    assert sample.notes == ("Missing event times dropped: 1.",)
    with pytest.raises(ValueError, match="absent from index: unit 'c'"):
        pf.PointProcesses.from_long(table, "id", "t", (0, 4), index=list("ad"))


@pytest.mark.parametrize(
    ("events", "window", "message"),
    [
        ({"a": [1], "b": [-1]}, (0, 2), r"outside the window \(0, 2\): unit 'b'"),
        ([[np.inf]], (0, 2), "outside the window"),
        ([[1]], (0, np.inf), "finite"),
        ([[1]], 2, "start, end"),
        ([1, 2], (0, 2), "one list of numbers for each unit"),
    ],
)
def test_invalid_events_are_refused(events, window, message):
    with pytest.raises(ValueError, match=message):
        pf.PointProcesses(events, window)
