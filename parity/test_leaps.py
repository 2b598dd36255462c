"""Forward selection and exhaustive search against leaps, at every size."""

import math

import pytest

import beamstep as bs
from parity import problems
from parity.comparisons import by_set, cases
from parity.problems import simulated, weighted

SMALL = {
    "independent": (simulated(80, 10),),
    "correlated": (simulated(60, 12, 0.9, seed=1),),
    "weighted": (weighted(simulated(70, 11, 0.6, seed=2)),),
    "forced": (weighted(simulated(70, 12, 0.6, seed=3)) | {"force": ["x4", "x10"]},),
    "diabetes": (problems.diabetes(),),
    "diabetes_forced": (problems.diabetes() | {"force": ["age", "sex"]},),
}
LARGER = {"crime": (problems.crime(),), "chain": (simulated(200, 26, 0.8, seed=4),)}


def free_terms(problem):
    return problem["X"].shape[1] - len(problem.get("force", ()))


def assert_same_subsets(beam, expected, max_size, n_best=1):
    sizes = range(1, max_size + 1)
    ours = by_set(
        [subset for size in sizes for subset in beam.subsets[size][:n_best]],
        [rss for size in sizes for rss in beam.deviance[size][:n_best]],
    )
    theirs = by_set(expected["terms"], expected["rss"])
    assert list(ours) == list(theirs)
    assert ours == pytest.approx(theirs, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    "problem",
    cases(
        **SMALL,
        **LARGER,
        diabetes_second_order=(problems.diabetes(second_order=True),),
        more_columns_than_rows=(simulated(40, 100, 0.35, seed=5),),
    ),
)
def test_forward_selection(ask_r, problem):
    max_size = min(free_terms(problem), len(problem["X"]) // 2)
    expected = ask_r("leaps", "leaps_subsets", **problem, method="forward", max_size=max_size)

    assert_same_subsets(bs.forward_stepwise(**problem, max_size=max_size), expected, max_size)
    assert_same_subsets(bs.beam_search(**problem, width=1, max_size=max_size), expected, max_size)


def exhaustive(ask_r, problem, n_best):
    search = {"method": "exhaustive", "max_size": free_terms(problem), "n_best": n_best}
    return ask_r("leaps", "leaps_subsets", **problem, **search)


@pytest.mark.parametrize("n_best", [1, 5])
@pytest.mark.parametrize("problem", cases(**SMALL, **LARGER))
def test_best_subset(ask_r, problem, n_best):
    expected = exhaustive(ask_r, problem, n_best)
    size = free_terms(problem)

    found = bs.best_subset(**problem, max_size=size, n_best=n_best)
    assert_same_subsets(found, expected, size, n_best)


@pytest.mark.parametrize("problem", cases(**SMALL))
def test_a_beam_that_holds_every_subset_is_exhaustive(ask_r, problem):
    expected = exhaustive(ask_r, problem, n_best=5)
    size = free_terms(problem)

    beam = bs.beam_search(**problem, width=math.comb(size, size // 2), max_size=size)
    assert_same_subsets(beam, expected, size, n_best=5)
