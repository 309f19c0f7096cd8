"""Reading the times at which units were observed."""

import pandas as pd

from ..numerics.checks import first_few
from .tables import plain_keys

ISO_DATE = r"\d{4}-\d\d-\d\d"


def read_times(times: pd.Index) -> pd.Index:
    """Times as numbers, dates, durations or ordered categories. Text must be ISO dates."""
    if times.nlevels > 1:
        raise ValueError(
            "The labels have several levels, so they give no order in time. Pass time= with a "
            "level's name, or with a number or a date for each unit."
        )
    plain = plain_keys(times)
    if (
        getattr(times.dtype, "ordered", False)
        and not plain[times.argsort()].is_monotonic_increasing
    ):
        return times
    if isinstance(plain, pd.PeriodIndex):
        return plain.to_timestamp()
    if plain.inferred_type == "string" and plain.str.match(ISO_DATE).all():
        dates = pd.to_datetime(plain, format="ISO8601", utc=True, errors="coerce")
        if dates.hasnans:
            raise ValueError(f"time holds text that is no date: {first_few(plain[dates.isna()])}.")
        return dates
    if plain.dtype.kind in "iufmM":
        return plain
    if getattr(times.dtype, "ordered", False):
        return times
    raise ValueError(
        "This needs the units' order in time, and text does not give one. "
        "Pass time= with a number or a date for each unit."
    )
