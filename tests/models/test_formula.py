import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import formulaic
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
    assert len(found.predict(DATA[:0])) == 0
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
        ("~ x | g", r"write '~ x \+ C\(g\)'"),
        ("~ x + (1|g)", "cov_type='cluster'"),
        ("~ x + (1 + x || g)", "cov_type='cluster'"),
        ("~ price", "'price' holds numbers as text"),
        ("~ I(price)", "holds numbers as text"),
        ("~ np.log(price)", "'price' holds numbers as text"),
        ("~ C(x)", "a level for each of the 40 units"),
        ("~ center(far)", "'far' is infinite: unit 3"),
        ("~ I(x.to_numpy()[:5])", "one value for each row"),
        ("~ I(x.groupby(g).max())", "one value for each row"),
    ],
)
def test_a_bad_formula_names_its_cause(formula, message):
    data = DATA.assign(constant=0.1, single="a", day=pd.date_range("2020", periods=40))
    data = data.assign(price=[f"{k},5" for k in range(40)], far=data["x"] / (data.index != 3))
    with pytest.raises(ValueError, match=message):
        fit(formula, data)


def test_unknown_options_are_errors():
    with pytest.raises(TypeError, match="suport"):
        fit("~ x", suport=(0, 1))
    with pytest.raises(TypeError, match="covtype"):
        pf.GlobalFrechet(POINTS, DATA["x"]).fit(covtype="HC1")


TERMS = [
    *("x", "z", "m", "g", "h", "k", "C(k)", "C(g, Sum)", "C(k // 2)", "C(g, Treatment('b'))"),
    *("C(k) + k:x", "x * g", "x:h", "g * h", "x:z", "(x + z + m) ** 2", "g / x", "Q('a b')"),
    *("np.log(x)", "I(z ** 2)", "I(m.fillna(0))", "np.where(m.isna(), 1.0, 0.0)", "x.shift(1)"),
    *("z.diff()", "I(z.groupby(g).shift(1))", "I(x - x.mean())", "center(z)", "bs(z, df=4)"),
    *("I(g.map({'a': 1, 'b': 2, 'c': 4}))", "I((b & c) * 1)", "I((m > 2) * x)", "C(x > 2)"),
    *("I((k & 1) * z)", "I(h.str.len() * z)", "I((x + z).rolling(3).mean())", "C(gaps)"),
]


def generated(seed):
    """A table with gaps, and its responses as a sample in another order."""
    rng, n = np.random.default_rng(seed), 80
    table = pd.DataFrame(rng.uniform(1, 3, (n, 5)), columns=["x", "z", "m", "y", "a b"])
    table = table.assign(
        id=rng.permutation(n),
        g=rng.choice([*"abc"], n),
        h=pd.Series(rng.choice(["no", "yes"], n)).mask(rng.random(n) < 0.05),
        k=rng.integers(4, size=n),
        b=rng.random(n) < 0.5,
        c=rng.random(n) < 0.5,
        m=table["m"].mask(rng.random(n) < 0.1),
        gaps=pd.Series(rng.integers(3, size=n)).mask(rng.random(n) < 0.05),
    )
    return table, pf.Numbers(table.set_index("id")["y"].sort_index())


def canonical(name):
    """patsy and formulaic differ in spaces, in quotes and in the order of an interaction."""
    return sorted(name.replace(" ", "").replace("'", '"').split(":"))


def test_200_generated_formulas_give_statsmodels_columns_and_coefficients():
    rng, compared = np.random.default_rng(1), 0
    tables = [generated(seed) for seed in range(10)]
    while compared < 200:
        table, endog = tables[rng.integers(10)]
        terms = " + ".join(rng.choice(TERMS, rng.integers(1, 4), replace=False))
        wanted = smf.ols(f"y ~ {terms}", table.astype({"g": object, "h": object}))
        if np.linalg.matrix_rank(wanted.exog) < wanted.exog.shape[1]:
            with pytest.raises(ValueError, match=r"collinear|constant"):
                pf.GlobalFrechet.from_formula(f"~ {terms}", table, endog=endog).fit()
            continue
        wanted = wanted.fit()
        found = pf.GlobalFrechet.from_formula(f"~ {terms}", table, endog=endog).fit()
        fitted = wanted.fittedvalues.rename(table["id"]).sort_index()
        assert list(found.fittedvalues.index) == list(fitted.index), terms
        assert_allclose(found.fittedvalues, fitted, err_msg=terms)
        # patsy counts a spline's columns from 0, and formulaic from 1.
        names = [
            f"{x[:-2]}{int(x[-2]) + 1}]" if x.startswith("bs") else x for x in wanted.params.index
        ]
        mine = sorted(zip(map(canonical, found.params.index), found.params))
        theirs = sorted(zip(map(canonical, names), wanted.params))
        assert [x for x, _ in mine] == [x for x, _ in theirs], terms
        assert_allclose([x for _, x in mine], [x for _, x in theirs], 1e-6, 1e-9, err_msg=terms)
        compared += 1


@pytest.mark.parametrize(
    "terms",
    [
        "b + x:c",
        "I(b & c) + I(~b | c):x",
        "poly(m, 2) + scale(z) + lag(x)",
        "bs(m, df=4) + C(h, contr.poly)",
        "C(g, levels=['c', 'a', 'b']) * center(x) + `a b`",
        "C(pd.cut(x, [1, 2, 3])) + 2.5:z",
        "cr(z, df=3, constraints='center')",
    ],
)
def test_the_design_is_formulaics(terms):
    table, endog = generated(0)
    wanted = formulaic.model_matrix(terms, table, context={"pd": pd})
    wanted = pd.DataFrame(wanted).rename(table["id"]).sort_index()
    model = pf.GlobalFrechet.from_formula(f"~ {terms}", table, endog=endog, context={"pd": pd})
    assert model.exog_names == list(wanted)
    assert_allclose(model.exog, wanted.to_numpy(float))


def test_a_lag_reaches_rows_that_have_no_object():
    table, endog = generated(0)
    model = pf.GlobalFrechet.from_formula("~ x.shift(1)", table, endog=endog[:30])
    assert_allclose(model.exog[:, 1], table.set_index("id")["x"].shift(1)[model.endog.index])
    with pytest.raises(ValueError, match="depends on the other rows"):
        model.fit().predict(table)


def test_a_lag_in_a_long_table_runs_over_units_as_they_appear():
    table = generated(0)[0]
    long = table.loc[table.index.repeat(3)]
    model = pf.GlobalFrechet.from_formula("y ~ x.shift(1)", long, unit="id", missing="drop")
    wanted = table.set_index("id")["x"].shift(1).dropna().sort_index()
    assert_allclose(model.exog[:, 1], wanted)


def test_a_filled_value_is_kept_and_counted_and_predicts():
    table, endog = generated(0)
    found = pf.GlobalFrechet.from_formula("~ I(m.fillna(0))", table, endog=endog).fit()
    count = table["m"].isna().sum()
    assert found.nobs == 80
    assert f"missing 'm' the formula gives a value: {count}" in found.summary().as_text()
    assert_allclose(found.predict({"m": np.nan}), found.params["Intercept"])


@pytest.mark.parametrize(
    "transform",
    [
        "center(m)",
        "scale(m)",
        "standardize(m)",
        "cr(m, df=3, constraints='center')",
        "cc(m, df=3, constraints='center')",
    ],
)
def test_a_mean_passes_over_a_missing_value(transform):
    table = generated(0)[0]
    found, wanted = (
        pf.GlobalFrechet.from_formula(f"y ~ {transform}", x).exog
        for x in (table, table.dropna(subset="m"))
    )
    assert_allclose(found, wanted)


def test_a_dot_stands_for_the_columns_that_have_no_other_role():
    table, endog = generated(0)
    table = table[["id", "x", "g", "z", "y"]]
    wanted = ["Intercept", "x", "g[T.b]", "g[T.c]"]
    for model in (
        pf.GlobalFrechet.from_formula("~ . - y", table, endog=endog, weights="z"),
        pf.GlobalFrechet.from_formula("y ~ .", table, unit="id", weight="z"),
        pf.GlobalFrechet.from_formula("y ~ . - z", table.set_index("id")),
    ):
        assert model.exog_names == wanted


@pytest.mark.parametrize("kind", ["int8", "int64", "Int64", "float32", "object"])
def test_powers_do_not_overflow_or_lose_digits(kind):
    data = DATA.assign(age=np.arange(60, 100).astype(object)).astype({"age": kind})
    model = pf.GlobalFrechet.from_formula("y ~ I(age ** 12)", data)
    assert_allclose(model.exog[:, 1], np.arange(60.0, 100) ** 12, rtol=1e-14)


def test_a_column_may_share_a_functions_name():
    data = DATA.rename(columns={"g": "center", "k": "C"})
    found = fit("~ center(x) + C(center) + C", data)
    assert_allclose(found.predict(data), fit("~ x + g + k").fittedvalues)


def test_text_may_be_converted_in_the_formula():
    data = DATA.assign(price=DATA["x"].map(str).str.replace(".", ",", regex=False))
    found = fit("~ I(price.str.replace(',', '.').astype(float))", data)
    assert_allclose(found.params, fit("~ x").params)


@pytest.mark.parametrize("terms", ["g", "C(g)", "I(g.str.upper())", "C(k)", "C(k > 1):x"])
def test_a_factor_predicts_one_row_in_any_type_and_refuses_an_unseen_level(terms):
    found = fit(f"~ {terms}")
    for row in DATA[:1], DATA[:1].astype({"k": float}), DATA[:1].astype("category"):
        assert_allclose(found.predict(row), found.fittedvalues[0])
    if ">" not in terms:
        with pytest.raises(ValueError, match="unseen categories"):
            found.predict({"g": "e", "k": 7})


@pytest.mark.filterwarnings("ignore")
def test_a_level_left_out_of_the_stated_ones_is_refused():
    with pytest.raises(ValueError, match="'d' outside its levels"):
        fit("~ C(g, levels=['a', 'b', 'c'])")


def test_values_in_the_context_are_matched_by_label():
    table, endog = generated(0)
    by_id = table.set_index("id")["z"].sort_index()

    def params(terms, w):
        model = pf.GlobalFrechet.from_formula(f"~ {terms}", table, endog=endog, context={"w": w})
        return model.fit().params

    wanted = params("I(x * z)", None)
    for w in by_id, by_id[::-1], table["z"], 1 * table["z"].rename(None):
        assert_allclose(params("I(x * w)", w), wanted)
    assert_allclose(params("I(x * id.map(w))", by_id), wanted)
    for w in by_id.to_numpy(), pd.Series(by_id.to_numpy()):
        with pytest.raises(ValueError, match="different orders"):
            params("I(x * w)", w)


def test_fits_in_threads_leave_the_warning_filters_alone():
    wanted, before = fit("~ center(x) * g").params, list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(lambda _: fit("~ center(x) * g").params, range(16)):
            assert_allclose(found, wanted)
    assert warnings.filters == before


def test_the_summary_says_what_is_weighted():
    long = DATA.assign(id=DATA.index // 4, w=DATA.index // 4 + 1.0)

    def summary(**options):
        return pf.GlobalFrechet.from_formula("y ~ 1", long, unit="id", **options).fit().summary()

    assert "Each unit is weighted by 'w'" in summary(weights="w").as_text()
    assert "the draws are weighted by 'w'" in summary(weight="w").as_text()
    with pytest.raises(ValueError, match=r"varies within a unit.*write weight="):
        summary(weights="z")
    with pytest.raises(TypeError, match="write weights="):
        fit("~ x", weight="z")
