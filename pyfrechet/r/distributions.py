"""Regression, means and variances of distributions."""

from functools import partial
from typing import Any

import numpy as np

from ..models.explore.descriptive import frechet_mean, frechet_variance
from ..numerics.arrays import Array
from ..objects.readers import read_support
from ..objects.sample import Objects
from ..spaces.wasserstein import Wasserstein
from ._compat.binned_density import Smoother
from .arguments import Options, export, number, read_options, read_weights
from .densities import DENSITY_OPTIONS, Given, densities_of, read_distributions, read_smoother
from .regression import fit_global, fit_local, predicted, read_predictors
from .results import Result

_BOUNDED = DENSITY_OPTIONS | {"lower": None, "upper": None}


@export
def GloDenReg(
    xin: Any = None,
    yin: Any = None,
    hin: Any = None,
    qin: Any = None,
    xout: Any = None,
    optns: Any = None,
) -> Result:
    """Global Fréchet regression of distributions; natively, :class:`GlobalFrechet`.

    Parameters
    ----------
    xin, xout : vector or matrix
        The predictors, and where to predict; by default at ``xin``.
    yin, hin, qin
        Draws, histograms or quantile functions: a list, or a matrix with a row a unit.
    optns : dict
        ``qSup``, ``nqSup``, ``lower``, ``upper``, ``Rsquared``; ``dSup`` and ``ndSup`` for the
        fitted densities; and ``bwDen``, ``kernelDen``, ``delta``, ``infSupport`` and
        ``denLowerThreshold``, any of which has draws and histograms smoothed as in R.

    Returns
    -------
    Result
        ``qout``, ``qSup``, ``dout``, ``qin``, ``din``, ``xin``, ``xout``, ``optns``; ``dSup``
        and ``Rsq`` if they were asked for.

    Examples
    --------
    >>> GloDenReg([0, 1, 2], qin=[[0, 1], [1, 3], [2, 5]], xout=4)["qout"].round(6)
    array([[4., 9.]])
    """
    optns = read_options(optns, _BOUNDED | {"Rsquared": False})
    x, new = read_predictors(xin, xout)
    given = read_distributions(optns, yin, hin, qin=qin, output_grid=True)
    fit = fit_global(_bounded(given, optns), x)
    extra = {"Rsq": max(0.0, fit.rsquared)} if optns["Rsquared"] else {}
    return _den_reg(given, predicted(fit, new), optns, xin=x, xout=new, **extra)


@export
def LocDenReg(
    xin: Any = None,
    yin: Any = None,
    hin: Any = None,
    qin: Any = None,
    xout: Any = None,
    optns: Any = None,
) -> Result:
    """Local Fréchet regression of distributions; natively, :class:`LocalFrechet`.

    As :func:`GloDenReg`, with the options ``bwReg`` ("CV" by default), ``kernelReg`` and
    ``bwRange`` in place of ``Rsquared``. The result's ``optns`` holds the bandwidth used.
    """
    optns = read_options(optns, _BOUNDED | {"bwReg": "CV", "kernelReg": "gauss", "bwRange": None})
    x, new = read_predictors(xin, xout)
    given = read_distributions(optns, yin, hin, qin=qin, output_grid=True)
    fit = fit_local(_bounded(given, optns), x, optns, "bwReg", "kernelReg")
    return _den_reg(given, predicted(fit, new), optns, xin=x, xout=new)


@export
def DenFMean(yin: Any = None, hin: Any = None, qin: Any = None, optns: Any = None) -> Result:
    """The Fréchet mean of distributions; natively, :func:`frechet_mean`.

    As :func:`GloDenReg`, with the option ``weights``. ``qout`` and ``dout`` are vectors.
    """
    optns = read_options(optns, _BOUNDED | {"weights": None})
    given = read_distributions(optns, yin, hin, qin=qin, output_grid=True)
    mean = frechet_mean(_bounded(given, optns), read_weights(optns["weights"])).points[0]
    levels = given.sample.levels
    density = partial(_mean_density, read_smoother(optns), mean, levels)
    fields: Options = {"dout": partial(density, "y"), "dSup": partial(density, "x")}
    fields |= {"qout": np.array(mean), "qSup": np.array(levels)} | _inputs(given)
    return Result("denReg", given.sample.notes, **fields, optns=optns)


@export
def DenFVar(
    yin: Any = None,
    hin: Any = None,
    din: Any = None,
    qin: Any = None,
    supin: Any = None,
    optns: Any = None,
) -> Result:
    """The Fréchet variance of distributions, as ``DenFVar``; natively, :func:`frechet_variance`.

    ``supin`` is the grid of the densities ``din`` or the quantile functions ``qin``: one for
    all, or one each. The options are ``qSup``, ``nqSup`` and those that smooth.
    """
    optns = read_options(optns, DENSITY_OPTIONS)
    sample = read_distributions(optns, yin, hin, din, qin, supin).sample
    return Result("DenFVar", sample.notes, DenFVar=frechet_variance(sample), optns=optns)


def _bounded(given: Given, optns: Options) -> Objects:
    """R bounds the fits alone, so the data may lie outside."""
    support = read_support([number(optns[name], name) for name in ("lower", "upper")])
    return Objects(given.sample.points, Wasserstein(given.sample.levels, support))


def _inputs(given: Given) -> Options:
    return {"din": given.densities, "qin": np.array(given.sample.points)}


def _den_reg(given: Given, qout: Array, optns: Options, **fields: Any) -> Result:
    smoother, levels = read_smoother(optns), given.sample.levels
    density: Options = {"dout": partial(densities_of, smoother, qout.copy(), levels)}
    if optns["dSup"] is not None:
        density = {"dout": partial(_density_matrix, density["dout"]), "dSup": smoother.grid}
    fields = {"qout": qout, "qSup": np.array(levels)} | density | fields | _inputs(given)
    return Result("denReg", given.sample.notes, **fields, optns=optns)


def _density_matrix(densities: Any) -> Array:
    return np.array([curve["y"] for curve in densities()])


def _mean_density(smoother: Smoother, mean: Array, levels: Array, field: str) -> Array:
    return densities_of(smoother, mean[None], levels)[0][field]
