"""Reading numbers and unit keys from users' tables and arrays."""

import datetime
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd

from ..numerics.arrays import Array
from ..numerics.checks import first_few
from ..report.summary import label_text

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}


class ConvertsToPandas(Protocol):
    """A Polars or Arrow table or column."""

    def to_pandas(self) -> pd.DataFrame | pd.Series: ...


# A table with named columns.
Table: TypeAlias = pd.DataFrame | pd.Series | Mapping[Any, Any] | ConvertsToPandas
# The labels of units or of variables. The columns of a table make labels of several parts.
Labels: TypeAlias = pd.Index | pd.Series | pd.DataFrame | Array | Sequence[Any] | ConvertsToPandas
# One value for each unit: the name of a column or an index level, values by label, or values
# in the units' order.
PerUnit: TypeAlias = (
    str | pd.Series | Mapping[Any, Any] | pd.Index | Array | Sequence[Any] | ConvertsToPandas
)


def as_pandas(data: Any) -> Any:
    """A Polars or Arrow table or column as pandas; anything else as it is."""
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
        return values.to_numpy(float, na_value=np.nan), None
    present = values.dropna().astype(object) if values.dtype.kind != "m" else values
    kind = "timedelta" if values.dtype.kind == "m" else pd.api.types.infer_dtype(present)
    if kind in _NUMBERS or not len(present):
        return values.astype(object).where(values.notna(), np.nan).to_numpy(float), None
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
        f"{what} holds text where numbers are needed, such as {first_few(examples, 3)}. Convert it "
        "first, for instance with decimal=',' in read_csv or with pandas.to_numeric."
    )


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
    if type(values) is np.ndarray and values.dtype.kind in "biuf":
        return values.astype(float, copy=False)
    values = as_pandas(values)
    if isinstance(values, pd.Series):
        return numbers_and_unit(values, what)[0]
    if isinstance(values, pd.DataFrame):
        if all(isinstance(x, np.dtype) and x.kind in "biuf" for x in values.dtypes):
            return values.to_numpy(float)
        parts = [numbers_and_unit(x, f"Column {key!r} of {what}")[0] for key, x in values.items()]
        return np.column_stack(parts)
    if np.ma.isMaskedArray(values):
        return np.ma.filled(values.astype(float), np.nan)
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"The rows of {what} differ in size.") from None
    if array.dtype.kind in "biuf":
        return array.astype(float, copy=False)
    return numbers_and_unit(pd.Series(array.ravel()), what)[0].reshape(array.shape)


def supplies_labels(index: pd.Index) -> bool:
    """Whether an index holds more than the row numbers that pandas gives by default."""
    return not (isinstance(index, pd.RangeIndex) and index.name is None)


def unit_index(index: Any, n: int, data: Any = None) -> pd.Index:
    """The labels of n units: ``index``, else those of pandas ``data``, else none."""
    if index is None:
        return data.index if isinstance(data, pd.DataFrame | pd.Series) else pd.RangeIndex(n)
    index = as_pandas(index)
    if isinstance(index, pd.DataFrame):
        index = pd.MultiIndex.from_frame(index)
    index = index if isinstance(index, pd.Index) else pd.Index(index)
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
    if len(codes) and codes.min() < 0 and (orphans := (codes < 0) & used).any():
        rows = first_few(map(label_text, keys.index[orphans]))
        raise ValueError(f"Column {keys.name!r} is missing in rows that hold data: {rows}.")
    labels = plain_keys(labels).rename(keys.name)
    if labels.dtype.kind == "O":
        refuse_near_duplicates(labels, f"Column {keys.name!r}")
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


def refuse_near_duplicates(labels: pd.Index, what: str) -> None:
    """Distinct labels that read alike, such as "a" and "a ", are almost surely one."""
    if (twins := labels.astype(str).str.normalize("NFC").str.strip().duplicated(keep=False)).any():
        raise ValueError(
            f"{what} has values that differ only in type or in spaces, or in how an accent is "
            f"encoded: {first_few(labels[twins])}."
        )
