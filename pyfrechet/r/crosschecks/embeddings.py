"""Checks of a learned manifold's embedding, by cmdscale."""

import pandas as pd

from ...models.embedding.results import FrechetManifoldResults
from .plan import EXACT, MAX_UNITS, TOO_MANY_UNITS, Plan, add_cells, coords_table


def plan_embedding(result: FrechetManifoldResults) -> Plan:
    plan, objects = Plan(), result.model.endog
    if reason := _beyond_cmdscale(result):
        plan.skip("embedding", reason)
        return plan
    plan.tables["embedding"] = embedding = result.embedding
    plan.tables["eigenvalues"] = pd.DataFrame({"eigenvalue": result.eigenvalues}, embedding.columns)
    if objects.space.flat:
        plan.tables["coordinates"] = coords_table(objects)
        add_cells(plan, objects)
        plan.setup += [
            "centred <- sweep(coordinates, 2, coordinates[1, ])",
            'distances <- dist(sweep(centred, 2, sqrt(cells), "*"))',
        ]
        note = "of R's own distances between the coordinates"
    else:
        distances = objects.space.pairwise(objects.points)
        plan.tables["distances"] = pd.DataFrame(distances, objects.index, objects.index)
        note = "of our distances"
    plan.setup.append('delayedAssign("scaling", leading_axes(distances, ncol(embedding)))')
    values = "gap(eigenvalues, scaling$eig[seq_along(eigenvalues)], scaling$eig[1])"
    plan.check("eigenvalues", "stats::cmdscale", EXACT, values, note)
    note = "up to signs, and to rotations among tied eigenvalues"
    plan.check("embedding", "stats::cmdscale", EXACT, "embedding_gap(embedding, scaling)", note)
    return plan


def _beyond_cmdscale(result: FrechetManifoldResults) -> str:
    if result.scaling.n_neighbors is not None:
        return "cmdscale has no shortest paths through neighbours"
    if result.model.weights is not None:
        return "cmdscale has no case weights"
    return TOO_MANY_UNITS if len(result.embedding) > MAX_UNITS else ""
