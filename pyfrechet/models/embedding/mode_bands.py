"""The bootstrap of a mode of variation."""

from functools import partial

import numpy as np

from ...inference.estimate import Estimate, Reference
from ...inference.resampling import resample
from ...numerics.arrays import Array
from ...numerics.checks import check_count
from ..data.model_data import ModelData
from .scaling import FlatScaling

# A resample turns a component within about this many of those that follow it.
_FOLLOWING = 10


def mode_estimate(
    data: ModelData,
    scaling: FlatScaling,
    component: int,
    score: float,
    n_resamples: int,
    seed: int,
    n_jobs: int | None,
) -> Estimate:
    """Of the mean plus ``score`` times the component's loading, at the resolved coordinates."""
    check_count("n_resamples", n_resamples, 20)
    used, pieces = data.endog.resolved(), data.dependence.n_pieces
    longer = scaling.extended(component + 1 + _FOLLOWING)
    scores = longer.scores(min(component + 1 + _FOLLOWING, len(longer.values)))
    solve = partial(
        weighted_modes,
        data.endog.coords - scaling.centre,
        scores,
        scaling.weights,
        component,
        score,
    )
    batch = min(250, 1 + 2**22 // len(data))
    modes = resample(partial(_resampled, data, solve), n_resamples, seed, n_jobs, batch)
    rows = (modes - modes.mean(axis=0))[:, used] / np.sqrt((n_resamples - 1) * (1 - 1 / pieces))
    centre = (scaling.centre + score * scaling.loadings[:, component])[used]
    tighten = partial(data.endog.flat_space.project_edges, used=used)
    return Estimate(tighten(centre[None])[0], rows, Reference(pieces - 1), centre, tighten=tighten)


def _resampled(
    data: ModelData, solve: partial[Array], generator: np.random.Generator, count: int
) -> Array:
    weights = data.dependence.replicates(data.order, generator, count)
    weights *= data.shares
    return solve(np.divide(weights, weights.sum(axis=1, keepdims=True), out=weights))


def weighted_modes(
    centred: Array, scores: Array, weights: Array, component: int, score: float, shares: Array
) -> Array:
    """For each row of ``shares``: the component among the leading ones, then a power step."""
    width = scores.shape[1]
    means = shares @ scores
    moments = np.stack([shares @ (scores * scores[:, [j]]) for j in range(width)], axis=1)
    vectors = np.linalg.eigh(moments - means[:, :, None] * means[:, None])[1][..., -1 - component]
    vectors = vectors * np.where(vectors[:, [component]] < 0, -1, 1)
    turned = vectors @ scores.T - (vectors * means).sum(axis=1, keepdims=True)
    loadings = (shares * turned) @ centred
    norms = np.sqrt(loadings**2 @ weights)[:, None]
    return shares @ centred + score * loadings / np.where(norms > 0, norms, 1)
