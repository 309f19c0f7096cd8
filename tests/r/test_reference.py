"""The harness's cases: replayed from R's record, and live where R is installed."""

from dataclasses import replace

import numpy as np
import pytest

import pyfrechet.r
from r_reference import manual
from r_reference.cases import CASES
from r_reference.harness import compare, read_record, replay, run_r

each_case = pytest.mark.parametrize("case", CASES, ids=[case.name for case in CASES])


def failures(case, theirs):
    rows = compare(case, theirs)
    return [(x["quantity"], x["difference"]) for x in rows if x["verdict"].startswith("DIFFERS")]


@each_case
def test_recorded(case):
    assert not failures(case, replay(case))


@pytest.mark.live_r
@each_case
def test_live(case, needs_r):
    needs_r(*case.packages)
    assert not failures(case, run_r(case))


def test_every_export_that_returns_numbers_has_a_case():
    exports = set(pyfrechet.r.__all__) - {"crosscheck", "plot_denReg"}
    covered = {case.function for case in CASES if case.right is None}
    covered |= {name for name in exports for case in CASES if f"optim, {name}" in case.label}
    assert len(exports) == 35
    assert exports - covered == {"color_bar", "CreateCovRegPlot"}


def test_the_record_holds_these_cases_and_its_versions():
    record = read_record()
    assert list(record["cases"]) == [case.name for case in CASES]
    assert record["versions"]["frechet"] == "0.3.0"


def test_a_record_of_other_inputs_is_refused():
    moved = replace(CASES[0], for_r={"xout": CASES[0].arguments["xout"] + 1e-6})
    with pytest.raises(LookupError, match="--record"):
        replay(moved)


@pytest.mark.parametrize("damage", [lambda q: q * 1.001, lambda q: q[:-1], lambda q: q * np.nan])
def test_a_wrong_answer_fails(damage):
    theirs = replay(CASES[0])
    assert failures(CASES[0], theirs | {"qout": damage(np.array(theirs["qout"]))})


def test_the_manual_lists_each_deliberate_difference():
    page = manual.PAGE.read_text(encoding="utf-8")
    assert not [case.label for case in CASES if case.right is not None and case.label not in page]
