"""Reducing a long table that is larger than memory to each unit's quantiles, on Dask."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..numerics.arrays import Array
from ..numerics.order_statistics import plotting_position
from .long_tables import Layout, read_long
from .readers import Reading, drop_empty
from .sizes import stated_order
from .sources import Draws, QuantileGrid
from .tables import column, key_names, unit_codes


def read_partitioned(data: Any, layout: Layout, missing: str, levels: Array) -> Reading:
    import dask

    if stated_order(layout.order):
        raise ValueError(
            "A Dask table is reduced to quantiles, which keep no order. Leave out order=, and "
            "pass n_draws= with the number of independent draws that each unit's are worth."
        )
    layout = layout._replace(order=False)
    unit, value, *masses = layout[:4]
    keys = key_names(unit)
    names = [*keys, *key_names(value), *(x for x in masses if x is not None)]
    if data.index.name in names and data.index.name not in data.columns:
        data = data.reset_index()
    for name in names:
        column(pd.DataFrame(columns=data.columns), name)
    # After the shuffle, each unit lies whole in one partition.
    # Dask can spill a shuffle by tasks to disk, where its default one stalls short of memory.
    used = data[list(dict.fromkeys(names))]
    parts = used.shuffle(keys, ignore_index=True, shuffle_method="tasks").to_delayed()
    reduced = dask.compute(*(dask.delayed(_reduce)(part, layout, levels) for part in parts))
    readings = [part.reading for part in reduced if part.reading is not None]
    if not readings:
        raise ValueError(f"There are no draws in column {value!r}.")
    every = pd.concat([part.keys for part in reduced])
    _, index = unit_codes(every, unit, np.zeros(len(every), bool))
    filled = readings[0].index.append([reading.index for reading in readings[1:]])
    offsets = np.append(0, np.cumsum(index.isin(filled)))
    _, index, notes = drop_empty(offsets, index, missing, f"column {value!r}")
    order = filled.get_indexer(index)
    ends = np.array([reading.support for reading in readings])
    support = float(ends[:, 0].min()), float(ends[:, 1].max())
    quantiles = np.vstack([reading.source.quantile(levels) for reading in readings])[order]
    sizes = [x.source.n_draws for x in readings if x.source.n_draws is not None]
    draws = np.concatenate(sizes)[order] if len(sizes) == len(readings) else None
    lost = sum(part.lost for part in reduced)
    first = readings[0].source
    assert isinstance(first, QuantileGrid)
    source = QuantileGrid(quantiles, levels, support, draws, first.position)
    unplaced = sum(reading.unplaced for reading in readings)
    return Reading(source, index, support, notes, readings[0].name, lost=lost, unplaced=unplaced)


class _Part(NamedTuple):
    keys: pd.DataFrame
    reading: Reading | None  # None if the partition holds no value
    lost: int


def _reduce(part: pd.DataFrame, layout: Layout, levels: Array) -> _Part:
    unit, value, count = layout[:3]
    keyed = part.dropna(how="all", subset=key_names(unit))
    keys = keyed[key_names(unit)].drop_duplicates()
    if part[key_names(value)].isna().all(axis=None):
        return _Part(keys, None, len(keyed) if count is None else int(keyed[count].sum()))
    reading = read_long(part, layout, "drop")
    source = reading.source
    position = plotting_position(source.method if isinstance(source, Draws) else "inverted_cdf")
    grid = QuantileGrid(source.quantile(levels), levels, sizes=source.n_draws, position=position)
    return _Part(keys, reading._replace(source=grid), reading.lost)
