"""The fast search equals refitting every candidate, over families and options."""

from dataclasses import replace

import numpy as np
import pytest

import beamstep as bs
from tests.hard_problems import hard_problem
from tests.oracles import precise
from tests.oracles import search as oracle
from tests.problems import FAMILIES, Problem, random_problem, simple_problem
from tests.soundness import check_beam, check_multipath, check_problem, scores_by_set

pytestmark = pytest.mark.filterwarnings("ignore::beamstep.BeamstepWarning")


def compare_with_oracle(problem, draws):
    of_draws = [oracle.Search(problem, draw) for draw in draws]
    assert check_multipath(oracle.Search(problem), of_draws) == "agreed"


def bootstrap(problem, seed, draws=2):
    rows = len(problem.X)
    return np.random.default_rng(seed).integers(rows, size=(draws, int(0.8 * rows)))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("family", FAMILIES)
def test_random_problems(family, seed):
    problem = random_problem(seed, family)
    compare_with_oracle(problem, bootstrap(problem, seed))


SEPARATING = (77, 347, 2302, 4708, 5440)
ALIASED_IN_COX = (5291, 7655)
SEVERAL_MAXIMA = (4371, 6621, 7095, 8655, 9417)
BEYOND_DOUBLES = (1048, 2530)
EVERY_DRAW_FAILS = (13, 347)


@pytest.mark.parametrize(
    "seed", [*range(60), *SEPARATING, *ALIASED_IN_COX, *SEVERAL_MAXIMA, *BEYOND_DOUBLES]
)
def test_hard_problems(seed):
    multipath = "refused" if seed in EVERY_DRAW_FAILS else "agreed"
    assert check_problem(seed) == {"multi-path": multipath, "beam": "agreed", "exact": "agreed"}


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("family", FAMILIES[6:])
def test_hard_problems_of_amounts_and_grades(family, seed):
    multipath = "refused" if (family, seed) == ("gamma", 3) else "agreed"  # every draw fails
    outcomes = check_problem(seed, family)
    assert outcomes == {"multi-path": multipath, "beam": "agreed", "exact": "agreed"}


def test_a_fit_far_out_along_a_rare_level_converges_in_any_order_of_the_columns():
    problem, _ = hard_problem(1048)
    X, y, weights = problem.X, problem.y, problem.weights
    expected = precise.multinomial_log_likelihood(X, y, weights)
    random = np.random.default_rng(0)
    for _ in range(40):
        shuffled = X[:, random.permutation(X.shape[1])]
        model = bs.fit(shuffled, y, weights=weights, family="multinomial")
        # Coefficients near 1e6 magnify the rounding of the columns, to about 1e-6 of a unit.
        assert model.log_likelihood == pytest.approx(expected, rel=0, abs=1e-5)


def test_cox_weights_that_sum_to_one():
    problem = plain("cox", *simple_problem("cox", rows=60, columns=4))
    check_beam(oracle.Search(replace(problem, weights=np.full(60, 1 / 60))), width=2, max_size=3)


def plain(family, X, y, **search):
    return Problem(family, X, y, {f"x{at}": [at] for at in range(X.shape[1])}, search=search)


def test_more_columns_than_rows():
    problem = plain("gaussian", *simple_problem("gaussian", rows=25, columns=40), K=4, L=5)
    compare_with_oracle(problem, bootstrap(problem, 0))


@pytest.mark.parametrize("separation", ["keep", "exclude"])
@pytest.mark.parametrize("seed", range(3))
def test_data_and_draws_that_separate(seed, separation):
    X, _ = simple_problem("binomial", rows=40, columns=5, seed=seed)
    y = (X[:, 0] + X[:, 1] + 0.3 * X[:, 2] > 0).astype(float)
    problem = plain("binomial", X, y, separation=separation)

    found = scores_by_set(bs.build_paths(X, y, **problem.options()))
    assert found == pytest.approx(oracle.forest(problem), rel=0, abs=1e-6)
    draws = bootstrap(problem, seed)
    pi = bs.stability(X, y, **problem.options(), resamples=draws).pi
    expected, _ = oracle.stability(problem, [oracle.Search(problem, draw) for draw in draws])
    assert dict(pi) == pytest.approx(expected, rel=0, abs=1e-9)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_screening_loses_nothing_on_skewed_columns(family):
    X, y = simple_problem(family, rows=200, columns=12, seed=1)
    problem = plain(family, np.exp(1.5 * X), y, L=8)
    compare_with_oracle(problem, bootstrap(problem, 0, draws=1))


@pytest.mark.parametrize("family", FAMILIES)
def test_shifting_scaling_and_reordering_columns_changes_nothing(family):
    random = np.random.default_rng(0)
    problem = plain(family, *simple_problem(family, columns=8), L=5)
    order = random.permutation(8)
    scales = random.choice([-1, 1], 8) * 10 ** random.uniform(-6, 6, 8)
    moved = replace(problem, X=((problem.X + random.normal(0, 1e3, 8)) * scales)[:, order])
    original_name = {f"x{new}": f"x{old}" for new, old in enumerate(order)}
    first, second = (
        bs.multipath_aic(each.X, each.y, **each.options(), B=5, random_state=1)
        for each in (problem, moved)
    )

    renamed = {
        frozenset(map(original_name.get, terms)): score
        for terms, score in scores_by_set(second.forest).items()
    }
    assert renamed == pytest.approx(scores_by_set(first.forest), rel=0, abs=1e-7)
    assert dict(second.stability.pi.rename(original_name)) == dict(first.stability.pi)
