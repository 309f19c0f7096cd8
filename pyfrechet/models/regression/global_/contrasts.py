"""Effects and hypotheses, as rows in the orthonormal basis of the design."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ....numerics.arrays import Array
from ....numerics.checks import first_few
from ....numerics.least_squares import LeastSquares
from ....objects.tables import numeric_array
from ...data.design import Design


def effect_row(effect: Any, design: Design, fit: LeastSquares) -> Array:
    """See ``GlobalFrechetResults.conf_band`` for the forms that ``effect`` takes."""
    names = ["Intercept", *design.columns]
    if isinstance(effect, str):
        columns = design.terms.get(effect, np.empty(0, int))
        effect = {names[1 + columns[0]] if len(columns) == 1 else effect: 1.0}
    if isinstance(effect, Mapping | pd.Series):
        if unknown := [name for name in dict(effect) if name not in names]:
            raise ValueError(
                f"No design column {first_few(unknown)}; there are {first_few(names, 20)}."
            )
        weights = np.array([effect.get(name, 0.0) for name in names], float)
    elif len(effect) == 2 and all(isinstance(x, Mapping) for x in effect):
        weights = np.append(0.0, design.average_row(effect[0]) - design.average_row(effect[1]))
    else:
        weights = numeric_array(effect, "effect")
        if weights.shape != (len(names),):
            raise ValueError(f"A contrast needs one weight for each of {first_few(names, 20)}.")
    if not (np.isfinite(weights).all() and weights.any()):
        raise ValueError("A contrast must be finite, and not 0 throughout.")
    return weights @ fit.to_columns


def split_span(nuisance: Array, added: Array) -> tuple[Array, Array]:
    """Orthonormal rows for the span of the ``nuisance`` columns, and for what ``added`` adds."""
    axes = np.linalg.qr(np.hstack([nuisance, added]))[0].T
    axes[1:, 0] = 0  # the first column is the constant, whose coefficient may be huge
    return axes[: nuisance.shape[1]], axes[nuisance.shape[1] :]


def term_spans(term: str, design: Design, fit: LeastSquares) -> tuple[Array, Array]:
    """A term is tested beside all that do not contain it, so its coding does not matter."""
    columns = fit.hat @ np.column_stack([np.ones(len(design.matrix)), design.matrix - fit.centre])
    left_out = [term, *design.above.get(term, [])]
    others = [0, *(1 + j for name, at in design.terms.items() if name not in left_out for j in at)]
    return split_span(columns[:, others], columns[:, 1 + design.terms[term]])


def nested_spans(full: LeastSquares, restricted: LeastSquares) -> tuple[Array, Array]:
    if not np.allclose(full.weights, restricted.weights, rtol=1e-9, atol=0):
        raise ValueError("The two models must have the same weights.")
    inside = full.hat @ restricted.basis
    if (
        inside.shape[1] >= len(inside)
        or np.abs(full.basis @ inside - restricted.basis).max() > 1e-6
    ):
        raise ValueError("The restricted model must be smaller than this one, and nested in it.")
    return split_span(inside, np.eye(len(inside)))
