"""Degenerate shapes through every function, plot and report.

Every case must give a result, or else the refusal that is due. A share of the results is then
used in every way, and all of them with BEAMSTEP_ALL_SHAPES=1.
"""

import operator
import os
import re
from contextlib import nullcontext
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import beamstep as bs
from beamstep import command
from tests.problems import FAMILIES, simple_problem
from tests.usage import draw_plots, values_of

pytestmark = pytest.mark.filterwarnings(
    "error", "ignore::beamstep.BeamstepWarning", "ignore:No features were selected"
)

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
    "select": (partial(bs.select, B=5, random_state=0), "K"),
    "unproven select": (partial(bs.select, B=5, effort=0, random_state=0), "K"),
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
GAUSSIAN_ONLY = {"bagged_stepwise", "complete_subsets", "relaxed_lasso"}
DRAWING = {"stability", "pairs", "multipath_aic", "select", "unproven select"}
FOLDING = {"cross_validate", "tuned pooled_beam"}
CLASSES = {"binomial", "multinomial", "ordinal"}
# (shapes, families, methods, cause). Where several fit a case, any of them may be given.
REFUSALS = [
    ({"no column"}, FAMILIES, METHODS, "no columns"),
    (SHAPES, set(FAMILIES) - {"gaussian"}, GAUSSIAN_ONLY, "gaussian"),
    ({"two rows", "three rows", "wide"}, FAMILIES, {"fit"}, "no residual degree of freedom"),
    ({"two rows"}, FAMILIES, DRAWING, "fewer than two rows a draw"),
    ({"three rows"}, FAMILIES, {"pairs"}, "fewer than two rows a draw"),
    ({"two rows", "three rows", "one event"}, CLASSES, FOLDING, "every row of class"),
    ({"two rows"}, FAMILIES, FOLDING, "fewer than two distinct rows|y is constant"),
    ({"three rows", "wide"}, {"cox"}, {"cross_validate"}, "concordance is undefined"),
    ({"one event"}, {"gaussian", "gamma"}, FOLDING, "y is constant"),
    ({"one event", "two rows"}, {"tweedie"}, FOLDING, "every value of y is zero"),
    (SHAPES, {"ordinal"}, {"pooled_beam", "tuned pooled_beam"}, "does not take the ordinal"),
    ({"one event"}, {"poisson", "negative_binomial"}, FOLDING, "every count in y is zero"),
    ({"one event"}, {"cox"}, FOLDING, "y has no events"),
]
# The same for what a result's members and plots may refuse.
REFUSALS_OF_MEMBERS = [
    (SHAPES, set(FAMILIES) - CLASSES, METHODS, "has no classes|needs classes"),
    (SHAPES, {"gaussian"}, METHODS, "has no ratios"),
    (SHAPES, FAMILIES, DRAWING - {"pairs"}, "only for complementary pairs"),
    (SHAPES, FAMILIES, set(METHODS) - {"forward_stepwise", "best_subset"}, "Only a single model"),
    (SHAPES, FAMILIES, {"best_subset", "exact_models", "occams_window"}, "has no branches"),
    (SHAPES, FAMILIES, METHODS, "Errors come with select"),
    (SHAPES, FAMILIES, FOLDING, "has its errors already"),
    (
        {"three rows", "wide", "equal columns", "one event"},
        FAMILIES,
        {"multipath_aic"},
        "No model is plausible",
    ),
]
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
        y = y % {"binomial": 2, "multinomial": 3, "ordinal": 3}.get(family, 10)
    if shape in ("one event", "perfect fit"):
        marked = np.arange(rows) == 4 if shape == "one event" else X[:, 0] > 0
        y = np.column_stack([np.exp(X[:, 0]), marked]) if family == "cox" else marked.astype(float)
        y = X[:, 0].copy() if (shape, family) == ("perfect fit", "gaussian") else y
    y = y + 1 if family == "gamma" else y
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
            if "There are no intervals" in value.attrs.get("note", ""):  # and it says why
                value = value.drop(columns=["lower", "upper"], errors="ignore")
            yield from (f"{name}[{column}]" for column in value.columns[value.isna().any()])
        elif isinstance(value, pd.Series):
            yield from (f"{name}[{label}]" for label in value.index[value.isna()])
        elif isinstance(value, float | np.ndarray) and np.any(pd.isna(value)):
            yield name


def causes(table, *case):
    return [cause for *sets, cause in table if all(map(operator.contains, sets, case))]


def expecting(*case):
    """Demands the refusal that is due, if any is."""
    due = causes(REFUSALS, *case)
    return pytest.raises(ValueError, match="|".join(due)) if due else nullcontext()


CASES = [case for case in product(SHAPES, FAMILIES, METHODS) if not causes(REFUSALS, *case)]


def result_of(shape, family, method):
    X, y, options = shaped(shape, family)
    function, size = METHODS[method]
    return function(X, y, **options | ({size: 0} if shape == "size 0" and size else {}))


def use(shape, family, method, folder=None):
    """Read all that the result offers. With a folder, also plot, save and write reports."""
    X, y, _ = shaped(shape, family)
    result, messages = result_of(shape, family, method), []
    values = values_of(result, X, y, messages)
    if folder:
        draw_plots(result, X, y, messages)
        result.save(folder / "saved")
        assert str(bs.load(folder / "saved")) == str(result)
        result.report(folder / "report.html")
        if (chosen := values.get("select", values.get("path.select"))) is not None:
            chosen.report(folder / "report.html")

    allowed = "|".join(causes(REFUSALS_OF_MEMBERS, shape, family, method))
    assert [message for message in messages if not re.search(allowed, message)] == []
    for name in missing_values(values):
        is_aliased = shape in ("constant columns", "equal columns")
        is_concordance = family == "cox" and "errors[standard_error]" in name
        # An unbounded coefficient has no interval that allows for the selection.
        is_unbounded = family != "gaussian" and shape in ("one event", "perfect fit")
        assert (
            UNDEFINED.search(name)
            or (is_unbounded and re.search("lower|upper", name))
            or is_concordance
            or (is_aliased and UNDEFINED_IF_ALIASED.search(name))
        ), f"{name} is NaN"


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_result_or_the_refusal_that_is_due(shape, family):
    for method in METHODS:
        with expecting(shape, family, method):
            result_of(shape, family, method)


# The stride shares no factor with the numbers of families and methods, so each gets its turn.
@pytest.mark.parametrize(("shape", "family", "method"), CASES if RUNS_ALL else CASES[::13])
def test_every_member_of_a_result_works(shape, family, method):
    use(shape, family, method)


@pytest.mark.parametrize(
    ("shape", "family", "method"),
    [case for case in CASES if case[1] == "gaussian" or case[2] in ("multipath_aic", "beam_search")]
    if RUNS_ALL
    else [("size 0", "gaussian", "beam_search"), ("one event", "binomial", "multipath_aic")],
)
def test_plots_and_reports(shape, family, method, tmp_path):
    use(shape, family, method, tmp_path)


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
    method = "multipath_aic" if hasattr(estimator, "K") else "cross_validate"
    with expecting(shape, family, method):
        estimator.fit(X, y)
    if not causes(REFUSALS, shape, family, method):
        assert np.isfinite(estimator.predict(X)).all()
        assert estimator.transform(X).shape == (len(X), estimator.get_support().sum())


@pytest.mark.parametrize("shape", SHAPES)
def test_the_command_succeeds_or_says_one_line(shape, tmp_path, capsys):
    X, y, options = shaped(shape, "gaussian")
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    words = [
        "select",
        str(tmp_path / "data.csv"),
        "--target=y",
        "--family=gaussian",
        "-B5",
        "--seed=0",
    ]
    words += ["-K0"] if shape == "size 0" else []
    words += [f"--{role}={name}" for role in ("force", "exclude") for name in options.get(role, ())]

    status = command.main(words)

    printed = capsys.readouterr()
    if due := causes(REFUSALS, shape, "gaussian", "select"):
        assert status != 0 and printed.err.count("\n") == 1
        assert re.search(due[0], printed.err)
    else:
        assert status == 0 and "Good models" in printed.out
