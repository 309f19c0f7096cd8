"""Means, variances and distances of objects."""

from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ...numerics.arrays import Array, row_blocks
from ...objects.matching import numbers_per_unit
from ...objects.sample import Sample, require_sample

Kind = TypeVar("Kind", bound=Sample)


def frechet_mean(objects: Kind, weights: Any = None) -> Kind:
    """The object that minimises the weighted sum of squared distances, as a sample of one.

    ``weights`` are scaled to sum to 1, and some may be negative.

    Examples
    --------
    >>> import pyfrechet as pf
    >>> d = pf.Distributions.from_quantiles([[0, 1], [2, 5]], [0, 1])
    >>> pf.frechet_mean(d).to_numpy()
    array([[1., 3.]])
    """
    shares = _shares(objects, weights)
    return objects.like(objects.space.mean(objects.points, shares[None]))


def frechet_variance(objects: Sample, weights: Any = None) -> float:
    """The mean squared distance to the Fréchet mean, with divisor n."""
    shares = _shares(objects, weights)
    if (shares < 0).any():
        raise ValueError("A variance needs weights that are not negative.")
    return float(shares @ squared_distances(objects, frechet_mean(objects, weights).points))


def pairwise_distances(a: Sample, b: Sample | None = None) -> pd.DataFrame:
    """The distance from each unit of ``a`` (rows) to each of ``b``, or of ``a`` (columns)."""
    require_sample(a, "a")
    if b is None:
        return pd.DataFrame(a.space.pairwise(a.points), a.index, a.index, copy=False)
    a, b = a.common(require_sample(b, "b"))
    return pd.DataFrame(a.space.pairwise(a.points, b.points), a.index, b.index, copy=False)


def squared_distances(objects: Sample, points: Array) -> Array:
    """From each unit to its own point, or to one point for all."""
    own, points = objects.points, np.broadcast_to(points, objects.shape)
    blocks = row_blocks(len(own), own[0].size)
    return np.concatenate([objects.space.distance(own[rows], points[rows]) for rows in blocks]) ** 2


def _shares(objects: Sample, weights: Any) -> Array:
    require_sample(objects, "objects")
    if weights is None:
        return np.full(len(objects), 1 / len(objects))
    weights = numbers_per_unit(objects, weights, "weights")
    if not weights.sum() > 1e-12 * np.abs(weights).sum():
        raise ValueError(f"weights must have a positive sum, not {weights.sum():g}.")
    return weights / weights.sum()
