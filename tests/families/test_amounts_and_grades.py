"""What is particular to gamma, Tweedie and ordinal. The oracle and parity/ check their fits."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.metrics import log_loss, mean_tweedie_deviance
from statsmodels.tools import numdiff

import beamstep as bs
from beamstep.command import main
from tests.problems import response, simple_problem

GRADES = ["poor", "fair", "good", "best"]


def graded():
    X, y = simple_problem("ordinal", columns=4)
    return pd.DataFrame(X, columns=list("abcd")), pd.Categorical.from_codes(y, GRADES, True)


@pytest.mark.parametrize("family", ["gamma", "tweedie"])
def test_the_units_of_y_and_of_the_weights_change_no_choice(family):
    X, y = simple_problem(family)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    plain = bs.build_paths(X, y, family=family, weights=weights).all_models
    for y_unit, weight_unit in ((1e12, 1), (1e-12, 1), (1, 1e6)):
        found = bs.build_paths(X, y * y_unit, family=family, weights=weights * weight_unit)
        assert list(found.all_models["variables"]) == list(plain["variables"])
        shift = 2 * np.count_nonzero(y) * np.log(y_unit)
        assert_allclose(found.all_models["aic"] - shift, plain["aic"], rtol=0, atol=1e-7)


def test_gamma_weights_are_precisions():
    X, y = simple_problem("gamma")
    weights = np.random.default_rng(0).uniform(0.1, 30, len(y))
    model = bs.fit(X, y, family="gamma", weights=weights)
    shape = weights * len(y) / model.deviance
    expected = stats.gamma.logpdf(y, shape, scale=model.predict(X) / shape).sum()
    assert model.log_likelihood == pytest.approx(expected, rel=0, abs=1e-8)


@pytest.mark.parametrize("family", ["gamma", "tweedie"])
def test_only_tails_heavier_than_the_familys_are_corrected_for(family):
    X, y = simple_problem(family, rows=3000)
    assert (bs.build_paths(X, y, family=family).design_effects == 1).all()
    y = y * np.random.default_rng(1).lognormal(0, 1.2, len(y))
    assert bs.build_paths(X, y, family=family).design_effects.min() > 1.5


def test_robust_errors_of_grades_are_the_sandwich_of_numerical_scores():
    X, y = simple_problem("ordinal", columns=3)
    clusters = np.arange(len(y)) // 5
    plain, robust = (bs.fit(X, y, family="ordinal", clusters=each) for each in (None, clusters))
    estimate = plain.coefficients()["estimate"].to_numpy()

    def by_cluster(values):
        shares = -np.diff(special.expit(values[:3] + X @ values[3:, None]), prepend=1, append=0)
        return np.bincount(clusters, np.log(shares[np.arange(len(y)), y]))

    bread = np.linalg.inv(numdiff.approx_hess(estimate, lambda values: by_cluster(values).sum()))
    influence = numdiff.approx_fprime(estimate, by_cluster, centered=True) @ bread
    assert_allclose(plain.standard_errors, np.sqrt(-bread.diagonal()), rtol=1e-4)
    assert_allclose(robust.standard_errors, np.sqrt((influence**2).sum(0) * 30 / 29), rtol=1e-4)


def test_mostly_zero_amounts_give_noise_a_chi_squared_gain():
    """The mean deviance in place of the dispersion would give about half."""
    random = np.random.default_rng(0)
    X = random.standard_normal((4000, 400))
    y = response("tweedie", np.zeros(4000), random, dispersion=50)
    assert np.mean(y == 0) > 0.93
    models = bs.beam_search(X, y, family="tweedie", width=400, max_size=1).forest.all_models
    gains = models["aic"].iloc[0] + 2 - models["aic"].iloc[1:]
    assert len(gains) == 400
    assert 0.8 < gains.mean() < 1.25


@pytest.mark.parametrize("family", ["gamma", "tweedie"])
def test_an_exact_fit_needs_no_further_term(family):
    X, _ = simple_problem(family)
    result = bs.select(X, np.exp(X[:, 0] - X[:, 3]), family=family, B=5, random_state=0)
    assert result.model(0).variables == ("x0", "x3")


def test_the_power_goes_with_the_model(tmp_path):
    X, y = simple_problem("tweedie")
    estimator = bs.MultiPathRegressor(family="tweedie", power=1.2, B=5).fit(X, y)
    estimator.result_.save(tmp_path / "saved.beamstep")
    model = bs.load(tmp_path / "saved.beamstep").model(0)
    expected = mean_tweedie_deviance(y, model.predict(X), power=1.2)
    assert model.evaluate(X, y)["deviance"] == pytest.approx(expected)
    assert model.deviance == pytest.approx(expected * len(y))
    assert "with power 1.2" in model.summary()


@pytest.mark.parametrize(
    ("y", "options", "cause"),
    [
        ([1, 2, 0, 3], {"family": "gamma"}, "positive .the tweedie family takes zeros.*row 2"),
        ([1, -2, 0, 3], {"family": "tweedie"}, "negative, but row 1"),
        ([0, 0, 0, 0], {"family": "tweedie"}, "every value of y is zero"),
        ([2, 2, 2, 2], {"family": "gamma"}, "y is constant"),
        ([1, 2, 0, 3], {"family": "tweedie", "power": 2}, "2 the gamma"),
        ([1, 2, 0, 3], {"family": "poisson", "power": 1.5}, "power has no meaning"),
        (["low", "high", "mid", "low"], {"family": "ordinal"}, "no stated order"),
    ],
)
def test_refusals(y, options, cause):
    with pytest.raises(ValueError, match=cause):
        bs.fit(np.arange(4.0)[:, None], y, **options)


def test_two_grades_are_a_logistic_regression():
    X, y = simple_problem("binomial")
    ordinal, logistic = (bs.fit(X, y, family=family) for family in ("ordinal", "binomial"))
    assert_allclose(ordinal.coefficients(), logistic.coefficients(), rtol=1e-6, atol=1e-12)
    assert ordinal.bic == pytest.approx(logistic.bic)


def test_select_infers_the_order_from_a_categorical_or_a_formula():
    X, y = graded()
    result = bs.select(X, y, B=5, random_state=0)
    assert (result.schema.family, result.classes) == ("ordinal", tuple(GRADES))
    formula = "ordered(y, c('poor', 'fair', 'good', 'best')) ~ ."
    same = bs.select(formula, data=X.assign(y=y.astype(str)), B=5, random_state=0)
    assert_allclose(same.predict(X), result.predict(X))

    model = result.model(0)
    names = [f"(Intercept: above {grade})" for grade in GRADES[:-1]]
    assert list(model.coefficients().index) == [*names, *model.variables]
    assert list(model.odds_ratios().index) == list(model.variables)
    assert list(model.term_tests()["coefficients"]) == [1] * len(model.variables)


@pytest.mark.parametrize("family", ["gamma", "tweedie", "ordinal"])
def test_selection_leaves_the_interval_of_a_strong_term_nearly_alone(family):
    X, y = simple_problem(family, rows=600)
    model = bs.select(X, y, family=family, B=2, random_state=0).model(0)
    ours, wald = (model.coefficients(ignore_selection=each).loc["x0"] for each in (False, True))
    assert_allclose(ours[["lower", "upper"]], wald[["lower", "upper"]], atol=wald.iloc[1] / 4)


def test_a_classifier_keeps_the_order_in_its_model_and_sorts_its_columns():
    X, y = graded()
    estimator = bs.MultiPathClassifier(family="ordinal", B=5).fit(X, pd.Series(y))
    shares = estimator.predict_proba(X)
    assert (list(estimator.classes_), estimator.result_.classes) == (sorted(GRADES), tuple(GRADES))
    assert log_loss(y, shares) == pytest.approx(estimator.result_.evaluate()["log_loss"])
    assert_allclose(np.exp(estimator.decision_function(X)), shares)
    assert list(estimator.predict(X)) == list(estimator.result_.predict_class(X))
    assert (estimator.coef_.shape, estimator.intercept_.shape) == ((1, 4), (3,))


def test_the_command_takes_the_order(tmp_path, capsys):
    X, y = graded()
    X.assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    call = ["select", str(tmp_path / "rows.csv"), "--target", "y", "--order"]
    assert main([*call, *GRADES]) == 0
    assert "'poor' < 'fair' < 'good' < 'best'" in capsys.readouterr().out
    assert main([*call, *GRADES[1:]]) != 0
    assert "lacks 'poor'" in capsys.readouterr().err
