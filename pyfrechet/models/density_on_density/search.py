"""The automatic choices: the basis, its size and the start."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from ...inference.scores import efficient_scores
from ...numerics.arrays import Array
from ...numerics.monotone import Curves
from .basis import MIN_CELLS, Basis, Mesh
from .cells import n_distinct
from .scale import Side, pool
from .solver import FEW_ROWS, ConvergenceError, Loss, Problem, Solution, match_quantiles, solve

MAX_SPLINES = 12
PROBES = 2
MISFIT_LEVEL = 0.05
# A declared support that is empty for more than this share of its length gets an end term.
_EMPTY = 0.25


@dataclass(frozen=True)
class Search:
    """The data of a model, on the working scale."""

    loss: Loss
    outcome: Side
    predictor: Side
    design: Array
    rows: Array

    def problem(self, basis: Basis, pilot: Array, penalty: float = 0.0) -> Problem:
        n = len(self.design)
        return Problem(self.loss, basis, self.design, self.rows, pilot, np.full(n, 1 / n), penalty)

    def basis(self, size: int, *, automatic: bool = False) -> Basis:
        pooled = pool(self.outcome.quantiles)
        scale, support = self.outcome.scale, self.outcome.sample.support
        ends = pooled[[0, -1]]
        loose = np.not_equal(support, (scale.lower, scale.upper)) | (scale.spread is not None)
        free = np.abs(ends - [0, 1]) > np.where(loose, 0.05, _EMPTY if automatic else 1)
        if not free.any() or size < 4 + free.sum():
            return Basis(size)
        # Knots lie between even spacing and the quantiles, so that each has data near it.
        even = np.linspace(*np.where(free, ends, [0.0, 1.0]), len(pooled))
        even[1:-1] += (pooled - even)[1:-1] / 2
        return Basis(size, tuple(even.tolist()))

    def start(self, basis: Basis) -> Array:
        """Match the pooled quantiles, within each group of units if there are a few."""
        sets = self.rows if self.rows.max() < FEW_ROWS else np.zeros_like(self.rows)
        sides = self.outcome.quantiles, self.predictor.quantiles
        warps = [
            match_quantiles(basis, *(pool(side[sets == k]).clip(0, 1) for side in sides))
            for k in range(sets.max() + 1)
        ]
        return self.design.T @ np.array(warps)[sets] / len(sets)

    def errors(self, problem: Problem, params: Array) -> Array:
        """The Wasserstein error of each fitted outcome, on the working scale."""
        nodes, errors = np.linspace(0, 1, MIN_CELLS + 1), np.empty(len(self.design))
        mesh = Mesh(problem.basis, nodes)
        for units, coefficients in problem.blocks(params):
            values, x = mesh.values(coefficients), self.predictor.quantiles[units]
            warps = Curves.through(nodes, values, np.gradient(values, nodes[1], axis=1))
            fitted = warps.inverse(x.reshape(len(values), -1)).reshape(x.shape)
            errors[units] = np.sqrt(((fitted - self.outcome.quantiles[units]) ** 2).mean(axis=1))
        return errors

    def is_worse(self, errors: Array, before: Array, margin: float) -> bool:
        """Whether the errors have grown by over ``margin``, and by more than chance allows."""
        growth = errors - before
        chance = 2 * growth.std() / np.sqrt(len(growth))
        return growth.mean() > max(
            margin * before.mean(), chance, 1e-3 * self.outcome.quantiles.std()
        )

    def solve(self, basis: Basis, penalty: float = 0.0) -> Solution:
        """A root of the estimating equation that fits far worse than its start is no solution."""
        start = self.start(basis)
        solution = solve(problem := self.problem(basis, start[0], penalty), start)
        if solution.converged and not (self.loss.is_gradient or penalty):
            errors = (self.errors(problem, x) for x in (solution.params, start))
            return solution._replace(converged=not self.is_worse(*errors, margin=0.25))
        return solution

    def select(self) -> Solution:
        """Grow the basis until finer functions would not help, and then by one step more.

        The extra step keeps the bias that the test has missed well below the standard error.
        Where the model is wrong, a flexible warp can gain by squeezing the outcomes into lumps,
        so growth also stops once the fitted quantiles get worse.
        """
        limit = max(1, (min(n_distinct(self.outcome), n_distinct(self.predictor), 99) - 1) // 2)
        smallest = 4 + sum(self.basis(6, automatic=True).ends)
        for size in dict.fromkeys(int(min(size, limit)) for size in (smallest, 4, 2, 1)):
            if (best := self.solve(self.basis(size, automatic=True))).converged:
                break
        else:
            raise no_convergence(best)
        least = self.errors(best.problem, best.params)
        while (basis := best.problem.basis).size + 2 <= limit and basis.n_splines < MAX_SPLINES:
            enough = basis.size < smallest or misfit_pvalue(best) > MISFIT_LEVEL
            finer = replace(basis, size=basis.size + 2)
            start = finer.nearest(basis, best.params)
            attempt = solve(self.problem(finer, start[0]), start)
            margin = 0.1 if basis.size <= smallest else 0.015
            errors = self.errors(attempt.problem, attempt.params)
            if not attempt.converged or self.is_worse(errors, least, margin):
                break
            best, least = attempt, min(least, errors, key=np.mean)
            if enough:
                break
        return best


def no_convergence(solution: Solution) -> ConvergenceError:
    size = solution.problem.basis.size
    return ConvergenceError(
        f"The fit with {size} basis function{'s' * (size > 1)} did not converge: the data do not "
        "determine such a warp. Use a smaller n_basis, fewer covariates or a penalty."
    )


def misfit_pvalue(solution: Solution) -> float:
    """Hotelling's test that the scores of functions finer than the basis have mean zero."""
    problem, (p, size) = solution.problem, solution.params.shape
    if (n := len(problem.design)) <= p + PROBES:
        return 1.0
    params = np.pad(solution.params, ((0, 0), (0, PROBES)))
    wider = replace(problem, basis=replace(problem.basis, probes=PROBES), pilot=params[0])
    terms = wider.terms(params)
    positions = np.arange(params.size).reshape(params.shape)
    order = np.append(positions[:, :size], positions[0, size:])
    jacobian = wider.jacobian(terms)[np.ix_(order, order)]
    scores, rest = efficient_scores(wider.unit_scores(terms)[:, order], jacobian, p * size)
    total = scores.sum(axis=0)
    if abs(total @ np.linalg.pinv(rest) @ total) < 1e-11:  # the fit is exact
        return 1.0
    share = min(total @ np.linalg.pinv(scores.T @ scores) @ total / n, 1.0)
    return float(special.betainc((n - PROBES) / 2, PROBES / 2, 1 - share))
