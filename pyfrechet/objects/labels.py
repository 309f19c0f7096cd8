"""The labels that a constructor's data carry, and what ``index=`` and ``names=`` do to them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..numerics.arrays import Array
from ..numerics.checks import first_few
from .matching import match_labels, refuse_row_numbers, refuse_shuffled, with_levels_of
from .tables import (
    Labels,
    are_row_numbers,
    as_index,
    as_pandas,
    supplies_labels,
    warn_of_slips,
)


class Carried(NamedTuple):
    """Data with one item a unit, and the labels that came with them, if any."""

    data: Any
    labels: pd.Index | None

    def take(self, positions: Array | None) -> Any:
        if positions is None:
            return self.data
        if isinstance(self.data, pd.DataFrame | pd.Series):
            return self.data.iloc[positions]
        if isinstance(self.data, np.ndarray):
            return self.data[positions]
        return [self.data[k] for k in positions]

    @property
    def labelled(self) -> bool:
        return self.labels is not None and supplies_labels(self.labels)


def carried(data: Any) -> Carried:
    """Part the labels from a mapping, a grouped column or a table."""
    data = as_pandas(data)
    if isinstance(data, pd.api.typing.SeriesGroupBy):
        data = data.agg(list)
    if isinstance(data, pd.DataFrame):
        data = _without_blanks(data)
    if isinstance(data, Mapping):
        return Carried(list(data.values()), pd.Index(list(data)))
    return Carried(data, data.index if isinstance(data, pd.DataFrame | pd.Series) else None)


def _without_blanks(table: pd.DataFrame) -> pd.DataFrame:
    """A table without the rows and columns that have neither a label nor a value."""
    if table.index.nlevels == 1 and table.index.hasnans:
        table = table[table.index.notna() | table.notna().any(axis="columns").to_numpy()]
    if table.columns.dtype.kind == "O":
        unnamed = [x for x in table.columns if str(x).startswith("Unnamed: ")]
        if blank := [x for x in unnamed if table[x].isna().all()]:
            table = table.drop(columns=blank)
    return table


def select_units(data: Any, index: Labels | None) -> Carried:
    """The data and their labels. ``index`` labels data that have none, and selects otherwise."""
    given = carried(data)
    positions, labels = chosen_units(given, index)
    return Carried(given.take(positions), labels)


def chosen_units(given: Carried, index: Labels | None) -> tuple[Array | None, pd.Index | None]:
    """The positions of the units that ``index`` asks for (None for all), and their labels."""
    own, index = given.labels, as_pandas(index)
    if own is None or index is None:
        positions, labels = None, own if index is None else as_index(index)
    elif is_column_of(own, index):
        positions, labels = None, as_index(index if index.index.equals(own) else index.loc[own])
    elif not given.labelled:
        if isinstance(index, pd.Series | pd.DataFrame):
            refuse_shuffled(own, index.index, "index")
        positions, labels = None, as_index(index)
    else:
        labels = as_index(index)
        if isinstance(given.data, pd.DataFrame | pd.Series) and are_row_numbers(own):
            if len(labels) == len(own) and not labels.isin(own).all():
                return None, labels
            if len(labels) == len(own) and not labels.equals(own):
                raise ValueError(
                    "index= could select among the table's row numbers, or replace them. Select "
                    "with table.loc[index], or replace them with table.set_axis(index)."
                )
        advice = "To rename the units, build the sample first and call .with_index(...)."
        positions = selected(own, labels, "index", advice)
        if labels.nlevels == own.nlevels and not any(labels.names):
            labels = labels.set_names(own.names)
    if labels is not None:
        warn_of_slips(labels, "The index", totals=True)
    return positions, labels


def chosen_names(
    own: pd.Index | None, names: Labels | None, size: int
) -> tuple[Array | None, pd.Index]:
    """As ``chosen_units``, for the names of ``size`` variables or nodes."""
    positions = None
    if names is None:
        chosen = pd.RangeIndex(size) if own is None else own
    else:
        chosen = pd.Index(as_pandas(names), tupleize_cols=False, copy=True)
        if own is not None and supplies_labels(own):
            positions = selected(own, chosen, "names", "To rename them, do so in the tables.")
    warn_of_slips(chosen, "The list of names", totals=True)
    return positions, chosen


def is_column_of(own: pd.Index, values: Any) -> bool:
    """Whether ``values`` is a column of the table whose rows are ``own``, in any order."""
    if not isinstance(values, pd.Series | pd.DataFrame) or len(values) != len(own):
        return False
    if values.index.equals(own):
        return True
    if not (supplies_labels(own) and supplies_labels(values.index) and own.is_unique):
        return False
    return values.index.nlevels == own.nlevels and bool(own.isin(values.index).all())


def selected(own: pd.Index, wanted: pd.Index, argument: str, advice: str) -> Array | None:
    """The position of each wanted label among the data's own, which are never overwritten."""
    if with_levels_of(own, wanted, argument).equals(own):
        return None
    try:
        return match_labels(wanted, own, "the data")
    except ValueError as error:
        raise ValueError(
            f"The data have labels of their own, such as {first_few(own, 3)}, so {argument}= "
            f"selects among them. {error} {advice}"
        ) from None


def in_order_of(first: Carried, data: Any, what: str, first_name: str) -> Carried:
    """A second argument, with its units in the order of the first's."""
    second = carried(data)
    own, other = first.labels, second.labels
    if own is None or other is None or (other.equals(own) and other.names == own.names):
        return second
    if len(own) != len(other):
        odd = set(own) ^ set(other)
        raise ValueError(f"{first_name} and {what} have different keys: {first_few(odd)}.")
    if first.labelled and second.labelled:
        refuse_row_numbers(own, other, what)
        return Carried(second.take(match_labels(own, other, what)), own)
    if first.labelled:
        refuse_shuffled(other, own, first_name)
    else:
        refuse_shuffled(own, other, what)
    return second
