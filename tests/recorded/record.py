"""Record cases: python -m tests.recorded.record "CASE" ...

Record a case again only when its numbers are meant to change, and say why in the changelog.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from .cases import CASES

FILE = Path(__file__).with_name("numbers.json")
N_KEPT = 5


def quantities(value, name=""):
    """Flat arrays by name. A table's named columns are apart, since their scales differ."""
    named = isinstance(value, pd.DataFrame) and all(str(x).isidentifier() for x in value)
    if isinstance(value, dict) or named:
        for key, part in value.items():
            yield from quantities(part, f"{name}.{key}" if name else key)
    else:
        yield name, np.ravel(value.to_numpy() if hasattr(value, "to_numpy") else value) * 1.0


def digest(values):
    """A short array whole. Of a long one, a few values and a mean that every value moves."""
    if len(values) <= N_KEPT + 1:
        return values
    finite = np.where(np.isfinite(values), values, 0)
    mean = np.average(finite, weights=np.arange(len(values)) % 7 + 1)
    return np.append(values[np.linspace(0, len(values) - 1, N_KEPT).astype(int)], mean)


def line(values):
    """The count, and the digest to 13 digits."""
    return " ".join([f"{len(values)}:", *(f"{x:.13g}" for x in digest(values))])


if __name__ == "__main__":
    recorded = json.loads(FILE.read_text()) if FILE.exists() else {}
    for case in sys.argv[1:] or CASES.keys() - recorded.keys():
        recorded[case] = {name: line(values) for name, values in quantities(CASES[case]())}
    FILE.write_text(json.dumps({case: recorded[case] for case in CASES}, indent=0) + "\n")
