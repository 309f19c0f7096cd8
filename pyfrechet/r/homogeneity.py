"""Analyses of variance and change points. Each adds a permutation ``pval`` to R's fields."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..models.testing.anova import anova
from ..models.testing.change_point import change_point
from ..models.testing.homogeneity import HomogeneityResults
from ..numerics.arrays import Seed
from ..objects.sample import Sample
from .arguments import PerUnit, count, export, number
from .distribution_inputs import DENSITY_OPTIONS, read_distributions
from .matrices import plain_matrices
from .options import Options, OptionsArg, read_options
from .results import Result

_ANOVA = {"boot": False, "R": 1000}
_SCAN = _ANOVA | {"cutOff": 0.1, "Q": 1000}


@export
def DenANOVA(
    yin: PerUnit = None,
    hin: PerUnit = None,
    din: PerUnit = None,
    qin: PerUnit = None,
    supin: PerUnit = None,
    group: PerUnit = None,
    optns: OptionsArg = None,
    *,
    rng: Seed = 0,
    n_jobs: int | None = None,
) -> Result:
    """Fréchet analysis of variance of distributions; natively, :func:`anova`.

    The distributions are given as in :func:`DenFVar`, whose options apply; so do ``boot`` and
    ``R``, the number of resamples. The fields are ``pval`` (by permutation: prefer it),
    ``pvalAsy``, ``pvalBoot`` if ``boot`` is set, ``statistic`` and ``optns``.
    """
    optns = read_options(optns, _ANOVA | DENSITY_OPTIONS)
    sample = read_distributions(optns, yin, hin, din, qin, supin).sample()
    return _anova("DenANOVA", sample, group, optns, rng=rng, n_jobs=n_jobs)


@export
def NetANOVA(
    Ly: PerUnit = None,
    group: PerUnit = None,
    optns: OptionsArg = None,
    *,
    rng: Seed = 0,
    n_jobs: int | None = None,
) -> Result:
    """As :func:`DenANOVA`, for a list or an m by m by n array of matrices (Frobenius metric)."""
    optns = read_options(optns, _ANOVA)
    return _anova("NetANOVA", plain_matrices(Ly), group, optns, rng=rng, n_jobs=n_jobs)


@export
def DenCPD(
    yin: PerUnit = None,
    hin: PerUnit = None,
    din: PerUnit = None,
    qin: PerUnit = None,
    supin: PerUnit = None,
    optns: OptionsArg = None,
    *,
    rng: Seed = 0,
    n_jobs: int | None = None,
) -> Result:
    """A change point in a series of distributions; natively, :func:`change_point`.

    As :func:`DenANOVA`, with the further options ``cutOff`` and ``Q``, the number of Brownian
    bridges, and the further field ``tau``, the number of units before the change.
    """
    optns = read_options(optns, _SCAN | DENSITY_OPTIONS)
    sample = read_distributions(optns, yin, hin, din, qin, supin).sample()
    return _scan("DenCPD", sample, optns, rng=rng, n_jobs=n_jobs)


@export
def NetCPD(
    Ly: PerUnit = None, optns: OptionsArg = None, *, rng: Seed = 0, n_jobs: int | None = None
) -> Result:
    """As :func:`DenCPD`, for a list or an m by m by n array of matrices (Frobenius metric)."""
    optns = read_options(optns, _SCAN)
    return _scan("NetCPD", plain_matrices(Ly), optns, rng=rng, n_jobs=n_jobs)


def _anova(kind: str, sample: Sample, group: Any, optns: Options, **running: Any) -> Result:
    if group is None:
        raise TypeError("group is required.")
    groups = group.array if isinstance(group, pd.Series) else group
    groups = groups.ravel() if isinstance(groups, np.ndarray) else groups
    resamples = count(optns["R"], "R")
    test = anova(sample, groups, method="permutation", n_resamples=resamples, **running)
    return _result(kind, test, optns)


def _scan(kind: str, sample: Sample, optns: Options, **running: Any) -> Result:
    if not 0 < (trim := number(optns["cutOff"], "cutOff")) <= 0.5:
        raise ValueError(f"cutOff must be above 0 and at most 0.5, not {trim:g}.")
    resamples = count(optns["R"], "R")
    test = change_point(sample, trim=trim, method="permutation", n_resamples=resamples, **running)
    return _result(kind, test, optns, tau=test.n_before)


def _result(kind: str, test: HomogeneityResults, optns: Options, **fields: Any) -> Result:
    bridges = count(optns.get("Q", 1), "Q")
    pvalues = {
        "pval": partial(test.pvalue_by, "permutation"),
        "pvalAsy": partial(test.pvalue_by, "asymptotic", n_resamples=bridges),
    }
    if optns["boot"]:
        pvalues["pvalBoot"] = partial(test.pvalue_by, "bootstrap")
    fields |= {"statistic": test.statistic, "optns": optns}
    return Result(kind, test.objects.notes, **pvalues, **fields)
