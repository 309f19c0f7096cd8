"""The fixtures, in the forms that the cases share."""

import numpy as np

from ..harness import load_fixtures

SYNTHETIC, REAL = load_fixtures("synthetic"), load_fixtures("real")
KERNELS = ("gauss", "rect", "epan", "gausvar", "quar")
# R is exact; R's quadratic programmes stop early; quadprog and sandwich are exact and direct.
EXACT, SOLVER, DIRECT = 1e-8, 1e-4, 1e-10
ANOVA_FIELDS, SCAN_FIELDS = {"statistic": EXACT, "pvalAsy": EXACT}, {"statistic": EXACT, "tau": 0}

X2 = SYNTHETIC["x"]
X1 = X2[:, :1]
AT2 = np.array([[0.3, 0.4], [0.5, 0.5], [0.8, 0.3]])
AT1 = AT2[:, :1]
LEVELS = np.linspace(0, 1, 21)
QUANTILES = SYNTHETIC["quantiles"]

WEATHER = REAL["day_weather"]
# R's solver needs values of order 1, so delays are in hours.
DELAYS = [minutes / 60 for minutes in REAL["delays"]]
DELAY_QUANTILES = np.array([np.quantile(hours, 0.05 + 0.9 * LEVELS) for hours in DELAYS])
RIDERS = [{"counts": row, "breaks": np.linspace(-1, 1, 25)} for row in REAL["riders"]]
TEMPERATURE = REAL["rider_temperature"][:, None]

DRAWS, EDGES = SYNTHETIC["draws"], np.linspace(-4, 5, 19)
HISTOGRAMS = [{"counts": np.histogram(y, EDGES)[0], "breaks": EDGES} for y in DRAWS]
