"""Regression, means and variances of distributions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..models.explore.descriptive import frechet_mean, frechet_variance
from ..numerics.arrays import Array
from ..objects.readers import read_support
from ..objects.sample import Objects
from ._compat.binned_density import Smoother
from .arguments import Numeric, PerUnit, export, number, read_weights
from .distribution_inputs import DENSITY_OPTIONS, Inputs, read_distributions
from .options import Options, OptionsArg, read_options, warn_caller
from .regression import fit_global, fit_local, is_cross_validated, predicted, read_predictors
from .results import Result
from .smoothing import Density, densities_of, read_smoother

_BOUNDED = DENSITY_OPTIONS | {"lower": None, "upper": None}


@export
def GloDenReg(
    xin: Numeric = None,
    yin: PerUnit = None,
    hin: PerUnit = None,
    qin: PerUnit = None,
    xout: Numeric = None,
    optns: OptionsArg = None,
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
        ``rDefaults=True`` reads the distributions just as R does by default, with its smoothing
        and its floor on densities. Use it to reproduce R's numbers, not for new work.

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
    inputs = read_distributions(optns, yin, hin, qin=qin, regression=True)
    fit = fit_global(_bounded(inputs, optns), x)
    extra = {"Rsq": max(0.0, fit.rsquared)} if optns["Rsquared"] else {}
    return _den_reg(inputs, predicted(fit, new), optns, xin=x, xout=new, **extra)


@export
def LocDenReg(
    xin: Numeric = None,
    yin: PerUnit = None,
    hin: PerUnit = None,
    qin: PerUnit = None,
    xout: Numeric = None,
    optns: OptionsArg = None,
) -> Result:
    """Local Fréchet regression of distributions; natively, :class:`LocalFrechet`.

    As :func:`GloDenReg`, with the options ``bwReg`` ("CV" by default), ``kernelReg`` and
    ``bwRange`` in place of ``Rsquared``. The result's ``optns`` holds the bandwidth used.
    """
    optns = read_options(optns, _BOUNDED | {"bwReg": "CV", "kernelReg": "gauss", "bwRange": None})
    x, new = read_predictors(xin, xout)
    inputs = read_distributions(optns, yin, hin, qin=qin, regression=True)
    if optns["rDefaults"] and is_cross_validated(optns["bwReg"]):
        warn_caller(
            "R's choice of bandwidth is not reproduced. For R's fit, set bwReg to the "
            "fit$optns$bwReg that R returned."
        )
    fit = fit_local(_bounded(inputs, optns), x, optns, "bwReg", "kernelReg")
    return _den_reg(inputs, predicted(fit, new), optns, xin=x, xout=new)


@export
def DenFMean(
    yin: PerUnit = None, hin: PerUnit = None, qin: PerUnit = None, optns: OptionsArg = None
) -> Result:
    """The Fréchet mean of distributions; natively, :func:`frechet_mean`.

    As :func:`GloDenReg`, with the option ``weights``. ``qout`` and ``dout`` are vectors.
    """
    optns = read_options(optns, _BOUNDED | {"weights": None})
    inputs = read_distributions(optns, yin, hin, qin=qin, regression=True)
    mean = frechet_mean(_bounded(inputs, optns), read_weights(optns["weights"])).points[0]
    levels = inputs.levels
    density = partial(_mean_density, read_smoother(optns), mean, levels)
    fields: Options = {"dout": partial(density, "y"), "dSup": partial(density, "x")}
    fields |= {"qout": np.array(mean), "qSup": np.array(levels)} | _input_fields(inputs)
    return Result("denReg", inputs.notes, **fields, optns=optns)


@export
def DenFVar(
    yin: PerUnit = None,
    hin: PerUnit = None,
    din: PerUnit = None,
    qin: PerUnit = None,
    supin: PerUnit = None,
    optns: OptionsArg = None,
) -> Result:
    """The Fréchet variance of distributions, as ``DenFVar``; natively, :func:`frechet_variance`.

    ``supin`` is the grid of the densities ``din`` or the quantile functions ``qin``: one for
    all, or one each. The options are ``qSup``, ``nqSup``, ``rDefaults`` and those that smooth.
    """
    optns = read_options(optns, DENSITY_OPTIONS)
    inputs = read_distributions(optns, yin, hin, din, qin, supin)
    return Result("DenFVar", inputs.notes, DenFVar=frechet_variance(inputs.sample()), optns=optns)


def _bounded(inputs: Inputs, optns: Options) -> Objects:
    return inputs.sample(read_support([number(optns[name], name) for name in ("lower", "upper")]))


def _input_fields(inputs: Inputs) -> Options:
    return {"din": inputs.densities, "qin": np.array(inputs.quantiles)}


def _den_reg(inputs: Inputs, qout: Array, optns: Options, **fields: Any) -> Result:
    smoother, levels = read_smoother(optns), inputs.levels
    density: Options = {"dout": partial(densities_of, smoother, qout.copy(), levels)}
    if optns["dSup"] is not None:
        density = {"dout": partial(_density_matrix, density["dout"]), "dSup": smoother.grid}
    fields = {"qout": qout, "qSup": np.array(levels)} | density | fields | _input_fields(inputs)
    return Result("denReg", inputs.notes, **fields, optns=optns)


def _density_matrix(densities: Callable[[], list[Density]]) -> Array:
    return np.array([curve["y"] for curve in densities()])


def _mean_density(smoother: Smoother, mean: Array, levels: Array, field: str) -> Array:
    return densities_of(smoother, mean[None], levels)[0][field]
