"""The exports of CRAN's ``frechet``, with R's names, arguments, layouts and result fields.

They compute natively and need no R; only :func:`crosscheck` calls it. ``optns`` is a dict, a
result is a mapping (``out["qout"]``), and R objects held through rpy2 are valid input.
"""

from .crosschecks.table import crosscheck
from .densities import CreateDensity, dist4den
from .distributions import DenFMean, DenFVar, GloDenReg, LocDenReg
from .homogeneity import DenANOVA, DenCPD, NetANOVA, NetCPD
from .matrices import CovFMean, GloCorReg, GloCovReg, LocCorReg, LocCovReg, NetFVar, dist4cov
from .plots import CreateCovRegPlot, color_bar, plot_denReg
from .point_processes import GloPointPrReg, LocPointPrReg
from .spheres import (
    GloSpheReg,
    LocSpheReg,
    SpheGeoDist,
    SpheGeoGrad,
    SpheGeoHess,
    expSphere,
    frameSphere,
    logSphere,
    pol2car,
)
from .time_varying import CovFIntegral, NetFIntegral, ObjCov, VarObj, WassFIntegral

__all__ = [
    "CovFIntegral", "CovFMean", "CreateCovRegPlot", "CreateDensity", "DenANOVA", "DenCPD",
    "DenFMean", "DenFVar", "GloCorReg", "GloCovReg", "GloDenReg", "GloPointPrReg", "GloSpheReg",
    "LocCorReg", "LocCovReg", "LocDenReg", "LocPointPrReg", "LocSpheReg", "NetANOVA", "NetCPD",
    "NetFIntegral", "NetFVar", "ObjCov", "SpheGeoDist", "SpheGeoGrad", "SpheGeoHess", "VarObj",
    "WassFIntegral", "color_bar", "crosscheck", "dist4cov", "dist4den", "expSphere",
    "frameSphere", "logSphere", "plot_denReg", "pol2car",
]  # fmt: skip
