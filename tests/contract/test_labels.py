"""Shuffling the labelled rows or columns of one argument gives the same result, or a refusal."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pyfrechet as pf

from .spaces import numbers, quantiles
from .table import DENSITY, FAMILY, ON_OBJECTS, N, assert_same, cases, each_model, make_study

rng = np.random.default_rng(2)
# Whole numbers from 0 are the hard case: they look like positions, and like row numbers.
LABELS = {
    "text": pd.Index([f"unit {k}" for k in rng.permutation(N)]),
    "ids": pd.Index(rng.permutation(N), name="id"),
    "two levels": pd.MultiIndex.from_arrays(np.divmod(rng.permutation(N), 6), names=["a", "b"]),
}


def shuffled(given):
    """The same labelled values, with their rows, columns and levels in other orders."""
    order = rng.permutation(len(given))
    given = given[order] if isinstance(given, pf.Sample) else given.iloc[order]
    if given.index.nlevels == 2:
        is_sample = isinstance(given, pf.Sample)
        given = given.with_index(given.index.swaplevel()) if is_sample else given.swaplevel()
    return given.iloc[:, ::-1] if isinstance(given, pd.DataFrame) else given


def by_label(values, index):
    values = pd.DataFrame(np.reshape(np.asarray(values), (len(values), -1)), values.index)
    return (values.reorder_levels(index.names) if index.nlevels > 1 else values).loc[index]


def arguments(case, index):
    study = case.study.with_index(index)
    endog, table = study.endog, study.table
    if case.space is numbers and case.model is not FAMILY:
        endog = endog.to_series()
    given = {"endog": endog, "weights": table["w"], "groups": table["site"], "time": table["day"]}
    given |= {"table": table, "new table": table} if case.model.columns else {}
    given |= {"objects": study.objects} if case.model in ON_OBJECTS else {}
    return given | {"new objects": study.objects}


def outcome(case, given, index, formula=False):
    """The numbers that depend on each argument, with the units in the order of `index`."""
    study = replace(case.study, **{x: given.get(x) for x in ("endog", "objects", "table")})
    if formula:
        model = case.model.from_formula(study, weights=given["weights"])
    else:
        model = case.model.build(study, weights=given["weights"])
    results = case.fit_model(model, cov_type="cluster", cov_kwds={"groups": given["groups"]})
    in_time = results.get_robustcov_results("HAC", time=given["time"])
    new = [given["new objects"]] if case.model in (*ON_OBJECTS, FAMILY) else []
    new += [given["new table"]] if case.model.columns else []
    return [
        by_label(results.distances, index),
        by_label(results.predict(*new), index),
        *(
            x.data.dependence.folds(3, x.data.order, 0)[_positions(x, index)]
            for x in (results, in_time)
        ),
    ]


def _positions(results, index):
    return by_label(pd.Series(np.arange(N), results.distances.index), index)[0].to_numpy()


def applies(case):
    return each_model(case) or (case.space is numbers and case.model is not FAMILY)


@cases(applies)
@pytest.mark.parametrize("labels", LABELS)
def test_any_one_labelled_argument_may_be_shuffled(case, labels):
    index = LABELS[labels]
    given = arguments(case, index)
    wanted = outcome(case, given, index)
    for name, value in given.items():
        formula = bool(case.model.formula) and labels == "ids"
        for found, right in zip(
            outcome(case, given | {name: shuffled(value)}, index, formula), wanted
        ):
            assert_same(found, right, 1e-6)


@cases(lambda case: applies(case) and case.model is not DENSITY)
@pytest.mark.parametrize("labelled", [True, False])
def test_shuffled_row_numbers_are_never_positions_or_ids(case, labelled):
    """As `sort_values` leaves them, beside other arguments that have ids or no labels."""
    index = LABELS["ids"] if labelled else pd.RangeIndex(N)
    given = arguments(case, index)
    wanted = outcome(case, given, index)
    for name in [
        x for x in ("endog", "objects", "table", "weights", "groups", "time") if x in given
    ]:
        value, order = given[name], rng.permutation(N)
        if isinstance(value, pf.Sample):
            value = value[order].with_index(order)
        else:
            value = value.reset_index(drop=True).iloc[order]
        try:
            found = outcome(case, given | {name: value}, index)
        except ValueError as refusal:
            assert any(word in str(refusal) for word in ("row numbers", "labels")), name
            continue
        assert_same(found[0], wanted[0], 1e-6)


FUNCTIONS = {
    "mean": lambda y, w: pf.frechet_mean(y, w),
    "variance": lambda y, w: pf.frechet_variance(y, w),
    "anova": lambda y, w: pf.anova(y, w % 3, n_resamples=19).statistic,
    "change point": lambda y, w: pf.change_point(y, time=w, n_resamples=19).statistic,
    "integral": lambda y, w: pf.frechet_integral(y, w, time=w),
    "trajectories": lambda y, w: pf.variance_trajectories(y, unit=w // 3, time=w % 3).covariance,
    "covariance": lambda y, w: pf.metric_covariance(y, unit=w // 3, time=w % 3).covariance,
}


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("labels", LABELS)
def test_functions_match_by_label(name, labels):
    study, function = make_study(quantiles, quantiles).with_index(LABELS[labels]), FUNCTIONS[name]
    objects, values = study.endog, study.table["day"]
    wanted = function(objects, values.to_numpy())
    for given in (objects, shuffled(values)), (shuffled(objects), values):
        assert_same(function(*given), wanted)
    for sample in objects, objects.with_index(pd.RangeIndex(N)):
        with pytest.raises(ValueError, match=r"row numbers|absent|parts"):
            function(sample, shuffled(values.reset_index(drop=True)))
