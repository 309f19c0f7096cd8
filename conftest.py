"""Settings for the tests and for the examples in docstrings."""

import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["MPLBACKEND"] = "Agg"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

REAL_DATA = Path(os.environ.get("PYFRECHET_DATA", Path(__file__).parent.parent / "shared" / "data"))


@pytest.fixture
def real_table():
    """Read a table of the larger real data sets, which are not part of the project."""
    import pandas as pd

    def read(name, **options):
        if not (REAL_DATA / name).exists():
            pytest.skip(f"{name} is not in the folder that PYFRECHET_DATA names")
        return pd.read_csv(REAL_DATA / name, **options)

    return read


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")
