"""Exact logistic search against the recorded answers of BranchGLM 2.1.6, on synthetic data."""

import json
from pathlib import Path

import pandas as pd
import pytest

import beamstep as bs

REFERENCE = Path(__file__).parent / "reference"
CASES = json.loads((REFERENCE / "branchglm_logit30.json").read_text("utf-8"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['criterion']}-{case['Delta']}")
def test_every_model_near_the_best(case):
    X = pd.read_csv(REFERENCE / "logit30.csv")
    y = X.pop("y")
    found = bs.exact_models(
        X, y, family="binomial", criterion=case["criterion"], Delta=case["Delta"]
    )
    ours = {frozenset(found.term_names(at)): score for at, score in enumerate(found.scores)}
    theirs = {frozenset(model["variables"]): model["score"] for model in case["models"]}
    assert found.stop_reason == "exhausted"
    assert ours == pytest.approx(theirs, abs=1e-6)
