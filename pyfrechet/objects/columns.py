"""Reading the labels of a wide table's columns: bins, levels, grids, and stray keys."""

import re
from collections import Counter
from collections.abc import Hashable

import numpy as np
import pandas as pd

from ..numerics.arrays import Array
from ..numerics.checks import first_few
from .bins import are_bins, clock_as_hours, stated_bins
from .tables import numeric_array, supplies_labels
from .times import ISO_DATE

_KEY_NAME = re.compile(r"(?i:(.*[\W_])?id|id[\W_].*|index|unnamed: \d+)|.*[a-z](Id|ID)")
# These are fine names for variables, but not for one of a unit's draws.
_NOT_A_DRAW = re.compile(
    r"(?i)unit|key|code|subject|subj|patient|participant|person|group|year|total|all|sum"
)
_NUMBERED = re.compile(r"(\D*?)(-?\d*\.?\d+(?:e[+-]?\d+)?)(\D*)")
_NAMED_LEVELS = {"min": "0", "median": "0.5", "max": "1"}
_BY_POSITION = "To go by position, pass table.to_numpy() with index=table.index."
# A label may be off by this share of the grid's spacing, since labels are often rounded.
_LABEL_ROUNDING = 0.02


def refuse_key_columns(columns: pd.Index, what: str, draws: bool = False) -> None:
    """Refuse columns that hold the units' keys, or something else that is no measurement.

    Among ``draws``, that is also a plain name beside numbered ones, as "age" beside "day 1".
    """
    if columns.dtype.kind in "iufmM":
        return
    names = [str(name) for name in columns]
    odd = [x for x in names if _KEY_NAME.fullmatch(x) or (draws and _NOT_A_DRAW.fullmatch(x))]
    if draws and not odd:
        unnumbered = [name for name in names if not re.search(r"\d", name)]
        stems = Counter(re.sub(r"[\d.]+", "#", name) for name in names)
        if max(stems.values(), default=0) > len(unnumbered):
            odd = unnumbered
    if odd:
        raise ValueError(
            f"Every column of {what} is read as data, but {first_few(odd)} seems to be something "
            f"else. Make a key the index, with set_index({odd[0]!r}), and drop other columns. "
            "If all are data, rename them alike or pass table.to_numpy()."
        )


def column_order(wanted: pd.Index, given: pd.Index, what: str) -> Array | None:
    """Where each wanted name is among those given; None if they can go by position."""
    if given.equals(wanted) or not (supplies_labels(wanted) or supplies_labels(given)):
        return None
    if not (odd := set(wanted) ^ set(given)) and given.is_unique:
        return given.get_indexer(wanted)
    if not (supplies_labels(wanted) and supplies_labels(given)):
        return None
    raise ValueError(f"{what} differ: {first_few(sorted(odd, key=str) or given)}.")


def labelled_both_ways(matrix: pd.DataFrame) -> pd.DataFrame:
    """A square table, whose rows or columns take the other's labels if they have none."""
    rows, columns = matrix.index, matrix.columns
    if len(rows) != len(columns) or set(rows) == set(columns):
        return matrix
    # A table read from a file has text for its column labels.
    as_text = {str(label): label for label in rows}
    if as_text.keys() == set(columns):
        return matrix.rename(columns=as_text)
    if not supplies_labels(rows):
        return matrix.set_axis(columns)
    return matrix if supplies_labels(columns) else matrix.set_axis(rows, axis="columns")


def paired_columns(wanted: pd.Index, given: pd.Index, what: str) -> Array | None:
    """As ``column_order``, where columns numbered alike also pair up, as "x2" and "w2" do."""
    if set(wanted) != set(given):
        mine, theirs = _numbers_in(wanted), _numbers_in(given)
        if mine and theirs and set(mine[0]) == set(theirs[0]):
            wanted, given = pd.Index(mine[0]), pd.Index(theirs[0])
    return column_order(wanted, given, what)


def _numbers_in(columns: pd.Index) -> tuple[Array, str] | None:
    """The number in each label, and the text around it, which all must share."""
    if columns.inferred_type in ("integer", "floating", "timedelta64", "time"):
        return numeric_array(columns.to_series(), "A column's label"), ""
    iso_dates = all(re.match(ISO_DATE, str(name)) for name in columns)
    if iso_dates or columns.inferred_type == "period":
        return columns.argsort().argsort().astype(float), "dates"
    found = [_NUMBERED.fullmatch(clock_as_hours(str(name).strip())) for name in columns]
    parts = [match.groups() for match in found if match]
    if len(parts) < len(found) or len({(before, after) for before, _, after in parts}) != 1:
        return None
    numbers = np.array([float(number) for _, number, _ in parts])
    before, _, after = parts[0]
    # In "day-1" the dash is no sign.
    return np.abs(numbers) if before and (numbers <= 0).all() else numbers, before + after


def _levels_in(columns: pd.Index) -> tuple[Array, str] | None:
    texts = [_NAMED_LEVELS.get(str(name).casefold(), str(name)) for name in columns]
    if any(text.endswith("%") for text in texts):
        texts = [re.sub(r"^([\d.]+) ?%$", r"\1e-2", text) for text in texts]
    return _numbers_in(pd.Index(texts))


def grid_of(columns: pd.Index, what: str, grid_name: str) -> Array:
    """The grid or the levels that the columns' labels are, in the columns' order."""
    found = (_levels_in if grid_name == "levels" else _numbers_in)(columns)
    if not supplies_labels(columns) or found is None or found[1]:
        raise ValueError(f"Give {grid_name}=, or label the columns of {what} with those numbers.")
    return found[0]


def order_on_grid(
    columns: pd.Index, lower: Array, upper: Array, what: str, grid_name: str
) -> Array:
    """The order of the columns along a grid, whose cell k runs from ``lower`` to ``upper``.

    A cell is a bin, or a single node. Labels that contradict the grid are refused.
    """
    if not supplies_labels(columns):
        return np.arange(len(columns))
    if grid_name == "edges" and columns.dtype.kind not in "iuf" and are_bins(list(columns)):
        return _order_of_bins(columns, lower, upper, what)
    found = (_levels_in if grid_name == "levels" else _numbers_in)(columns)
    if found is None:
        return _order_of_words(columns, what, checked_later=grid_name == "levels")
    numbers, affix = found
    order = np.argsort(numbers, kind="stable")
    ordered = numbers[order]
    counts_off = ordered[0] in (0, 1) and (np.diff(ordered) == 1).all()
    if (np.diff(ordered) > 0).all() and (counts_off or _lies_on(ordered, lower, upper)):
        return order
    if affix and grid_name == "levels":
        # "q025", "q5" and "q975" are decimals.
        digits = [re.sub(r"\D", "", str(name)) for name in columns]
        decimals = np.array([float(f"0.{x}") for x in digits])
        if np.allclose(np.sort(decimals), lower):
            return np.argsort(decimals)
    elif affix and (np.diff(ordered) > 0).all():
        return order
    raise _contradiction(columns[order], what, grid_name)


def _lies_on(numbers: Array, lower: Array, upper: Array) -> bool:
    """Whether rounded numbers lie in their cells, perhaps in another unit of measurement."""
    nodes = np.unique(np.concatenate([lower, upper]))
    spacing = np.diff(nodes[np.isfinite(nodes)]).min(initial=np.inf)
    decimals = next((k for k in range(7) if np.allclose(numbers.round(k), numbers, 1e-12, 0)), 7)
    rounding = min(0.49 * 10.0**-decimals, spacing / 2) if decimals else 0.0
    slack = max(_LABEL_ROUNDING * min(spacing, np.abs(nodes).max()), rounding)
    largest = np.argmax(np.abs(numbers))
    ends = lower[largest], upper[largest], lower[largest] / 2 + upper[largest] / 2
    ratios = [end / numbers[largest] for end in ends if numbers[largest] and np.isfinite(end)]
    # A single number is proportional to any other.
    for scale in [1.0, 0.01, *(ratios if len(numbers) > 1 else [])]:
        if ((lower - slack <= scale * numbers) & (scale * numbers <= upper + slack)).all():
            return True
    return False


def _order_of_bins(columns: pd.Index, lower: Array, upper: Array, what: str) -> Array:
    bins = stated_bins(list(columns), f"the columns of {what}")
    stated = np.array([(x.lower, x.upper) for x in bins])
    order = np.lexsort(stated.T[::-1])
    stated, given = stated[order], np.column_stack([lower, upper])
    # "5-9" may be the bin from 5 to 10, or from 4.5 to 9.5.
    step = 0.0 if all(x.exact for x in bins) else min(x.step for x in bins if not x.exact)
    known = np.isfinite(stated) & np.isfinite(given)
    known[stated[:, 0] == stated[:, 1], 1] = False  # a lone number only starts its bin
    widths = np.where(np.isfinite(upper - lower), upper - lower, 0.0)
    # pandas.cut moves the lowest edge out by a thousandth of the range.
    slack = np.broadcast_to((_LABEL_ROUNDING * widths + 0.002 * widths.sum())[:, None], known.shape)
    last_start = np.flatnonzero(known[:, 0] & (stated[:, 0] != 0))[-1:]
    for scale in [1.0, *(lower[last_start] / stated[last_start, 0])]:
        off = np.abs(scale * stated[known] - given[known])
        if scale > 0 and (off <= slack[known] + scale * step).all():
            return order
    raise _contradiction(columns[order], what, "edges")


def _order_of_words(columns: pd.Index, what: str, checked_later: bool) -> Array:
    """Words give no order, so theirs stands unless it looks like an accident."""
    if getattr(columns.dtype, "ordered", False):
        return np.asarray(columns.argsort())
    names: list[Hashable] = list(columns)
    refuse_key_columns(columns, what, draws=True)
    texts = [str(name) for name in names]
    # pivot and crosstab sort their columns: "high", "low", "medium".
    sorted_as_text = texts == sorted(texts) and len(texts) > 1 and max(map(len, texts)) > 1
    if (sorted_as_text or any(re.search(r"\d", x) for x in texts)) and not checked_later:
        raise ValueError(
            f"The labels of the columns of {what} do not say where each lies, and may be out of "
            f"order: {first_few(names)}. Label the columns with numbers or bins. {_BY_POSITION}"
        )
    return np.arange(len(columns))


def _contradiction(columns: pd.Index, what: str, grid_name: str) -> ValueError:
    return ValueError(
        f"The columns of {what} are labelled {first_few(columns)}, which does not agree with "
        f"{grid_name}=. Correct {grid_name}, or leave it out to use the labels. {_BY_POSITION}"
    )
