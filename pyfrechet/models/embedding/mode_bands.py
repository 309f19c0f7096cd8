"""The bootstrap of a mode of variation."""

from functools import partial

import numpy as np
from scipy import special

from ...inference.bands import standard_errors
from ...inference.estimate import Estimate, Reference
from ...inference.resampling import resample
from ...numerics.arrays import Array
from ...numerics.checks import check_count, check_fraction
from ..data.model_data import ModelData
from .scaling import FlatScaling

# A resample turns a component within about this many of those that follow it.
_FOLLOWING = 10
# The steps in which a mode is turned through its plausible angles.
_TURNS = np.linspace(-1, 1, 41)[:, None]


def mode_estimate(
    data: ModelData,
    scaling: FlatScaling,
    component: int,
    score: float,
    alpha: float,
    n_resamples: int,
    seed: int,
    n_jobs: int | None,
) -> Estimate:
    """Of the mean plus ``score`` times the component's loading, at the resolved coordinates."""
    check_count("n_resamples", n_resamples, 20)
    check_fraction("alpha", alpha)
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
    project = partial(data.endog.flat_space.project_edges, used=used)
    lower, upper = centre + _turned(data, longer, scores, component, score, alpha)[:, used]

    def tighten(edges: Array) -> Array:
        return project(np.array([np.minimum(edges[0], lower), np.maximum(edges[1], upper)]))

    return Estimate(project(centre[None])[0], rows, Reference(pieces - 1), centre, tighten=tighten)


def _turned(
    data: ModelData, scaling: FlatScaling, scores: Array, k: int, score: float, alpha: float
) -> Array:
    """How far down and up the mode moves as it turns towards each other component.

    Close eigenvalues look further apart than they are, so resamples turn too little. Axes turned
    by θ have the covariance sin 2θ times half the gap, and θ is plausible unless that differs
    significantly from 0 (Fieller's argument). If no such angle is ruled out, any is plausible.
    """
    dependence, shares = data.dependence, data.shares
    multiple = -special.stdtrit(dependence.n_pieces - 1, alpha / 2)
    variances, loadings = shares @ scores**2, scaling.loadings.T
    margins = multiple * standard_errors(dependence.combine(scores * scores[:, [k]], shares))
    moves = [np.zeros_like(loadings[:1])]
    for j in np.delete(np.arange(len(variances)), k):
        half_gap = abs(variances[k] - variances[j]) / 2
        widest = np.arcsin(margins[j] / half_gap) / 2 if margins[j] < half_gap else np.pi / 2
        angles = widest * _TURNS
        moves.append(score * ((np.cos(angles) - 1) * loadings[k] + np.sin(angles) * loadings[j]))
    of_mean = standard_errors(dependence.combine(data.endog.coords - scaling.centre, shares))
    ends = np.vstack(moves).min(axis=0), np.vstack(moves).max(axis=0)
    return np.hypot(ends, multiple * of_mean) * np.array([[-1], [1]])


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
