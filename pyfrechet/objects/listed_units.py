"""The units of a long table in which a unit may have no row."""

from typing import Any

import numpy as np
import pandas as pd

from ..numerics.arrays import Array
from .matching import match_labels, with_levels_of
from .tables import as_index, unit_codes


def listed_units(table: pd.DataFrame, unit: Any, used: Array, index: Any) -> tuple[Array, pd.Index]:
    """As ``unit_codes``, among the keys in ``index`` if it is given. It must hold the table's."""
    codes, found = unit_codes(table, unit, used)
    if index is None:
        return codes, found
    index = as_index(index)
    index = with_levels_of(found, index, "index")
    return np.append(match_labels(found, index, "index"), -1)[codes], index.set_names(found.names)
