"""The pooled beam against its definition, computed by direct solves."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import softmax

import beamstep as bs

PENALTIES = [4.0**-power for power in range(-1, 6)] + [1e-5, 1e-8]
PRIORS = {0: 1, 1: 0.5, 2: 0.5}  # of the beams, ridge on all terms, and the relaxed beams


def problem(n, p, seed=0, noise=1.0):
    random = np.random.default_rng(seed)
    Z = random.normal(size=(n, p)) + 0.6 * random.normal(size=(n, 1))
    y = 5 + Z[:, 0] - 0.7 * Z[:, 2] + noise * random.normal(size=n)
    return Z * random.uniform(0.1, 30, p) + random.normal(0, 10, p), y


def ridge_fit(X, y, weights, forced, columns, penalty):
    """-2 log marginal likelihood, up to a constant, and the intercept with all coefficients."""
    centred = X - np.average(X, axis=0, weights=weights)
    ridges = penalty * (weights @ centred**2)[columns]
    held, free = [*forced, *columns], 1 + len(forced)
    Z = np.column_stack((np.ones(len(y)), centred[:, held])) * np.sqrt(weights)[:, None]
    Z = np.vstack((Z, np.diag(np.sqrt(np.append(np.zeros(free), ridges)))))
    target = np.append(y * np.sqrt(weights), np.zeros(Z.shape[1]))
    solution = np.linalg.lstsq(Z, target, rcond=None)[0]
    score = (len(y) - free) * np.log(np.sum((target - Z @ solution) ** 2))
    score += np.linalg.slogdet(Z.T @ Z)[1] - np.log(ridges).sum()
    slopes = np.zeros(X.shape[1])
    slopes[held] = solution[1:]
    return score, np.append(np.average(y - X @ slopes, weights=weights), slopes)


def relax(X, y, weights, start, fit, penalty):
    """Scale the departure from the starting model by 0.85 of what least squares would."""
    Z = np.column_stack((np.ones(len(y)), X))
    departure = Z @ (fit - start)
    best = (weights * departure) @ (y - Z @ start) / max(weights @ departure**2, 1e-300)
    return start + max(1, 0.85 * min(best, 1 + penalty)) * (fit - start)


def plain_beams(X, y, weights, forced, terms, width, max_size, parts=None):
    """Each candidate's intercept and coefficients, and each column's inclusion weight."""
    means, shares, relaxed = [], [], []
    start = ridge_fit(X, y, weights, forced, [], 1)[1]
    for penalty in PENALTIES:
        beam = [frozenset()]
        for _ in range(max_size + 1):
            fits = {
                subset: ridge_fit(X, y, weights, forced, [*sum(subset, ())], penalty)
                for subset in beam
            }
            beam = sorted(fits, key=lambda subset: fits[subset][0])[:width]
            scores, values = zip(*(fits[subset] for subset in beam), strict=True)
            posterior = softmax(-np.array(scores))
            means.append(posterior @ values)
            shares.append(posterior @ (np.array(values)[:, 1:] != 0))
            if penalty >= 1:
                members = [relax(X, y, weights, start, each, penalty) for each in values]
                relaxed.append((posterior @ members, shares[-1]))
            beam = {
                subset | {term}
                for subset in beam
                for term in terms
                if term not in subset and (parts or {}).get(term, set()) <= subset
            }
    more_means, more_shares = zip(*relaxed, strict=True)
    return np.array([*means, *more_means]), np.array([*shares, *more_shares])


def coefficients(beam):
    return np.column_stack((beam.intercept, beam.coef))


@pytest.mark.parametrize(("n", "p", "width"), [(40, 6, 1), (40, 5, 100), (12, 20, 3)])
def test_candidates_equal_a_beam_that_refits_every_subset(n, p, width):
    X, y = problem(n, p, seed=width)
    beam = bs.pooled_beam(X, y, width=width, max_size=4)
    expected, _ = plain_beams(X, y, np.ones(n), [], [(j,) for j in range(p)], width, 4)
    assert_allclose(coefficients(beam), expected, atol=1e-8)
    assert beam.parameters["size"].tolist() == [0, 1, 2, 3, 4] * 11
    assert beam.parameters["penalty"].tolist()[::5] == [*PENALTIES, 4, 1]
    assert beam.parameters["relaxed"].tolist() == [False] * 45 + [True] * 10


def test_weights_offsets_groups_and_constraints_together():
    X, y = problem(50, 9)
    random = np.random.default_rng(1)
    weights, offset = random.uniform(0.2, 5, 50), random.normal(size=50)
    groups = {"pair": ["x0", "x5"], "triple": ["x2", "x3", "x8"]}
    constraints = {"force": ["x4"], "exclude": ["x6"], "feature_groups": groups}
    beam = bs.pooled_beam(X, y, width=3, max_size=3, weights=weights, offset=offset, **constraints)
    terms = [(0, 5), (1,), (2, 3, 8), (7,)]
    expected, shares = plain_beams(X, y - offset, weights, [4], terms, 3, 3)
    assert_allclose(coefficients(beam), expected, atol=1e-8)

    model = beam.select(X, y, offset=offset)
    by_column = dict(zip(["pair", "x1", "triple"], model.weights @ shares, strict=False))
    assert_allclose(model.inclusion[list(by_column)], list(by_column.values()), atol=1e-10)
    assert model.inclusion["x4"] == pytest.approx(1)
    assert model.inclusion["x6"] == model.coef["x6"] == 0


def test_an_interaction_waits_for_its_parts():
    random = np.random.default_rng(2)
    frame = pd.DataFrame(random.normal(size=(60, 3)), columns=list("abc"))
    y = (3 * frame.a * frame.b).to_numpy() + random.normal(size=60)
    beam = bs.pooled_beam("y ~ a * b + c", data=frame.assign(y=y), max_size=4)
    X = frame.assign(**{"a:b": frame.a * frame.b})[list(beam.schema.column_names)]
    a, b, c, both = ((X.columns.get_loc(name),) for name in ("a", "b", "c", "a:b"))
    terms, parts = [a, b, c, both], {both: {a, b}}
    expected, _ = plain_beams(X.to_numpy(), y, np.ones(60), [], terms, 10, 4, parts)
    assert_allclose(coefficients(beam), expected, atol=1e-8)


@pytest.mark.parametrize(("n", "p"), [(90, 60), (30, 31), (25, 300)])
def test_ridge_on_all_terms(n, p):
    X, y = problem(n, p)
    weights = np.random.default_rng(3).uniform(0.5, 2, n)
    beam = bs.pooled_beam(X, y, weights=weights, force=["x1", "x3"], exclude=["x4"])
    ridge, free = beam.parameters.query("all_terms"), [0, 2, *range(5, p)]
    assert_allclose(ridge["penalty"], np.array(PENALTIES) * max(1, len(free) / n))
    expected = [ridge_fit(X, y, weights, [1, 3], free, each)[1] for each in ridge["penalty"]]
    assert_allclose(coefficients(beam)[ridge.index], expected, atol=1e-6)


def assert_weighted_as_defined(model, residuals):
    frame = model.candidates
    groups = frame["all_terms"] + 2 * frame["relaxed"]
    priors = (1 / (1 + frame["size"])).where(~frame["all_terms"], 1)
    priors[model.beam.parameters.duplicated()] = 0  # the repeats after a beam has stopped
    priors = (priors / priors.groupby(groups).transform("sum") * groups.map(PRIORS)).to_numpy()
    squares = np.sum(residuals**2, axis=0)
    likelihood = priors * softmax(-len(residuals) / 2 * np.log(squares))
    likelihood /= likelihood.sum()
    stacked, products = 2 * model.weights - likelihood, residuals.T @ residuals / squares.min()
    best = minimize(
        lambda w: (w @ products @ w, 2 * products @ w),
        likelihood,
        jac=True,
        bounds=[(0, 1)] * len(priors),
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-12,
    )
    assert stacked.min() > -1e-9
    assert stacked.sum() == pytest.approx(1)
    assert stacked @ products @ stacked == pytest.approx(best.fun, rel=1e-6)


@pytest.mark.parametrize("rows", [15, 300])
def test_validation_weights_are_half_likelihood_and_half_stacking(rows):
    X, y = problem(40 + rows, 4, noise=2)
    random = np.random.default_rng(4)
    weights, offset = random.uniform(0.2, 3, rows), random.normal(size=40 + rows)
    weights[0] = 0
    beam = bs.pooled_beam(X[:40], y[:40], offset=offset[:40])
    X, y, offset = X[40:], y[40:], offset[40:]
    model = beam.select(X, y, weights=weights, offset=offset)
    each = beam.intercept + X @ beam.coef.T + offset[:, None]
    assert_weighted_as_defined(model, ((y[:, None] - each) * np.sqrt(weights)[:, None])[1:])
    assert_allclose(model.predict(X, offset=offset), each @ model.weights)
    assert_allclose(model.intercept + X @ model.coef + offset, each @ model.weights)


def test_cross_validation_weights_by_the_residuals_of_all_folds():
    X, y = problem(45, 4, noise=2)
    folds, residuals = np.arange(45) % 3, []
    for held in (folds == fold for fold in range(3)):
        beam = bs.pooled_beam(X[~held], y[~held], width=2)
        residuals.append(y[held, None] - beam.intercept - X[held] @ beam.coef.T)
    model = bs.cross_validate(bs.pooled_beam, X, y, folds=folds, width=2)
    assert_weighted_as_defined(model, np.vstack(residuals))
    assert_allclose(model.coef, model.weights @ bs.pooled_beam(X, y, width=2).coef)


def test_it_beats_the_relaxed_lasso_on_a_sparse_signal():
    gains = []
    for seed in range(20):
        data = bs.simulate(60, 30, pattern=4, snr=3, random_state=seed)
        ours, theirs = (
            data.relative_test_error(method(data.X, data.y).select(data.X_val, data.y_val).coef)
            for method in (bs.pooled_beam, bs.relaxed_lasso)
        )
        gains.append(theirs - ours)
    assert np.mean(gains) > 0


def test_units_column_order_and_threads_change_nothing():
    X, y = problem(80, 12)
    order, scales = np.random.default_rng(5).permutation(12), 10.0 ** np.arange(-6, 6)
    moved = ((X + 1e5) * scales)[:, order]
    plain = bs.cross_validate(bs.pooled_beam, X, y, random_state=0)
    other = bs.cross_validate(bs.pooled_beam, moved, 1e9 * y, random_state=0)
    assert_allclose(other.predict(moved) / 1e9, plain.predict(X), atol=1e-6)
    X, y = problem(40, 5000)
    one, two = (bs.pooled_beam(X, y, width=40, max_size=8, n_jobs=jobs) for jobs in (1, 2))
    assert_array_equal(one.coef, two.coef)


def test_columns_that_add_nothing_never_enter_and_twins_share():
    X, y = problem(100, 4, noise=0.3)
    X = np.column_stack((X, np.full(100, 7.0), 2 * X[:, 1] + 1, X[:, 0]))
    model = bs.cross_validate(bs.pooled_beam, X, y, force=["x1"], random_state=0)
    assert model.inclusion[["x4", "x5"]].tolist() == model.coef[["x4", "x5"]].tolist() == [0, 0]
    assert model.coef["x0"] == pytest.approx(model.coef["x6"], rel=1e-4)


@pytest.mark.parametrize("force", [[], ["x0", "x2"]])
def test_a_noiseless_response_is_recovered(force):
    X, y = problem(60, 40, noise=0)
    model = bs.pooled_beam(X[:30], y[:30], force=force).select(X[30:], y[30:])
    assert_allclose(model.predict(X), y, atol=1e-6)
    assert model.variables == ("x0", "x2")


@pytest.mark.parametrize(
    ("n", "p", "max_size"), [(2, 3, None), (3, 80, None), (9, 1, 5), (9, 3, 0)]
)
def test_degenerate_shapes(n, p, max_size):
    X, y = problem(n, max(p, 3))
    model = bs.pooled_beam(X[:, :p], y, max_size=max_size).select(X[:1, :p], y[:1])
    assert np.isfinite(model.coef).all()
    assert model.weights.sum() == pytest.approx(1)
    assert "1 validation row" in str(model)


def test_results_survive_saving_and_pickling(tmp_path):
    X, y = problem(60, 5)
    beam = bs.pooled_beam(X[:30], y[:30])
    model = beam.select(X[30:], y[30:])
    beam.save(tmp_path / "beam")
    model.save(tmp_path / "model")
    reselected = bs.load(tmp_path / "beam").select(X[30:], y[30:])
    for copy in (reselected, bs.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_allclose(copy.predict(X), model.predict(X), rtol=1e-12)
        assert str(copy) == str(model)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"width": 0}, "width must be"),
        ({"max_size": -1}, "max_size must be"),
        ({"y": np.ones(20)}, "constant"),
        ({"X": np.where(np.eye(20, 3, 1), np.nan, 1)}, "x1"),
        ({"one_standard_error": True}, "Leave one_standard_error out"),
        ({"combine": "best"}, "Leave combine out"),
    ],
)
def test_bad_input_is_named(arguments, message):
    X, y = problem(20, 3)
    with pytest.raises(ValueError, match=message):
        bs.cross_validate(bs.pooled_beam, **{"X": X, "y": y} | arguments)


def test_a_search_past_the_memory_limit_is_refused(monkeypatch):
    monkeypatch.setenv("BEAMSTEP_MEMORY_LIMIT", str(20 << 20))
    with pytest.raises(ValueError, match="smaller"):
        bs.pooled_beam(*problem(50, 200), width=10**6, max_size=4)
