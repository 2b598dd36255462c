"""Degenerate shapes through every function, plot and report.

A share of the cases runs by default, and all of them with BEAMSTEP_ALL_SHAPES=1.
"""

import os
import re
import warnings
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import beamstep as bs
from beamstep import command
from tests.problems import FAMILIES, simple_problem
from tests.usage import draw_plots, refusals, values_of

SHAPES = (
    *("one column", "no column", "two rows", "three rows", "size 0", "wide", "one event"),
    *("constant columns", "equal columns", "all forced", "all excluded", "perfect fit"),
)
# scikit-learn itself refuses an X without columns.
ESTIMATOR_SHAPES = sorted(set(SHAPES) - {"no column", "all forced", "all excluded"})
# name: (function, the argument that limits its size)
METHODS = {
    "fit": (bs.fit, None),
    "build_paths": (bs.build_paths, "K"),
    "stability": (partial(bs.stability, B=5, random_state=0), "K"),
    "pairs": (partial(bs.stability, B=3, random_state=0, resampling="complementary_pairs"), "K"),
    "multipath_aic": (partial(bs.multipath_aic, B=5, random_state=0), "K"),
    "beam_search": (bs.beam_search, "max_size"),
    "forward_stepwise": (bs.forward_stepwise, "max_size"),
    "best_subset": (partial(bs.best_subset, max_size=2), "max_size"),
    "exact_models": (partial(bs.exact_models, max_size=2), "max_size"),
    "occams_window": (partial(bs.occams_window, max_size=2), "max_size"),
    "cross_validate": (partial(bs.cross_validate, bs.beam_search, random_state=0), "max_size"),
    "bagged_stepwise": (partial(bs.bagged_stepwise, random_state=0), "max_size"),
    "complete_subsets": (partial(bs.complete_subsets, random_state=0), "max_size"),
    "relaxed_lasso": (bs.relaxed_lasso, None),
    "pooled_beam": (bs.pooled_beam, "max_size"),
    "tuned pooled_beam": (partial(bs.cross_validate, bs.pooled_beam, random_state=0), "max_size"),
}
# The values that docs/limits.md allows to be NaN.
UNDEFINED = re.compile(
    r"odds_ratio|false_discovery_rate|mean_stability|avg_stability|steps\[best_score|p_value"
)
UNDEFINED_IF_ALIASED = re.compile(r"standard_error|lower|upper")
CASES = list(product(SHAPES, FAMILIES, METHODS))
RUNS_ALL = os.environ.get("BEAMSTEP_ALL_SHAPES") == "1"


def shaped(shape, family):
    """X, y and options."""
    rows, columns = {"two rows": (2, 3), "three rows": (3, 3), "wide": (6, 80)}.get(shape, (20, 3))
    X, y = simple_problem(family, rows, columns)
    if rows < 20 and family != "gaussian":
        y = (
            np.column_stack([np.arange(rows), np.ones(rows)])
            if family == "cox"
            else np.arange(rows)
        )
        y = y % {"binomial": 2, "multinomial": 3}.get(family, 10)
    if shape in ("one event", "perfect fit"):
        marked = np.arange(rows) == 4 if shape == "one event" else X[:, 0] > 0
        y = np.column_stack([np.exp(X[:, 0]), marked]) if family == "cox" else marked.astype(float)
        y = X[:, 0].copy() if (shape, family) == ("perfect fit", "gaussian") else y
    changed = {
        "one column": X[:, :1],
        "no column": X[:, :0],
        "constant columns": np.ones_like(X),
        "equal columns": X[:, [0, 0, 0]],
    }
    role = {"all forced": "force", "all excluded": "exclude"}.get(shape)
    return (
        changed.get(shape, X),
        y,
        {"family": family} | ({role: ["x0", "x1", "x2"]} if role else {}),
    )


def missing_values(values):
    """The names of the values, or of their tables' columns, that hold a NaN."""
    for name, value in values.items():
        if isinstance(value, pd.DataFrame):
            yield from (f"{name}[{column}]" for column in value.columns[value.isna().any()])
        elif isinstance(value, pd.Series):
            yield from (f"{name}[{label}]" for label in value.index[value.isna()])
        elif isinstance(value, float | np.ndarray) and np.any(pd.isna(value)):
            yield name


def run(shape, family, method, folder=None):
    """Return the refusals' messages. With a folder, also plot, save and write reports."""
    X, y, options = shaped(shape, family)
    function, size = METHODS[method]
    if shape == "size 0" and size:
        options[size] = 0
    messages = []
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", bs.BeamstepWarning)
        result = None
        with refusals(messages):
            result = function(X, y, **options)
        if result is None:
            return messages
        values = values_of(result, X, y, [])
        if folder:
            draw_plots(result, X, y, [])
            result.save(folder / "saved")
            assert str(bs.load(folder / "saved")) == str(result)
            result.report(folder / "report.html")
            if (chosen := values.get("select", values.get("path.select"))) is not None:
                chosen.report(folder / "report.html")

    for name in missing_values(values):
        is_aliased = shape in ("constant columns", "equal columns")
        is_concordance = family == "cox" and "errors[standard_error]" in name
        assert (
            UNDEFINED.search(name)
            or is_concordance
            or (is_aliased and UNDEFINED_IF_ALIASED.search(name))
        ), f"{name} is NaN"
    return messages


# The stride shares no factor with the numbers of families and methods, so each gets its turn.
@pytest.mark.parametrize(("shape", "family", "method"), CASES if RUNS_ALL else CASES[::13])
def test_a_result_or_a_refusal(shape, family, method):
    run(shape, family, method)


@pytest.mark.parametrize(
    ("shape", "family", "method"),
    [case for case in CASES if case[1] == "gaussian" or case[2] in ("multipath_aic", "beam_search")]
    if RUNS_ALL
    else [("size 0", "gaussian", "beam_search"), ("one event", "binomial", "multipath_aic")],
)
def test_plots_and_reports(shape, family, method, tmp_path):
    run(shape, family, method, tmp_path)


@pytest.mark.filterwarnings("ignore::beamstep.BeamstepWarning", "ignore:No features were selected")
@pytest.mark.parametrize("shape", ESTIMATOR_SHAPES)
@pytest.mark.parametrize(
    ("family", "estimator"),
    [
        ("gaussian", bs.MultiPathRegressor(B=5, random_state=0)),
        ("gaussian", bs.BeamRegressor(random_state=0)),
        ("binomial", bs.MultiPathClassifier(B=5, random_state=0)),
        ("multinomial", bs.BeamClassifier(random_state=0)),
    ],
)
def test_estimators_predict_or_refuse(shape, family, estimator):
    X, y, _ = shaped(shape, family)
    estimator = clone(estimator)
    if shape == "size 0":
        estimator.set_params(**{"K" if hasattr(estimator, "K") else "max_size": 0})
    messages = []
    with refusals(messages):
        estimator.fit(X, y)
    if not messages:
        assert np.isfinite(estimator.predict(X)).all()
        assert estimator.transform(X).shape == (len(X), estimator.get_support().sum())


@pytest.mark.parametrize("shape", SHAPES)
def test_the_command_succeeds_or_says_one_line(shape, tmp_path, capsys):
    X, y, options = shaped(shape, "gaussian")
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    words = ["select", str(tmp_path / "data.csv"), "--target=y", "-B5", "--seed=0"]
    words += ["-K0"] if shape == "size 0" else []
    words += [f"--{role}={name}" for role in ("force", "exclude") for name in options.get(role, ())]

    status = command.main(words)

    printed = capsys.readouterr()
    assert ("Plausible models" in printed.out) == (status == 0)
    assert status == 0 or printed.err.count("\n") == 1


@pytest.mark.parametrize(
    ("shape", "family", "method", "cause"),
    [
        ("no column", "gaussian", "build_paths", "no columns"),
        ("two rows", "gaussian", "stability", "fewer than two rows a draw"),
        ("wide", "gaussian", "fit", "no residual degree of freedom"),
        ("one event", "binomial", "cross_validate", "every row of class 1"),
    ],
)
def test_a_refusal_names_its_cause(shape, family, method, cause):
    (message,) = run(shape, family, method)
    assert cause in message
