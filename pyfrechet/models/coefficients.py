"""The tables and tests of any fit that is linear in a design."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from ..inference.bands import standard_errors
from ..inference.estimate import Estimate, Reference
from ..inference.tests import NO_NOISE, TestResult
from ..numerics.arrays import Array
from ..numerics.checks import check_fraction
from ..numerics.errors import UndefinedError
from ..numerics.least_squares import LeastSquares
from ..report.draft import Draft
from ..report.frames import stacked_index
from ..report.summary import Summarized, Summary, or_undefined
from . import hypotheses
from .base import RegressionResults
from .data.model_data import ModelData
from .hypotheses import Constraints, Hypothesis, without_term

Labelled: TypeAlias = pd.DataFrame | pd.Series


class Coefficients(ABC):
    """Curves of coefficients in the orthonormal basis of a design, with their errors.

    A contrast is a row of weights for these curves.
    """

    def __init__(self, data: ModelData, fit: LeastSquares) -> None:
        self.data, self.fit = data, fit
        self.names = ["Intercept", *data.design.columns]

    @property
    @abstractmethod
    def values(self) -> Array:
        """One row for each column of the basis, one column for each coordinate."""

    @abstractmethod
    def rows(self, contrast: Array) -> Array:
        """The influence rows of ``contrast @ values``."""

    @abstractmethod
    def reference(self, contrast: Array) -> Reference: ...

    @abstractmethod
    def _test(self, hypothesis: Hypothesis) -> TestResult: ...

    def test(self, hypothesis: Hypothesis) -> TestResult:
        return replace(self._test(hypothesis), df_constraint=len(hypothesis.tested))

    def test_terms(self) -> pd.DataFrame:
        """A term that is undefined has no numbers; ``attrs["notes"]`` says why."""
        design, tests, notes = self.data.design, [], list[str]()
        for term, columns in design.terms.items():
            test = or_undefined(notes, partial(self.test, without_term(term, design, self.fit)))
            tests.append({"df_constraint": len(columns)} if isinstance(test, str) else asdict(test))
        if notes and len(notes) == len(tests):
            raise UndefinedError(notes[0])
        names = ["statistic", "pvalue", "df_num", "df_denom", "df_constraint"]
        table = pd.DataFrame(tests, pd.Index(design.terms, name="term"), names)
        table.attrs["notes"] = notes
        return table.dropna(axis="columns", how="all") if tests else table

    def estimate(self, contrast: Array, features: Array | None = None) -> Estimate:
        """Of a contrast's curve, or of some weighted sums of it, one a column of ``features``."""
        whole = Estimate(contrast @ self.values, self.rows(contrast), self.reference(contrast))
        return whole if features is None else whole.map(whole.value @ features, features.T)


@dataclass(frozen=True, eq=False, repr=False)
class ContrastResults(Summarized):
    """Some contrasts of the coefficients, with a t test of each at every coordinate.

    ``effect``, ``sd``, ``tvalue`` and ``pvalue`` have one row a contrast, and are shaped as
    ``params`` is.
    """

    _coefficients: Coefficients
    _contrasts: Array
    _targets: Array
    _label: Callable[[Array], Labelled]

    @cached_property
    def _effect(self) -> Array:
        return self._contrasts @ self._coefficients.values

    @cached_property
    def _sd(self) -> Array:
        return np.array([standard_errors(self._coefficients.rows(c)) for c in self._contrasts])

    @cached_property
    def _references(self) -> list[Reference]:
        return list(map(self._coefficients.reference, self._contrasts))

    def _tvalues(self) -> Array:
        if not self._sd.any():
            raise UndefinedError(NO_NOISE)
        return (self._effect - self._targets[:, None]) / np.where(self._sd > 0, self._sd, np.nan)

    @property
    def effect(self) -> Labelled:
        return self._label(self._effect)

    @property
    def sd(self) -> Labelled:
        return self._label(self._sd)

    @property
    def tvalue(self) -> Labelled:
        return self._label(self._tvalues())

    @property
    def pvalue(self) -> Labelled:
        rows = zip(self._references, self._tvalues())
        return self._label(np.array([reference.pvalues(t) for reference, t in rows]))

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Pointwise intervals, ``lower`` and ``upper``, by contrast and coordinate."""
        check_fraction("alpha", alpha)
        df, scale = np.transpose(self._references)[..., None]
        effect, margin = self.effect, -special.stdtrit(df, alpha / 2) / scale * self._sd
        index = effect.index
        if effect.ndim == 2:
            index = stacked_index(index, effect.columns, "column")
        edges = {"lower": self._effect - margin, "upper": self._effect + margin}
        return pd.DataFrame({name: x.ravel() for name, x in edges.items()}, index)

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """``coef``, ``se``, ``t`` and ``pvalue``, beside ``conf_int``."""
        edges = self.conf_int(alpha)
        columns = {"coef": self.effect, "se": self.sd, "t": self.tvalue, "pvalue": self.pvalue}
        table = {name: x.to_numpy().ravel() for name, x in columns.items()}
        return pd.DataFrame(table, edges.index).assign(**edges)

    def summary(self, alpha: float = 0.05) -> Summary:
        """The same as a summary."""
        data, caption = self._coefficients.data, f"With {100 * (1 - alpha):g}% intervals"
        facts = {"Units": len(data), "Covariance type": data.dependence.describe()}
        return Summary("Tests of constraints", facts, {caption: self.summary_frame(alpha)})


@dataclass(frozen=True)
class _Labeller:
    names: list[str]
    shape: Callable[[pd.DataFrame], Labelled]

    def __call__(self, values: Array) -> Labelled:
        return self.shape(pd.DataFrame(values, self.names, copy=True))


class CoefficientResults(RegressionResults):
    """A fitted regression that has coefficients for each column of a design."""

    @property
    @abstractmethod
    def coefficients(self) -> Coefficients: ...

    @abstractmethod
    def _shaped(self, table: pd.DataFrame) -> Labelled:
        """A table by design column and coordinate, in the form that users get."""

    def features(self) -> dict[str, Array]:
        """The few weighted sums of a coefficient's coordinates that tables show."""
        return self.coefficients.data.endog.features()

    @property
    def df_model(self) -> int:
        return len(self.coefficients.names) - 1

    @property
    def df_resid(self) -> int:
        return self.nobs - self.df_model - 1

    def _contrasts(self, weights: Array, targets: Array, names: list[str]) -> ContrastResults:
        contrasts = weights @ self.coefficients.fit.to_columns
        label = _Labeller(names, self._shaped)
        return ContrastResults(self.coefficients, contrasts, targets, label)

    @cached_property
    def _columns(self) -> ContrastResults:
        names = self.coefficients.names
        return self._contrasts(np.eye(len(names)), np.zeros(len(names)), names)

    @property
    def params(self) -> Labelled:
        """The coefficients, by design column."""
        return self._columns.effect

    @property
    def bse(self) -> Labelled:
        """The standard errors of ``params``."""
        return self._columns.sd

    @property
    def tvalues(self) -> Labelled:
        """Missing at a coordinate with no noise, such as an atom that all units share."""
        return self._columns.tvalue

    @property
    def pvalues(self) -> Labelled:
        return self._columns.pvalue

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Pointwise intervals around ``params``, by design column and coordinate."""
        return self._columns.conf_int(alpha)

    def t_test(self, r_matrix: Constraints) -> ContrastResults:
        """Test each constraint by itself, at every coordinate.

        Constraints are statsmodels': text such as ``"rain = 2 * wind, heat = 0"``, a matrix R
        with one column for each design column, or a pair (R, q) for R b = q.
        """
        weights, targets = hypotheses.read_constraints(r_matrix, self.coefficients.names)
        return self._contrasts(weights, targets, [f"c{k}" for k in range(len(weights))])

    def f_test(self, r_matrix: Constraints) -> TestResult:
        """Test that all the constraints, given as for ``t_test``, hold at all coordinates."""
        weights, targets = hypotheses.read_constraints(r_matrix, self.coefficients.names)
        contrasts = weights @ self.coefficients.fit.to_columns
        return self.coefficients.test(hypotheses.constrained(contrasts, targets))

    def wald_test(self, r_matrix: Constraints, *, scalar: bool = True) -> TestResult:
        """The same as ``f_test``. Its numbers are scalars whatever ``scalar`` says."""
        return self.f_test(r_matrix)

    @cached_property
    def _global_test(self) -> TestResult:
        if not self.df_model:
            raise UndefinedError("The model has no covariate to test.")
        axes = np.eye(self.df_model + 1)
        return self.coefficients.test(Hypothesis(axes[:1], axes[1:]))

    @property
    def fvalue(self) -> float:
        return self._global_test.statistic

    @property
    def f_pvalue(self) -> float:
        """The p-value of the hypothesis that no term has an effect."""
        return self._global_test.pvalue

    @cached_property
    def _term_tests(self) -> pd.DataFrame:
        return self.coefficients.test_terms()

    def wald_test_terms(self) -> pd.DataFrame:
        """A test of each whole term, beside all the terms that do not contain it.

        The row of a term whose error is undefined is missing; the summary says why.
        """
        return self._term_tests.copy()

    def _describe_tests(self, draft: Draft) -> None:
        draft.fact("F-statistic", lambda: self.fvalue)
        draft.fact("Prob (F-statistic)", lambda: self.f_pvalue)
        draft.table("Tests by term", self.wald_test_terms)
        if "Tests by term" in draft.tables:
            draft.notes += self._term_tests.attrs["notes"]
