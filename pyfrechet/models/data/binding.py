"""Reading a model's arguments, each as one entry for every unit that it was given."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeGuard

import numpy as np
import pandas as pd

from ...numerics.arrays import Array
from ...numerics.checks import first_few
from ...objects.matching import check_length, match_rows
from ...objects.numbers import Numbers, read_numbers
from ...objects.sample import Sample, require_sample
from ...objects.tables import Table, as_frame, as_pandas, numeric_array
from .design import Design, NumericRows, numeric_columns, refuse_cells
from .formula import Formula
from .units import UnitTable

Response: TypeAlias = Sample | pd.Series | Mapping[Any, float] | Sequence[float] | Array
Covariates: TypeAlias = Table | Sequence[Any] | Array | Formula | None
ObjectPredictors = Sample | Sequence[Sample] | Mapping[str, Sample]


def holds_objects(exog: Any) -> TypeGuard[ObjectPredictors]:
    parts = (
        exog.values()
        if isinstance(exog, Mapping)
        else exog
        if isinstance(exog, list | tuple)
        else [exog]
    )
    return any(isinstance(x, Sample) for x in parts)


def named_objects(exog: ObjectPredictors) -> dict[str, Sample]:
    """Samples by name: the keys of a dict, else their own names, else their kinds."""
    if not isinstance(exog, Mapping):
        listed = isinstance(exog, list | tuple) and all(isinstance(x, Sample) for x in exog)
        samples = [require_sample(x, "exog") for x in (exog if listed else [exog])]
        exog = {x.name or x.noun: x for x in samples}
        if len(exog) < len(samples):
            raise ValueError("Several predictors have one name. Pass a dict to name them.")
    if not exog:
        raise ValueError("exog holds no objects. For numeric covariates alone see GlobalFrechet.")
    return {str(name): require_sample(x, f"exog[{name!r}]") for name, x in exog.items()}


def numeric_response(
    endog: Any, objects: Sample | None, notes: list[str]
) -> tuple[Sample, pd.Series]:
    """The units, and each one's number or NaN. If there are ``objects``, they are the units."""
    numbers = read_numbers(endog, "endog")
    numbers = numbers.rename("y" if numbers.name is None else str(numbers.name))
    if objects is None:
        labels = endog.index if isinstance(endog, pd.Series) else numbers.index
        return Numbers(np.arange(len(numbers)), index=labels), numbers
    if not (objects.labelled and isinstance(as_pandas(endog), pd.Series | pd.DataFrame | Mapping)):
        check_length(objects, len(numbers), "endog")
        return objects, numbers
    rows = match_rows(objects, pd.DataFrame(index=numbers.index), "endog")
    if extra := len(numbers) - len(np.unique(rows)):
        notes.append(f"Rows of endog that match no unit, and were ignored: {extra}.")
    order = np.argsort(rows, kind="stable")
    in_order = np.array_equal(order, np.arange(len(order)))
    return objects if in_order else objects[order], numbers.iloc[rows[order]]


@dataclass(frozen=True, eq=False)
class NumericCovariates:
    """One row for each unit given. ``names`` are those of a table's columns."""

    matrix: Array
    names: list[Hashable]
    table: UnitTable | None

    @property
    def labels(self) -> list[str]:
        return [str(x) for x in self.names] or [f"x{j + 1}" for j in range(self.matrix.shape[1])]

    def design(self, kept: Array, keys: list[Hashable]) -> Design:
        matrix = self.matrix if len(kept) == len(self.matrix) else self.matrix[kept]
        # A column of ones is the intercept, which the model has anyway.
        used = np.flatnonzero([x[0] != 1 or (x != 1).any() for x in matrix.T])
        labels, width = self.labels, matrix.shape[1]
        columns = [labels[j] for j in used] if self.names else labels[: len(used)]
        named = [self.names[j] for j in used] if self.names else None
        encoder = NumericRows(named, columns, used, width, keys)
        return Design.of_numbers(
            matrix if len(used) == width else matrix[:, used], columns, encoder
        )


def numeric_covariates(units: Sample, exog: Any) -> NumericCovariates:
    """A table is matched to the units by label, and an array by position."""
    exog = as_pandas(exog)
    if isinstance(exog, pd.Index) and exog.equals(units.index) and exog.name is not None:
        exog = exog.to_frame()
    if isinstance(exog, Sample):
        raise TypeError("exog must hold numbers. For objects as predictors see ManifoldRegression.")
    if isinstance(exog, pd.DataFrame | pd.Series | Mapping):
        unnamed = isinstance(exog, pd.Series) and exog.name is None
        frame = as_frame(pd.Series(exog, name="x1") if unnamed else exog, "exog")
        table = UnitTable.matched(units, frame, "exog")
        keys = units.index.names if units.labelled else []
        # The units' keys are no covariates, unless there is nothing else.
        names = [name for name in frame.columns if name not in keys] or list(frame.columns)
        return NumericCovariates(numeric_columns(frame.iloc[table.rows], names), names, table)
    matrix = np.empty((len(units), 0)) if exog is None else numeric_array(exog, "exog")
    if matrix.ndim not in (1, 2):
        raise ValueError(f"exog must have one row for each unit, not shape {matrix.shape}.")
    check_length(units, len(matrix), "exog")
    return NumericCovariates(np.array(matrix[:, None] if matrix.ndim == 1 else matrix), [], None)


def complete_units(
    absent: Array, columns: list[str], index: pd.Index, missing: str, notes: list[str]
) -> Array:
    """A mask of the units with no absent value. The others are refused, or noted."""
    if not absent.any():
        return np.ones(len(absent), bool)
    if missing == "raise":
        refuse_cells(absent, columns, index, "is missing", 'missing="drop" leaves them out.')
    incomplete = np.asarray(absent.any(axis=1))
    culprits = first_few(columns[j] for j in np.flatnonzero(absent.any(axis=0)))
    if incomplete.all():
        raise ValueError(f"Every unit has a missing value in {culprits}.")
    notes.append(f"Units dropped for a missing value in {culprits}: {incomplete.sum()}.")
    return ~incomplete
