"""python -m tests.soundness: compare every search with the slow oracle, on seeded hard problems."""

import argparse
import re
import sys
import time
import warnings
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import beamstep as bs
from tests.hard_problems import hard_problem
from tests.oracles import search as oracle
from tests.problems import FAMILIES

DELTA, TAU = 2, 0.47
OUTCOMES = ("agreed", "refused", "tied", "disagreed")
# The ways of saying that no starting model can be fitted.
NO_START = re.compile(
    "starting model has no valid fit|only one class|no events|y is constant"
    "|every (count in|value of) y is zero|fewer than two distinct rows"
)


def are_close(found, expected):
    return abs(found - expected) <= 1e-6 + 1e-10 * abs(expected)


def scores_by_set(forest):
    return {frozenset(forest.term_names(at)): score for at, score in enumerate(forest.scores)}


def assert_same_scores(found, expected):
    differences = [
        f"{sorted(terms)} has {found.get(terms)}, not {expected.get(terms)}"
        for terms in sorted({*found, *expected}, key=len)
        if not are_close(found.get(terms, np.nan), expected.get(terms, np.nan))
    ]
    assert not differences, "; ".join(differences[:3])


def scoring(problem):
    names = ("criterion", "ebic_gamma", "separation")
    return {name: value for name, value in problem.search.items() if name in names}


def check_multipath(search, of_draws):
    """The forest, stability, the plausible models, and a refit of the best model."""
    problem, draws = search.problem, [each.draw for each in of_draws]
    arguments = problem.arguments() | problem.search
    expected = oracle.with_forced(problem, search.frontiers())
    pi, successful = oracle.stability(problem, of_draws)
    if not successful:
        assert_same_scores(scores_by_set(bs.build_paths(**arguments)), expected)
        return check_refusal(partial(bs.stability, **arguments, resamples=draws))
    result = bs.multipath_aic(**arguments, resamples=draws, Delta=DELTA, tau=TAU)

    assert_same_scores(scores_by_set(result.forest), expected)
    assert result.stability.n_successful == successful, "the failed draws differ"
    found = result.stability.pi.to_dict()
    assert all(abs(found[name] - pi[name]) < 1e-9 for name in found), f"pi is {found}, not {pi}"
    plausible = set(map(frozenset, result.plausible_models.models["variables"]))
    assert plausible == oracle.plausible(problem, expected, pi, DELTA, TAU), "plausible sets differ"
    best = result.forest.scores.argmin()
    refit, aic = result.forest.model(best).aic, result.forest.arrays["aic"][best]
    assert are_close(refit, aic), f"the refit of {result.forest.term_names(best)}: {refit}, {aic}"
    return "agreed"


def check_beam(search, width, max_size):
    problem = search.problem
    expected = oracle.with_forced(problem, search.beam(width, max_size))
    beam = bs.beam_search(**problem.arguments(), **scoring(problem), width=width, max_size=max_size)
    assert_same_scores(scores_by_set(beam.forest), expected)
    assert np.isfinite(beam.path().coef).all(), "a coefficient is not finite"
    return "agreed"


def check_exact(search, n_best, max_size):
    """best_subset and exact_models. Of subsets with equal scores, any may be among the n_best."""
    problem = search.problem
    subsets = oracle.with_forced(problem, [search.all_subsets(max_size)])
    arguments = problem.arguments() | scoring(problem) | {"max_size": max_size}
    found = scores_by_set(bs.best_subset(**arguments, n_best=n_best).forest)
    assert_same_scores(found, {terms: subsets[terms] for terms in found if terms in subsets})
    for size in set(map(len, subsets)):
        listed, all_of_size = (
            sorted(score for terms, score in scores.items() if len(terms) == size)
            for scores in (found, subsets)
        )
        best = all_of_size[:n_best]
        assert len(listed) == len(best) and all(map(are_close, listed, best)), f"{listed}, {best}"
    cutoff = min(subsets.values()) + DELTA
    near = {terms: score for terms, score in subsets.items() if oracle.compare(score, cutoff) <= 0}
    assert_same_scores(scores_by_set(bs.exact_models(**arguments, Delta=DELTA)), near)
    return "agreed"


def check_refusal(call):
    try:
        call()
    except ValueError as error:
        assert NO_START.search(str(error)), f"refused for another cause: {error}"
        return "refused"
    raise AssertionError("no starting model can be fitted, but beamstep gave a result")


def check_problem(seed, family=None):
    """{search: one of OUTCOMES, with the details of a disagreement}."""
    problem, traits = hard_problem(seed, family)
    search, random = oracle.Search(problem), np.random.default_rng([seed, 2])
    rows, is_wide = len(problem.X), "wide" in traits
    draws = random.integers(rows, size=(1 + (seed % 5 == 0), int(0.8 * rows)))
    width, n_best, size = (int(value) for value in random.integers(1, [4, 4, 7]))
    of_draws = [oracle.Search(problem, draw) for draw in draws]
    checks = {
        "multi-path": partial(check_multipath, search, of_draws),
        "beam": partial(check_beam, search, width, min(size, 3) if is_wide else size),
        "exact": partial(check_exact, search, n_best, 1 if is_wide else size),
    }
    if not search.can_start():
        functions = (bs.build_paths, bs.beam_search, bs.best_subset)
        checks = {
            name: partial(check_refusal, partial(call, **problem.arguments(), **scoring(problem)))
            for name, call in zip(checks, functions, strict=True)
        }
    outcomes = {}
    for name, check in checks.items():
        search.has_open_tie = False
        try:
            outcomes[name] = check()
        except oracle.TieError:
            outcomes[name] = "tied"
        except (AssertionError, ValueError) as error:
            outcomes[name] = f"disagreed: {problem.family} with {sorted(traits)}: {error}"
            searches = [search, *of_draws] if name == "multi-path" else [search]
            if any(each.has_open_tie for each in searches):
                outcomes[name] = "tied"
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", type=int, nargs="?", default=10_000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=FAMILIES)
    arguments = parser.parse_args()
    families = arguments.families
    counts = {outcome: Counter() for outcome in OUTCOMES}
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.problems):
            family = families[seed % len(families)]
            for name, outcome in check_problem(seed, family).items():
                counts[outcome.partition(":")[0]][family] += 1
                if outcome not in OUTCOMES:
                    print(f"seed {seed}, {name} {outcome}", flush=True)
    table = pd.DataFrame(counts, index=families).fillna(0).astype(int)
    table.loc["all"] = table.sum()
    print(table)
    print(f"{arguments.problems} problems, three comparisons each: {time.process_time():.0f} CPU s")
    return int(table.loc["all", "disagreed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
