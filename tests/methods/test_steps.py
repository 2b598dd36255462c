"""How far a search goes when K is left out."""

import numpy as np
import pytest

import beamstep as bs


def problem(real, terms=30, rows=400):
    random = np.random.default_rng(real)
    X = random.normal(size=(rows, terms))
    return X, X[:, :real].sum(axis=1) + random.normal(size=rows)


def test_clear_terms_past_ten_are_found_in_the_draws_too():
    X, y = problem(18)
    result = bs.multipath_aic(X, y, B=5, random_state=0)
    assert set(result.model(0).variables) == {f"x{column}" for column in range(18)}
    assert (result.stability.pi[list(result.model(0).variables)] > 0.9).all()
    assert result.stability.pi.equals(bs.stability(X, y, B=5, random_state=0).pi)


def test_noise_stops_at_ten_and_a_given_limit_is_exact():
    assert bs.build_paths(*problem(3, terms=200)).sizes.max() == 10
    assert bs.build_paths(*problem(18), K=10).sizes.max() == 10


@pytest.mark.parametrize("K", range(1, 8))
def test_larger_models_are_promised_only_if_there_is_one(K):
    X, y = problem(3, terms=7)
    forest, deeper = bs.build_paths(X, y, K=K), bs.build_paths(X, y, K=K + 1)
    promised = "Larger models may score better" in str(forest)
    assert promised == (deeper.scores.min() < forest.scores.min() - 1e-9)
