"""One factor of a formula, such as ``np.log(x)`` or ``C(g)``, evaluated on a table's rows."""

import ast
import re
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd

from ...numerics.arrays import Array
from ...numerics.checks import first_few
from ...objects.tables import numbers_and_unit, plain_keys, supplies_labels

# "1,5", "12 kg", "$3.50" and "45%" are numbers that came as text; "10-19", "Q1" and "2nd" are not.
_NUMBER_AS_TEXT = re.compile(
    r"\s*[<>~]?\s*[-+−]?[$€£]?\s*[.,]?\d[\d.,' \xa0]*+([eE][-+]?\d+)?"
    r"(?!(st|nd|rd|th)\b)([^\W\d_][\w/^·.]*|[^\w\s]\D?)?\s*"
)
_NO_VALUE = {"", "-", "--", ".", "?", "na", "n/a", "nan", "null", "none", "#n/a", "missing"}
_TEXT = ("string", "mixed", "mixed-integer", "bytes")


@dataclass(frozen=True, eq=False)
class Values:
    """A factor on each row of a table.

    It has ``columns`` of floats, by name; or one that holds each row's position in ``levels``.
    ``metadata`` is formulaic's word on how to encode them. ``invalid`` says that an operation had
    no result, as the logarithm of -1 has none.
    """

    columns: dict[Hashable, Array]
    levels: pd.Index | None
    metadata: Any
    invalid: bool

    @property
    def matrix(self) -> Array:
        return np.column_stack(list(self.columns.values()))

    def seen(self, rows: Array) -> pd.Index:
        """The levels that these complete rows have."""
        assert self.levels is not None
        return self.levels[np.flatnonzero(np.bincount(self.columns[""][rows].astype(int)))]

    def in_levels(self, known: pd.Index, code: str) -> Self:
        """With a fit's levels. formulaic would code an unseen one as the reference level."""
        assert self.levels is not None
        positions = plain_keys(known).get_indexer(plain_keys(self.levels))
        own = self.columns[""].astype(int)
        if len(unseen := np.unique(own[positions[own] < 0])):
            raise ValueError(
                f"Factor {code!r} has the unseen categories {first_few(self.levels[unseen])}; "
                f"the fit knows {first_few(known, 20)}."
            )
        return replace(self, columns={"": positions[own]}, levels=known)

    def continues(self, first: Self, second: Self) -> bool:
        """Whether these are the values of ``first``, followed by those of ``second``."""
        if not self.columns.keys() == first.columns.keys() == second.columns.keys():
            return False
        parts = [first.matrix, second.matrix]
        if self.levels is not None:
            for matrix, part in zip(parts, (first, second)):
                present = ~np.isnan(matrix)
                matrix[present] = self.levels.get_indexer(part.levels)[matrix[present].astype(int)]
        return np.allclose(self.matrix, np.vstack(parts), rtol=1e-9, atol=0, equal_nan=True)

    def for_formulaic(self, rows: Array, levels: pd.Index | None) -> Any:
        from formulaic.materializers.types import FactorValues

        columns = {key: values[rows] for key, values in self.columns.items()}
        if levels is None:
            return FactorValues(columns.get("", columns), self.metadata)
        codes = levels.get_indexer(self.levels)[columns[""].astype(int)]
        return FactorValues(pd.Series(pd.Categorical.from_codes(codes, levels)), self.metadata)


class Factor:
    """A name or a piece of Python. It keeps what ``center`` or ``bs`` learns from the first table.

    Attributes
    ----------
    names : list of str
        The variables that it reads.
    lookups : set of str
        Those in which it looks values up, as ``codes`` in ``g.map(codes)``.
    declared : str or None
        The variable that it declares a factor, as ``k`` in ``C(k, Sum)``.
    """

    def __init__(self, code: str, is_name: bool) -> None:
        from formulaic.utils.code import sanitize_variable_names

        self.code, self._is_name, self._state = code, is_name, dict[str, Any]()
        self.names, self.lookups, self.declared = [code], set[str | None](), None
        if is_name:
            return
        # formulaic's own list of variables misses those in chains such as x.groupby(g).shift().
        aliases: dict[str, str] = {}
        tree = ast.parse(sanitize_variable_names(code, {}, aliases), mode="eval")

        def name(node: ast.AST) -> str | None:
            match node:
                case ast.Name(text) | ast.Call(ast.Name("Q"), [ast.Constant(str(text))]):
                    return aliases.get(text, text)
            return None

        called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
        self.names = [x for node in ast.walk(tree) if node not in called and (x := name(node))]
        for node in ast.walk(tree):
            match node:
                case (
                    ast.Call(ast.Attribute(_, "map" | "replace"), [table, *_])
                    | ast.Attribute(table, "loc" | "reindex")
                    | ast.Subscript(table, ast.Name())
                ):
                    self.lookups.add(name(table))
                case ast.Call(ast.Name("C"), [variable, *_]):
                    self.declared = name(variable)

    def evaluate(
        self, table: pd.DataFrame, context: Mapping[str, Any], like: Values | None = None
    ) -> Values:
        """On a table's rows. New rows are read as numbers or as categories, ``like`` the fit's."""
        from formulaic.materializers.types import FactorValues
        from formulaic.utils.cast import as_columns

        columns = {name: table[name] for name in self.names if name in table}
        flags: list[str] = []
        with np.errstate(all="ignore", invalid="call", call=lambda flag, _: flags.append(flag)):
            result = self._run(columns, context)
        metadata = FactorValues(result).__formulaic_metadata__
        parts = as_columns(result)
        parts = parts.__wrapped__ if isinstance(parts, FactorValues) else parts
        parts = parts if isinstance(parts, dict) else {"": parts}
        series = {key: self._on_rows(x, table.index) for key, x in parts.items()}
        declared = metadata.kind.value == "categorical"
        if like is None:
            categorical = declared or ("" in series and self._holds_levels(series[""]))
        else:
            categorical = like.levels is not None
        if not categorical:
            numbers = {x: numbers_and_unit(series[x], f"Column {self.code!r}")[0] for x in series}
            return Values(numbers, None, metadata, bool(flags))
        factor = pd.Categorical(series[""])
        if like is None and not declared and any(x.dtype.kind in "OU" for x in columns.values()):
            _refuse_numbers_as_text(factor, self.code)
        positions = np.where(factor.codes < 0, np.nan, factor.codes)
        return Values({"": positions}, factor.categories, metadata, bool(flags))

    def _run(self, columns: dict[str, pd.Series], context: Mapping[str, Any]) -> Any:
        from formulaic.utils.layered_mapping import LayeredMapping
        from formulaic.utils.stateful_transforms import stateful_eval

        if self._is_name:
            return columns[self.code]
        # Powers of integers overflow in silence, so floats come first, unless they would show
        # in a level's name. Then k & 1 needs integers, and np.log(duration) or a - b numbers.
        as_text = self.code.startswith("C(") or "astype" in self.code
        errors = []
        for kinds in ("", "iubm") if as_text else ("iu", "", "iubm"):
            data = {
                name: pd.Series(numbers_and_unit(x, name)[0], x.index, name=name)
                if x.dtype.kind in kinds
                else x
                for name, x in columns.items()
            }
            scope = LayeredMapping(LayeredMapping(data, name="data"), context, _transforms())
            try:
                return stateful_eval(self.code, scope, None, self._state, None)
            except Exception as error:  # the formula is the user's own code
                errors.append(error)
        for name, values in columns.items():
            _refuse_numbers_as_text(pd.Categorical(values), name)
        advice = ""
        if isinstance(errors[0], NameError):
            advice = " It is no column of the table. Pass your own functions in context=."
        raise ValueError(f"Cannot evaluate {self.code!r}: {errors[0]}.{advice}") from errors[0]

    def _on_rows(self, values: Any, index: pd.Index) -> pd.Series:
        """A result in the table's order. A Series that pandas has reordered is put back."""
        relabelled = isinstance(values, pd.Series) and not values.index.equals(index)
        if relabelled and (supplies_labels(values.index) or len(values) != len(index)):
            comparable = values.index.nlevels == index.nlevels and values.index.is_unique
            fits = comparable and index.is_unique and values.index.isin(index).any()
            values = values.reindex(index) if fits else []
        if np.ndim(values) and len(values) != len(index):
            raise ValueError(f"{self.code!r} does not give one value for each row of the table.")
        return pd.Series(getattr(values, "array", values), pd.RangeIndex(len(index)))

    def _holds_levels(self, values: pd.Series) -> bool:
        kind = pd.api.types.infer_dtype(values)
        if kind in ("date", "datetime", "datetime64", "period"):
            raise ValueError(
                f"Column {self.code!r} holds dates. Make a column of elapsed time, or write "
                f"C({self.code}) for a factor."
            )
        return kind in (*_TEXT, "categorical", "interval")


def _refuse_numbers_as_text(values: pd.Categorical, name: str) -> None:
    if values.ordered or values.categories.inferred_type not in _TEXT:
        return
    counts = zip(map(str, values.categories), np.bincount(values.codes[values.codes >= 0]))
    words = {x: count for x, count in counts if count and x.strip().lower() not in _NO_VALUE}
    numeric = {x: count for x, count in words.items() if _NUMBER_AS_TEXT.fullmatch(x)}
    # A column of measurements stays one when some cells hold a remark.
    if len(numeric) > 0.75 * len(words) or sum(numeric.values()) > 0.75 * sum(words.values()):
        raise ValueError(
            f"Column {name!r} holds numbers as text, such as {first_few(numeric, 3)}. "
            f"Convert it to numbers, or write C({name}) if it is a factor."
        )


def plain_column(values: pd.Series, used: Array, name: str) -> pd.Series:
    """A column as a formula should see it: numbers as numbers, in double precision.

    The rows ``used`` decide, so that a remark in a footer does not turn numbers into text.
    """
    if values.dtype == float or isinstance(values.dtype, pd.StringDtype):
        return values
    kind = pd.api.types.infer_dtype(values.iloc[used])
    if kind not in ("integer", "boolean", "floating", "mixed-integer-float", "decimal", "time"):
        return values
    if values.dtype == object and pd.api.types.infer_dtype(values) in _TEXT:
        values = values.mask([isinstance(x, str) for x in values])
    numbers = pd.Series(numbers_and_unit(values, f"Column {name!r}")[0], values.index)
    if kind == "boolean":
        return values.astype("boolean" if numbers.hasnans else bool)
    if kind == "integer":
        return (
            values.astype("Int64").mask(numbers.isna()) if numbers.hasnans else values.astype(int)
        )
    return numbers


def like_column(values: pd.Series, fitted: pd.Series, name: str) -> pd.Series:
    """A column of new rows, in the type that the fit's column had."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object)
    if isinstance(fitted.dtype, pd.CategoricalDtype):
        known = values.isin(fitted.cat.categories).all()
        return values.astype(fitted.dtype) if known else values
    if fitted.dtype.kind == "M":
        return pd.to_datetime(values)
    values = plain_column(values, np.arange(len(values)), name)
    if fitted.dtype.kind == "f" and values.dtype.kind == "i":
        return pd.Series(values.to_numpy(float, na_value=np.nan))
    whole = fitted.dtype.kind in "ib" and values.dtype.kind in "if" and (values % 1 == 0).all()
    in_range = whole and not values.hasnans and (fitted.dtype != bool or values.isin([0, 1]).all())
    return values.astype(fitted.dtype) if in_range else values


@cache
def _transforms() -> dict[str, Any]:
    """formulaic's, except that one missing value does not make a mean, and so every row, NaN."""
    from formulaic.transforms import TRANSFORMS, stateful_transform

    def passing_over_missing(transform: Callable[..., Any]) -> Any:
        def run(data: Any, *args: Any, _state: Any = None, **options: Any) -> Any:
            numbers = np.asarray(data, float)
            if not _state:
                known = np.isfinite(numbers).reshape(len(numbers), -1).all(axis=1)
                transform(numbers[known], *args, _state=_state, **options)
            return transform(numbers, *args, _state=_state, **options)

        return stateful_transform(run)

    centring = ("center", "scale", "standardize", "cc", "cr", "cs")
    return TRANSFORMS | {name: passing_over_missing(TRANSFORMS[name]) for name in centring}
