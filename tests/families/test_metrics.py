"""Metrics against scikit-learn, SciPy and counting every pair."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import metrics as reference

from beamstep import metrics
from beamstep.families import FAMILIES
from beamstep.metrics import Observed


@pytest.fixture(params=[False, True], ids=["unweighted", "weighted"])
def weights(request):
    return np.random.default_rng(1).integers(0, 4, 200) / 2 if request.param else None


def test_gaussian(weights):
    y, predicted = np.random.default_rng(0).normal(size=(2, 200))
    assert FAMILIES["gaussian"].metrics(Observed(y, None, weights), predicted) == {
        "rmse": pytest.approx(
            reference.root_mean_squared_error(y, predicted, sample_weight=weights)
        ),
        "r2": pytest.approx(reference.r2_score(y, predicted, sample_weight=weights)),
    }


def test_binomial(weights):
    random = np.random.default_rng(0)
    chance = random.integers(1, 10, 200) / 10
    y = (random.random(200) < chance).astype(float)
    found = FAMILIES["binomial"].metrics(Observed(y, None, weights), chance)
    called, given = chance >= 0.5, {"sample_weight": weights}
    positive, negative = reference.class_likelihood_ratios(y, called, **given)

    assert found == pytest.approx(
        {
            "log_loss": reference.log_loss(y, chance, **given),
            "auc": reference.roc_auc_score(y, chance, **given),
            "prevalence": np.average(y, weights=weights),
            "accuracy": reference.accuracy_score(y, called, **given),
            "sensitivity": reference.recall_score(y, called, **given),
            "specificity": reference.recall_score(y, called, pos_label=0, **given),
            "false_discovery_rate": 1 - reference.precision_score(y, called, **given),
            "diagnostic_odds_ratio": positive / negative,
        }
    )


def test_ratios_with_a_zero_denominator():
    observed = Observed(np.array([0.0, 1.0]))
    perfect = metrics.confusion(observed, np.array([0.1, 0.9]), 0.5)
    never = metrics.confusion(observed, np.array([0.1, 0.2]), 0.5)

    assert perfect["diagnostic_odds_ratio"] == np.inf
    assert np.isnan([never["false_discovery_rate"], never["diagnostic_odds_ratio"]]).all()
    assert np.isnan(metrics.auc(Observed(np.ones(2)), np.array([0.1, 0.2])))


def test_multinomial(weights):
    random = np.random.default_rng(0)
    chance, y = random.dirichlet(np.ones(3), 200), random.integers(3, size=200).astype(float)
    assert FAMILIES["multinomial"].metrics(Observed(y, None, weights), chance) == {
        "log_loss": pytest.approx(reference.log_loss(y, chance, sample_weight=weights)),
        "accuracy": pytest.approx(
            reference.accuracy_score(y, chance.argmax(axis=1), sample_weight=weights)
        ),
    }


@pytest.mark.parametrize("theta", [0.3, 40, np.inf])
def test_count_deviances_are_likelihood_ratios(theta):
    random = np.random.default_rng(0)
    mean, y = random.gamma(1, 3, 200), random.poisson(2, 200).astype(float)

    def log_density(mean):
        if np.isinf(theta):
            return stats.poisson.logpmf(y, mean)
        return stats.nbinom.logpmf(y, theta, theta / (theta + mean))

    found = FAMILIES["negative_binomial"].unit_losses(y, mean, theta)
    assert_allclose(found, 2 * (log_density(y) - log_density(mean)), atol=1e-10)


@pytest.mark.parametrize("levels", [1, 2, 7, 10_000])
def test_concordance_counts_every_comparable_pair(weights, levels):
    random = np.random.default_rng(levels)
    time, risk = random.integers(20, size=200), random.integers(levels, size=200)
    event = random.random(200) < 0.6
    earlier = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    pair_weights = earlier * (1 if weights is None else np.outer(weights, weights))
    expected = np.average((1 + np.sign(risk[:, None] - risk)) / 2, weights=pair_weights)

    observed = Observed(time.astype(float), event.astype(float), weights)
    assert metrics.concordance(observed, risk.astype(float)) == pytest.approx(expected)


def test_concordance_without_a_comparable_pair_is_nan():
    assert np.isnan(metrics.concordance(Observed(np.arange(3.0), np.zeros(3)), np.arange(3.0)))
