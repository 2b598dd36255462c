"""What lies between the form and the library, without a browser."""

import numpy as np
import pandas as pd
import pytest

import beamstep as bs
from beamstep.app import exports, views
from beamstep.app.analysis import Request
from beamstep.app.sources import BUNDLED, Source
from beamstep.execution import watcher
from beamstep.families import FAMILIES
from beamstep.reading import FileOptions
from beamstep.views.report import opening


@pytest.fixture
def source(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(90, 3)), columns=["a", "-b", "it's\\"])
    frame = frame.assign(site=np.arange(90) % 9, died=random.integers(2, size=90))
    frame.assign(y=np.exp(frame["a"] + random.normal(size=90))).to_csv(tmp_path / "t.csv")
    return Source.of_path(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "form",
    [
        {"roles": {"-b": "force", "it's\\": "exclude", "site": "clusters"}},
        {"roles": {"died": "event", "site": "strata"}, "reach": 8.0},
        {"formula": "log(y) ~ a * died + poly(site, 2)", "options": "--criterion bic -L none"},
        {"response": "site", "options": "--order 8 7 6 5 4 3 2 1 0 -B 5"},
        {"response": "died", "published": True, "factors": ("site",)},
        {
            "rules": (("costs", ("a", 3)), ("signs", ("-b", -1)), ("requires", ("site", "a"))),
            "budget": 2,
        },
    ],
)
def test_the_python_that_it_shows_gives_the_same_result(source, form):
    analysis = Request(source, **{"response": "y"} | form).run().at(5, 0.1)
    exec(exports.python_code(analysis), namespace := {})
    repeated = namespace["result"]
    assert repeated.plausible_models.models.equals(analysis.result.plausible_models.models)
    assert repeated.stability.pi.equals(analysis.result.stability.pi)


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_every_family_has_every_view_and_table(source, family):
    response = {"binary": "died", "measurement": "y", "amount": "y", "survival": "y"}
    roles = {"a": "force"} | ({"died": "event"} if family.is_survival else {})
    form = {"family": family.name, "roles": roles, "options": "-B 3 -K 1"}
    analysis = Request(source, response.get(family.response, "site"), **form).run()
    result = analysis.result
    assert "90 rows" in opening.facts(result)[0]
    for html in (
        views.model(result, 0),
        views.estimates(result, 0),
        views.comparison(result, (0, -1)),
    ):
        assert "<td>a" in html
    assert "it&#39;s" in views.terms(analysis)
    assert "held" in views.model_map(result, 0)
    assert "What is needed" in views.stand_ins(result)
    assert exports.export(analysis, "effects").splitlines()[1].startswith(b"a")
    assert exports.export(analysis, "stability").splitlines()[1].startswith(b"a,1")


@pytest.mark.parametrize("name", BUNDLED)
def test_examples_open_whole(name):
    X, y = getattr(bs.datasets, f"load_{name}")()
    rows, columns = Source.bundled(name).columns(FileOptions())
    assert (rows, set(columns)) == (len(X), {*X, y.name})


@pytest.mark.parametrize(
    "formula", ["y ~ I(print(a))", "print(y) ~ a", "y ~ a + offset(print(a))", "y ~ I(a.info())"]
)
def test_a_formula_is_held_to_the_saved_list_before_it_is_evaluated(source, formula, capsys):
    with pytest.raises(ValueError, match="not among the transforms"):
        Request(source, formula=formula).run()
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("options", ["--save x", "--help", "--Delta 3", "--na '", "-B many"])
def test_more_options_write_no_file_and_never_exit(source, options):
    with pytest.raises(ValueError, match="More options"):
        Request(source, "y", options=options).run()


def test_the_best_model_without_a_term_is_that_of_the_whole_list():
    analysis = Request(Source.bundled("diabetes"), "progression").run()
    every = bs.select(*bs.datasets.load_diabetes(), Delta=1e4, B=1).plausible_models.models
    assert len(every) == 2**10
    for term in analysis.result.model(0).variables:
        best = every[[term not in terms for terms in every["variables"]]].iloc[0]
        model, cost, is_proven = analysis.without(term)
        assert (model.variables, cost, is_proven) == (
            best.variables,
            pytest.approx(best.delta),
            True,
        )


def test_a_watcher_stops_a_search():
    def stop(label, fraction):
        raise InterruptedError(label)

    token = watcher.set(stop)
    try:
        with pytest.raises(InterruptedError):
            bs.select(*bs.datasets.load_breast_cancer(), B=100_000)
    finally:
        watcher.reset(token)
