"""Labelled units that depend on each other. Each layout gives a covariate and three errors."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import signal, special

import pyfrechet as pf

LEVELS = (np.arange(10) + 0.5) / 10


class Layout(NamedTuple):
    index: pd.Index
    x: np.ndarray
    errors: np.ndarray  # n by 3, each of variance 1


def ar(rng, n, rho, width=None):
    """A stationary AR(1) series of variance 1."""
    shocks = rng.normal(size=(n,) if width is None else (n, width))
    shocks[1:] *= np.sqrt(1 - rho**2)
    return signal.lfilter([1], [1, -rho], shocks, axis=0)


def independent(rng, n=100):
    labels = pd.Index([f"u{k}" for k in range(n)], name="unit")
    return Layout(labels, rng.normal(size=n), rng.normal(size=(n, 3)))


def days(rng, n=200, rho_x=0.8, rho_errors=0.8):
    dates = pd.date_range("2020-01-01", periods=n, name="date")
    return Layout(dates, ar(rng, n, rho_x), ar(rng, n, rho_errors, 3))


def numbered(rng, n=80, rho=0.7, name="year"):
    return days(rng, n, rho, rho)._replace(index=pd.Index(np.arange(1940, 1940 + n), name=name))


def subjects(rng, count=19, most_days=14):
    """Each subject has some days of its own, and one value of the covariate."""
    sizes = rng.integers(2, most_days + 1, count)
    who, day = np.repeat(np.arange(count), sizes), np.concatenate(list(map(np.arange, sizes)))
    errors = np.sqrt(0.6) * rng.normal(size=(count, 3))[who]
    errors += np.sqrt(0.4) * rng.normal(size=errors.shape)
    index = pd.MultiIndex.from_arrays([who, day], names=["id", "day"])
    return Layout(index, rng.normal(size=count)[who], errors)


def panel(rng, count=12, times=20, by="both", rho=0.5, shares=(0.3, 0.3)):
    """Errors, and the covariate, are a part for the state, one for the year and a rest."""
    index = pd.MultiIndex.from_product(
        [[f"s{k}" for k in range(count)], range(1980, 1980 + times)], names=["state", "year"]
    )

    def parts(width, of_state, of_year):
        state = np.repeat(rng.normal(size=(count, width)), times, axis=0)
        year = np.tile(ar(rng, times, rho, width), (count, 1))
        rest = np.vstack([ar(rng, times, rho, width) for _ in range(count)])
        return np.tensordot(
            np.sqrt([of_state, of_year, 1 - of_state - of_year]), [state, year, rest], 1
        )

    of_x = {"state": (1, 0), "year": (0, 1), "both": (0.3, 0.3), "neither": (0, 0)}[by]
    return Layout(index, parts(1, *of_x)[:, 0], parts(3, *shares))


def normals(layout, effect=0.0):
    """Normal distributions whose mean moves with the covariate."""
    mean, sd = effect * layout.x + layout.errors[:, 0], np.exp(0.2 * layout.errors[:, 1])
    quantiles = mean[:, None] + sd[:, None] * special.ndtri(LEVELS)
    return pf.Distributions.from_quantiles(quantiles, LEVELS, index=layout.index)


def holds(band, truth, lower="lower", upper="upper"):
    return bool(((band[lower] <= truth) & (truth <= band[upper])).all())
