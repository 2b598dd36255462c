"""The multi-path pipeline against multipathaic 0.1.3, both sides on the same draws."""

import numpy as np
import pytest

import beamstep as bs
from parity import problems
from parity.comparisons import AS_IN_R, assert_same_models, assert_same_shares, by_set, cases

PIPELINES = [
    "binomial_correlated_capped",
    "binomial_skewed_imbalanced",
    "binomial_small",
    "gaussian_correlated_capped",
    "gaussian_noise_only",
    "gaussian_small",
    "gaussian_wide",
]
CONFUSION_NAMES = {
    "Prevalence": "prevalence",
    "Accuracy": "accuracy",
    "Sensitivity": "sensitivity",
    "Specificity": "specificity",
    "FDR": "false_discovery_rate",
    "DOR": "diagnostic_odds_ratio",
}


def assert_same_pipeline(result, expected, family):
    assert_same_models(result.forest.all_models, expected["forest"], family)
    assert_same_shares(result.stability.pi, expected["stability"]["pi"])
    assert [result.stability.n_successful] == np.ravel(expected["stability"]["successful"]).tolist()

    models, plausible = result.plausible_models.models, expected["plausible"]
    assert_same_models(models, plausible, family)
    assert_same_shares(
        by_set(models["variables"], models["avg_stability"]),
        by_set(plausible["terms"], np.array(plausible["avg_stability"], dtype=float)),
    )
    inclusion = result.plausible_models.variables["inclusion"]
    assert_same_shares(inclusion[inclusion > 0], plausible["inclusion"])

    if family == "binomial":
        metrics = bs.confusion_metrics(result)
        rounded = {theirs: round(metrics[ours], 3) for theirs, ours in CONFUSION_NAMES.items()}
        assert rounded == pytest.approx(expected["confusion"], abs=1e-12)


@pytest.mark.parametrize("name", PIPELINES)
def test_pipeline_on_reference_inputs(ask_r, name):
    problem, held = problems.reference(f"multipathaic_{name}")
    family = held["family"]
    problem |= {"family": family, "resamples": list(np.array(held["resamples"])), **held["search"]}
    expected = ask_r("multipathaic", "multipathaic_pipeline", **problem)
    result = bs.multipath_aic(**problem, **AS_IN_R)

    assert_same_pipeline(result, expected, family)
    assert_same_pipeline(result, held, family)
    assert result.forest.n_rejected == held["rejected_fits"]


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_weighted_forest_on_reference_inputs(ask_r, family):
    problem, held = problems.reference(f"multipathaic_{family}_weighted")
    problem |= {"family": family, "weights": held["weights"], **held["search"]}
    expected = ask_r("multipathaic", "multipathaic_forest", **problem)
    models = bs.build_paths(**problem, **AS_IN_R).all_models

    assert_same_models(models, expected, family)
    assert_same_models(models, held["forest"], family)


@pytest.mark.parametrize(
    ("family", "problem", "draws", "search"),
    cases(
        diabetes=("gaussian", problems.diabetes(), 20, {}),
        diabetes_second_order=("gaussian", problems.diabetes(second_order=True), 2, {}),
        crime=("gaussian", problems.crime(), 4, {"K": 6, "delta": 3}),
        breast_cancer=("binomial", problems.breast_cancer(), 4, {"L": 6}),
    ),
)
def test_pipeline_on_real_data(ask_r, family, problem, draws, search):
    problem = problem | {"family": family, "resamples": problems.draws(problem, draws), **search}
    expected = ask_r("multipathaic", "multipathaic_pipeline", **problem)
    # multipathaic rejects the fits that do not converge, which here are the separated ones.
    separation = {"separation": "exclude"} if family == "binomial" else {}

    assert_same_pipeline(bs.multipath_aic(**problem, **AS_IN_R, **separation), expected, family)
