"""Matching tables, columns and other samples to a sample's units."""

from collections.abc import Mapping
from typing import Any, Protocol, Self, TypeVar

import numpy as np
import pandas as pd

from ..numerics.arrays import Array
from ..numerics.checks import first_few
from ..report.summary import label_text
from .tables import PerUnit, as_pandas, column, numbers_and_unit, plain_keys, refuse_units
from .tables import supplies_labels as supplies_labels
from .times import read_times


class Units(Protocol):
    """What matching needs to know of a sample."""

    @property
    def index(self) -> pd.Index: ...
    @property
    def labelled(self) -> bool: ...
    @property
    def notes(self) -> tuple[str, ...]: ...
    def __len__(self) -> int: ...
    def __getitem__(self, key: Any) -> Self: ...


Other = TypeVar("Other", bound=Units)


def match_rows(sample: Units, table: pd.DataFrame, what: str) -> Array:
    """The position in ``table`` of each unit's row: by label if the sample has labels."""
    if not sample.labelled:
        check_length(sample, len(table), what)
        return np.arange(len(table))
    names, units = list(sample.index.names), sample.index
    known = [name for name in names if name is not None and name in (*table, *table.index.names)]
    if known:
        parts = [pd.Index(column(table, name)) for name in known]
        keys = parts[0] if len(parts) == 1 else pd.MultiIndex.from_arrays(parts)
        if len(known) < len(names):
            # A table of subjects serves all of each subject's visits.
            codes, shared = units.droplevel([x for x in names if x not in known]).factorize()
            return match_labels(shared.set_names(known), keys, what)[codes]
    elif supplies_labels(table.index):
        keys = table.index
    else:
        wanted = "" if None in names else f"a column {first_few(names)} or "
        raise ValueError(
            f"The objects have labels, but {what} has none to match them by. Give it {wanted}"
            "an index of the labels, or pass a plain array to match by position."
        )
    return match_labels(units, keys, what)


def match_labels(units: pd.Index, keys: pd.Index, what: str) -> Array:
    """The position among ``keys`` of each of the ``units``."""
    refuse_units(units.duplicated(), units, f"Repeated labels cannot be matched to {what}")
    if units.dtype == keys.dtype and units.equals(keys):
        return np.arange(len(keys))
    if units.nlevels != keys.nlevels:
        raise ValueError(
            f"The objects' labels have {units.nlevels} parts, and those of {what} {keys.nlevels}."
        )
    keyed = np.flatnonzero(
        np.all([keys.get_level_values(k).notna() for k in range(keys.nlevels)], axis=0)
    )
    units, keys = _plain(units), _plain(keys[keyed])
    refuse_units(keys.duplicated(), keys, f"Keys are repeated in {what}")
    positions = keys.get_indexer(units)
    if (absent := positions < 0).any():
        advice = _near_miss(units[absent], keys)
        refuse_units(absent, units, f"Some units are absent from {what}", advice)
    return keyed[positions]


def _plain(keys: pd.Index) -> pd.Index:
    parts = [plain_keys(keys.get_level_values(k)) for k in range(keys.nlevels)]
    return parts[0] if len(parts) == 1 else pd.MultiIndex.from_arrays(parts)


def _near_miss(absent: pd.Index, keys: pd.Index) -> str:
    def loose(label: Any) -> str:
        return "".join(label_text(label).casefold().split()).lstrip("0")

    candidates = {loose(key): key for key in keys.tolist()}
    for label in absent.tolist():
        if loose(label) in candidates:
            twin = candidates[loose(label)]
            return (
                f"Keys in {first_few(x or 'the index' for x in absent.names)} differ only in type, "
                f"case or spaces: {label!r} and {twin!r}."
            )
    return ""


def check_length(sample: Units, length: int, what: str) -> None:
    if length != len(sample):
        raise ValueError(f"There are {len(sample)} objects, but {what} has {length} rows.")


def per_unit(sample: Units, values: PerUnit, what: str) -> pd.Series:
    """One value for each unit, in the sample's order. Missing values are refused.

    Text names a level of the sample's index. A Series or a mapping is matched by label, and
    anything else by position.
    """
    given = as_pandas(values)
    if isinstance(given, str):
        series = pd.Series(index_level(sample.index, given, what))
    elif isinstance(given, pd.Series | Mapping):
        series = pd.Series(given)
        series = series.iloc[match_rows(sample, pd.DataFrame(index=series.index), what)]
    elif np.ndim(given) != 1:
        raise ValueError(f"{what} must hold one value for each unit.")
    else:
        check_length(sample, len(given), what)
        series = pd.Series(given)
    refuse_units(series.isna().to_numpy(), sample.index, f"{what} is missing")
    return series.set_axis(sample.index)


def index_level(index: pd.Index, name: str, what: str) -> pd.Index:
    if name not in index.names:
        named = [level for level in index.names if level is not None]
        raise ValueError(
            f"The index has no level {name!r}; it has {first_few(named) or 'no named level'}. "
            f"Pass {what} as a level's name, or as one value for each unit."
        )
    return index.get_level_values(name)


def numbers_per_unit(sample: Units, values: PerUnit, what: str) -> Array:
    numbers, _ = numbers_and_unit(per_unit(sample, values, what), what)
    refuse_units(np.isinf(numbers), sample.index, f"{what} is infinite")
    return numbers


def pair(sample: Units, other: Other, what: str) -> Other:
    """``other`` with one unit for each of the sample's: by label if both have labels."""
    if sample.labelled and other.labelled:
        positions = match_labels(sample.index, other.index, what)
        return other if np.array_equal(positions, np.arange(len(other))) else other[positions]
    check_length(sample, len(other), what)
    return other


def predictor_notes(endog: Units, exog: Units) -> list[str]:
    """What was dropped from objects that serve as predictors, or is left out in pairing them."""
    notes = [f"In exog: {note}" for note in exog.notes]
    if len(exog) > len(endog):
        notes.append(f"Units of exog with no outcome, ignored: {len(exog) - len(endog)}.")
    return notes


def time_order(sample: Units, time: PerUnit | None = None) -> Array:
    """The positions of the units in time: by ``time``, else by a numeric or date index."""
    if time is None and not sample.labelled:
        return np.arange(len(sample))
    times = read_times(sample.index if time is None else pd.Index(per_unit(sample, time, "time")))
    refuse_units(times.duplicated(keep=False), sample.index, "Some units share a time")
    return np.asarray(times.argsort())
