"""The shapes of table that all results share."""

import pandas as pd

from ..numerics.arrays import Array

MEAN_COLUMNS = ["mean", "mean_se", "mean_ci_lower", "mean_ci_upper"]


def band_frame(
    index: pd.Index, estimate: Array, se: Array, lower: Array, upper: Array
) -> pd.DataFrame:
    return pd.DataFrame({"estimate": estimate, "se": se, "lower": lower, "upper": upper}, index)


def stacked_index(outer: pd.Index, inner: pd.Index, outer_name: str = "row") -> pd.MultiIndex:
    """Every label of ``inner`` under each label of ``outer``, which may repeat."""
    repeated = outer.repeat(len(inner))
    tiled = inner[list(range(len(inner))) * len(outer)]
    parts = [x.get_level_values(k) for x in (repeated, tiled) for k in range(x.nlevels)]
    names = [outer_name if name is None else name for name in outer.names]
    return pd.MultiIndex.from_arrays(parts, names=[*names, *inner.names])
