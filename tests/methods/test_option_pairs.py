"""In every search, each pair of options takes effect or is refused. None is ignored."""

from functools import cache, partial
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import beamstep as bs
from beamstep.methods.pooled import pooled_beam

pytestmark = pytest.mark.filterwarnings("ignore:The lasso chooses columns one by one")

RANDOM = np.random.default_rng(3)
ROWS = 90
X = pd.DataFrame(RANDOM.normal(size=(ROWS, 6)), columns=list("abcdef"))
LEVEL = RANDOM.choice(list("pqr"), ROWS)
LINEAR = 1 + X @ [0.3, 0.15, 0.3, 0.25, 0.2, 0] + 0.2 * X.a * X.b + 0.7 * (LEVEL == "q")
Y = RANDOM.poisson(np.exp(LINEAR)).astype(float)
HOLES = np.arange(ROWS) % 11 == 0
OFFSET = pd.Series(RANDOM.normal(0, 0.2, ROWS) + X.f / 2)

ARGUMENTS = {
    "family": "poisson",
    "weights": pd.Series(RANDOM.uniform(0.5, 2, ROWS)),
    "offset": OFFSET,
    "force": ["f"],
    "exclude": ["c"],
    "feature_groups": {"pair": ["e", "d"]},
    "missing": "drop",
    "criterion": "bic",
}
OPTIONS = (*ARGUMENTS, "factor", "formula")

SEARCHES = {
    "fit": (bs.fit, lambda model: [model.aic, *model.coef]),
    "build_paths": (partial(bs.build_paths, delta=20), lambda forest: forest.all_models.score),
    "stability": (partial(bs.stability, B=20, random_state=0), lambda scores: scores.pi),
    "multipath_aic": (
        partial(bs.multipath_aic, B=20, random_state=0),
        lambda result: [*result.stability.pi, *result.forest.all_models.score],
    ),
    "beam_search": (bs.beam_search, lambda beam: beam.all_models.score),
    "forward_stepwise": (bs.forward_stepwise, lambda beam: beam.all_models.score),
    "best_subset": (bs.best_subset, lambda beam: beam.all_models.score),
    "exact_models": (partial(bs.exact_models, Delta=20), lambda forest: forest.all_models.score),
    "occams_window": (partial(bs.occams_window, odds=1e6), lambda window: window.models.bic),
    "bagged_stepwise": (partial(bs.bagged_stepwise, B=3, random_state=0), lambda path: path.coef),
    "complete_subsets": (partial(bs.complete_subsets, random_state=0), lambda path: path.coef),
    "relaxed_lasso": (bs.relaxed_lasso, lambda path: path.coef),
    "pooled_beam": (pooled_beam, lambda pooled: pooled.coef),
    "cross_validate": (
        partial(bs.cross_validate, bs.beam_search, folds=3, random_state=0),
        lambda chosen: chosen.errors.error,
    ),
}
GAUSSIAN_ONLY = ("bagged_stepwise", "complete_subsets", "relaxed_lasso")
REFUSED = {
    *((search, "family") for search in GAUSSIAN_ONLY),
    *((search, "criterion") for search in (*GAUSSIAN_ONLY, "fit", "occams_window", "pooled_beam")),
    ("relaxed_lasso", "feature_groups"),
}
# Right to change no number: `fit` holds every term, and a criterion can't reorder subsets of one
# size and rank.
NO_EFFECT = {("fit", "force"), ("fit", "feature_groups"), ("cross_validate", "criterion")}


@cache
def outcome(search, options, by_hand=None):
    """The numbers that a search gives. One option may be applied to the data by hand instead."""
    arguments = {name: ARGUMENTS[name] for name in options if name in ARGUMENTS}
    data = X.assign(level=LEVEL) if "factor" in options else X
    data = data.assign(y=Y - OFFSET if by_hand == "offset" else Y)
    if "missing" in options:
        data = data.assign(a=data.a.mask(HOLES))
    if by_hand == "missing":
        data = data[~HOLES]
    if by_hand == "exclude":
        data = data.drop(columns="c")
    function, numbers = SEARCHES[search]
    if "formula" in options:
        result = function("y ~ . + I(a * b)", data=data, **arguments)
    else:
        data = data.assign(product=data.a * data.b) if by_hand == "formula" else data
        result = function(data.drop(columns="y"), data.y, **arguments)
    values = np.ravel(numbers(result))
    return np.sort(values[values != 0])


def same(first, second):
    return first.shape == second.shape and np.allclose(first, second, rtol=1e-7, atol=1e-10)


@pytest.mark.parametrize("search", SEARCHES)
def test_both_options_of_each_pair_take_effect(search):
    for pair in combinations(OPTIONS, 2):
        refused = [option for option in pair if (search, option) in REFUSED]
        if refused:
            with pytest.raises((ValueError, TypeError), match="|".join(refused)):
                outcome(search, pair)
            continue
        for option, other in (pair, pair[::-1]):
            if (search, option) not in NO_EFFECT:
                assert not same(outcome(search, pair), outcome(search, (other,))), (option, other)


@pytest.mark.parametrize("search", SEARCHES)
def test_an_option_equals_changing_the_data_by_hand_beside_any_other(search):
    for pair in combinations(OPTIONS, 2):
        if any((search, option) in REFUSED for option in pair):
            continue
        for option, other in (pair, pair[::-1]):
            subtractable = option == "offset" and other != "family"
            if subtractable or option in ("missing", "exclude", "formula"):
                assert same(outcome(search, pair), outcome(search, (other,), option)), pair


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize(
    "arguments", [{"ebic_gamma": 0.5}, {"separation": "exclude"}, {"data": X}, {"weight": Y}]
)
def test_an_option_that_could_do_nothing_is_refused(search, arguments):
    with pytest.raises((ValueError, TypeError), match=next(iter(arguments))):
        SEARCHES[search][0](X, Y, **arguments)
