import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import pyfrechet as pf

rng = np.random.default_rng(0)
DATA = pd.DataFrame(rng.uniform(1, 3, (40, 3)), columns=[*"xzy"]).assign(
    g=[*"abcd"] * 10, flag=rng.random(40) < 0.5, k=rng.integers(3, size=40)
)
POINTS = pf.Distributions.from_quantiles(DATA[["y"]], 1)


def fit(formula, data=DATA, **options):
    return pf.GlobalFrechet.from_formula(formula, data, endog=POINTS, **options).fit()


@pytest.mark.parametrize(
    "terms",
    [
        "1",
        "x * g",
        "flag + C(k)",
        "np.log(x) + I(z ** 2)",
        "center(x) + bs(z, df=4)",
        "C(g, Sum) + x:z",
        "I(x > 2)",
    ],
)
def test_predictions_equal_statsmodels_and_survive_pickling(terms):
    wanted = smf.ols(f"y ~ {terms}", DATA).fit().fittedvalues
    found = pickle.loads(pickle.dumps(fit(f"~ {terms}")))
    assert_allclose(found.fittedvalues.to_numpy()[:, 0], wanted)
    assert_allclose(found.predict(DATA.iloc[[7, 3], ::-1]).to_numpy()[:, 0], wanted[[7, 3]])


def test_one_missing_value_costs_one_unit():
    data = DATA.assign(x=DATA["x"].mask(DATA.index == 4)).set_axis([0] * 40)
    found = fit("~ center(x) + g", data)
    assert found.nobs == 39 and 4 not in found.fittedvalues.index
    with pytest.raises(ValueError, match="'x' is missing"):
        found.predict(data)


def test_a_row_may_be_a_dict_or_a_series():
    found, row = fit("~ x + g"), DATA.iloc[5]
    for given in row, dict(row), {"g": [row["g"]], "x": [row["x"]]}:
        assert_allclose(found.predict(given), found.fittedvalues[5])


def test_one_variable_may_be_a_list():
    assert_allclose(fit("~ np.log(x)").predict(list(DATA["x"])), fit("~ np.log(x)").fittedvalues)


def test_own_functions_are_remembered():
    found = fit("~ cube(x)", context={"cube": lambda x: x**3})
    assert_allclose(found.predict(DATA), fit("~ I(x ** 3)").fittedvalues)


def test_a_term_that_new_data_would_redefine_is_refused():
    with pytest.raises(ValueError, match="depends on the other rows"):
        fit("~ I(x - x.mean())").predict(DATA[:3])


def test_a_spline_is_not_continued_beyond_its_knots():
    with pytest.raises(ValueError, match="bounds"):
        fit("~ bs(x, df=4)").predict({"x": 9})


def test_a_missing_value_in_an_unused_column_costs_nothing():
    assert fit("~ np.log(x)", DATA.assign(log=np.nan, np_=np.nan)).nobs == 40


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("~ x - 1", "always has an intercept"),
        ("~ dose", "no column 'dose'"),
        ("~ np.log(dose)", "dose"),
        ("~ x +", "Cannot read the formula"),
        ("y ~ x", "endog="),
        ("~ np.log(x - 2)", "undefined or infinite"),
        ("~ x + z + I(2 * x)", r"'I\(2 \* x\)' is collinear with 'x'\."),
        ("~ x + constant", "'constant' is constant"),
        ("~ single", "'single' has the one level 'a'"),
        ("~ day", "'day'.*elapsed time"),
    ],
)
def test_a_bad_formula_names_its_cause(formula, message):
    data = DATA.assign(constant=0.1, single="a", day=pd.date_range("2020", periods=40))
    with pytest.raises(ValueError, match=message):
        fit(formula, data)


def test_unknown_options_are_errors():
    with pytest.raises(TypeError, match="suport"):
        fit("~ x", suport=(0, 1))
    with pytest.raises(TypeError, match="covtype"):
        pf.GlobalFrechet(POINTS, DATA["x"]).fit(covtype="HC1")
