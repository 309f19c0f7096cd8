import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import pyfrechet as pf

PATH = np.array([[0, 2, 0], [2, 0, 1], [0, 1, 0]])
LAPLACIAN = sparse.csgraph.laplacian(PATH)
EDGES = pd.DataFrame(
    {"day": [1, 1, 1, 2], "from": list("abba"), "to": list("bacc"), "w": [2, 2, 1, 5]}
)


def test_either_form_gives_either_metric():
    assert pf.Networks([PATH]).space.metric == "adjacency"
    assert_allclose(pf.Networks([0 * PATH, LAPLACIAN])[1], [LAPLACIAN])
    assert_allclose(pf.Networks([sparse.csr_array(PATH)], "laplacian"), [LAPLACIAN])
    assert_allclose(pf.Networks([LAPLACIAN]).with_metric("adjacency"), [PATH])
    for form in PATH, LAPLACIAN:
        graphs = pf.Networks([form, 0 * form])
        assert_allclose(pf.pairwise_distances(graphs).iloc[0, 1], np.linalg.norm(form))
        assert list(graphs.describe().iloc[0]) == [2, 2 / 3, 3, 3]
        assert list(graphs.degrees().iloc[0]) == [2, 3, 1]
        assert_allclose(graphs.to_frame()["value"][:9], PATH.ravel())
        assert graphs.coords[0] @ graphs.features()["total weight"] == 3


def test_edge_lists():
    for weight in "w", None:
        assert_allclose(pf.Networks.from_long(EDGES, "day", "from", "to", weight).matrix(1), PATH)
    arrows = pf.Networks.from_long(
        EDGES, "day", "from", "to", "w", directed=True, names=list("cbaz")
    )
    assert arrows.matrix(2).stack().loc[lambda x: x > 0].to_dict() == {("a", "c"): 5}
    assert len(arrows.plot()) == 2
    week = pf.Networks.from_long(EDGES, "day", "from", "to", index=[3, 2, 1])
    assert week.describe()["edges"].to_dict() == {3: 0, 2: 1, 1: 2}
    (lines,) = pf.Networks([PATH]).plot().collections
    assert len(lines.get_segments()) == 2


def test_fitted_edges_respect_their_bounds():
    graphs = pf.Networks([PATH > 1, PATH == 1], max_weight=1)
    assert_allclose(pf.frechet_mean(graphs, [-1, 2]), [PATH == 1])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: pf.Networks({"a": PATH, "b": -PATH}), r"negative: unit 'b'.*\(0, 1\)"),
        (lambda: pf.Networks([PATH + np.eye(3)]), "loops"),
        (lambda: pf.Networks([np.triu(PATH)]), "directed=True"),
        (lambda: pf.Networks([LAPLACIAN + np.eye(3)]), "do not sum to 0"),
        (lambda: pf.Networks([LAPLACIAN, PATH]), "do not sum to 0: unit 1"),
        (lambda: pf.Networks([PATH], max_weight=1), "exceed max_weight"),
        (lambda: pf.Networks([PATH], "laplacian", directed=True), "Directed"),
        (
            lambda: pf.Networks.from_long(EDGES.assign(w=[1, 2, 3, 4]), "day", "from", "to", "w"),
            "directed=True",
        ),
        (
            lambda: pf.Networks.from_long(
                EDGES.assign(w=[2, 2, 1, None]), "day", "from", "to", "w"
            ),
            "'w' is missing: unit 2",
        ),
        (lambda: pf.Networks.from_long(EDGES.iloc[[0, 0]], "day", "from", "to", "w"), "repeated"),
        (lambda: pf.Networks.from_long(EDGES, "day", "from", "to", names=["a", "b"]), "'c'"),
    ],
)
def test_invalid_networks_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_weekly_routes(real_table):
    table = real_table("flight_network_weekly.csv")
    weeks = pf.Networks.from_long(table, "week", "origin", "dest", "flights")
    assert_allclose(weeks.describe()["total_weight"], table.groupby("week")["flights"].sum())
    assert (pf.LocalFrechet(weeks, weeks.index).fit().fittedvalues.describe()["edges"] == 34).all()
