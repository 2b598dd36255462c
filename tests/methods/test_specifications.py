"""Functions, estimators and the command agree with the specifications that they build."""

import inspect
import pickle
import re

import numpy as np
import pytest

import beamstep as bs
from beamstep import command
from beamstep.execution import Execution
from beamstep.inputs import prepare
from beamstep.methods.selection import Select
from tests.problems import simple_problem

FUNCTIONS = [public for name in bs.__all__ if hasattr(public := getattr(bs, name), "method")]
ESTIMATORS = [getattr(bs, name) for name in bs.__all__ if re.search("Regressor|Classifier", name)]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_function_has_its_methods_arguments_and_defaults(function):
    parameters = inspect.signature(function).parameters
    own = parameters.keys() - {"X", "y", "n_jobs", "progress", "options"}
    assert own == function.method.arguments() - {"combine"}
    assert all(parameters[name].default == getattr(function.method, name) for name in own)


@pytest.mark.parametrize("public", [*FUNCTIONS, *ESTIMATORS, bs.cross_validate])
def test_every_argument_is_documented(public):
    section = public.__doc__.split("Args:\n")[1].split("\n\nAttributes:")[0]
    listed = re.findall(r"^    \**(\w+): ", section, re.MULTILINE)
    assert listed == list(inspect.signature(public).parameters)


@pytest.mark.parametrize("name", ["eps", "delta", "L", "ebic_gamma", "B", "Delta", "tau"])
def test_the_commands_help_states_the_methods_default(name, capsys):
    with pytest.raises(SystemExit):
        command.main(["select", "--help"])
    pattern = rf"--{name.replace('_', '-')} [NX]\s[^(]*\(default:\s+([^)]+)\)"
    assert float(re.search(pattern, capsys.readouterr().out)[1]) == getattr(Select, name)


@pytest.mark.filterwarnings("ignore::beamstep.BeamstepWarning")
def test_a_result_keeps_a_specification_that_repeats_it_on_other_rows():
    X, y = simple_problem("gaussian", columns=4)
    labels, kept = np.arange(len(X)) // 12, np.arange(len(X)) % 6 > 1
    given = labels.copy()
    result = pickle.loads(pickle.dumps(bs.multipath_aic(X, y, B=5, K=3, strata=given)))
    specification = bs.stability(X, y, B=5, strata=given).specification
    given[:] = 0
    again = specification.run(prepare(X, y).take_rows(kept), Execution())
    expected = bs.stability(X[kept], y[kept], B=5, strata=labels[kept], random_state=again.seed)
    assert again.pi.equals(expected.pi)
    assert str(result.specification.run(prepare(X, y), Execution())) == str(result)
