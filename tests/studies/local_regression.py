"""LocalFrechet: the chosen bandwidth against the best fixed one, and the coverage of bands."""

import warnings
from functools import partial

import numpy as np
from scipy.special import ndtri

import pyfrechet as pf
from pyfrechet.numerics.errors import UndefinedError
from pyfrechet.numerics.quadrature import midpoints
from pyfrechet.spaces import sphere

from .harness import options, print_table, repeat

LEVELS = midpoints(20)
FIXED = np.geomspace(0.003, 3, 40)
SIGNALS = {
    "line": lambda x: x,
    "arch": lambda x: np.sin(np.pi * x),
    "2 waves": lambda x: np.sin(4 * np.pi * x),
    "4 waves": lambda x: np.sin(8 * np.pi * x),
    "bump": lambda x: x + 2 * np.exp(-64 * (x - 0.5) ** 2),
}
DESIGNS = {
    "uniform": lambda rng, n: rng.random(n),
    "skewed": lambda rng, n: rng.beta(2, 4, n),
    "tied": lambda rng, n: rng.integers(25, size=n) / 24,
}


def normals(signal, noise):
    """The signal moves the mean; the noise moves the mean and the spread."""
    spread = 1 + 0.5 * np.tanh(noise[:, 1:2])
    return pf.Distributions.from_quantiles(
        (signal + noise[:, 0])[:, None] + spread * ndtri(LEVELS), LEVELS
    )


def covariances(signal, noise):
    factors = np.zeros((len(signal), 2, 2))
    factors[:, 0, 0], factors[:, 1, 1] = np.exp(signal / 2 + noise[:, 0]), np.exp(noise[:, 1])
    factors[:, 1, 0] = signal + noise[:, 2]
    return pf.Covariances(factors @ factors.mT, "log_cholesky")


def directions(signal, noise):
    centres = sphere.from_latlon(0 * signal, np.degrees(signal / 2))
    tangents = (noise - np.sum(noise * centres, axis=1, keepdims=True) * centres) / 2
    return pf.Directions(sphere.exp(centres, tangents))


OBJECTS = {"distributions": normals, "covariances": covariances, "directions": directions}


def bandwidth_run(make, design, signal, n, rng, fixed=FIXED, kernel="gaussian"):
    """Mean squared distances to the truth over the central 96% of the predictor."""
    x = design(rng, n)
    objects = make(signal(x), 0.3 * rng.normal(size=(n, 3)))
    grid = np.linspace(*np.quantile(x, [0.02, 0.98]), 50)
    truth = make(signal(grid), np.zeros((len(grid), 3)))

    def error(fit):
        return np.mean(truth.space.distance(truth.points, fit.predict(grid).points) ** 2)

    def error_at(bandwidth):
        try:
            return error(pf.LocalFrechet(objects, x, kernel=kernel, bandwidth=bandwidth).fit())
        except ValueError:
            return np.inf

    fit = pf.LocalFrechet(objects, x, kernel=kernel).fit()
    plain = error_at(fit.cross_validation["loss"].idxmin())
    return {"chosen": error(fit), "plain": plain} | {h: error_at(h) for h in fixed}


def bandwidth_rows(wanted):
    cells = [("distributions", d, n) for d in DESIGNS for n in (50, 200)]
    cells += [("covariances", "uniform", 100), ("directions", "uniform", 100)]
    cells = [(*cell, "gaussian") for cell in [*cells, ("distributions", "uniform", 10_000)]]
    for kind, design, n, kernel in [*cells, ("distributions", "uniform", 200, "epanechnikov")]:
        runs = wanted.runs // (5 if n < 1000 else 40)
        if wanted.only not in f"bandwidth {kind} {design} {n} {kernel}":
            continue
        chosen, plain = {}, []
        for name, signal in SIGNALS.items():
            run = partial(bandwidth_run, OBJECTS[kind], DESIGNS[design], signal, n, kernel=kernel)
            errors = repeat(f"{kind} {design} {n} {name}", run, runs, wanted.jobs).mean()
            best = errors.iloc[2:].min()
            chosen[name] = errors["chosen"] / best
            plain.append(errors["plain"] / best)
        chosen |= {"Average": np.mean([*chosen.values()]), "Plain loss": np.mean(plain)}
        row = {"Objects": kind, "Predictor": design, "n": n, "Kernel": kernel}
        yield row | {name: f"{ratio:.2f}" for name, ratio in chosen.items()}


def band_run(kind, signal, n, rng):
    """The share of coordinates covered, inside the range and at its ends, and the mean width."""
    p = 2 if kind == "two predictors" else 1
    x, at = rng.random((n, p)), np.full((11, p), 0.5)
    at[:, 0] = np.linspace(0, 1, 11)
    noise = 0.3 * rng.normal(size=(n, 3))
    if kind == "skewed, unequal noise":
        noise[:, 0] = (0.1 + 0.4 * x[:, 0]) * (rng.gamma(4, 0.5, n) - 2)
    make = covariances if kind == "covariances" else normals
    objects = make(signal(x[:, 0]) + (p - 1) * x[:, -1] ** 2, noise)
    truth = make(signal(at[:, 0]) + (p - 1) * at[:, -1] ** 2, np.zeros((len(at), 3)))
    if kind == "50 draws a unit":
        draws = (signal(x[:, 0]) + noise[:, 0])[:, None] + rng.normal(size=(n, 50))
        objects = pf.Distributions.from_samples(draws, levels=LEVELS)
    try:
        frame = (
            pf.LocalFrechet(objects, x).fit().get_prediction(at).summary_frame(simultaneous=False)
        )
    except UndefinedError:
        return {"refused": 1.0}
    lower, upper = (
        frame[f"mean_ci_{x}"].to_numpy().reshape(len(at), -1) for x in ("lower", "upper")
    )
    target = truth.coords[:, objects.resolved()]
    covered = ((lower <= target) & (target <= upper)).mean(axis=1)
    return dict(enumerate(covered)) | {"width": np.mean((upper - lower)[1:-1]), "refused": 0.0}


def band_rows(wanted):
    cells = [
        ("distributions", s, n) for s in ("line", "arch", "2 waves", "bump") for n in (50, 300)
    ]
    others = "skewed, unequal noise", "50 draws a unit", "covariances", "two predictors"
    for kind, signal, n in cells + [(kind, "2 waves", 200) for kind in others]:
        if wanted.only in (name := f"bands {kind} {signal} {n}"):
            run = partial(band_run, kind, SIGNALS[signal], n)
            means = repeat(name, run, wanted.runs, wanted.jobs).mean()
            inside = means[list(range(1, 10))]
            yield {
                "Data": kind,
                "Signal": signal,
                "n": n,
                "Inside": inside.mean(),
                "Worst point": inside.min(),
                "Ends": means[[0, 10]].mean(),
                "Width": means["width"],
                "Refused": means["refused"],
            }


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The fit at")  # the narrowest fixed bandwidths are unstable
    wanted = options(__doc__, 1000)
    print_table(bandwidth_rows(wanted))
    print_table(band_rows(wanted))
