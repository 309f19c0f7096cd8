"""The user's choice of covariance, and the sandwich that it stands for."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ....inference import sandwich
from ....numerics.arrays import Array
from ....numerics.checks import check_choice, check_count, first_few
from ....numerics.errors import UndefinedError
from ....numerics.least_squares import LeastSquares
from ....objects.matching import time_order
from ....objects.sample import Sample
from ....report.summary import label_text
from ...data.design import Design

_KEYWORDS: dict[str, set[str]] = {f"HC{k}": set() for k in range(4)} | {
    "cluster": {"groups"},
    "CR1": {"groups"},
    "HAC": {"maxlags"},
}


@contextmanager
def naming_sole_support(labels: pd.Index, noun: str, what: str) -> Iterator[None]:
    try:
        yield
    except sandwich.SoleSupport as error:
        raise UndefinedError(
            f"{what} undefined: {noun} {first_few(map(label_text, labels[error.positions]))} alone "
            "determines a coefficient (leverage 1). Merge rare levels, or leave it out."
        ) from None


@dataclass(frozen=True)
class Covariance:
    kind: str
    codes: Array | None = None
    clusters: pd.Index | None = None
    order: Array | None = None
    lags: int | None = None

    def sandwich(self, fit: LeastSquares, endog: Sample, residuals: Array) -> sandwich.Sandwich:
        if len(fit.basis) == len(fit.hat):
            raise UndefinedError("There are as many coefficients as units, so none has an error.")
        named = (endog.index, "unit") if self.clusters is None else (self.clusters, "cluster")
        with naming_sole_support(*named, f"{self.kind} standard errors are"):
            if self.codes is not None:
                if self.kind == "CR1":
                    return sandwich.cr1_sandwich(fit, self.codes)
                rho = sandwich.cluster_correlation(residuals, endog.coord_weights, self.codes)
                return sandwich.Jackknife(fit, self.codes, rho)
            if self.kind == "HAC" and self.order is not None:
                if self.lags is None:
                    rho = sandwich.autocorrelation(residuals, endog.coord_weights, self.order)
                    return sandwich.Cosines(fit, self.order, rho)
                return sandwich.NeweyWest(fit, self.order, self.lags)
            return sandwich.independent_sandwich(self.kind, fit)

    def describe(self) -> str:
        if self.clusters is not None:
            return f"{self.kind}, {len(self.clusters)} groups"
        if self.kind == "HAC" and self.order is not None:
            cosines = f"{sandwich.cosine_terms(len(self.order))} cosines"
            return f"HAC, {cosines if self.lags is None else f'{self.lags} lags'}"
        return self.kind


def read_covariance(
    design: Design, kind: str, keywords: Mapping[str, Any] | None, time: Any
) -> Covariance:
    check_choice("cov_type", kind, _KEYWORDS)
    keywords, endog = dict(keywords or {}), design.endog
    if unknown := keywords.keys() - _KEYWORDS[kind]:
        takes = first_few(_KEYWORDS[kind]) or "none"
        raise ValueError(f"Unknown cov_kwds {first_few(unknown)}: cov_type={kind!r} takes {takes}.")
    if kind != "HC3" and not endog.space.flat:
        raise ValueError(
            f"cov_type={kind!r} needs a flat space. Under the {endog.space.metric} metric, "
            "tests permute the units and assume that they are independent."
        )
    order = None
    if kind == "HAC" or time is not None:
        order = time_order(endog, None if time is None else design.per_unit(time, "time").array)
    if (lags := keywords.get("maxlags")) is not None:
        check_count("maxlags", lags, 0)
    if "groups" not in _KEYWORDS[kind]:
        return Covariance(kind, order=order, lags=lags)
    if keywords.get("groups") is None:
        raise ValueError(f'cov_type={kind!r} needs cov_kwds={{"groups": ...}}.')
    return Covariance(kind, *design.clusters(keywords["groups"]), order)
