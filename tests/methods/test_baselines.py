from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import beamstep as bs
from beamstep import _core
from tests.oracles.subsets import least_squares, plain_beam, regression, stacked

METHODS = [bs.bagged_stepwise, bs.complete_subsets, bs.relaxed_lasso]


@pytest.mark.parametrize("weighted", [False, True])
def test_bagging_averages_stepwise_on_each_draw(weighted):
    X, y = regression(0, p=5)
    weights = np.linspace(0.5, 2, 60) if weighted else np.ones(60)
    draws = _core.DrawOptions(resampling="bootstrap", B=7, fraction=1, seed=3)
    expected = []
    for draw in range(7):
        counts = _core.draw_counts(draws, 60, draw)
        assert counts.sum() == 60
        beams = plain_beam(X, y, 1, 4, weights * counts, forced=(3,))
        expected.append([least_squares(X, y, beam[0], weights * counts)[1] for beam in beams])
    path = bs.bagged_stepwise(
        X, y, B=7, random_state=3, force=["x3"], weights=weights if weighted else None
    )
    assert_allclose(stacked(path), np.mean(expected, axis=0), atol=1e-9)


def test_a_draw_with_a_constant_response_counts_as_its_constant():
    X, y = regression(1, n=20)[0], np.r_[1.0, np.zeros(19)]
    draws = _core.DrawOptions(resampling="bootstrap", B=50, fraction=1, seed=0)
    counts = [_core.draw_counts(draws, 20, draw)[0] for draw in range(50)]
    assert 0 in counts
    path = bs.bagged_stepwise(X, y, random_state=0)
    assert path.intercept[0] == pytest.approx(np.mean(counts) / 20)


@pytest.mark.parametrize("n", [12, 400])
def test_complete_subsets_average_every_subset(n):
    X, y = regression(2, n=n)
    weights, offset = np.linspace(0.5, 2, n), np.sin(np.arange(n))
    path = bs.complete_subsets(X, y, weights=weights, offset=offset, force=["x1"], exclude=["x5"])
    for size, row in enumerate(stacked(path)):
        subsets = combinations((0, 2, 3, 4, 6), size)
        fits = [least_squares(X, y - offset, (1, *subset), weights)[1] for subset in subsets]
        assert_allclose(row, np.mean(fits, axis=0), atol=1e-9)
    assert len(path) == 6


def test_random_subsets_are_uniform_and_fitted_exactly():
    # With orthogonal columns, a mean slope is the full slope times the share of subsets with it.
    random = np.random.default_rng(0)
    X = np.linalg.qr(np.c_[np.ones(40), random.normal(size=(40, 16))])[0][:, 1:]
    y = X.sum(axis=1) + 2
    shares = bs.complete_subsets(X, y, max_subsets=2000, random_state=1).coef
    assert_allclose(shares.sum(axis=1), np.arange(17), atol=1e-10)
    expected = np.tile(np.arange(17)[:, None] / 16, 16)
    assert_allclose(shares[[3, 12]], expected[[3, 12]], atol=1e-12)
    assert 1e-3 < np.abs(shares - expected).max() < 4 * np.sqrt(0.25 / 2000)

    X, y = regression(3)
    for size, row in enumerate(stacked(bs.complete_subsets(X, y, max_subsets=1))):
        subset = np.flatnonzero(row[1:])
        assert len(subset) == size
        assert_allclose(row, least_squares(X, y, subset)[1], atol=1e-9)


def test_complete_subsets_keep_their_accuracy_on_a_polynomial():
    X = np.linspace(0, 1, 50)[:, None] ** np.arange(1, 9)
    assert_allclose(bs.complete_subsets(X, X.sum(axis=1)).coef[-1], 1, rtol=1e-8)


def check_lasso(path, X, y, weights=None, forced=()):
    """The conditions for an optimum, in glmnet's units; then the refits and the blends."""
    shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    centred = X - shares @ X
    scales = np.sqrt(shares @ centred**2)
    factors = np.where(np.isin(range(X.shape[1]), forced), 0, 1.0)
    factors /= factors.mean()
    rows = stacked(path).reshape(-1, 5, 1 + X.shape[1])
    penalties = path.parameters["penalty"].to_numpy()[::5]
    assert list(path.parameters["gamma"][:5]) == [0, 0.25, 0.5, 0.75, 1]
    for penalty, (refit, quarter, _, _, lasso) in zip(penalties, rows, strict=True):
        residuals = (y - lasso[0] - X @ lasso[1:]) * shares
        gradient = residuals @ centred / np.where(scales > 1e-12, scales, 1)
        support, slack = np.flatnonzero(lasso[1:]), 1e-7 * y.std()
        assert abs(residuals.sum()) < slack
        assert np.all(np.abs(gradient) <= penalty * factors + slack)
        bound = (penalty * factors * np.sign(lasso[1:]))[support]
        assert_allclose(gradient[support], bound, atol=slack)
        if len(support) < len(y) - 1:
            exact = least_squares(X, y, support, weights)[1]
            assert_allclose(refit[0] + X @ refit[1:], exact[0] + X @ exact[1:], atol=slack)
        assert_allclose(quarter, 0.25 * lasso + 0.75 * refit, atol=1e-12)
    return penalties


@pytest.mark.parametrize(("n", "p"), [(60, 7), (30, 30), (25, 60)])
@pytest.mark.parametrize("forced", [(), (0, 4)])
def test_relaxed_lasso_is_optimal_at_each_penalty(n, p, forced):
    X, y = regression(n, n, p)
    weights = np.linspace(0.5, 2, n) if forced else None
    path = bs.relaxed_lasso(X, y, weights=weights, force=[f"x{column}" for column in forced])
    penalties = check_lasso(path, X, y, weights, forced)
    assert_allclose(penalties[1:] / penalties[:-1], (1e-2 if n < p else 1e-4) ** (1 / 99))
    assert np.count_nonzero(path.coef[0]) == len(forced) < np.count_nonzero(path.coef[5])


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_relaxed_lasso_takes_penalties_in_any_unit(unit):
    X, y = regression(4)
    path = bs.relaxed_lasso(X, y * unit, penalties=np.array([0.01, 50, 0, 0.2]) * unit)
    assert_allclose(check_lasso(path, X, y * unit) / unit, [50, 0.2, 0.01, 0])


@pytest.mark.parametrize("seed", range(4))
def test_relaxed_lasso_with_dependent_columns(seed):
    X, y = regression(seed, n=40, p=6)
    X = np.column_stack((X, X[:, 0], -2 * X[:, 1], X[:, 2] + X[:, 3], np.full(40, 0.3)))
    assert len(check_lasso(bs.relaxed_lasso(X, y), X, y)) > 20


def test_relaxed_lasso_says_that_it_splits_factors():
    X, y = regression(5, p=3)
    frame = pd.DataFrame(X, columns=list("abc")).assign(g=np.tile(list("uvw"), 20))
    with pytest.warns(bs.BeamstepWarning, match="'g'"):
        bs.relaxed_lasso(frame, y)
    with pytest.raises(ValueError, match="feature_groups"):
        bs.relaxed_lasso(frame, y, feature_groups={"both": ["a", "b"]})


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("n", "p"), [(3, 3), (8, 20), (30, 4)])
def test_rank_deficient_data_gives_finite_coefficients(method, n, p):
    X, y = regression(6, n, p)
    X = np.column_stack((X, X[:, 0], np.ones(n)))
    path = method(X, y)
    assert np.isfinite(stacked(path)).all()
    assert not path.coef[:, -1].any()
    assert not method(np.ones((n, 1)), y).coef.any()


@pytest.mark.parametrize("method", METHODS[:2])
def test_the_seed_alone_fixes_the_answer(method):
    X, y = regression(7, n=300, p=40)
    one, two, other = (
        method(X, y, random_state=seed, n_jobs=jobs) for seed, jobs in ((0, 1), (0, 2), (1, 1))
    )
    assert_array_equal(stacked(one), stacked(two))
    assert not np.allclose(one.coef, other.coef)
    assert_allclose(method(X, y, random_state=0, max_size=5).coef, one.coef[:6], atol=1e-10)


@pytest.mark.parametrize("method", METHODS)
def test_bad_input_names_its_cause(method):
    X, y = regression(8)
    with pytest.raises(ValueError, match="family='gaussian'"):
        method(X, y > 3, family="binomial")
    X[5, 4] = np.nan
    with pytest.raises(ValueError, match="x4"):
        method(X, y)


def test_a_penalty_within_rounding_of_the_largest_selects_nothing():
    X, y = regression(9)
    largest = bs.relaxed_lasso(X, y).parameters["penalty"][0]
    assert not bs.relaxed_lasso(X, y, penalties=[largest * (1 - 1e-15)]).coef.any()
