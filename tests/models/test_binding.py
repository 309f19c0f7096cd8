"""Arguments whose labels, names or orders could be misread."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pyfrechet as pf

rng, N = np.random.default_rng(0), 40
TABLE = pd.DataFrame({"id": rng.permutation(N), "x": rng.normal(size=N), "z": rng.normal(size=N)})
TABLE["w"] = rng.uniform(1, 9, N)
BY_ID = TABLE.set_index("id")
DRAWS = TABLE[["x"]].to_numpy() + rng.normal(0, 0.1, (N, 10))
Y = pf.Distributions.from_samples(DRAWS, index=BY_ID.index, name="a")
OTHER = pf.Distributions.from_samples(rng.normal(size=(N, 10)), index=BY_ID.index, name="b")
WANTED = pf.GlobalFrechet(Y, TABLE["x"].to_numpy()).fit()


def test_leftover_row_numbers_are_not_ids_and_the_advice_works():
    table = TABLE.sort_values("id")
    with pytest.raises(ValueError, match=r"leftover row numbers.*set_index\('id'\)"):
        pf.GlobalFrechet(Y, table[["x"]])
    assert_allclose(pf.GlobalFrechet(Y, table.set_index("id")[["x"]]).fit().params, WANTED.params)


@pytest.mark.parametrize("dropped", [0, 7, N - 1])
def test_a_sorted_table_is_never_matched_by_position(dropped):
    y = pf.Distributions.from_samples(pd.DataFrame(DRAWS).drop(index=dropped))
    table = TABLE.drop(index=dropped)
    wanted, table = pf.GlobalFrechet(y, table["x"].to_numpy()).fit(), table.sort_values("x")
    for build in (
        lambda: pf.GlobalFrechet(y, table[["x"]]),
        lambda: pf.GlobalFrechet.from_formula("~ x", table, endog=y),
    ):
        if y.labelled:
            assert_allclose(build().fit().params, wanted.params)
        else:
            with pytest.raises(ValueError, match="shuffled"):
                build()


def test_values_without_labels_are_refused_beside_two_orders():
    response, plain = BY_ID["x"].sort_index(), TABLE["w"].to_numpy()
    for call in (
        lambda: pf.ManifoldRegression(response, Y, TABLE["z"].to_numpy()),
        lambda: pf.ManifoldRegression(response, Y, weights=plain),
        lambda: pf.ManifoldRegression(response, Y, BY_ID[["z"]].sort_index(), weights=plain),
        lambda: pf.GlobalFrechet(Y.loc[response.index], TABLE, weights=pd.Series(plain)),
    ):
        with pytest.raises(ValueError, match="different orders"):
            call()


def test_ids_in_order_are_not_taken_for_the_tables_row_numbers():
    model = pf.GlobalFrechet(Y, TABLE[["id", "x"]], weights=BY_ID["w"].sort_index())
    assert_allclose(model.weights, TABLE["w"])
    model = pf.GlobalFrechet(Y[::-1], TABLE[["id", "x"]], weights=1 / TABLE["w"])
    assert_allclose(model.weights, 1 / TABLE["w"][::-1])


def test_labels_that_disagree_are_refused_beside_objects_without_any():
    plain, table = pf.Distributions.from_samples(DRAWS), BY_ID.rename(index=str)
    for call in (
        lambda: pf.GlobalFrechet(plain, table[["x"]], weights=table["w"][::-1]),
        lambda: pf.ManifoldRegression(table["x"], plain, table[["z"]][::-1]),
        lambda: pf.ManifoldRegression(table["x"], plain, weights=table["w"][::-1]),
        lambda: pf.ManifoldRegression(plain, {"a": Y, "b": OTHER[::-1]}),
    ):
        with pytest.raises(ValueError, match="in a different order"):
            call()


@pytest.mark.parametrize("exog", [[Y, OTHER], {"first": Y, "second": OTHER}])
def test_new_objects_are_matched_by_name(exog):
    fit = pf.ManifoldRegression(BY_ID["x"], exog).fit(n_components=1)
    assert_allclose(fit.predict([OTHER, Y]), fit.predict([Y, OTHER]))
    with pytest.raises(ValueError, match="Pass a dict"):
        fit.predict([OTHER, OTHER])


def test_new_covariates_beside_objects_are_matched_by_label():
    fit = pf.ManifoldRegression(BY_ID["x"], [Y, OTHER], BY_ID[["z"]]).fit(n_components=1)
    wanted = fit.predict([Y, OTHER], TABLE["z"].to_numpy())
    assert_allclose(fit.predict([Y, OTHER], {"z": BY_ID["z"][::-1]}), wanted)
    with pytest.raises(ValueError, match="different orders"):
        fit.predict([Y, OTHER[::-1]], TABLE["z"].to_numpy())


def test_a_list_of_series_or_of_dicts_keeps_its_names():
    fit, new = pf.GlobalFrechet(Y, BY_ID[["x", "z"]]).fit(), BY_ID[["z", "x"]][:2]
    for given in [new["z"], new["x"]], [new.iloc[0], new.iloc[1]], new.to_dict("records"):
        assert_allclose(fit.predict(given), fit.fittedvalues[:2])
    assert_allclose(fit.predict(new.to_records(index=False)), fit.fittedvalues[:2])


def test_a_dask_table_is_matched_by_its_key():
    dd = pytest.importorskip("dask.dataframe")
    lazy = dd.from_pandas(TABLE.sort_values("x").reset_index(drop=True), 3)
    found = pf.GlobalFrechet(Y, lazy[["id", "x"]]).fit()
    assert_allclose(found.params, WANTED.params)
    assert_allclose(pf.GlobalFrechet.from_formula("~ x", lazy, endog=Y).fit().params, WANTED.params)
    assert_allclose(found.predict(lazy).loc[Y.index], WANTED.fittedvalues)
    weighted = pf.GlobalFrechet(Y, BY_ID[["x"]], weights=lazy.set_index("id")["w"])
    assert_allclose(weighted.weights, TABLE["w"])


@pytest.mark.parametrize("model", [pf.GlobalFrechet, pf.LocalFrechet])
def test_a_covariate_that_is_always_one_is_named_and_takes_no_other_value(model):
    table = BY_ID[["x"]].assign(male=1)
    fit = model(Y, table).fit()
    assert "'male' is 1 for every unit" in fit.summary().as_text()
    assert_allclose(fit.predict({"x": 0, "male": 1}), fit.predict({"x": 0}))
    for new in {"x": 0, "male": 0}, [[0, 0]]:
        with pytest.raises(ValueError, match="'male' was 1 for every unit"):
            fit.predict(new)
    with pytest.raises(ValueError, match="'male' is constant"):
        model(Y, table.assign(male=0)).fit()


def test_renaming_or_editing_an_output_changes_no_later_one():
    panel = pf.variance_trajectories(Y, unit=np.arange(N) // 4, time=np.arange(N) % 4)
    selection, fit = WANTED.model.select(taus=[1, 5]), pf.LocalFrechet(Y, BY_ID[["x"]]).fit()
    groups, change = pf.anova(Y, np.arange(N) % 2), pf.change_point(Y, time=np.arange(N))
    for read in (
        lambda: groups.table,
        lambda: groups.groups,
        lambda: change.scan,
        fit.weights,
        lambda: fit.distances,
        lambda: selection.path,
        lambda: selection.cross_validation,
        lambda: panel.trajectories,
        lambda: panel.covariance,
        lambda: panel.eigenfunctions,
    ):
        before, output = read().to_csv(), read()
        output.index.name = "another"
        output.iloc[:] = 7
        assert read().to_csv() == before


def test_a_table_of_p_values_suits_multipletests():
    from statsmodels.stats.multitest import multipletests

    matrices = pf.Correlations([np.corrcoef(x) for x in rng.normal(size=(N, 3, 20))])
    pvalues = pf.GlobalFrechet(matrices, TABLE[["x"]]).fit().pvalues.loc["x"]
    assert (pvalues == 1).sum() == 3
    assert np.isfinite(multipletests(pvalues, method="fdr_bh")[1]).all()


def test_predictions_are_plotted_along_a_factor():
    table = BY_ID.assign(group=np.resize([*"cab"], N))
    fit = pf.GlobalFrechet.from_formula("~ group", table, endog=Y).fit()
    assert fit.plot_prediction("group").has_data()


def test_editing_a_spectrum_changes_no_later_one():
    fit = pf.FrechetManifold(Y).fit(2)
    before, spectrum = fit.spectrum.to_csv(), fit.spectrum
    spectrum.iloc[:] = 7
    assert fit.spectrum.to_csv() == before


def test_a_dask_column_of_weights_is_matched_by_label():
    lazy = pytest.importorskip("dask.dataframe").from_pandas(BY_ID["w"], 3)
    assert_allclose(pf.frechet_mean(Y, lazy), pf.frechet_mean(Y, TABLE["w"].to_numpy()))
