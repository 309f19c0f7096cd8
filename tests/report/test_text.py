"""Users' labels are shown as typed in every output."""

import csv
import io
import pickle
import shutil
import subprocess
from html.parser import HTMLParser

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

import pyfrechet as pf
from pyfrechet.report.summary import Interval, Summary

LABELS = ["<script>", "=1+1", "a,b", r"50%_\x", "$x$", "[a]{b}^~&#", "@é", "_x", 'a--"b"']


def summary_of(label):
    table = pd.DataFrame(
        {label: [-1.5], "text": [label], "band": [Interval(-1.0, -2.0, 0.25)]}, [label]
    )
    return Summary(label, {label: label}, {label: table}, [label])


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data.strip().removesuffix(":"))


@pytest.mark.parametrize("label", LABELS)
def test_text_html_and_csv(label):
    summary = summary_of(label)
    page = Page(summary.as_html())
    assert summary.as_text().count(label) == page.texts.count(label) == 8
    assert "script" not in page.tags
    rows = list(csv.reader(io.StringIO(summary.as_csv())))
    safe = f"'{label}" if label[0] in "=@" else label
    assert sum(row.count(safe) for row in rows) == 8
    assert [safe, "-1.5", safe, "-1.0", "-2.0", "0.25"] in rows


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_and_reads_as_typed(tmp_path):
    body = "\n\n".join(summary_of(label).as_latex() for label in LABELS)
    preamble = r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{lmodern,booktabs}"
    (tmp_path / "a.tex").write_text(
        f"{preamble}\\begin{{document}}{body}\\end{{document}}", "utf-8"
    )
    subprocess.run(
        ["pdflatex", "-halt-on-error", "a"], cwd=tmp_path, check=True, capture_output=True
    )
    text = subprocess.check_output(["pdftotext", tmp_path / "a.pdf", "-"], encoding="utf-8")
    assert [text.count(label) for label in LABELS] == [8] * len(LABELS)


def pictures(label):
    rng = np.random.default_rng(0)
    index = pd.Index([f"{label} {k}" for k in range(20)], name=f"{label} unit")
    draws, others = rng.beta(2, 3, (2, 20, 30)) ** rng.uniform(0.5, 2, (20, 1))
    d, other = (pf.Distributions.from_samples(x, index=index, name=label) for x in (draws, others))
    exog = pd.DataFrame({label: rng.normal(size=20)}, index)
    regression, manifold = pf.GlobalFrechet(d, exog), pf.FrechetManifold(d).fit(2)
    yield d, [d[:3].plot(), d.plot(color_by=exog[label])]
    yield (
        regression.fit(),
        [regression.fit().plot_residuals(), regression.fit().plot_prediction(label)],
    )
    yield manifold, [manifold.plot_embedding()]
    for results in (
        regression.select(taus=[1, 2]),
        pf.LocalFrechet(d, exog, bandwidth=1).fit(),
        pf.ManifoldRegression(d, {label: other}).fit(),
        pf.DensityOnDensity(d, other).fit(),
        pf.TransportRegression(d, other).fit(),
    ):
        yield results, []


def test_every_model_shows_labels_as_typed():
    label = r"<b>$\x$"  # not valid mathematics, so typesetting it would fail
    for shown, more in pictures(label):
        page = Page(shown._repr_html_())
        assert "b" not in page.tags and any(label in text for text in page.texts)
        drawn = ""
        for axes in [shown.plot(), *more]:
            with mpl.rc_context({"svg.fonttype": "none"}):
                np.ravel(axes)[0].figure.savefig(svg := io.StringIO(), format="svg")
            drawn += " ".join(Page(svg.getvalue()).texts)
        assert label in drawn


@pytest.mark.parametrize("label", LABELS)
def test_tables_by_position_are_escaped_too(label):
    summary = pickle.loads(pickle.dumps(summary_of(label)))
    facts, table = summary.tables[0], summary.tables[1]
    assert facts.data == summary.tables[-2].data == [[f"{label}:", label, "", ""]]
    assert table.data == [["", label, "text", "band"], [label, "-1.5", label, "-1 [-2, 0.25]"]]
    assert str(table).count(label) == Page(table.as_html()).texts.count(label) == 3
    assert table.as_latex_tabular(center=False) in summary.as_latex()
    assert table.as_csv() in summary.as_csv()
    assert list(summary.tables) == [label] and summary.tables[label].shape == (1, 3)
    with pytest.raises(IndexError, match="tables 0 to 1"):
        summary.tables[2]
