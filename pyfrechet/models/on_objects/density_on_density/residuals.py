"""Fitted and observed root densities on the sphere, and the errors between them."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ....numerics.arrays import Array
from ....spaces import sphere
from .cells import Estimator
from .solver import Problem


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


class Residuals:
    """Roots of the masses between the loss's nodes, one row a unit."""

    def __init__(self, estimator: Estimator, problem: Problem, params: Array) -> None:
        masses = np.empty((2, len(problem.design), len(problem.loss.nodes) - 1))
        for units, coefficients in problem.blocks(params):
            masses[:, units] = estimator.masses(problem.mesh.values(coefficients), units)
        self._weights = problem.weights
        # A fit may put all its mass outside the outcome's bins.
        self.fitted, self.observed = _unit(np.sqrt(masses + 1e-300))

    @cached_property
    def hellinger(self) -> Array:
        return np.linalg.norm(self.fitted - self.observed, axis=1) / np.sqrt(2)

    @property
    def variance(self) -> float:
        """The mean squared Hellinger distance from the outcomes to their Hellinger mean."""
        gaps = self.observed - _unit(self._weights @ self.observed)
        variance = float(self._weights @ np.vecdot(gaps, gaps) / 2)
        return variance if variance > 1e-22 else 0.0

    @cached_property
    def base(self) -> Array:
        return _unit(self._weights @ self.fitted)

    @cached_property
    def transported(self) -> Array:
        """Each unit's error in the tangent space at ``base``."""
        return sphere.transport(self.fitted, self.base, sphere.log(self.fitted, self.observed))

    def simulate(self, rng: np.random.Generator) -> Array:
        """New masses: each fit with a centred error of a random unit, carried back to it."""
        n = len(self.fitted)
        errors = (self.transported - self.transported.mean(axis=0))[rng.integers(n, size=n)]
        return sphere.exp(self.fitted, sphere.transport(self.base, self.fitted, errors)) ** 2
