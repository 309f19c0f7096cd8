"""The automatic choices: the start, the size of the basis and the penalty."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special

from ...inference.scores import efficient_scores
from ...numerics.arrays import Array
from ...numerics.parallel import run_tasks
from .basis import Basis
from .cells import n_distinct
from .scale import Side, pool
from .solver import FEW_ROWS, ConvergenceError, Loss, Problem, Solution, match_quantiles, solve

MAX_SPLINES = 12
PENALTIES = (1e-4, 1e-3, 1e-2)
N_FOLDS = 5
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
        ends = pool(self.outcome.quantiles)[[0, -1]]
        scale, support = self.outcome.scale, self.outcome.sample.support
        free = np.not_equal(support, (scale.lower, scale.upper)) & (np.abs(ends - [0, 1]) > 0.05)
        free |= automatic & (np.abs(ends - [0, 1]) > _EMPTY)
        low, high = np.where(free, ends, [0.0, 1.0]).tolist()
        return Basis(size, (low, high)) if size >= 4 + free.sum() else Basis(size)

    def start(self, basis: Basis) -> Array:
        """Match the pooled quantiles, within each group of units if there are a few."""
        sets = self.rows if self.rows.max() < FEW_ROWS else np.zeros_like(self.rows)
        sides = self.outcome.quantiles, self.predictor.quantiles
        warps = [
            match_quantiles(basis, *(pool(side[sets == k]).clip(0, 1) for side in sides))
            for k in range(sets.max() + 1)
        ]
        return self.design.T @ np.array(warps)[sets] / len(sets)

    def solve(self, basis: Basis, start: Array | None = None, penalty: float = 0.0) -> Solution:
        start = self.start(basis) if start is None else start
        return solve(self.problem(basis, start[0], penalty), start)

    def select(self) -> Solution:
        """Grow the basis until finer functions would not help, and then by one step more.

        The extra step keeps the bias that the test has missed well below the standard error.
        """
        limit = max(1, (min(n_distinct(self.outcome), n_distinct(self.predictor)) - 1) // 2)
        smallest = 4 + sum(self.basis(6, automatic=True).ends)
        for size in dict.fromkeys(int(min(size, limit)) for size in (smallest, 4, 2, 1)):
            if (best := self.solve(self.basis(size, automatic=True))).converged:
                break
        else:
            raise no_convergence(best)
        while (basis := best.problem.basis).size + 2 <= limit and basis.n_splines < MAX_SPLINES:
            enough = basis.size < smallest or misfit_pvalue(best) > MISFIT_LEVEL
            finer = replace(basis, size=basis.size + 2)
            if not (attempt := self.solve(finer, finer.nearest(basis, best.params))).converged:
                break
            best = attempt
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


def cross_validate(search: Search, basis: Basis, seed: int, n_jobs: int | None) -> float:
    """The penalty with the least Hellinger loss on held-out units."""
    if (n := len(search.design)) < N_FOLDS:
        raise ValueError(f'penalty="cv" needs at least {N_FOLDS} units, not {n}.')
    # Units are put in an order of their own first, so that the folds ignore the rows' order.
    order = np.lexsort([side.quantiles.mean(axis=1) for side in (search.predictor, search.outcome)])
    folds = np.empty(n, int)
    folds[order] = np.random.default_rng(seed).permutation(n) % N_FOLDS
    start = search.start(basis)
    task = partial(_held_out_losses, search.problem(basis, start[0]), start)
    losses = run_tasks(task, [folds == k for k in range(N_FOLDS)], n_jobs, "Cross-validation")
    return PENALTIES[int(np.argmin(np.sum(losses, axis=0)))]


def _held_out_losses(problem: Problem, start: Array, held_out: Array) -> list[float]:
    losses = []
    for penalty in PENALTIES:
        fold = replace(problem, weights=~held_out / np.sum(~held_out), penalty=penalty)
        solution = solve(fold, start, tolerance=1e-4)
        losses.append(solution.terms.losses[held_out].sum() if solution.converged else np.inf)
        start = solution.params if solution.converged else start
    return losses


def shrink(basis: Basis, params: Array, covariance: Array) -> Array:
    """The posterior mean under priors that draw w towards a constant, of any strength."""
    flat, estimates, evidence = params.ravel(), [], []
    _, sizes, axes = np.linalg.svd(basis.differences(1), full_matrices=False)
    rough = np.kron(np.eye(len(params)), (sizes[:, None] * axes)[sizes > 1e-9]) * 8
    variances, axes = np.linalg.eigh(rough @ covariance @ rough.T)
    rough = axes.T @ rough
    totals = variances.clip(0) + np.logspace(-4, 4, 81)[:, None]
    evidence = -(np.log(totals) + (rough @ flat) ** 2 / totals).sum(axis=1) / 2
    pulls = (rough @ flat / totals)[np.argmax(evidence)]
    return (flat - covariance @ rough.T @ pulls).reshape(params.shape)
