"""The one adapter for formulas, on formulaic."""

import re
import warnings
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...numerics.arrays import Array
from ...numerics.checks import first_few
from ...objects.sample import Sample
from ...objects.tables import (
    column,
    numbers_and_unit,
    plain_keys,
    refuse_near_duplicates,
    refuse_units,
)
from .design import Design, new_frame, refuse_cells, row_labels
from .units import UnitTable

# "1,5", "12 kg", "$3.50" and "45%" are numbers that came as text; "10-19", "Q1" and "2nd" are not.
_NUMBER_AS_TEXT = re.compile(
    r"\s*[<>~]?\s*[-+−]?[$€£]?\s*[.,]?\d[\d.,' \xa0]*+([eE][-+]?\d+)?"
    r"(?!(st|nd|rd|th)\b)([^\W\d_][\w/^·.]*|[^\w\s]\D?)?\s*"
)
_NO_VALUE = {"", "-", "--", ".", "?", "na", "n/a", "nan", "null", "none", "#n/a", "missing"}


@dataclass(frozen=True, eq=False)
class Formula:
    """The right side of a formula, with its table. A model takes it as its covariates.

    The table has one row a unit; or, if ``unit`` names its key, any number.
    """

    terms: Any
    table: pd.DataFrame
    unit: Any
    context: dict[str, Any]

    def rows_of(self, units: Sample) -> UnitTable:
        if self.unit is None:
            return UnitTable.matched(units, self.table, "data")
        return UnitTable.long(units, self.table, self.unit)

    def variables(self, rows: UnitTable) -> pd.DataFrame:
        """The columns that the terms use, with one row a unit."""
        factors = _wrapped_in_c(self.terms)
        names = _variables(self.terms, self.table)
        columns = {name: _clean(rows.column(name), name, name in factors) for name in names}
        return pd.DataFrame(columns, pd.RangeIndex(len(rows.units)))

    def design(self, variables: pd.DataFrame, index: pd.Index) -> Design:
        """From complete rows: formulaic loses every row to one NaN under center()."""
        clean, factors = variables.reset_index(drop=True), {}
        for name in clean.select_dtypes("category"):
            clean[name] = clean[name].cat.remove_unused_categories()
            factors[name] = clean[name].cat.categories
            if len(factors[name]) < 2:
                raise ValueError(f"Factor {name!r} has the one level {first_few(factors[name])}.")
        matrix, spec = _evaluate(self.terms, clean, self.context, index)
        encoder = _FormulaRows(spec, list(clean), factors, self.context, list(index.names), clean)
        positions = {str(t): np.array(j) - 1 for t, j in spec.term_indices.items() if any(j)}
        above = {
            str(a): [str(b) for b in self.terms if set(a.factors) < set(b.factors)]
            for a in self.terms
        }
        return Design(matrix, list(spec.column_names[1:]), positions, encoder, above, clean)


def parse(formula: str) -> tuple[str | None, Any]:
    """The name of the response, if there is a left side, and the terms."""
    import formulaic
    from formulaic.errors import FormulaicError

    try:
        parsed = formulaic.Formula(formula)
    except (FormulaicError, SyntaxError) as error:
        reason = str(error).splitlines()[0]
        raise ValueError(
            f"Cannot read the formula {formula!r}: {reason} Put names with spaces in backticks."
        ) from None
    terms = getattr(parsed, "rhs", parsed)
    if not any(str(term) == "1" for term in terms):
        raise ValueError("A Fréchet regression always has an intercept: remove the 0 or the -1.")
    if not hasattr(parsed, "lhs"):
        return None, terms
    factors = [factor for term in parsed.lhs for factor in term.factors]
    if len(factors) != 1 or factors[0].eval_method.value != "lookup":
        raise ValueError("The left side of the formula must be the name of one column.")
    return factors[0].expr, terms


def _words(expression: str) -> set[str]:
    """The names that a piece of Python code may refer to."""
    quoted = re.findall(r"`([^`]*)`|Q\(\s*['\"](.*?)['\"]\s*\)", expression)
    bare = re.sub(r"`[^`]*`|'[^']*'|\"[^\"]*\"", " ", expression)
    names = re.findall(r"(?<![\w.])[^\W\d]\w*\b(?!\s*(?:\(|=[^=]))", bare)
    return {*names, *(a or b for a, b in quoted)}


def _variables(terms: Any, table: pd.DataFrame) -> list[str]:
    """The columns and index levels that the formula uses."""
    known, used = [*table.columns, *table.index.names], set()
    for factor in (factor for term in terms for factor in term.factors):
        if factor.eval_method.value == "python":
            used |= _words(factor.expr)
        elif factor.eval_method.value == "lookup":
            if pd.api.types.infer_dtype(column(table, factor.expr)) in (
                "date",
                "datetime",
                "datetime64",
            ):
                raise ValueError(
                    f"Column {factor.expr!r} holds dates. Make a column of elapsed time, or "
                    f"write C({factor.expr}) for a factor."
                )
            used.add(factor.expr)
    return [name for name in dict.fromkeys(known) if name in used]


def _wrapped_in_c(terms: Any) -> set[str]:
    """The columns that are declared factors, as in C(x) or C(x, contr.sum)."""
    pattern = re.compile(r"C\(\s*(`[^`]*`|Q\([^)]*\)|\w+)\s*[,)]")
    matches = (pattern.match(factor.expr) for term in terms for factor in term.factors)
    return {name for match in matches if match for name in _words(match[1])}


def _clean(values: pd.Series, name: str, declared_factor: bool) -> pd.Series:
    """A column as floats, dates, or a categorical of plain values."""
    values = values.reset_index(drop=True)
    categorical = isinstance(values.dtype, pd.CategoricalDtype)
    codes, levels = pd.factorize(values, sort=True)
    levels = plain_keys(levels)
    if levels.dtype.kind == "M" and not (declared_factor or categorical):
        return pd.to_datetime(values)
    if not (
        declared_factor
        or categorical
        or levels.inferred_type in ("string", "mixed-integer", "mixed")
    ):
        return pd.Series(numbers_and_unit(values, f"Column {name!r}")[0])
    if levels.dtype.kind == "O":
        refuse_near_duplicates(levels, f"Column {name!r}")
    if levels.dtype.kind == "O" and not declared_factor:
        words = pd.Series(np.bincount(codes[codes >= 0]), levels.astype(str))
        words = words[~words.index.str.strip().str.lower().isin(_NO_VALUE)]
        numeric = words[[bool(_NUMBER_AS_TEXT.fullmatch(word)) for word in words.index]]
        # A column of measurements stays one when some cells hold a remark.
        mostly = len(numeric) > 0.75 * len(words) or numeric.sum() > 0.75 * words.sum()
        if mostly and not getattr(values.dtype, "ordered", False):
            raise ValueError(
                f"Column {name!r} holds numbers as text, such as {first_few(numeric.index, 3)}. "
                f"Convert it to numbers, or write C({name}) if it is a factor."
            )
    return pd.Series(pd.Categorical.from_codes(codes, levels))


def _evaluate(
    spec: Any, clean: pd.DataFrame, context: Mapping[str, Any], index: pd.Index
) -> tuple[Array, Any]:
    from formulaic.errors import DataMismatchWarning, FormulaicError

    refuse_cells(clean.isin([np.inf, -np.inf]).to_numpy(), list(clean), index, "is infinite")
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            # Otherwise an unseen category would be coded as the reference level.
            warnings.simplefilter("error", DataMismatchWarning)
            built = spec.get_model_matrix(clean, context=context, na_action="ignore")
    except (FormulaicError, DataMismatchWarning) as error:
        advice = " Pass your own functions in context=." if "NameError" in str(error) else ""
        raise ValueError(f"{error}{advice}") from None
    matrix = built.to_numpy(float)[:, 1:]
    refuse_cells(~np.isfinite(matrix), list(built)[1:], index, "is undefined or infinite")
    return np.ascontiguousarray(matrix), built.model_spec


@dataclass(eq=False)
class _FormulaRows:
    """Evaluates a fitted formula on new covariates."""

    spec: Any
    names: list[str]
    factors: dict[str, pd.Index]
    context: dict[str, Any]
    keys: list[Hashable]
    training: pd.DataFrame

    def __call__(self, exog: Any) -> tuple[Array, pd.Index]:
        table = new_frame(exog, self.names)
        index = row_labels(table, self.keys)
        clean = pd.DataFrame(
            {name: self._column(column(table, name), name, index) for name in self.names},
            pd.RangeIndex(len(table)),
        )
        matrix, _ = _evaluate(self.spec, clean, self.context, index)
        self._check_row_by_row(clean, matrix)
        return matrix, index

    def _column(self, values: pd.Series, name: str, index: pd.Index) -> Any:
        refuse_units(values.isna().to_numpy(), index, f"Covariate {name!r} is missing")
        if name not in self.factors:
            if self.training[name].dtype.kind == "M":
                return pd.to_datetime(values).array
            return numbers_and_unit(values, f"Column {name!r}")[0]
        known = self.factors[name]
        codes = known.get_indexer(plain_keys(pd.Index(values)))
        if (codes < 0).any():
            raise ValueError(
                f"Factor {name!r} has the unseen categories "
                f"{first_few(values[codes < 0].unique())}; the fit knows {first_few(known, 20)}."
            )
        return pd.Categorical.from_codes(codes, known)

    def _check_row_by_row(self, clean: pd.DataFrame, new: Array) -> None:
        """Refuse a term such as I(x - x.mean()), which new data would silently redefine."""
        if all(f.eval_method.value != "python" for t in self.spec.formula for f in t.factors):
            return
        both = pd.concat([self.training, clean], ignore_index=True)
        alone, beside = (
            _evaluate(self.spec, rows, self.context, rows.index)[0]
            for rows in (self.training, both)
        )
        moved = ~np.isclose(np.vstack([alone, new]), beside, rtol=1e-9, atol=0).all(axis=0)
        if moved.any():
            raise ValueError(
                f"Term {self.spec.column_names[1 + np.argmax(moved)]!r} depends on the other rows, "
                "so it cannot be evaluated on new data. Use center() or scale(), or add a column."
            )
