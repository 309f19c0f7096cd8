"""What the analysis of variance and the change-point test share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property, partial
from typing import Any

import numpy as np

from ...inference.resampling import check_resamples, fixed_seed, resample, resampling_pvalue
from ...inference.tests import TestResult
from ...numerics.arrays import Array, Seed
from ...numerics.checks import check_choice
from ...numerics.errors import UndefinedError
from ...objects.sample import Sample
from ...report.summary import Summarized
from ...spaces.base import Space
from ..data.model_data import ModelData

METHODS = ("permutation", "bootstrap", "asymptotic")
# Squared distances whose spread is below this share of their mean are equal up to rounding.
EQUAL = 1e-9


def standardised_rows(objects: Sample) -> tuple[Array, float]:
    """Centred rows with the objects' distances over the root of their variance; that variance."""
    coords = objects.coords
    rows = coords - coords[0]
    rows -= rows.mean(axis=0)
    rows *= np.sqrt(objects.coord_weights)
    largest = max(rows.max(), -rows.min())
    if largest <= 1e-14 * np.abs(coords[0] * np.sqrt(objects.coord_weights)).max():
        raise identical_objects()
    rows /= largest
    variance = np.einsum("ij,ij->", rows, rows) / len(rows)
    rows /= np.sqrt(variance)
    return np.ascontiguousarray(rows), float(variance * largest**2)


def narrowed(rows: Array) -> Array:
    """Rows with the same distances and no more columns than rows, for resampling."""
    if len(rows) >= rows.shape[1]:
        return rows
    return np.asarray(np.linalg.qr(rows.T, mode="r")).T.copy()


def identical_objects() -> UndefinedError:
    return UndefinedError("The objects are all identical, so there is nothing to test.")


def squared_to_means(space: Space, points: Array, weights: Array) -> Array:
    """From the mean under each row of ``weights`` to every point."""
    means = space.mean(points, weights / weights.sum(axis=1, keepdims=True))
    return space.pairwise(means, points) ** 2


def pooled_squared(objects: Sample) -> Array:
    """Each object's squared distance to the mean of all, in a curved space."""
    space, points = objects.space, objects.points
    if (points == points[0]).all():
        raise identical_objects()
    return squared_to_means(space, points, np.ones((1, len(points))))[0]


class HomogeneityResults(Summarized, ABC):
    """A statistic, and its p-value by permutation, by the bootstrap or from its limit."""

    statistic: float

    def __init__(
        self, data: ModelData, method: str, n_resamples: int, rng: Seed, n_jobs: int | None
    ) -> None:
        check_choice("method", method, METHODS)
        check_resamples(n_resamples)
        self.data, self.objects, self.nobs = data, data.endog, len(data)
        self.method, self.n_resamples = method, n_resamples
        self._seed, self._n_jobs = fixed_seed(rng), n_jobs

    @cached_property
    def test(self) -> TestResult:
        """By the ``method`` that was asked for. It is computed on first use."""
        count = None if self.method == "asymptotic" else self.n_resamples
        return TestResult(
            self.statistic, self.pvalue_by(self.method), self.method, n_resamples=count
        )

    @property
    def pvalue(self) -> float:
        return self.test.pvalue

    def pvalue_by(self, method: str, *, n_resamples: int | None = None) -> float:
        """The p-value by ``"permutation"``, ``"bootstrap"`` or ``"asymptotic"``."""
        check_choice("method", method, METHODS)
        count = self.n_resamples if n_resamples is None else n_resamples
        if method == "asymptotic":
            return self._asymptotic_pvalue(count)
        return self._simulated_pvalue(partial(self._resampled(), method == "bootstrap"), count)

    def _simulated_pvalue(self, statistic: Any, count: int) -> float:
        batch = min(250, max(16, 2**20 // self.nobs)) if self.objects.space.flat else 25
        simulated = resample(statistic, count, self._seed, self._n_jobs, batch)
        return float(resampling_pvalue(self.statistic, simulated))

    @abstractmethod
    def _resampled(self) -> Any:
        """A function of (bootstrap, generator, count) that gives ``count`` statistics."""

    @abstractmethod
    def _asymptotic_pvalue(self, count: int) -> float: ...

    def _facts(self) -> dict[str, Any]:
        resamples = "" if self.method == "asymptotic" else f", {self.n_resamples} resamples"
        return {
            "Objects": self.objects.name or self.objects.noun,
            "Metric": self.objects.space.metric,
            "Units": self.nobs,
            "Statistic": self.statistic,
            "p-value": self.pvalue,
            "Method": self.method + resamples,
        }

    def _notes(self) -> list[str]:
        notes = list(self.data.notes)
        if self.method == "asymptotic":
            notes.append("The asymptotic test rejects true nulls too often in small samples.")
        elif self.pvalue == 1 / (1 + self.n_resamples):
            notes.append("No resample reached the statistic: the p-value is the least possible.")
        return notes

    def __repr__(self) -> str:
        name = type(self).__name__
        return f"<{name}: statistic {self.statistic:.4g}, {self.method} p-value {self.pvalue:.4g}>"
