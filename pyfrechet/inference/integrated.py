"""Tests of whole curves of coefficients, by their integrated square."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ..numerics.arrays import Array
from ..numerics.errors import UndefinedError
from .sandwich import Sandwich

SMALLEST_PVALUE = float(np.finfo(float).tiny)


class Test(NamedTuple):
    """``df_num`` and ``df_denom`` belong to the F reference; a permutation test has none."""

    statistic: float
    pvalue: float
    df_num: float = np.nan
    df_denom: float = np.nan


class IntegratedTests:
    """Tests on ``coefficients`` and ``residuals``, integrated over coordinates by ``weights``."""

    def __init__(
        self, sandwich: Sandwich, coefficients: Array, residuals: Array, weights: Array
    ) -> None:
        self._sandwich, self._coefficients = sandwich, coefficients
        self._residuals, self._weights = residuals, weights
        self._leading = _leading_scores(residuals * np.sqrt(weights))

    def test(self, contrasts: Array) -> Test:
        """Whether some orthonormal contrasts vanish at every coordinate.

        Their squared norm is a weighted sum of chi-squares. Its ratio to the estimated mean
        is referred to the F whose two parts have matching variances.
        """
        sandwich = self._sandwich
        expected = sum(sandwich.variances(c, self._residuals) for c in contrasts) @ self._weights
        if expected == 0:
            raise UndefinedError("The fit is exact, so there is no noise to test against.")
        reference = sandwich.reference(contrasts)
        statistic = np.sum((contrasts @ self._coefficients) ** 2 @ self._weights) / expected
        statistic *= reference.scale**2
        df_num = _effective_rank(np.hstack([sandwich.rows(c, self._leading) for c in contrasts]))
        df_denom = reference.df * max(1.0, df_num / len(contrasts))
        pvalue = max(special.fdtrc(df_num, df_denom, statistic), SMALLEST_PVALUE)
        return Test(float(statistic), float(pvalue), df_num, float(df_denom))


def _smaller_gram(rows: Array) -> Array:
    return rows @ rows.T if len(rows) < rows.shape[1] else rows.T @ rows


def _leading_scores(residuals: Array) -> Array:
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
