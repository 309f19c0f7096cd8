"""Newton's method for many small convex problems at once."""

from collections.abc import Callable

import numpy as np

from .arrays import Array

# From the problems' positions and their points: values, gradients and Hessians.
Objective = Callable[[Array, Array], tuple[Array, Array, Array]]

_MAX_STEPS = 300


def minimize(objective: Objective, start: Array, tolerance: Array) -> Array:
    """Each row's minimiser, to a gradient within ``tolerance``. Hessians are definite."""
    at, rows, length = start.copy(), np.arange(len(start)), np.ones(len(start))
    value, gradient, hessian = objective(rows, at)
    for _ in range(_MAX_STEPS):
        steepness = np.abs(gradient).max(axis=1)
        going = (steepness > tolerance[rows]) & (length > 1e-14)
        if not going.any():
            break
        rows, value, gradient, hessian, length, steepness = (
            x[going] for x in (rows, value, gradient, hessian, length, steepness)
        )
        step = -length[:, None] * np.linalg.solve(hessian, gradient[..., None])[..., 0]
        new = objective(rows, at[rows] + step)
        promised = np.einsum("ij,ij->i", step, gradient)
        # Near the end the value's rounding hides the gain, and the gradient still shows it.
        better = (new[0] < value + 1e-4 * promised) | (
            (new[0] < value + 1e-12 * np.abs(value)) & (np.abs(new[1]).max(axis=1) < steepness / 2)
        )
        at[rows[better]] += step[better]
        for old, fresh in zip((value, gradient, hessian), new):
            old[better] = fresh[better]
        length = np.where(better, 1.0, length / 4)
    return at
