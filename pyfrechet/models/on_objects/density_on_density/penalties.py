"""Penalised fits: the paper's cross-validated λ, and empirical Bayes shrinkage."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ....inference.dependence import Dependence
from ....numerics.arrays import Array
from ....numerics.parallel import run_tasks
from .basis import Basis
from .search import Search
from .solver import Solution, solve
from .uncertainty import influence

# The paper's candidates and folds.
PENALTIES = (1e-4, 1e-3, 1e-2)
N_PENALTY_FOLDS = 5
# The variances, per unit of length, of the Brownian motions that w may be a path of.
_PRIOR_VARIANCES = np.logspace(-2, 6, 41)[:, None]


def choose_penalty(
    search: Search, basis: Basis, folds: list[Array], n_jobs: int | None
) -> Solution:
    """The fit whose penalty has the least Hellinger loss on held-out units."""
    if len(folds) < N_PENALTY_FOLDS:
        raise ValueError(
            f'penalty="cv" needs at least {N_PENALTY_FOLDS} units or clusters, not {len(folds)}.'
        )
    fits = [search.solve(basis, penalty) for penalty in PENALTIES]
    losses = run_tasks(partial(_held_out_losses, fits), folds, n_jobs, "Cross-validation")
    totals = np.where([fit.converged for fit in fits], np.sum(losses, axis=0), np.inf)
    return fits[int(np.argmin(totals))]


def without(solution: Solution, held_out: Array) -> Solution:
    """The fit to the units outside a mask."""
    weights = np.where(held_out, 0.0, solution.problem.weights)
    return solve(replace(solution.problem, weights=weights / weights.sum()), solution.params, 1e-4)


def _held_out_losses(fits: list[Solution], held_out: Array) -> list[float]:
    folds, weights = (without(fit, held_out) for fit in fits), fits[0].problem.weights * held_out
    return [weights @ fold.terms.losses if fold.converged else np.inf for fold in folds]


def shrink(search: Search, solution: Solution, dependence: Dependence) -> Array:
    """The posterior mean when w is a Brownian motion of unknown variance about a constant."""
    problem = solution.problem
    before = search.errors(problem, solution.params).mean()
    for params in _posterior_means(search, solution, dependence):
        # With a handful of units the covariance is too poor to shrink along.
        if search.errors(problem, params).mean() < 1.25 * before + 1e-3:
            return params
    return solution.params


def _posterior_means(search: Search, solution: Solution, dependence: Dependence) -> Iterator[Array]:
    """Where draws are sparse the unpenalised root can lie too far out to linearise at.

    So the equation is first linearised at a smooth warp, and then at the posterior mean until
    that settles.
    """
    problem, basis = solution.problem, solution.problem.basis
    if not problem.loss.is_gradient and basis.size > 2:
        smooth = replace(basis, size=4) if any(basis.ends) else Basis(2)
        params = basis.nearest(smooth, search.start(smooth))
        for _ in range(8):
            terms = problem.terms(params)
            _, score, jacobian = problem.totals(params, terms)
            root = params - np.linalg.solve(jacobian, score).reshape(params.shape)
            rows = influence(solution._replace(terms=terms), search.fit, dependence)
            params, previous = _posterior_mean(basis, root, rows), params
            change = np.sum((params - previous) @ basis.metric * (params - previous))
            if change < 1e-4:
                yield params
            if not 1e-4 <= change < 1:
                break
    yield _posterior_mean(basis, solution.params, influence(solution, search.fit, dependence))


def _posterior_mean(basis: Basis, params: Array, influence_rows: Array) -> Array:
    _, sizes, axes = np.linalg.svd(basis.increments, full_matrices=False)
    rough = np.kron(np.eye(len(params)), (sizes[:, None] * axes)[sizes > 1e-9])
    covariance, flat = influence_rows.T @ influence_rows, params.ravel()
    variances, axes = np.linalg.eigh(rough @ covariance @ rough.T)
    rough, totals = axes.T @ rough, variances.clip(0) + _PRIOR_VARIANCES
    evidence = -(np.log(totals) + (rough @ flat) ** 2 / totals).sum(axis=1) / 2
    pulls = np.average(rough @ flat / totals, axis=0, weights=np.exp(evidence - evidence.max()))
    return (flat - covariance @ rough.T @ pulls).reshape(params.shape)
