"""Covariates, matched to the units of a sample."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np
import pandas as pd

from ...numerics.arrays import Array
from ...numerics.checks import check_choice, first_few
from ...objects.matching import check_length, per_unit
from ...objects.sample import Sample, require_sample
from ...objects.tables import as_frame, as_pandas, column, numeric_array, refuse_units
from .units import UnitTable

Endog = TypeVar("Endog", bound=Sample)


class Encoder(Protocol):
    """Turns new covariates into rows of a design."""

    def __call__(self, exog: Any) -> tuple[Array, pd.Index]: ...


@dataclass(frozen=True, eq=False)
class Design:
    """The covariates of a model, without the intercept that every model has.

    Attributes
    ----------
    matrix : (n, p) array
    columns : list of str
    terms : dict
        The positions of each term's columns. A factor is one term.
    new_rows : callable
        ``new_rows(exog)`` gives the matrix and the labels of new covariates.
    given : Sample
        The objects before any was dropped; ``kept`` are the positions of those that stay.
    table : UnitTable or None
        The user's table, for all the units ``given``.
    notes : list of str
        What was dropped or ignored.
    above : dict
        The interactions that contain each term.
    variables : DataFrame or None
        The columns that a formula uses.
    """

    matrix: Array
    columns: list[str]
    terms: dict[str, Array]
    new_rows: Encoder
    given: Sample
    kept: Array
    table: UnitTable | None = None
    notes: list[str] = field(default_factory=list)
    above: dict[str, list[str]] = field(default_factory=dict)
    variables: pd.DataFrame | None = None

    @cached_property
    def endog(self) -> Any:
        return self.given if len(self.kept) == len(self.given) else self.given[self.kept]

    def covariate(self, name: str) -> pd.Series:
        given = pd.DataFrame(self.matrix, columns=self.columns)
        frame = given if self.variables is None else self.variables
        if name not in frame.columns:
            raise ValueError(f"The model has no covariate {name!r}; it has {first_few(frame, 12)}.")
        return frame[name]

    def average_row(self, setting: Mapping[str, Any]) -> Array:
        """The design's mean row, were every unit to have the covariates in ``setting``."""
        for name in setting:
            self.covariate(name)
        if self.variables is not None:
            return self.new_rows(self.variables.assign(**setting))[0].mean(axis=0)
        means = dict(zip(self.columns, self.matrix.mean(axis=0))) | dict(setting)
        return self.new_rows([list(means.values())])[0][0]

    def per_unit(self, values: Any, what: str) -> pd.Series:
        """One value for each unit kept: from a column's name, a Series or an array."""
        endog, table, values = self.endog, self.table, as_pandas(values)
        if isinstance(values, str) and values in endog.index.names:
            return endog.index.get_level_values(values).to_series(endog.index)
        if isinstance(values, str):
            if table is None:
                raise ValueError(f"There is no table in which to look up {what}={values!r}.")
            values = table.column(values)
        elif table is not None and table.has_the_rows_of(values, what):
            values = table.by_unit(pd.Series(values), what)
        elif endog.labelled and isinstance(values, pd.Series | Mapping):
            return per_unit(endog, values, what)
        if np.ndim(values) != 1 or len(values) != len(self.given):
            return per_unit(endog, values, what)
        chosen = pd.Series(values).iloc[self.kept]
        return per_unit(endog, chosen.array, what).rename(chosen.name)

    def clusters(self, groups: Any) -> tuple[Array, pd.Index]:
        """Each unit's position among the sorted groups, and their labels."""
        codes, labels = pd.factorize(self.per_unit(groups, "groups"), sort=True)
        if len(labels) < 2:
            raise ValueError("groups must hold at least two clusters.")
        return codes, labels


def bind(endog: Endog, exog: Any, missing: str = "raise") -> tuple[Endog, Design]:
    """Match numeric covariates to objects: a table by label, an array by position."""
    require_sample(endog, "endog")
    check_choice("missing", missing, ("raise", "drop"))
    if isinstance(exog, Design):
        return endog, exog
    exog, table, notes = as_pandas(exog), None, list(endog.notes)
    if isinstance(exog, pd.Index) and exog.equals(endog.index):
        exog = exog.to_frame() if exog.name is not None else exog
    if isinstance(exog, Sample):
        raise TypeError("exog must hold numbers. For objects as predictors see ManifoldRegression.")
    names: list[Hashable]
    if isinstance(exog, pd.DataFrame | pd.Series | Mapping):
        frame = _named_frame(exog)
        table = UnitTable.matched(endog, frame, "exog")
        notes += table.notes("exog")
        keys = endog.index.names if endog.labelled else []
        # The units' keys are no covariates, unless there is nothing else.
        names = [name for name in frame.columns if name not in keys] or list(frame.columns)
        matrix = _numbers(frame.iloc[table.rows], names)
    else:
        matrix = np.empty((len(endog), 0)) if exog is None else numeric_array(exog, "exog")
        if matrix.ndim not in (1, 2):
            raise ValueError(f"exog must have one row for each unit, not shape {matrix.shape}.")
        check_length(endog, len(matrix), "exog")
        matrix = np.array(matrix[:, None] if matrix.ndim == 1 else matrix)
        names = []
    kept = np.arange(len(endog))
    labels = [str(x) for x in names] or [f"x{j + 1}" for j in range(matrix.shape[1])]
    if not np.isfinite(matrix).all():
        refuse_cells(np.isinf(matrix), labels, endog.index, "is infinite")
        if missing == "raise":
            advice = 'missing="drop" leaves them out.'
            refuse_cells(np.isnan(matrix), labels, endog.index, "is missing", advice)
        kept = complete_units(np.isnan(matrix), labels, notes)
        matrix = matrix[kept]
    # A column of ones is the intercept, which the model has anyway.
    used = np.flatnonzero([first != 1 or (x != 1).any() for first, x in zip(matrix[0], matrix.T)])
    columns = [labels[j] for j in used] if names else labels[: len(used)]
    named = [names[j] for j in used] if names else None
    encoder = _Columns(named, columns, used, len(labels), list(endog.index.names))
    terms = {name: np.array([j]) for j, name in enumerate(columns)}
    matrix = matrix if len(used) == len(labels) else matrix[:, used]
    design = Design(matrix, columns, terms, encoder, endog, kept, table, notes)
    return design.endog, design


def complete_units(absent: Array, columns: list[str], notes: list[str]) -> Array:
    """The positions of the units with no absent value. The others are noted."""
    incomplete = absent.any(axis=1)
    culprits = first_few(columns[j] for j in np.flatnonzero(absent.any(axis=0)))
    if incomplete.all():
        raise ValueError(f"Every unit has a missing value in {culprits}.")
    if incomplete.any():
        notes.append(f"Units dropped for a missing value in {culprits}: {incomplete.sum()}.")
    return np.flatnonzero(~incomplete)


def refuse_cells(
    bad: Array, columns: list[str], index: pd.Index, problem: str, advice: str = ""
) -> None:
    if bad.any():
        j = int(np.argmax(bad.any(axis=0)))
        refuse_units(bad[:, j], index, f"Covariate {columns[j]!r} {problem}", advice)


def new_frame(exog: Any, names: list[Any]) -> pd.DataFrame:
    """New covariates as a table. A Series is one row if it is indexed by the names."""
    exog = as_pandas(exog)
    if isinstance(exog, pd.Series) and names and all(name in exog.index for name in names):
        return pd.DataFrame([exog.to_dict()], None if exog.name is None else [exog.name])
    if len(names) == 1 and np.ndim(exog) == 1 and getattr(exog, "name", None) is None:
        return pd.Series(exog).to_frame(names[0])
    return as_frame(exog, "exog")


def row_labels(table: pd.DataFrame, keys: list[Hashable]) -> pd.Index:
    """New rows are labelled by the columns that held the units' keys, else by their index."""
    if all(key is not None and key in table.columns for key in keys):
        return table.set_index(keys).index
    return table.index


def _named_frame(exog: Any) -> pd.DataFrame:
    unnamed = isinstance(exog, pd.Series) and exog.name is None
    return exog.to_frame("x1") if unnamed else as_frame(exog, "exog")


def _numbers(table: pd.DataFrame, names: list[Any]) -> Array:
    parts = []
    for name in names:
        values = column(table, name)
        if isinstance(values.dtype, pd.CategoricalDtype):
            raise ValueError(f"Column {name!r} is categorical. Use from_formula for factors.")
        try:
            parts.append(numeric_array(values, f"Column {name!r}"))
        except ValueError as error:
            raise ValueError(f"{error} For a factor, use from_formula.") from None
    return np.column_stack(parts) if parts else np.empty((len(table), 0))


@dataclass(frozen=True, eq=False)
class _Columns:
    """Reads new numeric covariates: by name from a table, by position from an array."""

    names: list[Hashable] | None
    columns: list[str]
    used: Array
    width: int
    keys: list[Hashable]

    def __call__(self, exog: Any) -> tuple[Array, pd.Index]:
        exog, p = as_pandas(exog), len(self.columns)
        labelled = isinstance(exog, pd.DataFrame | pd.Series)
        if isinstance(exog, Mapping) or (labelled and self.names is not None):
            table = new_frame(exog, self.names or self.columns)
            matrix, index = (
                _numbers(table, self.names or self.columns),
                row_labels(table, self.keys),
            )
        else:
            if isinstance(exog, pd.DataFrame) and p and set(self.columns) <= set(exog.columns):
                exog = exog[self.columns]
            matrix = numeric_array(exog, "exog")
            if matrix.ndim < 2:
                matrix = matrix.reshape((-1, 1) if p == 1 else (1, -1))
            if matrix.ndim > 2 or matrix.shape[1] not in (p, self.width):
                raise ValueError(f"exog must have {p} columns, but has shape {matrix.shape}.")
            matrix = matrix if matrix.shape[1] == p else matrix[:, self.used]
            same_rows = labelled and len(exog) == len(matrix)
            index = exog.index if same_rows else pd.RangeIndex(len(matrix))
        refuse_cells(~np.isfinite(matrix), self.columns, index, "is missing or infinite")
        return matrix, index
