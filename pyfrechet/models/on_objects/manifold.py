"""Regression on objects, through the parameters that manifold learning gives them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from ...inference.resampling import fixed_seed
from ...numerics.arrays import Array, Seed
from ...numerics.checks import first_few
from ...objects.matching import check_length, match_rows, pair
from ...objects.sample import Objects, Sample, require_sample
from ...objects.tables import as_frame, as_pandas, column, numbers_and_unit, refuse_units
from ...spaces.euclidean import Euclidean
from ..data.design import Design, bind, complete_units
from ..data.formula import bind_formula
from ..embedding.model import FrechetManifold
from ..embedding.results import FrechetManifoldResults
from .manifold_results import ManifoldRegressionResults


class ManifoldRegression:
    """A linear model with objects as predictors (Gajardo and Müller, section 5).

    Each sample of objects is replaced by its embedding. A numeric response is regressed on
    the embeddings and covariates. For a response that is an object, its own embedding is,
    and global Fréchet regression on the fitted embedding gives objects back.

    Parameters
    ----------
    endog : numbers or Sample
        A Series is matched to labelled objects by label.
    exog : Sample, or a dict or list of them
        Of any spaces. Each is one term of the model.
    covariates : DataFrame or array, optional
        Ordinary numeric covariates. For factors see :meth:`from_formula`.
    missing : {"raise", "drop"}
        What becomes of a unit with a missing response or covariate.

    Examples
    --------
    A number that is the width of a uniform distribution:

    >>> import pyfrechet as pf
    >>> uniform = lambda ends: pf.Distributions.from_quantiles(ends, [0, 1])
    >>> known = uniform([[0, 1], [1, 3], [2, 3], [0, 4], [3, 5]])
    >>> fit = pf.ManifoldRegression([1, 2, 1, 4, 2], known).fit()
    >>> fit.predict(uniform([[1, 4]])).round(6).tolist()
    [3.0]
    """

    title: ClassVar[str] = "Manifold regression"

    def __init__(
        self, endog: Any, exog: Any, covariates: Any = None, *, missing: str = "raise"
    ) -> None:
        predictors = named_predictors(exog)
        self.numeric = not isinstance(endog, Sample)
        if self.numeric:
            response, absent = _numeric_response(endog, next(iter(predictors.values())))
        else:
            response, absent = endog, np.zeros(len(endog), bool)
        design = bind(response, covariates, missing)[1]
        self.design = _without(design, absent[design.kept], missing)
        self.endog: Sample = self.design.endog
        self.exog: dict[str, Sample] = {}
        for name, objects in predictors.items():
            if name in (*design.terms, *design.columns):
                raise ValueError(f"{name!r} names both a sample of objects and a covariate.")
            paired = pair(response, objects, f"the predictor {name!r}")
            whole = len(self.endog) == len(response)
            self.exog[name] = paired if whole else paired[self.design.kept]
            self.design.notes.extend(f"{name}: {note}" for note in objects.notes)
            if extra := len(objects) - len(response):
                self.design.notes.append(f"Units of {name} with no response, ignored: {extra}.")

    @classmethod
    def from_formula(
        cls,
        formula: str,
        data: Any,
        *,
        exog: Any,
        endog: Any = None,
        context: Mapping[str, Any] | None = None,
    ) -> Self:
        """From ``"y ~ covariates"``, or from ``"~ covariates"`` and ``endog``.

        The objects in ``exog`` are always in the model, so ``"y ~ 1"`` has only them. Units
        with a missing value are dropped, and the summary counts them.
        """
        table, (left, _, right) = as_frame(data), formula.rpartition("~")
        if bool(left.strip()) == (endog is not None):
            raise ValueError('Write "y ~ terms", or write "~ terms" and pass endog=.')
        first = next(iter(named_predictors(exog).values()))
        if endog is None:
            rows = match_rows(first, table, "data")
            endog = column(table, left.strip().strip("`")).iloc[rows].set_axis(first.index)
        response = endog if isinstance(endog, Sample) else _numeric_response(endog, first)[0]
        design = bind_formula(f"~{right}", table, response, context=context)[1]
        return cls(endog, exog, design, missing="drop")

    def fit(
        self,
        n_components: int | Mapping[str, int] | None = None,
        response_components: int | None = None,
        *,
        fve: float | None = None,
        cov_type: str = "HC3",
        cov_kwds: Mapping[str, Any] | None = None,
        time: Any = None,
        rng: Seed = 0,
    ) -> ManifoldRegressionResults:
        """Learn the embeddings, and regress.

        Parameters
        ----------
        n_components : int or dict, optional
            The dimension of every predictor, or of those named.
        response_components : int, optional
            The dimension of a response that is an object.
        fve : float, optional
            The fraction of variance that chooses the other dimensions. By default
            :meth:`FrechetManifold.fit` chooses them, without looking at the regression.
        cov_type, cov_kwds, time
            As in :meth:`GlobalFrechet.fit`.
        rng : int or Generator
            Seeds the choice of dimension and the cross-validation.
        """
        sizes: Any = n_components
        if not isinstance(sizes, Mapping):
            sizes = dict.fromkeys(self.exog, sizes)
        if unknown := [name for name in sizes if name not in self.exog]:
            raise ValueError(
                f"No predictor {first_few(unknown)}; there are {first_few(self.exog)}."
            )
        if self.numeric and response_components is not None:
            raise ValueError("response_components is for a response that is an object.")
        seed = fixed_seed(rng)

        def learn(name: str, objects: Sample, size: int | None) -> FrechetManifoldResults:
            try:
                share = fve if size is None else None
                return FrechetManifold(objects).fit(size, fve=share, rng=seed)
            except ValueError as error:
                raise ValueError(f"In {name}: {error}") from None

        manifolds = {
            x: learn(f"the predictor {x!r}", self.exog[x], sizes.get(x)) for x in self.exog
        }
        response = None if self.numeric else learn("the response", self.endog, response_components)
        covariance = {"cov_type": cov_type, "cov_kwds": cov_kwds, "time": time}
        return self._results(manifolds, response, covariance, seed)

    def _results(self, *parts: Any) -> ManifoldRegressionResults:
        return ManifoldRegressionResults(self, *parts)

    def _on_units(self, positions: Array, covariates: Array) -> Self:
        """The same model of some units, without labels, for cross-validation."""
        endog = self.endog.like(self.endog.points[positions])
        model = object.__new__(type(self))
        exog = {name: x.like(x.points[positions]) for name, x in self.exog.items()}
        vars(model).update(vars(self), endog=endog, exog=exog, design=bind(endog, covariates)[1])
        return model


def named_predictors(exog: Any) -> dict[str, Sample]:
    """Samples by name: the keys of a dict, else their own names, else their kinds."""
    if not isinstance(exog, Mapping):
        listed = isinstance(exog, list | tuple) and all(isinstance(x, Sample) for x in exog)
        samples = [require_sample(x, "exog") for x in (exog if listed else [exog])]
        exog = {x.name or x.noun: x for x in samples}
        if len(exog) < len(samples):
            raise ValueError("Several predictors have one name. Pass a dict to name them.")
    if not exog:
        raise ValueError("exog holds no objects. For numeric covariates alone see GlobalFrechet.")
    return {str(name): require_sample(x, f"exog[{name!r}]") for name, x in exog.items()}


def _numeric_response(endog: Any, units: Sample) -> tuple[Objects, Array]:
    """The numbers as points on the line, with 0 for those that the mask marks as missing."""
    endog = as_pandas(endog)
    endog = pd.Series(endog) if isinstance(endog, Mapping) else endog
    if np.ndim(endog) == 2 and np.shape(endog)[1] == 1:
        endog = endog.iloc[:, 0] if isinstance(endog, pd.DataFrame) else np.ravel(endog)
    if np.ndim(endog) != 1:
        raise ValueError("endog must be a sample of objects, or one number for each unit.")
    index, notes = units.index, []
    if isinstance(endog, pd.Series):
        rows = match_rows(units, endog.to_frame("\0"), "endog")
        if extra := len(endog) - len(rows):
            notes.append(f"Rows of endog that match no unit, and were ignored: {extra}.")
        order = np.argsort(rows)
        endog, index = endog.iloc[rows[order]], index[order] if units.labelled else index
    else:
        check_length(units, len(endog), "endog")
        endog = pd.Series(endog)
    values, _ = numbers_and_unit(endog, "endog")
    refuse_units(np.isinf(values), index, "endog is infinite")
    name = "y" if endog.name is None else str(endog.name)
    response = Objects(np.nan_to_num(values)[:, None], Euclidean((1,)), name=name)
    return response._assign(index, labelled=units.labelled, notes=tuple(notes)), np.isnan(values)


def _without(design: Design, absent: Array, missing: str) -> Design:
    """The design without the units whose response is missing, and with notes of its own."""
    notes, endog = list(design.notes), design.endog
    if missing == "raise":
        refuse_units(absent, endog.index, "endog is missing", 'missing="drop" leaves them out.')
    rows = complete_units(absent[:, None], [endog.name], notes)
    matrix, kept = design.matrix[rows], design.kept[rows]
    return replace(design, matrix=matrix, kept=kept, notes=notes)
