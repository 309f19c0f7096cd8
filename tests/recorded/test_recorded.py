"""Published numbers do not move between versions."""

import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from .cases import CASES
from .record import FILE, digest, quantities

RECORDED = json.loads(FILE.read_text())
# These cases end an iteration at a tolerance: the sphere's mean, the selection path and the
# warp. Between BLAS kernels they move by up to 6e-11, and all others by less than 2e-12.
ITERATIVE = re.compile(r"sphere|fisher-rao|^selection|^density")


@pytest.mark.parametrize("case", CASES)
def test_numbers_are_as_recorded(case):
    found = dict(quantities(CASES[case]()))
    tolerance = 1e-9 if ITERATIVE.search(case) else 1e-10
    for name, line in RECORDED[case].items():
        count, *wanted = line.split()
        values = found[name]
        assert f"{len(values)}:" == count, name
        scale = np.abs(values[np.isfinite(values)]).max()
        assert_allclose(digest(values), np.array(wanted, float), 0, tolerance * scale, err_msg=name)
