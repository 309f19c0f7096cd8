"""Solving for the coefficients of warps that are linear in a design."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from ....numerics.arrays import Array, row_blocks
from .basis import MIN_CELLS, Basis, Jets, Mesh

MAX_EVALUATIONS = 60
# Steps are measured by the standard deviation of their change to log β′.
_RADIUS = 0.5
# Units that share a row of the design share a warp, which pays if the rows are this few.
FEW_ROWS = 12
# The share of the range by which the quadrature may misplace a warp. Sound fits stay far below.
_QUADRATURE_ERROR = 1e-3
# With smaller coefficients, log β′ changes by about a quarter at most within a cell: no spike.
_GENTLE = MIN_CELLS / 4


class Loss(Protocol):
    is_gradient: bool  # whether the scores are the gradient of the losses
    nodes: Array

    def anchor(self, mesh: Mesh, coefficients: Array) -> Any: ...
    def terms(self, jets: Jets, units: Array, anchor: Any) -> tuple[Array, Array, Array]: ...


class Terms(NamedTuple):
    """Each unit's loss, and its score and Jacobian in its own warp's coefficients."""

    losses: Array
    scores: Array
    jacobians: Array


def groups_of(rows: Array) -> list[Array]:
    """The units of each distinct row of a design; if there are many rows, all units as one."""
    if rows.max() >= FEW_ROWS:
        return [np.arange(len(rows))]
    return [np.flatnonzero(rows == row) for row in range(rows.max() + 1)]


def row_numbers(matrix: Array) -> Array:
    return np.unique(matrix, axis=0, return_inverse=True)[1].ravel()


@dataclass(frozen=True)
class Problem:
    """Unit i's warp has coefficients ``design[i] @ params``.

    The design's columns are orthogonal with mean square 1, and the first is constant.
    ``pilot`` are parameters near the solution, and ``weights`` sum to 1.
    """

    loss: Loss
    mesh: Mesh  # the basis, at the loss's nodes
    design: Array
    rows: Array  # equal rows of the design have equal numbers here
    pilot: Array
    weights: Array
    penalty: float = 0.0

    @property
    def basis(self) -> Basis:
        return self.mesh.basis

    @cached_property
    def _anchors(self) -> list[Any]:
        return [self.loss.anchor(self.mesh, warps) for _, warps in self.blocks(self.pilot)]

    def blocks(self, params: Array) -> Iterator[tuple[Array, Array]]:
        """Some units at a time, with one row of coefficients for all of them or for each."""
        shared = self.rows.max() < FEW_ROWS
        size = len(self.loss.nodes) * params.shape[1] * (1 if shared else 4)
        for members in groups_of(self.rows):
            for block in row_blocks(len(members), size):
                units = members[block]
                yield units, self.design[units[:1] if shared else units] @ params

    def terms(self, params: Array) -> Terms:
        n, size = len(self.design), params.shape[1]
        out = Terms(np.empty(n), np.empty((n, size)), np.empty((n, size, size)))
        for (units, coefficients), anchor in zip(self.blocks(params), self._anchors):
            parts = self.loss.terms(self.mesh.jets(coefficients), units, anchor)
            out.losses[units], out.scores[units], out.jacobians[units] = parts
        return out

    def resolves(self, params: Array) -> bool:
        """Whether the loss sees the warps that users get, with no spike between its nodes."""
        gaps = (
            self.mesh.values(warps) - self.basis.curves(warps).at(self.mesh.nodes)[0]
            for _, warps in self.blocks(params)
            if np.abs(warps).max() > _GENTLE
        )
        return all(np.abs(gap).max() < _QUADRATURE_ERROR for gap in gaps)

    def unit_scores(self, terms: Terms) -> Array:
        """Each unit's part of the total score in the flattened ``params``."""
        weighted = self.design * self.weights[:, None]
        return (weighted[:, :, None] * terms.scores[:, None]).reshape(len(weighted), -1)

    def unit_jacobians(self, terms: Terms, units: Array | slice) -> Array:
        rows, size = self.design[units], self.design.shape[1] * terms.scores.shape[1]
        outer = rows[:, :, None] * rows[:, None] * self.weights[units, None, None]
        products = outer[:, :, None, :, None] * terms.jacobians[units][:, None, :, None]
        return products.reshape(-1, size, size)

    def jacobian(self, terms: Terms) -> Array:
        (n, p), size = self.design.shape, terms.scores.shape[1]
        flat, weighted = terms.jacobians.reshape(n, -1), self.design.T * self.weights
        total = np.stack([(weighted * column) @ flat for column in self.design.T])
        return total.reshape(p, p, size, size).swapaxes(1, 2).reshape(p * size, -1)

    def totals(self, params: Array, terms: Terms) -> tuple[float, Array, Array]:
        """The penalised mean loss, score and Jacobian."""
        loss, jacobian = float(self.weights @ terms.losses), self.jacobian(terms)
        score = ((self.design.T * self.weights) @ terms.scores).ravel()
        if not self.penalty:
            return loss, score, jacobian
        ridge, flat = self.for_each_column(2 * self.penalty * self.basis.gram), params.ravel()
        return loss + flat @ ridge @ flat / 2, score + ridge @ flat, jacobian + ridge

    def with_penalty(self, params: Array, terms: Terms) -> Terms:
        """The terms when each unit's loss includes the penalty on its own warp."""
        own, ridge = self.design @ params, 2 * self.penalty * self.basis.gram
        pulls = own @ ridge
        losses = terms.losses + np.vecdot(own, pulls) / 2
        return Terms(losses, terms.scores + pulls, terms.jacobians + ridge)

    def for_each_column(self, matrix: Array) -> Array:
        columns = self.design.shape[1]
        return matrix if columns == 1 else np.kron(np.eye(columns), matrix)


class Solution(NamedTuple):
    problem: Problem
    params: Array
    terms: Terms
    evaluations: int
    converged: bool


def solve(problem: Problem, start: Array, tolerance: float = 1e-5) -> Solution:
    """A root that is only one of the quadrature does not count as converged."""
    root = _newton(problem, start, tolerance)
    return root._replace(converged=root.converged and problem.resolves(root.params))


def _newton(problem: Problem, start: Array, tolerance: float) -> Solution:
    """Newton's method, damped towards a short step down the score wherever it must be.

    The damping drives away from roots that are not stable, such as maxima of the loss. The
    last step, shorter than ``tolerance``, leaves an error of the order of its square.
    """
    root = problem.for_each_column(np.linalg.inv(np.linalg.cholesky(problem.basis.metric)))
    params, terms = start, problem.terms(start)
    loss, score, jacobian = problem.totals(params, terms)
    radius = _RADIUS
    for evaluations in range(1, MAX_EVALUATIONS + 1):
        inverse, damped = _damped_inverse(root @ jacobian @ root.T, root @ score, radius)
        step = -inverse @ root @ score
        length, change = np.linalg.norm(step), root.T @ step
        trial = params + change.reshape(params.shape)
        if length < tolerance and not damped:
            return Solution(problem, trial, terms, evaluations, True)
        if length < 1e-3 * tolerance:
            break
        trial_terms = problem.terms(trial)
        totals = problem.totals(trial, trial_terms)
        surprise = np.linalg.norm(inverse @ root @ (totals[1] - score - jacobian @ change)) / length
        if totals[0] <= loss + 1e-15 if problem.loss.is_gradient else surprise < 1:
            params, terms, (loss, score, jacobian) = trial, trial_terms, totals
            radius = min(2 * radius, 2 * _RADIUS) if surprise < 0.5 else radius
        else:
            radius = float(length) / 3
    return Solution(problem, params, terms, evaluations, False)


def _damped_inverse(jacobian: Array, score: Array, radius: float) -> tuple[Array, bool]:
    values = np.linalg.eigvals(jacobian).real
    smallest = 1e-13 * np.abs(values).max() + 1e-30
    shift = 0.0 if values.min() > smallest else max(-1.5 * values.min(), smallest)
    while True:
        inverse = np.linalg.inv(jacobian + shift * np.eye(len(score)))
        if not np.linalg.norm(inverse @ score) > radius:
            return inverse, shift > 0
        shift = max(3 * shift, abs(values.min()) / 2, smallest)


class _QuantileGaps:
    """Least squares between the warped quantiles of one distribution and those of another."""

    is_gradient = True

    def __init__(self, outcome: Array, predictor: Array) -> None:
        self.nodes, self._targets = outcome, predictor

    def anchor(self, mesh: Mesh, coefficients: Array) -> None:
        return None

    def terms(self, jets: Jets, units: Array, anchor: None) -> tuple[Array, Array, Array]:
        gaps, gradients = jets.values - self._targets, jets.gradients
        return np.vecdot(gaps, gaps) / 2, gaps @ gradients[0], gradients.mT @ gradients


def match_quantiles(basis: Basis, outcome: Array, predictor: Array) -> Array:
    """The warp that best carries pooled outcome quantiles to pooled predictor quantiles.

    Without noise the true warp does so exactly, even if the units differ. From the identity,
    narrow densities may not overlap at all.
    """
    start, one = np.zeros((1, basis.size)), np.ones(1)
    gaps = _QuantileGaps(outcome, predictor)
    ridge = 1e-6 * np.ptp(predictor) ** 2
    problem = Problem(gaps, Mesh(basis, outcome), one[None], np.zeros(1, int), start, one, ridge)
    return _newton(problem, start, tolerance=0.02).params[0]
