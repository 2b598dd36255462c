"""Robust standard errors against survey, sandwich and survival."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import beamstep as bs
from parity import problems
from parity.comparisons import cases
from parity.problems import weighted


def clustered(problem):
    return problem | {"clusters": np.random.RandomState(4).randint(40, size=len(problem["X"]))}


@pytest.mark.parametrize(
    ("family", "problem"),
    cases(
        weighted=("gaussian", weighted(problems.diabetes())),
        clustered=("gaussian", clustered(problems.diabetes())),
        both=("binomial", clustered(weighted(problems.election()))),
        overdispersed=("poisson", problems.quine()),
        counts=("poisson", clustered(weighted(problems.quine()))),
    ),
)
def test_survey(ask_r, family, problem):
    expected = ask_r("survey", "survey_errors", family=family, **problem)
    table = bs.fit(family=family, weight_type="sampling", **problem).coefficients()
    assert_allclose(table["standard_error"], expected["errors"], rtol=1e-6)
    assert_allclose(table["p_value"], expected["p_values"], rtol=1e-4)


@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
def test_sandwich(ask_r, family):
    problem = clustered(problems.quine())
    expected = ask_r("sandwich", "sandwich_errors", family=family, **problem)
    assert_allclose(bs.fit(family=family, **problem).standard_errors, expected, rtol=1e-6)


def test_cox(ask_r):
    problem = clustered(weighted(problems.veteran(days_per_unit=30)))
    model = bs.fit(family="cox", weight_type="sampling", **problem)
    assert_allclose(model.standard_errors, ask_r("survival", "cox_errors", **problem), rtol=1e-6)
