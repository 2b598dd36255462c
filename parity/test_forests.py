"""Searches in every family against a plain R loop that refits each candidate, and against step."""

import math

import pytest
from numpy.testing import assert_allclose

import beamstep as bs
from parity import problems
from parity.comparisons import (
    AS_IN_R,
    aic_tolerance,
    assert_same_models,
    assert_same_shares,
    cases,
    package_of,
)
from parity.problems import weighted, with_offset

# A wide delta makes the forests branch, so that more models are compared.
BRANCHING = {"delta": 10, "L": 8}


@pytest.mark.parametrize(
    ("family", "problem", "search"),
    cases(
        ideology=("gaussian", with_offset(weighted(problems.election_ideology())), {"delta": 60}),
        election=("binomial", problems.election(), {"force": ["education"], "delta": 40}),
        election_offset=("binomial", with_offset(weighted(problems.election(), True)), BRANCHING),
        quine_poisson=("poisson", problems.quine(), {"delta": 200}),
        quine_poisson_crossed=("poisson", weighted(problems.quine_crossed()), BRANCHING),
        insurance=("poisson", problems.insurance(), {"delta": 100}),
        simulated_counts=("poisson", problems.simulated(200, 12, 0.7, "poisson"), BRANCHING),
        quine=("negative_binomial", problems.quine(), {"delta": 20}),
        quine_crossed=("negative_binomial", problems.quine_crossed(), {}),
        quine_weighted=("negative_binomial", with_offset(weighted(problems.quine())), BRANCHING),
        veteran=("cox", problems.veteran(), {"delta": 50}),
        veteran_forced=("cox", problems.veteran(), {"force": ["trt"], "delta": 50}),
        veteran_tied=("cox", with_offset(weighted(problems.veteran(30))), {"delta": 100}),
        glass=("multinomial", problems.glass(), {}),
        glass_weighted=("multinomial", weighted(problems.glass()), {"K": 4, "delta": 50}),
    ),
)
def test_forest(ask_r, family, problem, search):
    expected = ask_r(package_of(family), "plain_forest", family=family, **problem, **search)
    forest = bs.build_paths(family=family, **problem, **AS_IN_R, **search)

    assert_same_models(forest.all_models, expected, family)


@pytest.mark.parametrize(
    ("family", "problem"),
    cases(
        crime=("gaussian", weighted(problems.crime())),
        election=("binomial", weighted(problems.election(), whole=True)),
        insurance=("poisson", weighted(problems.insurance())),
        quine=("negative_binomial", weighted(problems.quine())),
        veteran=("cox", problems.veteran()),
        veteran_weighted=("cox", with_offset(weighted(problems.veteran(30)))),
        glass=("multinomial", problems.glass()),
    ),
)
def test_stability_equals_searching_repeated_rows(ask_r, family, problem):
    problem = problem | {"family": family, "resamples": problems.draws(problem, 4), "K": 3}
    expected = ask_r(package_of(family), "plain_stability", **problem, **BRANCHING)

    assert_same_shares(bs.stability(**problem, **AS_IN_R, **BRANCHING).pi, expected)


@pytest.mark.parametrize(
    ("family", "problem"),
    cases(
        diabetes=("gaussian", problems.diabetes()),
        ideology=("gaussian", problems.election_ideology()),
        election=("binomial", problems.election()),
        quine_poisson=("poisson", problems.quine_crossed()),
        quine=("negative_binomial", problems.quine()),
        veteran=("cox", problems.veteran()),
        glass=("multinomial", problems.glass()),
    ),
)
def test_beam(ask_r, family, problem):
    problem = problem | {"family": family}
    expected = ask_r(
        package_of(family), "plain_forest", **problem, K=4, L=3, eps=-math.inf, delta=math.inf
    )
    beam = bs.beam_search(**problem, **AS_IN_R, width=3, max_size=4)

    members = [list(subset) for size in range(5) for subset in beam.subsets[size]]
    assert members == expected["terms"]
    assert_same_models(beam.all_models, expected, family)


@pytest.mark.parametrize("criterion", ["aic", "bic"])
@pytest.mark.parametrize(
    ("family", "problem"),
    cases(
        crime=("gaussian", problems.crime()),
        ideology=("gaussian", problems.election_ideology()),
        ideology_forced=(
            "gaussian",
            weighted(problems.election_ideology()) | {"force": ["education", "tv_news"]},
        ),
        election=("binomial", problems.election()),
        election_forced=("binomial", problems.election() | {"force": ["education"]}),
        quine_forced=("poisson", problems.quine_crossed() | {"force": ["Age"]}),
    ),
)
def test_a_single_path_is_forward_step(ask_r, family, problem, criterion):
    problem = problem | {"family": family, "criterion": criterion}
    expected = ask_r("stats", "forward_step", **problem)
    last = bs.build_paths(
        **problem, **AS_IN_R, K=problem["X"].shape[1], delta=0, L=1
    ).all_models.iloc[-1]

    assert set(last["variables"]) == set(expected["terms"])
    for column in ("aic", "score"):
        assert_allclose(last[column], expected[column], rtol=0, atol=aic_tolerance(family))
