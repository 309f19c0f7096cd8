"""The density-on-density model."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real
from typing import Any, Self

import numpy as np

from ....inference.resampling import fixed_seed
from ....numerics.arrays import Array, Seed
from ....numerics.checks import check_choice, check_count, first_few
from ....numerics.least_squares import LeastSquares
from ....objects.distributions import Distributions, require_distributions
from ....objects.matching import pair, predictor_notes
from ...data.design import bind
from ...data.formula import bind_formula
from .cells import choose_loss, n_distinct
from .penalties import cross_validate
from .results import DensityOnDensityResults
from .scale import choose_scales
from .search import Search, no_convergence
from .solver import row_numbers

MAX_BASIS = 40


class DensityOnDensity:
    """Regression of densities on densities: g = f(β) β′, up to an error on the sphere.

    The warp β is shared by all units, or depends on covariates. It is written through
    w = β″/β′, a cubic spline.

    Parameters
    ----------
    endog, exog : Distributions
        The outcomes g and the predictors f, matched by label if both have labels.
    n_basis : int, optional
        The number of basis functions of w. By default the data choose it.
    covariates : array or DataFrame, optional
        Numbers that w is linear in. For groups and formulas see :meth:`from_formula`.
    estimator : {"auto", "hellinger", "draws"}
        "hellinger" minimises the mean squared Hellinger distance, and is chosen for densities
        and for histograms of shares. "draws" warps first and smooths afterwards, which
        sampling noise does not bias; it is chosen for everything else.
    scale : {"auto", "affine", "asinh"}
        The scale on which w is a spline. "asinh" is chosen for heavy tails. Results are always
        on the data's own scales.
    rescale : {"joint", "separate"}
        Where no support is declared, both sides share one range, or each is scaled by its own
        minimum and maximum.
    missing : {"raise", "drop"}
        What becomes of a unit with a missing covariate.

    Examples
    --------
    >>> grid = np.linspace(0, 1, 101)
    >>> f = Distributions.from_densities([grid * (1 - grid) ** k for k in (1, 2, 3)], grid)
    >>> from pyfrechet import Warp
    >>> g = Warp.from_w(1.5).act(f)
    >>> DensityOnDensity(g, f).fit().w([0.25, 0.5]).round(3)
    array([1.5, 1.5])
    """

    def __init__(
        self,
        endog: Distributions,
        exog: Distributions,
        n_basis: int | None = None,
        *,
        covariates: Any = None,
        estimator: str = "auto",
        scale: str = "auto",
        rescale: str = "joint",
        missing: str = "raise",
    ) -> None:
        require_distributions(endog, "endog")
        require_distributions(exog, "exog")
        check_choice("estimator", estimator, ("auto", "hellinger", "draws"))
        check_choice("scale", scale, ("auto", "affine", "asinh"))
        check_choice("rescale", rescale, ("joint", "separate"))
        _, self.design = bind(endog, covariates, missing)
        self.endog: Distributions = self.design.endog
        if len(self.endog) < len(endog) and not (endog.labelled and exog.labelled):
            self.exog = pair(endog, exog, "exog")[self.design.kept]
        else:
            self.exog = pair(self.endog, exog, "exog")
        self.notes = [*self.design.notes, *predictor_notes(endog, exog)]
        self.n_basis, self.rescale = n_basis, rescale
        self.least_squares = LeastSquares(self.design.matrix, self.design.columns)
        sides = choose_scales(self.endog, self.exog, scale, rescale)
        if min(map(n_distinct, sides)) < 2:
            raise ValueError("All the mass of one side is in one bin, which any warp fits.")
        if n_basis is not None:
            check_count("n_basis", n_basis)
            if n_basis > (limit := min(n_distinct(sides[0]) - 1, MAX_BASIS)):
                raise ValueError(f"n_basis is {n_basis}, but these outcomes allow at most {limit}.")
        matrix, basis = self.design.matrix, self.least_squares.basis
        dummies = ((matrix == matrix.min(axis=0)) | (matrix == matrix.max(axis=0))).all(axis=0)
        rows = row_numbers(matrix), row_numbers(matrix[:, dummies])
        self.search = Search(choose_loss(*sides, estimator), *sides, basis, *rows)

    @classmethod
    def from_formula(
        cls,
        formula: str,
        data: Any,
        *,
        endog: Distributions,
        exog: Distributions,
        context: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Self:
        """Warps that depend on groups or covariates, as in ``"~ diagnosis + age"``.

        ``data`` has one row for each unit. Units with a missing covariate are dropped.
        ``context`` holds functions that the formula calls; ``options`` are the constructor's.
        """
        require_distributions(endog, "endog")
        _, design = bind_formula(formula, data, endog, context=context)
        return cls(endog, exog, covariates=design, **options)

    def fit(
        self,
        penalty: float | str = 0,
        *,
        cov_type: str = "sandwich",
        cov_kwds: Mapping[str, Any] | None = None,
        rng: Seed = 0,
        n_jobs: int | None = None,
    ) -> DensityOnDensityResults:
        """Fit the warp. A fit that does not converge is an error.

        Parameters
        ----------
        penalty : float, "cv" or "shrink"
            A number λ adds λ∫w² on the working scale, and "cv" chooses it by five-fold
            cross-validation. "shrink" draws w towards a constant as far as the data allow, and
            is best for prediction. Only an unpenalised fit has standard errors and bands.
        cov_type : {"sandwich", "cluster"}
            "cluster" needs ``cov_kwds={"groups": ...}``: a column's name, or a value a unit.
        rng : int or Generator
            For folds, simultaneous bands and tests.
        n_jobs : int, optional
            Workers for cross-validation and tests.
        """
        number = isinstance(penalty, Real) and 0 <= float(penalty) < np.inf
        if not (number or (isinstance(penalty, str) and penalty in ("cv", "shrink"))):
            raise ValueError(f'penalty must be at least 0, "cv" or "shrink", not {penalty!r}.')
        clusters, seed, search = self._clusters(cov_type, cov_kwds), fixed_seed(rng), self.search
        strength = 0.0 if isinstance(penalty, str) else float(penalty)
        chosen = search.selected if self.n_basis is None else None
        basis = chosen.problem.basis if chosen else search.basis(self.n_basis or 0)
        if penalty == "cv":
            solution = cross_validate(search, basis, seed, n_jobs)
        else:
            solution = chosen if chosen and not strength else search.solve(basis, strength)
        if not solution.converged:
            raise no_convergence(solution)
        return DensityOnDensityResults(self, solution, penalty, clusters, seed, n_jobs)

    def _clusters(self, cov_type: str, cov_kwds: Mapping[str, Any] | None) -> Array | None:
        check_choice("cov_type", cov_type, ("sandwich", "cluster"))
        options, wanted = dict(cov_kwds or {}), {"groups"} if cov_type == "cluster" else set()
        if options.keys() != wanted:
            raise ValueError(
                f"cov_type={cov_type!r} takes {first_few(wanted) or 'nothing'} in cov_kwds, "
                f"but got {first_few(options) or 'nothing'}."
            )
        if not wanted:
            return None
        return self.design.clusters(options["groups"])[0]
