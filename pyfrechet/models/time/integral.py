"""The Fréchet integral of one path of objects."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ...numerics.arrays import Array
from ...numerics.errors import UndefinedError
from ...numerics.quadrature import trapezoid_weights
from ...objects.matching import numbers_per_unit, per_unit
from ...objects.panels import clock
from ...objects.sample import Sample, require_sample
from ...objects.tables import PerUnit, refuse_units


def frechet_integral(
    objects: Sample, phi: PerUnit | None = None, *, time: PerUnit | None = None
) -> Sample:
    """The object that minimises the integral of φ(t) d²(X(t), ·), with φ scaled to integral 1.

    Parameters
    ----------
    objects : sample
        One trajectory: an object for each time.
    phi : array, Series or mapping, optional
        The weight function at each object's time. It may change sign, but its integral must
        not vanish. By default it is constant.
    time : array, Series or mapping, optional
        Numbers or dates. By default the sample's index.

    Returns
    -------
    sample
        Of one object.

    Examples
    --------
    >>> import pyfrechet as pf
    >>> d = pf.Distributions.from_quantiles([[0, 1], [2, 3], [2, 7]], [0.25, 0.75])
    >>> pf.frechet_integral(d, time=[0, 1, 2]).to_numpy()
    array([[1.5, 3.5]])
    """
    objects = require_sample(objects, "objects")
    times = clock(objects.index if time is None else pd.Index(per_unit(objects, time, "time")))
    refuse_units(pd.Index(times).duplicated(keep=False), objects.index, "Objects share a time")
    if len(times) < 2:
        raise ValueError("An integral needs at least two times.")
    order = times.argsort()
    values = np.ones(len(times)) if phi is None else numbers_per_unit(objects, phi, "phi")
    weights = integral_weights(values[order], times[order])
    return objects.like(objects.mean_space.mean(objects.points[order], weights[None]))


def integral_weights(phi: Array, times: Array) -> Array:
    weights = phi * trapezoid_weights(times)
    if abs(weights.sum()) <= 1e-8 * np.abs(weights).sum():
        raise UndefinedError("The weight function integrates to 0, so no object minimises the sum.")
    return weights / weights.sum()
