"""The pooled beam outside least squares, against losses that a general optimiser minimises."""

from itertools import combinations

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit, logsumexp, softmax

import beamstep as bs

FAMILIES = ["binomial", "poisson", "multinomial", "cox"]


def problem(family, n, p, seed=0, strength=1.0):
    random = np.random.default_rng(seed)
    Z = random.normal(size=(n, p)) + 0.5 * random.normal(size=(n, 1))
    signal = strength * (Z[:, 0] - 0.7 * Z[:, 2])
    classes = np.column_stack((0 * signal, signal, strength * Z[:, 1]))
    y = {
        "binomial": random.random(n) < expit(signal),
        "poisson": random.poisson(np.exp(signal / 2)),
        "negative_binomial": random.poisson(np.exp(1 + signal / 2) * random.gamma(2, 0.5, n)),
        "multinomial": (classes + random.gumbel(size=(n, 3))).argmax(axis=1),
        "cox": np.column_stack((random.exponential(np.exp(-signal)), random.random(n) < 0.8)),
    }[family]
    return Z * random.uniform(0.1, 30, p) + random.normal(0, 10, p), y.astype(float)


def loss(family, y, linear, weights):
    """Minus the log-likelihood of rows x predictors, and its gradient."""
    if family == "poisson":
        eta = linear[:, 0]
        return weights @ (np.exp(eta) - y * eta), (weights * (np.exp(eta) - y))[:, None]
    if family == "cox":
        eta, deaths = linear[:, 0], weights * y[:, 1]
        risks = (y[:, 0] >= y[:, :1]) * weights * np.exp(eta)
        totals = risks.sum(axis=1)
        return deaths @ (np.log(totals) - eta), (deaths / totals @ risks - deaths)[:, None]
    logs = np.column_stack((np.zeros(len(y)), linear))
    logs -= logsumexp(logs, axis=1, keepdims=True)
    observed = np.eye(logs.shape[1])[y.astype(int)]
    return -weights @ (logs * observed).sum(axis=1), (np.exp(logs) - observed)[:, 1:] * weights[
        :, None
    ]


def coupling(family, y, weights):
    """The information of a unit of weight, at the intercept alone."""
    if family in ("poisson", "cox"):
        return np.average(y if y.ndim == 1 else y[:, 1], weights=weights).reshape(1, 1)
    shares = np.bincount(y.astype(int), weights)[1:] / weights.sum()
    return np.diag(shares) - np.outer(shares, shares)


def excess_loss(family, X, y, weights, penalties, intercept, slopes):
    """How far a ridge fit's penalised loss is above the least."""
    mean = np.average(X, axis=0, weights=weights)
    scale = np.sqrt(weights @ (X - mean) ** 2)
    Z, prior = np.column_stack((np.ones(len(X)), (X - mean) / scale)), coupling(family, y, weights)
    slopes = slopes.reshape(X.shape[1], -1)

    def objective(values):
        values = values.reshape(Z.shape[1], -1)
        value, gradient = loss(family, y, Z @ values, weights)
        pull = np.append(0, penalties)[:, None] * values @ prior
        return value + (pull * values).sum() / 2, (Z.T @ gradient + pull).ravel()

    ours = np.vstack((intercept + mean @ slopes, slopes * scale[:, None])).ravel()
    best = minimize(objective, ours, jac=True, method="L-BFGS-B", tol=1e-12)
    return objective(ours)[0] - best.fun


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("n", "p"), [(120, 8), (30, 50)])
def test_candidates_are_ridge_fits(family, n, p):
    X, y = problem(family, n, p)
    weights = np.random.default_rng(1).uniform(0.5, 1.5, n)
    beam = bs.pooled_beam(X, y, family=family, weights=weights, force=["x3"], width=1)
    rows = beam.parameters.query("~relaxed and penalty > 0.01").drop_duplicates()
    assert rows["all_terms"].sum() >= 5
    for index, row in rows.query("all_terms or size <= 3").iterrows():
        held = np.flatnonzero(beam.coef[index].reshape(p, -1).any(axis=1))
        assert len(held) == 1 + row["size"]
        penalties = np.where(held == 3, 1e-4, row["penalty"])
        fit = beam.intercept[index], beam.coef[index][held]
        assert excess_loss(family, X[:, held], y, weights, penalties, *fit) < 0.05


@pytest.mark.parametrize("family", FAMILIES)
def test_the_beam_finds_the_pair_of_least_deviance(family):
    X, y = problem(family, 200, 6, seed=2)
    frame = pd.DataFrame(X, columns=list("abcdef"))
    best = min(
        combinations(frame, 2), key=lambda pair: bs.fit(frame[list(pair)], y, family=family).aic
    )
    beam = bs.pooled_beam(frame, y, family=family, max_size=2)
    pairs = beam.parameters.query("size == 2 and ~relaxed")
    effects = np.abs(beam.coef[pairs["penalty"].idxmin()]).reshape(6, -1).sum(axis=1) * X.std(
        axis=0
    )
    assert sorted(frame.columns[effects.argsort()[-2:]]) == list(best)


@pytest.mark.parametrize("family", ["binomial", "multinomial", "cox"])
def test_weights_are_a_third_stacking_and_the_rest_likelihood(family):
    X, y = problem(family, 200, 5, seed=3)
    beam = bs.pooled_beam(X[:100], y[:100], family=family, max_size=2)
    X, y, ones = X[100:], y[100:], np.ones(100)
    model = beam.select(X, y)
    each = X @ beam.coef.reshape(len(beam), 5, -1) + beam.intercept.reshape(len(beam), 1, -1)
    losses = np.array([loss(family, y, linear, ones)[0] for linear in each])

    def stacked_loss(weights):
        value, gradient = loss(family, y, np.tensordot(weights, each, 1), ones)
        return value, np.tensordot(each, gradient)

    best = each[losses.argmin()]
    gradient = loss(family, y, best, ones)[1]
    if family == "cox":
        information = (gradient[:, 0] + y[:, 1]).sum()
    else:
        chances = softmax(np.column_stack((0 * ones, best)), axis=1)[:, 1:]
        information = (chances * (1 - chances)).sum()
    unit = max(1, np.square(gradient).sum() / information)
    likelihood = beam.priors * (1 + (losses - losses.min()) / (50 * unit)) ** -50
    weights = 3 * model.weights - 2 * likelihood / likelihood.sum()
    assert weights.min() > -1e-6
    slopes = stacked_loss(weights)[1]
    assert slopes @ weights - slopes.min() < 1e-2  # bounds the distance from the least loss
    assert stacked_loss(weights)[0] < losses.min()


@pytest.mark.parametrize("family", [*FAMILIES, "negative_binomial"])
def test_the_core_s_folds_are_those_of_a_backend_and_results_can_be_saved(family, tmp_path):
    X, y = problem(family, 90, 6)
    options = {"family": family, "folds": 3, "random_state": 0}
    model = bs.cross_validate(bs.pooled_beam, X, y, n_jobs=2, **options)
    with joblib.parallel_config(backend="sequential"):
        by_pieces = bs.cross_validate(bs.pooled_beam, X, y, **options)
    assert_allclose(by_pieces.predict(X), model.predict(X), rtol=1e-4)
    assert "x0" in model.variables
    model.save(tmp_path / "model")
    loaded = bs.load(tmp_path / "model")
    assert_allclose(loaded.predict(100 * X), model.predict(100 * X))
    assert str(loaded) == str(model)
    assert_allclose(loaded.evaluate(X, y), model.evaluate(X, y))


def test_a_stratified_cox_pool_predicts_survival_also_after_saving(tmp_path):
    X, y = problem("cox", 120, 5)
    strata = np.arange(120) % 2
    y[:, 0] *= 10.0**strata
    model = bs.cross_validate(bs.pooled_beam, X, y, family="cox", strata=strata, random_state=0)
    risks, own = model.predict(X), y[strata == 1]
    at_risk = (own[:, 0] >= own[:, :1]) @ risks[strata == 1]
    breslow = (own[:, 1] / at_risk)[own[:, 0] <= 5].sum()
    model.save(tmp_path / "model")
    for each in (model, bs.load(tmp_path / "model")):
        curves = each.predict_survival(X[:3], 5, strata=[1, 1, 1])
        assert_allclose(curves[:, 0], np.exp(-breslow * risks[:3]), rtol=1e-8)


def test_the_reference_class_and_the_scale_of_weights_change_little():
    X, y = problem("multinomial", 150, 6)
    options = {"family": "multinomial", "folds": np.arange(150) % 5}
    plain = bs.cross_validate(bs.pooled_beam, X, y, **options).predict(X)
    heavy = bs.cross_validate(
        bs.pooled_beam, X, y, weights=np.full(150, 1e6), weight_type="sampling", **options
    )
    assert_allclose(heavy.predict(X), plain, atol=1e-6)
    reversed_classes = bs.cross_validate(bs.pooled_beam, X, 2 - y, **options)
    assert_allclose(reversed_classes.predict(X)[:, ::-1], plain, atol=0.01)


@pytest.mark.parametrize("absent", [0, 1, 2])
def test_validation_rows_may_lack_a_class(absent):
    X, y = problem("multinomial", 400, 5, strength=2)
    rows = np.flatnonzero(y[200:] != absent) + 200
    model = bs.pooled_beam(X[:200], y[:200], family="multinomial").select(X[rows], y[rows])
    assert (model.predict_class(X) == y).mean() > 0.65


def test_overdispersed_counts_do_not_make_noise_look_real():
    random = np.random.default_rng(5)
    X = random.normal(size=(300, 20))
    y = random.poisson(100 * random.gamma(2, 0.5, 300))
    model = bs.cross_validate(bs.pooled_beam, X, y, family="poisson", random_state=0)
    assert np.log(model.predict(X)).std() < 0.08  # all 20 columns, unshrunk, give 0.18
    counts = bs.cross_validate(bs.pooled_beam, X, y, family="negative_binomial", random_state=0)
    assert counts.mixture.theta == pytest.approx(2, rel=0.25)


@pytest.mark.parametrize(("n", "intercept", "slope"), [(40, 0, 4), (1000, -4.5, 1)])
def test_probabilities_are_calibrated_under_separation_and_with_rare_events(n, intercept, slope):
    random, slopes, ratios = np.random.default_rng(6), [], []
    for seed in range(20):
        X = random.normal(size=(n + 500, 20))
        chance = expit(intercept + slope * (X[:, 0] + X[:, 1]) / np.sqrt(2))
        y = random.random(n) < chance[:n]
        model = bs.cross_validate(
            bs.pooled_beam, X[:n], y, family="binomial", folds=5, random_state=seed
        )
        slopes.append(calibration_slope(model.intercept + X[n:] @ model.coef, chance[n:]))
        ratios.append(model.predict(X[n:]).mean() / chance[n:].mean())
    assert np.median(slopes) == pytest.approx(1, abs=0.25)
    assert np.mean(ratios) == pytest.approx(1, abs=0.15)


def calibration_slope(logits, chances):
    def log_loss(line):
        linear = line[0] + line[1] * logits
        return np.sum(np.logaddexp(0, linear) - chances * linear)

    return minimize(log_loss, [0, 1]).x[1]


def test_a_far_outlier_counts_in_full_only_in_a_selected_column():
    random = np.random.default_rng(7)
    X = random.normal(size=(200, 10))
    model = bs.cross_validate(bs.pooled_beam, X, X[:, 0] + random.normal(size=200), random_state=0)
    assert_allclose(model.predict(2.9 * X), model.intercept + 2.9 * X @ model.coef, atol=0.01)
    far = model.predict(1e4 * np.eye(10)) - model.intercept
    assert far[0] == pytest.approx(1e4 * model.coef["x0"])
    assert far[9] == pytest.approx((X[:, 9].max() + np.ptp(X[:, 9])) * model.coef["x9"])
