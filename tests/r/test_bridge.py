"""R objects as input, and calling the package from R."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pyfrechet import r
from pyfrechet.r import bridge

live = pytest.mark.live_r


@live
def test_values_cross_unchanged(needs_r):
    needs_r()
    cube = np.arange(24.0).reshape(2, 3, 4)
    sent = {"cube": cube, "rows": [np.ones(2), "é"], "none": None, "flag": True, "x": 1.5}
    back = bridge.call("base::identity", x=sent)
    assert_array_equal(back["cube"], cube)
    assert (back["rows"][1], back["none"], back["flag"], back["x"]) == ("é", None, True, 1.5)
    assert bridge.call(bridge.define("function(a) a[2, 1, 3]"), a=cube) == cube[1, 0, 2]


@live
def test_text_is_never_code(needs_r):
    needs_r()
    text = '"); stop("ran") #`\\'
    assert bridge.call("base::identity", x={text: text}) == {text: text}
    with pytest.raises(bridge.RUnavailableError, match=r"install\.packages"):
        bridge.require("nosuchpackage")


@live
def test_r_objects_are_input(needs_r):
    needs_r()
    from rpy2.robjects import r as R

    R("set.seed(1); y <- lapply(1:9, function(i) rnorm(40, i)); M <- rWishart(9, 5, diag(3))")
    draws, histograms = [np.array(y) for y in R("y")], R("lapply(y, hist, plot = FALSE)")
    found = r.GloDenReg(R("data.frame(x = 1:9)"), R("y"), optns=R("list(nqSup = 11, lower = 0)"))
    assert_allclose(
        found["qout"],
        r.GloDenReg(range(9), draws, optns={"nqSup": 11, "lower": 0})["qout"],
        atol=1e-12,
    )
    pairs = [(np.array(h.rx2("counts")), np.array(h.rx2("breaks"))) for h in histograms]
    assert_array_equal(r.DenFMean(hin=histograms)["qout"], r.DenFMean(hin=pairs)["qout"])
    mean = r.CovFMean(R("M"), R("list()"))["Mout"][0]
    assert_allclose(mean, np.array(R("apply(M, 1:2, mean)")))
    group = R('factor(rep(c("a", "b", "c"), 3), c("c", "unused", "b", "a"))')
    assert r.NetANOVA(R("M"), group)["pval"] == r.NetANOVA(R("M"), list("abc") * 3)["pval"]


@live
def test_missing_values_from_r_are_refused_or_counted(needs_r):
    needs_r()
    from rpy2 import robjects
    from rpy2.robjects import numpy2ri, pandas2ri

    R, q = robjects.r, np.arange(6.0).reshape(3, 2)
    with (robjects.default_converter + numpy2ri.converter + pandas2ri.converter).context():
        converted = [R("c(1L, 2L, NA)"), R("data.frame(x = c(1L, 2L, NA))")]
        named = R("list(x = c(0, 1), y = c(2, 3))")
    for x in (
        R("c(1L, 2L, NA)"),
        R("data.frame(x = c(1L, 2L, NA))"),
        R("c(TRUE, FALSE, NA)"),
        *converted,
    ):
        with pytest.raises(ValueError, match="xin has missing"):
            r.GloDenReg(x, qin=q)
    assert r.dist4den(named, {"x": [0, 1], "y": [0, 1]}, "quantile") == 2
    mean = r.DenFMean(R("list(c(1L, 2L, NA))"))
    assert (mean["qout"][100], mean["notes"]) == (1.5, ["Missing draws dropped: 1."])
    for group in 'c(rep("a", 3), rep("b", 3), NA)', "factor(c(1, 1, 1, 2, 2, 2, NA))":
        with pytest.raises(ValueError, match="groups is missing: unit 6"):
            r.DenANOVA(qin=np.arange(14.0).reshape(7, 2), group=R(group))


@live
def test_empty_vectors_cross_and_are_refused_by_name(needs_r):
    needs_r()
    from rpy2.robjects import r as R

    for kind in "numeric", "integer", "logical", "character":
        assert len(bridge.from_r(R(f"{kind}(0)"))) == 0
    assert bridge.call("base::identity", x=np.empty((0, 3))).shape == (0, 3)
    with pytest.raises(ValueError, match="y must be a vector"):
        r.CreateDensity(R("numeric(0)"))
    events = R("list(numeric(0), c(0.2, 0.5), c(0.1, 0.4, 0.9))")
    assert_array_equal(
        r.GloPointPrReg([0, 1, 2], events, 1)["intensityReg"],
        r.GloPointPrReg([0, 1, 2], [[], [0.2, 0.5], [0.1, 0.4, 0.9]], 1)["intensityReg"],
    )


@live
def test_an_error_in_r_is_one_plain_message(needs_r, capfd, caplog):
    needs_r()
    with pytest.raises(bridge.RError, match=r"^R stopped: no such luck$"):
        bridge.call(bridge.define('function() stop("no such luck")'))
    assert not (caplog.text or capfd.readouterr().err)


@live
def test_the_reticulate_page_runs_as_shown(needs_r, tmp_path):
    needs_r("reticulate")
    page = Path(__file__).parents[2] / "vignettes" / "tutorials" / "reticulate.md"
    text = page.read_text(encoding="utf-8")
    code, shown = (
        re.findall(f"^```{kind}\n(.*?)^```", text, re.S | re.M) for kind in ("r", "text")
    )
    (tmp_path / "page.R").write_text("\n".join(code), encoding="utf-8")
    environment = os.environ | {
        "RETICULATE_PYTHON": sys.executable,
        "PYTHONPATH": str(page.parents[2]),
    }
    ran = subprocess.run(
        ["Rscript", "page.R"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    assert ran.stdout.split() == " ".join(shown).split()
