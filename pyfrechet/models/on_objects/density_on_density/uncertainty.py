"""Influence values and score tests of a warp's coefficients."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from ....inference.bands import standard_errors
from ....inference.dependence import Clustered, Dependence, Independent
from ....inference.estimate import Reference
from ....inference.least_squares import sandwich
from ....inference.scores import efficient_scores, sign_flip_test
from ....inference.tests import TestResult
from ....numerics.arrays import Array, row_blocks
from ....numerics.checks import first_few
from ....numerics.errors import UndefinedError
from ....numerics.least_squares import LeastSquares
from ....report.summary import label_text
from ...coefficients import Coefficients
from ...data.model_data import ModelData
from ...hypotheses import Hypothesis
from .solver import Problem, Solution, row_numbers, solve


def _leverages(design: Array, weights: Array, dependence: Dependence) -> Array:
    """For each unit: the largest share that it, or its cluster, has in any direction."""
    if not isinstance(dependence := dependence.main, Clustered):
        return np.vecdot(design, design) * weights
    grams = dependence.pieces(design[:, :, None] * design[:, None] * weights[:, None, None])
    return np.linalg.eigvalsh(grams)[dependence.codes, -1]


def check_replicated(data: ModelData, fit: LeastSquares) -> None:
    if (alone := _leverages(fit.basis, fit.weights, data.dependence) > 1 - 1e-9).any():
        noun = "cluster" if isinstance(data.dependence.main, Clustered) else "unit"
        units = first_few(map(label_text, data.endog.index[alone]))
        raise UndefinedError(
            f"One {noun} alone decides a warp, so its error is unknown: unit {units}."
        )


def influence(solution: Solution, fit: LeastSquares, dependence: Dependence) -> Array:
    """Rows whose cross-product is the covariance of the flattened coefficients.

    A row is one Newton step towards the fit without a unit or cluster. This is the sandwich
    with each left out of its own bread, as HC3 is in least squares.
    """
    problem, terms, dependence = solution.problem, solution.terms, dependence.main
    if problem.penalty:
        terms = problem.with_penalty(solution.params, terms)
    scores, total = problem.unit_scores(terms), problem.jacobian(terms)
    if dependence.cov_type in ("HC0", "HC1", "HC2", "CR1"):
        factors = sandwich(fit, dependence, 0.0).hat[0] / fit.hat[0]
        return dependence.combine(-_steps(total, scores), factors)
    blocks = list(row_blocks(len(scores), total.size))
    if isinstance(dependence, Clustered):
        others = np.tile(total, (dependence.n_pieces, 1, 1))
        for units in blocks:
            np.subtract.at(others, dependence.codes[units], problem.unit_jacobians(terms, units))
        steps = _steps(others, dependence.pieces(scores))
    else:
        steps = np.vstack(
            [_steps(total - problem.unit_jacobians(terms, x), scores[x]) for x in blocks]
        )
    rows = (steps.mean(axis=0) - steps) * np.sqrt(1 - 1 / len(steps))
    if isinstance(dependence, Independent | Clustered):
        return rows
    return dependence.combine(rows, np.ones(len(rows)))


def _steps(jacobians: Array, scores: Array) -> Array:
    try:
        return np.linalg.solve(jacobians, scores[:, :, None])[..., 0]
    except np.linalg.LinAlgError:
        raise UndefinedError(
            "One unit or cluster alone decides a part of the warp, so its error is unknown. "
            "Use a smaller n_basis."
        ) from None


def _standardised(problem: Problem, scores: Array) -> Array:
    """Scores per unit of change in log β′. What rounding leaves of an exact fit is set to 0."""
    root = np.linalg.inv(np.linalg.cholesky(problem.basis.metric))
    rows = (scores.reshape(-1, len(root)) @ root.T).reshape(len(scores), -1)
    return rows * (np.abs(rows).sum(axis=0).max() > 1e-6)


class WarpCoefficients(Coefficients):
    """The coefficients of w, without a penalty."""

    def __init__(
        self,
        data: ModelData,
        fit: LeastSquares,
        solution: Solution,
        resampling: tuple[int, int, int | None],
    ) -> None:
        # A warp's terms are tested beside all the others, interactions included.
        super().__init__(replace(data, design=replace(data.design, above={})), fit)
        self.solution, self._params, self._resampling = solution, solution.params, resampling

    @property
    def values(self) -> Array:
        return self._params

    @property
    def unpenalised(self) -> WarpCoefficients:
        """The coefficients that intervals and tests rest on."""
        return self

    @cached_property
    def influence(self) -> Array:
        check_replicated(self.data, self.fit)
        return influence(self.solution, self.fit, self.data.dependence)

    def rows(self, contrast: Array) -> Array:
        return contrast @ self.influence.reshape(-1, *self._params.shape)

    def reference(self, contrast: Array) -> Reference:
        return Reference(self.data.dependence.df(contrast @ self.fit.hat) if contrast.any() else 1)

    def test_identity(self) -> TestResult:
        """The scores at the identity warp have mean zero if it is every unit's warp."""
        check_replicated(self.data, self.fit)
        zeros = np.zeros(self._params.shape)
        problem = replace(self.solution.problem, pilot=zeros)
        scores = self.data.dependence.pieces(problem.unit_scores(problem.terms(zeros)))
        rows = _standardised(problem, scores)
        return sign_flip_test(rows.sum(axis=0), rows, *self._resampling)

    def _test(self, hypothesis: Hypothesis) -> TestResult:
        """From the scores of what is tested, in the fit without it."""
        check_replicated(self.data, self.fit)
        hypothesis.check_is_smaller_model()
        full, dependence = self.solution.problem, self.data.dependence
        axes, size = np.vstack(hypothesis[:2]), len(hypothesis.nuisance)
        design, whole = self.fit.basis @ axes.T, axes @ self._params
        kept, start = design[:, :size], whole[:size]
        rows = row_numbers(kept.round(9) + 0.0)
        null = solve(replace(full, design=kept, rows=rows, pilot=start), start)
        terms = null.problem.terms(null.params) if null.converged else self.solution.terms
        problem = replace(full, design=design)
        scores, jacobian = efficient_scores(
            problem.unit_scores(terms), problem.jacobian(terms), start.size
        )
        if null.converged:
            total, slack = (
                scores.sum(axis=0),
                np.sqrt(1 - _leverages(kept, full.weights, dependence)),
            )
        else:  # a strong effect can leave no fit without it; linearise at the full fit instead
            total = jacobian @ whole.ravel()[start.size :]
            slack = 1 - _leverages(design, full.weights, dependence)
        both = _standardised(
            problem, np.vstack([total, dependence.pieces(scores / slack[:, None])])
        )
        return sign_flip_test(both[0], both[1:], *self._resampling)


class PenalisedCoefficients(WarpCoefficients):
    """Their errors are the sandwich of ``solution``. A penalty's bias can be many times as large,
    so intervals and tests are those of the fit without it, which ``refit`` gives.
    """

    def __init__(
        self,
        data: ModelData,
        fit: LeastSquares,
        solution: Solution,
        resampling: tuple[int, int, int | None],
        params: Array,
        refit: Callable[[], Solution],
    ) -> None:
        super().__init__(data, fit, solution, resampling)
        self._params, self._refit = params, refit

    @cached_property
    def _root(self) -> Solution:
        return self._refit() if self.solution.problem.penalty else self.solution

    @cached_property
    def unpenalised(self) -> WarpCoefficients:
        if not self._root.converged:
            raise UndefinedError(
                "The fit does not converge without the penalty, so the penalty's bias is unknown. "
                "Use a smaller n_basis, or penalty_bias=False for a band that ignores the bias."
            )
        return WarpCoefficients(self.data, self.fit, self._root, self._resampling)

    def bias(self, contrast: Array) -> tuple[Array, Array]:
        centre = self.unpenalised
        own, wider = (standard_errors(x.rows(contrast)) for x in (self, centre))
        stretch = np.divide(wider, own, out=np.ones(len(own)), where=own > 0)
        return contrast @ (self.values - centre.values), stretch

    def _test(self, hypothesis: Hypothesis) -> TestResult:
        return self.unpenalised.test(hypothesis)
