"""Tables as people hold them give the clean table's result, or an error that names the cause."""

import datetime
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import pyfrechet as pf

rng = np.random.default_rng(0)
UNITS = pd.DataFrame(
    {"id": range(1, 13), "dose": rng.integers(9, size=12) / 4, "arm": [*"abc"] * 4}
)
DRAWS = pd.DataFrame(
    {"id": np.repeat(range(1, 13), 9), "y": rng.integers(1, 20, 108).astype(float)}
)


def fit(draws=DRAWS, units=UNITS, key="id", value="y", formula="~ dose + arm"):
    endog = pf.Distributions.from_long(draws, key, value)
    return pf.GlobalFrechet.from_formula(formula, units, endog=endog).fit()


def keyed(convert):
    return lambda table: table.assign(id=convert(table["id"]))


def as_date(ids):
    return pd.Timestamp("2020-01-01") + pd.to_timedelta(ids, "D")


def with_empty_rows(table):
    lines = table.to_csv(index=False).splitlines()
    empty = "," * (table.shape[1] - 1)
    return pd.read_csv(io.StringIO("\n".join([*lines[:4], empty, *lines[4:], empty, empty])))


def categories(table):
    text = {name: table[name].astype("category") for name in ("id", "arm") if name in table}
    return table.assign(
        **{k: x.cat.add_categories([99 if k == "id" else "0"]) for k, x in text.items()}
    )


FORMS = {
    "shuffled": lambda table: table.sample(frac=1, random_state=0),
    "repeated row labels": lambda table: table.set_axis([0] * len(table)),
    "key in the index": lambda table: table.set_index("id"),
    "text keys": keyed(lambda ids: "s" + ids.astype(str)),
    "date keys": keyed(as_date),
    "date objects": keyed(lambda ids: as_date(ids).dt.date),
    "zoned dates": keyed(lambda ids: as_date(ids).dt.tz_localize("UTC")),
    "periods": keyed(lambda ids: as_date(ids).dt.to_period("D")),
    "categories": categories,
    "nullable": lambda table: table.convert_dtypes(),
    "arrow": lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda table: table.astype(object),
    "float32": lambda table: table.astype({"y" if "y" in table else "dose": "float32"}),
    "integers": lambda table: table.astype({"y" if "y" in table else "id": "uint8"}),
    "empty rows": with_empty_rows,
    "other columns": lambda table: table.assign(remark=None, weight="12 kg"),
    "polars": pl.from_pandas,
}
SAME_KEYS = [x for x in FORMS if x not in ("text keys", "periods") and "date" not in x]


@pytest.mark.parametrize("form", FORMS)
def test_form_gives_the_clean_result(form):
    draws, units, long = (FORMS[form](table) for table in (DRAWS, UNITS, DRAWS.merge(UNITS)))
    clean = fit()
    for found in (
        fit(draws, units),
        pf.GlobalFrechet.from_formula("y ~ dose + arm", long, unit="id").fit(),
    ):
        assert_allclose(found.params, clean.params, atol=1e-10)
        dated = "date" in form or form == "periods"
        assert found.cov_type == ("serial" if dated else "HC3")
        assert_allclose(found.get_robustcov_results().wald_test_terms(), clean.wald_test_terms())
        assert_allclose(
            found.predict(FORMS[form](UNITS[:1]) if form != "empty rows" else UNITS[:1]),
            clean.fittedvalues[0],
        )
        assert not found.model.data.notes


@pytest.mark.parametrize("form", SAME_KEYS)
def test_one_table_in_another_form(form):
    for found in fit(draws=FORMS[form](DRAWS)), fit(units=FORMS[form](UNITS)):
        assert_allclose(found.params, fit().params, atol=1e-10)


def test_dates_match_in_any_storage():
    units = FORMS["date objects"](UNITS)
    draws = keyed(lambda ids: as_date(ids).astype("datetime64[s]"))(DRAWS)
    assert_allclose(fit(draws, units).params, fit().params, atol=1e-10)


def test_keys_of_several_columns():
    def split(table):
        return table.assign(site=np.where(table["id"] % 2, "x", "y"), visit=table["id"] // 2)

    key, units = ["site", "visit"], split(UNITS)[::-1]
    long = pf.GlobalFrechet.from_formula("y ~ dose + arm", split(DRAWS.merge(UNITS)), unit=key)
    for found in fit(split(DRAWS), units, key), long.fit():
        assert_allclose(found.params, fit().params, atol=1e-10)
        assert found.get_prediction(units[:2]).summary_frame(obs=False).index.names == [
            *key,
            "level",
        ]
        assert "Tests by term" in found.summary().as_text()


def test_names_with_spaces_and_accents():
    draws = DRAWS.rename(columns={"id": "n° sujet", "y": "durée (min)"})
    units = UNITS.rename(columns={"id": "n° sujet", "dose": "dose reçue", "arm": "bras é"})
    for formula in "~ `dose reçue` + `bras é`", "~ I(`dose reçue`) + C(`bras é`)":
        found = fit(draws, units, "n° sujet", "durée (min)", formula)
        assert_allclose(found.params, fit().params, atol=1e-10)
    long = pf.GlobalFrechet.from_formula(
        "`durée (min)` ~ `dose reçue`", draws.merge(units), unit="n° sujet"
    )
    assert long.endog.name == "durée (min)"


@pytest.mark.parametrize(
    ("values", "name"),
    [
        (pd.to_timedelta(DRAWS["y"], "s"), "y (s)"),
        (pd.to_timedelta(DRAWS["y"], "s").astype("duration[ms][pyarrow]"), "y (s)"),
        ([datetime.time(int(x)) for x in DRAWS["y"]], "y (h)"),
        (pd.array([datetime.time(int(x)) for x in DRAWS["y"]], "time64[us][pyarrow]"), "y (h)"),
    ],
)
def test_durations_and_times_of_day(values, name):
    found = fit(DRAWS.assign(y=values))
    assert_allclose(found.params, fit().params, atol=1e-10)
    assert found.model.endog.name == name


def test_a_covariate_written_once_for_each_unit():
    long = DRAWS.merge(UNITS)
    long.loc[long["id"].duplicated(), ["dose", "arm"]] = None
    found = pf.GlobalFrechet.from_formula("y ~ dose + arm", long, unit="id").fit()
    assert_allclose(found.params, fit().params, atol=1e-10)


def test_inputs_are_not_modified():
    draws, units = DRAWS[::-1].copy(), UNITS.copy()
    fit(draws, units).summary()
    assert draws.equals(DRAWS[::-1]) and units.equals(UNITS)


def test_every_drop_is_counted():
    draws = DRAWS.assign(y=DRAWS["y"].mask(DRAWS.index < 2))[DRAWS["id"] < 12]
    found = fit(draws, UNITS.assign(dose=UNITS["dose"].mask(UNITS["id"] == 3)))
    assert found.nobs == 10 and 3 not in found.fittedvalues.index
    assert found.summary().notes[:3] == [
        "Missing draws dropped: 2.",
        "Rows of data that match no unit, and were ignored: 1.",
        "Units dropped for a missing value in 'dose': 1.",
    ]


def change(table, name, row, value):
    return table.assign(**{name: table[name].astype(object).mask(table.index == row, value)})


def comma(values):
    return values.astype(str).str.replace(".", ",")


TEXT_DRAWS, TEXT_UNITS = FORMS["text keys"](DRAWS), FORMS["text keys"](UNITS)


@pytest.mark.parametrize(
    ("draws", "units", "message"),
    [
        (DRAWS.assign(y=comma(DRAWS["y"])), UNITS, "'y' holds text"),
        (change(DRAWS, "y", 5, "12 kg"), UNITS, "'y' holds text.*'12 kg'"),
        (DRAWS.assign(y=as_date(DRAWS["y"])), UNITS, "'y' holds dates"),
        (change(DRAWS, "y", 5, np.inf), UNITS, "infinite values in column 'y': unit 1"),
        (DRAWS, UNITS.assign(dose=comma(UNITS["dose"])), "'dose' holds numbers as text"),
        (DRAWS, UNITS.assign(dose=comma(UNITS["dose"]).astype("category")), "'dose' holds numbers"),
        (DRAWS, UNITS.assign(dose=UNITS["dose"].astype(str) + " kg"), "'dose' holds numbers"),
        (
            DRAWS,
            UNITS.assign(dose=UNITS["dose"].astype(str) + " mmol/m2/day"),
            "'dose' holds numbers",
        ),
        (DRAWS, UNITS.assign(dose="$" + UNITS["dose"].astype(str)), "'dose' holds numbers"),
        (DRAWS, change(UNITS, "dose", 2, "n.d."), "'dose' holds numbers as text"),
        (
            DRAWS,
            change(UNITS.assign(dose=[0, 1] * 6), "dose", 2, "refused"),
            "'dose' holds numbers",
        ),
        (DRAWS, change(UNITS, "dose", 2, -np.inf), "'dose' is infinite: unit 3"),
        (DRAWS, change(UNITS, "arm", 2, "c "), "'arm'.*differ only in type or in spaces"),
        (DRAWS, UNITS.astype({"id": str}), "'id' differ only in type, case or spaces: 1 and '1'"),
        (TEXT_DRAWS, change(TEXT_UNITS, "id", 2, "S3"), "'id' differ only.*'s3' and 'S3'"),
        (TEXT_DRAWS, change(TEXT_UNITS, "id", 2, "s3 "), "'id' differ only.*'s3' and 's3 '"),
        (change(TEXT_DRAWS, "id", 2, " s1"), TEXT_UNITS, "'id' has values that differ only"),
        (change(DRAWS, "id", 2, "1"), UNITS, "'id' has values that differ only"),
        (
            keyed(as_date)(DRAWS),
            keyed(lambda x: as_date(x).astype(str))(UNITS),
            "differ only in type",
        ),
        (DRAWS, UNITS.assign(arm=["\xe9", "e\u0301", "c"] * 4), "'arm'.*how an accent is encoded"),
        (DRAWS, UNITS[2:], "absent from data: units 1, 2"),
        (DRAWS, pd.concat([UNITS, UNITS[:1]]), "repeated in data: unit 1"),
        (DRAWS, UNITS.drop(columns="id"), "has none to match them by"),
        (DRAWS, with_empty_rows(UNITS.drop(columns="id")), "has none to match them by"),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(draws, units, message):
    with pytest.raises(ValueError, match=message):
        fit(draws, units)


def test_a_covariate_that_varies_within_a_unit_is_refused():
    long = change(DRAWS.merge(UNITS), "dose", 10, 99.0)
    with pytest.raises(ValueError, match=r"'dose' varies within a unit: unit 2.*99"):
        pf.GlobalFrechet.from_formula("y ~ dose", long, unit="id")


@pytest.mark.parametrize(
    "levels", [["10-19", "20-29", "30+"], ["Q1", "Q2", "Q3"], ["1st", "2nd", "3rd"]]
)
def test_labels_with_digits_are_still_factors(levels):
    assert_allclose(fit(units=UNITS.assign(arm=levels * 4)).params, fit().params, atol=1e-10)


def test_numbers_as_text_may_be_declared_a_factor():
    found = fit(units=UNITS.assign(arm=["1,5", "2", "3"] * 4), formula="~ dose + C(arm)")
    assert_allclose(found.params, fit().params, atol=1e-10)


def test_groups_and_weights_follow_the_table_they_came_from():
    units = UNITS.assign(site=[*"pq"] * 3 + [*"rs"] * 3, size=np.arange(1.0, 13))
    shuffled = units.sample(frac=1, random_state=1).reset_index(drop=True)
    long, endog = DRAWS.merge(units)[::-1], pf.Distributions.from_long(DRAWS, "id", "y")

    def bse(formula, data, pick, **options):
        model = pf.GlobalFrechet.from_formula(formula, data, weights=pick("size"), **options)
        return model.fit(cov_type="cluster", cov_kwds={"groups": pick("site")}).bse

    wanted = bse("~ dose", units, lambda name: units[name].to_numpy(), endog=endog)
    for pick in str, shuffled.get, shuffled.set_index("id")[::-1].get:
        assert_allclose(bse("~ dose", shuffled, pick, endog=endog), wanted)
    for pick in str, long.get, lambda name: long[name].to_numpy():
        assert_allclose(bse("y ~ dose", long, pick, unit="id"), wanted)
    with pytest.raises(ValueError, match="different orders"):
        bse("~ dose", shuffled, lambda name: shuffled[name].to_numpy(), endog=endog)


def test_a_table_of_subjects_serves_all_their_visits():
    visits = DRAWS.assign(visit=DRAWS.index % 3)
    found = fit(visits, UNITS[::-1], ["id", "visit"])
    wanted = pf.GlobalFrechet.from_formula(
        "y ~ dose + arm", visits.merge(UNITS), unit=["id", "visit"]
    )
    assert_allclose(found.params, wanted.fit().params)
    assert found.nobs == 36 and not found.model.data.notes


def test_iso_dates_as_text_may_be_named_as_the_time():
    draws, units = (keyed(lambda ids: as_date(ids).astype(str))(x) for x in (DRAWS, UNITS))
    found = fit(draws, units).model.fit(cov_type="HAC", time="id")
    assert_allclose(found.bse, fit().model.fit(cov_type="HAC").bse)


def test_supports_and_bin_widths_may_be_durations():
    timed, second = DRAWS.assign(y=pd.to_timedelta(DRAWS["y"], "s")), pd.Timedelta(seconds=1)
    found = pf.Distributions.from_long(timed, "id", "y", bin_width=second, support=(0, 60 * second))
    assert_allclose(found, pf.Distributions.from_long(DRAWS, "id", "y", bin_width=1))
    assert found.support == (0, 60)
