"""Where we differ from frechet on purpose. Each right value has a closed form."""

import numpy as np
from scipy import special

from ..harness import Case

EYE = np.eye(2)
U = np.linspace(0, 1, 11)
NORMAL = special.ndtri(np.clip(U, 0.001, 0.999))


def differ(function, label, field, right, shown=0, tolerance=1e-8, **arguments):
    return Case(function, label, arguments, {field: tolerance}, right=right, shown=shown)


def column(*values):
    return np.array(values, float)[:, None]


def cases():
    x, plain = column(1, 2, 3), {"qSup": U, "denLowerThreshold": False}
    yield differ(
        "GloDenReg", "N(1000x, 1000²) at x = 1, 2, 3; the 90% point at 2", "qout",
        1000 * (2 + NORMAL[9]), 9, xin=x, qin=1000 * (x + NORMAL), xout=column(2),
    )  # fmt: skip
    yield differ(
        "GloDenReg", "N(1000 + x, 1) at x = 1, 2, 3; the 90% point at 2", "qout",
        1002 + NORMAL[9], 9, xin=x, qin=1000 + x + NORMAL, xout=column(2), optns=plain,
    )  # fmt: skip
    draws = np.append(np.zeros(60), np.arange(1, 41) / 10)
    yield differ(
        "DenFMean", "100 draws, 60 of them 0; the median", "qout", 0, 5,
        yin=[draws, draws], optns=plain,
    )  # fmt: skip
    yield differ(
        "DenFMean", "medians 0.5, 0.5, 3.5 with weights 1/3, 1/3, 1 − 2/3", "qout", 1.5, 5,
        qin=column(0, 0, 3) + U, optns=plain | {"weights": np.array([1 / 3, 1 / 3, 1 - 2 / 3])},
    )  # fmt: skip
    narrow, wide = np.arange(-600, 601) / 100, np.arange(-3000, 3001) / 100
    d1, d2 = ({"x": t, "y": np.exp(-(t**2) / 2) / np.sqrt(2 * np.pi)} for t in (narrow, wide))
    yield differ(
        "dist4den", "N(0, 1) tabulated on ±6 and on ±30", "value", 0, 0, 1e-6, d1=d1, d2=d2
    )
    d1, d2 = ({"x": U[1:-1], "y": U[1:-1] + shift} for shift in (0, 1))
    yield differ(
        "dist4den", "a shift of 1, on levels 0.1 to 0.9", "value", 1,
        d1=d1, d2=d2, fctn_type="quantile",
    )  # fmt: skip
    yield differ(
        "GloCovReg", "M = x·I at x = 1, 2, 3; a variance at 3", "Mout", 3,
        x=x, M=[k * EYE for k in (1, 2, 3)], xout=column(3),
    )  # fmt: skip
    yield differ(
        "CovFMean", "`alpha = 0`, copies of diag(4, 0.25); the diagonal", "Mout", [4, 0.25], [0, 3],
        M=[np.diag([4, 0.25])] * 2, optns={"metric": "power", "alpha": 0},
    )  # fmt: skip
    yield differ(
        "CovFMean", "I and 5·I with weights 1 and 0; a variance", "Mout", 1,
        M=[EYE, 5 * EYE], optns={"weights": np.array([1.0, 0])},
    )  # fmt: skip
    yield differ(
        "CovFMean", "`alpha = 3`, copies of diag(200, 1); the diagonal", "Mout", [200, 1], [0, 3],
        M=[np.diag([200.0, 1])] * 2, optns={"metric": "power", "alpha": 3},
    )  # fmt: skip
    yield differ(
        "GloCorReg", "`alpha = 0.5`, correlations −0.9, 0.9, 0.9; at the mean x", "predict",
        np.sin(2 * np.arctan(np.tan(np.arcsin(0.9) / 2) / 3)), 1, x=x, xOut=column(2),
        M=[np.array([[1, c], [c, 1]]) for c in (-0.9, 0.9, 0.9)],
        optns={"metric": "power", "alpha": 0.5},
    )  # fmt: skip
    yield differ(
        "CovFIntegral", "a constant matrix with variance 2, along φ = 2", "f", 2,
        phi=np.full(11, 2.0), t_out=U, X=np.tile(EYE + 1, (11, 1, 1)),
    )  # fmt: skip
    equator = np.column_stack([np.cos(2 * U), np.sin(2 * U), 0 * U])
    yield differ(
        "GloSpheReg", "longitude 2x on the equator, x in [0, 1]; at 1.5", "yout",
        [np.cos(3), np.sin(3)], [0, 1], xin=U, yin=equator, xout=np.array([1.5]),
    )  # fmt: skip
    yield differ(
        "frameSphere", "the tangent at (0.6, −0.8)", "value", [-0.8, -0.6], [0, 1],
        x=np.array([0.6, -0.8]),
    )  # fmt: skip
    yield differ(
        "GloPointPrReg", "events spread evenly over [0, 10]; the intensity at 5", "intensityReg",
        0.1, 5, 1e-2, xin=x, tin=[np.linspace(0, 10, 50)] * 3, T0=10, xout=column(2),
        optns={"dSup": 10 * U},
    )  # fmt: skip
    times = np.linspace(0, 1, 81)
    waves = column(-1, 0, 1) * np.sqrt(2) * np.sin(2 * np.pi * times)
    yield differ(
        "ObjCov", "paths k·√2·sin 2πt for k = −1, 0, 1 at 81 times; the eigenvalue", "lambda", 1,
        0, 0.01, tgrid=times, I=(waves[:, None, :, None] - waves[None, :, None, :]) ** 2, K=1,
    )  # fmt: skip
    times, level = np.array([0, 0.01, *range(2, 10)]), column(-1, 0, 1) * np.ones(10)
    yield differ(
        "ObjCov", "constant paths −1, 0, 1 at times 0, 0.01, 2, …, 9; the eigenvalue", "lambda", 9,
        tgrid=times, I=(level[:, None, :, None] - level[None, :, None, :]) ** 2, K=1, smooth=False,
    )  # fmt: skip
