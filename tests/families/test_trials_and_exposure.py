import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import expit
from sklearn.model_selection import KFold

import beamstep as bs
from beamstep.command import main


def doses(seed=0, rows=60, columns=5, spread=0.0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.standard_normal((rows, columns))).add_prefix("x")
    trials = random.integers(1, 40, rows)
    linear = X["x0"] - 0.5 * X["x1"] + spread * random.standard_normal(rows)
    return X, random.binomial(trials, expit(linear)), trials


def test_trials_give_the_results_of_the_expanded_rows():
    X, dead, trials = doses()
    counts = np.column_stack((dead, trials - dead))
    each = X.loc[X.index.repeat(trials)].reset_index(drop=True)
    outcomes = np.tile([1, 0], len(X)).repeat(counts.ravel())
    expected = bs.select(each, outcomes, B=5, random_state=0)
    table, quick = X.assign(dead=dead, n=trials), {"B": 5, "random_state": 0}
    for result, held_out in (
        (bs.select(X, dead, trials=trials, **quick), (X, counts)),
        (bs.select(X, counts, family="binomial", **quick), (X, counts)),
        (bs.select(table, "dead", trials="n", **quick), (table,)),
        (bs.select("cbind(dead, n - dead) ~ .", data=table, **quick), (table,)),
    ):
        assert_frame_equal(result.plausible_models.models, expected.plausible_models.models)
        assert_allclose(result.model(0).standard_errors, expected.model(0).standard_errors)
        assert_allclose(result.evaluate(*held_out), expected.evaluate())


def test_validation_counts_the_trials():
    X, dead, trials = doses()
    table = bs.select(X, dead, trials=trials, B=2).validate(random_state=0)
    each = X.loc[X.index.repeat(trials)].reset_index(drop=True)
    outcomes = np.tile([1, 0], len(X)).repeat(np.column_stack((dead, trials - dead)).ravel())
    expected = bs.select(each, outcomes, B=2).validate(random_state=0)
    assert_allclose(table.loc["log_loss"], expected.loc["log_loss"], atol=0.01)


def test_draws_and_splits_of_the_users_rows_take_both_outcomes():
    X, dead, trials = doses()
    every = bs.stability(X, dead, trials=trials, resamples=[np.arange(60)], K=2)
    assert list(every.pi) == [1, 1, 0, 0, 0]
    estimator = bs.BeamClassifier(cv=KFold(3)).fit(X, dead, trials=trials)
    assert list(estimator.classes_) == [0, 1]
    assert estimator.support_[:2].all()


@pytest.mark.parametrize(("rows", "columns"), [(60, 10), (40, 40)])
def test_only_overdispersed_rows_become_clusters_and_noise_stays_out(rows, columns):
    clustered, noise, plain_noise = np.zeros(2), 0, 0
    for seed in range(20):
        for spread in (0, 1):
            X, dead, trials = doses(seed, rows, columns, spread)
            forest = bs.build_paths(X, dead, trials=trials, criterion="ebicc", L=1)
            clustered[spread] += forest.schema.weighting.n_clusters == rows
        plain = bs.build_paths(X, dead, trials=trials, criterion="ebicc", L=1, dispersion=1)
        noise += len({*forest.best_model().variables} - {"x0", "x1"})
        plain_noise += len({*plain.best_model().variables} - {"x0", "x1"})
    assert clustered[0] <= 1
    assert clustered[1] >= 18
    assert noise <= 6 < plain_noise


@pytest.mark.parametrize(
    ("y", "options", "cause"),
    [
        ([1, 5, 0, 3], {"trials": [4] * 4}, "exceed the trials, but row 1"),
        ([0.25, 0.5, 0, 1], {"trials": [4] * 4}, "events must be counts"),
        ([4, 4, 4, 4], {"trials": [4] * 4}, "only one class"),
        ([1, 2, 0, 3], {"trials": [4] * 4, "weights": [1, 2, 1, 1]}, "leave weights out"),
        ([1, 2, 0, 3], {"trials": [4] * 4, "family": "poisson"}, "trials is for"),
        ([1, 2, 0, 3], {"exposure": [1, 1, 0, 1]}, "positive, but row 2"),
        ([1, 2, 0, 3], {"exposure": [1] * 4, "family": "gaussian"}, "exposure is for"),
    ],
)
def test_refusals(y, options, cause):
    with pytest.raises(ValueError, match=cause):
        bs.fit(np.arange(4.0)[:, None], y, **options)


def claims():
    X, _, years = doses()
    return X, np.random.default_rng(1).poisson(years * np.exp(X["x0"] / 2)), years


def test_an_exposure_is_an_offset_of_its_logarithm(tmp_path):
    X, y, years = claims()
    expected = bs.fit(X, y, family="poisson", offset=np.log(years))
    means = expected.predict(X, offset=np.log(years))
    model = bs.fit(X, y, exposure=years)
    assert_frame_equal(model.coefficients(), expected.coefficients())
    assert_allclose(model.predict(X, exposure=years), means)
    assert_allclose(model.predict(X, offset=np.log(years)), means)
    assert_allclose(model.evaluate(X, y, exposure=years), expected.evaluate())
    with pytest.raises(ValueError, match="new rows need it"):
        model.predict(X)
    with pytest.raises(ValueError, match="take none"):
        expected.predict(X, exposure=years)

    table = X.assign(years=years)
    bs.fit(table, y, exposure="years", offset=np.ones(60)).save(tmp_path / "saved")
    assert_allclose(bs.load(tmp_path / "saved").predict(table, offset=np.ones(60)), means)

    estimator = bs.MultiPathRegressor(family="poisson", B=5).fit(X, y, exposure=years)
    rate = estimator.predict(X, exposure=np.ones(60))
    assert_allclose(estimator.predict(X, exposure=years), rate * years)
    assert estimator.score(X, y, exposure=years) > 0.9


@pytest.mark.parametrize("role", ["trials", "exposure"])
def test_the_command(role, tmp_path):
    X, y, values = doses() if role == "trials" else claims()
    rows, saved, out = (str(tmp_path / name) for name in ("rows.csv", "saved", "out.csv"))
    table = X.assign(y=y, n=values)
    table.to_csv(rows, index=False)
    assert main(["select", rows, "--target", "y", f"--{role}", "n", "--save", saved]) == 0
    assert main(["predict", saved, rows, "--output", out]) == 0
    expected = bs.select(table, "y", **{role: "n"}, B=2).predict(table)
    assert_allclose(pd.read_csv(out).iloc[:, -1], expected)
