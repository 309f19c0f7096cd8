"""Fréchet analysis of variance."""

from __future__ import annotations

from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from ...inference.estimate import SMALLEST_PVALUE
from ...inference.resampling import fixed_seed
from ...inference.tests import TestResult
from ...numerics.arrays import Array, Seed
from ...numerics.checks import check_choice, first_few
from ...numerics.errors import UndefinedError
from ...objects.numbers import Numbers
from ...objects.sample import Sample
from ...objects.tables import PerUnit, Table, refuse_near_duplicates
from ...report.draft import Draft
from ...report.plots import AxesArg
from ...report.summary import label_text
from ..base import r_squared
from ..data.binding import Response
from ..data.covariance import CovKeywords, CovType
from ..data.design import Design
from ..data.model_data import ModelData
from ..hypotheses import Hypothesis
from ..regression.global_.model import GlobalFrechet
from .anova_statistic import resampler, statistic_terms
from .homogeneity import (
    HomogeneityResults,
    Resampler,
    Resampling,
    bind,
    group_means,
    squared_to_mean,
    variance_table,
    with_intervals,
)
from .spread import spread_scores

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PARTS = {"both": ["mean", "spread"], "mean": ["mean"], "spread": ["spread"]}


def anova(
    objects: Response,
    groups: PerUnit,
    hypothesis: str = "both",
    *,
    data: Table | None = None,
    weights: PerUnit | None = None,
    cov_type: CovType = "auto",
    cov_kwds: CovKeywords = None,
    time: PerUnit | None = None,
    method: str | None = None,
    n_resamples: int = 999,
    rng: Seed = 0,
    n_jobs: int | None = None,
) -> AnovaResults:
    """Test whether groups of objects differ in their Fréchet means, or in their spread.

    Parameters
    ----------
    objects : sample of objects, or a Series or array of numbers
        In any space.
    groups : column name, array, Series or mapping
        One label for each unit. Each group needs at least three units.
    hypothesis : {"both", "mean", "spread"}
        What the groups share, if the null is true. The test of means allows unequal spread.
    data : DataFrame, optional
        The table in which columns' names are looked up. Levels of the objects' index need none.
    weights : column name, Series or array, optional
    cov_type, cov_kwds, time
        How the units depend on each other, as in :meth:`GlobalFrechet.fit`.
    method : {"permutation", "bootstrap", "asymptotic"}, optional
        Asks for Dubey and Müller's test instead, which needs independent units that are
        estimated equally well. Its permutation test is exact when all have one distribution.
    n_resamples : int
        For a ``method``.
    rng : int or Generator
    n_jobs : int, optional
        Workers for the resampling. They do not change the answer.

    Returns
    -------
    AnovaResults

    Examples
    --------
    >>> import numpy as np, pyfrechet as pf
    >>> rng = np.random.default_rng(0)
    >>> shift = np.repeat([0, 2], 15) + rng.normal(0, 0.5, 30)
    >>> d = pf.Distributions.from_samples(shift[:, None] + rng.normal(size=(30, 50)))
    >>> res = pf.anova(d, np.repeat(["control", "treated"], 15))
    >>> (res.parts["pvalue"] < 0.05).to_dict()
    {'mean': True, 'spread': False}
    """
    check_choice("hypothesis", hypothesis, _PARTS)
    resampling = Resampling(method, n_resamples, fixed_seed(rng), n_jobs)
    resampling.refuse_with_method(
        hypothesis=hypothesis != "both",
        weights=weights is not None,
        cov_type=cov_type != "auto" or bool(cov_kwds),
        time=time is not None,
    )
    bound = bind(objects, data, weights)
    labels = bound.units.column(groups, "groups")
    bound = replace(bound, design=_indicators(labels))
    if method is None:
        bound = bound.with_dependence(cov_type, cov_kwds, time)
    return AnovaResults(bound, labels, hypothesis, resampling)


class AnovaResults(HomogeneityResults):
    """The outcome of :func:`anova`.

    Attributes
    ----------
    pvalue : float
        For both parts together, the smaller of twice the lower p-value and the higher (Simes).
    test : TestResult
        For both parts together, its statistic is the lower p-value.
    parts : DataFrame
        The F tests of the means and of the spread, one a row.
    statistic : float
        Dubey and Müller's: the sum of ``mean_statistic`` and ``variance_statistic``.
    mean_statistic, variance_statistic : float
        Its terms that answer to unequal means and to unequal variances.
    rsquared : float
        The share of the pooled Fréchet variance that lies between the groups.
    groups : Series
        Each unit's group.
    table : DataFrame
        Each group's size, and its Fréchet variance with a standard error.
    means : sample
        The groups' Fréchet means.
    """

    title = "Fréchet analysis of variance"

    def __init__(
        self, data: ModelData, groups: pd.Series, hypothesis: str, resampling: Resampling
    ) -> None:
        super().__init__(data, resampling)
        self._groups, self.hypothesis = groups, hypothesis
        self._codes, self._labels = _group_codes(groups)

    # The default test

    def _test_of_groups(self, response: Sample) -> TestResult:
        data, axes = replace(self.data, endog=response), np.eye(len(self._labels))
        fit = GlobalFrechet(data, None).fit(cov_type=data.dependence, rng=self._resampling.seed)
        return fit.coefficients.test(Hypothesis(axes[:1], axes[1:]))

    def _test_part(self, name: str) -> TestResult:
        if name == "mean":
            # In a flat space the regression evens out the bias of few draws, and keeps them all.
            flat = self.objects.space.flat
            return self._test_of_groups(self.objects if flat else self._equally_noisy)
        return self._test_of_groups(
            Numbers(spread_scores(self._equally_noisy, self.data, self._codes))
        )

    @cached_property
    def _outcomes(self) -> tuple[dict[str, TestResult], list[str]]:
        """The parts that are defined, and why any other is not."""
        tests, reasons = {}, []
        for name in _PARTS[self.hypothesis]:
            try:
                tests[name] = self._test_part(name)
            except UndefinedError as reason:
                reasons.append(f"The {name} cannot be tested. {reason}")
        if not tests:
            raise UndefinedError(reasons[0])
        return tests, reasons

    @property
    def parts(self) -> pd.DataFrame:
        tests = self._outcomes[0]
        columns = ["statistic", "pvalue", "df_num", "df_denom"]
        table = pd.DataFrame(map(asdict, tests.values()), list(tests), columns, float)
        return table.reindex(pd.Index(_PARTS[self.hypothesis], name="part"))

    def _default_test(self) -> TestResult:
        tests = list(self._outcomes[0].values())
        if len(tests) == 1:
            return tests[0]
        lower, higher = sorted(test.pvalue for test in tests)
        return TestResult(lower, min(2 * lower, higher), "Simes")

    # Dubey and Müller's

    @cached_property
    def _terms(self) -> tuple[float, float]:
        if self.data.weights is not None:
            raise UndefinedError("Dubey and Müller's statistic takes no weights.")
        return statistic_terms(self.objects, self._codes, self._labels)

    @property
    def mean_statistic(self) -> float:
        return self._terms[0]

    @property
    def variance_statistic(self) -> float:
        return self._terms[1]

    @cached_property
    def statistic(self) -> float:
        return sum(self._terms)

    def _resampler(self, count: int) -> Resampler:
        return resampler(self.objects, self._codes, self.data.order)

    def _asymptotic_pvalue(self, count: int) -> float:
        return float(max(special.chdtrc(len(self._labels) - 1, self.statistic), SMALLEST_PVALUE))

    # The groups

    @property
    def groups(self) -> pd.Series:
        return self._groups.copy()

    @cached_property
    def _table(self) -> pd.DataFrame:
        return variance_table(self.data, self._codes, self._labels)

    @property
    def table(self) -> pd.DataFrame:
        return self._table.copy()

    @cached_property
    def means(self) -> Sample:
        return group_means(self.data, self._codes, self._labels)

    @cached_property
    def rsquared(self) -> float:
        shares = self.data.shares
        within = float(shares @ self.table["Fréchet variance"].to_numpy()[self._codes])
        return max(r_squared(within, float(shares @ squared_to_mean(self.objects, shares))), 0.0)

    def _describe(self, draft: Draft, alpha: float) -> None:
        if self.method is None:
            draft.facts["Covariance type"] = self.data.dependence.describe()
            draft.tables["Tests"] = self.parts
            draft.notes += self._outcomes[1]
        else:
            draft.facts["From the means"] = self.mean_statistic
            draft.facts["From the variances"] = self.variance_statistic
            draft.notes.append("This test takes the units to be independent, and equally precise.")
        draft.facts |= {"Groups": len(self._labels), "R-squared": self.rsquared}
        draft.tables["Groups"] = with_intervals(self.table, alpha)

    def plot(self, *, ax: AxesArg = None) -> Axes:
        """Draw the groups' means."""
        names = pd.Series(list(map(label_text, self._labels)), self._labels, name=self._labels.name)
        return self.means.plot(ax=ax, color_by=names)


def _group_codes(groups: pd.Series) -> tuple[Array, pd.Index]:
    codes, labels = pd.factorize(groups, sort=True)
    labels = labels.rename("group" if groups.name is None else groups.name)
    if labels.dtype.kind == "O":
        refuse_near_duplicates(labels, "groups")
    if len(labels) < 2:
        raise ValueError(f"All units are in one group, {first_few(labels)}; the test needs two.")
    if (small := np.bincount(codes) < 3).any():
        names = first_few(map(label_text, labels[small]))
        raise ValueError(f"Each group needs at least 3 units, and these have fewer: {names}.")
    return codes, labels


def _indicators(groups: pd.Series) -> Design:
    """The groups as one term of a design."""
    codes, labels = _group_codes(groups)
    name, others = str(labels.name), np.arange(1, len(labels))
    columns = [f"{name}[{code}]" for code in others]
    design = Design.of_numbers((codes[:, None] == others).astype(float), columns)
    variables = pd.DataFrame({name: groups.array})
    return replace(design, terms={name: others - 1}, variables=variables)
