"""One record for each family."""

import numpy as np

from beamstep.families.family import Family
from beamstep.metrics import Floats, Observed, auc, concordance, confusion


def _error_measures(loss: float, observed: Observed, predicted: Floats) -> dict[str, float]:
    variance = observed.mean((observed.y - observed.mean(observed.y)) ** 2)
    return {"rmse": loss**0.5, "r2": 1 - loss / variance if variance > 0 else np.nan}


def _deviance_measures(loss: float, observed: Observed, predicted: Floats) -> dict[str, float]:
    return {"deviance": loss, "rmse": observed.mean(np.square(observed.y - predicted)) ** 0.5}


def _binary_measures(loss: float, observed: Observed, predicted: Floats) -> dict[str, float]:
    return {"log_loss": loss, "auc": auc(observed, predicted)} | confusion(observed, predicted, 0.5)


def _class_measures(loss: float, observed: Observed, predicted: Floats) -> dict[str, float]:
    is_right = predicted.argmax(axis=1) == observed.y
    return {"log_loss": loss, "accuracy": observed.mean(is_right.astype(np.float64))}


def _grade_measures(loss: float, observed: Observed, predicted: Floats) -> dict[str, float]:
    """Also Epstein's score: the mean over the thresholds of Brier's, for being at or below it."""
    at_or_below = observed.y[:, None] <= np.arange(predicted.shape[1] - 1)
    errors = np.square(predicted.cumsum(axis=1)[:, :-1] - at_or_below).mean(axis=1)
    ranked = {"ranked_probability_score": observed.mean(errors)}
    return _class_measures(loss, observed, predicted) | ranked


_RECORDS = (
    Family(
        name="gaussian",
        response="measurement",
        least_squares=True,
        estimates_scale=True,
        loss_name="mean squared error",
        measures=_error_measures,
        perfect_fit="fits y exactly",
        perfect_consequence=(
            "Its RSS is set to the rounding level. Check that these terms are not derived from y."
        ),
        statsmodels=lambda families, _: families.Gaussian(),
    ),
    Family(
        name="binomial",
        response="binary",
        ratio="odds_ratio",
        loss_name="log loss",
        measures=_binary_measures,
        statsmodels=lambda families, _: families.Binomial(),
    ),
    Family(
        name="poisson",
        response="count",
        may_be_overdispersed=True,
        ratio="rate_ratio",
        variance=lambda mean, _: mean,
        measures=_deviance_measures,
        statsmodels=lambda families, _: families.Poisson(),
    ),
    Family(
        name="negative_binomial",
        response="count",
        shape="theta",
        ratio="rate_ratio",
        variance=lambda mean, theta: mean + mean**2 / theta,
        measures=_deviance_measures,
        statsmodels=lambda families, theta: (
            families.Poisson() if np.isinf(theta) else families.NegativeBinomial(alpha=1 / theta)
        ),
    ),
    Family(
        name="multinomial",
        response="classes",
        predictor_per_class=True,
        ratio="odds_ratio",
        loss_name="log loss",
        measures=_class_measures,
    ),
    Family(
        name="cox",
        response="survival",
        ratio="hazard_ratio",
        loss_name="1 - concordance",
        measures=lambda _, observed, risk: {"concordance": concordance(observed, risk)},
        perfect_fit="orders the events perfectly",
    ),
    Family(
        name="gamma",
        response="amount",
        estimates_scale=True,
        may_be_overdispersed=True,
        ratio="mean_ratio",
        variance=lambda mean, _: mean**2,
        measures=_deviance_measures,
        statsmodels=lambda families, _: families.Gamma(families.links.Log()),
    ),
    Family(
        name="tweedie",
        response="amount",
        estimates_scale=True,
        may_be_overdispersed=True,
        power=1.5,
        ratio="mean_ratio",
        variance=lambda mean, power: mean**power,
        measures=_deviance_measures,
        statsmodels=lambda families, power: families.Tweedie(families.links.Log(), power),
    ),
    Family(
        name="ordinal",
        response="grades",
        ratio="odds_ratio",
        loss_name="log loss",
        measures=_grade_measures,
    ),
)
FAMILIES = {family.name: family for family in _RECORDS}
