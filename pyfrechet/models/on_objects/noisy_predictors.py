"""Coefficients that allow for the sampling noise in embedded objects.

Noise in a predictor shrinks its coefficient, and lends the rest of its effect to any covariate
that is correlated with it. The errors of two halves of its draws are independent, so each half
is an instrument for the other.
"""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from ...inference.bands import standard_errors
from ...inference.estimate import Reference
from ...inference.sandwich import Sandwich
from ...inference.tests import TestResult, integrated_test
from ...numerics.arrays import Array, equal_rows
from ...numerics.least_squares import LeastSquares
from ...objects.sample import Sample
from ..coefficients import Coefficients
from ..embedding.results import FrechetManifoldResults
from ..hypotheses import Hypothesis
from ..linear import LinearCoefficients
from ..precision import sizes_follow_covariates

# Averaging over this many random splits or subsamples leaves little of their own noise.
_REPEATS = 6
# Noise with a smaller share of every component's variance moves no coefficient visibly.
_NEGLIGIBLE = 1e-4
# A smaller share of signal is too uncertain to divide by.
_LEAST_SIGNAL = 0.1


def halved_scores(
    manifolds: Mapping[str, FrechetManifoldResults],
    objects: Mapping[str, Sample],
    fit: LeastSquares,
    seed: int,
) -> Array | None:
    """The predictors' scores, by split, half, unit and component. None if they have no noise."""
    both = np.concatenate(
        [_halves(manifold, objects[name], fit, seed) for name, manifold in manifolds.items()], -1
    )
    noise = np.mean((both[:, 0] - both[:, 1]) ** 2, axis=(0, 1)) / 4
    return both if (noise > _NEGLIGIBLE * both[0, 0].var(axis=0)).any() else None


def _halves(
    manifold: FrechetManifoldResults, sample: Sample, fit: LeastSquares, seed: int
) -> Array:
    out = np.tile(manifold.scores, (_REPEATS, 2, 1, 1))
    if sample.n_draws is None:
        return out
    unequal, rng = sizes_follow_covariates(sample, fit), np.random.default_rng(seed)
    (distinct, which), found = _distinct(sample), []
    for k in range(_REPEATS):
        if parts := (distinct.equally_noisy(seed + k + 1) if unequal else distinct).split(rng):
            found.append([manifold.transform(part).to_numpy()[which] for part in parts])
    if found:
        out = np.resize(found, out.shape)
        # Halves have more bias than the whole, which must not move the intercept.
        out += fit.weights @ (manifold.scores - out.mean(axis=(0, 1)))
    return out


def equally_noisy_scores(manifold: FrechetManifoldResults, sample: Sample, seed: int) -> Array:
    """Scores whose bias is the same in every unit."""
    distinct, which = _distinct(sample)
    parts = (distinct.equally_noisy(seed + k) for k in range(_REPEATS))
    return np.mean([manifold.transform(part).to_numpy() for part in parts], axis=0)[which]


def _distinct(sample: Sample) -> tuple[Sample, Array]:
    """The distinct objects in a fixed order, and each unit's among them.

    Repeats of an object then share its subsamples, so they are the same as a weight.
    """
    assert sample.n_draws is not None
    groups = equal_rows(np.column_stack([sample.points.reshape(len(sample), -1), sample.n_draws]))
    distinct, which = sample[[group[0] for group in groups]], np.empty(len(sample), int)
    order = distinct.fixed_order()
    for place, k in enumerate(order):
        which[groups[k]] = place
    return distinct[order], which


class InstrumentedCoefficients(Coefficients):
    """Least squares on the mean of the halves, with the noise taken out of their moments.

    ``halves`` are the two halves' rows of the design, by split, half, unit and column.
    """

    def __init__(self, plain: LinearCoefficients, halves: Array) -> None:
        super().__init__(plain.data, plain.fit)
        self._plain, fit = plain, plain.fit
        rows = fit.rows(halves.reshape(-1, halves.shape[-1]))
        self._errors = rows.reshape(*halves.shape[:-1], -1) - fit.basis
        first, second = self._errors.swapaxes(0, 1)
        products = np.mean((first * fit.weights[:, None]).mT @ second, axis=0)
        signal, axes = np.linalg.eigh(np.eye(len(products)) + (products + products.T) / 2)
        self._inverse = axes / np.maximum(signal, _LEAST_SIGNAL) @ axes.T
        self._values = self._inverse @ plain.values

    @property
    def values(self) -> Array:
        return self._values

    @cached_property
    def _residuals(self) -> Array:
        return self._plain.residuals + self.fit.basis @ (self._plain.values - self.values)

    def rows(self, contrast: Array) -> Array:
        loads = contrast @ self._inverse
        return self._rows(self._plain.sandwich.choose(loads), loads)

    def _rows(self, sandwich: Sandwich, loads: Array) -> Array:
        # Each unit also has a part in the estimate of the noise.
        along, fitted = self._errors @ loads, self._errors[:, ::-1] @ self.values
        noise = -np.mean(along[..., None] * fitted, axis=(0, 1))
        own = sandwich.rows(loads, self._residuals)
        return own + sandwich.combine(noise, self.fit.weights)

    def reference(self, contrast: Array) -> Reference:
        return self._plain.sandwich.reference(contrast @ self._inverse)

    def _test(self, hypothesis: Hypothesis) -> TestResult:
        contrasts = hypothesis.tested
        gaps = contrasts @ self.values - hypothesis.targets
        loads = contrasts @ self._inverse
        chosen = self._plain.sandwich.choose(loads)
        if chosen.balance is not None:
            loads, gaps = chosen.balance @ loads, chosen.balance @ gaps
        rows = np.hstack([self._rows(chosen, x) for x in loads])
        expected = float(np.sum(standard_errors(rows) ** 2))
        reference = self.reference(contrasts)
        return integrated_test(np.sum(gaps**2), expected, rows, reference, len(contrasts))
