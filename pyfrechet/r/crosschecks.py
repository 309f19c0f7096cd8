"""Repeating a user's own fit or test in R."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..models.regression.global_.results import GlobalFrechetResults
from ..models.regression.local.results import LocalFrechetResults
from ..models.testing.anova import AnovaResults
from ..models.testing.change_point import ChangePointResults
from ..numerics import limits
from ..numerics.arrays import Array
from ..numerics.kernels import KERNELS
from ..objects.sample import Sample
from ..spaces.correlation import CorrelationMetric
from ..spaces.covariance import CholeskyMetric, PowerMetric
from ..spaces.sphere import Sphere
from ..spaces.wasserstein import Wasserstein
from .bridge import call, require
from .exact import exact_fit

# R's scan is quadratic in the number of units, and takes minutes beyond this.
MAX_POINTS = 20
Row = tuple[str, float, float]


def crosscheck(result: Any) -> pd.DataFrame:
    """Repeat a fit or a test in R, with CRAN's ``frechet``, and compare the numbers.

    Parameters
    ----------
    result
        Of :class:`GlobalFrechet`, :class:`LocalFrechet`, :func:`anova` or :func:`change_point`.
        Fits are compared at up to 20 of the units.

    Returns
    -------
    DataFrame
        The ``quantity``, its ``largest difference`` as a share of the data's scale, the
        ``tolerance`` and the ``verdict``. ``attrs["versions"]`` names R's versions.

    Raises
    ------
    ImportError
        If R, rpy2 or ``frechet`` is missing.
    """
    if isinstance(result, AnovaResults | ChangePointResults):
        rows = _test_rows(result)
    elif isinstance(result, GlobalFrechetResults | LocalFrechetResults):
        rows = _fit_rows(result)
    else:
        raise TypeError(
            "crosscheck takes the result of GlobalFrechet(...).fit(), LocalFrechet(...).fit(), "
            f"anova or change_point, not {type(result).__name__}."
        )
    versions = require("frechet", "quadprog")
    table = pd.DataFrame(list(rows), columns=["quantity", "largest difference", "tolerance"])
    table["verdict"] = list(map(verdict, table["largest difference"], table["tolerance"]))
    table.attrs["versions"] = versions
    return table


def largest_difference(ours: Any, theirs: Any) -> float:
    """Infinite if the shapes differ, other than by axes of length 1, or a value is missing."""
    ours, theirs = (np.squeeze(np.asarray(x, float)) for x in (ours, theirs))
    if ours.shape != theirs.shape or not (np.isfinite(ours).all() and np.isfinite(theirs).all()):
        return np.inf
    return float(np.abs(ours - theirs).max())


def verdict(difference: float, tolerance: float) -> str:
    return "agrees" if difference <= tolerance else "DIFFERS"


def _standardised(values: Array) -> tuple[Array, float, float]:
    """R's solvers and tests need centred values of order 1."""
    centre = float(np.median(values))
    scale = float(np.abs(values - centre).max()) or 1.0
    return (values - centre) / scale, centre, scale


def _test_rows(test: AnovaResults | ChangePointResults) -> Iterator[Row]:
    objects, n = test.objects, test.nobs
    if not objects.space.flat:
        raise ValueError(f"frechet has no test in the {objects.space.metric} metric.")
    rows = _standardised(objects.coords - objects.coords[0])[0]
    arguments: dict[str, Any] = {"indices": np.arange(1, n + 1)}
    if isinstance(objects.space, Wasserstein):
        # With the end values repeated at 0 and 1, R's trapezoids are our cells.
        family, rows = "Den", np.pad(rows, ((0, 0), (1, 1)), "edge")
        arguments["qSup"] = np.concatenate([[0], objects.space.levels, [1]])
    else:
        family, rows = "Net", rows * np.sqrt(objects.coord_weights)
    if isinstance(test, AnovaResults):
        codes = pd.factorize(test.groups)[0]
        name, data = f"{family}ANOVA", list(rows[codes.argsort()])
        theirs = call(f"frechet::{name}Statistic", data=data, sizes=np.bincount(codes), **arguments)
    else:
        limits.UNITS_SCANNED_IN_R.check(n, "Compare on a part of the series.")
        name, margin = f"{family}CPD", (n + 1 - len(test.scan)) // 2
        arguments |= {"data": list(rows[test.order]), "cutOff": (margin - 0.5) / n}
        theirs, place = call(f"frechet::{name}Statistic", **arguments)
        yield f"{name}: units before the change", abs(margin + place - 1 - test.n_before), 0
    yield f"{name}: statistic", largest_difference(test.statistic, theirs) / (1 + theirs), 1e-8


def _fit_rows(result: Any) -> Iterator[Row]:
    model, endog = result.model, result.model.endog
    if not (x := model.design.matrix).shape[1]:
        raise ValueError("The model has no covariate, so there is no regression to check.")
    units = np.unique(np.linspace(0, len(x) - 1, MAX_POINTS).round().astype(int))
    fits, spread = result.fittedvalues.points[units], x.std(axis=0)
    x = (x - x.mean(axis=0)) / spread
    setting = {"x": x, "at": x[units], "case_weights": getattr(model, "weights", None)}
    if local := isinstance(result, LocalFrechetResults):
        kernel = next(name for name, known in KERNELS.items() if known.name == model.kernel.name)
        setting |= {"bandwidth": np.asarray(result.bandwidth) / spread, "kernel": kernel}
    # frechet has no case weights, and no local fit on more than two predictors.
    plain = setting["case_weights"] is None and not (local and x.shape[1] > 2)
    if isinstance(endog.space, Wasserstein):
        yield from _quantile_rows(endog, fits, setting, plain)
    elif isinstance(endog.space, Sphere):
        theirs = call(exact_fit(), task="spherical", y=endog.points, **setting)
        yield f"optim: {len(fits)} fits", largest_difference(fits, theirs), 1e-6
    elif endog.space.flat:
        if plain and isinstance(endog.space, PowerMetric | CholeskyMetric):
            yield from _matrix_rows(endog, fits, setting)
        origin = endog.coords[0]
        raw = origin + call(exact_fit(), task="linear", y=endog.coords - origin, **setting)
        gap = largest_difference(fits, endog.flat_space.nearest_points(raw))
        name = f"least squares in R, projected here: {len(fits)} fits"
        yield name, gap / (np.abs(endog.points).max() or 1), 1e-8
    else:
        raise ValueError(f"R has no regression in the {endog.space.metric} metric.")


def _quantile_rows(endog: Any, fits: Array, setting: dict[str, Any], plain: bool) -> Iterator[Row]:
    y, centre, scale = _standardised(endog.points)
    fits, (lower, upper) = (fits - centre) / scale, (np.array(endog.space.support) - centre) / scale
    # frechet's solver is accurate only where no constraint binds.
    free = (np.diff(fits, prepend=lower, append=upper) > 1e-12).all(axis=1)
    if plain and free.any():
        local = {"bw": setting.get("bandwidth"), "ker": setting.get("kernel")}
        name, optns = ("Glo", {}) if local["bw"] is None else ("Loc", local)
        arguments = {"xin": setting["x"], "qin": y, "xout": setting["at"][free], "optns": optns}
        theirs = call(f"frechet::{name}WassReg", **arguments)
        gap = largest_difference(fits[free], theirs["qout"] if name == "Glo" else theirs)
        yield f"{name}DenReg: {free.sum()} fits with no binding constraint", gap, 1e-4
    limits = {"cells": endog.coord_weights, "lower": lower, "upper": upper}
    theirs = call(exact_fit(), task="monotone", y=y, **limits, **setting)
    yield f"quadprog: {len(fits)} fits", largest_difference(fits, theirs), 1e-8


def _matrix_rows(endog: Sample, fits: Array, setting: dict[str, Any]) -> Iterator[Row]:
    """Where ``frechet`` is right: matrices that are far from singular."""
    space, n, local = endog.space, len(endog), "bandwidth" in setting
    alpha, correlations = getattr(space, "alpha", 1.0), isinstance(space, CorrelationMetric)
    values, smallest = np.linalg.eigvalsh(fits), np.linalg.eigvalsh(endog.points)[:, 0].min()
    regular = values[:, 0] > values[:, -1] * 1e-5 ** (1 / max(alpha, 1))
    needs_definite = isinstance(space, CholeskyMetric) or not alpha
    singular = smallest <= 1e-10 * np.abs(endog.points).max()
    if not regular.any() or (needs_definite and singular) or (correlations and alpha != 1):
        return
    optns: dict[str, Any] = {"metric": "power", "alpha": alpha}
    if isinstance(space, CholeskyMetric):
        optns = {"metric": "log_cholesky" if space.log else "cholesky"}
    if local:
        optns |= {"bw" if correlations else "bwCov": setting["bandwidth"]}
        optns |= {"kernel": setting["kernel"]}
    name = ("Loc" if local else "Glo") + ("CorReg" if correlations else "CovReg")
    at, fits = setting["at"][regular], fits[regular]
    # R's log-Euclidean fit needs eigenvalues above 1, and its global slopes are n - 1 over n.
    factor = 1.0 if alpha else 2 / min(smallest, values[regular].min())
    where = {"xOut": at} if correlations else {"xout": at if local else at * n / (n - 1)}
    matrices = list(endog.points * factor)
    theirs = call(f"frechet::{name}", x=setting["x"], M=matrices, optns=optns, **where)
    gap = largest_difference(fits * factor, theirs["predict" if correlations else "Mout"])
    yield f"{name}: {len(fits)} fits far from singular", gap / factor / np.abs(fits).max(), 1e-8
