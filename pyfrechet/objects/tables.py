"""Reading numbers and unit keys from users' tables and arrays."""

import datetime
import re
import unicodedata
import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd

from ..numerics.arrays import Array
from ..numerics.checks import first_few
from ..numerics.errors import FrechetWarning
from ..report.summary import label_text

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
# R's missing integer, which rpy2 hands over as it is stored.
_R_MISSING = -(2**31)
_WORD = re.compile(r"[^\W\d_]{3}")
_ACCENTS = re.compile("[\u0300-\u036f]")
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d])[\s_.,'’-]+(?=[^\W\d])")
_TOTALS = {"all", "grand total", "overall", "sum", "total", "totals"}
# What to do about text in place of a number. The first form that fits counts.
_ADVICE_BY_FORM = [
    (r"[-+]?\d{1,3}(,\d{3})+(\.\d+)?", "Read it with thousands=',' or decimal=',' in read_csv."),
    (r"[-+]?[\d. ]*,\d+(e.*)?", "Read it with decimal=',' in read_csv."),
    (
        r"\d\d?:\d\d(:\d\d)?( ?[ap]m)?",
        "Convert times of day with pandas.to_datetime(...).dt.time, and durations with "
        "pandas.to_timedelta.",
    ),
    (r"\d{4}-\d\d-\d\d.*", "Convert dates with pandas.to_datetime, and subtract a start."),
    (
        r".*\d\D*(-|–|to|, )\D*\d.*|.*\d\+",
        "Ranges are bins: Distributions.from_long reads them as values, and from_histograms as "
        "the labels of columns.",
    ),
    (
        r"[-+$€£¥ ]*\d[^<>≤≥]*",
        "Remove units and signs with .str.replace, then use pandas.to_numeric.",
    ),
]


class ConvertsToPandas(Protocol):
    """A Polars or Arrow table or column."""

    def to_pandas(self) -> pd.DataFrame | pd.Series: ...


# A table with named columns.
Table: TypeAlias = pd.DataFrame | pd.Series | Mapping[Any, Any] | ConvertsToPandas
# Numbers for each unit: a table or an array with one row a unit, or lists in a list or a mapping.
RowsOfNumbers: TypeAlias = Table | Array | Iterable[Any]
# The name of a column, or a list of names.
Columns: TypeAlias = Hashable | Sequence[Hashable]
# (lower, upper), as numbers, durations or times of day. None is no bound.
Ends: TypeAlias = Sequence[float | datetime.timedelta | datetime.time | None] | Array
# The labels of units or of variables. The columns of a table make labels of several parts.
Labels: TypeAlias = pd.Index | pd.Series | pd.DataFrame | Array | Sequence[Any] | ConvertsToPandas
# One value for each unit: the name of a column or an index level, values by label, or values
# in the units' order.
PerUnit: TypeAlias = (
    str | pd.Series | Mapping[Any, Any] | pd.Index | Array | Sequence[Any] | ConvertsToPandas
)


def as_pandas(data: Any) -> Any:
    """A Polars, Arrow or Dask table or column as pandas; anything else as it is."""
    data = data.compute() if hasattr(data, "__dask_graph__") else data
    return data.to_pandas() if hasattr(data, "to_pandas") else data


def as_frame(data: Any, what: str = "data") -> pd.DataFrame:
    data = as_pandas(data)
    if isinstance(data, pd.Series):
        return data.to_frame()
    if isinstance(data, Mapping):
        scalars = all(np.ndim(value) == 0 for value in data.values())
        return pd.DataFrame([data] if scalars else data)
    if not isinstance(data, pd.DataFrame):
        raise TypeError(f"{what} must be a DataFrame, not {type(data).__name__}.")
    return data


def column(table: pd.DataFrame, name: Hashable) -> pd.Series:
    """A column or an index level, by name."""
    if name in table.columns:
        if isinstance(found := table[name], pd.DataFrame):
            raise ValueError(f"The table has {found.shape[1]} columns named {name!r}.")
        return found
    if name is not None and name in table.index.names:
        return pd.Series(table.index.get_level_values(name), table.index)
    raise ValueError(f"The table has no column {name!r}; it has {first_few(table.columns, 12)}.")


def numbers_and_unit(values: pd.Series, what: str) -> tuple[Array, str | None]:
    """Floats with NaN for missing. Durations become seconds, and times of day hours."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object)
    if values.dtype.kind in "biuf":
        return _without_r_missing(values.to_numpy(float, na_value=np.nan), values.dtype), None
    present = values.dropna().astype(object) if values.dtype.kind != "m" else values
    kind = "timedelta" if values.dtype.kind == "m" else pd.api.types.infer_dtype(present)
    if kind in _NUMBERS or not len(present):
        numbers = values.astype(object).where(values.notna(), np.nan).to_numpy(float)
        return _without_r_missing(numbers, values.dtype), None
    if kind.startswith("timedelta"):
        return pd.to_timedelta(values).dt.total_seconds().to_numpy(float, na_value=np.nan), "s"
    if kind == "time":
        return np.array([_hours(x) if pd.notna(x) else np.nan for x in values]), "h"
    if kind == "complex":
        raise ValueError(f"{what} holds complex numbers.")
    if kind.startswith("date"):
        raise ValueError(f"{what} holds dates. Subtract a start, or take the time of day.")
    unreadable = present[pd.to_numeric(present.astype(str), errors="coerce").isna()]
    examples = (unreadable if len(unreadable) else present).astype(str).unique()
    raise ValueError(
        f"{what} holds text where numbers are needed, such as {first_few(examples, 3)}. "
        + (
            _advice_on_text(examples[0])
            if len(unreadable)
            else "Convert it with pandas.to_numeric."
        )
    )


def _advice_on_text(example: str) -> str:
    for form, advice in _ADVICE_BY_FORM:
        if re.fullmatch(form, example.strip().casefold()):
            return advice
    return (
        "If it stands for a number, such as a limit of measurement, put that in with "
        f"pandas.to_numeric(values.replace({{{example!r}: number}})); None makes it missing. "
        "If it labels the units, make it the index."
    )


def _without_r_missing(numbers: Array, *dtypes: Any) -> Array:
    if any(x.kind in "iO" for x in dtypes) and (absent := numbers == _R_MISSING).any():
        return np.where(absent, np.nan, numbers)
    return numbers


def _hours(time: datetime.time) -> float:
    return time.hour + time.minute / 60 + (time.second + time.microsecond / 1e6) / 3600


def numeric_column(table: pd.DataFrame, name: Hashable) -> Array:
    """A column's numbers, with NaN for missing. Infinite values are refused."""
    values, _ = numbers_and_unit(column(table, name), f"Column {name!r}")
    if (infinite := np.isinf(values)).any():
        rows = first_few(map(label_text, table.index[infinite]))
        raise ValueError(f"Column {name!r} has infinite values, in rows {rows}.")
    return values


def numeric_array(values: Any, what: str) -> Array:
    """A rectangular array of floats with NaN for missing. It may share the input's memory."""
    return array_and_unit(values, what)[0]


def array_and_unit(values: Any, what: str) -> tuple[Array, str | None]:
    """As ``numeric_array``, with the unit in which durations or times of day were read."""
    if type(values) is np.ndarray and values.dtype.kind == "f":
        return values.astype(float, copy=False), None
    values = as_pandas(values)
    if isinstance(values, pd.Series):
        return numbers_and_unit(values, what)
    if isinstance(values, pd.DataFrame):
        if all(isinstance(x, np.dtype) and x.kind in "biuf" for x in values.dtypes):
            return _without_r_missing(values.to_numpy(float), *set(values.dtypes)), None
        parts = [numbers_and_unit(x, f"Column {key!r} of {what}") for key, x in values.items()]
        return np.column_stack([x for x, _ in parts]), next((x for _, x in parts if x), None)
    if np.ma.isMaskedArray(values):
        return np.ma.filled(values.astype(float), np.nan), None
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"The rows of {what} differ in size.") from None
    if array.dtype.kind in "biuf":
        return _without_r_missing(array.astype(float, copy=False), array.dtype), None
    numbers, unit = numbers_and_unit(pd.Series(array.ravel()), what)
    return numbers.reshape(array.shape), unit


def supplies_labels(index: pd.Index) -> bool:
    """Whether an index holds more than the row numbers that pandas gives by default."""
    if not isinstance(index, pd.RangeIndex) or index.name is not None:
        return True
    return index.step < 0 and len(index) > 1  # a table turned upside down


def are_row_numbers(index: pd.Index) -> bool:
    """Whether an index could be what sorting or filtering leaves of a table's row numbers."""
    whole = index.nlevels == 1 and index.name is None and index.dtype.kind in "iu"
    return bool(whole and len(index) and not index.hasnans and index.min() >= 0 and index.is_unique)


def as_index(labels: Labels) -> pd.Index:
    """Labels as an index that shares no memory with a user's array or column."""
    given = as_pandas(labels)
    if isinstance(given, pd.DataFrame):
        return pd.MultiIndex.from_frame(given)
    if isinstance(given, str):
        raise TypeError(
            f"Give the labels themselves, as in table[{given!r}], not the name of their column."
        )
    return given if isinstance(given, pd.Index) else pd.Index(given, copy=True)


def unit_index(index: Any, n: int, data: Any = None) -> pd.Index:
    """The labels of n units: ``index``, else those of pandas ``data``, else none."""
    if index is None:
        return data.index if isinstance(data, pd.DataFrame | pd.Series) else pd.RangeIndex(n)
    index = as_index(index)
    if len(index) != n:
        raise ValueError(f"index has {len(index)} labels, but there are {n} units.")
    return index


def refuse_units(bad: Array, index: pd.Index, problem: str, advice: str = "") -> None:
    """Raise an error that names the units where ``bad`` holds, if there are any."""
    if bad.any():
        units = first_few(x if isinstance(x, int) else label_text(x) for x in index[bad].tolist())
        noun = "units" if bad.sum() > 1 else "unit"
        raise ValueError(f"{problem}: {noun} {units}. {advice}".rstrip())


def count_note(what: str, count: int) -> tuple[str, ...]:
    """A note for summaries, unless there is nothing to count."""
    return (f"{what}: {count}.",) if count else ()


def key_names(unit: Any) -> list[Hashable]:
    return list(unit) if isinstance(unit, list | tuple) else [unit]


def unit_codes(table: pd.DataFrame, unit: Any, used: Array) -> tuple[Array, pd.Index]:
    """Each row's position among the sorted keys in the ``unit`` column or columns.

    A row without a key gets -1, and is refused if ``used`` says that it holds data.
    """
    names = key_names(unit)
    codes, labels = zip(*(_factorize(column(table, name), used) for name in names))
    if len(names) == 1:
        return codes[0], labels[0]
    keyed = np.all([code >= 0 for code in codes], axis=0)
    sizes = [len(label) for label in labels]
    joint = np.full(len(table), -1)
    joint[keyed], cells = pd.factorize(
        np.ravel_multi_index([code[keyed] for code in codes], sizes), sort=True
    )
    return joint, pd.MultiIndex(labels, np.unravel_index(cells, sizes), names=names)


def _factorize(keys: pd.Series, used: Array) -> tuple[Array, pd.Index]:
    codes, labels = pd.factorize(keys, sort=True)
    if labels.dtype.kind == "i" and len(labels) and labels[0] == _R_MISSING:
        codes, labels = np.maximum(codes - 1, -1), labels[1:]
    if len(codes) and codes.min() < 0 and (orphans := (codes < 0) & used).any():
        rows = first_few(map(label_text, keys.index[orphans]))
        raise ValueError(f"Column {keys.name!r} is missing in rows that hold data: {rows}.")
    labels = plain_keys(labels).rename(keys.name)
    if labels.dtype.kind == "O":
        refuse_near_duplicates(labels, f"Column {keys.name!r}", totals=True)
    return codes, labels


def plain_keys(keys: pd.Index) -> pd.Index:
    """Keys without their storage type: categorical, nullable, Arrow, or floats from blanks."""
    if not isinstance(keys.dtype, np.dtype | pd.DatetimeTZDtype) or keys.dtype == object:
        keys = pd.Index(keys.tolist(), name=keys.name, tupleize_cols=False)
    if keys.inferred_type == "date":
        return pd.DatetimeIndex(keys)
    if keys.dtype.kind == "f" and (np.abs(keys) < 2**53).all() and (keys % 1 == 0).all():
        return keys.astype("int64")
    return keys


def refuse_near_duplicates(labels: pd.Index, what: str, totals: bool = False) -> None:
    """Distinct labels that read alike, such as "a" and "a ", are almost surely one."""
    if (twins := labels.astype(str).str.normalize("NFC").str.strip().duplicated(keep=False)).any():
        raise ValueError(
            f"{what} has values that differ only in type or in spaces, or in how an accent is "
            f"encoded: {first_few(labels[twins])}."
        )
    warn_of_slips(labels, what, totals)


def warn_of_slips(labels: pd.Index, what: str, totals: bool = False) -> None:
    """Warn of names that are likely one, as "Lyon" and "LYON", and of ``totals`` among units."""
    if isinstance(labels, pd.MultiIndex):
        for level in labels.remove_unused_levels().levels:
            warn_of_slips(level, what, totals)
        return
    if labels.dtype.kind != "O" or len(labels) < 2:
        return
    texts = [label for label in labels.unique().tolist() if isinstance(label, str)]
    folded = _folded(texts)
    if len(distinct := set(folded)) == len(texts) and _TOTALS.isdisjoint(distinct):
        return
    spellings: dict[str, list[str]] = {}
    for label, key in zip(texts, folded):
        # Short codes such as "a" and "A", or "Aa" and "AA", are often both meant.
        if _WORD.search(label):
            spellings.setdefault(key, []).append(label)
    if twins := [label for group in spellings.values() if len(group) > 1 for label in group]:
        message = (
            f"{what} has values that differ only in case, accents or punctuation: "
            f"{first_few(twins, 6)}. They are kept apart; if they are one, spell them alike."
        )
        warnings.warn(message, FrechetWarning, stacklevel=2)
    if totals and (found := sorted(_TOTALS & spellings.keys())):
        message = (
            f"{what} has the value {spellings[found[0]][0]!r}, which is kept like any other. "
            "If it is a total of the others, leave it out."
        )
        warnings.warn(message, FrechetWarning, stacklevel=2)


def _folded(texts: list[str]) -> list[str]:
    """Texts without case, accents, outer punctuation, or marks between their words."""
    folded = [text.casefold().strip(" .,;:*\0") for text in texts]
    return [text if text.isascii() and text.isalnum() else _unmarked(text) for text in folded]


def _unmarked(text: str) -> str:
    return _BETWEEN_WORDS.sub(" ", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
