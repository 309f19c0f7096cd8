"""The families of distributions in section 6 of Gajardo and Müller, and a curved one."""

import numpy as np
from scipy import special, stats

import pyfrechet as pf
from pyfrechet.numerics.quadrature import midpoints

LEVELS = midpoints(200)


def _shape(u):
    return 2 + np.exp(4 * np.sin(u))


def _truncated(u, v):
    mean, sd = np.exp(1 + u), np.exp(1 + v) / 2
    return stats.truncnorm(-mean / sd, (1 - mean) / sd, mean, sd)


# Each family's number of parameters, and its member at two uniform variates.
FAMILIES = {
    "Gaussian (1)": (1, lambda u, v: stats.norm(np.exp(1 + u), np.exp(1 + u) / 2)),
    "Gaussian (2)": (2, lambda u, v: stats.norm(np.exp(1 + u), np.exp(1 + v) / 2)),
    "Beta (1)": (1, lambda u, v: stats.beta(_shape(u), _shape(u))),
    "Beta (2)": (2, lambda u, v: stats.beta(_shape(u), _shape(v))),
    "Gamma (2)": (2, lambda u, v: stats.gamma(2.5 + 1.5 * u, scale=1 / (1.5 + 2.5 * v))),
    "Truncated Gaussian (2)": (2, _truncated),
}


def members(family, n, rng):
    """A frozen SciPy distribution with one row of parameters for each of n units."""
    return FAMILIES[family][1](*rng.random((2, n, 1)))


def exact(law):
    low, high = np.round(law.support(), 9)
    return pf.Distributions.from_quantiles(law.ppf(LEVELS), LEVELS, support=(low.min(), high.max()))


def sampled(law, sizes, rng, **options):
    """Each unit's draws; `sizes` holds one number a unit."""
    shape = len(sizes), max(sizes)
    if law.dist.name == "truncnorm":  # inverting here is far quicker than SciPy's sampler
        low, high, mean, sd = law.args
        draws = mean + sd * special.ndtri(rng.uniform(special.ndtr(low), special.ndtr(high), shape))
    else:
        draws = law.rvs(shape, random_state=rng)
    return pf.Distributions.from_samples([x[:size] for x, size in zip(draws, sizes)], **options)


def curved(position):
    """Normal distributions whose (mean, sd) runs along three quarters of a circle."""
    angle = 1.5 * np.pi * np.asarray(position)[:, None]
    return stats.norm(2 * np.cos(angle), 3 + 2 * np.sin(angle))
