"""Two spaces are the same if they measure the same distances."""

import pickle
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from pyfrechet.spaces.network import AdjacencyMetric, LaplacianMetric
from pyfrechet.spaces.sphere import Sphere
from pyfrechet.spaces.wasserstein import Wasserstein

from .examples import SPACES, Shares, example


class Holder(Shares):
    def __init__(self, held):
        self.held = held

    @cached_property
    def costly(self):
        return np.ones(3)


class Slotted(Shares):
    __slots__ = ("held",)

    def __init__(self, held):
        self.held = held


@dataclass
class Settings:
    weights: np.ndarray


def cycle(k):
    loop = {"k": k}
    loop["self"] = loop
    return loop


HELD = {
    "number": lambda k: k / 2,
    "text": str,
    "array": lambda k: np.array([k, np.nan]),
    "array's shape": np.ones,
    "names": lambda k: np.array(["a", str(k)]),
    "ragged list": lambda k: [np.ones(2), np.full(3, k), float("nan")],
    "dict": lambda k: {"a": np.full(2, k)},
    "set": lambda k: {0, k},
    "frame": lambda k: pd.DataFrame({"a": [k, np.nan], "b": ["x", None]}),
    "frame's labels": lambda k: pd.DataFrame({k: [1.0, 2.0]}),
    "series": lambda k: pd.Series([1, 2], [0, k]),
    "index": lambda k: pd.MultiIndex.from_tuples([("a", k)]),
    "sparse": lambda k: k * sparse.eye_array(3),
    "space": lambda k: Holder(Wasserstein(np.array([0.1, k / 3]))),
    "dataclass": lambda k: Settings(np.full(2, k)),
    "closure": lambda k: lambda x: k * x,
    "partial": lambda k: partial(np.multiply, np.full(2, k)),
    "ufunc": lambda k: np.sin if k == 1 else np.cos,
    "cycle": cycle,
}


@pytest.mark.parametrize("space", [Holder, Slotted])
@pytest.mark.parametrize("kind", HELD)
def test_attributes_are_compared_by_value(space, kind):
    make = HELD[kind]
    assert space(make(1)).same_as(space(make(1)))
    assert not space(make(1)).same_as(space(make(2)))
    for other in HELD.keys() - {kind}:
        assert not space(make(1)).same_as(space(HELD[other](2)))


def test_coordinate_weights_count_and_caches_do_not():
    a, b = Holder(0), Holder(0)
    assert a.costly.all() and a.same_as(b)
    b.coord_weights = 100.0
    assert not a.same_as(b) and not b.same_as(a)


def test_every_space_is_its_copy_and_no_other_kind():
    spaces = [example(name, 0, 4)[2].space for name in SPACES]
    for a in spaces:
        assert a.same_as(pickle.loads(pickle.dumps(a)))
        assert not any(a.same_as(b) for b in spaces if b.metric != a.metric)


def test_bounds_on_the_means_do_not_count():
    levels = np.array([0.25, 0.75])
    assert Wasserstein(levels).same_as(Wasserstein(levels, (0, 1)))
    assert not Wasserstein(levels).same_as(Wasserstein(levels / 2))
    assert AdjacencyMetric(3).same_as(AdjacencyMetric(3, 1))
    assert LaplacianMetric(3).same_as(LaplacianMetric(3, 1))
    assert Sphere().same_as(Sphere(nonnegative=True))
