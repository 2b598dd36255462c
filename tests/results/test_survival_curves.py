"""predict_survival and calibration, from every kind of result and through every interface."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV

import beamstep as bs
from beamstep.command import main
from beamstep.results.diagnostics import calibration
from tests.follow_up import TERMS, cohort

DATA, NEW, TIMES = cohort(0, weighted=True), cohort(1), [9, 0, 2.5]
OPTIONS = {"data": DATA, "family": "cox", "weights": "w", "weight_type": "likelihood"}


def formula(terms=TERMS):
    return f"Surv(start, stop, event) ~ {' + '.join(terms)} + strata(g) + offset(o)"


def curves(terms):
    return bs.fit(formula(terms), **OPTIONS).predict_survival(NEW, TIMES)


def copies(result, folder):
    result.save(folder / "first")
    bs.load(folder / "first").save(folder / "second")
    return result, bs.load(folder / "second"), pickle.loads(pickle.dumps(result))


@pytest.mark.parametrize(
    "make",
    [
        lambda: bs.multipath_aic(formula(), **OPTIONS, B=2, Delta=6, tau=0, random_state=0),
        lambda: bs.select(
            formula(),
            data=DATA,
            weights="w",
            weight_type="likelihood",
            B=2,
            Delta=12,
            random_state=0,
        ),
        lambda: bs.occams_window(formula(), **OPTIONS),
    ],
)
def test_a_set_averages_its_models_curves(make, tmp_path):
    result = make()
    models = getattr(result, "plausible_models", result)
    each = [curves(terms) for terms in models.models["variables"]]
    assert len(each) > 1
    for copy in copies(result, tmp_path):
        survival = copy.predict_survival(NEW, TIMES)
        assert_allclose(survival, np.tensordot(models.weights, each, 1), rtol=1e-7)
        assert_array_equal(survival[:, 1], 1)
        for model in copies(copy.model(1), tmp_path):
            assert_allclose(model.predict_survival(NEW, TIMES), each[1], rtol=1e-7)


def test_beams_paths_and_candidates(tmp_path):
    data = DATA.copy()
    beam = bs.beam_search(formula(), **(OPTIONS | {"data": data}), width=3)
    data.loc[:, TERMS] = 0.0
    each = [curves(terms) for terms in beam.subsets[2]]
    for copy in copies(beam, tmp_path):
        for candidate in copies(copy.model(2, 1), tmp_path):
            assert_allclose(candidate.predict_survival(NEW, TIMES), each[1], atol=1e-5)
        for path in copies(copy.path(), tmp_path):
            assert_allclose(path.model(2).predict_survival(NEW, TIMES), np.mean(each, 0), atol=1e-5)
            assert np.isfinite(path.select(NEW).evaluate(NEW, ("stop", "event"), horizon=3)).all()
    assert DATA["a"].to_numpy().tobytes()[:16] not in pickle.dumps(beam)


def test_a_file_of_version_1_says_why_it_has_no_curves():
    result = bs.load(Path(__file__).parents[1] / "data/version_1/multipath_cox.beamstep")
    with pytest.raises(ValueError, match=r"no baseline hazard: it was saved by beamstep 0\.1"):
        result.predict_survival(NEW, TIMES)


def test_held_out_calibration_uses_the_training_baseline():
    model = bs.fit("Surv(stop, event) ~ a + b + strata(g)", data=cohort(0, n=2000), family="cox")
    same, tenfold = (model.outcomes(cohort(1, n=2000, hazard=each))[0] for each in (1, 10))
    good, bad = (calibration(outcome, 4, False, 3) for outcome in (same, tenfold))
    assert_allclose(good["predicted"], bad["predicted"])
    assert_allclose(good["observed"], good["predicted"], atol=0.06)
    assert (bad["lower"] > bad["predicted"] + 0.2).all()
    assert (
        abs(np.mean(same.observed - same.expected))
        < 0.1
        < np.mean(tenfold.observed - tenfold.expected)
    )
    assert model.plot_calibration(NEW, horizon=3).get_xlabel() == "Predicted risk by time 3"


def test_new_rows_need_their_strata():
    X, y, g = DATA[TERMS].to_numpy(), DATA[["stop", "event"]].to_numpy(), DATA["g"].to_numpy()
    model = bs.fit(X, y, family="cox", strata=g)
    assert_array_equal(model.evaluate(X, y, strata=g + 10), model.evaluate())
    assert model.predict(X).shape == (120,)
    censored = model.evaluate(X, y * [1, 0], strata=g, horizon=3)["brier"]
    assert censored == pytest.approx(
        np.mean((1 - model.predict_survival(X, 3, strata=g))[y[:, 0] >= 3] ** 2)
    )
    for call, message in [
        (lambda: model.predict_survival(X, 1), "need strata="),
        (lambda: model.predict_survival(X, 1, strata=g + 1), "stratum 3, which the training"),
        (lambda: model.predict_survival(X, np.nan, strata=g), "NaN"),
        (lambda: model.evaluate(X, y, strata=g + 10, horizon=3), "no baseline hazard"),
        (lambda: model.evaluate(X, y * [1, 0], strata=g, horizon=1e4), "followed only until"),
        (lambda: bs.fit(formula(), **OPTIONS).evaluate(horizon=3), "followed from the start"),
        (lambda: bs.fit(X, y, family="cox").predict_survival(X, 1, strata=g), "take no strata"),
        (lambda: bs.fit(X, y[:, 0]).predict_survival(X, 1), "needs family='cox'"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_the_estimator_follows_scikit_survival():
    X, g = DATA[TERMS], DATA["g"]
    y = np.array(
        list(zip(DATA["event"], DATA["stop"], strict=True)), [("died", "?"), ("days", "f8")]
    )
    estimator = bs.MultiPathSurvival(B=3, random_state=0).fit(X, y, strata=g)
    result, times = estimator.predictor_, estimator.unique_times_
    assert result.schema.strata.count == 3
    assert_allclose(np.exp(estimator.predict(X)), result.predict(X))
    assert estimator.score(X, y, strata=g) == result.evaluate()["concordance"]
    assert list(estimator.transform(X).shape) == [120, estimator.support_.sum()]
    table = estimator.predict_survival_function(X, return_array=True, strata=g)
    assert_array_equal(table, result.predict_survival(X, np.unique(DATA["stop"]), strata=g))
    survival = estimator.predict_survival_function(X, strata=g)[7]
    hazard = estimator.predict_cumulative_hazard_function(X, strata=g)[7]
    assert_array_equal((survival.x, survival.y), (times, table[7]))
    assert_allclose(survival(TIMES), result.predict_survival(X, TIMES, strata=g)[7])
    assert_allclose(np.exp(-hazard(TIMES)), survival(TIMES))
    search = GridSearchCV(estimator, {"K": [0, 2]}, cv=2, error_score="raise").fit(X, y)
    assert search.best_params_ == {"K": 2}
    gaps = X.assign(a=X["a"].where(X.index != 7))
    estimator.set_params(missing="drop").fit(gaps, y, strata=g)
    assert estimator.score(gaps, y, strata=g) == estimator.predictor_.evaluate()["concordance"]
    table = estimator.predict_survival_function(gaps, return_array=True, strata=g)
    assert_array_equal(np.isnan(table).any(axis=1), X.index == 7)


@pytest.mark.parametrize(
    "model",
    [
        ["--target", "stop", "--event", "event", "--start", "start", "--strata", "g"],
        ["--formula", "Surv(start, stop, event) ~ . + strata(g)"],
    ],
)
def test_the_command(model, tmp_path, capsys):
    data, saved, out = (str(tmp_path / name) for name in ("data.csv", "saved", "out.csv"))
    DATA[[*TERMS, "start", "stop", "event", "g"]].to_csv(data, index=False)
    assert main(["select", data, *model, "-B", "3", "--seed", "0", "--save", saved]) == 0
    assert "Stratified by g" in capsys.readouterr().out
    assert main(["predict", saved, data, "--times", "2", "7.5", "-o", out]) == 0
    result = bs.load(saved)
    best = bs.fit(
        DATA[list(result.model().variables)],
        DATA[["start", "stop", "event"]],
        family="cox",
        strata=DATA["g"],
    )
    assert_allclose(result.model().coef, best.coef)
    expected = result.predict_survival(DATA, [2, 7.5])
    assert_allclose(pd.read_csv(out)[["survival_2", "survival_7.5"]], expected)


def test_the_report_judges_a_horizon(tmp_path):
    model = bs.fit("Surv(stop, event) ~ a + b + strata(g)", **OPTIONS)
    model.report(tmp_path / "page.html", NEW, horizon=4)
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "survival up to time 4" in page
    assert f"{model.evaluate(NEW, horizon=4)['brier']:.3g}" in page


@pytest.mark.parametrize("validate", [True, False])
def test_a_report_takes_a_horizon_without_held_out_rows(tmp_path, validate):
    model = bs.fit(NEW[["a"]], (NEW["stop"], NEW["event"]), family="cox")
    model.report(tmp_path / "page.html", horizon=4, validate=validate)
    assert "survival up to time 4." in (tmp_path / "page.html").read_text("utf-8")
