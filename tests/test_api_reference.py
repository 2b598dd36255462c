"""docs/api.md has every public name, argument and default, and none that the package lacks."""

import dataclasses
import inspect
import re
from pathlib import Path

import pytest

import beamstep as bs
from beamstep.inputs import DataOptions
from beamstep.results.base import Result
from beamstep.results.prediction import Predictor

PAGE = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^#+ `?([^`\n]+)`?\n(.*?)(?=^#|\Z)", PAGE, re.MULTILINE | re.DOTALL))
PUBLIC = {name: getattr(bs, name) for name in bs.__all__}
FUNCTIONS = [name for name, value in PUBLIC.items() if inspect.isfunction(value)]
ESTIMATORS = [name for name in PUBLIC if name.endswith(("Regressor", "Classifier"))]
RECORDS = [name for name, value in PUBLIC.items() if dataclasses.is_dataclass(value)]
# Members that serve the package's other modules.
INTERNAL = {
    "all": "schema origin mixture observed_and_predicted from_core sections training",
    "Beam": "forest",
    "Candidate": "choice",
    "Forest": "arrays step_counts fits describe fitted overview scores sizes terms variables "
    "without_rows",
    "Model": "fit variances",
    "Path": "tuning columns coefficients members choose losses",
    "PlausibleModels": "term_stability positions weights mean_stability advice grid_section of "
    "notes",
    "PooledBeam": "paths shares pool residuals",
    "PooledModel": "weights source column_inclusion selected_columns",
    "Stability": "scores errors deepest reasons",
    "Window": "forest positions probabilities",
}


def entries(section):
    """The names in a table's first column, each with its arguments and the rest of its row."""
    return {
        name: (arguments, rest)
        for first, rest in re.findall(r"^\|(.*?)\|(.*)", SECTIONS[section], re.MULTILINE)
        for name, arguments in re.findall(r"`(\w+)(?:\((.*?)\))?`", first)
    }


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return [each for each in found if each.name != "self" and each.kind != each.VAR_KEYWORD]


def written(listed):
    """Parameters as the page writes them. The response's default, None, is left out."""
    parts = []
    for each in listed:
        if each.kind == each.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        is_bare = each.default is each.empty or (each.name == "y" and "X" in parts)
        parts.append(each.name if is_bare else f"{each.name}={each.default!r}")
    return ", ".join(parts)


def test_every_public_name_is_there():
    assert set(entries("Functions")) == set(FUNCTIONS)
    assert set(entries("Plots")) == set(bs.plots.__all__)
    assert [name for name in PUBLIC if not re.search(rf"`(beamstep\.)?{name}\b", PAGE)] == []
    assert set(entries("Data options")) == set(DataOptions.__annotations__)
    loaders = [name for name in dir(bs.datasets) if name.startswith("load_")]
    assert {name: arguments for name, (arguments, _) in entries("Data sets").items()} == {
        name: written(parameters(getattr(bs.datasets, name))) for name in loaders
    }


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_has_the_arguments_listed(name):
    arguments, rest = entries("Functions")[name]
    groups = re.findall(r"\[(\w+)\]", rest.split("|")[0])
    shared = {key for group in groups for key in entries(f"{group.capitalize()} options")}
    actual = parameters(PUBLIC[name])
    assert arguments == written([each for each in actual if each.name not in shared])
    assert shared - set(DataOptions.__annotations__) <= {each.name for each in actual}
    assert ("data" in groups) == ("DataOptions" in str(inspect.signature(PUBLIC[name])))


@pytest.mark.parametrize("name", bs.plots.__all__)
def test_a_plot_has_the_arguments_listed(name):
    assert entries("Plots")[name][0] == written(parameters(getattr(bs.plots, name))[1:])


@pytest.mark.parametrize("name", RECORDS)
def test_a_result_has_the_members_listed(name):
    kind, listed = PUBLIC[name], {}
    for base, section in ((Result, "Every result"), (Predictor, "Predictors"), (kind, name)):
        if issubclass(kind, base):
            listed |= entries(section)
    members = {*dir(kind), *(field.name for field in dataclasses.fields(kind))}
    hidden = {*INTERNAL["all"].split(), *INTERNAL.get(name, "").split(), *bs.plots.__all__}
    assert set(listed) == {member for member in members - hidden if not member.startswith("_")}
    for member, (arguments, _) in listed.items():
        if inspect.isfunction(method := getattr(kind, member, None)):
            assert {each.name for each in parameters(method)} <= set(arguments.split(", ")), member


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimator_has_the_parameters_listed(name):
    common = SECTIONS["Estimators"].partition("|")[0]
    own, fit = entries("Estimators")[name][1].split("|")[:2]
    assert set(re.findall(r"`(\w+)`", common + own)) == set(PUBLIC[name]().get_params())
    assert re.findall(r"\w+", fit)[1:] == [each.name for each in parameters(PUBLIC[name].fit)]
