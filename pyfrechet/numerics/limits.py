"""Every stated limit on the size of a problem.

Each is well above real use. Check it from shapes alone, before any memory is taken.
"""

from typing import NamedTuple


class Limit(NamedTuple):
    most: int
    counted: str  # a plural noun, as in "This needs 12 ..."
    reason: str  # a sentence on what the limit protects

    def check(self, needed: float, advice: str) -> None:
        """Refuse work beyond the limit. ``advice`` says what to do instead."""
        if needed > self.most:
            raise ValueError(
                f"This needs {needed:,.0f} {self.counted}, and the limit is {self.most:,}. "
                f"{self.reason} {advice}"
            )


# Spaces.

DISTANCES = Limit(20_000**2, "distances", "That many take 3.2 GB.")
CURVED_MEAN_WEIGHTS = Limit(
    20_000**2,
    "weights in curved means",
    "The search for each mean visits every unit several times.",
)
CORRELATION_PROJECTION_SIZE = Limit(
    500,
    "variables in a search for the nearest correlation matrix",
    "Its memory grows as their cube, to about 3 GB.",
)
HESSIAN_SIZE = Limit(10_000, "tangent coordinates in a Hessian", "One of that order takes 0.8 GB.")
