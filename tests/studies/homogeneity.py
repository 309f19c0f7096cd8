"""How often Dubey and Müller's tests, which `method=` asks for, reject at the 5% level."""

from functools import partial

import numpy as np
from scipy import signal

import pyfrechet as pf

from .harness import options, print_table, repeat


def distributions(rng, shift):
    """50 draws a unit, from normals with a random mean and spread."""
    n = len(shift)
    mean, sd = shift + rng.normal(0, 0.5, n), rng.uniform(0.5, 1.5, n)
    return pf.Distributions.from_samples(rng.normal(mean, sd, (50, n)).T, levels=50)


def networks(rng, shift):
    """Laplacians of random graphs on ten nodes."""
    edges = np.triu(rng.random((len(shift), 10, 10)) < 0.3 + shift[:, None, None] / 5, 1)
    return pf.Networks(1.0 * (edges | edges.mT), "laplacian")


def directions(rng, shift):
    vectors = rng.normal(0, 0.5, (len(shift), 3)) + np.outer(shift, [1, 0, 0]) + [0, 0, 2]
    return pf.Directions(vectors, normalize=True)


def rejections(make, n, shift, rng):
    position = np.arange(n)
    sample = make(rng, shift * (position >= n // 2))
    count = 999 if sample.space.flat else 99
    running = {"method": "permutation", "n_resamples": count, "rng": rng}
    tests = {
        "ANOVA": pf.anova(sample, position < n // 2, **running),
        "change point": pf.change_point(sample, **running),
    }
    found = {name: test.pvalue for name, test in tests.items()}
    if not shift:
        unequal = pf.anova(sample, position < n // 5, **running)
        found["ANOVA, groups 1:4"] = unequal.pvalue
        found |= {f"{name}, asymptotic": x.pvalue_by("asymptotic") for name, x in tests.items()}
    return {name: p <= 0.05 for name, p in found.items()}


def serial_rejections(n, rng):
    """Means that follow an AR(1) with coefficient 0.5, and no change."""
    shift = signal.lfilter([1], [1, -0.5], rng.normal(0, 1, n + 20))[20:]
    sample = distributions(rng, shift)
    tests = (pf.change_point(sample, block_length=k, n_resamples=199, rng=rng) for k in (1, 5, 10))
    return {f"block_length={test.block_length}": test.pvalue <= 0.05 for test in tests}


def main():
    wanted = options(__doc__, runs=2000)

    def rows(title, cells):
        for label, n, run, share in cells:
            if wanted.only in (name := f"{title}, {label}, {n}"):
                runs = max(1, wanted.runs // share)
                rates = repeat(name, run, runs, wanted.jobs).mean()
                yield {title: label, "n": n, "runs": runs} | rates.to_dict()

    flat = [(make, n, 1) for make in (distributions, networks) for n in (20, 60, 200)]
    null = [*flat, (directions, 20, 4)]
    print_table(
        rows("No effect", [(f.__name__, n, partial(rejections, f, n, 0), s) for f, n, s in null])
    )
    print_table(
        rows("A shift", [(f.__name__, n, partial(rejections, f, n, 0.5), 8) for f, n, _ in flat])
    )
    serial = [("distributions", n, partial(serial_rejections, n), 2) for n in (60, 200)]
    print_table(rows("Serial correlation", serial))


if __name__ == "__main__":
    main()
