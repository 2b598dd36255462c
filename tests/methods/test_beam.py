import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import beamstep as bs
from tests.oracles.subsets import (
    least_squares,
    named,
    plain_beam,
    regression,
    response,
    stacked,
)
from tests.problems import FAMILIES


@pytest.mark.parametrize("seed", range(6))
def test_beam_and_its_combinations_equal_refitting_every_child(seed):
    X, y = regression(seed)
    width, forced = (1, 3, 10)[seed % 3], (4,) if seed > 3 else ()
    weights = np.random.default_rng(seed).uniform(0.3, 3, len(y)) if seed % 2 else None
    beam = bs.beam_search(X, y, width=width, weights=weights, force=named(forced))
    paths = {combine: stacked(beam.path(combine)) for combine in ("best", "average", "bic")}
    expected = plain_beam(X, y, width, 7 - len(forced), weights, forced)
    assert len(beam.subsets) == len(expected)
    for size, subsets in enumerate(expected):
        fits = [least_squares(X, y, subset, weights) for subset in subsets]
        squares, members = map(np.array, zip(*fits, strict=True))
        assert beam.subsets[size] == [named(subset) for subset in subsets]
        assert_allclose(beam.deviance[size], squares, rtol=1e-10)
        odds = (squares / squares[0]) ** (-len(y) / 2)
        assert_allclose(paths["best"][size], members[0], atol=1e-9)
        assert_allclose(paths["average"][size], members.mean(axis=0), atol=1e-9)
        assert_allclose(paths["bic"][size], odds @ members / odds.sum(), atol=1e-9)
        assert_allclose(beam.model(size, len(subsets) - 1).coef, members[-1, 1:], atol=1e-9)


def test_forward_stepwise_is_width_one():
    X, y = regression(0)
    stepwise = bs.forward_stepwise(X, y, max_size=4)
    assert stepwise.subsets == bs.beam_search(X, y, width=1, max_size=4).subsets
    assert list(stepwise.path("best").parameters["size"]) == [0, 1, 2, 3, 4]
    assert not stepwise.proven_optimal


@pytest.mark.parametrize("family", FAMILIES)
def test_predictions_average_the_means_of_the_members(family, tmp_path):
    X = pd.DataFrame(regression(1, n=150, p=5)[0], columns=list("abcde"))
    y = response(family, X.to_numpy())
    beam = bs.beam_search(X, y, family=family, width=3, max_size=3)
    members = [bs.fit(X[list(names)], y, family=family) for names in beam.subsets[2]]
    assert_allclose(beam.deviance[2], [member.deviance for member in members], rtol=1e-7)
    means = np.array([member.predict(X) for member in members])
    odds = np.exp((members[0].bic - np.array([member.bic for member in members])) / 2)
    for combine, weights in (("best", [1, 0, 0]), ("average", [1, 1, 1]), ("bic", odds)):
        predicted = beam.path(combine).model(2).predict(X)
        assert_allclose(predicted, np.average(means, axis=0, weights=weights), rtol=1e-4, atol=1e-6)

    chosen = beam.path("average").select(X, y)
    for result in (beam, beam.path("best"), chosen):
        result.save(tmp_path / "result")
        for copy in (bs.load(tmp_path / "result"), pickle.loads(pickle.dumps(result))):
            assert repr(copy) == repr(result)
            assert family in copy._repr_html_()
    assert_array_equal(copy.predict(X), chosen.predict(X))


def test_sizes_beyond_the_rank_repeat_the_last_model():
    X, y = regression(2, p=4)
    X = np.column_stack((X, X[:, 0] - X[:, 1], np.full(len(y), 0.1)))
    beam = bs.beam_search(X, y, max_size=10**9)
    assert len(beam.subsets) == 7
    assert beam.subsets[6] == beam.subsets[4]
    for subset in (subset for subsets in beam.subsets for subset in subsets):
        columns = X[:, [int(name[1:]) for name in subset]]
        assert np.linalg.matrix_rank(np.c_[np.ones(len(y)), columns]) == 1 + len(subset)
    path = beam.path("average")
    assert np.isfinite(path.coef).all()
    assert_array_equal(path.coef[6], path.coef[4])
    assert path.select(X, y).parameters == {"size": 4}
    assert "later sizes repeat" in beam.summary()


def test_a_factor_enters_whole_and_an_interaction_after_its_parts():
    X, y = regression(3, p=3)
    frame = pd.DataFrame(X, columns=list("abc")).assign(g=np.tile(list("uvw"), 20))
    frame["y"] = y + frame["a"] * frame["b"] + 3 * (frame["g"] == "v")
    beam = bs.beam_search("y ~ a * b + c + g", data=frame, criterion="bic")
    assert all({"a", "b"} <= set(s) for size in beam.subsets for s in size if "a:b" in s)
    chosen = beam.path("best").select(frame)
    assert {"g", "a:b"} <= set(chosen.variables)
    assert np.count_nonzero(chosen.coef.filter(like="g")) == 2


def test_a_wide_beam_holds_only_the_columns_in_use():
    random = np.random.default_rng(0)
    X = random.normal(size=(40, 5000))
    y = X[:, 7] + random.normal(size=40)
    bs.beam_search(X[:, :3], y).path().select(X[:, :3], y)  # pays for the imports
    tracemalloc.start()
    beam = bs.beam_search(X, y, width=200, max_size=10)
    beam.path("average").select(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 2000 * 5000 / 10


def test_results_are_immutable_and_do_not_alias_the_input():
    X, y = regression(4)
    beam = bs.beam_search(X, y)
    path = beam.path("average")
    before = stacked(path)
    X[:], y[:] = 0, 0
    assert_array_equal(stacked(beam.path("average")), before)
    for array in (path.coef, path.intercept, beam.deviance[1]):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1


def test_an_exact_fit_warns():
    X, _ = regression(5)
    with pytest.warns(bs.BeamstepWarning, match="'x1', 'x2' fits y exactly"):
        beam = bs.beam_search(X, X[:, 1] - X[:, 2])
    assert np.isfinite(beam.path("bic").coef).all()


def test_bad_input_names_its_cause():
    X, y = regression(6)
    with pytest.raises(ValueError, match="width must be at least 1"):
        bs.beam_search(X, y, width=0)
    with pytest.raises(ValueError, match="max_size must be at least 0"):
        bs.forward_stepwise(X, y, max_size=-1)
    with pytest.raises(TypeError, match="width of 1"):
        bs.forward_stepwise(X, y, width=2)
    with pytest.raises(ValueError, match="combine must be one of"):
        bs.beam_search(X, y).path("median")
    X[3, 2] = np.nan
    with pytest.raises(ValueError, match="x2"):
        bs.beam_search(X, y)
