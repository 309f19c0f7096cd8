"""How often the default finds a family's number of parameters from raw draws."""

from functools import partial

import numpy as np

import pyfrechet as pf
from tests.studies.harness import options, print_table, repeat
from tests.studies.manifold_families import FAMILIES, members, sampled

N_UNITS = 200
DRAWS = {
    "50": (50, 50),
    "200": (200, 200),
    "1,000": (1000, 1000),
    "50 to 200": (50, 200),
    "50 to 1,000": (50, 1000),
}


def run(family, fewest, most, rng):
    sizes = np.exp(rng.uniform(np.log(fewest), np.log(most), N_UNITS)).round().astype(int)
    model = pf.FrechetManifold(sampled(members(family, N_UNITS, rng), sizes, rng))
    return {
        "default": model.fit(rng=rng).n_components,
        "0.95": model.fit(fve=0.95).n_components,
        "0.999": model.fit(fve=0.999).n_components,
    }


def rows(wanted):
    for family, (truth, _) in FAMILIES.items():
        for draws, sizes in DRAWS.items():
            if wanted.only in (name := f"{family}, {draws} draws"):
                found = repeat(name, partial(run, family, *sizes), wanted.runs, wanted.jobs)
                yield {
                    "Family (parameters)": family,
                    "Draws": draws,
                    "Default right": (found["default"] == truth).mean(),
                    "Within one": ((found["default"] - truth).abs() <= 1).mean(),
                    "`fve=0.95` right": (found["0.95"] == truth).mean(),
                    "`fve=0.999`, median": round(found["0.999"].median()),
                }


if __name__ == "__main__":
    print_table(rows(options(__doc__, runs=200)))
