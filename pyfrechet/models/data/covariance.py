"""From a user's ``cov_type``, ``cov_kwds`` and ``time`` to the dependence that they stand for."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ...inference.dependence import Clustered, Dependence, Independent, Serial
from ...numerics.arrays import Array
from ...numerics.checks import check_choice, check_count, first_few
from ...objects.matching import time_order
from ...objects.tables import PerUnit
from .units import Units

CovType = str | Dependence
CovKeywords = Mapping[str, Any] | None

_KEYWORDS: dict[str, set[str]] = {f"HC{k}": set() for k in range(4)} | {
    "sandwich": set(),
    "cluster": {"groups"},
    "CR1": {"groups"},
    "HAC": {"maxlags"},
}


def read_dependence(
    units: Units, cov_type: CovType, cov_kwds: CovKeywords, order: Array | None
) -> Dependence:
    if isinstance(cov_type, Dependence):
        return cov_type
    check_choice("cov_type", cov_type, _KEYWORDS)
    keywords, allowed = dict(cov_kwds or {}), _KEYWORDS[cov_type]
    if unknown := keywords.keys() - allowed:
        raise ValueError(
            f"Unknown cov_kwds {first_few(unknown)}: cov_type={cov_type!r} takes "
            f"{first_few(allowed) or 'none'}."
        )
    if cov_type == "HAC":
        if (lags := keywords.get("maxlags")) is not None:
            check_count("maxlags", lags, 0)
        return Serial(read_order(units, None) if order is None else order, lags)
    if "groups" not in allowed:
        return Independent(len(units.kept), cov_type)
    if keywords.get("groups") is None:
        raise ValueError(f'cov_type={cov_type!r} needs cov_kwds={{"groups": ...}}.')
    codes, labels = pd.factorize(units.column(keywords["groups"], "groups"), sort=True)
    if len(labels) < 2:
        raise ValueError("groups must hold at least two clusters.")
    return Clustered(codes, labels, cov_type)


def read_order(units: Units, time: PerUnit | None) -> Array:
    """The positions of the units in time."""
    return time_order(units.sample, None if time is None else units.column(time, "time").array)
