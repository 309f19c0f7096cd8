"""Reading bins from their labels: intervals, and text such as "5-9", "Under 5" or "110+"."""

import re
from collections.abc import Hashable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..numerics.arrays import Array
from ..numerics.checks import first_few
from .tables import numeric_array

_NUMBER = r"-?(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?(?:e[+-]?\d+|k\b)?|-?\.\d+|-?inf"
# A number, and perhaps its unit of measurement.
_LOWER = rf"(?P<lower>{_NUMBER}) ?(?P<first_unit>%|[^\W\d_]+?)??"
_UPPER = rf"(?P<upper>{_NUMBER}) ?(?P<unit>%|[^\W\d_]+?)??"
_TO = r"(?:-|_|to|through)"
_LESS = r"(?:<|under|below|less than|fewer than|lt)"
# Each form, and whether its stated ends are edges as they stand. If not, as in "5-9", the
# neighbouring labels tell.
_FORMS = [
    (re.compile(form), exact)
    for form, exact in [
        (rf"[\[(\]] ?(?P<lower>{_NUMBER}) ?[,;] ?(?P<upper>{_NUMBER}) ?[\])\[]", True),
        (rf"{_LOWER} ?(?:{_TO}|and|but) ?{_LESS} ?{_UPPER}", True),
        (rf"{_LOWER} ?{_TO} ?{_UPPER}", False),
        (rf"{_LESS} ?{_UPPER}", True),
        (rf"(?:<=|≤|up to|at most) ?{_UPPER}", False),
        (rf"{_UPPER} ?(?:or|and|&) (?:under|below|less|fewer|younger)", False),
        (rf"{_LOWER} ?(?:\+|_?plus|(?:or|and|&) (?:over|above|more|older|up))(?: \w+)?", True),
        (rf"(?:>=|≥|at least|ge) ?{_LOWER}", True),
        (rf"(?:>|over|above|more than|greater than) ?{_LOWER}", False),
        (rf"(?P<single>{_NUMBER}) ?(?P<unit>%|[^\W\d_]+)?", False),
    ]
]
_DECORATION = re.compile(r"^(?:age[ds]?[ _]?|y_?(?=\d|lt|ge))|[$€£¥]|(?: old| of age)$")
_DASHES = str.maketrans("–—−‐‑", "-----")
# In much of Europe, "20.000" is twenty thousand.
_DOT_OR_THOUSANDS = re.compile(r"(?<![\d.])[1-9]\d{0,2}\.(?:000|999)(?!\d)")
_RENAME = "Write bins as '5-9', '5 to under 10', '110+' or pandas Intervals"


class Stated(NamedTuple):
    """What one label says. An open end is infinite, and a single number is both ends."""

    lower: float
    upper: float
    exact: bool = True
    step: float = 1.0  # one in the last digit written
    unit: str = ""


def stated_bin(label: Hashable) -> Stated | None:
    """The ends that a label states, or None if it is no bin."""
    if isinstance(label, pd.Interval):
        return Stated(*numeric_array([label.left, label.right], "A bin"))
    text = " ".join(str(label).casefold().translate(_DASHES).split())
    text = clock_as_hours(_DECORATION.sub("", text).strip())
    for form, exact in _FORMS:
        if found := form.fullmatch(text):
            parts = {name: part for name, part in found.groupdict().items() if part}
            lower, upper = (
                parts.get("single", parts.get(end, far))
                for end, far in (("lower", "-inf"), ("upper", "inf"))
            )
            # In "10-20k", the k serves both ends.
            if upper.endswith("k") and lower[-1].isdigit() and float(lower.replace(",", "")) < 1000:
                lower += "k"
            unit = parts.get("unit", parts.get("first_unit", "")).removesuffix("s")
            step = min(_last_digit(lower), _last_digit(upper))
            return Stated(_number(lower), _number(upper), exact, step, unit)
    return None


def clock_as_hours(text: str) -> str:
    """Text with each time such as "08:30" written in hours, and "08:59" as the end of its hour."""

    def hours(time: re.Match[str]) -> str:
        minutes = int(time[2])
        if time.start() and minutes % 5 == 4:
            minutes += 1
        return f"{int(time[1]) + minutes / 60:.10g}"

    return re.sub(r"\b(\d\d?):([0-5]\d)(?::00)?\b", hours, text)


def _number(text: str) -> float:
    return float(text.replace(",", "").replace("k", "e3"))


def _last_digit(text: str) -> float:
    if "inf" in text:
        return np.inf
    decimals = len(text.partition(".")[2].partition("e")[0].removesuffix("k"))
    return 10.0 ** ((3 if text.endswith("k") else 0) - decimals)


def are_bins(labels: Sequence[Hashable]) -> bool:
    """Whether any label states a range, and not just a number."""
    return any(x is not None and x.lower != x.upper for x in map(stated_bin, labels))


def stated_bins(labels: Sequence[Hashable], what: str) -> list[Stated]:
    stated = [stated_bin(label) for label in labels]
    if unread := [label for label, found in zip(labels, stated) if found is None]:
        raise ValueError(
            f"Some labels in {what} are no bins: {first_few(unread)}. Leave out totals and "
            f"unknowns, and move the units' keys to the index. {_RENAME}."
        )
    bins = [found for found in stated if found is not None]
    if len(units := sorted({found.unit for found in bins} - {""})) > 1:
        raise ValueError(f"The bins in {what} mix units: {first_few(units)}. Write them in one.")
    return bins


def bin_edges(
    labels: Sequence[Hashable], what: str, width: float | None = None
) -> tuple[Array, Array]:
    """Each label's lower and upper edge. A lone number is the start of a bin of ``width``.

    Beside "10-14", "5-9" counts completed units and ends at 10. Beside "9-12" it ends at 9.
    """
    bins = stated_bins(labels, what)
    plain = [x for x, found in zip(labels, bins) if not found.exact]
    if unclear := [x for x in plain if _DOT_OR_THOUSANDS.search(str(x))]:
        raise ValueError(
            f"In {what}, the dots in {first_few(unclear, 2)} could mark decimals or thousands. "
            "Remove marks of thousands, or write the bins as pandas Intervals."
        )
    lower, upper = np.array([(x.lower, x.upper) for x in bins]).T
    loose = ~np.array([x.exact for x in bins])
    step = min((x.step for x in bins if not x.exact), default=1.0)
    single = lower == upper
    if width is not None:
        upper, loose = np.where(single, lower + width, upper), loose & ~single

    starts = np.unique(lower)
    following = np.append(starts, np.inf)[np.searchsorted(starts, lower, side="right")]
    undecided = loose & np.isfinite(upper)
    gaps = (following[undecided] - upper[undecided]) / step
    touches, one_short = np.zeros((2, len(bins)), bool)
    # Decimal fractions are not exact in binary.
    touches[undecided], one_short[undecided] = np.abs(gaps) < 1e-6, np.abs(gaps - 1) < 1e-6
    rest = undecided & ~touches & ~one_short
    # A gap after a lone number could be empty, or part of its bin.
    unsure = rest & single & (np.isfinite(following) | ~one_short.any())
    if unsure.any() or (rest.any() and not (touches | one_short).any()):
        shown = first_few(compress(labels, unsure if unsure.any() else rest))
        raise ValueError(
            f"The labels in {what} do not say where these bins end: {shown}. {_RENAME}, or give "
            "the edges."
        )
    if one_short.any():
        upper = np.where(one_short, following, np.where(rest, upper + step, upper))
    for k in np.flatnonzero(loose & np.isinf(upper)):
        # After "61-65", "over 65" starts at 66.
        if one_short.any() and (before := touches & (upper == lower[k])).any():
            lower[k] = upper[before] = lower[k] + step
    closed = np.isfinite(lower) & np.isfinite(upper)
    if width is not None and not np.allclose((upper - lower)[closed], width):
        raise ValueError(f"The labels in {what} give the bins' widths. Leave out bin_width.")
    return lower, upper
