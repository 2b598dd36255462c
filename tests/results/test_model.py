"""One fitted model, against statsmodels and the oracle."""

import mpmath
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import beamstep as bs
from tests.oracles import search as oracle
from tests.problems import FAMILIES, random_problem, simple_problem


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("family", FAMILIES)
def test_the_likelihood_is_the_oracles(family, seed):
    problem = random_problem(seed, family)
    model = bs.fit(problem.X, problem.y, **problem.data_options())
    kept = {name: at for name, at in problem.terms.items() if name not in problem.exclude}
    expected = oracle.fit(family, oracle.Rows.of(problem), np.concatenate(list(kept.values())))

    assert set(model.variables) == set(kept)
    assert model.log_likelihood == pytest.approx(expected.log_likelihood, rel=0, abs=1e-7)
    assert model.aic == pytest.approx(2 * expected.parameters - 2 * model.log_likelihood)


# statsmodels has logarithms of differences for ordinal's thresholds. parity/ compares those.
@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "ordinal"])
def test_coefficients_errors_and_intervals_are_statsmodels(family):
    X, y = simple_problem(family, columns=4)
    random = np.random.default_rng(1)
    options = {} if family == "multinomial" else {"offset": random.normal(0, 0.2, len(X))}
    if family not in ("multinomial", "cox"):
        options["weights"] = random.uniform(0.5, 2, len(X))
    model = bs.fit(X, y, family=family, **options)
    ours, theirs = model.coefficients(level=0.9), model.to_statsmodels()

    assert_allclose(ours["estimate"], np.ravel(theirs.params), rtol=1e-5)
    assert_allclose(model.standard_errors, np.ravel(theirs.bse), rtol=1e-4)
    assert_allclose(ours["p_value"], np.ravel(theirs.pvalues), rtol=1e-2)
    if family != "multinomial":
        assert_allclose(ours[["lower", "upper"]], theirs.conf_int(alpha=0.1), atol=1e-4)
    assert "ignore selection" in ours.attrs["note"]
    assert "ignore selection" in model.summary()


@pytest.mark.parametrize("family", FAMILIES)
def test_predictions_follow_from_the_coefficients(family):
    X, y = simple_problem(family, columns=3)
    model = bs.fit(X, y, family=family)
    linear = X @ model.coef.to_numpy()
    linear = (linear[:, None] if family == "ordinal" else linear) + np.asarray(model.intercept)
    if family == "ordinal":
        expected = -np.diff(1 / (1 + np.exp(-linear)), prepend=1, append=0)
    elif family == "multinomial":
        odds = np.column_stack([np.ones(len(X)), np.exp(linear)])
        expected = odds / odds.sum(axis=1, keepdims=True)
    else:
        means = {"gaussian": linear, "binomial": 1 / (1 + np.exp(-linear))}
        expected = means.get(family, np.exp(linear))

    assert_allclose(model.predict(X), expected, rtol=1e-12)
    assert model.evaluate().name == "training"
    assert model.evaluate(X, y).name == "held-out"
    assert_allclose(model.evaluate(), model.evaluate(X, y))


def test_labels_and_odds_ratios():
    # The odds of "ill" are 30 / 10 among the exposed and 20 / 40 among the others.
    counts = [40, 20, 10, 30]
    X = pd.DataFrame({"exposed": np.repeat([0, 0, 1, 1], counts)})
    model = bs.fit(X, np.repeat(["fine", "ill", "fine", "ill"], counts), family="binomial")
    margin = 1.959964 * np.sqrt(np.sum(1 / np.array(counts)))

    assert_allclose(model.odds_ratios().loc["exposed"], 6 * np.exp([0, -margin, margin]), rtol=1e-6)
    assert "The event is 'ill'" in model.summary()
    assert list(model.predict_class(X.iloc[[0, -1]])) == ["fine", "ill"]
    assert list(model.predict_class(X.iloc[[0, -1]], cutoff=0.2)) == ["ill", "ill"]


def test_the_summary_names_the_reference_levels():
    X, y = bs.datasets.load_election_1996()
    frame = X.assign(vote=y)
    model = bs.fit(X, y, family="binomial", exclude=["education"])
    assert "Levels are compared with party[independent].\n" in model.summary()
    # Without its parts, an interaction has a slope for every level.
    assert "compared" not in bs.fit("vote ~ party:age", data=frame, family="binomial").summary()


def test_an_offset_reaches_predictions():
    X, y = simple_problem("poisson")
    model = bs.fit(X, y, family="poisson", offset=np.zeros(len(X)))
    doubled = model.predict(X, offset=np.full(len(X), np.log(2)))
    assert_allclose(doubled, 2 * bs.fit(X, y, family="poisson").predict(X))


def test_an_aliased_column_is_named_and_has_no_error():
    X, y = simple_problem("gaussian", columns=3)
    with pytest.warns(bs.BeamstepWarning, match="Aliased.*x3"):
        model = bs.fit(np.column_stack([X, X[:, 0] - X[:, 1]]), y)

    assert (model.aliased, model.coef["x3"]) == (("x3",), 0)
    assert list(model.standard_errors.isna()) == [False] * 4 + [True]
    assert model.aic == pytest.approx(bs.fit(X, y).aic)


def test_a_level_with_only_zero_counts_is_unbounded():
    X, y = simple_problem("poisson", columns=3)
    X[:, 2] = (y == 0) & (np.arange(len(y)) < 60)
    with pytest.warns(bs.BeamstepWarning, match="x2 are unbounded"):
        model = bs.fit(X, y, family="poisson")

    assert list(model.coefficients().loc["x2", ["lower", "upper"]]) == [-np.inf, np.inf]
    assert "unbounded" in model.summary()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, X, y: model.odds_ratios(), "no odds ratios"),
        (lambda model, X, y: model.predict_class(X), "no classes"),
        (lambda model, X, y: model.coefficients(level=95), "level"),
        (lambda model, X, y: model.evaluate(y=y), "give X"),
        (lambda model, X, y: bs.confusion_metrics(model), "binomial"),
    ],
)
def test_a_request_without_meaning_is_refused(call, message):
    X, y = simple_problem("gaussian")
    with pytest.raises(ValueError, match=message):
        call(bs.fit(X, y), X, y)


@pytest.mark.parametrize("form", ["array", "frame", "formula", "reordered", "transformed"])
def test_a_model_neither_shares_nor_locks_the_users_rows(form):
    values = np.random.default_rng(0).standard_normal((30, 4))
    frame = pd.DataFrame(values, columns=["a", "b", "c", "y"], copy=False)
    formulas = {"formula": "y ~ .", "reordered": "y ~ c + a + b", "transformed": "y ~ a + b + I(c)"}
    if form in formulas:
        model = bs.fit(formulas[form], data=frame)
    else:
        model = bs.fit(values[:, :3], values[:, 3]) if form == "array" else bs.fit(frame, "y")
    rows = np.column_stack((np.ones(30), values[:, :3]))
    expected = rows @ np.linalg.lstsq(rows, values[:, 3], rcond=None)[0]
    values[:] = 0
    assert_allclose(model.observed_and_predicted()[1], expected, atol=1e-12)


@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
def test_counts_near_a_billion_keep_their_likelihood(family):
    random = np.random.default_rng(0)
    X = random.standard_normal((60, 3))
    spread = 1 if family == "poisson" else random.gamma(20, 1 / 20, 60)
    y = random.poisson(5e8 * np.exp(0.2 * X[:, 0]) * spread)
    model = bs.build_paths(X, y, family=family).best_model()

    def log_density(count, mean):
        if family == "poisson":
            return count * mpmath.log(mean) - mean - mpmath.loggamma(count + 1)
        theta = mpmath.mpf(model.dispersion)
        ways = mpmath.loggamma(count + theta) - mpmath.loggamma(theta) - mpmath.loggamma(count + 1)
        total = mean + theta
        return ways + theta * mpmath.log(theta / total) + count * mpmath.log(mean / total)

    with mpmath.workdps(40):
        exact = sum(map(log_density, y.tolist(), map(mpmath.mpf, model.predict(X).tolist())))
    assert model.log_likelihood == pytest.approx(float(exact), rel=0, abs=1e-6)
    assert model.coef["x0"] == pytest.approx(0.2, abs=1e-4 if family == "poisson" else 0.1)


@pytest.mark.filterwarnings("ignore::beamstep.BeamstepWarning")
@pytest.mark.parametrize("family", ["cox", "multinomial"])
def test_a_monotone_likelihood_and_a_separated_class_are_unbounded(family):
    random = np.random.default_rng(0)
    apart = np.arange(90) < 30
    X = pd.DataFrame({"noise": random.standard_normal(90), "apart": apart})
    responses = {
        "cox": (np.arange(90.0), np.ones(90)),
        "multinomial": np.where(apart, 2, random.integers(0, 2, 90)),
    }
    model = bs.build_paths(X, responses[family], family=family).best_model()
    assert "apart" in model.unbounded
    assert np.isfinite(model.aic)
