"""The sandwich covariance of least squares for independent units and for clusters."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple, Protocol

import numpy as np

from ..numerics.arrays import Array
from ..numerics.errors import UndefinedError
from .dependence import Dependence
from .estimate import Reference

# Any nearer to 1, and the degrees of freedom are lost to rounding.
_LEVERAGE_ONE = 1 - 1e-6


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


class Blind(NamedTuple):
    """Contrasts, as unit rows, that one of the units or groups ``owners`` alone determines."""

    directions: Array
    owners: Array
    noun: str = "unit"

    def involved(self, contrasts: Array) -> Array:
        """The owners without which some of the contrasts are undefined."""
        if not len(self.owners):
            return self.owners
        contrasts = np.atleast_2d(contrasts)
        shares = np.abs(self.directions @ contrasts.T) / np.linalg.norm(contrasts, axis=1)
        return np.unique(self.owners[(shares > 1e-6).any(axis=1)])


def without_each_unit(fit: Projection, power: float = 1.0) -> tuple[Array, Blind]:
    """The hat that gives the change from leaving out each unit; with ``power`` ½, HC2's."""
    alone = fit.leverage > _LEVERAGE_ONE
    directions = fit.hat.T[alone] / np.linalg.norm(fit.hat.T[alone], axis=1, keepdims=True)
    slack = np.where(alone, np.inf, 1 - fit.leverage)
    return fit.hat / slack**power, Blind(directions, np.flatnonzero(alone))


def without_each_group(fit: Projection, codes: Array, noun: str) -> tuple[Array, Blind]:
    """The hat whose sums over a group are the change from leaving that group out.

    What the group alone determines, such as its own fixed effect, is left unchanged: the
    generalised inverse of MacKinnon, Nielsen and Webb (2023).
    """
    roots = np.sqrt(np.linalg.norm(fit.hat, axis=0) / np.linalg.norm(fit.basis, axis=1))
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
    hat, directions, owners = np.empty(fit.basis.shape), [], []
    for size in np.unique(sizes):
        groups = np.flatnonzero(sizes == size)
        members = order[(sizes.cumsum() - sizes)[groups, None] + np.arange(size)]
        scaled = fit.basis[members] * roots[members, None]
        _, singular, axes = np.linalg.svd(scaled, full_matrices=False)
        alone = singular**2 > _LEVERAGE_ONE
        gains = 1 / np.where(alone, np.inf, 1 - singular**2) - 1
        own = fit.hat.T[members]
        hat[members] = own + (own @ axes.mT * gains[:, None]) @ axes
        directions.append(axes[alone])
        owners.append(groups[np.nonzero(alone)[0]])
    return hat.T, Blind(np.vstack(directions), np.concatenate(owners), noun)


class Sandwich:
    """Influence rows for contrasts of the coefficients, with a textbook t reference.

    ``hat`` is the fit's, enlarged to make up for residuals being smaller than errors.
    ``balance``, if there is one, mixes the contrasts of a joint test before they are summed.
    """

    balance: Array | None = None

    def __init__(
        self, hat: Array, dependence: Dependence, df: float, blind: Blind | None = None
    ) -> None:
        self.hat, self.dependence, self.df, self.blind = hat, dependence, df, blind

    def defines(self, contrasts: Array) -> bool:
        """Whether the residuals say anything of these contrasts' errors."""
        return self.blind is None or not len(self.blind.involved(contrasts))

    def choose(self, contrasts: Array) -> Sandwich:
        """The one to use for some contrasts together, so that their rows correspond."""
        self._check_defines(contrasts)
        return self

    def _check_defines(self, contrasts: Array) -> None:
        if self.blind is not None and len(owners := self.blind.involved(contrasts)):
            raise SoleSupport(owners, self.blind.noun)

    def rows(self, contrast: Array, residuals: Array) -> Array:
        """Their cross-product is the covariance of the contrast, across the coordinates."""
        self._check_defines(contrast)
        return self.combine(residuals, contrast @ self.hat)

    def combine(self, values: Array, loads: Array) -> Array:
        """Rows for ``loads @ values`` that can be added to those of a contrast."""
        return self.dependence.combine(values, loads)

    def reference(self, contrasts: Array) -> Reference:
        """For the summed variance of one or several orthonormal contrasts."""
        return Reference(self.df)


class Choosing(Sandwich, ABC):
    """Stands for several sandwiches, of which each set of contrasts gets one."""

    _latest: tuple[bytes, Sandwich] | None = None

    @abstractmethod
    def _choose(self, contrasts: Array) -> Sandwich: ...

    def choose(self, contrasts: Array) -> Sandwich:
        # The rows and the reference of a contrast are asked for in turn.
        if (latest := self._latest) is None or latest[0] != contrasts.tobytes():
            latest = self._latest = contrasts.tobytes(), self._choose(np.atleast_2d(contrasts))
        return latest[1]

    def rows(self, contrast: Array, residuals: Array) -> Array:
        return self.choose(contrast).rows(contrast, residuals)

    def reference(self, contrasts: Array) -> Reference:
        return self.choose(contrasts).reference(contrasts)


class PieceSandwich(Sandwich):
    """For independent units or clusters, with the reference of Bell and McCaffrey (2002).

    The reference matches the mean and the variance that the estimated variance has in a
    working model, with correlation ``within`` a cluster (Imbens and Kolesár, 2016). So a rare
    level or a dominant cluster gets few degrees of freedom.
    """

    def __init__(
        self,
        hat: Array,
        dependence: Dependence,
        fit: Projection,
        within: float,
        blind: Blind | None = None,
    ) -> None:
        super().__init__(hat, dependence, dependence.n_pieces - 1, blind)
        self._fit, self._within = fit, within

    def reference(self, contrasts: Array) -> Reference:
        """Satterthwaite's: with C the covariance of the influence rows, df = (tr C)² / tr C².

        Scaled to unit variance, the errors have the correlation R, and the residuals
        (I - BH) R (I - BH)'. So C = blocks(own) + shared other' + other shared', in which the
        last two are of low rank. C itself is never formed.
        """
        self._check_defines(contrasts)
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
