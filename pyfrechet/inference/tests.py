"""The result of a test, and the test of whole curves by their integrated square."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from ..numerics.arrays import Array
from ..numerics.errors import UndefinedError
from .estimate import SMALLEST_PVALUE, Reference

NO_NOISE = "The fit is exact, so there is no noise to test against."


@dataclass(frozen=True)
class TestResult(Sequence[float]):
    """The outcome of any test. It unpacks into its statistic and its p-value.

    Attributes
    ----------
    statistic, pvalue : float
    method : str
        Where the p-value comes from.
    df_num, df_denom : float or None
        Of an F reference.
    df_constraint : int or None
        The number of constraints tested.
    n_resamples : int or None
    df_diff : int or None
        Of two nested models. Their comparison unpacks into this too.
    """

    __test__ = False  # not for pytest to collect

    statistic: float
    pvalue: float
    method: str
    df_num: float | None = None
    df_denom: float | None = None
    df_constraint: int | None = None
    n_resamples: int | None = None
    df_diff: int | None = None

    @property
    def fvalue(self) -> float:
        """The statistic, under statsmodels' name."""
        return self.statistic

    def __len__(self) -> int:
        return 2 if self.df_diff is None else 3

    def __getitem__(self, position: Any) -> Any:
        return (self.statistic, self.pvalue, self.df_diff)[: len(self)][position]


def integrated_test(
    squared_norm: float, expected: float, rows: Array, reference: Reference, n_constraints: int
) -> TestResult:
    """Whether some estimates vanish, from their ``squared_norm`` and its ``expected`` value if so.

    The norm is a weighted sum of chi-squares, whose weights the influence ``rows`` estimate.
    The ratio is referred to the F whose two parts have matching variances (Box, 1954).
    """
    if expected == 0:
        raise UndefinedError(NO_NOISE)
    statistic, df_num = squared_norm / expected * reference.scale**2, _effective_rank(rows)
    df_denom = reference.df * max(1.0, df_num / n_constraints)
    pvalue = max(special.fdtrc(df_num, df_denom, statistic), SMALLEST_PVALUE)
    return TestResult(float(statistic), float(pvalue), "F", df_num, float(df_denom), n_constraints)


def _smaller_gram(rows: Array) -> Array:
    return rows @ rows.T if len(rows) < rows.shape[1] else rows.T @ rows


def leading_scores(residuals: Array) -> Array:
    """The residuals' principal components, without those that hold the last 0.5% of variance."""
    values, vectors = np.linalg.eigh(_smaller_gram(residuals))
    keep = np.cumsum(values) >= 0.005 * values.sum()
    if len(residuals) < residuals.shape[1]:
        return vectors[:, keep] * np.sqrt(np.maximum(values[keep], 0))
    return residuals @ vectors[:, keep]


def _effective_rank(rows: Array) -> float:
    """(tr S)² / tr S² of the rows' covariance, without each row's product with itself, which
    would bias it. The rows are overwritten.
    """
    rows /= max(rows.max(), -rows.min(), np.finfo(float).tiny)
    norms = np.einsum("ij,ij->i", rows, rows)
    own = norms @ norms
    between = np.sum(_smaller_gram(rows) ** 2) - own
    if between <= 1e-9 * own:
        return 1.0
    return float(np.clip((norms.sum() ** 2 - own) / between, 1, rows.shape[1]))
