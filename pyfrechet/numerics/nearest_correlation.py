"""The nearest correlation matrix, in the Frobenius norm and after a matrix power."""

from dataclasses import dataclass

import numpy as np

from .arrays import TINY, Array
from .errors import ConvergenceWarning
from .newton import Minima, minimize
from .symmetric import compose, decompose, diagonals, is_definite, unit_diagonal
from .warn import warn

_MAX_STEPS = 500
# L-BFGS takes cheaper steps, and more of them.
_FACTOR_STEPS_PER_STEP = 4
# A divided difference over a smaller share of its argument has lost half its digits.
_LEAST_RUN = 1e-7
# Added to matrices of unit scale that may be singular: Newton's, and that of the constraints.
_NEWTON_RIDGE, _GRAM_RIDGE = 1e-10, 1e-14
# Entries and eigenvalues of a correlation matrix are known to this.
_ROUNDING = 1e-12
# The search has ended when the squared move, or the share of the gradient taken, is this small.
_LEAST_MOVE, _LEAST_RATE = 1e-18, 1e-9
# Where the curvature seems nil, a step is kept to this multiple of the gradient.
_GREATEST_RATE = 100
# A zero column of a factor has no gradient, so a search starts with eigenvalues at least this.
_LEAST_START = 1e-3


@dataclass(frozen=True)
class Power:
    """The map of eigenvalues x ** alpha / alpha, or log x for alpha = 0."""

    alpha: float

    def forward(self, values: Array) -> Array:
        if not self.alpha:
            return np.log(np.maximum(values, TINY))
        return values.clip(0) ** self.alpha / self.alpha

    def backward(self, values: Array) -> Array:
        if not self.alpha:
            return np.exp(values)
        return (self.alpha * values.clip(0)) ** (1 / self.alpha)


def _slopes(x: Array, y: Array, derivative: Array) -> Array:
    """Divided differences of y over x, which give the derivative of a matrix function."""
    run, rise = (v[:, :, None] - v[:, None, :] for v in (x, y))
    tangent = (derivative[:, :, None] + derivative[:, None, :]) / 2
    apart = np.abs(run) > _LEAST_RUN * np.abs(x)[:, :, None]
    return np.divide(rise, run, out=tangent, where=apart)


def _outer_rows(vectors: Array) -> Array:
    return vectors[:, :, :, None] * vectors[:, :, None, :]


def _onto_slice(targets: Array, normals: Array | None, levels: Array, start: Array) -> Minima:
    """The semidefinite X nearest each target with <normals[j], X> = levels[j] for every j.

    Without ``normals``, the constraints are on the diagonal. This is the Newton method of Qi
    and Sun on the multipliers; the result is X before its negative eigenvalues are clipped.
    """
    size = targets.shape[-1]

    def shifted(rows: Array, multipliers: Array) -> Array:
        if normals is None:
            return targets[rows] + multipliers[:, None] * np.eye(size)
        return targets[rows] + np.einsum("nj,njab->nab", multipliers, normals[rows])

    def dual(rows: Array, multipliers: Array) -> tuple[Array, Array, Array]:
        values, vectors = np.linalg.eigh(shifted(rows, multipliers))
        kept = values.clip(0)
        if normals is None:
            turned = _outer_rows(vectors)
        else:
            turned = vectors.mT[:, None] @ normals[rows] @ vectors[:, None]
        gradient = np.einsum("njaa,na->nj", turned, kept) - levels[rows]
        flat = turned.reshape(len(rows), size, -1)
        weights = _slopes(values, kept, np.heaviside(values, 0)).reshape(len(rows), 1, -1)
        value = (kept**2).sum(axis=1) / 2 - (multipliers * levels[rows]).sum(axis=1)
        return value, gradient, (flat * weights) @ flat.mT + _NEWTON_RIDGE * np.eye(size)

    multipliers, solved = minimize(
        dual, start, size * np.abs(targets).max(axis=(1, 2), initial=1.0)
    )
    return Minima(shifted(np.arange(len(targets)), multipliers), solved)


def nearest_correlation(targets: Array) -> Array:
    """In the Frobenius norm. Memory grows as the number of matrices times their size cubed."""
    ones = np.ones(targets.shape[:2])
    nearest = _onto_slice(targets, None, ones, ones - diagonals(targets))
    values, vectors = np.linalg.eigh(nearest.require("the nearest correlation matrix"))
    return unit_diagonal(compose(values.clip(0), vectors))


def nearest_power_correlation(targets: Array, power: Power) -> Array:
    """The powers of correlation matrices that are nearest to ``targets``.

    These powers form a curved set. Each step projects on its tangent plane, within the
    semidefinite cone, and returns to it by rescaling; a step is kept only if it comes nearer.
    """
    size = targets.shape[-1]

    def rescale(matrices: Array) -> tuple[Array, Array, Array]:
        """The power of each matrix's correlations, and their eigenpairs."""
        values, vectors = decompose(matrices)
        values = power.backward(values if power.alpha else values - values[:, -1:])
        back = compose(values, vectors) + TINY * np.eye(size)
        values, vectors = decompose(unit_diagonal(back))
        return compose(power.forward(values), vectors), values, vectors

    found, values, vectors = rescale(targets)
    if power.alpha > 1:
        rough = np.abs(found - targets).max(axis=(1, 2)) > _ROUNDING * size**power.alpha
        for i in np.flatnonzero(rough):
            factor = vectors[i] * np.sqrt(values[i].clip(_LEAST_START))
            found[i] = _fit_factor(targets[i], factor, power)
        return found
    rows, rate = np.arange(len(targets)), np.ones(len(targets))
    last_move, last_descent = np.zeros_like(targets), np.zeros_like(targets)
    for _ in range(_MAX_STEPS):
        here = found[rows]
        gap = targets[rows] - here
        raised, floored = power.forward(values), values.clip(_ROUNDING)
        slopes = _slopes(raised, values.clip(0), floored ** (1 - power.alpha))
        normals = _outer_rows(vectors) * slopes[:, None]  # in the basis of eigenvectors
        flat = normals.reshape(len(rows), size, -1)
        flat /= np.sqrt(np.einsum("njk,njk->nj", flat, flat))[..., None]
        turned = vectors.mT @ gap @ vectors
        gram = flat @ flat.mT + _GRAM_RIDGE * np.eye(size)
        excess = np.linalg.solve(gram, flat @ turned.reshape(len(rows), -1, 1))
        along = turned - (excess.mT @ flat).reshape(turned.shape)

        descent = vectors @ along @ vectors.mT
        curvature = _inner(last_move, last_descent - descent)
        np.divide(_inner(last_move, last_move), curvature, out=rate, where=curvature > 0)
        step = rate.clip(max=_GREATEST_RATE)[:, None, None] * along
        trial = raised[:, None] * np.eye(size) + step
        if power.alpha and (outside := ~is_definite(trial)).any():
            levels = np.einsum("njaa,na->nj", normals[outside], raised[outside])
            # An unfinished projection is only a worse trial, and is judged like any other.
            start = np.zeros_like(levels)
            trial[outside] = _onto_slice(trial[outside], normals[outside], levels, start).points
        new = rescale(vectors @ trial @ vectors.mT)

        move = new[0] - here
        length = _inner(move, move)
        rounding = 1e-14 * np.sqrt(_inner(gap, gap) * size)
        better = length < 2 * _inner(move, gap) + rounding  # |gap - move|² < |gap|²
        found[rows[better]], values[better], vectors[better] = (x[better] for x in new)
        rate[~better] = rate[~better].clip(max=_GREATEST_RATE) / 4
        going = (length > _LEAST_MOVE) & (rate > _LEAST_RATE)
        if not going.any():
            return found
        last_move, last_descent = np.where(better[:, None, None], move, 0)[going], descent[going]
        rows, rate, values, vectors = rows[going], rate[going], values[going], vectors[going]
    _warn_unsettled()
    return found


def _warn_unsettled() -> None:
    warn(
        ConvergenceWarning(
            "The search for the nearest correlation matrix in this metric did not settle, and "
            "the best one found is returned. The Frobenius metric has an exact solution."
        )
    )


def _fit_factor(target: Array, factor: Array, power: Power) -> Array:
    """For alpha > 1 the curved set is tangent to the cone, but smooth in a factor's unit rows."""
    from scipy import optimize

    def raised(flat: Array) -> tuple[Array, Array, Array, Array]:
        lengths = np.linalg.norm(flat.reshape(factor.shape), axis=1, keepdims=True)
        unit = flat.reshape(factor.shape) / lengths
        values, vectors = np.linalg.eigh(unit @ unit.T)
        return unit, lengths, values.clip(0)[None], vectors

    def loss(flat: Array) -> tuple[float, Array]:
        unit, lengths, values, vectors = raised(flat)
        powers = power.forward(values)
        gap = np.diag(powers[0]) - vectors.T @ target @ vectors
        slopes = _slopes(values, powers, values ** (power.alpha - 1))[0]
        gradient = 4 * vectors @ (gap * slopes) @ vectors.T @ unit
        gradient -= (gradient * unit).sum(axis=1, keepdims=True) * unit
        return (gap**2).sum(), (gradient / lengths).ravel()

    # Only the gradient ends the search, since the loss is too flat near its minimum to judge by.
    stop = {"ftol": 0, "gtol": 1e-10, "maxiter": _FACTOR_STEPS_PER_STEP * _MAX_STEPS, "maxcor": 30}
    best = optimize.minimize(loss, factor.ravel(), jac=True, method="L-BFGS-B", options=stop)
    if best.status == 1:  # the limit was reached; otherwise no step gains any more
        _warn_unsettled()
    _, _, values, vectors = raised(best.x)
    return compose(power.forward(values[0]), vectors)


def _inner(a: Array, b: Array) -> Array:
    return np.einsum("nab,nab->n", a, b)
