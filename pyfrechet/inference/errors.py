"""The error for a quantity that these data do not define."""


class UndefinedError(ValueError):
    """The fit stands, but this statistic does not exist. Summaries print the reason."""
