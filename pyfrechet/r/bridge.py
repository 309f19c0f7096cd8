"""Calling R through rpy2. Arguments cross as values, so no text of a user's is ever parsed."""

import os
import shutil
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ..numerics.arrays import Array

_INTEGER_NA = np.iinfo(np.int32).min
_HELPERS = """list(
  apply = function(f, arguments) tryCatch(
    suppressMessages(suppressWarnings(do.call(f, arguments, TRUE))),
    error = function(e) structure(conditionMessage(e), class = "stopped")),
  find = function(package, name) utils::getFromNamespace(name, package),
  has = function(package) suppressMessages(requireNamespace(package, quietly = TRUE)),
  version = function(package) as.character(utils::packageVersion(package)),
  dense = function(x) if (methods::is(x, "Matrix")) as.matrix(x)
)"""


class RUnavailableError(ImportError):
    """R, rpy2 or an R package is not installed."""


class RError(RuntimeError):
    """R stopped with an error."""


@cache
def _robjects() -> Any:
    advice = "conda-forge's r-base and rpy2 work together in one environment."
    if not (os.environ.get("R_HOME") or shutil.which("R")):
        raise RUnavailableError(f"This needs R: it is not on PATH, and R_HOME is not set. {advice}")
    try:
        from rpy2 import robjects
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        raise RUnavailableError(f"This needs rpy2, which did not load: {error}. {advice}") from None
    return robjects


@cache
def define(source: str) -> Any:
    """An R object from the project's own constant source code."""
    return _robjects().rinterface.evalr(source)


def _helper(name: str) -> Any:
    helpers = define(_HELPERS)
    return helpers[list(helpers.do_slot("names")).index(name)]


def require(*packages: str) -> dict[str, str]:
    """The versions of R and of these R packages, or an error that says what is missing."""
    for package in packages:
        if not _helper("has")(to_r(package))[0]:
            raise RUnavailableError(
                f'This needs the R package {package}. In R, run install.packages("{package}").'
            )
    found = {name: _helper("version")(to_r(name))[0] for name in ("base", *packages)}
    return {"R": found.pop("base")} | found


def prepare(function: Any, arguments: Mapping[str, Any]) -> Callable[[], Any]:
    """A call that runs in R alone. ``function`` is "package::name", or comes from ``define``."""
    if isinstance(function, str):
        package, name = function.split("::")
        require(package)
        function = _helper("find")(to_r(package), to_r(name))
    apply, converted = _helper("apply"), to_r(arguments)

    def run() -> Any:
        value = apply(function, converted)
        if "stopped" in value.rclass:
            raise RError(f"R stopped: {value[0]}")
        return value

    return run


def call(function: Any, /, **arguments: Any) -> Any:
    """Call R with Python values, and return Python values."""
    return from_r(prepare(function, arguments)())


def to_r(value: Any) -> Any:
    """A dict is a named list, a list an unnamed one, and an array a vector, matrix or array."""
    r = _robjects().rinterface
    if value is None:
        return r.NULL
    if isinstance(value, r.Sexp):
        return value
    if isinstance(value, Mapping | list | tuple):
        items = value.values() if isinstance(value, Mapping) else value
        converted = r.ListSexpVector([to_r(item) for item in items])
        if isinstance(value, Mapping) and value:
            converted.do_slot_assign("names", r.StrSexpVector(list(map(str, value))))
        return converted
    array = np.asarray(value)
    flat = array.ravel(order="F")
    if not array.size:
        converted = r.FloatSexpVector([])
    elif array.dtype.kind in "iuf":
        converted = r.FloatSexpVector.from_memoryview(flat.astype(float).data)
    elif array.dtype.kind == "b":
        converted = r.BoolSexpVector(flat.tolist())
    else:
        converted = r.StrSexpVector(list(map(str, flat)))
    if array.ndim > 1:
        converted.do_slot_assign("dim", r.IntSexpVector(array.shape))
    return converted


def from_r(value: Any) -> Any:
    """R objects as dicts, lists, frames, arrays and scalars, with NA as NaN or None.

    Python's containers are searched for them, and anything else is returned as it is.
    """
    if type(value).__module__.startswith("rpy2"):
        return _from_rpy2(value)
    if isinstance(value, dict):
        return {key: from_r(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [x if type(x) in (float, int) else from_r(x) for x in value]
    # rpy2's own converters hand over an integer NA as the least 32-bit integer.
    if isinstance(value, pd.DataFrame) and any(x == np.int32 for x in value.dtypes):
        return value.mask(value == _INTEGER_NA)
    if getattr(value, "dtype", None) == np.int32 and np.any(absent := value == _INTEGER_NA):
        return value * np.where(absent, np.nan, 1.0)
    return value


def _from_rpy2(value: Any) -> Any:
    if type(value).__name__ == "NamedList":
        return _named(list(value.names()), [from_r(item) for item in value.values()])
    kind = getattr(getattr(value, "typeof", None), "name", "NA")
    if kind in ("NILSXP", "NA"):
        return None if kind == "NILSXP" else np.nan
    if kind in ("S4SXP", "OBJSXP"):
        return from_r(_helper("dense")(value))
    if kind not in ("VECSXP", "STRSXP", "REALSXP", "INTSXP", "LGLSXP"):
        return value
    attributes = {name: value.do_slot(name) for name in value.list_attrs()}
    if kind == "VECSXP":
        return _from_list(value, attributes)
    flat = _elements(value, kind)
    if "levels" in attributes:
        codes = np.nan_to_num(flat).astype(int) - 1
        return pd.Categorical.from_codes(codes, list(attributes["levels"]))
    if "dim" in attributes:
        return flat.reshape(list(attributes["dim"]), order="F")
    return flat.tolist()[0] if len(flat) == 1 else flat


def _from_list(value: Any, attributes: dict[str, Any]) -> Any:
    items = [from_r(item) for item in _robjects().rinterface.ListSexpVector(value)]
    named = _named(list(attributes.get("names", [])), items)
    if "data.frame" not in list(attributes.get("class", [])):
        return named
    return pd.DataFrame({name: [x] if np.ndim(x) == 0 else x for name, x in dict(named).items()})


def _elements(value: Any, kind: str) -> Array:
    """Of an atomic vector, in R's order."""
    r = _robjects().rinterface
    if kind == "STRSXP":
        return np.array([x if isinstance(x, str) else None for x in r.StrSexpVector(value)], object)
    vectors = {"REALSXP": r.FloatSexpVector, "INTSXP": r.IntSexpVector, "LGLSXP": r.BoolSexpVector}
    if not len(vector := vectors[kind](value)):
        # It has no memory to view.
        return np.empty(0)
    flat = from_r(np.array(vector.memoryview()).ravel(order="F"))
    return flat.astype(bool) if kind == "LGLSXP" and flat.dtype.kind == "i" else flat


def _named(names: list[Any], items: list[Any]) -> Any:
    keys = {name for name in names if name and isinstance(name, str)}
    return dict(zip(names, items)) if items and len(keys) == len(items) else items
