"""Seeded inputs. They use no other test's helpers, so that nothing else can move them."""

from functools import cache

import numpy as np
import pandas as pd
from scipy import stats

import pyfrechet as pf

D = pf.Distributions
N = 48
GRID = np.linspace(0, 1, 61)


def covariates(n=N):
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "x": rng.uniform(size=n),
            "z": rng.normal(size=n),
            "g": np.resize(["a", "b", "c"], n),
            "site": rng.integers(12, size=n),
            "day": rng.permutation(n),
            "w": rng.uniform(0.5, 3, n),
        }
    )


TABLE = covariates()
X = TABLE["x"].to_numpy()
LABELS = pd.Index([f"unit {k}" for k in range(N)])
NEW = pd.DataFrame({"x": [0.3, 0.8], "z": [0.5, -0.4], "g": ["b", "c"]})


def _draws(rng, sizes):
    shifts = X + 0.3 * rng.normal(size=N)
    return [shift + rng.gamma(4, 0.5 + at / 2, size) for shift, at, size in zip(shifts, X, sizes)]


def _bumps(rng):
    a, b = 2 + 2 * X + rng.uniform(size=N), 2 + 2 * rng.uniform(size=N)
    return GRID ** (a[:, None] - 1) * (1 - GRID) ** (b[:, None] - 1) + 0.01


def _counts(rng):
    return 1 + rng.poisson(40 * np.exp(-((np.linspace(-1, 2, 9) - X[:, None]) ** 2)))


def _vectors(rng):
    return rng.normal(size=(N, 12, 3)) + 2 * X[:, None, None] * rng.normal(size=(N, 12, 1))


def _scatter(rng):
    vectors = _vectors(rng)
    return vectors.mT @ vectors / 12


def _edges(rng):
    upper = np.triu(rng.poisson(0.5 + 3 * X[:, None, None], (N, 4, 4)), 1)
    return upper + upper.mT


def _directions(rng):
    path = np.column_stack([np.cos(1.5 * X), np.sin(1.5 * X), 0 * X])
    return pf.Directions(path + 0.2 * rng.normal(size=(N, 3)), normalize=True)


class Shares(pf.FlatSpace):
    coord_weights = np.array([1.0, 2.0, 3.0])

    def to_coords(self, points):
        return points

    def from_coords(self, coords):
        return coords

    def project(self, coords):
        return coords.clip(0, 1)


class Euclid(pf.Space):
    def distance(self, a, b):
        return np.linalg.norm(a - b, axis=1)

    def mean(self, points, weights):
        return weights @ points


FLAT = {
    "draws": lambda rng: D.from_samples(_draws(rng, [60] * N), levels=20),
    "draws, few at low x": lambda rng: D.from_samples(
        _draws(rng, np.where(X < 0.5, 12, 90)), levels=20
    ),
    "draws with an atom": lambda rng: D.from_samples(
        [(row - 2).clip(0) for row in _draws(rng, [40] * N)], support=(0, None), levels=20
    ),
    "weighted draws": lambda rng: D.from_samples(
        _draws(rng, [15] * N), list(rng.uniform(1, 2, (N, 15))), levels=20
    ),
    "quantiles": lambda rng: D.from_quantiles(np.sort(_draws(rng, [9] * N)), 9),
    "histograms": lambda rng: D.from_histograms(_counts(rng), np.arange(10), levels=20),
    "densities": lambda rng: D.from_densities(_bumps(rng), GRID, levels=20),
    "frobenius": lambda rng: pf.Covariances(_scatter(rng)),
    "power": lambda rng: pf.Covariances(_scatter(rng), "power", alpha=0.5),
    "log-cholesky": lambda rng: pf.Covariances(_scatter(rng), "log_cholesky"),
    "log-euclidean, from vectors": lambda rng: pf.Covariances.from_vectors(
        list(_vectors(rng)), metric="log_euclidean"
    ),
    "correlations": lambda rng: pf.Covariances(_scatter(rng)).to_correlations(),
    "adjacency": lambda rng: pf.Networks(_edges(rng)),
    "laplacian": lambda rng: pf.Networks(_edges(rng), "laplacian"),
    "events": lambda rng: pf.PointProcesses(
        [rng.beta(1 + 3 * at, 2, rng.poisson(8 + 15 * at)) for at in X], (0, 1), levels=10
    ),
    "own flat": lambda rng: pf.Objects(rng.beta(1 + 5 * X[:, None], 2, (N, 3)), Shares()),
}
CURVED = {
    "sphere": _directions,
    "fisher-rao": lambda rng: D.from_histograms(
        _counts(rng), np.arange(10), levels=20, metric="fisher_rao"
    ),
    "own": lambda rng: pf.Objects(X[:, None] + 0.2 * rng.normal(size=(N, 3)), Euclid()),
}


@cache
def sample(name, seed=2):
    return (FLAT | CURVED)[name](np.random.default_rng(seed))


def many_units():
    """More units than the search for a bandwidth takes one by one."""
    rng = np.random.default_rng(3)
    x = rng.uniform(size=2100)
    quantiles = np.sin(5 * x)[:, None] + np.sort(rng.normal(size=(2100, 3)))
    return D.from_quantiles(quantiles, 3), x


def arc():
    """A curved family with one parameter."""
    rng = np.random.default_rng(4)
    angle = np.linspace(0, 4, N) + rng.uniform(0, 0.05, N)
    return D.from_quantiles(np.cos(angle)[:, None] + np.outer(2 + np.sin(angle), [-1, 0, 1]), 3)


@cache
def warped(source, n=N):
    """Outcomes and predictors. The outcome's CDF is the predictor's at t + c (t² - t)."""
    rng, table = np.random.default_rng(5), covariates(n)
    law = stats.beta(rng.uniform(2, 4, (n, 1)), rng.uniform(2, 4, (n, 1)))
    c = 0.2 + 0.3 * table[["x"]].to_numpy() + 0.05 * rng.normal(size=(n, 1))
    if source == "densities":
        outcomes = law.pdf(GRID + c * (GRID**2 - GRID)) * (1 + c * (2 * GRID - 1))
        return D.from_densities(outcomes, GRID), D.from_densities(law.pdf(GRID), GRID)
    if source == "shares":
        edges = GRID[::5]
        sides = edges + c * (edges**2 - edges), edges
        return tuple(D.from_histograms(np.diff(law.cdf(side)), edges) for side in sides)
    before, after = law.ppf(rng.uniform(size=(2, n, 80)))
    after = (np.sqrt((1 - c) ** 2 + 4 * c * after) - (1 - c)) / (2 * c)
    return tuple(D.from_samples(side, support=(0, 1), levels=20) for side in (after, before))
