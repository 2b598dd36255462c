"""The relaxed lasso against glmnet, and Occam's window against BMA."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import beamstep as bs
from parity import problems
from parity.comparisons import by_set, cases
from parity.problems import simulated, standardised, weighted

LASSO_TOLERANCE = 1e-6  # in standard deviations of y for one of the column
WINDOW_TOLERANCE = 1e-3  # bicreg rounds R^2 to five places
CHAIN, CHAIN_OUTPUTS = problems.reference("bicreg_chain")


@pytest.mark.parametrize(
    "problem",
    cases(
        diabetes=(problems.diabetes(),),
        diabetes_forced=(problems.diabetes() | {"force": ["age", "sex"]},),
        crime_weighted=(weighted(problems.crime()),),
        correlated=(simulated(100, 20, 0.7),),
        more_columns_than_rows=(simulated(50, 60, 0.35, seed=1),),
    ),
)
def test_relaxed_lasso(ask_r, problem):
    expected = ask_r("glmnet", "glmnet_relaxed", **problem)
    penalties, lasso, refit = (np.array(expected[name]) for name in ("penalties", "lasso", "refit"))
    path = bs.relaxed_lasso(**problem, penalties=penalties)

    X, y = problem["X"], problem["y"]
    units = np.r_[1, X.std()] / y.std()
    rows = np.column_stack([path.intercept + path.coef @ X.mean(), path.coef])
    for gamma in (0, 0.25, 0.5, 0.75, 1):
        blend = gamma * lasso + (1 - gamma) * refit
        blend[:, 0] += blend[:, 1:] @ X.mean()
        ours = rows[path.parameters["gamma"] == gamma]
        assert_allclose(ours * units, blend * units, rtol=0, atol=LASSO_TOLERANCE)

    default_penalties = bs.relaxed_lasso(**problem).parameters["penalty"].unique()
    assert_allclose(default_penalties, penalties, rtol=1e-9)


def assert_same_window(window, expected):
    ours = by_set(window.models["variables"], window.models["probability"])
    theirs = by_set(expected["terms"], expected["postprob"])
    assert ours == pytest.approx(theirs, abs=WINDOW_TOLERANCE, rel=0)
    for values, wanted in [
        (window.variables["inclusion"], np.divide(expected["probne0"], 100)),
        (np.r_[window.intercept, window.coef], expected["postmean"]),
        (window.variables["sd"], expected["postsd"][1:]),
    ]:
        assert_allclose(values, wanted, rtol=0, atol=WINDOW_TOLERANCE)


@pytest.mark.parametrize(
    ("problem", "options"),
    cases(
        chain=(CHAIN, {}),
        chain_strict=(CHAIN, {"strict": True}),
        chain_wider=(CHAIN, {"odds": 100}),
        diabetes=(standardised(problems.diabetes()), {}),
        crime=(standardised(problems.crime()), {}),
        crime_strict=(standardised(problems.crime()), {"strict": True}),
    ),
)
def test_occams_window(ask_r, problem, options):
    expected = ask_r("BMA", "bma_window", **problem, **options)
    assert_same_window(bs.occams_window(**problem, **options), expected)


def test_occams_window_on_the_reference_outputs():
    assert_same_window(bs.occams_window(**CHAIN), CHAIN_OUTPUTS)
