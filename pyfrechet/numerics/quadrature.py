"""Integration weights on a grid."""

import numpy as np

from .arrays import Array


def midpoints(count: int) -> Array:
    """The centres of ``count`` equal cells of [0, 1]."""
    return (np.arange(count) + 0.5) / count


def cell_widths(nodes: Array, lower: float, upper: float) -> Array:
    """The length of the part of [lower, upper] that is nearest to each node.

    These are the midpoint rule's weights on midpoints, and the trapezoid rule's on a
    grid that includes both ends.
    """
    return np.diff(np.concatenate([[lower], (nodes[1:] + nodes[:-1]) / 2, [upper]]))


def trapezoid_weights(nodes: Array) -> Array:
    return cell_widths(nodes, nodes[0], nodes[-1])
