"""Reducing a long table that is larger than memory to each unit's quantiles, on Dask."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from ..numerics.arrays import Array
from .long_tables import read_long
from .readers import Reading, drop_empty
from .sources import QuantileGrid
from .tables import column, key_names, unit_codes


def read_partitioned(
    data: Any,
    levels: Array,
    unit: Any,
    value: Any,
    count: Hashable | None,
    weight: Hashable | None,
    bin_width: float | None,
    support: Any,
    method: str,
    missing: str,
) -> Reading:
    import dask

    keys = key_names(unit)
    names = [*keys, *key_names(value), *(x for x in (count, weight) if x is not None)]
    if data.index.name in names and data.index.name not in data.columns:
        data = data.reset_index()
    for name in names:
        column(pd.DataFrame(columns=data.columns), name)
    # After the shuffle, each unit lies whole in one partition.
    parts = data[list(dict.fromkeys(names))].shuffle(keys, ignore_index=True).to_delayed()
    options = unit, value, count, weight, bin_width, support, method
    reduced = dask.compute(*(dask.delayed(_reduce)(part, levels, *options) for part in parts))
    readings = [reading for _, reading in reduced if reading is not None]
    if not readings:
        raise ValueError(f"There are no draws in column {value!r}.")
    every = pd.concat([units for units, _ in reduced])
    _, index = unit_codes(every, unit, np.zeros(len(every), bool))
    filled = readings[0].index.append([reading.index for reading in readings[1:]])
    offsets = np.append(0, np.cumsum(index.isin(filled)))
    _, index, notes = drop_empty(offsets, index, missing, f"column {value!r}")
    order = filled.get_indexer(index)
    ends = np.array([reading.support for reading in readings])
    support = float(ends[:, 0].min()), float(ends[:, 1].max())
    quantiles = np.vstack([reading.source.quantile(levels) for reading in readings])[order]
    sizes = [reading.source.n_draws for reading in readings]
    draws = None if sizes[0] is None else np.concatenate(sizes)[order]
    lost = sum(reading.lost for reading in readings) + sum(
        len(units) for units, reading in reduced if reading is None
    )
    source = QuantileGrid(quantiles, levels, support, draws)
    return Reading(source, index, support, notes, readings[0].name, lost=lost)


def _reduce(
    part: pd.DataFrame, levels: Array, unit: Any, value: Any, *options: Any
) -> tuple[pd.DataFrame, Reading | None]:
    """A partition's keys and its reading; or, if it holds no value, the key of every row."""
    keys = part[key_names(unit)].dropna(how="all")
    if part[key_names(value)].isna().all(axis=None):
        return keys, None
    reading = read_long(part, unit, value, *options, "drop")
    grid = QuantileGrid(reading.source.quantile(levels), levels, sizes=reading.source.n_draws)
    return keys.drop_duplicates(), reading._replace(source=grid)
