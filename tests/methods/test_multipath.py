"""The results of multi-path selection, as a user reads them."""

import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import beamstep as bs
from tests.problems import FAMILIES, simple_problem


@pytest.fixture(scope="module")
def data():
    X, y = simple_problem("gaussian", rows=60, columns=8, seed=1)
    return pd.DataFrame(X, columns=list("abcdefgh")), y


@pytest.fixture(scope="module")
def result(data):
    return bs.multipath_aic(*data, B=30, random_state=0, Delta=40, tau=0.3)


def test_the_pipeline_is_its_three_stages(data, result):
    forest, scores = bs.build_paths(*data), bs.stability(*data, B=30, random_state=0)
    assert forest.all_models.equals(result.forest.all_models)
    assert scores.pi.equals(result.stability.pi)
    assert scores.pi.is_monotonic_decreasing
    for pi in (scores, scores.pi, scores.pi.sort_index(), dict(scores.pi)):
        plausible = bs.plausible_models(forest, pi, Delta=40, tau=0.3)
        assert plausible.models.equals(result.plausible_models.models)


def test_the_tables_agree_with_each_other(result):
    plausible, pi = result.plausible_models, result.stability.pi
    models = plausible.models
    likelihoods = np.exp(-models["delta"] / 2)

    assert len(models) > 2
    assert plausible.best_score == result.forest.all_models["score"].min()
    assert_allclose(models["delta"], models["score"] - plausible.best_score)
    assert_allclose(models["weight"], likelihoods / likelihoods.sum())
    assert_allclose(models["avg_stability"], [pi[list(of)].mean() for of in models["variables"]])
    for name, (inclusion, stability) in plausible.variables.iterrows():
        holds = np.array([name in terms for terms in models["variables"]])
        assert (inclusion, stability) == (holds.mean(), pi[name])
        assert plausible.term_weights[name] == pytest.approx(models["weight"] @ holds)


def test_steps_and_stop_reasons(data):
    forest = bs.build_paths(*data, K=2, delta=100, L=2)
    assert list(forest.steps["candidates"]) == [8, 14]
    assert list(forest.steps["survivors"]) == [len(each) for each in forest.frontiers] == [2, 2]
    assert forest.stop_reason == "size_reached"
    assert "L cut models" in forest.summary()
    assert bs.build_paths(*data).stop_reason == "no_improvement"


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_prints_pickles_and_averages_its_predictions(family):
    X, y = simple_problem(family)
    result = bs.multipath_aic(X, y, family=family, B=4, random_state=0, Delta=30, tau=0)
    plausible = result.plausible_models
    each = [result.predict(X, model_index=at) for at in range(len(plausible))]

    assert len(each) > 1
    assert_allclose(result.predict(X), np.tensordot(plausible.weights, each, 1), atol=1e-12)
    assert result.model(1).aic == pytest.approx(plausible.models["aic"][1])
    assert np.isfinite(plausible.averaged_coefficients).all(axis=None)
    assert np.isfinite(result.evaluate()).all()
    for part in (result, result.forest, result.stability, plausible, result.model(0)):
        assert family in str(part)
        assert str(pickle.loads(pickle.dumps(part))) == str(part)


def test_model_averaging(data, result):
    X, y = data
    models = result.plausible_models.models
    fits = [
        bs.fit(X, y, exclude=set(X) - set(terms)).coefficients() for terms in models["variables"]
    ]
    averaged = result.plausible_models.averaged_coefficients
    assert (averaged["weight"] < 0.99).any()  # so that full and conditional differ

    for name, row in averaged.iterrows():
        holds = np.array([name in fit.index for fit in fits])
        estimate, error = (
            np.array([fit[column].get(name, 0) for fit in fits])
            for column in ("estimate", "standard_error")
        )
        for kind, weights in (
            ("full", models["weight"]),
            ("conditional", models["weight"] * holds),
        ):
            mean = np.average(estimate, weights=weights)
            variance = np.average(error**2 + (estimate - mean) ** 2, weights=weights)
            assert_allclose(row[[kind, f"{kind}_se"]], [mean, variance**0.5])


def test_the_grid_counts_plausible_models(result):
    for (tau, Delta), count in result.grid(tau=[0, 0.8], Delta=[1, 9]).stack().items():
        again = bs.plausible_models(result.forest, result.stability.pi, Delta=Delta, tau=tau)
        assert count == len(again.models)


def test_an_empty_set_says_what_to_change(data, result):
    empty = bs.plausible_models(result.forest, dict.fromkeys("abcdefgh", 0.456))

    assert empty.models.empty
    assert empty.variables.empty
    assert "Lower tau to 0.45" in empty.summary()
    assert len(empty.refilter(tau=0.45)) > 0
    with pytest.raises(ValueError, match="Lower tau"):
        empty.predict(data[0])


@pytest.mark.parametrize("family", FAMILIES)
def test_the_starting_model_alone(family):
    X, y = simple_problem(family)
    result = bs.multipath_aic(X, y, family=family, K=0, B=2)

    assert list(result.plausible_models.models["variables"]) == [()]
    assert result.plausible_models.models["avg_stability"].isna().all()
    assert "intercept only" in result.summary()
    assert "Coefficients" in result.model(0).summary()
    assert not np.ptp(result.predict(X), axis=0).any()


def test_forced_terms_are_in_every_model_but_not_in_the_mean(data):
    result = bs.multipath_aic(*data, force=["h"], exclude=["b"], K=1, B=10, random_state=0, tau=0)

    assert list(result.forest.all_models["variables"]) == [("h",), ("a", "h")]
    assert list(result.forest.all_models["size"]) == [0, 1]
    assert result.plausible_models.models["avg_stability"][0] == result.stability.pi["a"]
    assert list(result.model(0).coef.index) == ["a", "h"]


def test_predict_needs_only_the_columns_that_are_used(data, result):
    used = list(result.model(0).variables)[::-1]
    assert_array_equal(result.model(0).predict(data[0][used]), result.model(0).predict(data[0]))


def test_results_are_immutable_and_own_their_rows():
    X, y = simple_problem("gaussian")
    expected = bs.build_paths(X, y).best_model().coef
    forest = bs.build_paths(X, y)
    X[:], y[:] = 0, 0
    table = forest.all_models
    table.loc[0, "score"] = 0

    assert forest.best_model().coef.equals(expected)
    assert forest.all_models["score"][0] != 0
    with pytest.raises(dataclasses.FrozenInstanceError):
        forest.stop_reason = ""
    with pytest.raises(ValueError, match="read-only"):
        pickle.loads(pickle.dumps(forest)).scores[0] = 0


def test_names_stay_text_in_a_notebook(data):
    X = data[0].rename(columns={"a": "<b>a</b>"})
    page = bs.multipath_aic(X, data[1], force=["<b>a</b>"], B=5)._repr_html_()
    assert "<b>" not in page
    assert "&lt;b&gt;a" in page


def test_confusion_metrics_are_labelled():
    X, y = simple_problem("binomial", rows=300)
    result = bs.multipath_aic(X[:200], y[:200], family="binomial", B=10, random_state=0)
    held_out = bs.confusion_metrics(result, cutoff=0.3, X=X[200:], y=y[200:])
    called = result.model(0).predict(X[200:]) >= 0.3

    assert (bs.confusion_metrics(result).name, held_out.name) == ("training", "held-out")
    assert held_out["sensitivity"] == pytest.approx(called[y[200:] == 1].mean())


def test_a_warning_points_at_the_caller(data):
    X, y = data
    with pytest.warns(bs.BeamstepWarning, match="'a' and 'twin'") as caught:
        bs.stability(X.assign(twin=3 - 2 * X["a"]), y, B=2)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    "options",
    [
        {"K": -1},
        {"K": 2.5},
        {"eps": -1},
        {"delta": np.nan},
        {"L": 0},
        {"B": 0},
        {"Delta": -1},
        {"tau": 1.5},
        {"criterion": "cp"},
        {"resampling": "jackknife"},
        {"resample_fraction": 0},
        {"block_length": 60},
        {"random_state": -1},
        {"n_jobs": 0},
        {"progress": "yes"},
        {"resamples": [[0, 60]]},
        {"resamples": []},
        {"strata": [0, 1]},
        {"lambda_": 1},
    ],
    ids=str,
)
def test_a_bad_argument_is_named(data, options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        bs.multipath_aic(*data, **options)


@pytest.mark.parametrize("call", [bs.fit, bs.build_paths, bs.stability, bs.multipath_aic])
def test_a_nan_in_an_array_is_named(call):
    X, y = simple_problem("gaussian")
    X[7, 4] = np.nan
    with pytest.raises(ValueError, match="x4"):
        call(X, y)


def test_bad_scores_and_indices_are_named(result):
    with pytest.raises(ValueError, match="no score for 'a'"):
        bs.plausible_models(result.forest, result.stability.pi.drop("a"))
    with pytest.raises(ValueError, match=r"pi\['a'\]"):
        bs.plausible_models(result.forest, dict(result.stability.pi) | {"a": 60})
    with pytest.raises(ValueError, match="model_index is 99"):
        result.model(99)
