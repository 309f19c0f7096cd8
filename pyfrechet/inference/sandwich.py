"""Sandwich covariances of least squares, as rows whose cross-product is the covariance."""

from typing import NamedTuple

import numpy as np
from numba import njit

from ..numerics.arrays import Array
from ..numerics.errors import UndefinedError
from ..numerics.least_squares import LeastSquares

# Any nearer to 1, and the degrees of freedom are lost to rounding.
_LEVERAGE_ONE = 1 - 1e-6
# More would add bias and cost, and next to no precision.
_MAX_COSINES = 100


class Reference(NamedTuple):
    """An estimate over its standard error is referred to t(df) / scale."""

    df: float
    scale: float = 1.0


class SoleSupport(UndefinedError):
    """Leaving out one of the units or clusters at ``positions`` leaves a coefficient undefined."""

    def __init__(self, positions: Array) -> None:
        self.positions = positions


def cluster_sums(values: Array, codes: Array) -> Array:
    """The sum of the rows in each cluster; ``codes`` run from 0 with no gap."""
    from scipy import sparse

    n = len(codes)
    return sparse.csc_array((np.ones(n), codes, np.arange(n + 1))) @ values


def unit_slack(fit: LeastSquares) -> Array:
    """One minus each unit's leverage."""
    if (alone := fit.leverage > _LEVERAGE_ONE).any():
        raise SoleSupport(np.flatnonzero(alone))
    return 1 - fit.leverage


class Sandwich:
    """Independent units or clusters, with textbook t references."""

    def __init__(self, hat: Array, df: float, codes: Array | None = None) -> None:
        self.hat, self.df, self.codes = hat, df, codes

    def _combine(self, influence: Array) -> Array:
        return influence if self.codes is None else cluster_sums(influence, self.codes)

    def rows(self, contrast: Array, residuals: Array) -> Array:
        """Influence rows for one contrast of the coefficients in the basis."""
        return self._combine((contrast @ self.hat)[:, None] * residuals)

    def variances(self, contrast: Array, residuals: Array) -> Array:
        rows = self.rows(contrast, residuals)
        return np.einsum("ij,ij->j", rows, rows)

    def reference(self, contrasts: Array) -> Reference:
        """For the summed variance of one or several orthonormal contrasts."""
        return Reference(self.df)


class Jackknife(Sandwich):
    """Leaves out each unit (HC3) or cluster.

    Its reference matches the mean and the variance that the estimated variance has under
    errors of equal variance with correlation ``within`` a cluster. So a rare level or a
    dominant cluster gets few degrees of freedom.
    """

    def __init__(self, fit: LeastSquares, codes: Array | None = None, within: float = 0.0) -> None:
        self._fit, self._within = fit, within
        if codes is None:
            super().__init__(fit.hat / unit_slack(fit), len(fit.basis) - len(fit.hat))
            return
        size, count = len(fit.hat), codes.max() + 1
        own = np.stack([cluster_sums(row[:, None] * fit.basis, codes) for row in fit.hat], axis=1)
        if (alone := np.linalg.eigvalsh(own)[:, -1] > _LEVERAGE_ONE).any():
            raise SoleSupport(np.flatnonzero(alone))
        inverse = np.linalg.inv(np.eye(size) - own)
        hat = np.stack([(inverse[codes, j] * fit.hat.T).sum(axis=1) for j in range(size)])
        super().__init__(hat * np.sqrt(1 - 1 / count), count - 1, codes)

    def reference(self, contrasts: Array) -> Reference:
        fit, contrasts = self._fit, np.atleast_2d(contrasts)
        root = np.sqrt(fit.weights)
        loads, basis = contrasts @ self.hat / root, fit.basis * root[:, None]
        own = np.stack([self._combine(row[:, None] * loads.T) for row in loads], axis=1)
        shared = np.stack([self._combine(row[:, None] * basis) for row in loads], axis=1)
        rho, totals, sums = self._within, self._combine(loads.T), self._combine(basis)
        gram = (1 - rho) * np.eye(len(fit.hat)) + rho * sums.T @ sums
        # The estimate is a weighted sum of chi-squares. The weights are the eigenvalues of
        # blocks(own) + shared other' + other shared', which is never formed.
        own = (1 - rho) * own + rho * totals[:, :, None] * totals[:, None]
        other = shared @ gram / 2 - (1 - rho) * shared - rho * totals[:, :, None] * sums[:, None]
        square = np.sum(own**2) + 4 * np.sum(own * (shared @ other.transpose(0, 2, 1)))
        shared, other = (x.reshape(-1, len(gram)) for x in (shared, other))
        mixed = shared.T @ other
        square += 2 * np.sum(mixed * mixed.T + (shared.T @ shared) * (other.T @ other))
        trace = np.einsum("gjj->", own) + 2 * np.trace(mixed)
        return Reference(trace**2 / square, np.sqrt(trace / np.sum(contrasts @ gram * contrasts)))


def cluster_correlation(residuals: Array, weights: Array, codes: Array) -> float:
    """The correlation of two residuals of one cluster, kept within [0, 0.99]."""
    total, sizes = np.einsum("ij,ij->j", residuals, residuals) @ weights, np.bincount(codes)
    products = np.sum(cluster_sums(residuals, codes) ** 2 @ weights) - total
    most = total / len(codes) * (sizes @ (sizes - 1))
    return float(np.clip(products / (most or 1.0), 0, 0.99))


def cosine_terms(n: int) -> int:
    return min(max(2, int(0.4 * n ** (2 / 3))), _MAX_COSINES)


def autocorrelation(residuals: Array, weights: Array, order: Array) -> float:
    """The correlation of each residual with the next in time; 0 for an exact fit."""
    ordered = residuals[order]
    total = np.einsum("ij,ij->j", ordered, ordered) @ weights
    return float(np.einsum("ij,ij->j", ordered[1:], ordered[:-1]) @ weights / (total or 1.0))


class Cosines(Sandwich):
    """Serial dependence, by the equal-weighted cosine estimator. ``order`` is time order.

    Its reference matches the mean and the variance that the estimated variance has under
    AR(1) errors with the given ``persistence``.
    """

    def __init__(self, fit: LeastSquares, order: Array, persistence: float) -> None:
        n, terms = len(order), cosine_terms(len(order))
        self._fit, self._order, self._persistence = fit, order, np.clip(persistence, -0.97, 0.97)
        phases = np.outer(np.arange(1, terms + 1), (order.argsort() + 0.5) * (np.pi / n))
        self._waves = np.sqrt(2 / terms) * np.cos(phases)
        super().__init__(fit.hat / unit_slack(fit), terms)

    def rows(self, contrast: Array, residuals: Array) -> Array:
        return (self._waves * (contrast @ self.hat)) @ residuals

    def _covariance(self, loads: Array) -> Array:
        """Of some weighted sums of AR(1) errors."""
        shocks = _loads_on_shocks(loads[:, self._order], self._persistence)
        return shocks @ shocks.T

    def reference(self, contrasts: Array) -> Reference:
        fit, contrasts = self._fit, np.atleast_2d(contrasts)
        trace = square = 0.0
        for contrast in contrasts:
            loads = self._waves * (contrast @ self.hat)
            form = self._covariance(loads - (loads @ fit.basis) @ fit.hat)
            trace, square = trace + np.trace(form), square + np.sum(form**2)
        true = np.trace(self._covariance(contrasts @ fit.hat))
        return Reference(trace**2 / square, np.sqrt(trace / true))


@njit(cache=True, nogil=True)
def _loads_on_shocks(loads: Array, persistence: float) -> Array:
    """Rewrite sums of a stationary AR(1) series as sums of its independent shocks."""
    out = loads.copy()
    for row in out:
        for t in range(len(row) - 2, -1, -1):
            row[t] += persistence * row[t + 1]
        row[0] /= np.sqrt(1 - persistence**2)
    return out


class NeweyWest(Sandwich):
    """Serial dependence, by Bartlett weights up to ``lags``."""

    def __init__(self, fit: LeastSquares, order: Array, lags: int) -> None:
        self.order, self.window = order, lags + 1
        super().__init__(fit.hat, len(fit.basis) - len(fit.hat))

    def _combine(self, influence: Array) -> Array:
        # Sums over every window of a padded series have Bartlett's weights as cross-product.
        totals = np.pad(influence[self.order], ((self.window, self.window - 1), (0, 0))).cumsum(0)
        return (totals[self.window :] - totals[: -self.window]) / np.sqrt(self.window)


def independent_sandwich(kind: str, fit: LeastSquares) -> Sandwich:
    if kind == "HC3":
        return Jackknife(fit)
    n, df = len(fit.basis), len(fit.basis) - len(fit.hat)
    factor = 1 / unit_slack(fit) if kind == "HC2" else n / df if kind == "HC1" else 1.0
    return Sandwich(fit.hat * np.sqrt(factor), df)


def cr1_sandwich(fit: LeastSquares, codes: Array) -> Sandwich:
    n, count = len(codes), codes.max() + 1
    factor = count / (count - 1) * (n - 1) / (n - len(fit.hat))
    return Sandwich(fit.hat * np.sqrt(factor), count - 1, codes)
