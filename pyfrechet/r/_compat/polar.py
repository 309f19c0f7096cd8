"""Polar coordinates on the sphere, and derivatives of the arc cosine of an inner product."""

import numpy as np

from ...numerics.arrays import Array


def cartesian(radius: float, angles: Array) -> Array:
    """The first angle is a longitude, and the others are latitudes."""
    later_cosines = np.append(np.cumprod(np.cos(angles[::-1]))[::-1], 1.0)
    return radius * np.append(1.0, np.sin(angles)) * later_cosines


def polar_frame(point: Array) -> Array:
    """Orthonormal tangents at a unit vector, one column for each angle as it decreases."""
    angles = np.arctan2(point[1:], np.append(point[0], np.sqrt(np.cumsum(point**2))[1:-1]))
    frame = np.zeros((len(point), len(angles)))
    for j, angle in enumerate(angles):
        frame[: j + 2, j] = cartesian(1.0, np.append(angles[:j], angle - np.pi / 2))
    return frame


def arccos_derivatives(x: Array, angle: float) -> tuple[Array, Array]:
    """The gradient and the Hessian in y of arccos(x @ y), where that equals ``angle``."""
    if not 1e-12 < angle < np.pi - 1e-12:
        raise ValueError("The distance has no derivative at equal or antipodal points.")
    return -x / np.sin(angle), -np.cos(angle) / np.sin(angle) ** 3 * np.outer(x, x)
