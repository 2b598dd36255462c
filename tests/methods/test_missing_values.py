"""missing="indicate", missing="impute" and imputations=. parity/test_mice.py has Rubin's rules."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import beamstep as bs
from beamstep.command import main
from beamstep.families import FAMILIES
from beamstep.inputs import prepare
from beamstep.inputs.imputation import _outcomes
from beamstep.metrics import Observed

KEEPING = ["indicate", "impute"]


def study(rows=240, seed=0):
    """The complete columns, the same with gaps, and y. a and b are correlated."""
    random = np.random.default_rng(seed)
    a, c, d = random.standard_normal((3, rows))
    X = pd.DataFrame({"a": a, "b": 0.8 * a + 0.6 * d, "c": np.exp(c), "e": random.random(rows)})
    X["g"] = random.choice(["p", "q", "r"], rows)
    y = 2 * a + c + 2 * (X["g"] == "r") + random.standard_normal(rows)
    gappy = X.copy()
    for name in "acg":
        gappy.loc[random.random(rows) < 0.2, name] = np.nan
    return X, gappy, y.rename("y")


def responses(y):
    return {
        "gaussian": y,
        "binomial": y > y.median(),
        "poisson": np.exp(y / 4).round(),
        "negative_binomial": np.exp(y / 2).round(),
        "multinomial": pd.qcut(y, 3, labels=False),
        "ordinal": pd.qcut(y, 3, labels=False),
        "gamma": np.exp(y / 4),
        "tweedie": np.maximum(y, 0),
        "cox": (np.exp(-y / 2), np.arange(len(y)) % 4 > 0),
    }


def by_hand(X, fill):
    return pd.DataFrame(
        {"a": X["a"].fillna(fill), "gap": X["a"].isna(), "g": X["g"].fillna("z"), "b": X["b"]}
    )


@pytest.mark.parametrize("as_formula", [False, True])
def test_indicators_fit_as_columns_made_by_hand_whatever_the_fill(as_formula):
    _, X, y = study()
    X, new = X[["a", "g", "b"]], study(seed=1)[1]
    arguments = {"X": "y ~ .", "data": X.assign(y=y)} if as_formula else {"X": X, "y": y}
    model, expected = bs.fit(**arguments, missing="indicate"), bs.fit(by_hand(X, 99), y)
    assert list(model.coef.index) == ["a", "a[(missing)]", "g[q]", "g[r]", "g[(missing)]", "b"]
    assert model.variables == ("a", "g", "b")
    assert model.aic == pytest.approx(expected.aic)
    assert_allclose(model.predict(new), expected.predict(by_hand(new, 99)), atol=1e-9)


def test_an_indicated_transform_or_interaction_is_blind_to_the_fill():
    _, X, y = study()
    model = bs.fit("y ~ ns(c, 3) + a * b", data=X.assign(y=y), missing="indicate")
    gap, known = X["c"].isna(), X["c"].dropna()
    knots, ends = known.quantile([1 / 3, 2 / 3]).tolist(), [known.min(), known.max()]  # noqa: F841
    made = by_hand(X, -7).assign(y=y, c=X["c"].fillna(1), lacks=gap)
    formula = "y ~ ns(c, knots=knots, Boundary.knots=ends) + lacks + (a + gap) * b"
    assert_allclose(model.predict(X), bs.fit(formula, data=made).predict(made), atol=1e-9)
    assert_allclose(model.predict(X[gap][:1]), model.predict(X)[gap][:1])


def test_a_gap_that_training_never_had_gets_the_mean():
    X, _, y = study()
    model = bs.fit(X, y, missing="indicate")
    row = X[:1]
    assert model.predict(row.assign(b=np.nan)) == pytest.approx(
        model.predict(row.assign(b=X["b"].mean()))
    )
    mix = sum(
        share * model.predict(row.assign(g=level))
        for level, share in X["g"].value_counts(normalize=True).items()
    )
    assert model.predict(row.assign(g=None)) == pytest.approx(mix)
    assert model.predict(row.iloc[0].to_dict() | {"g": None}) == pytest.approx(mix)


@pytest.mark.filterwarnings("ignore:Aliased")
def test_columns_that_were_missing_together_may_be_missing_apart():
    X, _, y = study()
    X, row = X[["a", "b"]].mask(X["e"] < 0.3, axis=0), pd.DataFrame({"a": [np.nan], "b": 1})
    first, second = (bs.fit(X[order], y, missing="indicate") for order in (["a", "b"], ["b", "a"]))
    assert first.predict(row) == pytest.approx(second.predict(row))


def test_a_sign_does_not_bind_the_indicator():
    _, X, y = study()
    model = bs.fit(X, y - 5 * X["a"].isna(), missing="indicate", signs={"a": 1})
    assert model.coef["a[(missing)]"] < 0


@pytest.mark.parametrize("missing", KEEPING)
def test_a_missing_response_is_dropped_and_counted(missing):
    _, X, y = study()
    data = X.assign(y=y.mask(y.index < 7))
    for model in bs.fit(data, "y", missing=missing), bs.fit("y ~ .", data=data, missing=missing):
        assert (model.n_rows, model.n_dropped) == (233, 7)
        assert f"a ({X['a'][7:].isna().sum()})" in str(model)
        assert_allclose(model.coef, bs.fit(X[7:], y[7:], missing=missing).coef)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial", "cox"])
@pytest.mark.parametrize(
    "draws",
    [{}, {"block_length": 8}, {"strata": np.arange(240) % 2}, {"clusters": np.arange(240) // 3}],
)
def test_identical_copies_give_the_result_of_one(family, draws):
    X, gappy, y = study()
    options = {"family": family, "B": 8, "random_state": 0, **draws}
    y = responses(y)[family]
    one, stack = bs.select(X, y, **options), bs.select(gappy, y, imputations=[X] * 3, **options)
    pd.testing.assert_frame_equal(stack.plausible_models.models, one.plausible_models.models)
    assert_allclose(stack.stability.pi, one.stability.pi)
    assert stack.forest.n_rows == 240
    assert_allclose(stack.model(0).standard_errors, one.model(0).standard_errors)
    assert_allclose(stack.predict(X), one.predict(X))


def test_bagging_keeps_the_copies_of_a_row_together():
    X, gappy, y = study()
    one = bs.bagged_stepwise(X, y, B=5, random_state=0)
    stack = bs.bagged_stepwise(gappy, y, imputations=[X] * 3, B=5, random_state=0)
    assert_allclose(stack.model(2).coef, one.model(2).coef)


def test_a_term_pays_for_its_missing_information():
    random = np.random.default_rng(0)
    X, y = random.standard_normal((2000, 2)), random.standard_normal(2000)
    X[:1000, 0] = np.nan
    effects = bs.build_paths(X, y, missing="impute", imputations=60).design_effects
    assert effects.tolist() == pytest.approx([2, 1], rel=0.25)  # half the rows tell of x0


def test_imputing_undoes_the_bias_of_gaps_that_depend_on_the_response():
    X, _, y = study(3000)
    gaps = np.random.default_rng(0).random(3000) < np.where(abs(y - y.median()) > 1, 0.8, 0)
    data = X.assign(y=y, c=np.log(X["c"]))
    complete = bs.fit("y ~ a + c + g", data=data).coef
    for name in "ag":
        gappy = data.assign(**{name: data[name].mask(gaps)})
        assert_allclose(
            bs.fit("y ~ a + c + g", data=gappy, missing="impute").coef, complete, atol=0.1
        )
        assert abs(bs.fit("y ~ a + c + g", data=gappy, missing="drop").coef - complete).max() > 0.1


def test_imputed_values_are_values_that_occur():
    _, X, y = study()
    X = X.assign(
        g=X["g"].astype("category"), flag=(X["a"] > 0).astype("boolean").mask(X["c"].isna())
    )
    for copy in prepare(X, y, missing="impute").incomplete.copies:
        assert (copy.values.dtypes == X.dtypes).all()
        pd.testing.assert_frame_equal(copy.values.mask(X.isna()), X)
        assert all(copy.values[name].isin(X[name].dropna()).all() for name in X)


def test_new_rows_are_imputed_by_regression_on_the_columns_that_they_have():
    X, gappy, y = study(3000)
    model = bs.build_paths(gappy[["a", "b"]], y, missing="impute", K=1).best_model()
    assert model.variables == ("a",)
    new = pd.DataFrame({"a": np.nan, "b": [-1.0, 2.0]})
    expected = model.predict(new.assign(a=np.polyval(np.polyfit(X["b"], X["a"], 1), new["b"])))
    assert_allclose(model.predict(new), expected, atol=0.05)
    assert_allclose(model.predict(new[["a"]]), y.mean(), atol=1.6)
    assert np.ptp(model.predict(new[["a"]])) == 0


@pytest.mark.parametrize("missing", KEEPING)
@pytest.mark.parametrize("family", list(responses(study()[2])))
def test_every_family_selects_predicts_and_is_saved(missing, family, tmp_path):
    _, X, y = study()
    result = bs.select(X, responses(y)[family], family=family, missing=missing, B=3, random_state=0)
    assert "a" in result.model(0).variables
    result.save(tmp_path / "result.npz")
    loaded, new = bs.load(tmp_path / "result.npz"), study(seed=1)[1].assign(b=np.nan)
    assert np.isfinite(result.predict(new)).all()
    for other in loaded, pickle.loads(pickle.dumps(result)):
        assert_allclose(other.predict(new), result.predict(new))
        pd.testing.assert_frame_equal(
            *(
                each.model(0).ratios(ignore_selection=True)
                if family == "cox"
                else each.model(0).coefficients(ignore_selection=True)
                for each in (other, result)
            )
        )
    assert_allclose(result.evaluate(), result.evaluate(X, responses(y)[family]))


@pytest.mark.parametrize("missing", KEEPING)
@pytest.mark.parametrize(
    "method",
    [
        bs.beam_search,
        bs.pooled_beam,
        bs.best_subset,
        bs.relaxed_lasso,
        bs.complete_subsets,
        bs.occams_window,
        bs.exact_models,
    ],
)
@pytest.mark.filterwarnings("ignore:The lasso chooses")
def test_every_search_takes_gaps(missing, method):
    _, X, y = study()
    formula, data = "y ~ a + b + log(c) + e + g", X.assign(y=y)
    found = bs.cross_validate(method, formula, data=data, missing=missing, folds=2, random_state=0)
    assert np.corrcoef(found.predict(X), y)[0, 1] > 0.8


def test_a_subset_of_a_beam_has_pooled_coefficients():
    _, X, y = study()
    subset = bs.best_subset(X, y, missing="impute").model(5)
    assert_allclose(subset.standard_errors, bs.fit(X, y, missing="impute").standard_errors)


def test_folds_never_impute_from_a_held_out_response():
    """Imputed with y, these 60% of cells would predict it."""
    random = np.random.default_rng(0)
    x = random.standard_normal((400, 1))
    y = x[:, 0] + 0.1 * random.standard_normal(400)
    x[:240] = np.nan
    found = bs.cross_validate(bs.fit, x, y, missing="impute", folds=3, random_state=0)
    assert found.error == pytest.approx(0.6 * y[:240].var(), rel=0.1)
    validated = bs.fit(x, y, missing="impute").validate(folds=3, repeats=1, random_state=0)
    assert validated.loc["rmse", "validated"] ** 2 == pytest.approx(found.error, rel=0.05)
    assert not prepare(x, y, missing="impute").take_rows(np.arange(300)).incomplete.copies


def test_intervals_after_imputing_say_why_they_ignore_selection(tmp_path):
    _, X, y = study()
    result = bs.select(X, y, missing="impute", B=3, random_state=0)
    table = result.model(0).coefficients()
    assert table["lower"].isna().all()
    assert "imputed values" in table.attrs["note"]
    result.report(tmp_path / "report.html", X, y)
    assert "10 imputations" in (tmp_path / "report.html").read_text("utf-8")
    indicated = bs.select(X, y, missing="indicate", B=3, random_state=0)
    assert np.isfinite(indicated.model(0).coefficients().loc["a", "lower"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda X, gappy: {"imputations": [X]}, "at least two"),
        (lambda X, gappy: {"imputations": 1}, "at least 2"),
        (lambda X, gappy: {"imputations": [X, gappy]}, r"imputations\[1\] still lacks 'a'"),
        (lambda X, gappy: {"imputations": [X, X[::-1]]}, "keeps the rows' order"),
        (lambda X, gappy: {"imputations": [X, X[1:]]}, "239 rows"),
        (lambda X, gappy: {"imputations": [X, X[["a"]]]}, "no column 'b'"),
        (lambda X, gappy: {"imputations": [X, X], "missing": "drop"}, "leave out missing"),
        (lambda X, gappy: {"missing": "impute", "X": gappy.assign(b=np.nan)}, "'b' has no value"),
        (lambda X, gappy: {"missing": "impute", "X": gappy.assign(b=np.inf)}, "Infinite"),
        (lambda X, gappy: {"missing": "indicate", "X": gappy.assign(b=np.inf)}, "Infinite"),
        (
            lambda X, gappy: {
                "missing": "impute",
                "weights": np.ones(240),
                "weight_type": "frequency",
            },
            "frequency table",
        ),
    ],
)
def test_refusals(options, message):
    X, gappy, y = study()
    with pytest.raises((ValueError, TypeError), match=message):
        bs.fit(**{"X": gappy, "y": y} | options(X, gappy))


@pytest.mark.parametrize("missing", KEEPING)
def test_estimators_take_gaps_in_every_method(missing):
    _, X, y = study()
    X = X.drop(columns="g").to_numpy(copy=True)
    before, labels = X.copy(), (y > y.median()).to_numpy()
    for estimator, target in (
        (bs.MultiPathClassifier(missing=missing, B=3, random_state=0), labels),
        (bs.BeamRegressor(missing=missing, cv=2, random_state=0), y),
    ):
        assert estimator.__sklearn_tags__().input_tags.allow_nan
        assert estimator.fit(X, target).score(X, target) > 0.4
        assert not pd.isna(estimator.predict(np.full((1, 4), np.nan))).any()
        assert estimator.transform(X).shape[1] == estimator.support_.sum()
    np.testing.assert_array_equal(X, before)


@pytest.mark.parametrize("how", [*KEEPING, "files"])
def test_the_command_selects_and_predicts_as_the_library_does(how, tmp_path, monkeypatch):
    X, gappy, y = study()
    monkeypatch.chdir(tmp_path)
    gappy.assign(y=y).to_csv("rows.csv", index=False)
    options, flags = {"missing": how}, ["--missing", how]
    if how == "files":
        options = {"imputations": [X, gappy.fillna(X[::-1].set_axis(X.index))]}
        flags = ["--imputations", "1.csv", "2.csv"]
        for name, copy in zip(flags[1:], options["imputations"], strict=True):
            copy.assign(y=y).to_csv(name, index=False)
    main(["select", "rows.csv", "--target", "y", "--B", "3", "--save", "result.npz", *flags])
    main(["predict", "result.npz", "rows.csv", "-o", "out.csv"])
    expected = bs.select(gappy, y, B=3, **options).predict(gappy)
    assert_allclose(pd.read_csv("out.csv")["prediction"], expected)


def test_the_order_of_a_formula_changes_no_imputation():
    X, _, y = study()
    data = X.assign(a=X["a"].mask(X.index < 50), b=X["b"].mask(X.index >= 190), y=y)
    first, second = (
        bs.fit(formula, data=data, missing="impute", imputations=2).coef.sort_index()
        for formula in ("y ~ a + b + c", "y ~ c + b + a")
    )
    assert_allclose(first, second, rtol=1e-9)


def test_a_late_entrant_is_imputed_from_the_hazard_that_it_ran():
    random = np.random.default_rng(0)
    start = random.integers(-3, 6, 80).astype(float)
    stop, event = start + random.integers(1, 5, 80), 1.0 * (random.random(80) < 0.7)
    at_risk = (start[:, None] < stop[event > 0]) & (stop[event > 0] <= stop[:, None])
    predictors = _outcomes(Observed(y=stop, event=event, start=start), FAMILIES["cox"])
    assert_allclose(predictors[:, 1], at_risk @ (1 / at_risk.sum(axis=0)))


def test_the_warning_names_a_rare_gap_that_separates():
    X, _, y = study()
    event = (y > y.median()).to_numpy()
    X.loc[np.flatnonzero(event)[:2], "g"] = None
    with pytest.warns(bs.BeamstepWarning, match=r"quasi-separation by g\[\(missing\)\]\)"):
        bs.select(X, event, missing="indicate", B=2, random_state=0)
