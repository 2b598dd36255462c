"""best_subset, exact_models and occams_window, as users call them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import beamstep as bs
from tests.oracles.subsets import all_subsets, least_squares, named, regression, response


def criterion(X, y, subset, cost):
    return len(y) * np.log(least_squares(X, y, subset)[0]) + cost * len(subset)


def test_best_subset_is_the_best_of_all_subsets():
    X, y = regression(0)
    best = bs.best_subset(X, y, n_best=3)
    ranked = sorted(all_subsets(7), key=lambda subset: least_squares(X, y, subset)[0])
    for size in range(8):
        expected = [subset for subset in ranked if len(subset) == size][:3]
        assert best.subsets[size] == [named(subset) for subset in expected]
        slopes = least_squares(X, y, expected[0])[1][1:]
        assert_allclose(best.path("best").coef[size], slopes, atol=1e-9)
    assert best.proven_optimal
    assert "proven optimal" in best.summary()


def test_a_search_that_runs_out_of_time_says_so():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(150, 110)), random.normal(size=150)
    with pytest.warns(bs.BeamstepWarning, match="time_limit"):
        best = bs.best_subset(X, y, max_size=40, time_limit=0.02)
    assert not best.proven_optimal
    assert len(best.subsets[40][0]) == 40


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_an_early_stop_bounds_the_best_score(family, tmp_path):
    random = np.random.default_rng(1)
    X = random.normal(size=(400, 120))
    y = X[:, 0] + random.normal(size=400)
    y = y if family == "gaussian" else y > 0
    with pytest.warns(bs.BeamstepWarning, match="time_limit"):
        found = bs.exact_models(X, y, family=family, time_limit=0.2)
    # No model has less deviance than that of all the terms, or fewer parameters than that of none.
    lowest = bs.fit(X, y, family=family).aic - 2 * X.shape[1]
    assert lowest <= found.score_bound < found.scores.min()
    assert f"below {found.score_bound:.2f}" in found.summary()
    found.save(tmp_path / "found.npz")
    assert bs.load(tmp_path / "found.npz").score_bound == found.score_bound

    finished = bs.best_subset(X[:, :9], y, family=family)
    assert finished.score_bound == finished.all_models["score"].min()
    assert bs.beam_search(X[:, :9], y, family=family).score_bound is None


def test_the_time_limit_covers_the_set_up():
    random = np.random.default_rng(2)
    X = random.normal(size=(3000, 2500))  # whose factor takes far longer than the limit
    with pytest.warns(bs.BeamstepWarning, match="time_limit"):
        found = bs.best_subset(X, X[:, 7] > 0.1, family="poisson", max_size=4, time_limit=0.001)
    assert found.score_bound is None
    assert found.subsets[0] == [()]


def test_exact_models_feed_plausible_models():
    X, y = regression(1)
    scores = {named(subset): criterion(X, y, subset, 2) for subset in all_subsets(7)}
    expected = {names for names, score in scores.items() if score <= min(scores.values()) + 3}
    plausible = bs.plausible_models(bs.exact_models(X, y, Delta=3), None, Delta=3)
    assert set(plausible.models["variables"]) == expected


@pytest.mark.parametrize("strict", [False, True])
def test_occams_window_equals_brute_force(strict, tmp_path):
    X, y = regression(2)
    bic = {subset: criterion(X, y, subset, np.log(len(y))) for subset in all_subsets(7)}
    kept = sorted((s for s in bic if bic[s] < min(bic.values()) + 2 * np.log(50)), key=bic.get)
    if strict:
        kept = [s for at, s in enumerate(kept) if not any(set(b) < set(s) for b in kept[:at])]
    probabilities = np.exp([(bic[kept[0]] - bic[subset]) / 2 for subset in kept])
    probabilities /= probabilities.sum()
    estimates, variances = np.zeros((2, len(kept), 8))
    for row, subset in enumerate(kept):
        squares, estimates[row] = least_squares(X, y, subset)
        design = np.c_[np.ones(len(y)), X[:, subset]]
        variance = np.diag(np.linalg.inv(design.T @ design)) * squares / (len(y) - design.shape[1])
        variances[row, [0, *np.add(subset, 1)]] = variance
    mean = probabilities @ estimates

    window = bs.occams_window(X, y, odds=50, strict=strict)
    assert list(window.models["variables"]) == [named(subset) for subset in kept]
    assert_allclose(window.models["probability"], probabilities)
    assert_allclose([window.intercept, *window.coef], mean, atol=1e-10)
    assert list(window.variables.index) == list(named(range(7)))
    assert_allclose(window.variables["inclusion"], probabilities @ (estimates[:, 1:] != 0))
    spread = np.sqrt(probabilities @ (variances + (estimates - mean) ** 2))
    assert_allclose(window.variables["sd"], spread[1:])
    assert_allclose(window.predict(X), mean[0] + X @ mean[1:])

    window.save(tmp_path / "window")
    loaded = bs.load(tmp_path / "window")
    assert_array_equal(loaded.predict(X), window.predict(X))
    assert repr(loaded) == repr(window)


@pytest.mark.parametrize("family", ["binomial", "multinomial", "cox"])
def test_occams_window_averages_means_in_other_families(family):
    X = pd.DataFrame(regression(3, n=120, p=4)[0], columns=list("abcd"))
    y = response(family, X.to_numpy())
    window = bs.occams_window(X, y, family=family, odds=1000)
    means = [
        bs.fit(X[list(names)], y, family=family).predict(X) for names in window.models.variables
    ]
    expected = np.average(means, axis=0, weights=window.models["probability"])
    assert len(means) > 1
    assert_allclose(window.predict(X), expected, rtol=1e-5)
    assert len(window.variables) == (8 if family == "multinomial" else 4)


@pytest.mark.parametrize(
    ("method", "name", "value"),
    [
        (bs.best_subset, "n_best", 0),
        (bs.best_subset, "max_size", -1),
        (bs.best_subset, "time_limit", 0),
        (bs.exact_models, "Delta", -1),
        (bs.occams_window, "odds", 1),
    ],
)
def test_bad_arguments(method, name, value):
    with pytest.raises(ValueError, match=name):
        method(*regression(0), **{name: value})


def test_thresholds_that_cannot_apply_are_not_passed_over():
    forest = bs.exact_models(*regression(1), Delta=2)
    with pytest.warns(bs.BeamstepWarning, match="only the models within Delta=2"):
        plausible = bs.plausible_models(forest, Delta=6)
    assert "may be missing" in plausible.summary()
    assert "may be missing" not in plausible.refilter(Delta=2).summary()
    with pytest.raises(ValueError, match="Pass pi"):
        bs.plausible_models(forest, tau=0.9)
