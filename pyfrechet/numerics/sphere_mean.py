"""Minimising weighted sums of squared angles, for many rows of weights at once.

The squared angle is convex in its cosine. So a stationary point is the one global minimiser
whenever the positive weights' curvature outweighs the negative weights', and only the rows
that fail this test need a search from several starts.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Array

_MAX_STEPS = 2000
_CANDIDATES = 256
_STARTS = 4
_EDGE = 1 - 2.0**-53


class _State(NamedTuple):
    value: Array  # the weighted sum of squared angles
    descent: Array  # minus half its gradient along the sphere
    pull: Array  # minus half its gradient along the radius


def norms(vectors: Array) -> Array:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def sphere_means(points: Array, weights: Array, nonnegative: bool) -> tuple[Array, Array]:
    """A minimiser for each row of weights, and whether another is as good."""
    start = weights @ points
    if nonnegative:
        np.maximum(start, 0, out=start)
    start[norms(start) < 1e-8] = points[0]
    means, pull = _descend(points, weights, _unit(start), nonnegative)

    # A negative weight bends the objective by at most this multiple of (angle / sine)^3.
    bend = 0.47 if nonnegative else 1.47
    signed = np.flatnonzero(weights.min(axis=1) < 0)
    ratios = _angles(points, means[signed])[1]
    ratios *= ratios * ratios
    pull[signed] += bend * np.einsum("ij,ij->i", np.minimum(weights[signed], 0), ratios)
    tied = np.zeros(len(means), bool)
    if (doubtful := pull < 1e-6).any():
        means[doubtful], tied[doubtful] = _search(
            points, weights[doubtful], means[doubtful], nonnegative
        )
    return means, tied


def _unit(vectors: Array) -> Array:
    return vectors / norms(vectors)[..., None]


def _angles(points: Array, at: Array) -> tuple[Array, Array]:
    """The angle from each row of ``at`` to each point, and its ratio to its sine."""
    cosines = at @ points.T
    np.clip(cosines, -_EDGE, _EDGE, out=cosines)
    angles, sines = np.arccos(cosines), 1 - cosines
    cosines += 1
    sines *= cosines
    return angles, np.divide(angles, np.sqrt(sines, out=sines), out=sines)


def _evaluate(points: Array, weights: Array, at: Array) -> _State:
    angles, ratios = _angles(points, at)
    angles *= angles
    ratios *= weights
    total = ratios @ points
    pull = np.einsum("ij,ij->i", total, at)
    return _State(np.einsum("ij,ij->i", weights, angles), total - pull[:, None] * at, pull)


def _descend(points: Array, weights: Array, at: Array, nonnegative: bool) -> tuple[Array, Array]:
    """Projected gradient descent with Barzilai–Borwein steps: local minimisers and their pull."""
    found, pulls, rows = np.empty_like(at), np.empty(len(at)), np.arange(len(at))
    rounding = 1e-14 * np.abs(weights).sum(axis=1)
    state = _evaluate(points, weights, at)
    rate, ceiling = 1 / np.maximum(state.pull, 0.25), state.value
    for step in range(_MAX_STEPS):
        free = np.where(at > 0, state.descent, state.descent.clip(0)) if nonnegative else None
        slope = norms(state.descent if free is None else free)
        rate = np.minimum(rate, 0.9 / np.maximum(slope, 1e-300))
        done = (slope < 100 * rounding) | (rate * slope < 1e-15)
        if step % 10 == 9 and not nonnegative:
            pits, trapped = _pits(points, weights, at, state.value)
            at[trapped], state.pull[trapped] = pits[trapped], -1.0
            done |= trapped
        if done.any():
            found[rows[done]], pulls[rows[done]] = at[done], state.pull[done]
            if done.all():
                return found, pulls
            rows, weights, at, rate, ceiling, rounding = (
                x[~done] for x in (rows, weights, at, rate, ceiling, rounding)
            )
            state = _State(*(x[~done] for x in state))
        trial = at + rate[:, None] * state.descent
        trial = _unit(trial.clip(0) if nonnegative else trial)
        new, move = _evaluate(points, weights, trial), trial - at
        length = np.einsum("ij,ij->i", move, move)
        curvature = np.einsum("ij,ij->i", move, state.descent - new.descent)
        worse = new.value > ceiling - 1e-4 * length / rate + rounding
        spectral = np.divide(length, curvature, out=4 * rate, where=curvature > 0)
        rate = np.where(worse, rate / 4, spectral)
        for fresh, old in zip((trial, *new), (at, *state)):
            fresh[worse] = old[worse]
        # Steps may rise a little, under a ceiling that falls: that is what makes them quick.
        at, state, ceiling = trial, new, (ceiling + new.value) / 2
    found[rows], pulls[rows] = at, -1.0
    return found, pulls


def _pits(points: Array, weights: Array, at: Array, value: Array) -> tuple[Array, Array]:
    """The nearest antipode of a point, and whether it is a local minimiser below ``value``.

    A negative weight makes a sharp pit there, which descent only ever nears.
    """
    pits = -points[np.argmin(at @ points.T, axis=1)]
    walls = -np.pi * np.sum(weights, axis=1, where=pits @ points.T < 1e-14 - 1)
    there = _evaluate(points, weights, pits)
    return pits, (norms(there.descent) < walls) & (there.value < value + 1e-7 * walls)


def _search(points: Array, weights: Array, found: Array, nonnegative: bool) -> tuple[Array, Array]:
    """Descend again from the best of many candidates, each nudged both ways off any saddle."""
    k, size = found.shape
    generator = np.random.default_rng(0)
    ordered = points[np.argsort(points @ generator.normal(size=size))]
    spread = np.vstack(
        [ordered[:: -(-len(points) // _CANDIDATES)], _unit(generator.normal(size=(64, size)))]
    )
    candidates = np.abs(spread) if nonnegative else np.vstack([spread, -spread])
    values = weights @ (_angles(points, candidates)[0] ** 2).T
    best = candidates[np.argpartition(values, _STARTS, axis=1)[:, :_STARTS]]
    centres = np.concatenate([found[:, None], best], axis=1)
    nudge = 1e-3 * _unit(generator.normal(size=(1, size)))
    starts = np.concatenate([centres + nudge, centres - nudge], axis=1).reshape(-1, size)
    repeated = np.repeat(weights, len(starts) // k, axis=0)
    ends, _ = _descend(
        points, repeated, _unit(np.abs(starts) if nonnegative else starts), nonnegative
    )
    values = _evaluate(points, repeated, ends).value.reshape(k, -1)
    ends = ends.reshape(k, -1, size)
    means = ends[np.arange(k), values.argmin(axis=1)]
    as_good = values < values.min(axis=1, keepdims=True) + 1e-11
    return means, (as_good & (norms(ends - means[:, None]) > 1e-3)).any(axis=1)
