"""Reading a sample as units observed at common times."""

import numpy as np
import pandas as pd

from ..numerics.arrays import Array
from .matching import per_unit
from .sample import Sample
from .tables import PerUnit, plain_keys, refuse_units
from .times import read_times

MAX_TIMES = 5000


def clock(times: pd.Index) -> Array:
    """Times as numbers; dates and durations as days from the first."""
    times = read_times(times)
    if isinstance(times, pd.CategoricalIndex):
        raise ValueError("This needs the gaps between times. Pass time= with numbers or dates.")
    if times.dtype.kind in "mM":
        numbers = np.asarray((times - times.min()) / pd.Timedelta(days=1))
    else:
        numbers = times.to_numpy(float)
    refuse_units(~np.isfinite(numbers), times, "time is missing or infinite")
    return numbers


def read_panel(
    objects: Sample, unit: PerUnit | None, time: PerUnit | None
) -> tuple[Array, pd.Index, pd.Index]:
    """The position of the object of each unit (rows) at each time (columns); their labels."""
    index, keys = objects.index, []
    for level, (what, given) in enumerate({"unit": unit, "time": time}.items()):
        if given is None and index.nlevels != 2:
            raise ValueError(f"Pass {what}=, or index the objects by unit and time.")
        if given is None and isinstance(other := (time, unit)[level], str):
            level = int(index.names[0] == other)
        if given is None:
            values = index.get_level_values(level)
        else:
            values = pd.Index(per_unit(objects, given, what))
        refuse_units(np.asarray(values.isna()), index, f"{what} is missing")
        codes, labels = pd.factorize(values if what == "unit" else plain_keys(values), sort=True)
        keys.append((codes, labels.rename(values.name or what)))
    (rows, units), (columns, times) = keys
    if len(units) < 2 or not 2 <= len(times) <= MAX_TIMES:
        raise ValueError(
            f"This needs 2 or more units at 2 to {MAX_TIMES:,} common times; there are "
            f"{len(units):,} units and {len(times):,} times."
        )
    repeated = pd.Index(rows * len(times) + columns).duplicated(keep=False)
    refuse_units(repeated, index, "Objects share a unit and a time")
    gaps = np.bincount(rows) < len(times)
    refuse_units(gaps, units, "Each unit needs an object at every time, and some lack one")
    return np.lexsort((columns, rows)).reshape(len(units), -1), units, times
