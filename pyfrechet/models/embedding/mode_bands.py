"""Bootstrap bands for the modes of variation."""

from functools import partial

import numpy as np
import pandas as pd

from ...inference.bands import critical_value, standard_errors
from ...inference.resampling import fixed_seed, resample
from ...numerics.arrays import Array, Seed
from ...numerics.checks import check_count, check_fraction
from ...numerics.errors import UndefinedError
from ...report.frames import band_frame
from .scaling import FlatScaling, GraphScaling, Scaling

# A resample turns a component within about this many of those that follow it.
_FOLLOWING = 10


def mode_band(
    scaling: Scaling,
    component: int,
    score: float,
    alpha: float,
    simultaneous: bool,
    n_resamples: int,
    rng: Seed,
    n_jobs: int | None,
) -> pd.DataFrame:
    """The band for the mean plus ``score`` times the component's loading."""
    sample, seed = scaling.sample, fixed_seed(rng)
    if isinstance(scaling, GraphScaling):
        raise UndefinedError("Bands are for the straight modes of a fit without n_neighbors.")
    space = sample.flat_space
    assert isinstance(scaling, FlatScaling)
    check_fraction("alpha", alpha)
    check_count("n_resamples", n_resamples, 20)
    n, used = len(sample), sample.resolved()
    order, longer = scaling.spread_units(n), scaling.extended(component + 1 + _FOLLOWING)
    scores = longer.scores(min(component + 1 + _FOLLOWING, len(longer.values)))[order]
    centred = sample.coords[order]
    centred -= scaling.centre
    statistic = partial(_resampled_modes, centred, scores, scaling.weights, component, score)
    modes = resample(statistic, n_resamples, seed, n_jobs, batch=min(250, 1 + 2**22 // n))
    rows = (modes - modes.mean(axis=0))[:, used] / np.sqrt((n_resamples - 1) * (1 - 1 / n))
    se = standard_errors(rows)
    reach = se * critical_value(rows, n - 1, alpha, simultaneous, seed)
    estimate = (scaling.centre + score * scaling.loadings[:, component])[used]
    edges = space.project_edges(np.stack([estimate, estimate - reach, estimate + reach]), used)
    return band_frame(sample.coord_index[used], edges[0], se, edges[1], edges[2])


def _resampled_modes(
    centred: Array,
    scores: Array,
    weights: Array,
    component: int,
    score: float,
    generator: np.random.Generator,
    count: int,
) -> Array:
    """Each resample's component is solved among the leading ones, then given a power step."""
    n, width = scores.shape
    picks = generator.integers(n, size=(count, n)) + n * np.arange(count)[:, None]
    shares = np.bincount(picks.ravel(), minlength=count * n).reshape(count, n) / n
    means = shares @ scores
    moments = np.stack([shares @ (scores * scores[:, [j]]) for j in range(width)], axis=1)
    vectors = np.linalg.eigh(moments - means[:, :, None] * means[:, None])[1][..., -1 - component]
    vectors = vectors * np.where(vectors[:, [component]] < 0, -1, 1)
    turned = vectors @ scores.T - (vectors * means).sum(axis=1, keepdims=True)
    loadings = (shares * turned) @ centred
    norms = np.sqrt(loadings**2 @ weights)[:, None]
    return shares @ centred + score * loadings / np.where(norms > 0, norms, 1)
