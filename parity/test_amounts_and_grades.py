"""Gamma, Tweedie and ordinal fits and forests, against glm, statmod, mgcv's density and polr."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import beamstep as bs
from parity import problems
from parity.comparisons import assert_same_models, cases, package_of
from parity.problems import weighted, with_offset


def ideology():
    """polr differences its gradient in steps of 0.001, which needs columns of about unit size."""
    problem = problems.election_ideology()
    numbers = problem["X"].select_dtypes("number")
    return problem | {"X": problem["X"].assign(**(numbers / numbers.abs().max()).round(4))}


def claim_rates():
    """Claims a holder, with the holders as precisions."""
    problem = problems.insurance()
    holders = np.exp(problem.pop("offset")).round()
    return problem | {"y": (problem["y"] / holders).round(6), "weights": holders}


@pytest.mark.parametrize(
    ("family", "problem"),
    cases(
        diabetes=("gamma", problems.diabetes()),
        crime_weighted=("gamma", weighted(problems.crime())),
        crime_offset=("gamma", with_offset(problems.crime())),
        quine=("tweedie", problems.quine()),
        quine_near_poisson=("tweedie", with_offset(problems.quine()) | {"power": 1.3}),
        quine_near_gamma=("tweedie", weighted(problems.quine(), whole=True) | {"power": 1.9}),
        claim_rates=("tweedie", claim_rates()),
        mostly_zero=("tweedie", problems.simulated(600, 6, 0.5, "tweedie")),
        housing=("ordinal", problems.housing()),
        ideology=("ordinal", ideology()),
        ideology_offset=("ordinal", with_offset(weighted(ideology()))),
    ),
)
def test_fit(ask_r, family, problem):
    expected = ask_r(package_of(family), "describe_amounts_or_grades", family=family, **problem)
    # R's AIC multiplies each row's density by its weight. The script's Tweedie takes precisions.
    weight_type = "precision" if family == "tweedie" else "likelihood"
    model = bs.fit(family=family, weight_type=weight_type, **problem)
    table, errors = model.coefficients(), np.array(expected["standard_errors"])
    # polr stops by a quasi-Newton rule, and differences its gradient for the Hessian.
    close = 2e-4 if family == "ordinal" else 1e-6

    assert_allclose(model.aic, expected["aic"], rtol=0, atol=1e-6)
    assert_allclose(model.deviance, expected["deviance"], rtol=1e-9)
    assert_allclose(model.dispersion, expected["dispersion"], rtol=1e-6)
    assert_allclose((table["estimate"] - expected["coefficients"]) / errors, 0, atol=close)
    assert_allclose(table["standard_error"], errors, rtol=5 * close)
    predicted = model.predict(problem["X"], offset=problem.get("offset"))
    assert_allclose(predicted, expected["fitted"], rtol=close)


@pytest.mark.parametrize(
    ("family", "problem", "search"),
    cases(
        diabetes=("gamma", with_offset(problems.diabetes()), {"delta": 10, "L": 8}),
        crime=("gamma", problems.crime(), {"L": 8}),
        quine=("tweedie", problems.quine_crossed(), {"L": 4}),
        mostly_zero=("tweedie", problems.simulated(600, 6, 0.5, "tweedie"), {"delta": 10}),
        ideology=("ordinal", with_offset(ideology()), {"delta": 40, "L": 3, "K": 4}),
    ),
)
def test_forest(ask_r, family, problem, search):
    arguments = {"family": family, **problem, **search}
    expected = ask_r(package_of(family), "forest_of_amounts_or_grades", **arguments)

    assert_same_models(bs.build_paths(**arguments, dispersion=1).all_models, expected, family)
