"""Levels that the training rows lacked, and what a fold's encoding may learn."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import beamstep as bs

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "a": RANDOM.lognormal(size=120),
        "g": RANDOM.choice(list("pqr"), 120, p=[0.2, 0.3, 0.5]),
        "k": RANDOM.integers(1, 4, 120),
    }
)
FRAME["y"] = FRAME.a * (FRAME.g == "q") + 2 * (FRAME.g == "r") + FRAME.k + RANDOM.normal(size=120)
WEIGHTS = RANDOM.uniform(0.5, 2, 120)
FOLDS = np.arange(120) % 4
FITS = {
    "columns": lambda **options: bs.fit(FRAME, "y", **options),
    "interaction": lambda **options: bs.fit("y ~ a * g + k", data=FRAME, **options),
    "factor": lambda **options: bs.fit("y ~ a + factor(g) + k", data=FRAME, **options),
    "reference": lambda **options: bs.fit("y ~ a:C(g, Treatment('r'))", data=FRAME, **options),
    "multipath": lambda **options: bs.multipath_aic(FRAME, "y", B=5, random_state=0, **options),
    "pooled": lambda **options: bs.cross_validate(
        bs.pooled_beam, FRAME, "y", folds=FOLDS, **options
    ),
}


def mixed(predict, rows, training, weights=None):
    shares = pd.Series(1 if weights is None else weights, training.index).groupby(training.g).sum()
    return sum(share * predict(rows.assign(g=g)) for g, share in shares.items()) / shares.sum()


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("name", FITS)
def test_an_unseen_level_is_predicted_as_the_training_mix(name, weights, tmp_path):
    result, new = FITS[name](weights=weights), FRAME.head(4).assign(g=["new", "p", "other", "new"])
    expected = mixed(result.predict, new, FRAME, weights)
    expected[1] = result.predict(new.iloc[[1]])[0]
    result.save(tmp_path / "saved")
    for each in (result, bs.load(tmp_path / "saved")):
        with pytest.warns(bs.BeamstepWarning, match="new.*other.*3 of 4") as caught:
            assert_allclose(each.predict(new, unseen="average"), expected)
        assert len(caught) == 1
    with pytest.raises(ValueError, match="'new', 'other', which the training rows did not have"):
        result.predict(new)
    with pytest.raises(ValueError, match="unseen must be"):
        result.predict(new, unseen="zero")


def test_a_mix_of_levels_is_predicted_though_factors_are_aliased():
    frame = FRAME.assign(h=FRAME.g.map({"p": "low", "q": "low", "r": "high"}))
    with pytest.warns(bs.BeamstepWarning):
        model = bs.fit("y ~ g + h", data=frame)
    with pytest.warns(bs.BeamstepWarning, match="g='new'"):
        assert np.isfinite(model.predict(frame.head(3).assign(g="new"), unseen="average")).all()


def test_estimators_average_unless_told_to_refuse():
    X, new = FRAME[["a", "g"]], FRAME[["a", "g"]].head(3).assign(g="new")
    classifier = bs.BeamClassifier(cv=3, random_state=0).fit(X, FRAME.y > 3)
    with pytest.warns(bs.BeamstepWarning, match="training mix"):
        odds = classifier.decision_function(new)
    assert_allclose(odds, mixed(classifier.decision_function, new, FRAME))
    with pytest.raises(ValueError, match="did not have"):
        classifier.set_params(unseen="error").predict(new)


def error_by_hand(formula, frame):
    errors = []
    for held in (fold == FOLDS for fold in range(4)):
        model = bs.fit(formula, data=frame[~held])
        errors.append(frame.y[held] - model.predict(frame[held], unseen="average"))
    return np.mean(np.square(errors))


@pytest.mark.filterwarnings("ignore::beamstep.BeamstepWarning")
@pytest.mark.parametrize("rare", ["first", "z"])  # the first is the reference
@pytest.mark.parametrize("formula", [None, "y ~ a + g + k", "y ~ a + factor(g) + k"])
def test_a_fold_averages_a_level_that_only_it_holds(formula, rare):
    frame = FRAME.assign(g=FRAME.g.mask(FRAME.index.isin([0, 4]), rare))
    given = {"X": frame, "y": "y"} if formula is None else {"X": formula, "data": frame}
    validated = bs.cross_validate(bs.fit, folds=FOLDS, **given)
    assert validated.error == pytest.approx(error_by_hand("y ~ a + g + k", frame))
    assert np.isfinite(bs.cross_validate(bs.pooled_beam, folds=FOLDS, **given).coef).all()


@pytest.mark.parametrize("term", ["ns(a, df=4)", "I(a > median(a))", "pmin(scale(a), 1)"])
def test_transforms_learn_from_each_training_fold_alone(term):
    validated = bs.cross_validate(bs.fit, f"y ~ {term} + k", data=FRAME, folds=FOLDS)
    assert validated.error == pytest.approx(error_by_hand(f"y ~ {term} + k", FRAME), rel=1e-10)


@pytest.mark.parametrize("method", [bs.pooled_beam, bs.beam_search])
def test_a_held_out_value_outside_a_fold_s_breaks_is_averaged(method):
    result = bs.cross_validate(method, "y ~ cut(log(a), 3) + k + g", data=FRAME, folds=FOLDS)
    assert np.isfinite(result.predict(FRAME)).all()


@pytest.mark.parametrize("missing", ["drop", "indicate", "impute"])
@pytest.mark.parametrize("as_formula", [False, True])
def test_text_that_is_a_factor_stays_one_in_a_fold(missing, as_formula):
    """Half of these labels read as numbers, and in some folds' rows more than half do."""
    random = np.random.default_rng(0)
    X = pd.DataFrame({"age": ["<25", "25-29", "30-35", ">35"] * 16, "a": random.normal(size=64)})
    X.loc[:3, "a"], y, tables = np.nan, random.normal(size=64), []
    for own in (X, X.astype({"age": "category"})):
        given = {"X": "y ~ age + a", "data": own.assign(y=y)} if as_formula else {"X": own, "y": y}
        model = bs.fit(**given, missing=missing)
        folds = (np.arange(64) % 4 == 1) & (np.arange(64) < 30)
        tables.append(model.validate(folds=folds, random_state=0))
    pd.testing.assert_frame_equal(*tables)
