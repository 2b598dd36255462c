"""The HTML report, read back with an HTML parser."""

import base64
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import dask.array
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import beamstep as bs
from tests.problems import FAMILIES, simple_problem

pytestmark = pytest.mark.filterwarnings("error", "ignore::beamstep.BeamstepWarning")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.pieces, self.addresses, self.plots = set(), [], [], {}
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.pieces)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        values = dict(attributes)
        self.addresses += [values[name] for name in ("src", "href") if name in values]
        if tag == "img":
            self.plots[values["alt"]] = base64.b64decode(values["src"].partition(",")[2])

    def handle_data(self, data):
        self.pieces += [data.strip()] if data.strip() else []


@pytest.fixture
def report(tmp_path):
    def write(result, *arguments, **options):
        result.report(tmp_path / "report.html", *arguments, **options)
        return Page(tmp_path / "report.html")

    return write


@pytest.fixture
def unrendered(monkeypatch):
    """Plots are still built, but not laid out and saved, which takes most of a report's time."""
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_has_a_whole_report(family, report, unrendered):
    X, y = simple_problem(family, 200)
    result = bs.multipath_aic(X[:150], y[:150], family=family, B=5, tau=0, random_state=4321)
    validated = result.validate(folds=3, repeats=1)
    page = report(result, X[150:], y[150:], validate=validated)
    for fact in ("150 rows", "random_state 4321", f"beamstep {bs.__version__}", f"family {family}"):
        assert fact in page.text
    for name, value in result.evaluate(X[150:], y[150:]).items():
        figures = " ".join(f"{each:.3f}" for each in (*validated.loc[name], value))
        assert f"{name} {figures}" in page.text
    assert "left out" not in page.text
    assert {"Stability", "AIC by size", "Calibration, 50 held-out rows"} <= set(page.plots)
    assert ("ROC, 50 held-out rows" in page.plots) == (result.classes is not None)
    assert all(address.startswith(("#", "data:")) for address in page.addresses)


def test_a_report_shows_validated_figures_or_says_why_not(report, unrendered):
    X, y = simple_problem("binomial")
    result = bs.select(X, y, B=2, random_state=0)
    page, area = report(result), result.validate(random_state=0).loc["auc"]
    assert f"auc {area.apparent:.3f} {area.validated:.3f}" in page.text
    assert {"ROC, validated", "Calibration, validated"} <= set(page.plots)
    assert "validated" not in report(result, validate=False).text
    assert "no validated figures. This model was picked" in report(result.forest.model(1)).text


def test_a_report_opens_with_the_answer_and_ends_with_the_search(report, unrendered):
    X, y = bs.datasets.load_diabetes()
    X.iloc[:3, 0], y = np.nan, y > 200
    result = bs.select(X, y, missing="drop", B=7, random_state=0)
    page = report(result, validate=result.validate(folds=3, repeats=1))
    order = [
        f"the best has {', '.join(result.model(0).variables)}.",
        f"439 rows (3 more dropped for missing values). {y[3:].sum()} events.",
        "Term Odds ratio 95% interval p",
        "apparent validated",
        "We modelled",
        "Chen J, Chen Z (2008)",
        "Steps",
    ]
    places = [page.text.index(words) for words in order]
    assert places == sorted(places)
    assert "Odds ratios, with 95% intervals" in page.plots
    for term, expected in result.model(0).ratios().iterrows():
        at = page.pieces.index(term)
        shown = [page.pieces[at + 1], *page.pieces[at + 2].split(" to ")]
        np.testing.assert_allclose(list(map(float, shown)), expected, rtol=0.02)


def test_the_methods_paragraph_states_what_was_run(report, unrendered):
    X, y = simple_problem("gaussian")
    claims = {"extended BIC", "branch and bound", "Akaike H", "at least 0.6", "cross-validation"}

    def made(result, **options):
        text = report(result, **options).text.partition("We modelled")[2]
        return {claim for claim in claims if claim in text.partition("Plausible models")[0]}

    proven = bs.select(X, y, B=3)
    assert made(proven, validate=False) == {"extended BIC", "branch and bound"}
    assert made(bs.multipath_aic(X, y, B=3), validate=False) == {"Akaike H", "at least 0.6"}
    assert made(bs.fit(X, y)) == {"cross-validation"}


def test_settings_say_what_none_means(report, unrendered):
    page = report(bs.multipath_aic(*simple_problem("gaussian"), L=None, B=3, random_state=0))
    assert "K default" in page.text
    assert "L no limit" in page.text
    assert not {"None", "block_length"} & set(page.pieces)


def test_users_text_stays_text(report):
    X, y = simple_problem("binomial", columns=4)
    names = ["<script>a()</script>", r"$\cost{$ {{ 7 * 7 }}", "收入\x01", '"><i>&amp;']
    X = pd.DataFrame(X, columns=names).assign(**{"<b>copy": X[:, 0]})
    y = pd.Series(np.where(y, "<u>yes", "<u>no"), name="<em>y")
    result = bs.multipath_aic(X, y, family="binomial", B=5, tau=0, random_state=0)
    page = report(result, title="</title><q>")
    assert not page.tags & {"script", "i", "b", "u", "em", "q"}
    assert all(each in page.pieces for each in (*names, "</title><q>", *result.warnings))
    assert result.warnings
    texts = {
        title: set(ElementTree.fromstring(svg).itertext()) for title, svg in page.plots.items()
    }
    assert {names[0], names[1], names[3]} <= texts["Stability"]


def degenerate(name):
    X, y = simple_problem("gaussian", 40, 3)
    options = {"B": 4, "random_state": 0}
    return {
        "empty": lambda: bs.multipath_aic(X, y, K=2, resamples=[range(2)], tau=1),
        "no steps": lambda: bs.multipath_aic(X, y, K=0, **options),
        "one column": lambda: bs.multipath_aic(X[:, :1], y, **options),
        "all forced": lambda: bs.multipath_aic(X[:, :1], y, force=["x0"], **options),
        "two rows": lambda: bs.multipath_aic(X[:2], y[:2], resamples=[range(2)]),
        "exact": lambda: bs.multipath_aic(X, X[:, 0], **options),
        "separated": lambda: bs.multipath_aic(X, X[:, 0] > 0, family="binomial", **options),
        "monotone": lambda: bs.multipath_aic(
            X, np.c_[np.exp(X[:, 0]), np.ones(40)], family="cox", **options
        ),
        "one event": lambda: bs.build_paths(X, np.c_[np.exp(y), y == y.min()], family="cox"),
    }[name]()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("empty", "No model is plausible, so these are of the model with the best score"),
        ("no steps", "intercept only"),
        ("one column", "1 candidate term"),
        ("all forced", "force x0"),
        ("two rows", "2 rows"),
        ("exact", "fits y exactly"),
        ("separated", "separates the classes"),
        ("monotone", "orders the events perfectly"),
        ("one event", "Forest of models"),
    ],
)
def test_degenerate_results_have_a_report(name, words, report, unrendered):
    page = report(degenerate(name))
    assert words in page.text
    assert "A plot is left out" not in page.text
    assert "nan" not in page.pieces


def test_a_loaded_result_says_what_it_lacks(tmp_path, report, unrendered):
    X, y = simple_problem("gaussian")
    bs.multipath_aic(X, y, B=5, random_state=0).save(tmp_path / "saved")
    loaded = bs.load(tmp_path / "saved")
    page = report(loaded)
    assert "holds no training rows" in page.text
    assert "Plot before saving" in page.text
    assert "Residuals, 150 held-out rows" in report(loaded, X, y).plots


def test_other_results_have_reports(report, unrendered):
    X, y = simple_problem("gaussian")
    beam = bs.beam_search(X, y, width=2)
    assert {"Best subsets", "Error on 150 validation rows"} <= set(report(beam, X, y).plots)
    assert "combine average size" in report(beam.path().select(X, y)).text
    assert "Coefficient paths" in report(beam.path()).plots
    assert "Models in the window" in report(bs.occams_window(X, y)).plots
    repeated = bs.cross_validate(bs.multipath_aic, X, y, B=2, tau=0, folds=2, random_state=0)
    assert "Averaged over the models" in report(repeated.result.refilter(Delta=9)).text
    assert "Repeated on 2 folds" in report(repeated).text
    assert "ignore selection" in report(bs.fit(X, y)).text
    assert "random_state 7" in report(bs.stability(X, y, B=3, random_state=7)).text


def test_results_that_never_held_rows_take_held_out_ones(report, unrendered):
    X, y = simple_problem("gaussian")
    chunked = bs.multipath_aic(
        dask.array.from_array(X, 50), dask.array.from_array(y, 50), B=3, random_state=0
    )
    for result in (chunked, bs.pooled_beam(X, y).select(X, y)):
        page = report(result, X, y)
        assert f"held-out rmse {result.evaluate(X, y)['rmse']:.3f}" in page.text
        assert "training rmse" not in page.text


def test_a_failure_leaves_the_old_file(tmp_path):
    X, y = simple_problem("gaussian")
    path, model = tmp_path / "report.html", bs.fit(X, y)
    path.write_text("old")
    with pytest.raises(ValueError, match="y"):
        model.report(path, X, y[:5])
    with pytest.raises(ValueError, match="give X as well"):
        model.report(path, y=y)
    with pytest.raises(ValueError, match="makes no predictions"):
        bs.build_paths(X, y).report(path, X, y)
    with pytest.raises(FileNotFoundError, match="does not exist"):
        model.report(tmp_path / "missing" / "report.html")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(path.name, "old")]


def test_a_report_is_repeatable_and_neither_uses_nor_changes_pyplot_or_the_style(tmp_path):
    script = """if True:
        import pathlib, sys, beamstep as bs
        model = bs.fit(*bs.datasets.load_diabetes())
        assert "matplotlib" not in sys.modules
        model.report("first.html")
        import matplotlib
        matplotlib.rcParams.update({"text.usetex": True, "backend": "module://absent"})
        model.report("second.html")
        assert matplotlib.rcParams["text.usetex"] and "matplotlib.pyplot" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "first.html").read_bytes() == (tmp_path / "second.html").read_bytes()
