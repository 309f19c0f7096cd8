"""A space's logarithm and exponential, with checks of what a user's pair returns."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..numerics.arrays import Array, norms
from ..numerics.errors import UndefinedError

# Differences of steps with this relative error still have about six digits.
_PRECISE = 1e-10
# Maps that are themselves computed by iteration may do no better than this.
_TOLERABLE = 1e-4
# Steps are sought between these lengths, whose squares neither underflow nor overflow.
_SHORTEST, _LONGEST = 1e-140, 1e140


class LogExp(NamedTuple):
    """``raw_log`` and ``raw_exp`` take one base point and a batch."""

    raw_log: Callable[[Array, Array], Array]
    raw_exp: Callable[[Array, Array], Array]

    def log(self, base: Array, points: Array) -> Array:
        tangents = np.asarray(self.raw_log(base, points), float)
        if tangents.ndim != 2 or len(tangents) != len(points):
            raise ValueError(
                f"log must return one row for each of {len(points)} points, "
                f"not shape {tangents.shape}."
            )
        if not np.isfinite(tangents).all():
            raise ValueError(
                "log returned missing or infinite values. Check that the points lie in the "
                "space, and that the logarithm of the base itself is 0 rather than 0 / 0."
            )
        return tangents

    def exp(self, base: Array, tangents: Array) -> Array:
        points = np.asarray(self.raw_exp(base, tangents), float)
        if points.shape != (wanted := (len(tangents), *np.shape(base))):
            raise ValueError(f"exp must return points of shape {wanted}, not {points.shape}.")
        if not np.isfinite(points).all():
            raise ValueError(
                "exp returned missing or infinite values. Check that a tangent of 0 gives the "
                "base itself rather than 0 / 0, and that the step stays within the space."
            )
        return points

    def round_trip_error(self, base: Array, tangent: Array) -> float:
        """How far log(exp(tangent)) is from the tangent, as a share of its length."""
        with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError, UndefinedError):
            back = self.raw_log(base, self.raw_exp(base, tangent[None]))[0]
            return float(np.nan_to_num(norms(back - tangent) / norms(tangent), nan=np.inf))
        return np.inf

    def resolved_step(self, base: Array, dimension: int, least: float) -> float:
        """The shortest of ``least``, 10 ``least``, ... that rounding at ``base`` does not blur.

        A space's unit of length is unknown, so no fixed step would suit every one.
        """
        direction = np.sqrt(np.arange(1, dimension + 1))  # along no axis or diagonal
        direction /= norms(direction)
        step, best, best_error = max(least, _SHORTEST), 0.0, _TOLERABLE
        while step < _LONGEST and best_error > _PRECISE:
            error = self.round_trip_error(base, step * direction)
            if error < best_error:
                best, best_error = step, error
            elif best and error > _TOLERABLE:
                break
            step *= 10
        if not best:
            raise ValueError(
                "log does not undo exp. Both must use the same orthonormal frame at a base point, "
                "with one coordinate for each dimension of the space."
            )
        return best
