"""The model that statsmodels refits predicts as ours does."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import beamstep as bs
from tests.problems import FAMILIES, simple_problem


def predicted(theirs, family, *rows, **options):
    if family == "cox":
        return theirs.predict(*rows, pred_type="hr", **options).predicted_values
    return theirs.predict(*rows, **options)


@pytest.mark.parametrize("form", ["array", "frame", "formula"])
@pytest.mark.parametrize("family", FAMILIES)
def test_training_rows_and_new_rows(family, form):
    X, y = simple_problem(family, columns=3)
    random = np.random.default_rng(0)
    shift = random.normal(0, 0.3, len(X))
    offset = {} if family == "multinomial" else {"offset": shift}
    table = pd.DataFrame(X + 2, columns=list("abc")).assign(g=random.choice(list("pqr"), len(X)))
    if form == "array":
        model, new = bs.fit(X, y, family=family, exclude=["x1"], **offset), X
    elif form == "frame":
        model, new = bs.fit(table, y, family=family, **offset), table.iloc[:, ::-1]
    else:
        new = table.assign(shift=shift)
        response = {"time": y[:, 0], "event": y[:, 1]} if family == "cox" else {"y": y}
        formula = "Surv(time, event)" if family == "cox" else "y"
        formula += " ~ a * g + I(b ** 2)" + (" + offset(shift)" if offset else "")
        model, offset = bs.fit(formula, data=new.assign(**response), family=family), {}

    ours, theirs = model.predict(new, **offset), model.to_statsmodels()
    assert_allclose(predicted(theirs, family), ours, rtol=1e-4)
    some = {name: values[:5] for name, values in offset.items()}
    assert_allclose(predicted(theirs, family, new[:5], **some), ours[:5], rtol=1e-4)
    if offset:
        with pytest.raises(ValueError, match="offset"):
            theirs.predict(new)


def test_it_still_takes_its_own_design_and_pickles():
    X, y = simple_problem("poisson", columns=3)
    model = bs.fit(X, y, family="poisson", exclude=["x1"])
    theirs = pickle.loads(pickle.dumps(model.to_statsmodels()))
    for rows in (theirs.model.exog, theirs.model.data.orig_exog, X):
        assert_allclose(theirs.predict(rows), model.predict(X), rtol=1e-6)
        assert_allclose(theirs.get_prediction(rows).predicted_mean, model.predict(X), rtol=1e-6)


def test_the_cox_baseline_goes_with_our_risks():
    X, y = simple_problem("cox", columns=3)
    X = X + 3
    model, plain = bs.fit(X, y, family="cox"), sm.PHReg(y[:, 0], X, y[:, 1], ties="efron").fit()
    expected = plain.predict(y[:, 0], X, pred_type="surv").predicted_values
    theirs = model.to_statsmodels()
    hazard = theirs.baseline_cumulative_hazard_function[0](y[:, 0]) * model.predict(X)
    assert_allclose(np.exp(-hazard), expected, rtol=1e-5)
    found = theirs.predict(y[:, 0], X, pred_type="surv").predicted_values
    assert_allclose(found, expected, rtol=1e-5)
