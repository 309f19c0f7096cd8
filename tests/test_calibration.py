"""A quick, seeded sample of the study of error rates."""

import pytest

from tests.studies.calibration.cells import Absent, kind, misses, sections

CELLS = [cell for _, cells in sections() for cell in cells if cell.quick]


@pytest.mark.parametrize("cell", CELLS, ids=lambda cell: cell.name)
def test_the_defaults_keep_their_error_rates(cell):
    try:
        rates = cell.measure(cell.quick)
    except Absent as reason:
        pytest.skip(str(reason))
    assert not {key: rate for key, rate in rates.items() if misses(key, rate, cell.quick)}
    assert all(rate >= cell.least_power for key, rate in rates.items() if kind(key) == "power")
