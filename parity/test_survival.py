"""Strata, start-stop rows, survival curves and their measures, against survival."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose

import beamstep as bs
from beamstep.results.diagnostics import calibration
from parity.comparisons import by_set, cases
from tests.follow_up import TERMS, cohort, split

RIGHT, LATE = "Surv(stop, event)", "Surv(start, stop, event)"
TIMES = [0.005, 1.0, 2.5, 6.0, 20.0, 1000.0]
PROBLEMS = cases(
    plain=(RIGHT, "", cohort(1, ties=False)),
    weighted=(RIGHT, " + offset(o)", cohort(2, weighted=True)),
    strata=(RIGHT, " + strata(g)", cohort(3, ties=False)),
    strata_weighted=(RIGHT, " + strata(g) + offset(o)", cohort(4, weighted=True)),
    pairs=(RIGHT, " + strata(g)", cohort(5, strata=60, weighted=True)),
    late=(LATE, "", cohort(6, ties=False)),
    late_weighted=(LATE, " + offset(o)", cohort(7, weighted=True)),
    late_small_strata=(LATE, " + strata(g)", cohort(8, strata=24, weighted=True)),
    changing=(LATE, " + strata(g) + offset(o)", split(cohort(9, weighted=True), [2, 5, 9], 0.4)),
)


@pytest.mark.parametrize(("left", "rest", "data"), PROBLEMS)
def test_a_fit_and_its_curves(ask_r, left, rest, data):
    formula, new = f"{left} ~ a + b + c{rest}", data[data["event"] == 1].iloc[:5]
    theirs = ask_r("survival", "cox_analysis", formula=formula, data=data, new=new, times=TIMES)
    model = bs.fit(formula, data=data, family="cox", weights="w")
    assert_allclose(model.coef, theirs["coefficients"], rtol=1e-8)
    assert_allclose(model.standard_errors, theirs["standard_errors"], rtol=1e-7)
    assert_allclose([model.aic, model.bic], theirs["aic"] + theirs["bic"], rtol=1e-11)
    assert_allclose(model.evaluate()["concordance"], theirs["concordance"], rtol=1e-12)
    (outcome,) = model.outcomes()
    assert_allclose(outcome.observed - outcome.expected, theirs["martingale"], atol=1e-8)
    assert_allclose(model.predict_survival(new, TIMES), theirs["survival"], atol=1e-8)


@pytest.mark.parametrize(("left", "rest", "data"), PROBLEMS[3:])
def test_exact_search_scores_every_subset_as_coxph_does(ask_r, left, rest, data):
    subsets = [terms for size in range(1, 5) for terms in combinations(TERMS, size)]
    formulas = [f"{left} ~ {' + '.join(terms)}{rest}" for terms in subsets]
    theirs = by_set(subsets, ask_r("survival", "cox_scores", formulas=formulas, data=data))
    models = bs.exact_models(
        formulas[-1], data=data, family="cox", weights="w", weight_type="likelihood", Delta=1000
    ).all_models.query("size > 0")
    assert by_set(models["variables"], models["aic"]) == pytest.approx(theirs, abs=1e-6, rel=0)


@pytest.mark.parametrize(("left", "rest", "data"), PROBLEMS[3:])
def test_robust_errors_by_subject(ask_r, left, rest, data):
    formula, data = f"{left} ~ a + b + c{rest}", data.assign(id=data.get("id", data.index // 2))
    theirs = ask_r("survival", "subject_errors", formula=formula, data=data)
    model = bs.fit(formula, data=data, family="cox", weights="w", clusters="id")
    assert_allclose(model.standard_errors, theirs, rtol=1e-6)


@pytest.mark.parametrize("horizon", [3.0, 7.25])
def test_brier_score_and_calibration(ask_r, horizon):
    model = bs.fit(f"{RIGHT} ~ a + b + strata(g)", data=cohort(10), family="cox")
    new = cohort(11, weighted=True)
    survival = model.predict_survival(new, horizon)[:, 0]
    rows = {"time": new["stop"], "event": new["event"], "w": new["w"]}
    # Rounded for the recording's sake, which bounds the agreement.
    theirs = ask_r("survival", "graf_score", **rows, survival=survival.round(6), horizon=horizon)
    ours = model.evaluate(new, weights="w", horizon=horizon)["brier"]
    assert ours == pytest.approx(theirs[0], abs=1e-6)

    (outcome,) = model.outcomes(new, ("start", "stop", "event"), weights="w")
    curve, group = calibration(outcome, 3, False, horizon), np.argsort(np.argsort(-survival)) // 40
    theirs = ask_r("survival", "group_risks", data=new, group=group, horizon=horizon)
    assert_allclose(curve["observed"], theirs, rtol=1e-10)
