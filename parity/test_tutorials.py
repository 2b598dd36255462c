"""The clinical and the credit tutorial, step by step, against R."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import beamstep as bs
from parity.comparisons import by_set
from tests.test_docs import BLOCK, ROOT

COPIES = 100  # with 10, chance moves a standard error by a fifth
CLINICAL_MODEL = [
    "age",
    "edema",
    "stage",
    "log(bili)",
    "log(albumin)",
    "log(protime)",
    "log(copper)",
]


def first_example(page):
    """The names that a page's first block defines: its table, and its formula."""
    namespace = {}
    exec(BLOCK.search((ROOT / "docs" / page).read_text("utf-8"))[1], namespace)
    return namespace


def survival_formula(terms):
    return f"Surv(years, died) ~ {' + '.join(terms)} + strata(cohort)"


@pytest.fixture(scope="module")
def pbc():
    columns = ["years", "died", "cohort", "age", "edema", "stage", "bili", "albumin"]
    return first_example("tutorial-clinical.md")["pbc"][[*columns, "protime", "copper"]]


@pytest.fixture(scope="module")
def credit():
    names = first_example("tutorial-credit.md")
    return names["loans"].drop(columns="Marital"), names["formula"], names["signs"]


def test_imputed_hazard_ratios_and_five_year_risks(ask_r, pbc):
    expected = ask_r("mice", "imputed_cox", data=pbc, terms=CLINICAL_MODEL, copies=COPIES)
    copies = [pbc.copy() for _ in range(COPIES)]
    for name, fills in expected["fills"].items():
        for copy, values in zip(copies, np.transpose(fills), strict=True):
            copy.loc[pbc[name].isna(), name] = values
    formula = survival_formula(CLINICAL_MODEL)
    model = bs.fit(formula, data=pbc, family="cox", imputations=copies)
    assert model.aic == pytest.approx(expected["aic"][0], abs=1e-6)
    for name, values in expected["table"].items():
        assert_allclose(model.coefficients()[name], values, rtol=1e-5, err_msg=name)
    # R averages the curves of the copies' fits. Ours is the one curve of the pooled fit.
    assert_allclose(model.predict_survival(copies[0], [5])[:, 0], expected["survival"], atol=0.01)

    # Other random imputations, so they agree only to a fraction of a standard error.
    own = bs.fit(formula, data=pbc, family="cox", missing="impute", imputations=COPIES)
    own = own.coefficients()
    errors = np.array(expected["table"]["standard_error"])
    assert_allclose((own["estimate"] - expected["table"]["estimate"]) / errors, 0, atol=0.25)
    assert_allclose(own["standard_error"], errors, rtol=0.1)


def test_validation_repeats_the_selection_as_a_loop_in_r_does(ask_r, pbc):
    terms, folds = ["age", "edema", "log(bili)", "log(albumin)"], np.arange(len(pbc)) % 5
    expected = ask_r("survival", "validated_cox", data=pbc, terms=terms, folds=folds, horizon=5)
    result = bs.select(survival_formula(terms), data=pbc, B=2, random_state=0)
    table = result.validate(folds=folds, horizon=5)
    assert dict(table["validated"]) == pytest.approx(expected, rel=1e-6)


def test_the_good_models_with_signs_are_those_of_glm(ask_r, credit):
    loans, formula, signs = credit
    terms = formula.partition(" ~ ")[2].split(" + ")
    result = bs.select(formula, data=loans, missing="indicate", signs=signs, B=2, random_state=0)
    ours = result.plausible_models.models
    # R scores each good model, and each that differs from one by a term.
    good = np.array([np.isin(terms, own) for own in ours["variables"]])
    changes = np.eye(len(terms) + 1, len(terms), dtype=bool)
    models = np.unique((good[:, None] ^ changes).reshape(-1, len(terms)), axis=0)
    given = {"terms": terms, "signs": [signs.get(term, 0) for term in terms]}
    scores = np.array(ask_r("stats", "signed_scores", data=loans, models=list(models), **given))
    assert np.isinf(scores).any()
    within = scores <= scores.min() + 6
    expected = by_set([np.array(terms)[held] for held in models[within]], scores[within])
    assert by_set(ours["variables"], ours["score"]) == pytest.approx(expected, abs=1e-6)


def test_the_credit_model_and_its_validation(ask_r, credit):
    loans, formula, _ = credit
    terms, folds = formula.partition(" ~ ")[2].split(" + "), np.arange(len(loans)) % 5
    expected = ask_r("survival", "credit_analysis", data=loans, terms=terms, folds=folds)
    model = bs.fit(formula, data=loans, family="binomial", missing="indicate")
    for name in ("estimate", "standard_error"):
        assert_allclose(model.coefficients()[name], expected[name], rtol=1e-5, err_msg=name)
    validated = model.validate(folds=folds)["validated"][list(expected["validated"])]
    assert dict(validated) == pytest.approx(expected["validated"], rel=1e-6)
