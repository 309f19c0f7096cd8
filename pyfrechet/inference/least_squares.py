"""The sandwich covariance of least squares, with its corrections for small samples."""

from typing import Protocol

import numpy as np

from ..numerics.arrays import Array
from ..numerics.compiled import compiled
from ..numerics.errors import UndefinedError
from .dependence import Clustered, Dependence, Independent, Serial, group_sums
from .estimate import Reference

# Any nearer to 1, and the degrees of freedom are lost to rounding.
_LEVERAGE_ONE = 1 - 1e-6
# Nearer to 1, a series is all but a random walk, which has no variance to match.
_MAX_PERSISTENCE = 0.97


class Projection(Protocol):
    """``hat @ y`` are coefficients, and ``basis @ hat @ y`` the fit.

    The working model gives each unit's error a variance of one over its weight.
    """

    basis: Array
    hat: Array
    weights: Array

    @property
    def leverage(self) -> Array: ...


class SoleSupport(UndefinedError):
    """Without one of the units or clusters at ``positions``, an estimate is undefined."""

    def __init__(self, positions: Array, noun: str = "unit") -> None:
        self.positions, self.noun = positions, noun


def unit_slack(fit: Projection) -> Array:
    """One minus each unit's leverage."""
    if (alone := fit.leverage > _LEVERAGE_ONE).any():
        raise SoleSupport(np.flatnonzero(alone))
    return 1 - fit.leverage


class Sandwich:
    """Influence rows for contrasts of the coefficients, with a textbook t reference.

    ``hat`` is the fit's, enlarged to make up for residuals being smaller than errors.
    """

    def __init__(self, hat: Array, dependence: Dependence, df: float) -> None:
        self.hat, self.dependence, self.df = hat, dependence, df

    def choose(self, contrasts: Array) -> "Sandwich":
        """The one to use for some contrasts together, so that their rows correspond."""
        return self

    def rows(self, contrast: Array, residuals: Array) -> Array:
        """Their cross-product is the covariance of the contrast, across the coordinates."""
        return self.dependence.combine(residuals, contrast @ self.hat)

    def reference(self, contrasts: Array) -> Reference:
        """For the summed variance of one or several orthonormal contrasts."""
        return Reference(self.df)


class PieceSandwich(Sandwich):
    """For independent units or clusters, with the reference of Bell and McCaffrey (2002).

    The reference matches the mean and the variance that the estimated variance has in a
    working model, with correlation ``within`` a cluster (Imbens and Kolesár, 2016). So a rare
    level or a dominant cluster gets few degrees of freedom.
    """

    def __init__(self, hat: Array, dependence: Dependence, fit: Projection, within: float) -> None:
        super().__init__(hat, dependence, dependence.n_pieces - 1)
        self._fit, self._within = fit, within

    def reference(self, contrasts: Array) -> Reference:
        """Satterthwaite's: with C the covariance of the influence rows, df = (tr C)² / tr C².

        Scaled to unit variance, the errors have the correlation R, and the residuals
        (I - BH) R (I - BH)'. So C = blocks(own) + shared other' + other shared', in which the
        last two are of low rank. C itself is never formed.
        """
        fit, pieces, rho = self._fit, self.dependence.pieces, self._within
        contrasts, root = np.atleast_2d(contrasts), np.sqrt(fit.weights)[:, None]
        loads, basis, hat = (contrasts @ self.hat).T / root, fit.basis * root, fit.hat.T / root

        def by_piece(columns: Array) -> Array:
            return np.stack([pieces(load[:, None] * columns) for load in loads.T], axis=1)

        def correlated(columns: Array) -> Array:
            """Each piece's loads, times R, times the columns."""
            if not rho:
                return by_piece(columns)
            totals = pieces(loads)[:, :, None] * pieces(columns)[:, None]
            return (1 - rho) * by_piece(columns) + rho * totals

        covariance = (1 - rho) * hat.T @ hat + rho * pieces(hat).T @ pieces(hat)
        own, shared = correlated(loads), by_piece(basis)
        other = shared @ covariance / 2 - correlated(hat)
        square = np.sum(own**2) + 4 * np.sum(own * (shared @ other.mT))
        shared, other = (x.reshape(-1, len(covariance)) for x in (shared, other))
        mixed = shared.T @ other
        square += 2 * np.sum(mixed * mixed.T + (shared.T @ shared) * (other.T @ other))
        trace = np.einsum("gjj->", own) + 2 * np.trace(mixed)
        true = np.sum(contrasts @ covariance * contrasts)
        return Reference(trace**2 / square, np.sqrt(trace / true))


class CosineSandwich(Sandwich):
    """For units in time. Its reference matches AR(1) errors of the given ``persistence``."""

    dependence: Serial

    def __init__(self, dependence: Serial, fit: Projection, persistence: float) -> None:
        super().__init__(fit.hat / unit_slack(fit), dependence, dependence.n_cosines)
        self._fit = fit
        self._persistence = np.clip(persistence, -_MAX_PERSISTENCE, _MAX_PERSISTENCE)

    def _covariance(self, loads: Array) -> Array:
        """Of some weighted sums of AR(1) errors."""
        shocks = _loads_on_shocks(loads[:, self.dependence.order], self._persistence)
        return shocks @ shocks.T

    def reference(self, contrasts: Array) -> Reference:
        fit, contrasts = self._fit, np.atleast_2d(contrasts)
        trace = square = 0.0
        for contrast in contrasts:
            loads = self.dependence.cosines * (contrast @ self.hat)
            form = self._covariance(loads - (loads @ fit.basis) @ fit.hat)
            trace, square = trace + np.trace(form), square + np.sum(form**2)
        true = np.trace(self._covariance(contrasts @ fit.hat))
        return Reference(trace**2 / square, np.sqrt(trace / true))


@compiled()
def _loads_on_shocks(loads: Array, persistence: float) -> Array:
    """Rewrite sums of a stationary AR(1) series as sums of its independent shocks."""
    out = loads.copy()
    for row in out:
        for t in range(len(row) - 2, -1, -1):
            row[t] += persistence * row[t + 1]
        row[0] /= np.sqrt(1 - persistence**2)
    return out


def _without_each_cluster(fit: Projection, clusters: Clustered) -> Array:
    """The hat whose sums over a cluster are the change from leaving that cluster out."""
    size, codes = len(fit.hat), clusters.codes
    own = np.stack([group_sums(fit.basis, codes, row) for row in fit.hat], axis=1)
    if (alone := np.linalg.eigvalsh(own)[:, -1] > _LEVERAGE_ONE).any():
        raise SoleSupport(np.flatnonzero(alone), "cluster")
    inverse = np.linalg.inv(np.eye(size) - own)
    return np.stack([(inverse[codes, j] * fit.hat.T).sum(axis=1) for j in range(size)])


def sandwich(fit: Projection, dependence: Dependence, correlation: float) -> Sandwich:
    """The one that ``dependence.cov_type`` names. ``correlation`` is the working model's."""
    (k, n), count, kind = fit.hat.shape, dependence.n_pieces, dependence.cov_type
    if n == k:
        raise UndefinedError("There are as many coefficients as units, so none has an error.")
    match dependence:
        case Independent() if kind in ("HC3", "sandwich"):
            return PieceSandwich(fit.hat / unit_slack(fit), dependence, fit, 0.0)
        case Independent():
            factor = 1 / unit_slack(fit) if kind == "HC2" else n / (n - k) if kind == "HC1" else 1
            return Sandwich(fit.hat * np.sqrt(factor), dependence, n - k)
        case Clustered() if kind == "CR1":
            factor = count / (count - 1) * (n - 1) / (n - k)
            return Sandwich(fit.hat * np.sqrt(factor), dependence, count - 1)
        case Clustered():
            hat = _without_each_cluster(fit, dependence) * np.sqrt(1 - 1 / count)
            return PieceSandwich(hat, dependence, fit, correlation)
        case Serial(lags=None):
            return CosineSandwich(dependence, fit, correlation)
        case Serial():
            return Sandwich(fit.hat, dependence, n - k)
    return Sandwich(fit.hat, dependence, dependence.df(fit.weights))
