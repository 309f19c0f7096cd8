"""The automatic choices: the basis, its size and the start."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from ....inference.scores import efficient_scores
from ....numerics.arrays import Array
from ....numerics.errors import ConvergenceError
from ....numerics.least_squares import LeastSquares
from ....numerics.monotone import Curves
from .basis import Basis, Mesh
from .cells import Estimator, n_distinct, narrower_losses
from .scale import Side, pool
from .solver import FEW_ROWS, Problem, Solution, groups_of, match_quantiles, solve

MAX_SPLINES = 12
_PROBES = 2
_MISFIT_LEVEL = 0.05
# A declared support that is empty for more than this share of its length gets an end term.
_EMPTY = 0.25
# From this share on, draws are too sparse at the end for a free cubic.
_THIN = 0.15
# A squared Hellinger distance this small is the error of interpolating the densities.
_EXACT = 1e-8
# The largest ratio of slopes that a basis may grow into.
_PINCHED = 1000
# How much worse a larger basis may fit the quantiles. The first step is needed to keep the bias
# small, so it may cost more; later ones only as much as another fit of the same warp would.
_FIRST_MARGIN, _LATER_MARGIN = 0.1, 0.015
# How much worse than the pooled quantile map a root may fit the quantiles.
_ROOT_MARGIN = 0.25


@dataclass(frozen=True)
class Search:
    """The data of a model, on the working scale."""

    loss: Estimator
    outcome: Side
    predictor: Side
    fit: LeastSquares
    rows: Array
    factors: Array  # like ``rows``, for the columns with two values alone
    rescale: str
    may_narrow: bool  # whether the bandwidth may follow the basis

    @property
    def design(self) -> Array:
        return self.fit.basis

    @cached_property
    def pooled(self) -> Array:
        """The quantiles of all outcomes together."""
        return pool(self.outcome.quantiles, self.fit.weights)

    def problem(self, basis: Basis, pilot: Array, penalty: float = 0.0) -> Problem:
        mesh = Mesh(basis, self.loss.nodes)
        return Problem(self.loss, mesh, self.design, self.rows, pilot, self.fit.weights, penalty)

    def basis(self, size: int, *, automatic: bool = False) -> Basis:
        pooled = self.pooled
        scale, support = self.outcome.scale, self.outcome.sample.support
        ends = pooled[[0, -1]]
        loose = np.not_equal(support, (scale.lower, scale.upper)) | (scale.spread is not None)
        free = np.abs(ends - [0, 1]) > np.where(loose, 0.05, _EMPTY if automatic else 1)
        thin = free | (automatic and not self.loss.is_gradient) & (np.abs(ends - [0, 1]) > _THIN)
        if not thin.any() or size < 4 + free.sum():
            return Basis(size)
        # Knots lie between even spacing and the quantiles, so that each has data near it.
        low, high = np.where(free, ends, [0.0, 1.0])
        even = np.linspace(low, high, len(pooled))
        even[1:-1] += (pooled - even)[1:-1] / 2
        return Basis(size, tuple(even.tolist()), (int(thin[0]), int(thin[1])))

    def _alike(self) -> list[Array]:
        """Sets of units with about the same warp: groups, or slices along a strong effect."""
        y, x = self.outcome.quantiles, self.predictor.quantiles
        shifts = self.design @ (self.fit.hat @ (y - x).mean(axis=1))
        if self.rows.max() < FEW_ROWS:
            return groups_of(self.rows)
        if shifts.std() < 0.3 * y.std(axis=1).mean():
            return groups_of(self.factors)
        slices = np.searchsorted(np.quantile(shifts, np.arange(1, 6) / 6), shifts)
        return groups_of(np.unique(slices, return_inverse=True)[1])

    def start(self, basis: Basis) -> Array:
        """Match the pooled quantiles, within each set of units that are alike."""
        sides = self.outcome.quantiles, self.predictor.quantiles
        warps = np.empty((len(self.design), basis.size))
        for units in self._alike():
            pooled = (pool(x[units], self.fit.weights[units]).clip(0, 1) for x in sides)
            warps[units] = match_quantiles(basis, *pooled)
        masses = self.fit.weights / self.fit.weights.max()
        return self.design.T @ (masses[:, None] * warps) / masses.sum()

    def narrowing(self) -> Iterator[Search]:
        """This search, and then the same with ever narrower kernels.

        The equation is blind to detail much finer than its kernel, so a fine basis may have no
        sound root until the kernel is narrower. It is unbiased at every bandwidth.
        """
        yield self
        if self.may_narrow:
            for loss in narrower_losses(self.outcome, self.predictor, self.loss):
                yield replace(self, loss=loss)

    def is_pinched(self, problem: Problem, params: Array) -> bool:
        """Whether some unit's warp all but collapses a stretch that holds outcomes."""
        logs = problem.basis.integrals(self.pooled[1:-1]).T
        warps = (coefficients for _, coefficients in problem.blocks(params))
        return any(np.ptp(rows @ logs, axis=1).max() > np.log(_PINCHED) for rows in warps)

    def errors(self, problem: Problem, params: Array) -> Array:
        """The Wasserstein error of each fitted outcome, on the working scale."""
        mesh, errors = problem.basis.coarse_mesh, np.empty(len(self.design))
        nodes = mesh.nodes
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
        """From the pooled quantile map. A false root does not count as converged."""
        start = self.start(basis)
        solution = solve(self.problem(basis, start, penalty), start)
        return solution._replace(converged=solution.converged and self._is_sound(solution, start))

    def unpenalised(self, basis: Basis, is_selected: bool) -> Solution:
        """The fit that ``penalty=0`` gives in this basis, converged or not."""
        if is_selected:
            return self.selected
        for search in self.narrowing():
            if (solution := search.solve(basis)).converged:
                break
        return solution

    def _is_sound(self, solution: Solution, start: Array) -> bool:
        """Whether a root holds up against the pooled quantile map, ``start``."""
        problem, params = solution.problem, solution.params
        # A steep warp is sound if the pooled map is steep in the same places.
        if self.is_pinched(problem, params) and self.is_pinched(problem, params - start):
            return False
        if self.loss.is_gradient:  # every step from the start has lowered a real loss
            return True
        # A penalty may rightly pull the fit as far as the identity.
        rivals = [start, np.zeros(start.shape)] if problem.penalty else [start]
        errors = self.errors(problem, params)
        return not all(self.is_worse(errors, self.errors(problem, x), _ROOT_MARGIN) for x in rivals)

    @cached_property
    def selected(self) -> Solution:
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
            if best.terms.losses.mean() < _EXACT:
                break
            enough = basis.size < smallest or misfit_pvalue(best) > _MISFIT_LEVEL
            finer = replace(basis, size=basis.size + 2)
            start = finer.nearest(basis, best.params)
            attempt = solve(self.problem(finer, start), start)
            if not attempt.converged or self.is_pinched(attempt.problem, attempt.params):
                break
            margin = _FIRST_MARGIN if basis.size <= smallest else _LATER_MARGIN
            errors = self.errors(attempt.problem, attempt.params)
            if self.is_worse(errors, least, margin):
                break
            best, least = attempt, min(least, errors, key=np.mean)
            if enough:
                break
        return best


def no_convergence(solution: Solution) -> ConvergenceError:
    size = solution.problem.basis.size
    return ConvergenceError(
        f"The fit with n_basis={size} did not converge to a sound warp: the data do not "
        "determine such a warp. Use a smaller n_basis, fewer covariates or a penalty."
    )


def misfit_pvalue(solution: Solution) -> float:
    """Hotelling's test that the scores of functions finer than the basis have mean zero."""
    problem, (p, size) = solution.problem, solution.params.shape
    if (n := len(problem.design)) <= p + _PROBES:
        return 1.0
    params = np.pad(solution.params, ((0, 0), (0, _PROBES)))
    mesh = Mesh(replace(problem.basis, probes=_PROBES), problem.loss.nodes)
    wider = replace(problem, mesh=mesh, pilot=params)
    terms = wider.terms(params)
    positions = np.arange(params.size).reshape(params.shape)
    order = np.append(positions[:, :size], positions[0, size:])
    jacobian = wider.jacobian(terms)[np.ix_(order, order)]
    scores, rest = efficient_scores(wider.unit_scores(terms)[:, order], jacobian, p * size)
    total = scores.sum(axis=0)
    if abs(total @ np.linalg.pinv(rest) @ total) < 1e-11:  # the fit is exact
        return 1.0
    share = min(total @ np.linalg.pinv(scores.T @ scores) @ total / n, 1.0)
    return float(special.betainc((n - _PROBES) / 2, _PROBES / 2, 1 - share))
