"""Option values that have a meaning of their own in R, and options that R ignores."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pyfrechet as pf
from pyfrechet import r
from r_reference.cases.data import AT1, DRAWS, HISTOGRAMS, LEVELS, QUANTILES, SYNTHETIC, X1

M, VECTORS = list(SYNTHETIC["covariances"]), SYNTHETIC["vectors"]
CHOLESKY, CUBE = {"metric": "cholesky"}, QUANTILES.reshape(4, 6, -1)


@pytest.mark.parametrize("true", [True, np.True_])
def test_true_is_the_default_floor(true):
    quantiles = 200 * QUANTILES

    def mean(floor):
        return r.DenFMean(qin=quantiles, optns={"denLowerThreshold": floor})["qout"]

    assert_array_equal(mean(true), mean(0.001 * np.ptp(quantiles, axis=1).mean()))
    assert not np.allclose(mean(true), mean(1.0))
    assert not np.allclose(mean(true), mean(False))


def test_the_floor_can_be_turned_off_under_rs_defaults():
    draws = [100 * y for y in DRAWS]
    off = r.DenFMean(draws, optns={"rDefaults": True, "denLowerThreshold": False})
    assert np.mean(np.trapezoid((off["qin"] - off["qout"]) ** 2, off["qSup"])) == pytest.approx(
        r.DenFVar(draws, optns={"rDefaults": True})["DenFVar"]
    )
    assert not np.allclose(off["qout"], r.DenFMean(draws, optns={"rDefaults": True})["qout"])


@pytest.mark.parametrize("name", ["lower", "upper", "bwDen", "delta", "nqSup", "bwReg"])
@pytest.mark.parametrize("value", [True, False])
def test_true_and_false_are_not_numbers(name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        r.LocDenReg(X1, DRAWS, optns={name: value})


@pytest.mark.parametrize(("place", "count"), [(0, 5), (1, 5), (True, 0), (-1, 0), (1.5, 0)])
def test_only_a_share_asks_for_labels(place, count):
    assert len(r.GloDenReg(X1, qin=QUANTILES).plot(5, pos_prob=place).texts) == count


@pytest.mark.parametrize(
    ("function", "arguments", "optns", "more_arguments", "more_optns", "field"),
    [
        (r.CovFMean, {"M": M}, CHOLESKY, {}, {"alpha": 2}, "Mout"),
        (r.dist4cov, {"A": M[0], "B": M[1]}, {}, {}, {"alpha": 0}, "dist"),
        (r.GloCovReg, {"x": X1, "M": M}, CHOLESKY, {"y": VECTORS}, {}, "Mout"),
        (r.GloCovReg, {"x": X1, "y": VECTORS}, {}, {"M": M}, {}, "Mout"),
        (r.GloCovReg, {"x": X1, "M": M}, {}, {}, {"kernel": "epan"}, "Mout"),
        (r.LocCovReg, {"x": X1, "M": M}, {}, {}, {"bwMean": 1}, "Mout"),
        (r.GloDenReg, {"xin": X1, "yin": DRAWS}, {}, {}, {"bwReg": 1}, "qout"),
        (r.DenFMean, {"hin": HISTOGRAMS}, {}, {"qin": QUANTILES}, {}, "qout"),
        (r.LocDenReg, {"xin": X1, "yin": DRAWS}, {"bwReg": 1}, {}, {"bwRange": [2, 3]}, "qout"),
        (r.DenFVar, {"yin": DRAWS}, {"rDefaults": True}, {}, {"denLowerThreshold": 1}, "DenFVar"),
        (
            r.VarObj,
            {"tgrid": range(6), "qin": CUBE},
            {"error": False},
            {},
            {"userSigma2": 1},
            "phi",
        ),
    ],
)
def test_what_r_ignores_warns(function, arguments, optns, more_arguments, more_optns, field):
    (ignored,) = more_arguments | more_optns
    with pytest.warns(pf.FrechetWarning, match=f"^{ignored} is ignored") as caught:
        found = function(**arguments, **more_arguments, optns=optns | more_optns)
    assert [warning.filename for warning in caught] == [__file__]
    assert_array_equal(found[field], function(**arguments, optns=optns)[field])


def test_an_option_that_r_passes_on_to_its_smoother_is_not_ignored():
    with pytest.raises(ValueError, match=r"Unknown option 'kernel'.*kernelDen"):
        r.LocDenReg(X1, DRAWS, optns={"kernel": "epan"})


def test_the_order_of_draws_is_not_read():
    walks = np.random.default_rng(0).normal(size=(12, 300)).cumsum(axis=1)
    assert "notes" not in r.DenFMean(walks)


def test_repeated_levels_are_used_once():
    with pytest.warns(pf.FrechetWarning, match="qSup repeats"):
        found = r.DenFMean(DRAWS, optns={"qSup": [*LEVELS, 0.5]})
    assert_array_equal(found["qSup"], LEVELS)


def test_rs_defaults_do_not_promise_rs_bandwidth():
    with pytest.warns(pf.FrechetWarning, match="set bwReg"):
        r.LocDenReg(X1, DRAWS, xout=AT1, optns={"rDefaults": True})
