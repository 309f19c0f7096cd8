"""One number for each unit, whose mean over a group measures that group's spread."""

import numpy as np

from ...numerics.arrays import Array
from ...objects.sample import Sample
from ..data.model_data import ModelData
from .homogeneity import centred_rows, group_shares

# Digits that are kept of a distance, so that rounding cannot pass for a difference.
_DIGITS = 11


def spread_scores(objects: Sample, data: ModelData, codes: Array) -> Array:
    """Each object's distance to its group's mean, corrected for that mean being estimated.

    ``data`` gives the weights and the dependence. Levene's test (1960) takes the plain distances,
    which are too short in a small group, and whose mean varies more than they show if the
    objects are skewed.
    """
    scores = np.empty(len(objects))
    for members, shares in group_shares(data, codes):
        rows, own = centred_rows(objects[members], shares[members]), shares[members]
        distances = np.sqrt(np.vecdot(rows, rows))
        # A unit also moves the mean, and with it all the other distances (Hines and Hines, 2000).
        pull = (own / np.where(distances > 0, distances, np.inf)) @ rows
        values = distances - rows @ pull
        if variance := own @ distances**2:
            # Add back the variance of the mean: for n independent units, a factor n / (n - 1).
            residuals = np.zeros((len(objects), rows.shape[1]))
            residuals[members] = rows
            error = np.sum(data.dependence.combine(residuals, shares) ** 2)
            error *= 1 + 1 / data.dependence.df(shares)
            values *= np.sqrt(1 + error / variance)
        scores[members] = values
    return np.round(scores / (np.abs(scores).max() or 1.0), _DIGITS)
