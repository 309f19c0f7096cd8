"""A model's units, and which rows of a user's table belong to each."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ...numerics.arrays import Array
from ...numerics.checks import first_few
from ...objects.matching import check_length, match_labels, match_rows, per_unit
from ...objects.sample import Sample
from ...objects.tables import PerUnit, as_pandas, column, refuse_units, unit_codes


@dataclass(frozen=True, eq=False)
class UnitTable:
    """``rows[k]`` of the ``table`` belongs to the unit at position ``owners[k]`` of ``units``."""

    table: pd.DataFrame
    units: pd.Index
    rows: Array
    owners: Array
    unused: int = 0

    @classmethod
    def matched(cls, sample: Sample, table: pd.DataFrame, what: str) -> Self:
        """One row for each unit. Empty rows are passed over."""
        filled = np.arange(len(table))
        if len(table) != len(sample):
            filled = filled[table.notna().any(axis=1)]
        if sample.index.is_(table.index):  # a column of this very table, whose labels may repeat
            rows = np.arange(len(table))
        elif sample.labelled:
            rows = match_rows(sample, table, what)
        else:
            check_length(sample, len(filled), what)
            rows = filled
        unused = max(len(filled) - len(np.unique(rows)), 0)
        return cls(table.copy(deep=False), sample.index, rows, np.arange(len(rows)), unused)

    @classmethod
    def long(cls, sample: Sample, table: pd.DataFrame, unit: Any) -> Self:
        """All the rows that hold each unit's key."""
        codes, keys = unit_codes(table, unit, np.zeros(len(table), bool))
        position = np.full(len(keys) + 1, -1)  # the last serves rows without a key
        position[match_labels(sample.index, keys, "data")] = np.arange(len(sample))
        rows = np.flatnonzero(position[codes] >= 0)
        return cls(table.copy(deep=False), sample.index, rows, position[codes[rows]])

    def notes(self, what: str) -> list[str]:
        note = f"Rows of {what} that match no unit, and were ignored: {self.unused}."
        return [note] if self.unused else []

    def column(self, name: Any) -> pd.Series:
        return self.by_unit(column(self.table, name), f"Column {name!r}")

    def by_unit(self, values: pd.Series, what: str) -> pd.Series:
        """Each unit's value, from one for each row. It may be stated on only some of them."""
        chosen = np.empty(len(self.units), int)
        chosen[self.owners] = self.rows
        if len(self.rows) > len(self.units):
            stated = values.notna().to_numpy()[self.rows]
            rows, owners = self.rows[stated], self.owners[stated]
            chosen[owners] = rows
            differs = np.asarray(values.array[rows] != values.array[chosen[owners]], bool)
            if differs.any():
                varying = np.bincount(owners[differs], minlength=len(chosen)) > 0
                pair = values.iloc[[rows[differs][0], chosen[owners[differs][0]]]]
                advice = f"One has the values {first_few(pair)}."
                refuse_units(varying, self.units, f"{what} varies within a unit", advice)
        return values.iloc[chosen].set_axis(self.units)

    def has_the_rows_of(self, values: Any, what: str) -> bool:
        """Whether ``values`` run over the table's rows, as a column taken from it does."""
        if isinstance(values, pd.Series):
            return values.index.equals(self.table.index)
        if np.ndim(values) != 1 or len(values) != len(self.table):
            return False
        if len(values) == len(self.units) and not np.array_equal(self.rows, self.owners):
            raise ValueError(
                f"The table and the objects are in different orders, so {what} as a plain array "
                "could follow either. Pass a column's name, or a Series."
            )
        return True


@dataclass(frozen=True, eq=False)
class Units:
    """The units that a model was ``given``, of which it uses those at the positions ``kept``.

    ``mixed_orders`` says that its arguments listed them in several orders.
    """

    given: Sample
    kept: Array
    table: UnitTable | None = None
    mixed_orders: bool = False

    @cached_property
    def sample(self) -> Sample:
        return self.given if len(self.kept) == len(self.given) else self.given[self.kept]

    def knows(self, name: str) -> bool:
        """Whether a column or a level of the labels has this name."""
        table = [] if self.table is None else [*self.table.table, *self.table.table.index.names]
        return name in [*self.sample.index.names, *table]

    def column(self, values: PerUnit, what: str) -> pd.Series:
        """One value for each unit kept: from a column's name, a Series or an array."""
        sample, table, values = self.sample, self.table, as_pandas(values)
        if isinstance(values, str) and values in sample.index.names:
            return per_unit(sample, values, what)
        if isinstance(values, str):
            if table is None:
                raise ValueError(f"There is no table in which to look up {what}={values!r}.")
            values = table.column(values)
        elif table is not None and table.has_the_rows_of(values, what):
            values = table.by_unit(pd.Series(values), what)
        elif sample.labelled and isinstance(values, pd.Series | Mapping):
            return per_unit(sample, values, what)
        else:
            self.check_position_is_clear(what)
        if np.ndim(values) != 1 or len(values) != len(self.given):
            return per_unit(sample, values, what)
        chosen = pd.Series(values).iloc[self.kept]
        return per_unit(sample, chosen.array, what).rename(chosen.name)

    def check_position_is_clear(self, what: str) -> None:
        if self.mixed_orders:
            raise ValueError(
                f"The response and the objects are in different orders, so {what} as a plain "
                "array could follow either. Give it the units' labels, as a Series or a DataFrame."
            )
