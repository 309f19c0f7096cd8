"""Least squares with coefficients that are not negative."""

from .arrays import Array
from .errors import ConvergenceError

# A column enters and leaves the solution a few times at most, unless rounding makes a cycle.
_STEPS_PER_COLUMN = 50


def nonnegative_least_squares(matrix: Array, target: Array) -> tuple[Array, float]:
    """The coefficients, and the norm of the residual."""
    from scipy.optimize import nnls

    try:
        return nnls(matrix, target, maxiter=max(1, _STEPS_PER_COLUMN * matrix.shape[1]))
    except RuntimeError as error:
        raise ConvergenceError(
            "Non-negative least squares did not converge. Nearly collinear covariates can "
            "cause this."
        ) from error
