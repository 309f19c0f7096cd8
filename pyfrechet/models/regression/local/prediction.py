"""Predictions of a local fit, with their bands.

A bandwidth that predicts well leaves a bias as large as the noise. So a band is centred on
the local quadratic fit of the same bandwidth and has that fit's standard error: the robust
bias correction of Calonico, Cattaneo and Farrell.
"""

import numpy as np
import pandas as pd

from ....inference.bands import check_band_work, critical_value, standard_errors
from ....numerics.arrays import Array
from ....numerics.checks import check_fraction
from ....numerics.errors import UndefinedError
from ....numerics.local_linear import kernel_weights
from ....numerics.parallel import run_tasks
from ....numerics.symmetric import pack
from ....objects.sample import Sample
from ....report.frames import MEAN_COLUMNS, stacked_index
from ....report.summary import label_text
from .smoother import Smoother


def influence(
    smoother: Smoother, target: Array, values: Array
) -> tuple[Array, Array, float] | None:
    """The local quadratic fit of ``values``, its influence rows and their degrees of freedom.

    None if the window holds too few units.
    """
    kernel = kernel_weights(smoother.sources, target[None], smoother.kernel)[0]
    near = np.flatnonzero(kernel > 1e-12 * np.abs(kernel).max())
    if len(near) < 2:
        return None
    gaps, root = smoother.sources[near] - target, np.sqrt(kernel[near])
    gaps /= np.maximum(np.abs(gaps).max(axis=0), 1e-300)
    design = np.column_stack([np.ones(len(near)), gaps, pack(gaps[:, :, None] * gaps[:, None, :])])
    left, singular, right = np.linalg.svd(design * root[:, None], full_matrices=False)
    kept = singular > 1e-10 * singular[0]
    left, singular, intercept = left[:, kept], singular[kept], right[kept, 0]
    weights = left @ (intercept / singular) * root
    # Each residual's variance, in units of the noise's, if that is even within the window.
    basis, hat = left / root[:, None], left.T * root
    shrinkage = 1 - 2 * np.sum(left**2, axis=1) + np.sum(basis @ (hat @ hat.T) * basis, axis=1)
    if intercept @ intercept < 1 - 1e-8 or shrinkage[np.abs(weights) > 1e-6].min() < 1e-12:
        return None
    centred = values[near] - values[near[0]]
    estimate = values[near[0]] + weights @ centred
    centred -= basis @ (hat @ centred)
    factors = weights / np.sqrt(shrinkage.clip(1e-12))
    centred *= factors[:, None]
    return estimate, centred, _degrees_of_freedom(factors**2, shrinkage, basis, hat)


def _degrees_of_freedom(squares: Array, shrinkage: Array, basis: Array, hat: Array) -> float:
    """Satterthwaite's, for a sum of squared residuals with the weights ``squares``."""
    # The residuals' covariance is the identity plus left @ right.
    left = np.hstack([basis @ (hat @ hat.T) - hat.T, -basis])
    core = np.vstack([basis.T, hat]) @ (left * squares[:, None])
    second = squares**2 @ (2 * shrinkage - 1) + np.sum(core * core.T)
    return max(
        float((squares @ shrinkage) ** 2 / max(second, np.sum((squares * shrinkage) ** 2))), 1.0
    )


class LocalPrediction:
    """Predicted objects with bands for their mean.

    Attributes
    ----------
    predicted_mean : sample of objects
    """

    def __init__(self, smoother: Smoother, matrix: Array, predicted: Sample) -> None:
        self._smoother, self._matrix, self.predicted_mean = smoother, matrix, predicted

    def summary_frame(self, alpha: float = 0.05, simultaneous: bool = False) -> pd.DataFrame:
        """``mean``, ``mean_se``, ``mean_ci_lower`` and ``mean_ci_upper``, by row and coordinate.

        The band allows for the smoothing bias, so it need not be symmetric about ``mean``, and
        ``mean_se`` includes the noise of that correction. It holds at each row separately; if
        ``simultaneous``, for all of the row's coordinates at once. Units must be independent.
        """
        check_fraction("alpha", alpha)
        sample, predicted = self._smoother.sample, self.predicted_mean
        check_band_work(len(predicted), len(sample))
        used = sample.resolved()
        values, targets = sample.unbiased().coords[:, used], self._smoother.scaled(self._matrix)
        means = sample.flat_space.project(self._smoother.coords(self._matrix)[0])[:, used]

        def band(i: int) -> Array:
            if (found := influence(self._smoother, targets[i], values)) is None:
                raise UndefinedError(
                    f"Too few units lie near row {label_text(predicted.index[i])} to estimate the "
                    "bias and the noise there, so it has no band. Use a wider bandwidth."
                )
            centre, rows, df = found
            mean, se = means[i], standard_errors(rows)
            margin = critical_value(rows, df, alpha, simultaneous, 0) * se
            edges = np.array([centre - margin, centre + margin])
            lower, upper = sample.flat_space.project_edges(edges, used)
            return np.column_stack([mean, se, np.minimum(lower, mean), np.maximum(upper, mean)])

        bands = np.vstack([np.empty((0, 4)), *run_tasks(band, range(len(predicted)), 1, "Bands")])
        index = stacked_index(predicted.index, sample.coord_index[used])
        return pd.DataFrame(bands, index, MEAN_COLUMNS)
