"""`validate` against folds that are run by hand, and its behaviour on noise."""

import _thread
import pickle
import signal
import threading

import joblib
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import logit
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score

import beamstep as bs
from beamstep import _core
from beamstep.families import FAMILIES
from beamstep.methods.fitting import Fit
from tests.problems import response

pytestmark = pytest.mark.filterwarnings("ignore::beamstep.BeamstepWarning")
QUICK = {"folds": 4, "repeats": 2, "random_state": 0}
DRAWS = {"B": 5, "random_state": 0}
LABELS = np.arange(120) % 4


def problem(family="gaussian", rows=120, columns=6, seed=0, signal=1.0):
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, columns))
    return X, response(family, signal * (X[:, :3] @ [0.8, 0.3, 0.2]), random)


def by_hand(make, X, y, labels=LABELS):
    predicted = np.empty(len(y))
    for label in np.unique(labels):
        out = labels == label
        predicted[out] = make(X[~out], y[~out]).predict(X[out])
    return predicted


def fitted_rows(monkeypatch, model, **options):
    """The design on which each fold was fitted."""
    seen, run = [], Fit._run
    monkeypatch.setattr(Fit, "_run", lambda *given: seen.append(given[1]) or run(*given))
    model.validate(**options)
    return seen


NEW = problem(seed=9)
PREDICTORS = {
    "fit": bs.fit,
    "select": lambda X, y: bs.select(X, y, **DRAWS),
    "best": lambda X, y: bs.select(X, y, **DRAWS).model(0),
    "second": lambda X, y: bs.select(X, y, Delta=12, **DRAWS).model(1),
    "filtered": lambda X, y: bs.multipath_aic(X, y, tau=0.8, **DRAWS),
    "refiltered": lambda X, y: bs.multipath_aic(X, y, tau=0, **DRAWS).refilter(Delta=6, tau=0.8),
    "part": lambda X, y: bs.multipath_aic(X, y, **DRAWS).plausible_models.refilter(tau=0),
    "forest": lambda X, y: bs.multipath_aic(X, y, **DRAWS).forest.best_model(),
    "stages": lambda X, y: bs.plausible_models(bs.build_paths(X, y), Delta=4),
    "exact": lambda X, y: bs.exact_models(X, y).best_model(),
    "window": bs.occams_window,
    "subset": lambda X, y: bs.best_subset(X, y, n_best=2).model(3, member=1),
    "average": lambda X, y: bs.beam_search(X, y).path("bic").model(2),
    "chosen": lambda X, y: bs.forward_stepwise(X, y).path().select(*NEW),
    "bagged": lambda X, y: bs.bagged_stepwise(X, y, **DRAWS).model(2),
    "tuned": lambda X, y: bs.cross_validate(bs.beam_search, X, y, folds=3, random_state=1),
    "lasso": lambda X, y: bs.cross_validate(bs.relaxed_lasso, X, y, folds=3, random_state=1),
    "pooled": lambda X, y: bs.cross_validate(bs.pooled_beam, X, y, folds=3, random_state=1),
    "pooled on rows": lambda X, y: bs.pooled_beam(X, y).select(*NEW),
    "measured": lambda X, y: bs.cross_validate(bs.select, X, y, folds=3, **DRAWS),
    "estimator": lambda X, y: bs.MultiPathRegressor(**DRAWS).fit(X, y).predictor_,
}


@pytest.mark.parametrize("make", PREDICTORS.values(), ids=PREDICTORS)
def test_every_predictor_is_made_again_in_each_fold(make):
    X, y = problem()
    predictor = make(X, y)
    table = predictor.validate(folds=LABELS)
    error = np.mean((y - by_hand(lambda *rows: make(*rows).judged()[0], X, y)) ** 2)
    assert list(table.columns) == ["apparent", "validated", "lower", "upper"]
    assert table.validated.rmse == pytest.approx(error**0.5, rel=1e-9)
    assert table.validated.r2 == pytest.approx(1 - error / y.var(), rel=1e-9)
    assert table.apparent.rmse == pytest.approx(predictor.evaluate(X, y).rmse, rel=1e-9)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "multinomial", "cox"])
def test_each_family_has_its_metrics_within_their_intervals(family):
    result = bs.select(*problem(family, rows=200), family=family, **DRAWS)
    table, traits = result.validate(**QUICK), FAMILIES[family]
    usual = result.evaluate()
    more = ["brier"] * (traits.has_classes or traits.is_survival)
    more += ["calibration_slope"] * (not traits.predictor_per_class)
    assert list(table.index) == [*usual.index, *more]
    np.testing.assert_allclose(table.apparent[usual.index], usual)
    assert (table.lower < table.validated).all()
    assert (table.validated < table.upper).all()
    curve = pd.DataFrame(table.attrs["calibration"])
    assert curve.predicted.corr(curve.observed) > 0.6
    pd.testing.assert_frame_equal(table, result.validate(**QUICK, n_jobs=2))


def test_binary_metrics_agree_with_other_libraries():
    X, y = problem("binomial")
    table = bs.fit(X, y, family="binomial").validate(folds=LABELS).validated
    predicted = by_hand(lambda *rows: bs.fit(*rows, family="binomial"), X, y)
    folds, linear = [label == LABELS for label in range(4)], logit(predicted)
    areas = [roc_auc_score(y[out], predicted[out]) for out in folds]
    pairs = [y[out].sum() * (1 - y[out]).sum() for out in folds]
    for out in folds:
        model = bs.fit(X[~out], y[~out], family="binomial")
        linear[out] -= logit(model.predict(X[~out])).mean()
    slope = sm.Logit(y, sm.add_constant(linear)).fit(disp=0).params[1]
    assert table.auc == pytest.approx(np.average(areas, weights=pairs))
    assert table.log_loss == pytest.approx(log_loss(y, predicted))
    assert table.brier == pytest.approx(brier_score_loss(y, predicted))
    assert table.calibration_slope == pytest.approx(slope, rel=1e-5)


def test_concordance_counts_the_pairs_of_one_fold_and_stratum_from_two_clusters():
    X, y = problem("cox")
    strata, clusters = np.arange(120) // 60, np.arange(120) % 12
    model = bs.fit(X, y, family="cox", strata=strata, clusters=clusters)
    risk = np.empty(120)
    for out in (label == LABELS for label in range(4)):
        risk[out] = bs.fit(X[~out], y[~out], family="cox", strata=strata[~out]).predict(X[out])
    (time, event), same = y.T, np.equal.outer
    earlier = (time[:, None] < time) | (same(time, time) & (event == 0))
    pairs = earlier & (event[:, None] == 1) & same(LABELS, LABELS) & same(strata, strata)
    expected = (risk[:, None] > risk)[pairs & ~same(clusters, clusters)].mean()
    table = model.validate(folds=LABELS, horizon=0.5)
    assert table.validated.concordance == pytest.approx(expected)
    assert table.apparent.brier == pytest.approx(model.evaluate(horizon=0.5).brier)


def test_an_empty_model_ranks_by_chance_and_has_no_slope():
    X, y = problem("binomial", rows=50, signal=0)
    table = bs.select(X, y, K=0, **DRAWS).validate(random_state=0)
    assert list(table.loc["auc"]) == pytest.approx([0.5] * 4)
    assert table.loc["calibration_slope"].isna().all()


def test_wide_noise_is_not_flattered():
    tables = [
        bs.forward_stepwise(*problem("binomial", 40, 200, seed, 0), family="binomial", max_size=2)
        .model(2)
        .validate(folds=10, repeats=1, random_state=seed)
        for seed in range(25)
    ]
    area = sum(table.loc["auc"] for table in tables) / len(tables)
    assert area.apparent > 0.85
    assert area.validated == pytest.approx(0.5, abs=0.08)


def test_clusters_stay_whole(monkeypatch):
    X, y = problem()
    clusters = np.random.default_rng(0).permutation(120) // 5
    seen = fitted_rows(monkeypatch, bs.fit(X, y, clusters=clusters), repeats=2)
    assert len(seen) == 2 * 20
    assert all(set(np.bincount(clusters[fold.kept_rows])) <= {0, 5} for fold in seen)


def test_blocks_stay_whole_and_their_neighbours_do_not_train(monkeypatch):
    X, y = problem()
    result = bs.select(X, y, block_length=5, **DRAWS)
    seen = []
    run = type(result.specification).run
    monkeypatch.setattr(
        type(result.specification), "run", lambda *given: seen.append(given[1]) or run(*given)
    )
    assert "keep blocks whole" in result.validate(folds=4, random_state=0).attrs["note"]
    for fold in seen:
        absent = np.isin(np.arange(120), fold.kept_rows, invert=True)
        assert absent.sum() in (35, 40)  # 30 are held out, and at an end there is one gap
        assert np.count_nonzero(absent != np.roll(absent, 1)) == 2
        assert set(absent.reshape(-1, 5).sum(axis=1)) == {0, 5}


def test_a_frequency_table_is_validated_as_its_individuals():
    X, y = problem("binomial", rows=60)
    counts = np.random.default_rng(0).integers(1, 9, 60)
    table = bs.fit(X, y, family="binomial", weights=counts, weight_type="frequency")
    rows = bs.fit(X.repeat(counts, axis=0), y.repeat(counts), family="binomial")
    own, expected = table.validate(**QUICK), rows.validate(**QUICK)
    np.testing.assert_allclose(own.iloc[:, :2], expected.iloc[:, :2], rtol=1e-5)
    assert (own.upper - own.lower).auc == pytest.approx((expected.upper - expected.lower).auc, 0.4)


def test_the_labels_of_cross_validate_keep_their_rows_together():
    X, y = problem()
    chosen = bs.cross_validate(bs.forward_stepwise, X, y, folds=LABELS)
    assert chosen.validate().validated.equals(chosen.validate(folds=LABELS).validated)


def test_draws_run_only_where_tau_filters(monkeypatch):
    result, calls, draw = bs.select(*problem(), **DRAWS), [], _core.search_draws
    monkeypatch.setattr(_core, "search_draws", lambda *given: calls.append(1) or draw(*given))
    result.validate(**QUICK)
    assert not calls
    result.refilter(tau=0.5).model(0).validate(**QUICK)
    assert len(calls) == 8


def test_a_backend_gives_the_same_table():
    model = bs.select(*problem("binomial"), **DRAWS).refilter(Delta=4).model(0)
    with joblib.parallel_config(backend="loky", n_jobs=2):
        table = model.validate(**QUICK)
    pd.testing.assert_frame_equal(table, model.validate(**QUICK))


def test_an_interrupt_stops_it_and_leaves_the_result_whole():
    result = bs.select(*problem(), **DRAWS)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    before, timer = result.validate(**QUICK), threading.Timer(0.2, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        result.validate(repeats=1000)
    pd.testing.assert_frame_equal(before, result.validate(**QUICK))


def test_effort_cuts_the_repeats_then_the_folds_and_says_so():
    result = bs.select(*problem("binomial"), **DRAWS)
    plans, effort = [], 1.0
    with pytest.raises(ValueError, match=r"5 folds would take.*validate\(\)"):
        while True:
            about = result.validate(effort=effort, random_state=0).attrs
            plans.append(about["folds"] * about["repeats"])
            assert ("effort" in about["note"]) == (plans[-1] < 100)
            effort /= 3
    assert plans == sorted(plans, reverse=True)
    assert plans[0] == 100
    assert 5 <= plans[-1] < 20


def test_a_result_without_its_rows_says_so(tmp_path):
    X, y = problem()
    result, subset = bs.select(X, y, **DRAWS), bs.beam_search(X, y).model(2)
    result.save(tmp_path / "saved")
    for loaded in (bs.load(tmp_path / "saved"), bs.load(tmp_path / "saved").model(0)):
        with pytest.raises(ValueError, match="loaded from a file has no rows"):
            loaded.validate()
    assert pickle.loads(pickle.dumps(result)).validate(**QUICK).equals(result.validate(**QUICK))
    with pytest.raises(ValueError, match="pickle"):
        pickle.loads(pickle.dumps(subset)).validate()
    with pytest.raises(ValueError, match="picked by its row"):
        result.forest.model(1).validate()
    with pytest.raises(ValueError, match="scores from elsewhere"):
        bs.plausible_models(result.forest, result.stability).validate()
    X[0, 0] = 9
    with pytest.raises(ValueError, match="changed in place"):
        subset.validate()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "folds"),
        ({"folds": 121}, "only 120 rows"),
        ({"repeats": 0}, "repeats"),
        ({"level": 95}, "level"),
        ({"horizon": 2}, "only to family='cox'"),
        ({"effort": 0}, "effort"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        bs.fit(*problem()).validate(**options)


def test_prediction_intervals_cover_after_a_search_that_overfits():
    covered = []
    for seed in range(30):
        X, y = problem(rows=560, columns=40, seed=seed)
        model = bs.build_paths(X[:60], y[:60], L=1).best_model()
        limits = model.predict_interval(X[60:], 0.9)
        covered.append(np.mean((limits.lower < y[60:]) & (y[60:] < limits.upper)))
    assert np.mean(covered) == pytest.approx(0.9, abs=0.035)


def test_prediction_intervals_of_one_model_have_the_shape_of_the_classical_ones():
    (X, y), random = problem(rows=400), np.random.default_rng(1)
    weights, new, own = random.uniform(0.5, 4, 400), 6 * NEW[0][:9], np.arange(1.0, 10)
    y = 0.8 * X[:, 0] + random.standard_normal(400) / weights**0.5
    model = bs.fit(X, y, weights=weights)
    limits = model.predict_interval(new, weights=own)
    classical = sm.WLS(y, sm.add_constant(X), weights).fit()
    expected = classical.get_prediction(sm.add_constant(new), weights=own).conf_int(obs=True)
    ratios = (limits.upper - limits.lower) / np.ptp(expected, axis=1)
    np.testing.assert_allclose(ratios, ratios[0])
    assert ratios[0] == pytest.approx(1, abs=0.1)
    with pytest.raises(ValueError, match="need weights="):
        model.predict_interval(new)
    with pytest.raises(ValueError, match="400 rows are too few"):
        model.predict_interval(new, 0.999, weights=own)
    with pytest.raises(ValueError, match="for family='gaussian'"):
        bs.fit(*problem("poisson"), family="poisson").predict_interval(new)
