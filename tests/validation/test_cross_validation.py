import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import beamstep as bs
from beamstep.inputs import prepare
from beamstep.validation.folds import fold_splits
from tests.oracles.subsets import regression, response
from tests.problems import FAMILIES


def test_select_minimises_the_weighted_validation_error():
    X, y = regression(0, n=120)
    offset, weights = np.cos(np.arange(120)), np.linspace(0, 2, 60)
    path = bs.beam_search(X[:60], y[:60], offset=offset[:60]).path("average")
    predicted = path.intercept + X[60:] @ path.coef.T + offset[60:, None]
    errors = np.average((y[60:, None] - predicted) ** 2, axis=0, weights=weights)
    chosen = path.select(X[60:], y[60:], weights=weights, offset=offset[60:])
    assert_allclose(chosen.errors["error"], errors)
    assert chosen.parameters == {"size": errors.argmin()}
    assert_array_equal(chosen.coef, path.coef[errors.argmin()])
    assert_allclose(chosen.predict(X[60:], offset=offset[60:]), predicted[:, errors.argmin()])


def test_one_standard_error_on_a_validation_set():
    X, y = regression(1, n=120)
    path = bs.forward_stepwise(X[:60], y[:60]).path("best")
    losses = (y[60:, None] - path.intercept - X[60:] @ path.coef.T) ** 2
    errors, spread = losses.mean(axis=0), losses.std(axis=0, ddof=1) / np.sqrt(60)
    chosen = path.select(X[60:], y[60:], one_standard_error=True)
    assert_allclose(chosen.errors["standard_error"], spread)
    assert chosen.index == np.flatnonzero(errors <= errors.min() + spread[errors.argmin()])[0]


@pytest.mark.parametrize("family", FAMILIES[1:])
def test_each_family_is_judged_by_its_own_metric(family):
    X = regression(2, n=300, p=4)[0]
    y = response(family, X)
    path = bs.beam_search(X[:150], y[:150], family=family, width=2).path("average")
    scores = np.array([path.model(row).evaluate(X[150:], y[150:]).iloc[0] for row in range(5)])
    errors = path.select(X[150:], y[150:]).errors["error"]
    assert_allclose(errors, 1 - scores if family == "cox" else scores)
    chosen = bs.cross_validate(bs.forward_stepwise, X, y, family=family, folds=4, random_state=0)
    assert {"x0", "x1"} <= set(chosen.variables)


def test_validation_columns_are_matched_by_name():
    X, y = regression(3, p=4)
    frame = pd.DataFrame(X, columns=list("abcd"))
    path = bs.beam_search(frame, y).path("best")
    assert path.select(frame[list("dcba")], y).errors.equals(path.select(frame, y).errors)
    with pytest.raises(ValueError, match="'c'"):
        path.select(frame.drop(columns="c"), y)
    with pytest.raises(ValueError, match="columns"):
        bs.beam_search(X, y).path("best").select(X[:, :3], y)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        (bs.beam_search, {"width": 3}),
        (bs.best_subset, {"n_best": 2}),
        (bs.bagged_stepwise, {"B": 5, "random_state": 1}),
        (bs.complete_subsets, {"max_subsets": 9, "random_state": 1}),
        (bs.relaxed_lasso, {}),
    ],
)
def test_cross_validation_equals_a_plain_loop(method, options):
    X, y = regression(4)
    labels = np.arange(60) % 5
    chosen = bs.cross_validate(method, X, y, folds=labels, one_standard_error=True, **options)
    if method is bs.relaxed_lasso:
        options = {"penalties": chosen.errors["penalty"].unique()}
    losses = []
    for fold in range(5):
        found = method(X[labels != fold], y[labels != fold], **options)
        path = found.path("average") if isinstance(found, bs.Beam) else found
        predicted = path.intercept + X[labels == fold] @ path.coef.T
        losses.append(np.mean((y[labels == fold, None] - predicted) ** 2, axis=0))
    errors, spread = np.mean(losses, axis=0), np.std(losses, axis=0, ddof=1) / np.sqrt(5)
    assert_allclose(chosen.errors["error"], errors)
    assert_allclose(chosen.errors["standard_error"], spread)
    simplest = np.flatnonzero(errors <= errors.min() + spread[errors.argmin()])[0]
    assert chosen.errors.iloc[chosen.index, 0] == chosen.errors.iloc[simplest, 0]


def test_folds_share_out_a_rare_class():
    y = np.arange(100) < 10
    _, splits = fold_splits(prepare(regression(5, n=100)[0], y, family="binomial"), 5, seed=0)
    assert [(len(rows), y[rows].sum()) for _, rows in splits] == [(20, 2)] * 5
    assert sorted(np.concatenate([rows for _, rows in splits])) == list(range(100))


def test_folds_give_the_same_answer_on_a_joblib_backend():
    X, y = regression(6)
    local = bs.cross_validate(bs.beam_search, X, y, random_state=0)
    with joblib.parallel_config(backend="loky", n_jobs=2):
        spread = bs.cross_validate(bs.beam_search, X, y, random_state=0)
    assert spread.errors.equals(local.errors)


def test_bad_input_names_its_cause():
    X, y = regression(7)
    with pytest.raises(TypeError, match="beam_search"):
        bs.cross_validate(X, y)
    with pytest.raises(TypeError, match="'width'"):
        bs.cross_validate(bs.forward_stepwise, X, y, width=3)
    with pytest.raises(ValueError, match="only 60 rows"):
        bs.cross_validate(bs.beam_search, X, y, folds=61)
    with pytest.raises(ValueError, match="combine"):
        bs.cross_validate(bs.relaxed_lasso, X, y, combine="bic")
    with pytest.raises(ValueError, match="every row of class True"):
        bs.cross_validate(bs.beam_search, X, np.arange(60) == 0, family="binomial")


def test_related_rows_are_not_dealt_into_random_folds():
    (X, y), related = regression(8), {"block_length": 3}
    with pytest.raises(ValueError, match="label for each row"):
        bs.cross_validate(bs.bagged_stepwise, X, y, B=3, **related)
    chosen = bs.cross_validate(bs.bagged_stepwise, X, y, B=3, folds=np.arange(60) // 15, **related)
    assert "4 folds" in chosen.summary()


@pytest.mark.filterwarnings("ignore::beamstep.BeamstepWarning")
@pytest.mark.parametrize("family", ["gaussian", "binomial", "cox"])
@pytest.mark.parametrize(
    ("method", "options"),
    [
        (bs.multipath_aic, {"B": 4, "tau": 0.1, "random_state": 3}),
        (bs.build_paths, {"K": 2}),
        (bs.exact_models, {}),
        (bs.occams_window, {"odds": 5}),
        (bs.fit, {}),
    ],
)
def test_a_method_with_nothing_to_tune_is_repeated_whole(method, options, family, tmp_path):
    X = regression(9, n=120, p=4)[0]
    y, labels = response(family, X), np.arange(120) % 3

    def predictor(rows):
        found = method(X[rows], y[rows], family=family, **options)
        return found.best_model() if isinstance(found, bs.Forest) else found

    held_out = [labels == fold for fold in range(3)]
    scores = np.array([predictor(~rows).evaluate(X[rows], y[rows]).iloc[0] for rows in held_out])
    losses = {"gaussian": scores**2, "binomial": scores, "cox": 1 - scores}[family]
    judged = bs.cross_validate(method, X, y, folds=labels, family=family, **options)
    assert_allclose(judged.errors.iloc[0], [losses.mean(), losses.std(ddof=1) / np.sqrt(3)])
    assert_array_equal(judged.predict(X), predictor(labels >= 0).predict(X))
    judged.save(tmp_path / "judged")
    loaded = bs.load(tmp_path / "judged")
    assert_array_equal(loaded.predict(X), judged.predict(X))
    assert f"{judged.error:.4g}" in loaded.summary()


def test_what_cannot_be_cross_validated_is_refused():
    X, y = regression(7)
    with pytest.raises(TypeError, match="that predicts"):
        bs.cross_validate(bs.stability, X, y)
    with pytest.raises(ValueError, match="Leave one_standard_error out"):
        bs.cross_validate(bs.multipath_aic, X, y, one_standard_error=True)
    with pytest.raises(ValueError, match="label for each row"):
        bs.cross_validate(bs.multipath_aic, X, y, block_length=3)
