"""The table of cases."""

from . import differences, distributions, matrices, native, others, raw_data

AREAS = distributions, raw_data, matrices, others, native, differences
CASES = [case for area in AREAS for case in area.cases()]
