"""With a numeric response, the linear models are least squares as statsmodels computes it."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import pyfrechet as pf

from .spaces import numbers, quantiles
from .table import assert_same, make_study

STUDY = make_study(numbers, quantiles).with_index(None)
TABLE = STUDY.table.assign(y=STUDY.endog.to_series(), g=np.resize(list("abc"), len(STUDY.table)))
SITES = {"groups": pd.factorize(TABLE["site"])[0]}
# Ours and statsmodels' names and keywords. Our HC3 has degrees of freedom of its own.
TEXTBOOK = [
    *((f"HC{k}", f"HC{k}", None) for k in range(3)),
    ("CR1", "cluster", SITES),
    ("HAC", "HAC", {"maxlags": 3}),
]
models = pytest.mark.parametrize(
    "model", ["GlobalFrechet", "ManifoldRegression", "WassersteinRegression"]
)
weighted_or_not = pytest.mark.parametrize("weights", [None, "w"])


def both_fits(model, weights, ours, theirs, keywords):
    if model == "GlobalFrechet":
        found = pf.GlobalFrechet.from_formula("y ~ g + x + z", TABLE, weights=weights)
        found = found.fit(cov_type=ours, cov_kwds=keywords)
        return found, least_squares("y ~ g + x + z", TABLE, weights, theirs, keywords)
    found = getattr(pf, model).from_formula("y ~ x + z", TABLE, exog=STUDY.objects, weights=weights)
    found = found.fit(2, cov_type=ours, cov_kwds=keywords)
    (family,) = found.manifolds.values()
    table = TABLE.join(family.embedding)
    return found, least_squares("y ~ comp_0 + comp_1 + x + z", table, weights, theirs, keywords)


def least_squares(formula, table, weights, cov_type="nonrobust", keywords=None):
    model = smf.wls(formula, table, weights=table[weights]) if weights else smf.ols(formula, table)
    return model.fit(cov_type=cov_type, cov_kwds=keywords, use_t=True)


@models
@weighted_or_not
@pytest.mark.parametrize("covariance", [*TEXTBOOK, ("HC3", "HC3", None)], ids=lambda x: x[0])
def test_estimates_and_errors(model, weights, covariance):
    found, wanted = both_fits(model, weights, *covariance)
    for name in "params", "bse", "tvalues", "fittedvalues", "resid", "rsquared":
        assert_same(getattr(found, name), getattr(wanted, name), 1e-10)
    ours, theirs = (fit.t_test("x - 2 * z = 0.3, z = 0") for fit in (found, wanted))
    for name in "effect", "sd", "tvalue":
        assert_same(getattr(ours, name), getattr(theirs, name), 1e-10)


@models
@weighted_or_not
@pytest.mark.parametrize("covariance", TEXTBOOK, ids=lambda x: x[0])
def test_pvalues_and_intervals(model, weights, covariance):
    found, wanted = both_fits(model, weights, *covariance)
    assert_same(found.pvalues, wanted.pvalues, 1e-10)
    assert_same(found.conf_int(0.1), wanted.conf_int(0.1), 1e-10)
    ours, theirs = (fit.t_test("x - 2 * z = 0.3") for fit in (found, wanted))
    assert_same(np.ravel(ours.pvalue), np.ravel(theirs.pvalue), 1e-10)
    assert_same(ours.conf_int(0.1), theirs.conf_int(0.1), 1e-10)
    for test in found.wald_test("x - 2 * z = 0.3"), found.f_test("x - 2 * z = 0.3"):
        assert_same(test.statistic, theirs.tvalue.item() ** 2, 1e-10)
        assert_same(test.pvalue, theirs.pvalue.item(), 1e-10)


@weighted_or_not
def test_the_cluster_jackknife_equals_refitting(weights):
    model = pf.GlobalFrechet.from_formula("y ~ x + z", TABLE, weights=weights)
    found = model.fit(cov_type="cluster", cov_kwds={"groups": "site"})
    moves = [
        least_squares("y ~ x + z", TABLE[TABLE["site"] != site], weights).params - found.params
        for site in TABLE["site"].unique()
    ]
    assert_same(found.bse, np.sqrt((1 - 1 / len(moves)) * np.square(moves).sum(axis=0)), 1e-10)


def test_names_and_the_design_are_statsmodels():
    found, wanted = both_fits("GlobalFrechet", None, "HC3", "HC3", None)
    assert list(found.params.index) == found.model.exog_names == wanted.model.exog_names
    assert_same(found.model.exog, wanted.model.exog)


def test_the_linear_fit_of_a_regression_on_objects_reads_all_its_columns():
    """It once read the covariate alone, and used that in every column."""
    rng = np.random.default_rng(0)
    x, centres = rng.random(60), rng.normal(size=60)
    uniforms = pf.Distributions.from_quantiles(np.add.outer(centres, [0, 1.0]), [0, 1])
    y = 10 * centres + x + 0.1 * rng.normal(size=60)
    linear = pf.ManifoldRegression(y, uniforms, pd.DataFrame({"x": x})).fit().linear_fit
    params = np.ravel(linear.params)
    predicted = np.ravel(linear.predict({"distributions[comp_0]": [-2], "x": [0.5]}))
    assert_same(predicted, [params @ [1, -2, 0.5]])
    assert predicted == pytest.approx(-18.65, abs=0.005)
    assert_same(linear.conf_band(({"x": 1}, {"x": 0})), linear.conf_band("x"))
    assert linear.plot_prediction("x").has_data()
