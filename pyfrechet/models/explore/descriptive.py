"""Means, variances and distances of objects."""

from typing import TypeVar

import numpy as np
import pandas as pd

from ...numerics.arrays import Array
from ...objects.matching import numbers_per_unit
from ...objects.sample import Sample, require_sample
from ...objects.tables import PerUnit

Kind = TypeVar("Kind", bound=Sample)


def frechet_mean(objects: Kind, weights: PerUnit | None = None) -> Kind:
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
    return objects.like(objects.mean_space.mean(objects.points, shares[None]))


def frechet_variance(objects: Sample, weights: PerUnit | None = None) -> float:
    """The mean squared distance to the Fréchet mean, with divisor n."""
    shares = _shares(objects, weights)
    if (shares < 0).any():
        raise ValueError("A variance needs weights that are not negative.")
    return float(shares @ objects.squared_distances(frechet_mean(objects, weights).points))


def pairwise_distances(a: Sample, b: Sample | None = None) -> pd.DataFrame:
    """The distance from each unit of ``a`` (rows) to each of ``b``, or of ``a`` (columns)."""
    require_sample(a, "a")
    if b is None:
        return pd.DataFrame(a.space.pairwise(a.points), a.index, a.index, copy=False)
    a, b = a.common(require_sample(b, "b"))
    return pd.DataFrame(a.space.pairwise(a.points, b.points), a.index, b.index, copy=False)


def _shares(objects: Sample, weights: PerUnit | None) -> Array:
    require_sample(objects, "objects")
    if weights is None:
        return np.full(len(objects), 1 / len(objects))
    weights = numbers_per_unit(objects, weights, "weights")
    if not weights.sum() > 1e-12 * np.abs(weights).sum():
        raise ValueError(f"weights must have a positive sum, not {weights.sum():g}.")
    return weights / weights.sum()
