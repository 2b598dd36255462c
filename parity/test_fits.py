"""Single fits against lm, glm, glm.nb, coxph and multinom."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import beamstep as bs
from parity import problems
from parity.comparisons import AS_IN_R, aic_tolerance, cases, package_of
from parity.problems import weighted, with_offset

STANDARD_ERROR_TOLERANCE = 3e-4


def first_columns(problem, count):
    return problem | {"X": problem["X"].iloc[:, :count]}


def predictions(model, problem):
    return np.asarray(model.predict(problem["X"], offset=problem.get("offset")))


@pytest.mark.parametrize(
    ("family", "problem"),
    cases(
        diabetes=("gaussian", problems.diabetes()),
        diabetes_second_order=("gaussian", problems.diabetes(second_order=True)),
        crime_weighted=("gaussian", weighted(problems.crime())),
        ideology_offset=("gaussian", with_offset(weighted(problems.election_ideology()))),
        breast_cancer=("binomial", first_columns(problems.breast_cancer(), 10)),
        election=("binomial", problems.election()),
        election_weighted=("binomial", with_offset(weighted(problems.election(), whole=True))),
        quine_poisson=("poisson", problems.quine()),
        insurance=("poisson", problems.insurance()),
        insurance_weighted=("poisson", weighted(problems.insurance())),
        quine=("negative_binomial", problems.quine()),
        quine_weighted=("negative_binomial", with_offset(weighted(problems.quine_crossed()))),
        veteran=("cox", problems.veteran()),
        veteran_tied=("cox", problems.veteran(days_per_unit=30)),
        veteran_weighted=("cox", with_offset(weighted(problems.veteran(days_per_unit=30)))),
    ),
)
def test_fit(ask_r, family, problem):
    expected = ask_r(package_of(family), "describe_fit", family=family, **problem)
    model = bs.fit(family=family, **problem, **AS_IN_R)

    assert_allclose(model.aic, expected["aic"], rtol=0, atol=aic_tolerance(family))
    assert_allclose(model.bic, expected["bic"], rtol=0, atol=aic_tolerance(family))
    errors = np.array(list(expected["standard_errors"].values()))
    assert_allclose(model.standard_errors, errors, rtol=STANDARD_ERROR_TOLERANCE)
    coefficients = model.coef if family == "cox" else np.r_[model.intercept, model.coef]
    in_errors = (np.asarray(coefficients) - list(expected["coefficients"].values())) / errors
    assert_allclose(in_errors, 0, atol=1e-6)
    ratio = predictions(model, problem) / expected["fitted"]
    # Relative risks are defined up to a common factor.
    assert_allclose(ratio, ratio[0] if family == "cox" else 1, rtol=1e-6)
    if family == "negative_binomial":
        assert_allclose(model.dispersion, expected["theta"], rtol=1e-6)


@pytest.mark.parametrize(
    "problem",
    cases(
        glass=(first_columns(problems.glass(), 5),),
        glass_weighted=(weighted(first_columns(problems.glass(), 4)),),
    ),
)
def test_multinomial_fit(ask_r, problem):
    expected = ask_r("nnet", "describe_fit", family="multinomial", **problem)
    model = bs.fit(family="multinomial", **problem, **AS_IN_R)

    assert_allclose(model.aic, expected["aic"], rtol=0, atol=aic_tolerance("multinomial"))
    assert_allclose(predictions(model, problem), expected["fitted"], atol=1e-5)
