"""Influence values and score tests of an unpenalised fit."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ....inference.sandwich import cluster_sums
from ....inference.scores import efficient_scores
from ....numerics.arrays import Array, row_blocks
from ....numerics.errors import UndefinedError
from ....numerics.least_squares import LeastSquares
from .solver import Problem, Solution, row_numbers, solve


def _cluster_sums(rows: Array, clusters: Array | None) -> Array:
    if clusters is None:
        return rows
    return cluster_sums(rows.reshape(len(rows), -1), clusters).reshape(-1, *rows.shape[1:])


def leverages(design: Array, clusters: Array | None) -> Array:
    """The largest share that each unit or cluster has in any direction of the design."""
    if clusters is None:
        return np.vecdot(design, design) / len(design)
    grams = _cluster_sums(design[:, :, None] * design[:, None], clusters)
    return np.linalg.eigvalsh(grams)[:, -1] / len(design)


def influence(solution: Solution, clusters: Array | None) -> Array:
    """One row for each unit or cluster; their cross-product is the covariance.

    A row is one Newton step towards the fit without that unit. This is the sandwich with
    each unit left out of its own bread, as HC3 is in least squares.
    """
    problem, terms = solution.problem, solution.terms
    scores, total = _cluster_sums(problem.unit_scores(terms), clusters), problem.jacobian(terms)
    blocks, steps = list(row_blocks(len(problem.design), total.size)), np.empty(scores.shape)
    if clusters is None:
        for units in blocks:
            others = total - problem.unit_jacobians(terms, units)
            steps[units] = _steps(others, scores[units])
    else:
        others = np.tile(total, (len(scores), 1, 1))
        for units in blocks:
            np.subtract.at(others, clusters[units], problem.unit_jacobians(terms, units))
        steps = _steps(others, scores)
    return (steps.mean(axis=0) - steps) * np.sqrt(1 - 1 / len(steps))


def _steps(jacobians: Array, scores: Array) -> Array:
    try:
        return np.linalg.solve(jacobians, scores[:, :, None])[..., 0]
    except np.linalg.LinAlgError:
        raise UndefinedError(
            "One unit or cluster alone decides a part of the warp, so its error is unknown. "
            "Use a smaller n_basis."
        ) from None


def degrees_of_freedom(design: Array, row: Array, clusters: Array | None) -> float:
    """Satterthwaite's, for an estimate at one row of the design: n - 1 for a group of n."""
    shares = _cluster_sums((design @ row) ** 2, clusters)
    return max(shares.sum() ** 2 / (shares @ shares) - 1, 1.0)


def _standardised(problem: Problem, scores: Array) -> Array:
    """Scores per unit of change in log β′. What rounding leaves of an exact fit is set to 0."""
    root = np.linalg.inv(np.linalg.cholesky(problem.basis.metric))
    rows = (scores.reshape(-1, len(root)) @ root.T).reshape(len(scores), -1)
    return rows * (np.abs(rows).sum(axis=0).max() > 1e-6)


def identity_scores(solution: Solution, clusters: Array | None) -> Array:
    """The scores at the identity warp, whose mean is zero if it is every unit's warp."""
    zeros = np.zeros(solution.params.shape)
    problem = replace(solution.problem, pilot=zeros)
    scores = problem.unit_scores(problem.terms(zeros))
    return _standardised(problem, _cluster_sums(scores, clusters))


def term_scores(
    solution: Solution, matrix: Array, tested: Array, clusters: Array | None
) -> tuple[Array, Array]:
    """The total score of some columns in the fit without them, and rows to calibrate it."""
    full, rest = solution.problem, np.delete(matrix, tested, axis=1)
    design = LeastSquares(np.column_stack([rest, matrix[:, tested]])).basis
    kept = design[:, : rest.shape[1] + 1]
    whole = design.T @ full.design @ solution.params / len(design)
    start = whole[: kept.shape[1]]
    null = solve(replace(full, design=kept, rows=row_numbers(rest), pilot=start), start)
    terms = null.problem.terms(null.params) if null.converged else solution.terms
    problem = replace(full, design=design)
    scores = _cluster_sums(problem.unit_scores(terms), clusters)
    scores, jacobian = efficient_scores(scores, problem.jacobian(terms), start.size)
    if null.converged:
        total, slack = scores.sum(axis=0), np.sqrt(1 - leverages(kept, clusters))
    else:  # a strong effect can leave no fit without it; linearise at the full fit instead
        total, slack = jacobian @ whole.ravel()[start.size :], 1 - leverages(design, clusters)
    rows = _standardised(problem, np.vstack([total, scores / slack[:, None]]))
    return rows[0], rows[1:]
