"""Newton's method for many small convex problems at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .arrays import Array
from .errors import ConvergenceError

# From the problems' positions and their points: values, gradients and definite Hessians.
Objective = Callable[[Array, Array], tuple[Array, Array, Array]]

# Armijo's rule keeps a step that gains this share of what its slope promises.
SUFFICIENT_GAIN = 1e-4

_MAX_STEPS = 300
# Gradients, as shares of a problem's scale: the aim, and what will do if no step gains.
_TOLERANCE, _STALLED_TOLERANCE = 1e-14, 1e-9
# A smaller share of Newton's step is lost in rounding.
_SHORTEST_STEP = 1e-14
# The relative rounding of an objective that is a long sum.
_VALUE_ROUNDING = 1e-12


class Minima(NamedTuple):
    points: Array
    solved: Array

    def require(self, problem: str) -> Array:
        """The points, if every problem was solved."""
        if not self.solved.all():
            raise ConvergenceError(
                f"The search for {problem} did not converge. A prediction very far outside the "
                "data can cause this."
            )
        return self.points


def minimize(objective: Objective, start: Array, scale: Array) -> Minima:
    """Each row's minimiser. ``scale`` is the size of its gradient's terms."""
    at, rows, length = start.copy(), np.arange(len(start)), np.ones(len(start))
    value, gradient, hessian = objective(rows, at)
    solved = np.zeros(len(start), bool)
    for _ in range(_MAX_STEPS):
        steepness = np.abs(gradient).max(axis=1)
        solved[rows] = steepness <= _STALLED_TOLERANCE * scale[rows]
        going = (steepness > _TOLERANCE * scale[rows]) & (length > _SHORTEST_STEP)
        if not going.any():
            break
        rows, value, gradient, hessian, length, steepness = (
            x[going] for x in (rows, value, gradient, hessian, length, steepness)
        )
        step = -length[:, None] * np.linalg.solve(hessian, gradient[..., None])[..., 0]
        new = objective(rows, at[rows] + step)
        promised = np.einsum("ij,ij->i", step, gradient)
        # Near the end the value's rounding hides the gain, and the gradient still shows it.
        level = new[0] < value + _VALUE_ROUNDING * np.abs(value)
        flatter = np.abs(new[1]).max(axis=1) < steepness / 2
        better = (new[0] < value + SUFFICIENT_GAIN * promised) | (level & flatter)
        at[rows[better]] += step[better]
        for old, fresh in zip((value, gradient, hessian), new):
            old[better] = fresh[better]
        length = np.where(better, 1.0, length / 4)
    return Minima(at, solved)
