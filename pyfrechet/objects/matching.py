"""Matching tables, columns and other samples to a sample's units."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from ..numerics.arrays import Array
from ..numerics.checks import first_few
from ..report.summary import label_text
from .tables import as_pandas, column, numbers_and_unit, plain_keys, refuse_units

if TYPE_CHECKING:
    from .sample import Sample

Other = TypeVar("Other", bound="Sample")

_ISO_DATE = r"\d{4}-\d\d-\d\d"


def supplies_labels(index: pd.Index) -> bool:
    return not (isinstance(index, pd.RangeIndex) and index.name is None)


def match_rows(sample: Sample, table: pd.DataFrame, what: str) -> Array:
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


def check_length(sample: Sample, length: int, what: str) -> None:
    if length != len(sample):
        raise ValueError(f"There are {len(sample)} objects, but {what} has {length} rows.")


def per_unit(sample: Sample, values: Any, what: str) -> pd.Series:
    """One value for each unit, in the sample's order. Missing values are refused.

    A Series or a mapping is matched by label, and anything else by position.
    """
    values = as_pandas(values) if not isinstance(values, pd.Series) else values
    if isinstance(values, Mapping):
        values = pd.Series(values)
    if isinstance(values, pd.Series):
        values = values.iloc[match_rows(sample, values.to_frame("\0"), what)]
    elif np.ndim(values) != 1:
        raise ValueError(f"{what} must hold one value for each unit.")
    else:
        check_length(sample, len(values), what)
        values = pd.Series(values)
    values = values.set_axis(sample.index)
    refuse_units(values.isna().to_numpy(), sample.index, f"{what} is missing")
    return values


def numbers_per_unit(sample: Sample, values: Any, what: str) -> Array:
    numbers, _ = numbers_and_unit(per_unit(sample, values, what), what)
    refuse_units(np.isinf(numbers), sample.index, f"{what} is infinite")
    return numbers


def pair(sample: Sample, other: Other, what: str) -> Other:
    """``other`` with one unit for each of the sample's: by label if both have labels."""
    if sample.labelled and other.labelled:
        positions = match_labels(sample.index, other.index, what)
        return other if np.array_equal(positions, np.arange(len(other))) else other[positions]
    check_length(sample, len(other), what)
    return other


def predictor_notes(endog: Sample, exog: Sample) -> list[str]:
    """What was dropped from objects that serve as predictors, or is left out in pairing them."""
    notes = [f"In exog: {note}" for note in exog.notes]
    if len(exog) > len(endog):
        notes.append(f"Units of exog with no outcome, ignored: {len(exog) - len(endog)}.")
    return notes


def time_order(sample: Sample, time: Any = None) -> Array:
    """The positions of the units in time: by ``time``, else by a numeric or date index."""
    if time is None and not sample.labelled:
        return np.arange(len(sample))
    times = sample.index if time is None else pd.Index(per_unit(sample, time, "time"))
    if times.nlevels == 1 and not getattr(times.dtype, "ordered", False):
        times = plain_keys(times)
    if time is not None and times.inferred_type == "string" and times.str.match(_ISO_DATE).all():
        times = pd.to_datetime(times, format="ISO8601", utc=True)
    if not (times.dtype.kind in "iufmM" or getattr(times.dtype, "ordered", False)) and not (
        isinstance(times, pd.PeriodIndex)
    ):
        raise ValueError(
            "This needs the units' order in time, and text does not give one. "
            "Pass time= with a number or a date for each unit."
        )
    refuse_units(times.duplicated(keep=False), sample.index, "Some units share a time")
    return np.asarray(times.argsort())
