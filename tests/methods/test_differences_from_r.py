"""One test for each row of the differences in docs/coming-from-r.md, in their order."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, special

import beamstep as bs


def normal_columns(rows, names="abcde", seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame({name: random.standard_normal(rows) for name in names}), random


def linear_problem(rows=100):
    X, random = normal_columns(rows)
    return X, X["a"] + 0.5 * X["b"] + 0.2 * X["c"] + random.standard_normal(rows)


def logistic_problem(rows=200, seed=0):
    X, random = normal_columns(rows, seed=seed)
    return X, (2 * X["a"] - X["b"] + random.logistic(size=rows) > 0).astype(int)


def assert_same_models(first, second):
    assert list(first["variables"]) == list(second["variables"])
    assert_allclose(first["score"], second["score"], rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    ("family", "problem"), [("gaussian", linear_problem), ("binomial", logistic_problem)]
)
def test_a_column_with_a_huge_mean_gives_the_centred_answer(family, problem):
    X, y = problem()
    shifted = X.assign(a=X["a"] + 1e9)
    centred = shifted.assign(a=shifted["a"] - 1e9)  # exact, so both hold the same digits

    models = bs.build_paths(shifted, y, family=family).all_models
    assert models["variables"][1] == ("a",)
    assert_same_models(models, bs.build_paths(centred, y, family=family).all_models)
    assert_allclose(
        bs.fit(shifted, y, family=family).coef, bs.fit(centred, y, family=family).coef, rtol=1e-8
    )


@pytest.mark.parametrize("seed", range(20))
def test_an_exact_fit_wins_is_flagged_and_ends_its_path(seed):
    X, _ = normal_columns(60, seed=seed)
    with pytest.warns(bs.BeamstepWarning, match="fits y exactly"):
        forest = bs.build_paths(X, 3 + 2 * X["b"] - 0.7 * X["d"])

    assert np.isfinite(forest.all_models["score"]).all()
    assert forest.best_model().variables == ("b", "d")
    assert forest.best_model().perfect
    assert forest.all_models["size"].max() == 2


@pytest.mark.parametrize("search", [bs.fit, bs.build_paths, bs.multipath_aic, bs.beam_search])
def test_a_constant_response_is_an_error(search):
    X, _ = linear_problem()
    with pytest.raises(ValueError, match="constant"):
        search(X, np.full(len(X), 0.1))


@pytest.mark.filterwarnings("ignore::beamstep.BeamstepWarning")
def test_an_aliased_or_constant_term_never_enters():
    X, y = linear_problem()
    X = X.assign(total=X["a"] + X["b"], level=7.3)
    models = bs.build_paths(X, y, eps=0, delta=1e3, L=None).all_models["variables"].map(set)

    assert any({"total", "a"} <= model for model in models)
    assert not any("level" in model or {"a", "b", "total"} <= model for model in models)


def test_a_partly_aliased_factor_costs_its_rank():
    X, y = linear_problem()
    site = pd.Series(np.tile(["north", "east", "south", "west"], 25))
    y = y + 3 * (site == "west")
    X = X[["a"]].assign(south=(site == "south").astype(float), site=site)
    models = bs.build_paths(X, y, force=["a", "south"]).all_models

    assert models["variables"][1] == ("a", "south", "site")
    assert_allclose(models["aic"][1], bs.fit(X[["a", "site"]], y).aic, rtol=0, atol=1e-8)


def test_duplicate_columns_score_alike_and_are_named():
    X, y = linear_problem()
    with pytest.warns(bs.BeamstepWarning, match="'a' and 'twin'"):
        result = bs.multipath_aic(X.assign(twin=X["a"]), y, B=20, random_state=0)

    assert_allclose(result.stability.pi[["a", "twin"]], 0.5)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("names", ["abcdef", "fedcba"])
def test_ties_at_the_cut_go_to_the_first_columns(names, n_jobs):
    orthogonal = linalg.hadamard(32)[:, 1:]
    # The scales differ, so that the tied scores differ by rounding.
    X = pd.DataFrame(orthogonal[:, :6] * np.sqrt(np.arange(2, 8)), columns=list(names))
    y = 0.3 * orthogonal[:, :6].sum(axis=1) + 0.1 * orthogonal[:, 20]

    models = bs.build_paths(X, y, K=1, L=2, n_jobs=n_jobs).all_models
    assert list(models["variables"]) == [(), (names[0],), (names[1],)]


def test_ties_at_the_cut_go_to_the_better_parent():
    plane, random = normal_columns(200, "uv")
    y = plane["u"] + 0.1 * random.standard_normal(200)
    # Any two columns span the same plane, so all pairs tie. Alone, d is best and c next.
    angles = {"a": 1.2, "b": 0.9, "c": 0.6, "d": 0.3}
    X = pd.DataFrame({name: plane @ [np.cos(at), np.sin(at)] for name, at in angles.items()})

    models = bs.build_paths(X, y, K=2, L=2, delta=1e4).all_models
    assert list(models["variables"]) == [(), ("d",), ("c",), ("a", "d"), ("b", "d")]


def test_a_separating_term_is_scored_at_the_limit():
    X, random = normal_columns(100)
    y = (X["a"] > 0).astype(int)
    X["proxy"] = X["a"] + 0.5 * random.standard_normal(100)
    with pytest.warns(bs.BeamstepWarning) as caught:
        result = bs.multipath_aic(X, y, family="binomial", B=20, random_state=0)

    models = result.forest.all_models
    assert list(models["variables"]) == [(), ("a",)]
    assert models["aic"][1] == 4
    assert result.model(0).perfect
    assert (result.stability.pi["a"], result.stability.pi["proxy"]) == (1, 0)
    assert sum("'a'" in str(warning.message) for warning in caught) == 1


def test_separated_draws_are_counted_in_one_warning():
    X, _ = normal_columns(60, "a")
    y = (X["a"] > 0).astype(int)
    outlier = X["a"].argmax()
    y[outlier] = 0
    rows = np.arange(60)
    resamples = [rows] * 4 + [np.delete(rows, outlier)] * 3
    with pytest.warns(bs.BeamstepWarning, match="3 of 7") as caught:
        scores = bs.stability(X, y, family="binomial", resamples=resamples)

    assert len(caught) == 1
    assert scores.pi["a"] == 1


def test_a_model_that_interpolates_a_draw_is_excluded():
    X, y = linear_problem()
    scores = bs.stability(X, y, resamples=[np.repeat([0, 1, 2, 3], 20)])

    # Three terms and the intercept would pass through all four distinct rows.
    assert scores.pi.sum() == pytest.approx(2)


def test_quasi_separation_keeps_the_limiting_aic_and_flags_the_coefficient():
    X, y = logistic_problem()
    rare = (y == 1) & (np.arange(len(y)) < 60)
    X = X[["a", "b"]].assign(rare=rare.astype(float))
    with pytest.warns(bs.BeamstepWarning, match="rare are unbounded"):
        model = bs.fit(X, y, family="binomial")
    # In the limit the marked rows fit perfectly, and the column costs one parameter.
    rest = bs.fit(X.loc[~rare, ["a", "b"]], y[~rare], family="binomial")

    assert model.unbounded == ("rare",)
    assert not model.perfect
    assert_allclose(model.aic, rest.aic + 2, rtol=1e-8)
    assert_allclose(model.coef[["a", "b"]], rest.coef, rtol=1e-6)
    assert_allclose(bs.build_paths(X, y, family="binomial").scores.min(), model.aic, rtol=1e-8)


@pytest.mark.parametrize("seed", range(20))
def test_heavy_weights_do_not_derail_a_logistic_fit(seed):
    X, y = logistic_problem(rows=80, seed=seed)
    X = np.exp(X)
    heavy = bs.fit(X, y, family="binomial", weights=np.full(80, 1000))

    # The likelihood is concave, so a zero gradient proves the optimum.
    residuals = y - special.expit(heavy.intercept + X @ heavy.coef)
    assert_allclose(np.r_[residuals.sum(), residuals @ X], 0, atol=1e-7)
    assert_allclose(heavy.deviance, 1000 * bs.fit(X, y, family="binomial").deviance, rtol=1e-10)


def test_fractional_binomial_weights_are_not_rounded():
    X, y = logistic_problem()
    options = {"weights": np.full(len(y), 0.4), "weight_type": "likelihood"}
    best = bs.build_paths(X, y, family="binomial", **options).best_model()
    unweighted = bs.fit(X[list(best.variables)], y, family="binomial")

    assert {"a", "b"} <= set(best.variables)
    assert_allclose(best.aic, 0.4 * unweighted.deviance + 2 * (best.coef.size + 1), rtol=1e-12)


def test_weights_reach_every_stage():
    X, random = normal_columns(400, "ab")
    # The heavy half of the rows follows a, and the light half b.
    heavy = np.arange(400) < 200
    y = (3 * X["a"].where(heavy, X["b"]) + random.logistic(size=400) > 0).astype(int)
    weights = np.where(heavy, 1, 0.001)
    options = {"family": "binomial", "weights": weights}
    result = bs.multipath_aic(X, y, **options, K=1, B=20, random_state=0)

    assert dict(result.stability.pi) == {"a": 1, "b": 0}
    assert list(result.plausible_models.models["variables"]) == [("a",)]
    model = bs.fit(X[["a"]], y, **options)
    assert_allclose(result.predict(X), model.predict(X), rtol=1e-8)
    correct = (np.asarray(model.predict(X)) >= 0.5) == y
    assert_allclose(bs.confusion_metrics(result)["accuracy"], np.average(correct, weights=weights))


@pytest.mark.parametrize("criterion", ["aic", "aicc", "bic", "ebic"])
@pytest.mark.parametrize(
    ("family", "problem"), [("gaussian", linear_problem), ("binomial", logistic_problem)]
)
def test_rows_of_zero_weight_are_as_if_deleted(family, problem, criterion):
    X, y = problem()
    kept = np.arange(len(y)) % 3 > 0
    options = {"family": family, "criterion": criterion}

    assert_same_models(
        bs.build_paths(X, y, weights=kept.astype(float), **options).all_models,
        bs.build_paths(X[kept], y[kept], **options).all_models,
    )


def test_rows_of_zero_weight_leave_occams_window_unchanged():
    X, y = linear_problem()
    kept = np.arange(len(y)) % 3 > 0

    assert_allclose(
        bs.occams_window(X, y, weights=kept.astype(float)).coef,
        bs.occams_window(X[kept], y[kept]).coef,
        rtol=1e-9,
    )


def test_the_odds_ratio_of_many_rows_does_not_overflow():
    counts = [90_000, 10_000, 20_000, 80_000]
    x, y = np.repeat([0, 1, 0, 1], counts), np.repeat([0, 0, 1, 1], counts)
    result = bs.multipath_aic(x[:, None], y, family="binomial", B=1, random_state=0)

    ratio = bs.confusion_metrics(result)["diagnostic_odds_ratio"]
    assert_allclose(ratio, 90_000 * 80_000 / (10_000 * 20_000), rtol=1e-12)


def test_a_huge_linear_predictor_is_not_taken_for_separation():
    X, y = logistic_problem()
    X.loc[0, "a"], y[0] = 1e4, 1
    model = bs.fit(X, y, family="binomial")

    assert model.coef["a"] * 1e4 > 13_000
    assert not model.perfect
    assert model.unbounded == ()
    assert_allclose(model.aic, bs.fit(X[1:], y[1:], family="binomial").aic, rtol=0, atol=1e-8)
