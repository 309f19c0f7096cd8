"""The null law of a scan for a change, in a series whose neighbours may be alike.

Correlation inflates a scan by about the ratio of the long-run variance to the variance. That
ratio is estimated around the best split, and divided out. The result is referred to series that
are rebuilt from shuffled innovations, and each treated in the same way.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...inference.resampling import draw_orders, resampling_pvalue
from ...numerics.arrays import Array


class _Prior(NamedTuple):
    """The odds of each family of spectra."""

    white: float
    autoregressive: float = 0
    under_noise: float = 0
    faint_and_slow: float = 0
    averaged: float = 0
    seasonal: float = 0


# Higher odds of white noise would miss weak correlation in a short series; lower ones cost power.
_MEANS = _Prior(9, 2, 2, 0, 1, 1)
# Volatility comes in spells in most real series, and they are too faint to show in a short one.
_SPREADS = _Prior(3, 1, 2, 2, 1, 1)
# Quarters in a year, days in a week, and months in a year.
_SEASONS = (4, 7, 12)
# The scan of means alone gets this share of the level that Dubey and Müller's gets.
_MEANS_SHARE = 0.5
# Every resample filters each component, and further or smaller ones add next to no power.
_MOST_COMPONENTS, _SMALLEST_COMPONENT = 20, 0.1
# A variance this far below the whole series' is rounding.
_ROUNDING = 1e-12
# Keeps a constant series from dividing by 0.
_TINY = 1e-200


def _cosines(series: Array) -> Array:
    from scipy.fft import dct

    return dct(series, norm="ortho")


def _filtered(series: Array, gains: Array) -> Array:
    from scipy.fft import idct

    return idct(_cosines(series) * gains, norm="ortho", overwrite_x=True)


def _families(n: int) -> list[list[Array]]:
    """The spectra of each family of the prior, at the frequencies of a series' cosines."""
    lag = np.exp(1j * np.pi * np.arange(1, n) / n)

    def autoregression(rho: float, period: int = 1) -> Array:
        return (1 - rho**2) / np.abs(1 - rho * lag**period) ** 2

    def under_noise(rhos: list[float], shares: list[float]) -> list[Array]:
        return [share * autoregression(rho) + 1 - share for rho in rhos for share in shares]

    def season(period: int) -> Array:
        """A pattern that repeats throughout: peaks at every harmonic, and none at 0."""
        peaks = autoregression(n / (n + period), period) * np.abs(1 - lag) ** 2
        return peaks / peaks.mean()

    bases = [autoregression(rho) for rho in (0.0, 0.3, 0.6, 0.8)]
    fixed = [x + size * season(p) for x in bases for p in _SEASONS for size in (0.5, 2, 8)]
    drifting = [x * autoregression(rho, p) for x in bases for p in _SEASONS for rho in (0.3, 0.6)]
    return [
        [np.ones(n - 1)],
        [autoregression(rho) for rho in np.tanh(np.linspace(-0.8, 2.2, 21))],
        under_noise([0.6, 0.75, 0.85, 0.92], [0.1, 0.2, 0.35, 0.5, 0.7, 0.85]),
        under_noise([0.85, 0.92], [0.1, 0.15, 0.25, 0.4]),
        [x * np.abs(1 + theta * lag) ** 2 for x in bases for theta in (-0.5, 0.4, 0.8)],
        fixed + drifting,
    ]


class _Spectra:
    """The spectra that n values may have, white noise first, and what each implies for a step."""

    def __init__(self, n: int) -> None:
        families, k = _families(n), np.arange(1, n)[:, None]
        self._sizes = np.array([len(family) for family in families])
        logs = np.log(np.vstack(families))
        self._logs = logs - logs.mean(axis=1, keepdims=True)
        self._precisions = np.exp(-self._logs.T)
        self._steps = _cosines(((np.arange(n) < k) - k / n) / np.sqrt(k * (n - k) / n))[:, 1:]
        self._information = self._steps**2 @ self._precisions
        self._variances = self._steps**2 @ np.exp(self._logs.T)

    def odds(self, prior: _Prior) -> Array:
        return np.repeat(np.array(prior) / sum(prior) / self._sizes, self._sizes)

    def gains(self, probabilities: Array) -> Array:
        """The filter that gives white noise the average of the spectra, and keeps its mean."""
        return np.exp(np.pad(probabilities @ self._logs / 2, ((0, 0), (1, 0))))

    def posterior(
        self, series: Array, splits: Array, odds: Array, worth: float = 1.0
    ) -> tuple[Array, Array]:
        """Each spectrum's probability for each series, and the inflation of the series' scan.

        Cosines of a stationary series are nearly independent, which gives a likelihood (Whittle,
        1953). It is the restricted one, with a step of any size at the series' split. The middle
        axis holds components with one spectrum, together ``worth`` so many independent ones.
        """
        cosines, steps = _cosines(series)[..., 1:], self._steps[splits - 1, None]
        floor = _ROUNDING * np.einsum("bjt,bjt->b", cosines, cosines)[:, None] + _TINY
        cosines -= steps * np.vecdot(cosines, steps)[..., None]
        information = self._information[splits - 1]
        explained = np.sum(np.tensordot(cosines * steps, self._precisions, 1) ** 2, axis=1)
        squares = np.sum(cosines**2, axis=1) @ self._precisions - explained / information
        squares = np.maximum(squares, floor)
        log_squares = np.log(squares / squares[:, :1])
        logs = -worth / 2 * ((series.shape[2] - 2) * log_squares + np.log(information))
        logs[:, odds == 0] = -np.inf
        probabilities = odds * np.exp(logs - logs.max(axis=1, keepdims=True))
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        log_inflations = log_squares + np.log(self._variances[splits - 1])
        return probabilities, np.exp(np.vecdot(probabilities, log_inflations))


_spectra = lru_cache(maxsize=4)(_Spectra)


class SerialScan:
    """Two scans of a series of ``rows``: Dubey and Müller's, and that of the means alone.

    ``distances`` are to the overall mean, and ``margin`` rows stay on each side of a split.
    If not ``serial``, the rows are known to be independent.
    """

    def __init__(self, rows: Array, distances: Array, margin: int, serial: bool) -> None:
        self._n = n = len(rows)
        self._spectra, self._splits = _spectra(n), np.arange(margin, n - margin + 1)
        self._scales = n / (self._splits * (n - self._splits))
        priors = (_MEANS, _SPREADS) if serial else (_Prior(1), _Prior(1))
        self._mean_odds, self._spread_odds = map(self._spectra.odds, priors)
        self._variance, self._spread = rows.var(axis=0).sum(), np.std(distances**2)
        components, probabilities = self._components((rows - rows.mean(axis=0)).T)
        split = self._best_split(distances[None])
        own, _ = self._spectra.posterior(distances[None, None], split, self._spread_odds)
        self._gains = self._spectra.gains(np.vstack([own, probabilities]))
        self._innovations = _filtered(np.vstack([distances, components]), 1 / self._gains)

    def _components(self, series: Array) -> tuple[Array, Array]:
        """The leading principal components, and the probabilities of each one's spectrum.

        They are found with the shared persistence taken out. With it left in, those of many
        coordinates would be waves, whatever the series did.
        """
        spectra, split, products = self._spectra, self._best_split(series), series @ series.T
        worth = max(np.trace(products) ** 2 / (np.sum(products**2) + _TINY), 1.0)
        shared, _ = spectra.posterior(series[None], split, self._mean_odds, worth)
        whitened = _filtered(series, 1 / spectra.gains(shared))
        axes, sizes, _ = np.linalg.svd(whitened, full_matrices=False)
        count = min(int(np.sum(sizes >= _SMALLEST_COMPONENT * sizes[0])), _MOST_COMPONENTS)
        components = axes[:, :count].T @ series
        # One of many components is taken to be like the others, unless it shows otherwise.
        odds = self._mean_odds / worth + shared[0] * (1 - 1 / worth)
        return components, spectra.posterior(components[:, None], split.repeat(count), odds)[0]

    def _sums(self, series: Array) -> tuple[Array, Array]:
        """Centred sums up to each split, over the root sum of squares; and the best position."""
        centred = series - series.mean(axis=2, keepdims=True)
        sums = centred.cumsum(axis=2)[..., self._splits[0] - 1 : self._splits[-1]]
        sums /= np.sqrt(np.einsum("bjt,bjt->b", centred, centred) + _TINY)[:, None, None]
        return sums, np.argmax(np.einsum("bjk,bjk->bk", sums, sums) * self._scales, axis=1)

    def _best_split(self, series: Array) -> Array:
        return self._splits[self._sums(series[None])[1]]

    def _statistics(self, orders: Array) -> Array:
        """Both scans' maxima, with the innovations in each order."""
        series = _filtered(self._innovations[:, orders].swapaxes(0, 1), self._gains)
        distances, rows, n, k = series[:, :1], series[:, 1:], self._n, self._splits

        # What matters is how persistent the rows are in the direction in which they seem to move.
        sums, best = self._sums(rows)
        along = sums[np.arange(len(sums)), None, :, best] @ rows
        _, inflation = self._spectra.posterior(along, k[best], self._mean_odds)
        shares = np.einsum("bjk,bjk->bk", sums, sums)
        explained = (shares * self._scales).max(axis=1)
        means = explained / np.maximum(1 - explained, _ROUNDING) / inflation
        shifts = shares * (n * self._variance / inflation[:, None])

        # Distances show persistence better than their squares, which a few outliers rule.
        sums, best = self._sums(distances**2)
        _, inflation = self._spectra.posterior(distances, k[best], self._spread_odds)
        squares = sums[:, 0] * self._spread * np.sqrt(n / inflation[:, None])

        # The two terms of split_scan.
        spreads = squares * self._scales - shifts * (1 / k**2 - 1 / (n - k) ** 2)
        scans = (spreads**2 + 4 * (shifts * self._scales**2) ** 2) / self._scales
        return np.column_stack([scans.max(axis=1), means])

    def resampled(self, generator: np.random.Generator, count: int) -> Array:
        return self._statistics(draw_orders(False, generator, count, self._n))

    def pvalues(self, resampled: Array) -> tuple[Array, float]:
        """Each scan's; and that of the two, from the same resamples (Westfall and Young, 1993)."""
        every = np.vstack([self._statistics(np.arange(self._n)[None]), resampled]).T
        # Values that are equal up to rounding are ties.
        below = np.array([np.searchsorted(np.sort(x), x * (1 - 1e-9)) for x in every])
        pvalues = (every.shape[1] - below) / every.shape[1]
        smaller = np.minimum(pvalues[0], pvalues[1] / _MEANS_SHARE)
        return pvalues[:, 0], resampling_pvalue(-smaller[0], -smaller[1:])
