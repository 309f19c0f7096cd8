"""The table of cases."""

from . import differences, distributions, matrices, others

CASES = [case for area in (distributions, matrices, others, differences) for case in area.cases()]
