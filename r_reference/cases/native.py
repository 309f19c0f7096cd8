"""Embeddings and standard errors, which frechet does not have."""

import numpy as np

import pyfrechet as pf
from pyfrechet.numerics.quadrature import cell_widths

from ..harness import INVERSE_SCALING, SANDWICH, SCALING, Case
from .data import DELAY_QUANTILES, DIRECT, EXACT, LEVELS, QUANTILES, REAL, SOLVER, WEATHER, X2


def cases():
    yield from embeddings()
    yield from sandwiches()


def embeddings():
    births = pf.Distributions.from_histograms(REAL["births"], np.linspace(-1, 1, 39), levels=LEVELS)
    cells = cell_widths(LEVELS, 0, 1)
    for label, q, k in ("synthetic", QUANTILES, 2), ("baby names", births.to_numpy(), 3):

        def fit(q=q, k=k):
            return pf.FrechetManifold(pf.Distributions.from_quantiles(q, LEVELS)).fit(k)

        def embed(fit=fit):
            manifold = fit()
            axes = np.asarray(manifold.embedding)
            signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
            values = np.asarray(manifold.eigenvalues)[: len(signs)]
            return {"embedding": axes * signs, "eigenvalues": values}

        def invert(fit=fit):
            return {"qout": fit().inverse_transform(np.asarray(fit().embedding)[:4]).to_numpy()}

        arguments, fields = {"q": q, "cells": cells, "k": k}, ("embedding", "eigenvalues")
        yield Case(
            "FrechetManifold", label, arguments, dict.fromkeys(fields, EXACT), SCALING, embed
        )
        arguments = arguments | {"qSup": LEVELS, "units": 4}
        yield Case(
            "FrechetManifold",
            f"inverse, {label}",
            arguments,
            {"qout": SOLVER},
            INVERSE_SCALING,
            invert,
        )


def sandwiches():
    groups, levels = np.repeat(np.arange(7), [2, 3, 3, 4, 5, 3, 4]), LEVELS[2::4]
    kinds = dict.fromkeys(("HC0", "HC1", "HC2", "HC3"))
    kinds |= {"CR1": {"groups": groups}, "cluster": {"groups": groups}, "HAC": {"maxlags": 3}}
    for label, x, q in ("synthetic", X2, QUANTILES), ("flight delays", WEATHER, DELAY_QUANTILES):
        for kind, keywords in kinds.items():

            def ours(x=x, q=q[:, 2::4], kind=kind, keywords=keywords):
                model = pf.GlobalFrechet(pf.Distributions.from_quantiles(q, levels), x)
                fit = model.fit(cov_type=kind, cov_kwds=keywords)
                return {"params": fit.params, "bse": fit.bse}

            arguments = {"x": x, "q": q[:, 2::4], "type": kind, "groups": groups, "lags": 3}
            fields = {"params": DIRECT, "bse": DIRECT}
            yield Case("GlobalFrechet", f"{kind}, {label}", arguments, fields, SANDWICH, ours)
