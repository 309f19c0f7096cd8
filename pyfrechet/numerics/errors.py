"""The package's errors and warnings."""


class UndefinedError(ValueError):
    """The fit stands, but this statistic does not exist. Summaries print the reason."""


class NoCoordinatesError(UndefinedError, AttributeError):
    """The space has no coordinates to give this in. ``hasattr`` is then false."""


class ConvergenceError(ValueError):
    """An iteration ended without solving its problem."""


class FrechetWarning(UserWarning):
    """The base of every warning that the package gives."""


class NonUniqueMeanWarning(FrechetWarning):
    """Several objects minimise the objective equally, and one of them was returned."""


class ConvergenceWarning(FrechetWarning):
    """A search stopped before it had settled, and the best value so far was returned."""
