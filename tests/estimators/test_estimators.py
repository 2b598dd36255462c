"""The estimators keep scikit-learn's conventions, and give what the functions give."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

import beamstep as bs

pytestmark = pytest.mark.filterwarnings("ignore::beamstep.BeamstepWarning")

RANDOM = np.random.default_rng(4)
NUMBERS = pd.DataFrame(RANDOM.normal(size=(150, 5)), columns=list("abcde"))
X = NUMBERS.assign(g=RANDOM.choice(list("pqr"), 150))
SIGNAL = (X.a - X.c + 2 * (X.g == "q")).to_numpy()
Y = SIGNAL + RANDOM.normal(size=150)
EXPOSURE = RANDOM.normal(0, 0.3, 150)
COUNTS = RANDOM.poisson(np.exp(SIGNAL / 2 + EXPOSURE))
REPEATS = "A weight is not a repeat: rows are resampled, and the criterion counts them."


def expected_failures(estimator):
    """A weight is no repeat. Only a plain gaussian beam happens to pass on these checks' data."""
    passes = isinstance(estimator, bs.BeamRegressor) and estimator.combine == "average"
    kinds = () if passes else ("dense", "sparse")
    return {f"check_sample_weight_equivalence_on_{kind}_data": REPEATS for kind in kinds}


@parametrize_with_checks(
    [
        bs.MultiPathRegressor(B=3, K=3, effort=0.01),
        bs.MultiPathClassifier(B=3, K=3, effort=0.01),
        bs.BeamRegressor(cv=3, max_size=3),
        bs.BeamRegressor(cv=3, max_size=3, combine="average"),
        bs.BeamClassifier(cv=3, max_size=3, width=3),
        bs.BeamClassifier(cv=3, max_size=3, width=3, combine="average"),
        bs.MultiPathClassifier(B=2, K=2, effort=0.01, missing="drop"),
    ],
    expected_failed_checks=expected_failures,
)
@pytest.mark.filterwarnings("ignore:No features were selected")  # one check fits pure noise
def test_scikit_learn_checks(estimator, check):
    if sklearn.__version__.startswith("1.6.") and "positive_only" in check.func.__name__:
        pytest.skip("Under the tag categorical, this version's check fails on its own integers.")
    check(estimator)


@pytest.mark.parametrize(("family", "y"), [("gaussian", Y), ("negative_binomial", COUNTS)])
def test_regressors_equal_the_functions(family, y):
    shared = {"family": family, "random_state": 1, "force": ["e"], "exclude": ["d"]}
    shared["weight_type"] = "frequency"
    rows = {"offset": EXPOSURE}
    weights = 1 + np.arange(150) % 2
    pairs = [
        (bs.MultiPathRegressor(B=5, **shared), bs.select, {"B": 5}),
        (
            bs.BeamRegressor(combine="bic", cv=3, **shared),
            lambda *data, **options: bs.cross_validate(bs.beam_search, *data, **options),
            {"combine": "bic", "folds": 3},
        ),
    ]
    for estimator, function, own in pairs:
        expected = function(X, y, weights=weights, **rows, **shared, **own).predict(X, **rows)
        assert_array_equal(estimator.fit(X, y, weights, **rows).predict(X, **rows), expected)
        assert {"a", "c", "e", "g"} <= set(estimator.get_feature_names_out()) <= set("abceg")


@pytest.mark.parametrize("classes", [["no", "yes"], ["high", "low", "middle"]])
def test_classifiers_take_labels_and_their_coefficients_give_their_probabilities(classes):
    labels = np.asarray(pd.qcut(Y, len(classes), labels=classes))
    fitted = bs.BeamClassifier(size=2, combine="best").fit(NUMBERS, labels)
    assert list(fitted.classes_) == classes
    linear = NUMBERS.to_numpy() @ fitted.coef_.T + fitted.intercept_
    odds = np.exp(linear if len(classes) > 2 else np.column_stack((0 * linear, linear)))
    assert_allclose(fitted.predict_proba(NUMBERS), odds / odds.sum(axis=1, keepdims=True))
    assert bs.MultiPathClassifier(B=5, random_state=0).fit(X, labels).score(X, labels) > 0.6


def test_the_beam_regressor_pools_by_default_where_it_can():
    fitted = bs.BeamRegressor(random_state=0).fit(X, Y)
    expected = bs.cross_validate(bs.pooled_beam, X, Y, random_state=0)
    assert_array_equal(fitted.predict(X), expected.predict(X))
    assert tuple(fitted.get_feature_names_out()) == expected.variables
    assert {"a", "c", "g"} <= set(expected.variables) < set(X.columns)
    for options in ({"size": 2}, {"one_standard_error": True}, {"signs": {"a": 1}}):
        result = bs.BeamRegressor(**options).fit(X, COUNTS).result_
        assert result.path.origin.settings["combine"] == "average"
    assert isinstance(bs.BeamRegressor(family="poisson").fit(X, COUNTS).result_, bs.PooledModel)
    assert isinstance(bs.BeamClassifier().fit(X, Y > 0).result_, bs.PooledModel)


def test_a_factor_is_selected_whole_and_columns_are_matched_by_name():
    fitted = bs.BeamRegressor(size=3, combine="best").set_output(transform="pandas").fit(X, Y)
    assert list(fitted.coef_names_[fitted.coef_ != 0]) == ["a", "c", "g[q]", "g[r]"]
    shuffled = X.iloc[:, ::-1].assign(extra=0)
    pd.testing.assert_frame_equal(fitted.transform(shuffled), X[["a", "c", "g"]])
    assert_array_equal(fitted.predict(pl.from_pandas(shuffled)), fitted.predict(X))


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table])
def test_other_frames_predict_and_keep_their_types(convert):
    estimator = bs.BeamRegressor(size=3, combine="best").set_output(transform="polars")
    expected = estimator.fit(X, Y).predict(X)
    shuffled = convert(X.iloc[:, ::-1])
    assert_array_equal(estimator.predict(shuffled), expected)
    kept = estimator.transform(shuffled)
    assert kept.dtypes == [pl.Float64, pl.Float64, pl.String]
    assert kept.equals(pl.from_pandas(X[["a", "c", "g"]]))


def test_transform_takes_the_gaps_that_fit_took():
    gappy = NUMBERS.assign(e=NUMBERS.e.where(NUMBERS.index > 0))
    for rows, options in ((gappy, {"exclude": ["e"]}), (gappy.to_numpy(), {"missing": "drop"})):
        kept = bs.BeamRegressor(size=2, combine="best", **options).fit_transform(rows, Y)
        assert_array_equal(kept, NUMBERS[["a", "c"]])


def test_with_no_plausible_model_the_best_one_predicts():
    weak = 0.2 * X.a + np.random.default_rng(0).normal(size=150)
    fitted = bs.MultiPathRegressor(
        criterion="aic", tau=1, Delta=0, completion=False, random_state=0
    ).fit(X, weak)
    assert len(fitted.result_.plausible_models) == 0
    best = fitted.result_.forest.all_models.sort_values("score").variables.iloc[0]
    assert tuple(fitted.get_feature_names_out()) == best
    assert_allclose(fitted.predict(X), bs.fit(X[list(best)], weak).predict(X))


def test_pipeline_and_grid_search():
    selector = bs.BeamRegressor(combine="best")
    pipeline = make_pipeline(StandardScaler(), selector, LinearRegression())
    search = GridSearchCV(pipeline, {"beamregressor__size": [1, 2]}, cv=3).fit(NUMBERS, Y)
    assert list(search.best_estimator_[:-1].get_feature_names_out()) == ["a", "c"]


def test_a_splitter_numbers_the_rows_as_given():
    groups, kept = np.arange(150) % 3, np.arange(150) >= 9
    estimator = bs.BeamRegressor(combine="average", cv=GroupKFold(3))
    errors = estimator.fit(X, Y, kept * 1.0, groups=groups).result_.errors.error
    expected = bs.cross_validate(bs.beam_search, X[kept], Y[kept], folds=groups[kept])
    assert_allclose(errors, expected.errors.error)


@pytest.mark.parametrize(
    ("estimator", "arguments", "message"),
    [
        (bs.MultiPathRegressor(family="binomial"), {}, "family must be"),
        (bs.BeamRegressor(combine="best", size=2, cv=3), {}, "cv is for choosing"),
        (bs.BeamRegressor(combine="best", size=9), {}, "size must be at most 6"),
        (bs.BeamRegressor(combine="pooled", size=2), {}, "can't take size=2"),
        (bs.BeamRegressor(combine="pooled", criterion="bic"), {}, "can't take criterion"),
        (bs.BeamRegressor(), {"groups": X.g}, "need a splitter"),
    ],
)
def test_options_that_cannot_apply_are_refused(estimator, arguments, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, Y, **arguments)


@pytest.mark.parametrize("combine", ["pooled", "average"])
def test_a_split_that_holds_out_no_usable_row_is_skipped(combine):
    rows = np.arange(150)
    splits = [(rows[rows // 50 != fold], rows[rows // 50 == fold]) for fold in range(3)]

    def fitted(cv):
        return bs.BeamRegressor(combine=combine, cv=cv).fit(NUMBERS, Y, sample_weight=rows >= 50)

    assert_array_equal(fitted(splits).coef_, fitted(splits[1:]).coef_)
    with pytest.raises(ValueError, match="holds out no"):
        fitted(splits[:1])


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (bs.BeamRegressor(random_state=0), Y + EXPOSURE),
        (bs.MultiPathRegressor(family="poisson", B=3, random_state=0), COUNTS),
        (bs.BeamClassifier(size=2), Y > 0),
        (bs.MultiPathClassifier(B=3, random_state=0), Y > 0),
    ],
)
def test_a_grid_search_routes_the_offset_to_fit_and_score(estimator, y):
    def score(training, rest):
        fitted = clone(estimator).fit(X.iloc[training], y[training], offset=EXPOSURE[training])
        predicted = fitted.predict(X.iloc[rest], EXPOSURE[rest])
        if y.dtype == bool:
            return np.mean(predicted == y[rest])
        return 1 - np.mean((predicted - y[rest]) ** 2) / y[rest].var()

    expected = np.mean([score(*split) for split in KFold(2).split(X)])
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(estimator, {"n_jobs": [1]}, cv=KFold(2), error_score="raise")
        assert search.fit(X, y, offset=EXPOSURE).best_score_ == pytest.approx(expected)
        pipeline = make_pipeline(clone(estimator)).fit(X, y, offset=EXPOSURE)
        assert_array_equal(
            pipeline.predict(X, offset=EXPOSURE), search.best_estimator_.predict(X, EXPOSURE)
        )


def test_an_offset_may_name_a_column_which_any_scorer_then_brings():
    table = pd.concat([pd.Series(EXPOSURE, name="exposure"), X], axis=1)
    estimator = bs.BeamRegressor(family="poisson", size=3, combine="best")
    expected = estimator.fit(X, COUNTS, offset=EXPOSURE).predict(X, EXPOSURE)
    assert_array_equal(estimator.fit(table, COUNTS, offset="exposure").predict(table), expected)
    assert list(estimator.get_feature_names_out()) == ["a", "c", "g"]
    search = GridSearchCV(estimator, {"size": [1, 3]}, scoring="neg_mean_poisson_deviance", cv=2)
    assert search.fit(table, COUNTS, offset="exposure").best_params_ == {"size": 3}


@pytest.mark.parametrize("fitted_on", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize("given", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.filterwarnings("error::UserWarning")
def test_columns_are_matched_by_name_between_any_frames(fitted_on, given):
    estimator = bs.BeamRegressor(size=2, combine="best").fit(fitted_on(NUMBERS), Y)
    assert list(estimator.feature_names_in_) == list("abcde")
    backwards = given(NUMBERS.iloc[:, ::-1])
    assert_allclose(estimator.predict(backwards), bs.fit(X[["a", "c"]], Y).predict(X))
    assert_array_equal(estimator.transform(backwards), X[["a", "c"]])
    with pytest.raises(ValueError, match="feature names"):
        estimator.predict(given(NUMBERS.rename(columns={"a": "z"})))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_decisions_are_the_logarithms_of_the_probabilities(n_classes):
    offset = EXPOSURE if n_classes == 2 else None
    fitted = bs.BeamClassifier(size=2).fit(X, pd.qcut(Y, n_classes, labels=False), offset=offset)
    logs = np.log(fitted.predict_proba(X, offset))
    expected = logs if n_classes > 2 else logs[:, 1] - logs[:, 0]
    assert_allclose(fitted.decision_function(X, offset), expected, atol=1e-9)
    assert np.isfinite(fitted.decision_function(X.assign(a=X.a * 1e5), offset)).all()


@pytest.mark.parametrize("class_weight", ["balanced", {"yes": 3}])
def test_class_weights_multiply_the_sample_weights(class_weight):
    labels, weights = np.where(Y > 2, "yes", "no"), 1.0 + np.arange(150) % 3
    totals = pd.Series(weights).groupby(labels).transform("sum")
    factors = weights.sum() / (2 * totals) if class_weight == "balanced" else 1 + 2 * (Y > 2)
    found = bs.BeamClassifier(size=2, class_weight=class_weight).fit(X, labels, weights)
    assert_allclose(found.coef_, bs.BeamClassifier(size=2).fit(X, labels, weights * factors).coef_)


@pytest.mark.parametrize("class_weight", ["even", {True: 0}, {"maybe": 2}])
def test_bad_class_weights_are_refused(class_weight):
    with pytest.raises(ValueError, match="class_weight"):
        bs.BeamClassifier(size=1, class_weight=class_weight).fit(X, Y > 0)


def test_tags_follow_the_parameters():
    assert not get_tags(bs.BeamRegressor()).input_tags.allow_nan
    assert get_tags(bs.BeamClassifier(missing="drop")).input_tags.allow_nan
    assert not get_tags(bs.MultiPathRegressor()).target_tags.positive_only
    assert get_tags(bs.MultiPathRegressor(family="poisson")).target_tags.positive_only


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_class_of_one_row_trains_every_fold(n_classes):
    labels = np.append(9, pd.qcut(Y, n_classes, labels=False)[1:])
    fitted = bs.BeamClassifier(max_size=1, cv=3, random_state=0).fit(NUMBERS, labels)
    assert fitted.predict_proba(NUMBERS).shape == (150, n_classes + 1)


@pytest.mark.parametrize("given", [pd.DataFrame, np.asarray, pl.from_pandas, pa.Table.from_pandas])
def test_rows_with_gaps_are_not_predicted_or_scored(given):
    holed = NUMBERS.copy()
    holed.loc[0, "a"] = holed.loc[1, "e"] = np.nan  # only a is selected
    rows, y = given(holed), X.a + EXPOSURE + Y / 10
    fitted = bs.BeamRegressor(size=1, width=1, missing="drop").fit(rows, y, offset=EXPOSURE)
    line = LinearRegression().fit(X[["a"]][2:], (y - EXPOSURE)[2:])
    expected = line.predict(X[["a"]]) + EXPOSURE
    assert_allclose(fitted.predict(rows, EXPOSURE), [np.nan, *expected[1:]])
    assert_allclose(
        fitted.score(rows, y, offset=EXPOSURE), 1 - (y - expected)[2:].var() / y[2:].var()
    )
    assert np.isnan(fitted.predict(given(holed[:1]), EXPOSURE[:1])).all()

    labels = np.where(y > 0, "up", "down")
    fitted = bs.BeamClassifier(size=1, width=1, missing="drop").fit(rows, labels)
    for method in (fitted.predict, fitted.predict_proba, fitted.decision_function):
        assert pd.isna(method(rows)[:1]).all()
        assert_array_equal(method(rows)[1:], method(given(NUMBERS[1:])))
    assert fitted.score(rows, labels) == np.mean((fitted.predict(rows) == labels)[2:])
