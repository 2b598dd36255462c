"""Kinds of draw, Monte Carlo errors, substitutes and the bound on false selections."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import beamstep as bs
from beamstep import _core
from beamstep.inputs import prepare
from beamstep.inputs.draws import Resampling
from beamstep.results.selection import false_selection_bounds
from tests.problems import simple_problem

X, y = simple_problem("gaussian", rows=120, columns=8)
ROWS = np.arange(120)


def counts_of(clusters=None, **options):
    """Draws x rows: how often each row is drawn."""
    draws = Resampling(B=6, random_state=5, **options).draws(prepare(X, y, clusters=clusters))
    return np.array([_core.draw_counts(draws.core(), len(y), at) for at in range(draws.count)])


@pytest.mark.parametrize("resampling", ["bootstrap", "subsample", "complementary_pairs"])
@pytest.mark.parametrize(
    "structure",
    [{}, {"strata": ROWS < 10}, {"clusters": ROWS % 20}, {"block_length": 4}],
    ids=["rows", "strata", "clusters", "blocks"],
)
def test_draws_have_their_structure_and_are_what_is_searched(resampling, structure):
    counts = counts_of(resampling=resampling, **structure)
    fraction = 0.8 if resampling == "bootstrap" else 0.5

    assert (counts.sum(axis=1) == fraction * 120).all()
    assert (counts.max() > 1) == (resampling == "bootstrap")
    if resampling == "complementary_pairs":
        assert (counts[::2] + counts[1::2] == 1).all()
    if "strata" in structure:
        assert (counts[:, :10].sum(axis=1) == fraction * 10).all()
    if "clusters" in structure:
        assert (counts == counts[:, ROWS % 20]).all()
    if "block_length" in structure:
        assert (counts.reshape(len(counts), -1, 4).sum(axis=1) == fraction * 30).all()
    drawn = bs.stability(
        X, y, B=6, random_state=5, resampling=resampling, dispersion=1, **structure
    )
    given = bs.stability(X, y, resamples=[np.repeat(ROWS, each) for each in counts])
    assert_allclose(drawn.scores, given.scores, atol=1e-12)


def test_the_recorded_seed_repeats_the_run():
    first = bs.stability(X, y, B=10)
    assert bs.stability(X, y, B=10, random_state=first.seed).pi.equals(first.pi)


def test_labels_are_matched_by_index_and_their_names_do_not_matter():
    frame, options = pd.DataFrame(X), {"B": 10, "random_state": 0}
    named = pd.Series([f"site {19 - row % 20}" for row in ROWS]).iloc[::-1]
    expected = bs.stability(frame, y, clusters=ROWS % 20, **options).pi
    assert bs.stability(frame, y, clusters=named, **options).pi.equals(expected)


def test_resamples_number_the_rows_as_given():
    draws = np.random.default_rng(0).integers(120, size=(5, 100))
    gappy = np.where(ROWS < 7, np.nan, y)
    expected = bs.stability(X[7:], y[7:], resamples=[rows[rows >= 7] - 7 for rows in draws]).pi
    assert bs.stability(X, gappy, missing="drop", resamples=draws).pi.equals(expected)


def test_failed_draws_leave_the_denominator_and_strata_prevent_them():
    rare = ROWS < 6
    draws = [ROWS, ROWS[6:], ROWS[3:]]
    with pytest.warns(bs.BeamstepWarning, match="1 of 3 draws failed.*bias"):
        scores = bs.stability(X, rare, family="binomial", K=1, resamples=draws)

    assert (scores.n_successful, scores.n_requested) == (2, 3)
    assert list(scores.failures["draw"]) == [1]
    assert scores.pi.equals(bs.stability(X, rare, family="binomial", K=1, resamples=draws[::2]).pi)
    with pytest.raises(ValueError, match="All 2 draws failed"):
        bs.stability(X, rare, family="binomial", resamples=[ROWS[6:]] * 2)
    options = {"K": 0, "resample_fraction": 0.1, "strata": rare}
    assert bs.stability(X, rare, family="binomial", **options).failures.empty


@pytest.mark.parametrize(("resampling", "unit"), [("bootstrap", 1), ("complementary_pairs", 2)])
def test_monte_carlo_errors_come_from_independent_units(resampling, unit):
    draws = [np.repeat(ROWS, each) for each in counts_of(resampling=resampling)]
    shares = np.array([bs.stability(X, y, resamples=[rows]).scores for rows in draws])
    expected = shares.reshape(6, unit, -1).mean(axis=1).std(axis=0, ddof=1) / 6**0.5
    scores = bs.stability(X, y, B=6, random_state=5, resampling=resampling)
    assert_allclose(scores.standard_error.sort_index(), expected, atol=1e-12)


def test_twins_stand_in_for_each_other():
    twin = X[:, 0] + 0.01 * np.random.default_rng(1).standard_normal(120)
    scores = bs.stability(np.column_stack([X, twin]), y, random_state=0, resampling="subsample")
    pairs = scores.substitutes.set_index(["first", "second"])

    assert pairs.index[0] == ("x0", "x8")
    assert pairs["either"].iloc[0] == pytest.approx(1)
    assert "stand in for each other" in scores.summary()
    for first, second in combinations(range(9), 2):
        if (f"x{first}", f"x{second}") in pairs.index:
            alone = [
                np.mean([(first in model) != (second in model) for model in frontier])
                for frontier in scores.deepest
            ]
            assert pairs["exactly_one"][f"x{first}", f"x{second}"] == pytest.approx(np.mean(alone))


def test_a_draws_selected_set_is_its_best_deepest_model():
    scores = bs.stability(X, y, B=6, random_state=5, resampling="complementary_pairs")
    halves = counts_of(resampling="complementary_pairs") == 1
    expected = [bs.build_paths(X[at], y[at]).frontiers[-1]["variables"].iloc[0] for at in halves]

    assert list(scores.selected_sets) == expected
    for name, frequency in scores.selection_frequency.items():
        assert frequency == np.mean([name in terms for terms in expected])


def test_the_bounds_are_the_published_formulas():
    # q = 10 of p = 200 terms, so q^2 / p = 1/2; 50 pairs.
    bounds = false_selection_bounds(pd.Series(np.full(200, 0.05)), 50)

    assert_allclose(bounds["bound"][[0.6, 0.9]], [0.5 / 0.2, 0.5 / 0.8])
    assert_allclose(bounds["unimodal_bound"][[0.6, 0.9]], [0.5 / 0.38, 0.5 * 0.44 / 1.02])
    assert bounds["unimodal_bound"][0.51] == bounds["bound"][0.51]


def test_selection_takes_the_lowest_threshold_within_the_bound():
    wide, response = simple_problem("gaussian", rows=200, columns=60)
    scores = bs.stability(
        wide, response, K=4, B=50, resampling="complementary_pairs", random_state=0
    )
    chosen, bounds = scores.select(0.5), scores.false_selection_bounds()["bound"]

    assert {"x0", "x1"} <= set(chosen.variables) <= {"x0", "x1", "x2"}
    assert chosen.bound == bounds[chosen.threshold] <= 0.5
    assert (bounds[bounds.index < chosen.threshold] > 0.5).all()
    assert scores.select(0.5, assumption="unimodal").threshold < chosen.threshold
    with pytest.raises(ValueError, match="Lower K"):
        scores.select(0.01)
    with pytest.raises(ValueError, match="complementary_pairs"):
        bs.stability(X, y, B=2).select()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resamples": [ROWS], "strata": ROWS % 2}, "leave out strata"),
        ({"resamples": [ROWS], "B": 5}, "B is 5"),
        ({"block_length": 5, "clusters": ROWS % 9}, "block_length"),
        ({"resampling": "complementary_pairs", "resample_fraction": 0.6}, "resample_fraction"),
        ({"strata": ROWS < 60, "clusters": ROWS % 9}, "strat"),
    ],
)
def test_options_that_conflict_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        bs.stability(X, y, **options)
