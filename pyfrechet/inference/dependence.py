"""How units depend on each other, and what follows for covariances, folds and resamples."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..numerics.arrays import Array
from .resampling import bootstrap_counts

# More would add bias and cost, and next to no precision.
_MAX_COSINES = 100


def group_sums(values: Array, codes: Array, loads: Array | None = None) -> Array:
    """The sum of the rows in each group, each times its load. ``codes`` count from 0."""
    from scipy import sparse

    n = len(codes)
    members = sparse.csc_array((np.ones(n) if loads is None else loads, codes, np.arange(n + 1)))
    return (members @ values.reshape(n, -1)).reshape(-1, *values.shape[1:])


class Dependence(ABC):
    """Splits a sum over the units into *pieces* that are nearly independent.

    Attributes
    ----------
    cov_type : str
    n_pieces : int
    """

    cov_type: str

    @property
    @abstractmethod
    def n_pieces(self) -> int: ...

    @abstractmethod
    def pieces(self, values: Array) -> Array:
        """One row for each piece, from one for each unit. The two have the same sum."""

    @abstractmethod
    def combine(self, residuals: Array, loads: Array) -> Array:
        """Rows whose cross-product is the covariance of ``loads @ errors``."""

    @abstractmethod
    def folds(self, count: int, order: Array, seed: int) -> Array:
        """Each unit's fold, of at most ``count``. ``order`` is the units' canonical order."""

    @abstractmethod
    def replicates(self, order: Array, generator: np.random.Generator, count: int) -> Array:
        """The units' bootstrap weights, one row for each of ``count`` resamples."""

    @abstractmethod
    def take(self, positions: Array) -> Dependence:
        """The dependence among some of the units."""

    def df(self, loads: Array) -> float:
        """Satterthwaite's, for the variance of ``loads @ errors``: n - 1 for a mean of n."""
        shares = self.pieces(loads**2)
        return max(shares.sum() ** 2 / (shares @ shares) - 1, 1.0)

    def correlation(self, residuals: Array, weights: Array) -> float:
        """That of two residuals that depend on each other, over coordinates with ``weights``."""
        return 0.0

    def describe(self) -> str:
        return self.cov_type


@dataclass(frozen=True, eq=False)
class Independent(Dependence):
    """Each of n units is a piece."""

    n: int
    cov_type: str = "HC3"

    @property
    def n_pieces(self) -> int:
        return self.n

    def pieces(self, values: Array) -> Array:
        return values

    def combine(self, residuals: Array, loads: Array) -> Array:
        return loads[:, None] * residuals

    def folds(self, count: int, order: Array, seed: int) -> Array:
        return _dealt(self.n, count, seed)[order.argsort()]

    def replicates(self, order: Array, generator: np.random.Generator, count: int) -> Array:
        return bootstrap_counts(generator, count, self.n).take(order.argsort(), axis=1)

    def take(self, positions: Array) -> Independent:
        return Independent(len(positions), self.cov_type)


@dataclass(frozen=True, eq=False)
class Clustered(Dependence):
    """Each cluster is a piece. ``codes`` are the units' positions among the ``labels``."""

    codes: Array
    labels: Array
    cov_type: str = "cluster"

    @property
    def n_pieces(self) -> int:
        return len(self.labels)

    def pieces(self, values: Array) -> Array:
        return group_sums(values, self.codes)

    def combine(self, residuals: Array, loads: Array) -> Array:
        return group_sums(residuals, self.codes, loads)

    def folds(self, count: int, order: Array, seed: int) -> Array:
        return _dealt(self.n_pieces, count, seed)[self.codes]

    def replicates(self, order: Array, generator: np.random.Generator, count: int) -> Array:
        return bootstrap_counts(generator, count, self.n_pieces).take(self.codes, axis=1)

    def take(self, positions: Array) -> Clustered:
        present, codes = np.unique(self.codes[positions], return_inverse=True)
        return Clustered(codes, self.labels[present], self.cov_type)

    def correlation(self, residuals: Array, weights: Array) -> float:
        total, sizes = (
            np.einsum("ij,ij->j", residuals, residuals) @ weights,
            np.bincount(self.codes),
        )
        products = np.sum(self.pieces(residuals) ** 2 @ weights) - total
        most = total / len(self.codes) * (sizes @ (sizes - 1))
        return float(np.clip(products / (most or 1.0), 0, 0.99))

    def describe(self) -> str:
        return f"{self.cov_type}, {self.n_pieces} groups"


@dataclass(frozen=True, eq=False)
class Serial(Dependence):
    """Units in time; ``order`` lists them from the first to the last.

    The slowest cosines of a stationary series are nearly independent, and each has the
    variance of its mean (Lazarus, Lewis, Stock and Watson, 2018). With ``lags``, the
    covariance is Newey and West's instead.
    """

    order: Array
    lags: int | None = None
    cov_type: str = "HAC"

    @property
    def n_cosines(self) -> int:
        return min(max(2, int(0.4 * len(self.order) ** (2 / 3))), _MAX_COSINES)

    @property
    def n_pieces(self) -> int:
        return self.n_cosines + 1

    @cached_property
    def cosines(self) -> Array:
        """One row for each cosine, one column for each unit."""
        return self._cosines_at((self.order.argsort() + 0.5) / len(self.order))

    def _cosines_at(self, times: Array) -> Array:
        phases = np.outer(np.arange(1, self.n_cosines + 1), np.pi * times)
        return np.sqrt(2 / self.n_cosines) * np.cos(phases)

    @cached_property
    def _shares(self) -> Array:
        """Each unit's share in each piece: smooth stretches of time, made of the same cosines."""
        middles = self._cosines_at((np.arange(self.n_pieces) + 0.5) / self.n_pieces)
        return (1 + self.n_cosines * middles.T @ self.cosines) / self.n_pieces

    def pieces(self, values: Array) -> Array:
        return np.tensordot(self._shares, values, 1)

    def combine(self, residuals: Array, loads: Array) -> Array:
        if self.lags is None:
            return (self.cosines * loads) @ residuals
        # Sums over every window of a padded series have Bartlett's weights as cross-product.
        window, series = self.lags + 1, (loads[:, None] * residuals)[self.order]
        totals = np.pad(series, ((window, window - 1), (0, 0))).cumsum(axis=0)
        return (totals[window:] - totals[:-window]) / np.sqrt(window)

    def folds(self, count: int, order: Array, seed: int) -> Array:
        n = len(self.order)
        return self.order.argsort() * min(count, n) // n

    def replicates(self, order: Array, generator: np.random.Generator, count: int) -> Array:
        return bootstrap_counts(generator, count, self.n_pieces) @ self._shares

    def take(self, positions: Array) -> Serial:
        return Serial(self.order.argsort()[positions].argsort(), self.lags)

    def correlation(self, residuals: Array, weights: Array) -> float:
        ordered = residuals[self.order]
        total = np.einsum("ij,ij->j", ordered, ordered) @ weights
        return float(np.einsum("ij,ij->j", ordered[1:], ordered[:-1]) @ weights / (total or 1.0))

    def describe(self) -> str:
        return f"HAC, {self.n_cosines} cosines" if self.lags is None else f"HAC, {self.lags} lags"


def _dealt(n_pieces: int, n_folds: int, seed: int) -> Array:
    """Each piece's fold, at random, in folds of equal size."""
    return np.random.default_rng(seed).permutation(n_pieces) % n_folds
